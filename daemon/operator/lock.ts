import { hash, timingSafeEqual } from "node:crypto";
import { ShiinError } from "../../proto/codes.ts";
import { readPassphrase } from "../store/passphrase.ts";
import type { Store } from "../store/store.ts";
import { checkPassphrase, MAX_LENGTH } from "./passphrase.ts";

/** Decides who is the operator: whoever has the passphrase, or this daemon's own credential. */
export class Lock {
  readonly #credential: Buffer | undefined;
  /** What each connection has already proved, so that an approver's keys need not wait for scrypt. */
  readonly #proved = new WeakMap<object, { digest: Buffer; hash: string }>();
  #queue: Promise<unknown> = Promise.resolve();

  constructor(credential?: string) {
    this.#credential = credential === undefined ? undefined : digestOf(credential);
  }

  /** Throws unless `given` opens the lock. `connection` is any object that lasts as long as the caller does. */
  async open(store: Store, given: unknown, connection: object): Promise<void> {
    if (typeof given !== "string" || given === "" || given.length > MAX_LENGTH) {
      throw new ShiinError("SHIIN-APR-0001", "This needs the operator's passphrase or credential.");
    }
    const digest = digestOf(given);
    if (this.#credential && timingSafeEqual(digest, this.#credential)) return;
    const proof = this.#proved.get(connection);
    if (proof && timingSafeEqual(digest, proof.digest) && proof.hash === readPassphrase(store)?.hash) return;
    // One at a time: guesses sent together are slowed like any others, and scrypt keeps one thread at most.
    const checked = this.#queue.then(() => checkPassphrase(store, given));
    this.#queue = checked.catch(() => {});
    this.#proved.set(connection, { digest, hash: await checked });
  }
}

function digestOf(secret: string): Buffer {
  return hash("sha256", secret, "buffer");
}
