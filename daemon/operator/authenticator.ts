import { hash, randomBytes, timingSafeEqual } from "node:crypto";
import { Code, ShiinError } from "../../proto/codes.ts";
import { readPassphrase } from "../store/passphrase.ts";
import type { Store } from "../store/store.ts";
import { type Actor, thisUser } from "./operator.ts";
import { checkPassphrase, MAX_LENGTH } from "./passphrase.ts";

export function newCredential(): string {
  return randomBytes(32).toString("hex");
}

/** Decides who is the operator: whoever has the passphrase, or this daemon's own credential. */
export class Authenticator {
  readonly #credential: Buffer | undefined;
  /** What each connection has already proved, so that an approver's keys need not wait for scrypt. */
  readonly #proved = new WeakMap<object, { digest: Buffer; hash: string }>();
  #queue: Promise<unknown> = Promise.resolve();

  constructor(credential?: string) {
    this.#credential = credential === undefined ? undefined : digestOfSecret(credential);
  }

  get hasCredential(): boolean {
    return this.#credential !== undefined;
  }

  /** Throws unless `given` is one of them. `connection` is any object that lasts as long as the caller does. */
  async authenticate(store: Store, given: unknown, connection: object): Promise<Actor> {
    if (typeof given !== "string" || given === "" || given.length > MAX_LENGTH) {
      throw new ShiinError(Code.wrongCredential, "This needs the operator's passphrase or credential.");
    }
    const digest = digestOfSecret(given);
    if (this.#credential && timingSafeEqual(digest, this.#credential)) return thisUser("credential");
    const proof = this.#proved.get(connection);
    const isProved = proof && timingSafeEqual(digest, proof.digest) && proof.hash === readPassphrase(store)?.hash;
    if (isProved) return thisUser("passphrase");
    // One at a time: guesses sent together are slowed like any others, and scrypt keeps one thread at most.
    const checked = this.#queue.then(() => checkPassphrase(store, given));
    this.#queue = checked.catch(() => {});
    this.#proved.set(connection, { digest, hash: await checked });
    return thisUser("passphrase");
  }
}

function digestOfSecret(secret: string): Buffer {
  return hash("sha256", secret, "buffer");
}
