import { nameOf } from "../base/bytes.ts";

/** The words that the launcher sent as hex, each ended by a NUL. */
export function decodeWords(hex: string): string[] {
  const words = Buffer.from(hex, "hex").toString("latin1").split("\0").slice(0, -1);
  return words.map((word) => nameOf(Buffer.from(word, "latin1")));
}
