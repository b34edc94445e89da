// Opens a team's bundle. Nothing of its payload is read before the signature is checked.
import { createPublicKey, type KeyObject, verify } from "node:crypto";
import { type Digest, isRecord, sha256 } from "../../proto/canonical.ts";
import { Code, ShiinError } from "../../proto/codes.ts";
import { BUNDLE_PAYLOAD_TYPE, HANDOVER_PAYLOAD_TYPE, TEAM_BUNDLE_SCHEMA, type TeamBundle } from "../../proto/team.ts";
import { attempt } from "../base/disk.ts";
import { signedBytes } from "../base/dsse.ts";

export const MAX_HANDOVERS = 100;

/** An Ed25519 public key: its DER SubjectPublicKeyInfo in base64, which is the middle line of `team.pub`. */
export type TeamKey = string;

export interface OpenedBundle {
  bundle: TeamBundle;
  /** Of the signed payload. */
  digest: Digest;
  /** From the key that was trusted, through each handover, to the signer. */
  keys: TeamKey[];
}

/** What places a bundle among its team's others. */
export interface BundleStanding {
  digest: Digest;
  version: number;
  signer: TeamKey;
}

/** Undefined unless it is an Ed25519 key. */
export function keyObjectOf(key: TeamKey): KeyObject | undefined {
  const object = attempt(() => createPublicKey({ key: Buffer.from(key, "base64"), format: "der", type: "spki" }));
  return object?.asymmetricKeyType === "ed25519" ? object : undefined;
}

/** The digest of the key's 32 bytes, as for the keys that sign evidence. */
export function teamKeyId(key: TeamKey): Digest {
  return sha256(Buffer.from(key, "base64").subarray(-32));
}

/** Throws unless `trusted`, or a key that it has handed over to, signed the bundle. */
export function openBundle(text: string, trusted: TeamKey): OpenedBundle {
  const file = attempt(() => JSON.parse(text) as unknown);
  if (!isRecord(file) || file.payloadType !== BUNDLE_PAYLOAD_TYPE) {
    throw refusedBundle("it is not a bundle", "The source must be the very file that `shiin team sign` wrote.");
  }
  const keys = [trusted];
  let signer = trusted;
  // Those from before the trusted key do not verify under it, and are passed over.
  for (const handover of Array.isArray(file.handovers) ? file.handovers.slice(-MAX_HANDOVERS) : []) {
    const next = payloadOf(handover, HANDOVER_PAYLOAD_TYPE, signer)?.toString("base64");
    if (next === undefined) continue;
    signer = next;
    keys.push(next);
  }
  const payload = payloadOf(file, BUNDLE_PAYLOAD_TYPE, signer);
  if (!payload) throw refusedBundle("its signature is not the team's, so it was altered or signed with another key");
  const bundle = attempt(() => JSON.parse(payload.toString()) as TeamBundle);
  if (bundle?.schema !== TEAM_BUNDLE_SCHEMA)
    throw refusedBundle("this Shiin does not know its format", "Upgrade Shiin.");
  return { bundle, digest: sha256(payload), keys };
}

/** A key's versions count only among themselves, so that a stolen key cannot outbid the one that replaces it. */
export function supersedes(next: OpenedBundle, { signer, version }: BundleStanding): boolean {
  return signerOf(next) === signer ? next.bundle.version > version : next.keys.includes(signer);
}

export function standingOf(opened: OpenedBundle): BundleStanding {
  return { digest: opened.digest, version: opened.bundle.version, signer: signerOf(opened) };
}

export function signerOf({ keys }: OpenedBundle): TeamKey {
  return keys.at(-1) as TeamKey;
}

/** A time that cannot be read has passed. */
export function isExpired({ expires_at }: TeamBundle, now = Date.now()): boolean {
  return expires_at !== undefined && !(Date.parse(expires_at) > now);
}

export function refusedBundle(why: string, remedy = "Tell whoever signs the team's policy."): ShiinError {
  return new ShiinError(Code.bundleRefused, `The bundle was refused: ${why}.`, { remedy });
}

/** Undefined unless the key signed this envelope as that type. */
function payloadOf(envelope: unknown, type: string, key: TeamKey): Buffer | undefined {
  const { payload, signatures } = isRecord(envelope) ? envelope : { payload: undefined, signatures: undefined };
  const sig: unknown = Array.isArray(signatures) ? signatures[0]?.sig : undefined;
  const object = keyObjectOf(key);
  if (typeof payload !== "string" || typeof sig !== "string" || !object) return undefined;
  const bytes = Buffer.from(payload, "base64");
  return verify(null, signedBytes(type, bytes), object, Buffer.from(sig, "base64")) ? bytes : undefined;
}
