// Opens a signed file, and trusts nothing in it before its signature is checked.
import { createPublicKey, verify } from "node:crypto";
import { statSync } from "node:fs";
import { dirname, normalize } from "node:path";
import { hashes, verify as verifyStrictly } from "@noble/ed25519";
import { sha512 } from "@noble/hashes/sha2.js";
import { isRecord, sha256 } from "../../proto/canonical.ts";
import { Code, messageOf, ShiinError } from "../../proto/codes.ts";
import { type Envelope, PAYLOAD_TYPES, type PublicKey, type SignedPayloads } from "../../proto/evidence.ts";
import { LIMITS } from "../../proto/limits.ts";
import { validate } from "../../proto/validate.ts";
import { signedBytes } from "../base/dsse.ts";
import { readText } from "../base/files.ts";
import type { Home } from "../base/home.ts";
import { checkpointFile, parseDecisionFile } from "./evidence-files.ts";
import { readKeyList } from "./keys.ts";

hashes.sha512 = sha512;

const KEY_LAST = "Name one signed file or evidence folder first, and the public key second.";

export type Signed = {
  [Kind in keyof SignedPayloads]: { kind: Kind; payload: SignedPayloads[Kind] };
}[keyof SignedPayloads];

/** Says whether a signature is one key's. */
export interface Verifier {
  keyId: string;
  accepts(signature: Buffer, message: Buffer): boolean;
}

/** For the user's own keys, past and present. Fast enough for a folder of files. */
export function ownVerifiers(home: Home): Verifier[] {
  return readKeyList(home).keys.map(({ key_id, public_key }) => {
    const x = Buffer.from(public_key, "base64").toString("base64url");
    const key = createPublicKey({ key: { kty: "OKP", crv: "Ed25519", x }, format: "jwk" });
    return { keyId: key_id, accepts: (signature, message) => verify(null, message, key, signature) };
  });
}

/** For a key, or a list of keys, from anywhere. Unlike OpenSSL, it refuses the weak keys under which anyone can sign. */
export function readVerifiers(file: string): Verifier[] {
  return [readDocument(file)].flat().map((document) => {
    if (isRecord(document) && "payloadType" in document) throw unverified(file, "it is a signed file", KEY_LAST);
    const { key_id, public_key } = shaped<PublicKey>("public-key", document, file);
    const point = decode(public_key, file);
    if (sha256(point) !== key_id) throw unverified(file, "its key_id is not the digest of its key");
    return {
      keyId: key_id,
      accepts: (signature, message) => verifyStrictly(signature, message, point, { zip215: false }),
    };
  });
}

export function openSigned(file: string, trusted: Verifier[]): Signed & { signer: string } {
  const document = readDocument(file);
  if (isRecord(document) && "public_key" in document) {
    throw unverified(file, "it is a public key", KEY_LAST);
  }
  const signed = openEnvelope(document, file, trusted);
  checkName(file, signed);
  return signed;
}

/** `file` says in an error where the envelope is. */
export function openEnvelope(document: unknown, file: string, trusted: Verifier[]): Signed & { signer: string } {
  const envelope = shaped<Envelope>("envelope", document, file);
  const [{ keyid, sig }] = envelope.signatures;
  const verifier = trusted.find(({ keyId }) => keyId === keyid);
  if (!verifier) {
    throw unverified(
      file,
      `it names the key ${keyid}, which is not one that it was checked against`,
      "Name that key's .public.json file after it, if you trust it.",
    );
  }
  const bytes = decode(envelope.payload, file);
  if (!verifier.accepts(decode(sig, file), signedBytes(envelope.payloadType, bytes))) {
    throw unverified(file, "the signature does not match, so it was altered or signed with another key");
  }
  const kind = (Object.keys(PAYLOAD_TYPES) as Signed["kind"][]).find(
    (name) => PAYLOAD_TYPES[name] === envelope.payloadType,
  ) as Signed["kind"];
  const signed = { kind, payload: shaped(kind, JSON.parse(bytes.toString()), file) } as Signed;
  if (signed.kind !== "encrypted-replay" && signed.payload.key_id !== keyid) {
    throw unverified(file, "its payload names another key than the one that signed it");
  }
  return { ...signed, signer: keyid };
}

/** Refuses a signed file that has been renamed to stand for another request or kind. */
function checkName(file: string, { kind, payload }: Signed): void {
  const named = parseDecisionFile(file);
  const expected = named?.kind ?? (normalize(file) === checkpointFile(dirname(file)) ? "checkpoint" : kind);
  if (!kind.endsWith(expected))
    throw unverified(file, `its name says ${expected}, but it is a ${kind.replace("encrypted-", "")}`);
  if (named && kind !== "checkpoint" && named.requestId !== payload.request_id) {
    throw unverified(file, `it belongs to the request ${payload.request_id}, not to the one in its name`);
  }
}

export function unverified(file: string, why: string, remedy?: string): ShiinError {
  return new ShiinError(Code.evidenceInvalid, `${file} does not verify: ${why}.`, { remedy });
}

function readDocument(file: string): unknown {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats) throw new ShiinError(Code.invalidInput, `There is no file ${file}.`);
  if (stats.size > LIMITS.payloadBytes) {
    throw new ShiinError(Code.tooLarge, `${file} is over 16 MiB, and so larger than any signed file.`);
  }
  try {
    return JSON.parse(readText(file));
  } catch (error) {
    // The parser's message would quote the file, which may be any file.
    throw unverified(file, error instanceof SyntaxError ? "it is not valid JSON" : messageOf(error));
  }
}

function shaped<T>(schema: "envelope" | "public-key" | Signed["kind"], value: unknown, file: string): T {
  try {
    return validate<T>(schema, value, `the ${schema.replace("-", " ")}`);
  } catch (error) {
    throw unverified(file, messageOf(error).replace(/\.$/, ""));
  }
}

/** Base64 has spare bits at its end. Only the spelling with none set is taken, so that no byte of a file can change. */
function decode(base64: string, file: string): Buffer {
  const bytes = Buffer.from(base64, "base64");
  if (bytes.toString("base64") !== base64) throw unverified(file, "it holds malformed base64");
  return bytes;
}
