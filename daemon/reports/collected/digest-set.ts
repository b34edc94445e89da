import type { Digest } from "../../../proto/canonical.ts";

const WORDS = 4;
const TABLES = 256;
const FIRST_SLOTS = 64;
const MAX_LOAD = 0.75;

/** A set of digests, told apart by their first 128 bits. It takes about 30 bytes for each, where a `Set` takes 150. */
export class DigestSet {
  // Many small tables, so that growing never needs room for all of them twice.
  readonly #tables = Array.from({ length: TABLES }, () => ({ slots: new Uint32Array(FIRST_SLOTS * WORDS), used: 0 }));
  readonly #key = new Uint32Array(WORDS);
  readonly #keyBytes = Buffer.from(this.#key.buffer);

  has(digest: Digest): boolean {
    const { slots } = this.#tableOf(digest);
    return slots[slotOf(slots, this.#key)] !== 0;
  }

  /** False if it was there already. */
  add(digest: Digest): boolean {
    const table = this.#tableOf(digest);
    const at = slotOf(table.slots, this.#key);
    if (table.slots[at] !== 0) return false;
    table.slots.set(this.#key, at);
    if (++table.used * WORDS > table.slots.length * MAX_LOAD) table.slots = doubled(table.slots);
    return true;
  }

  #tableOf(digest: Digest) {
    this.#keyBytes.write(digest.slice("sha256:".length), "hex");
    // A first word of zero marks an empty slot.
    this.#key[0] = (this.#key[0] as number) | 1;
    return this.#tables[(this.#key[1] as number) % TABLES] as { slots: Uint32Array; used: number };
  }
}

/** Where the key is, or the empty slot where it belongs. */
function slotOf(slots: Uint32Array, key: Uint32Array): number {
  for (let at = ((key[2] as number) * WORDS) % slots.length; ; at = (at + WORDS) % slots.length) {
    if (slots[at] === 0) return at;
    if (slots[at] === key[0] && slots[at + 1] === key[1] && slots[at + 2] === key[2] && slots[at + 3] === key[3])
      return at;
  }
}

function doubled(slots: Uint32Array): Uint32Array<ArrayBuffer> {
  const larger = new Uint32Array(slots.length * 2);
  for (let at = 0; at < slots.length; at += WORDS) {
    if (slots[at] === 0) continue;
    const key = slots.subarray(at, at + WORDS);
    larger.set(key, slotOf(larger, key));
  }
  return larger;
}
