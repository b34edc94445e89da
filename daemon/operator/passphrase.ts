// The operator's passphrase. Only its scrypt hash is kept, and hashing runs off the main thread.
import { randomBytes, scrypt, timingSafeEqual } from "node:crypto";
import { Code, ShiinError } from "../../proto/codes.ts";
import { plural } from "../base/text.ts";
import { readPassphrase, type StoredPassphrase, savePassphrase } from "../store/passphrase.ts";
import type { Store } from "../store/store.ts";
import { revokeAll } from "./answers.ts";
import { type Change, inEveryProject } from "./operator.ts";

export const MIN_LENGTH = 8;
export const MAX_LENGTH = 1024;

// 32 MiB, three times over: as costly to guess at as a larger N, without swelling the daemon.
const COST = { N: 2 ** 15, r: 8, p: 3, maxmem: 64 * 1024 * 1024 };
export const FREE_GUESSES = 3;
const MAX_DELAY_SECONDS = 300;

export function hasPassphrase(store: Store): boolean {
  return readPassphrase(store) !== undefined;
}

export function checkLength(passphrase: string): void {
  if (passphrase.length < MIN_LENGTH || passphrase.length > MAX_LENGTH) {
    throw new ShiinError(Code.invalidInput, `A passphrase has from ${MIN_LENGTH} to ${MAX_LENGTH} characters.`);
  }
}

/** What entitles the caller to replace a passphrase: what `checkPassphrase` returned for it, or having forgotten it. */
export type Replacing = { current?: string; forgotten?: boolean };

/**
 * Replacing a forgotten passphrase proves nothing, so it ends every open request and grant. Only a command that needs a
 * terminal, and that agents are denied, may offer it.
 */
export async function setPassphrase(
  project: string,
  passphrase: string,
  { current, forgotten = false }: Replacing = {},
): Promise<Change<void>> {
  checkLength(passphrase);
  const salt = randomBytes(16).toString("hex");
  const hash = `scrypt:${salt}:${(await derive(passphrase, salt)).toString("hex")}`;
  return (store) => {
    const requireEntitled = () => {
      if (forgotten || readPassphrase(store)?.hash === current) return;
      throw new ShiinError(Code.wrongCredential, "Changing the passphrase needs the current one.");
    };
    requireEntitled();
    return {
      result: undefined,
      ...inEveryProject(store, project, { kind: "passphrase.set", details: { forgotten } }),
      loosen(now) {
        requireEntitled();
        savePassphrase(store, { hash, failures: 0, failed_at: 0 });
        return forgotten ? revokeAll(store, now, "passphrase") : [];
      },
    };
  };
}

/** Returns the stored hash that the guess matched, or throws. After a few wrong guesses, none is tried for a while. */
export async function checkPassphrase(store: Store, guess: string): Promise<string> {
  const { hash } = store.durably(() => chargeGuess(store));
  const [, salt = "", expected = ""] = hash.split(":");
  if (!timingSafeEqual(await derive(guess, salt), Buffer.from(expected, "hex"))) {
    throw new ShiinError(Code.wrongCredential, "That is not the operator's passphrase.", {
      remedy: "If it is forgotten, `shiin passphrase --forgot` replaces it.",
    });
  }
  store.exclusively(() => {
    if (readPassphrase(store)?.hash === hash) savePassphrase(store, { hash, failures: 0, failed_at: 0 });
  });
  return hash;
}

/** A guess counts as wrong until it proves right, so neither hanging up nor killing the process makes it free. */
function chargeGuess(store: Store): StoredPassphrase {
  const stored = readPassphrase(store);
  if (!stored) {
    throw new ShiinError(Code.wrongCredential, "The credential is wrong, or no passphrase has been set.", {
      remedy: "Set one with `shiin passphrase`, or use the credential that `shiind --operator` printed.",
    });
  }
  const { failures, failed_at } = stored;
  const delay = failures < FREE_GUESSES ? 0 : Math.min(2 ** (failures - FREE_GUESSES + 1), MAX_DELAY_SECONDS);
  // A clock that was set back must not lock the operator out for longer than the delay.
  const left = Math.ceil(delay - Math.abs(Date.now() - failed_at) / 1000);
  if (left > 0) {
    throw new ShiinError(
      Code.wrongCredential,
      `The last ${failures} passphrases were wrong, so this one was not tried.`,
      {
        remedy: `Try again in ${plural(left, "second")}.`,
      },
    );
  }
  savePassphrase(store, { ...stored, failures: failures + 1, failed_at: Date.now() });
  return stored;
}

function derive(passphrase: string, salt: string): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    scrypt(passphrase.normalize("NFKC"), salt, 32, COST, (error, key) => (error ? reject(error) : resolve(key)));
  });
}
