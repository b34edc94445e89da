// Where the secret keys are kept: the one place that the settings name, and never another.
import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import type { AsyncEntry } from "@napi-rs/keyring";
import { Code, messageOf, ShiinError } from "../../proto/codes.ts";
import { readConfig } from "../base/config.ts";
import { readText, replaceFile } from "../base/files.ts";
import type { Home } from "../base/home.ts";
import { shellQuote } from "../base/text.ts";

export interface KeyStore {
  kind: "keyring" | "file";
  /** For the person: "the OS keyring", or the file's path. */
  name: string;
  /** Undefined only when the store was reached and holds nothing. */
  read(): string | undefined;
  write(secret: string): void;
}

/** One further secret. Nothing here blocks, so the daemon goes on deciding while a keyring waits to be unlocked. */
export interface StoredSecret {
  read(): Promise<string | undefined>;
  write(text: string): Promise<void>;
  remove(): Promise<void>;
}

/** Unpinned, Linux falls back to the kernel's keyring, which forgets at reboot and hides that the service is down. */
const PINNED = { linux: { store: "secret-service" } } as const;

export async function openKeyStore(home: Home): Promise<KeyStore> {
  if (readConfig(home).evidence.key_store === "keyring") return keyring(home);
  return keyFile(join(home.dir, "secret-keys.json"), "`shiin key rotate`");
}

/** `renewal` is the command that replaces the secret. */
export function openSecret(home: Home, kind: KeyStore["kind"], name: string, renewal: string): StoredSecret {
  if (kind === "file") {
    const file = keyFile(join(home.dir, `secret-${name}.json`), renewal);
    return {
      read: async () => file.read(),
      write: async (text) => file.write(text),
      remove: async () => rmSync(file.name, { force: true }),
    };
  }
  const withEntry = <T>(use: (entry: AsyncEntry) => Promise<T>): Promise<T> =>
    import("@napi-rs/keyring")
      .then(({ AsyncEntry }) => use(new AsyncEntry("shiin", name, PINNED)))
      .catch((cause) => Promise.reject(keyringError(home, cause, renewal)));
  return {
    read: async () => (await withEntry((entry) => entry.getPassword())) ?? undefined,
    write: (text) => withEntry((entry) => entry.setPassword(text)),
    remove: async () => void (await withEntry((entry) => entry.deleteCredential())),
  };
}

function keyFile(path: string, renewal: string): KeyStore {
  return {
    kind: "file",
    name: path,
    read() {
      const stats = statSync(path, { throwIfNoEntry: false });
      if (stats && stats.mode & 0o077) {
        throw new ShiinError(Code.keysUnavailable, `Other users can reach the key file ${path}.`, {
          remedy: `Run \`chmod 600 ${shellQuote(path)}\`, and ${renewal} if anyone may have read it.`,
        });
      }
      return stats && readText(path);
    },
    write: (secret) => replaceFile(path, secret, 0o600),
  };
}

async function keyring(home: Home): Promise<KeyStore> {
  const { Entry } = await import("@napi-rs/keyring");
  const withEntry = <T>(use: (entry: InstanceType<typeof Entry>) => T): T => {
    try {
      return use(new Entry("shiin", "evidence-keys", PINNED));
    } catch (cause) {
      throw keyringError(home, cause, "`shiin key init`");
    }
  };
  return {
    kind: "keyring",
    name: "the OS keyring",
    read: () => withEntry((entry) => entry.getPassword() ?? undefined),
    write: (secret) => withEntry((entry) => entry.setPassword(secret)),
  };
}

function keyringError(home: Home, cause: unknown, command: string): ShiinError {
  return new ShiinError(Code.keysUnavailable, `The OS keyring is locked or cannot be reached: ${messageOf(cause)}`, {
    remedy: `Unlock the keyring. On a machine that has none, set key_store = "file" under [evidence] in ${home.config} and run ${command}.`,
    cause,
  });
}
