// A file's name is bytes, and a secret may lie under one that is not UTF-8. Each such byte is kept as a lone
// surrogate, so that the name can be matched as text and still be opened.
import { isUtf8 } from "node:buffer";

const ESCAPE = 0xdc00;

export function nameOf(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  return Array.from(bytes, (byte) => String.fromCharCode(byte < 0x80 ? byte : ESCAPE + byte)).join("");
}

export function bytesOf(text: string): Buffer {
  if (text.isWellFormed()) return Buffer.from(text);
  const pieces = text.split(/([\udc80-\udcff])/u);
  return Buffer.concat(
    pieces.map((piece, at) => (at % 2 ? Buffer.of(piece.charCodeAt(0) - ESCAPE) : Buffer.from(piece))),
  );
}

/** The words that the launcher sent as hex, each ended by a NUL. */
export function decodeWords(hex: string): string[] {
  const words = Buffer.from(hex, "hex").toString("latin1").split("\0").slice(0, -1);
  return words.map((word) => nameOf(Buffer.from(word, "latin1")));
}
