// HushSpec as the rest of the daemon sees it. The parser and the evaluator load only when a policy names a document.
import { lstatSync } from "node:fs";
import type { DocumentFormat } from "../../policy/format.ts";

export const HUSHSPEC: DocumentFormat = {
  title: "HushSpec",

  async load(named, layer) {
    return (await import("./load.ts")).loadDocuments(named, layer);
  },

  async compile(entries) {
    return (await import("./compile.ts")).compileDocuments(entries);
  },

  async record(decision) {
    return (await import("./receipt-files.ts")).storeReceipts(decision);
  },

  hasPanicFile(root) {
    try {
      return lstatSync(`${root}/.hushspec_panic`, { throwIfNoEntry: false }) !== undefined;
    } catch {
      return true;
    }
  },
};
