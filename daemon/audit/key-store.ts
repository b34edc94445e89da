// Where the secret keys are kept: the one place that the settings name, and never another.
import { statSync } from "node:fs";
import { join } from "node:path";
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

export async function openKeyStore(home: Home): Promise<KeyStore> {
  return readConfig(home).evidence.key_store === "file" ? keyFile(home) : keyring(home);
}

function keyFile(home: Home): KeyStore {
  const path = join(home.dir, "secret-keys.json");
  return {
    kind: "file",
    name: path,
    read() {
      const stats = statSync(path, { throwIfNoEntry: false });
      if (stats && stats.mode & 0o077) {
        throw new ShiinError(Code.keysUnavailable, `Other users can reach the key file ${path}.`, {
          remedy: `Run \`chmod 600 ${shellQuote(path)}\`, and \`shiin key rotate\` if anyone may have read it.`,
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
      // Unpinned, Linux falls back to the kernel's keyring, which forgets at reboot and hides that the service is down.
      return use(new Entry("shiin", "evidence-keys", { linux: { store: "secret-service" } }));
    } catch (cause) {
      throw new ShiinError(Code.keysUnavailable, `The OS keyring is locked or cannot be reached: ${messageOf(cause)}`, {
        remedy: `Unlock the keyring. On a machine that has none, set key_store = "file" under [evidence] in ${home.config} and run \`shiin key init\`.`,
        cause,
      });
    }
  };
  return {
    kind: "keyring",
    name: "the OS keyring",
    read: () => withEntry((entry) => entry.getPassword() ?? undefined),
    write: (secret) => withEntry((entry) => entry.setPassword(secret)),
  };
}
