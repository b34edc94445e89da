// DSSE, the envelope around everything that Shiin signs.
import { type KeyObject, sign } from "node:crypto";
import type { Digest } from "../../proto/canonical.ts";
import type { Envelope } from "../../proto/evidence.ts";

/** Signs with an Ed25519 key. It uses node:crypto for speed, because an answer may wait for a signature. */
export function envelopeOf(payloadType: string, payload: Buffer, key: KeyObject, keyid: Digest): Envelope {
  const sig = sign(null, signedBytes(payloadType, payload), key).toString("base64");
  return { payloadType, payload: payload.toString("base64"), signatures: [{ keyid, sig }] };
}

/** DSSE's pre-authentication encoding. */
export function signedBytes(payloadType: string, payload: Buffer): Buffer {
  return Buffer.concat([
    Buffer.from(`DSSEv1 ${Buffer.byteLength(payloadType)} ${payloadType} ${payload.length} `),
    payload,
  ]);
}
