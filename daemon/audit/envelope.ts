// Signs DSSE envelopes. It uses node:crypto for speed, because every answer waits for a signature.
import { sign } from "node:crypto";
import { canonicalJson } from "../../proto/canonical.ts";
import { type Envelope, PAYLOAD_TYPES, type SignedPayloads } from "../../proto/evidence.ts";
import type { Keys } from "./keys.ts";

/** The text of a file that holds the signed payload. It has no final newline, so every byte of it matters. */
export function signEnvelope<Kind extends keyof SignedPayloads>(
  kind: Kind,
  value: SignedPayloads[Kind],
  keys: Keys,
): string {
  const payload = Buffer.from(canonicalJson(value));
  const sig = sign(null, signedBytes(PAYLOAD_TYPES[kind], payload), keys.signing).toString("base64");
  const envelope: Envelope = {
    payloadType: PAYLOAD_TYPES[kind],
    payload: payload.toString("base64"),
    signatures: [{ keyid: keys.public.key_id, sig }],
  };
  return JSON.stringify(envelope);
}

/** DSSE's pre-authentication encoding. */
export function signedBytes(payloadType: string, payload: Buffer): Buffer {
  return Buffer.concat([
    Buffer.from(`DSSEv1 ${Buffer.byteLength(payloadType)} ${payloadType} ${payload.length} `),
    payload,
  ]);
}
