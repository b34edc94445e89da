// A file's name is bytes, and a secret may lie under one that is not UTF-8. Each such byte is kept as a lone
// surrogate, so that the name can be matched as text and still be opened.
import { isUtf8 } from "node:buffer";
import { type Disk, realDisk } from "./disk.ts";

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

/** The disk that can open this path: `usual`, unless the path has bytes that are not UTF-8. */
export function diskFor(path: string, usual: Disk): Disk {
  return path.isWellFormed() ? usual : BYTE_DISK;
}

// Node's file functions take bytes wherever they take a path.
const asPath = (path: string) => bytesOf(path) as unknown as string;
const BYTE_DISK: Disk = {
  ...realDisk,
  kind: (path) => realDisk.kind(asPath(path)),
  text: (path, maxBytes) => realDisk.text(asPath(path), maxBytes),
  isWithheld: (folder) => realDisk.isWithheld(asPath(folder)),
};
