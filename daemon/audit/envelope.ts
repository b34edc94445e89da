import { canonicalJson } from "../../proto/canonical.ts";
import { PAYLOAD_TYPES, type SignedPayloads } from "../../proto/evidence.ts";
import { envelopeOf } from "../base/dsse.ts";
import type { Keys } from "./keys.ts";

/** The text of a file that holds the signed payload. It has no final newline, so every byte of it matters. */
export function signEnvelope<Kind extends keyof SignedPayloads>(
  kind: Kind,
  value: SignedPayloads[Kind],
  keys: Keys,
): string {
  const payload = Buffer.from(canonicalJson(value));
  return JSON.stringify(envelopeOf(PAYLOAD_TYPES[kind], payload, keys.signing, keys.public.key_id));
}
