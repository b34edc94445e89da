// The signatures that a policy with a keyring requires of its documents. They cover the resolved document in memory,
// which is the one that is then enforced.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { digestOf } from "../../../proto/canonical.ts";
import type { DocumentSignature } from "../../../proto/policy.ts";
import { attempt } from "../../base/disk.ts";
import { readText, replaceFile } from "../../base/files.ts";
import type { Home } from "../../base/home.ts";
import { shellQuote } from "../../base/text.ts";
import { checkEnvelope, SIGNATURE_FAULTS, type SignatureEnvelope } from "./envelope.ts";
import { contentHash } from "./evaluator/document.ts";
import { invalidKeyring, type KeyringEntry, PUBLISHED_TEST_KEY, readKeyring } from "./keyring.ts";
import type { Hop, Resolver } from "./resolve.ts";
import { readDocumentFile, signatureCopy, signatureNames, unresolved } from "./sources.ts";

/** Where a document's detached signature is, if it has one. */
export function signatureFileOf({ source, hash }: Pick<Hop, "source" | "hash">, home: Home): string | undefined {
  if (source.kind === "builtin") return undefined;
  const places = source.kind === "file" ? signatureNames(source.name) : [signatureCopy(home, source.name, hash)];
  return places.find((file) => existsSync(file));
}

/**
 * Throws unless the named document is signed, and with it all that it extends. A built-in ruleset needs no signature,
 * and neither does a pinned document that extends nothing. A base from the network needs a pin or its own signature.
 */
export function requireSignatures(hops: Hop[], keyring: string, resolver: Resolver): DocumentSignature | undefined {
  const keys = readKeyring(keyring);
  resolver.files.add(keyring);
  if (keys.some(({ id, revoked }) => id === PUBLISHED_TEST_KEY && !revoked)) {
    throw invalidKeyring(keyring, "It has HushSpec's published test key, with which anyone can sign.");
  }
  const needsOne = ({ source }: Hop, index: number) =>
    index === hops.length - 1
      ? source.kind !== "builtin" && !(source.pin && index === 0)
      : source.kind === "https" && !source.pin;
  const envelopes = hops.filter(needsOne).map((hop) => verified(hop, keys, keyring, resolver));
  const [expires_at] = envelopes.flatMap((envelope) => envelope.expires_at ?? []).sort();
  const own = envelopes.at(-1);
  return own && { key_id: own.key_id, ...(expires_at && { expires_at }) };
}

function verified(hop: Hop, keys: KeyringEntry[], keyring: string, { home, files }: Resolver): SignatureEnvelope {
  const file = signatureFileOf(hop, home);
  if (file) files.add(file);
  // Kept for each keyring, so that another project's keys cannot make this one's document look old.
  const versionFile = (name = "") =>
    join(home.dir, "hushspec", `${digestOf([keyring, name]).slice("sha256:".length)}.version`);
  const lastSeenVersion = (name: string | undefined) =>
    name ? attempt(() => Number(readText(versionFile(name)))) : undefined;
  const expected = { keys, contentHash: contentHash(hop.merged), now: Date.now(), lastSeenVersion };
  const check = checkEnvelope(file && readDocumentFile(file), expected);
  if (check.valid) {
    const { policy_name: name, policy_version: version = 0 } = check.envelope;
    // A command that may write nothing, as one inside the sandbox, still gets its answer.
    if (name && version > (lastSeenVersion(name) || 0) && existsSync(home.dir))
      attempt(() => replaceFile(versionFile(name), `${version}\n`, 0o600));
    return check.envelope;
  }
  const { kind, name, pin } = hop.source;
  const remedy =
    check.reason === "policy_version_rollback"
      ? `Take the later one, or to go back on purpose remove ${versionFile(check.envelope?.policy_name)}.`
      : kind === "https"
        ? `Run \`shiin hushspec fetch --signatures ${shellQuote(pin ? `${name}#${pin}` : name)}\`, once it is signed there.`
        : `Have it signed with a key of ${keyring}, as ${name}.sig.`;
  throw unresolved(`${name} is not verified (${check.reason}): ${SIGNATURE_FAULTS[check.reason]}.`, remedy);
}
