// HushSpec's signature envelope, format 0.2, and the ten checks of its signing specification, in their order.
import { verify } from "node:crypto";
import { canonicalJson, type Digest } from "../../../proto/canonical.ts";
import { attempt } from "../../base/disk.ts";
import { integer, object, required, type ShapeProblem, string, textLike } from "./evaluator/shape.ts";
import { hashText, instant, type KeyringEntry } from "./keyring.ts";

const CLOCK_SKEW_MS = 300_000;

const filled = textLike(/./s, "a string that is not empty");
const envelopeShape = object({
  format_version: required(string),
  algorithm: required(string),
  key_id: required(hashText),
  signed_at: required(instant),
  expires_at: instant,
  policy_version: integer(0),
  policy_name: filled,
  content_hash: required(hashText),
  signer: filled,
  signature: required(textLike(/^[\w-]{86}$/, "64 bytes in base64url")),
});
export type SignatureEnvelope = ReturnType<typeof envelopeShape>;

/** The specification's reason codes, and what each means. */
export const SIGNATURE_FAULTS = {
  missing_signature: "there is no signature beside it",
  malformed_envelope: "its signature file is not a valid envelope",
  unsupported_format_version: "its signature is not in format 0.2",
  unsupported_algorithm: "its signature is not Ed25519",
  unknown_key_id: "the key that signed it is not in the keyring",
  key_revoked: "the key that signed it is revoked",
  key_retired: "it was signed after its key was retired",
  signed_at_in_future: "its signature is dated in the future",
  expired: "its signature has expired",
  signature_mismatch: "its signature has been altered, or was not made by that key",
  content_hash_mismatch: "it, or something that it extends, has changed since it was signed",
  policy_version_rollback: "a later version of it has been seen",
} as const;

export type EnvelopeCheck =
  | { valid: true; envelope: SignatureEnvelope }
  | { valid: false; reason: keyof typeof SIGNATURE_FAULTS; envelope?: SignatureEnvelope };

export interface Expectations {
  keys: KeyringEntry[];
  /** Of the resolved document. Undefined if it could not be resolved. */
  contentHash: Digest | undefined;
  now: number;
  lastSeenVersion(policyName: string | undefined): number | undefined;
}

export function checkEnvelope(text: string | undefined, expected: Expectations): EnvelopeCheck {
  if (text === undefined) return { valid: false, reason: "missing_signature" };
  const problems: ShapeProblem[] = [];
  const envelope = envelopeShape(
    attempt(() => JSON.parse(text)),
    [],
    { problems },
  );
  if (problems.length > 0) return { valid: false, reason: "malformed_envelope" };
  const reason = faultIn(envelope, expected);
  return reason ? { valid: false, reason, envelope } : { valid: true, envelope };
}

function faultIn({ signature, ...claims }: SignatureEnvelope, expected: Expectations) {
  const { signed_at, expires_at, policy_version = Number.POSITIVE_INFINITY } = claims;
  if (claims.format_version !== "0.2") return "unsupported_format_version";
  if (claims.algorithm !== "ed25519") return "unsupported_algorithm";
  // A key that is listed twice is as restricted as either entry makes it.
  const entries = expected.keys.filter(({ id }) => id === claims.key_id);
  if (!entries[0]) return "unknown_key_id";
  if (entries.some(({ revoked }) => revoked)) return "key_revoked";
  if (entries.some(({ not_after }) => not_after !== undefined && signed_at >= not_after)) return "key_retired";
  if (Date.parse(signed_at) > expected.now + CLOCK_SKEW_MS) return "signed_at_in_future";
  if (expires_at !== undefined && expected.now >= Date.parse(expires_at)) return "expired";
  const bytes = Buffer.from(signature, "base64url");
  const isSigned = verify(null, Buffer.from(canonicalJson(claims)), entries[0].key, bytes);
  if (!isSigned || bytes.toString("base64url") !== signature) return "signature_mismatch";
  if (claims.content_hash !== expected.contentHash) return "content_hash_mismatch";
  if (policy_version < (expected.lastSeenVersion(claims.policy_name) ?? 0)) return "policy_version_rollback";
  return undefined;
}
