// The interface to the language of the documents that a policy can name. extensions/documents.ts supplies it.
import type { Diagnostic, DocumentEnforcement, LayerName, PolicyDocument } from "../../proto/policy.ts";
import type { Home } from "../base/home.ts";
import type { Documents } from "../engine/documents.ts";
import type { KeyPath } from "./locate.ts";

/** What a policy file says about its documents. */
export interface NamedDocuments {
  references: string[];
  enforcement: DocumentEnforcement;
}

/** The policy file that names them. */
export interface NamingLayer {
  layer: LayerName;
  file: string;
  home: Home;
  /** Where a key of the policy file is written, or a string in its value. */
  place(path: KeyPath, item?: string): Pick<Diagnostic, "line" | "text">;
}

export interface LoadedDocuments {
  entries: PolicyDocument[];
  diagnostics: Diagnostic[];
}

export interface DocumentFormat {
  /** The language's name, for messages. */
  title: string;
  /** Never throws: a failure is an error diagnostic, and the layer must then deny. */
  load(named: NamedDocuments, layer: NamingLayer): Promise<LoadedDocuments>;
  /** Throws for a document that `load` would have refused. */
  compile(entries: PolicyDocument[]): Promise<Documents>;
  /** Whether the language's own panic file is in this folder. If that cannot be found out, it counts as there. */
  hasPanicFile(root: string): boolean;
}
