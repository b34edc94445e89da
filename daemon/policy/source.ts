// A policy file on the disk, with the documents that it names.

import { statSync } from "node:fs";
import { type Digest, digestOf } from "../../proto/canonical.ts";
import { Code, messageOf, ShiinError } from "../../proto/codes.ts";
import { LIMITS } from "../../proto/limits.ts";
import type { Diagnostic, PolicyDocument, PolicyValidation } from "../../proto/policy.ts";
import { readText } from "../base/files.ts";
import type { Home } from "../base/home.ts";
import { printable } from "../base/text.ts";
import type { DocumentFormat } from "./format.ts";
import { type KeyPath, Locator } from "./locate.ts";
import { normalizePolicyText, POLICY_TOO_LARGE, type PolicyFile, parsePolicy } from "./parse.ts";
import type { LayerSource } from "./snapshot.ts";

export interface Source extends LayerSource {
  text: string;
  /** Covers the text and its documents, wherever they are kept: what trust compares. */
  digest: Digest;
  diagnostics: Diagnostic[];
}

export interface Origin {
  name: LayerSource["name"];
  file: string;
  home: Home;
}

/** Throws only when the file cannot be read. What is wrong inside it becomes diagnostics. */
export function readSource(origin: Origin, format: DocumentFormat): Promise<Source> {
  const { file } = origin;
  try {
    const stats = statSync(file);
    if (!stats.isFile()) throw new Error("it is not a regular file");
    if (stats.size <= LIMITS.policyBytes) return sourceOf(readText(file), origin, format);
  } catch (cause) {
    const remedy = "Make it a readable file. `shiin init` writes a new policy.";
    throw new ShiinError(Code.policyUnreadable, `The policy ${file} could not be read: ${messageOf(cause)}`, {
      remedy,
      cause,
    });
  }
  throw new ShiinError(POLICY_TOO_LARGE.code, `${file}: ${POLICY_TOO_LARGE.message}`, { remedy: POLICY_TOO_LARGE.fix });
}

export async function sourceOf(text: string, { name, file, home }: Origin, format: DocumentFormat): Promise<Source> {
  const policy = parsePolicy(text, file);
  if (policy.references.length === 0) return assemble(name, text, policy, []);
  const locator = new Locator(normalizePolicyText(text));
  const place = (path: KeyPath, item?: string) => placeIn(locator, path, item);
  const { entries, diagnostics } = await format.load(policy, { layer: name, file, home, place });
  return { ...assemble(name, text, policy, entries), diagnostics: [...policy.diagnostics, ...diagnostics] };
}

/** A workspace's policy from its text, with documents that were read earlier. */
export function sourceFrom(text: string, file: string, documents: PolicyDocument[] = []): Source {
  return assemble("workspace", text, parsePolicy(text, file), documents);
}

function assemble(name: Source["name"], text: string, policy: PolicyFile, documents: PolicyDocument[]): Source {
  const digest = digestOf([
    policy.digest,
    documents.map(({ document, signature }) => (signature ? [document, signature] : document)),
  ]);
  return { name, policy, documents, text: normalizePolicyText(text), digest, diagnostics: policy.diagnostics };
}

function placeIn(locator: Locator, path: KeyPath, item?: string): Pick<Diagnostic, "line" | "text"> {
  const line = locator.lineOf(path, item);
  return { line, text: locator.textOf(line) };
}

/** Throws the first error, with its file and line. */
export function requireValid(source: Source): Source {
  const error = source.diagnostics.find(({ severity }) => severity === "error");
  if (!error) return source;
  const { code, file, line, message, fix = "" } = error;
  throw new ShiinError(code, printable(`${file}, line ${line}: ${message} ${fix}`.trim()), {
    remedy: "Correct it; `shiin policy validate` lists every problem.",
  });
}

export function validationOf({ policy, diagnostics }: Source): PolicyValidation {
  return {
    valid: diagnostics.every(({ severity }) => severity !== "error"),
    diagnostics,
    rules: policy.rules.length,
    risk_signals: Object.keys(policy.risk).length,
    default: policy.default ?? "deny",
  };
}
