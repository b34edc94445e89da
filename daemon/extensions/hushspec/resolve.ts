// Follows `extends` to the root and merges down again. Any failure refuses the whole chain.
import { realpathSync } from "node:fs";
import type { Digest } from "../../../proto/canonical.ts";
import { ShiinError } from "../../../proto/codes.ts";
import type { HushSpecLink } from "../../../proto/hushspec.ts";
import type { Diagnostic } from "../../../proto/policy.ts";
import type { Home } from "../../base/home.ts";
import { contentHash, type Document, readDocument } from "./evaluator/document.ts";
import { mergeDocuments, type Written } from "./evaluator/merge.ts";
import type { ShapeProblem } from "./evaluator/shape.ts";
import { lint, lintMerge } from "./lint.ts";
import { type DocumentSource, locateDocument, readDocumentSource, unresolved } from "./sources.ts";
import { Refusal, YamlFile } from "./yaml.ts";

export const MAX_HOPS = 32;
const MAX_REPORTED = 50;

/** One valid document, unmerged. */
export interface Parsed {
  written: Written;
  document: Document;
  hash: Digest;
  /** Places a problem in the document's file. */
  diagnose: YamlFile["diagnose"];
}

/** One document of a chain. */
export interface Hop {
  source: DocumentSource;
  /** Of this document alone. */
  hash: Digest;
  /** With all that it extends. */
  merged: Written;
}

export interface Resolved {
  /** Merged, with no defaults filled in. */
  written: Written;
  document: Document;
  /** From root to leaf. Absent without `extends`. */
  chain?: HushSpecLink[];
  /** From root to leaf. */
  hops: Hop[];
  warnings: Diagnostic[];
}

/** Throws a Refusal unless the text is a valid document. */
export function parseDocument(text: string, file: string): Parsed {
  const yaml = new YamlFile(text, file);
  return checkDocument(yaml.value, yaml.diagnose.bind(yaml));
}

export function checkDocument(value: unknown, diagnose: Parsed["diagnose"]): Parsed {
  const { document, problems } = readDocument(value);
  if (problems.length > 0) throw new Refusal(report(problems, diagnose, "error"));
  return { written: value as Written, document, hash: contentHash(value), diagnose };
}

export function checkPin({ name }: DocumentSource, pin: Digest | undefined, { hash }: Parsed): void {
  if (pin === undefined || pin === hash) return;
  throw unresolved(
    `${name} does not match its pin (digest_mismatch): its content hash is ${hash}.`,
    "Review the document, then change the pin.",
  );
}

/** Resolves references, and notes each file that the outcome depends on, whether or not it succeeds. */
export class Resolver {
  readonly files = new Set<string>();

  constructor(readonly home: Home) {}

  /** Throws a ShiinError if the source itself cannot be had, and a Refusal for a fault in a document. */
  resolve(source: DocumentSource, label = source.name): Resolved {
    return this.extend(this.open(source), source, label);
  }

  /** Resolves a document that is already in hand. Its `extends` is relative to `source`. */
  extend(leaf: Parsed, source: DocumentSource, label: string): Resolved {
    const chain = [{ ...leaf, source, label }];
    for (let child = chain[0]; child?.document.extends !== undefined; child = chain[0]) {
      try {
        if (chain.length > MAX_HOPS) throw unresolved(`The chain of \`extends\` is longer than ${MAX_HOPS} hops.`);
        const parent = locateDocument(child.document.extends, child.source);
        if (chain.some((link) => link.source.name === parent.name))
          throw unresolved(`\`extends\` forms a cycle through ${parent.name}.`);
        chain.unshift({
          ...this.open(parent),
          source: parent,
          label: child.document.extends.replace(/#sha256:.*/, ""),
        });
      } catch (error) {
        if (!(error instanceof ShiinError)) throw error;
        throw new Refusal([
          child.diagnose({ path: ["extends"], message: error.message, fix: error.remedy }, "error", error.code),
        ]);
      }
    }

    let written: Written = {};
    const warnings: Diagnostic[] = [];
    const hops: Hop[] = [];
    for (const link of chain) {
      const problems = [...lint(link.written, link.document), ...lintMerge(written, link.written)];
      if (link.source.kind !== "builtin") warnings.push(...report(problems, link.diagnose, "warning"));
      written = mergeDocuments(written, link.written);
      hops.push({ source: link.source, hash: link.hash, merged: written });
    }
    const links = chain.map((link) => ({ source: link.label, content_hash: link.hash }));
    if (links.length === 1) return { written, document: leaf.document, hops, warnings };
    return { written, document: checkDocument(written, leaf.diagnose).document, chain: links, hops, warnings };
  }

  open(source: DocumentSource): Parsed {
    const { text, pin } = readDocumentSource(source, this.home, this.files);
    if (source.kind === "file") this.files.add(realpathSync(source.name));
    const parsed = parseDocument(text, source.name);
    checkPin(source, pin, parsed);
    return parsed;
  }
}

function report(
  problems: ShapeProblem[],
  diagnose: Parsed["diagnose"],
  severity: Diagnostic["severity"],
): Diagnostic[] {
  return problems
    .slice(0, MAX_REPORTED)
    .map((problem) => diagnose(problem, severity))
    .sort((a, b) => a.line - b.line);
}
