// Compresses and encrypts JSON under a replay key, bound to what it is about: a request's id, or a snapshot's digest.
import { randomBytes } from "node:crypto";
import { promisify } from "node:util";
import { constants, gunzipSync, gzip, gzipSync } from "node:zlib";
import { xchacha20poly1305 } from "@noble/ciphers/chacha.js";
import { Code, ShiinError } from "../../proto/codes.ts";
import type { EncryptedReplay } from "../../proto/evidence.ts";
import type { Keys } from "./keys.ts";

export type Encrypted = Pick<EncryptedReplay, "key_id" | "nonce" | "ciphertext">;

/** Past this, compressing is worth the trip to another thread. */
const MAX_INLINE_BYTES = 64 * 1024;
const FAST = { level: constants.Z_BEST_SPEED };

export async function encrypt(value: unknown, subject: string, { replay }: Keys): Promise<Encrypted> {
  const json = JSON.stringify(value);
  const packed = json.length > MAX_INLINE_BYTES ? await promisify(gzip)(json, FAST) : gzipSync(json, FAST);
  const nonce = randomBytes(24);
  const ciphertext = xchacha20poly1305(replay.bytes, nonce, boundTo(replay.id, subject)).encrypt(packed);
  return { key_id: replay.id, nonce: nonce.toString("base64"), ciphertext: Buffer.from(ciphertext).toString("base64") };
}

/** `file` is where it came from, for the error. */
export function decrypt(
  { key_id, nonce, ciphertext }: Encrypted,
  subject: string,
  held: Keys[],
  file: string,
): unknown {
  const key = held.find(({ replay }) => replay.id === key_id)?.replay;
  if (!key) {
    throw new ShiinError(
      Code.keysUnavailable,
      `${file} was encrypted with the replay key ${key_id}, which is not in the key store.`,
      {
        remedy: "Replay it as the user, and on the machine, that recorded it.",
      },
    );
  }
  try {
    const cipher = xchacha20poly1305(key.bytes, Buffer.from(nonce, "base64"), boundTo(key_id, subject));
    return JSON.parse(gunzipSync(cipher.decrypt(Buffer.from(ciphertext, "base64"))).toString());
  } catch (cause) {
    throw new ShiinError(
      Code.evidenceInvalid,
      `${file} does not decrypt: it was altered, or does not belong to ${subject}.`,
      { cause },
    );
  }
}

function boundTo(keyId: string, subject: string): Buffer {
  return Buffer.from(`${keyId} ${subject}`);
}
