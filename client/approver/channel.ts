// One direction between a machine and a device: a topic that cannot be guessed, and a key that the server never has.
// A value is compressed and cut into parts. Each part is encrypted alone, so a forged one cannot spoil the others.
import { type Bytes, fromBase64Url, randomOctets, toBase64Url, toHex, utf8 } from "./bytes.ts";

export type WebKey = Awaited<ReturnType<typeof crypto.subtle.importKey>>;

export interface SealedChannel {
  topic: string;
  key: WebKey;
}

/** With its header, nonce and tag, in base64, a part stays under the 4,096 bytes that ntfy takes as a message. */
export const PART_BYTES = 3024;
export const MAX_PARTS = 5;
const MAX_MESSAGE_LENGTH = 4095;

/** The value's id, the part's index, the number of parts, and the length of the data before its padding. */
const [ID_BYTES, INDEX, COUNT, LENGTH, HEADER_BYTES] = [8, 8, 9, 10, 12];
const NONCE_BYTES = 12;
/** The server sees a length only to this many bytes. */
const BLOCK_BYTES = 256;
const MAX_UNFINISHED = 16;

/** HKDF-SHA-256. */
export async function deriveOctets(secret: Bytes, label: string, count: number, salt?: Bytes): Promise<Bytes> {
  const material = await crypto.subtle.importKey("raw", secret, "HKDF", false, ["deriveBits"]);
  const hkdf = { name: "HKDF", hash: "SHA-256", salt: salt ?? new Uint8Array(), info: utf8(`shiin/v1 ${label}`) };
  return new Uint8Array(await crypto.subtle.deriveBits(hkdf, material, count * 8));
}

export async function deriveTopic(secret: Bytes, name: string): Promise<string> {
  return `shiin-${toHex(await deriveOctets(secret, `${name} topic`, 16))}`;
}

export async function deriveChannel(secret: Bytes, name: string): Promise<SealedChannel> {
  const raw = await deriveOctets(secret, `${name} key`, 32);
  const key = await crypto.subtle.importKey("raw", raw, "AES-GCM", false, ["encrypt", "decrypt"]);
  return { topic: await deriveTopic(secret, name), key };
}

/** The messages that carry a value. */
export async function seal({ key }: SealedChannel, value: unknown): Promise<string[]> {
  const packed = await through(new CompressionStream("deflate"), [utf8(JSON.stringify(value))]);
  const count = Math.ceil(packed.length / PART_BYTES);
  if (count > MAX_PARTS) throw new Error("The message is too large to send.");
  const id = randomOctets(ID_BYTES);
  const sealPart = async (_: unknown, index: number) => {
    const data = packed.subarray(index * PART_BYTES, (index + 1) * PART_BYTES);
    const plain = new Uint8Array(
      HEADER_BYTES + Math.min(Math.ceil(data.length / BLOCK_BYTES) * BLOCK_BYTES, PART_BYTES),
    );
    plain.set([...id, index, count, data.length >> 8, data.length & 0xff]);
    plain.set(data, HEADER_BYTES);
    const iv = randomOctets(NONCE_BYTES);
    const sealed = new Uint8Array(await crypto.subtle.encrypt({ name: "AES-GCM", iv }, key, plain));
    return toBase64Url(Uint8Array.from([...iv, ...sealed]));
  };
  return Promise.all(Array.from({ length: count }, sealPart));
}

/** Puts values together from their messages, in whatever order those come. */
export class Unsealer {
  readonly #unfinished = new Map<string, Map<number, Bytes>>();

  constructor(
    readonly channel: SealedChannel,
    readonly maxParts = MAX_PARTS,
  ) {}

  /** The value that this message completes. Undefined for any other, and for whatever the key did not seal. */
  async take(message: string): Promise<unknown> {
    if (message.length > MAX_MESSAGE_LENGTH) return undefined;
    try {
      const bytes = fromBase64Url(message);
      const gcm = { name: "AES-GCM", iv: bytes.subarray(0, NONCE_BYTES) };
      const parts = this.#gather(await crypto.subtle.decrypt(gcm, this.channel.key, bytes.subarray(NONCE_BYTES)));
      return parts && JSON.parse(new TextDecoder().decode(await through(new DecompressionStream("deflate"), parts)));
    } catch {
      return undefined;
    }
  }

  #gather(plain: ArrayBuffer): Bytes[] | undefined {
    const header = new DataView(plain);
    const [id, count] = [toHex(new Uint8Array(plain, 0, ID_BYTES)), header.getUint8(COUNT)];
    if (count > this.maxParts) return undefined;
    const parts = this.#unfinished.get(id) ?? new Map<number, Bytes>();
    parts.set(header.getUint8(INDEX), new Uint8Array(plain, HEADER_BYTES, header.getUint16(LENGTH)));
    this.#unfinished.delete(id);
    if (parts.size >= count) return [...parts].sort(([a], [b]) => a - b).map(([, data]) => data);
    this.#unfinished.set(id, parts);
    for (const old of [...this.#unfinished.keys()].slice(0, -MAX_UNFINISHED)) this.#unfinished.delete(old);
    return undefined;
  }
}

async function through(transform: CompressionStream | DecompressionStream, parts: Bytes[]): Promise<Bytes> {
  return new Uint8Array(await new Response(new Blob(parts).stream().pipeThrough(transform)).arrayBuffer());
}
