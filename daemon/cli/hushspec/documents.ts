// `shiin hushspec validate`, `resolve` and `fetch`.
import { existsSync } from "node:fs";
import { stringify } from "yaml";
import { Code, ShiinError } from "../../../proto/codes.ts";
import type { Diagnostic } from "../../../proto/policy.ts";
import { readText } from "../../base/files.ts";
import { locateHome } from "../../base/home.ts";
import { plural, printable } from "../../base/text.ts";
import { canonicalForm, contentHash } from "../../extensions/hushspec/evaluator/document.ts";
import { type Fetched, fetchChain } from "../../extensions/hushspec/fetch.ts";
import { diagnosticsOf, locateInLayer } from "../../extensions/hushspec/load.ts";
import { Resolver } from "../../extensions/hushspec/resolve.ts";
import { type DocumentSource, locateDocument } from "../../extensions/hushspec/sources.ts";
import { colour, print, printJson } from "../output.ts";
import { asTyped, printDiagnostics } from "../policy/validate.ts";
import { explainRefusal, resolveNamed } from "./named.ts";

interface Validation {
  document: string;
  valid: boolean;
  content_hash?: string;
  diagnostics: Diagnostic[];
}

export async function validateDocuments(references: string[], { json = false }): Promise<void> {
  const validations = (await sourcesOf(references)).map(validationOf);
  process.exitCode = validations.every(({ valid }) => valid) ? 0 : 1;
  if (json) return printJson(validations);
  for (const { document, valid, content_hash: hash, diagnostics } of validations) {
    printDiagnostics(diagnostics);
    const verdict = valid ? `is valid: ${colour.dim(hash)}` : `is not valid: ${plural(diagnostics.length, "error")}.`;
    print(`${asTyped(document)} ${verdict}`);
  }
}

function validationOf(source: DocumentSource): Validation {
  try {
    const { document, warnings } = new Resolver(locateHome()).resolve(source);
    return { document: source.name, valid: true, content_hash: contentHash(document), diagnostics: warnings };
  } catch (error) {
    return { document: source.name, valid: false, diagnostics: diagnosticsOf(error, source.name) };
  }
}

export function resolve(reference: string, { json = false, canonical = false }): void {
  const { written, document, chain } = resolveNamed(reference);
  const hash = contentHash(document);
  if (canonical) process.stdout.write(canonicalForm(document));
  else if (json) printJson({ content_hash: hash, extends_chain: chain, document: written });
  else {
    const links = chain?.map((link) => `#   ${link.content_hash} ${printable(link.source)}`) ?? [];
    const header = links.length > 0 ? ["# Merged from these, each with the hash that pins it:", ...links] : [];
    const lines = stringify(written, { lineWidth: 0, aliasDuplicateObjects: false, blockQuote: false })
      .trimEnd()
      .split("\n");
    print(`# Content hash: ${hash}`, ...header, ...lines.map((line) => printable(line)));
  }
}

export async function fetch(references: string[], { json = false, update = false, signatures = false }): Promise<void> {
  const fetched: Fetched[] = [];
  for (const source of await sourcesOf(references)) {
    const chain = await fetchChain(source, locateHome(), { update, signatures }).catch((error) =>
      Promise.reject(explainRefusal(error)),
    );
    fetched.push(...chain);
    if (!json) for (const { status, url, content_hash: hash } of chain) print(`${status.padEnd(9)} ${url}#${hash}`);
  }
  if (json) printJson(fetched);
  else if (fetched.length === 0) print("No document has an https: reference, so nothing was fetched.");
}

/** The documents that were named, or else those of the user's policy and this workspace's. */
async function sourcesOf(references: string[]): Promise<DocumentSource[]> {
  if (references.length > 0) return references.map((reference) => locateDocument(reference, process.cwd()));
  const { home, workspace } = (await import("../here.ts")).openHere({ create: false });
  const { parsePolicy } = await import("../../policy/parse.ts");
  const { policyFileOf } = await import("../../policy/load.ts");
  const layers = new Map([
    [policyFileOf(workspace.root), "workspace"],
    [home.userPolicy, "user"],
  ] as const);
  const sources = [...layers].flatMap(([file, layer]) => {
    const named = existsSync(file) ? parsePolicy(readText(file), file).references : [];
    return named.map((reference) => locateInLayer(reference, layer, file));
  });
  if (sources.length > 0) return sources;
  throw new ShiinError(Code.invalidInput, "No policy here names a HushSpec document.", {
    remedy: 'Name one on the command line, or put `hushspec = ["builtin:default"]` at the top of .shiin/policy.toml.',
  });
}
