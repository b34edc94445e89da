const NEWLINE = 0x0a;
const EDGE_BYTES = 256;

export interface LineReader {
  maxBytes: number;
  /** Gets each line's bytes, without the newline. */
  onLine(line: Buffer): void;
  /** Called once, as soon as a line passes `maxBytes`. That line is dropped. */
  onOverflow?(): void;
  /** Called when a dropped line ends, with its first and last few bytes. */
  onDropped?(head: Buffer, tail: Buffer): void;
}

/** Splits a stream into lines. Unlike `readline` it is bounded, and leaves bytes as they are. */
export class LineSplitter {
  readonly #reader: LineReader;
  #parts: Buffer[] = [];
  #size = 0;
  /** Set once the unfinished line is too long. */
  #head: Buffer | undefined;

  constructor(reader: LineReader) {
    this.#reader = reader;
  }

  /** How many bytes of an unfinished line have arrived. */
  get unfinishedBytes(): number {
    return this.#size;
  }

  /** Can be passed as a stream's `data` listener. */
  readonly push = (chunk: Buffer): void => {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      this.#add(chunk.subarray(start, end));
      this.#finish();
      start = end + 1;
    }
    if (start < chunk.length) this.#add(chunk.subarray(start));
  };

  /** Forgets the unfinished line. */
  clear(): void {
    this.#parts = [];
    this.#size = 0;
    this.#head = undefined;
  }

  #add(part: Buffer): void {
    this.#size += part.length;
    this.#parts.push(part);
    if (this.#size <= this.#reader.maxBytes) return;
    if (!this.#head) {
      this.#head = Buffer.concat(this.#parts, Math.min(this.#size, EDGE_BYTES));
      this.#reader.onOverflow?.();
    }
    this.#parts = [Buffer.concat(this.#parts.slice(-2)).subarray(-EDGE_BYTES)];
  }

  #finish(): void {
    const line = (this.#parts.length === 1 && this.#parts[0]) || Buffer.concat(this.#parts);
    const head = this.#head;
    this.clear();
    if (head) this.#reader.onDropped?.(head, line);
    else this.#reader.onLine(line);
  }
}
