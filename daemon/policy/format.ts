// The interface to the language of the documents that a policy can name. extensions/documents.ts supplies it.
import type { Diagnostic, DocumentEnforcement, LayerName, PolicyDocument } from "../../proto/policy.ts";
import type { Home, Project } from "../base/home.ts";
import type { Documents } from "../engine/documents.ts";
import type { Policy } from "../engine/policy.ts";
import type { Situation } from "../engine/verdict.ts";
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

/** What the gate did with the documents' answer. */
export interface Disposition {
  /** A person's grant let the action through. */
  confirmed: boolean;
  /** Monitor mode or a pause: nothing was enforced. */
  monitored: boolean;
}

export interface DecisionToRecord extends Disposition {
  home: Home;
  project: Project;
  policies: readonly Policy[];
  situation: Situation;
  /** Hides in a path or a name what the audit log would hide. */
  maskName(name: string): string;
}

export interface DocumentFormat {
  /** The language's name, for messages. */
  title: string;
  /** Never throws: a failure is an error diagnostic, and the layer must then deny. */
  load(named: NamedDocuments, layer: NamingLayer): Promise<LoadedDocuments>;
  /** Throws for a document that `load` would have refused. */
  compile(entries: PolicyDocument[]): Promise<Documents>;
  /** Stores the language's own record of a decision. If this rejects, the action is denied. */
  record(decision: DecisionToRecord): Promise<void>;
  /** Whether the language's own panic file is in this folder. If that cannot be found out, it counts as there. */
  hasPanicFile(root: string): boolean;
}
