// The public keys that may sign HushSpec documents: a keyring in HushSpec's format, or one PEM public key.
import { createHash, createPublicKey, type KeyObject } from "node:crypto";
import { Code, ShiinError } from "../../../proto/codes.ts";
import { attempt } from "../../base/disk.ts";
import { readHandwrittenJson } from "../../base/json.ts";
import {
  arrayOf,
  checked,
  flag,
  object,
  oneOf,
  required,
  type ShapeProblem,
  scalar,
  string,
  textLike,
} from "./evaluator/shape.ts";
import { readDocumentFile } from "./sources.ts";

/** Its private half is published with HushSpec's test vectors. */
export const PUBLISHED_TEST_KEY = "sha256:1187bb3ca0fd60b25cb90390812fb3a90823466b499e9c29effcc9f3c4ce6142";

export const hashText = textLike(/^sha256:[0-9a-f]{64}$/, "`sha256:` and 64 hex digits");

/** Only a real date and time comes back from `Date` as it was written. */
export const instant = scalar<string>(
  "a time such as 2026-01-31T09:00:00.000Z",
  (value) => typeof value === "string" && /^\d{4}-/.test(value) && new Date(value).toJSON() === value,
);

const entryShape = object({
  key_id: required(hashText),
  algorithm: required(oneOf("ed25519")),
  public_key: required(string),
  name: string,
  not_after: instant,
  revoked: flag,
});
const keyringShape = object({
  keyring_version: required(oneOf("0.2")),
  keys: required(checked(arrayOf(entryShape), (keys) => keys.length === 0 && "must not be empty")),
});

export interface KeyringEntry {
  /** Worked out from the key. */
  id: string;
  key: KeyObject;
  not_after?: string | undefined;
  revoked?: boolean | undefined;
}

/** An entry whose `key_id` is not that of its key is left out, as the specification requires. */
export function readKeyring(file: string): KeyringEntry[] {
  const text = readDocumentFile(file);
  if (/^-----BEGIN /m.test(text)) return [keyOf(text, file)];
  const problems: ShapeProblem[] = [];
  const { keys } = keyringShape(readHandwrittenJson(file), [], { problems });
  if (problems[0]) throw invalidKeyring(file, problems[0].message);
  return keys.flatMap(({ key_id, public_key, not_after, revoked }) => {
    const key = keyOf(public_key, file);
    return key.id === key_id ? { ...key, not_after, revoked } : [];
  });
}

function keyOf(pem: string, file: string): KeyringEntry {
  if (pem.includes("PRIVATE KEY-----")) throw invalidKeyring(file, "It holds a private key.");
  if (pem.split("-----BEGIN ").length > 2) throw invalidKeyring(file, "Several keys need a keyring in JSON.");
  const key = attempt(() => createPublicKey(pem));
  if (key?.asymmetricKeyType !== "ed25519") throw invalidKeyring(file, "A key is not an Ed25519 public key in PEM.");
  const digest = createHash("sha256").update(key.export({ type: "spki", format: "der" }));
  return { id: `sha256:${digest.digest("hex")}`, key };
}

export function invalidKeyring(file: string, problem: string): ShiinError {
  return new ShiinError(Code.hushSpecInvalid, `The keyring ${file} cannot be used. ${problem}`);
}
