import { resolve } from "node:path";
import { Code, ShiinError } from "../../../proto/codes.ts";
import { locateHome } from "../../base/home.ts";
import { printable } from "../../base/text.ts";
import { checkEnvelope, SIGNATURE_FAULTS } from "../../extensions/hushspec/envelope.ts";
import { contentHash } from "../../extensions/hushspec/evaluator/document.ts";
import { PUBLISHED_TEST_KEY, readKeyring } from "../../extensions/hushspec/keyring.ts";
import { type Resolved, Resolver } from "../../extensions/hushspec/resolve.ts";
import { signatureFileOf } from "../../extensions/hushspec/signatures.ts";
import { locateDocument, readDocumentFile } from "../../extensions/hushspec/sources.ts";
import { Refusal } from "../../extensions/hushspec/yaml.ts";
import { print, printFields, printJson, warn } from "../output.ts";
import { printDiagnostics } from "../policy/validate.ts";

interface Options {
  keyring: string;
  sig?: string;
  now?: string;
  lastSeenVersion?: string;
  json?: boolean;
}

export function verifyDocument(reference: string, { keyring, sig, now, lastSeenVersion = "0", json }: Options): void {
  const time = now === undefined ? Date.now() : Date.parse(now);
  if (Number.isNaN(time)) throw new ShiinError(Code.invalidInput, "--now takes a time such as 2026-01-31T09:00:00Z.");
  if (!/^\d+$/.test(lastSeenVersion))
    throw new ShiinError(Code.invalidInput, "--last-seen-version takes a whole number.");
  const [home, source] = [locateHome(), locateDocument(reference, process.cwd())];
  const keys = readKeyring(resolve(keyring));
  let resolved: Resolved | undefined;
  try {
    resolved = new Resolver(home).resolve(source);
  } catch (error) {
    // A document that is not valid has no hash, which the specification reports as a mismatch.
    if (!(error instanceof Refusal)) throw error;
    if (!json) printDiagnostics(error.diagnostics);
  }
  const file = sig ?? signatureFileOf({ source, hash: resolved?.hops.at(-1)?.hash ?? "" }, home);
  const { envelope, ...outcome } = checkEnvelope(file && readDocumentFile(file), {
    keys,
    contentHash: resolved && contentHash(resolved.document),
    now: time,
    lastSeenVersion: () => Number(lastSeenVersion),
  });
  process.exitCode = outcome.valid ? 0 : 1;
  if (envelope?.key_id === PUBLISHED_TEST_KEY)
    warn("That is HushSpec's published test key, with which anyone can sign.");
  if (json) {
    printJson({ ...outcome, envelope });
  } else if (!outcome.valid) {
    print(`${printable(reference)} is not verified (${outcome.reason}): ${SIGNATURE_FAULTS[outcome.reason]}.`);
  } else {
    const { key_id, signer, signed_at, expires_at, policy_version } = envelope ?? {};
    const facts = { Key: key_id, Signer: signer, Signed: signed_at, Expires: expires_at, Version: policy_version };
    print(`${printable(reference)} is verified.`);
    printFields(
      Object.entries(facts).flatMap(([label, value]) => (value === undefined ? [] : [[label, printable(`${value}`)]])),
    );
  }
}
