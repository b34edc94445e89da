// A gzip file that can be read from any offset. It is a row of gzip members, each with its own length in its header's
// extra field, so `gzip -d` reads it as one file.
import { readSync } from "node:fs";
import { promisify } from "node:util";
import { gunzipSync, gzip } from "node:zlib";

export const BLOCK_BYTES = 256 * 1024;
/** A file that another program compressed again is one block, and must fit in memory. */
const MAX_FOREIGN_BYTES = 256 * 1024 * 1024;

/** gzip's header with FEXTRA set, and the start of a subfield `Sh` of four bytes. */
const HEADER = Buffer.from("1f8b08040000000000ff080053680400", "hex");
const PLAIN_HEADER_BYTES = 10;

interface Block {
  /** Where it is in the file. */
  at: number;
  length: number;
  /** Where its text ends in the whole text. */
  end: number;
}

export async function packBlock(text: Buffer): Promise<Buffer> {
  const body = (await promisify(gzip)(text)).subarray(PLAIN_HEADER_BYTES);
  const block = Buffer.concat([HEADER, Buffer.alloc(4), body]);
  block.writeUInt32LE(block.length, HEADER.length);
  return block;
}

/** The text of a compressed file. It holds one block at a time. */
export class BlockReader {
  readonly size: number;
  readonly #blocks: Block[] = [];
  #held: { block: Block; text: Buffer } | undefined;

  constructor(
    readonly fd: number,
    fileSize: number,
  ) {
    let end = 0;
    for (let at = 0; at < fileSize; ) {
      const header = this.#bytes(at, HEADER.length + 4);
      const stated = header.subarray(0, HEADER.length).equals(HEADER) ? header.readUInt32LE(HEADER.length) : 0;
      const isOurs = stated > header.length && at + stated <= fileSize;
      const block = { at, length: isOurs ? stated : fileSize - at, end };
      end += isOurs ? this.#bytes(at + stated - 4, 4).readUInt32LE() : this.#textOf(block).length;
      block.end = end;
      this.#blocks.push(block);
      at += block.length;
    }
    this.size = end;
  }

  /** Fills `buffer` from `offset` on, as far as the text goes. Returns how many bytes that was. */
  read(buffer: Buffer, offset: number): number {
    let filled = 0;
    for (let index = this.#indexOf(offset); filled < buffer.length; index++) {
      const block = this.#blocks[index];
      if (!block) break;
      const start = this.#blocks[index - 1]?.end ?? 0;
      const text = this.#textOf(block);
      if (text.length !== block.end - start) throw new Error("a compressed block has the wrong length");
      filled += text.copy(buffer, filled, offset + filled - start);
    }
    return filled;
  }

  #indexOf(offset: number): number {
    const index = this.#blocks.findIndex(({ end }) => end > offset);
    return index < 0 ? this.#blocks.length : index;
  }

  #textOf(block: Block): Buffer {
    if (this.#held?.block === block) return this.#held.text;
    if (block.length > MAX_FOREIGN_BYTES) throw new Error("a compressed block is too large");
    const options = { chunkSize: BLOCK_BYTES + 1, maxOutputLength: MAX_FOREIGN_BYTES };
    this.#held = { block, text: gunzipSync(this.#bytes(block.at, block.length), options) };
    return this.#held.text;
  }

  #bytes(at: number, length: number): Buffer {
    const bytes = Buffer.alloc(length);
    readSync(this.fd, bytes, 0, length, at);
    return bytes;
  }
}
