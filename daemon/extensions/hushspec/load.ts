// The HushSpec documents that a policy layer names, as entries of its snapshot.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname } from "node:path";
import { Code, ShiinError } from "../../../proto/codes.ts";
import type { Diagnostic, LayerName, PolicyDocument } from "../../../proto/policy.ts";
import type { LoadedDocuments, NamedDocuments, NamingLayer } from "../../policy/format.ts";
import { settingProblems } from "./evaluator/modes.ts";
import { invalidKeyring } from "./keyring.ts";
import { Resolver } from "./resolve.ts";
import { requireSignatures } from "./signatures.ts";
import { type DocumentSource, locateDocument } from "./sources.ts";
import { Refusal } from "./yaml.ts";

export function loadDocuments(named: NamedDocuments, { layer, file, home, place }: NamingLayer): LoadedDocuments {
  const entries: PolicyDocument[] = [];
  const diagnostics = settingProblems(named.enforcement).map(
    ({ path, ...problem }): Diagnostic => ({
      severity: "error",
      code: Code.hushSpecInvalid,
      ...problem,
      file,
      ...place(path),
    }),
  );
  for (const reference of new Set(named.references)) {
    const resolver = new Resolver(home);
    try {
      const source = locateInLayer(reference, layer, file);
      const { written, chain, hops, warnings } = resolver.resolve(source, reference.replace(/#sha256:.*/, ""));
      const { keyring } = named.enforcement;
      const signature =
        keyring === undefined ? undefined : requireSignatures(hops, keyringFile(keyring, layer, file), resolver);
      entries.push({ layer, reference, files: [...resolver.files], document: written, chain, signature });
      diagnostics.push(...warnings);
    } catch (error) {
      const at = error instanceof Refusal ? {} : place(["hushspec"], reference);
      diagnostics.push(...diagnosticsOf(error, file).map((diagnostic) => ({ ...diagnostic, ...at })));
    }
  }
  return { entries, diagnostics };
}

/** A path is looked for beside the policy, where no agent can put a file, and failing that in the workspace. */
export function locateInLayer(reference: string, layer: LayerName, policyFile: string): DocumentSource {
  const base = dirname(policyFile);
  const beside = locateDocument(reference, base);
  if (beside.kind !== "file" || layer !== "workspace" || basename(base) !== ".shiin") return beside;
  if (existsSync(beside.name) || reference.startsWith("..")) return beside;
  const inWorkspace = locateDocument(reference, dirname(base));
  return existsSync(inWorkspace.name) ? inWorkspace : beside;
}

function keyringFile(path: string, layer: LayerName, policyFile: string): string {
  const source = locateInLayer(path.replace(/^~(?=\/)/, homedir), layer, policyFile);
  if (source.kind === "file") return source.name;
  throw invalidKeyring(path, "It must be a file on this machine.");
}

export function diagnosticsOf(error: unknown, file: string): Diagnostic[] {
  if (error instanceof Refusal) return error.diagnostics;
  const { code, message, remedy } = ShiinError.from(error);
  return [{ severity: "error", code, message, file, line: 1, text: "", fix: remedy }];
}
