// Where a reference leads, and the text that is there. Nothing here touches the network: an https: document is read
// from the copy that `shiin hushspec fetch` stored.
import { existsSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { type Digest, sha256 } from "../../../proto/canonical.ts";
import { Code, ShiinError } from "../../../proto/codes.ts";
import { errnoOf, readText } from "../../base/files.ts";
import type { Home } from "../../base/home.ts";
import { installedFile } from "../../base/install.ts";
import { didYouMean } from "../../base/suggest.ts";
import { shellQuote } from "../../base/text.ts";
import { MAX_DOCUMENT_BYTES } from "./yaml.ts";

export const BUILT_INS = ["default", "strict", "permissive", "ai-agent", "cicd", "remote-desktop", "panic"];

export interface DocumentSource {
  kind: "builtin" | "file" | "https";
  /** `builtin:NAME`, an absolute path, or a URL. */
  name: string;
  pin?: Digest;
}

/** `from` is the document that holds the reference, or the folder that a path is relative to. */
export function locateDocument(reference: string, from: DocumentSource | string): DocumentSource {
  const [, target = reference, pin] = /^(.*?)#(sha\d*:.*)$/is.exec(reference) ?? [];
  if (pin !== undefined && !/^sha256:[0-9a-f]{64}$/.test(pin)) {
    throw unresolved(`The pin of ${target} is malformed.`, "A pin is `#sha256:` and 64 lowercase hex digits.");
  }
  if (target.startsWith("builtin:") || BUILT_INS.includes(target)) {
    const name = target.replace(/^builtin:/, "");
    if (!BUILT_INS.includes(name))
      throw unresolved(`There is no built-in ruleset \`${name}\`.`, didYouMean(name, BUILT_INS));
    return { kind: "builtin", name: `builtin:${name}`, pin };
  }
  // A fetched document can never name a file on this machine: its paths are relative to its URL.
  const baseUrl = typeof from !== "string" && from.kind === "https" ? from.name : undefined;
  if (baseUrl === undefined && !/^(https?:|[a-z][a-z0-9+.-]*:\/\/)/i.test(target)) {
    return { kind: "file", name: resolve(typeof from === "string" ? from : dirname(from.name), target), pin };
  }
  const url = URL.parse(target, baseUrl);
  if (url?.username || url?.password) throw unresolved("A reference may not hold a user name or password.");
  if (url?.protocol !== "https:" || url.hash)
    throw unresolved(`${target} is not a plain https: URL.`, "Use https:, a path or `builtin:NAME`.");
  return { kind: "https", name: url.href, pin };
}

/** Copies are kept by content hash, so projects that pin different versions of one URL do not disturb each other. */
export function copyFile(home: Home, hash: Digest): string {
  return join(home.dir, "hushspec", `${hash.slice("sha256:".length)}.yaml`);
}

/** Holds the content hash that a URL had when it was fetched, which stands in where a reference has no pin. */
export function pinFile(home: Home, url: string): string {
  return copyFile(home, sha256(url)).replace(/yaml$/, "pin");
}

/** The names that a document's detached signature may have, the preferred one first. */
export function signatureNames(document: string): string[] {
  return [...new Set([`${document}.sig`, `${document.replace(/\.(ya?ml|json)$/, "")}.sig`])];
}

/** Holds the signature that was fetched with one version of a URL. */
export function signatureCopy(home: Home, url: string, hash: Digest): string {
  return copyFile(home, sha256(`${url}#${hash}`)).replace(/yaml$/, "sig");
}

export function storedPin(home: Home, url: string): Digest | undefined {
  return existsSync(pinFile(home, url)) ? readText(pinFile(home, url)).trim() : undefined;
}

/** `files` collects whatever could change the answer, also where it is missing. */
export function readDocumentSource(
  source: DocumentSource,
  home: Home,
  files: Set<string>,
): { text: string; pin?: Digest } {
  const { kind, name } = source;
  if (kind === "builtin") {
    return {
      text: readText(installedFile("policies/hushspec", `${name.slice("builtin:".length)}.yaml`)),
      pin: source.pin,
    };
  }
  if (kind === "https" && !source.pin) files.add(pinFile(home, name));
  const pin = source.pin ?? (kind === "https" ? storedPin(home, name) : undefined);
  const file = kind === "file" ? name : pin && copyFile(home, pin);
  if (file) files.add(file);
  if (!file || (kind === "https" && !existsSync(file))) {
    const reference = source.pin ? `${name}#${source.pin}` : name;
    throw unresolved(`${name} has not been fetched.`, `Run \`shiin hushspec fetch ${shellQuote(reference)}\`.`);
  }
  return { text: readDocumentFile(file), pin };
}

export function readDocumentFile(file: string): string {
  try {
    const stats = statSync(file);
    if (!stats.isFile()) throw unresolved(`${file} is not a file.`);
    if (stats.size > MAX_DOCUMENT_BYTES) throw documentTooLarge(file);
    return readText(file);
  } catch (error) {
    if (error instanceof ShiinError) throw error;
    throw unresolved(
      errnoOf(error) === "ENOENT" ? `${file} does not exist.` : `${file} could not be read (${errnoOf(error)}).`,
    );
  }
}

export function documentTooLarge(name: string): ShiinError {
  return new ShiinError(Code.tooLarge, `${name} is larger than the limit of 1 MiB for a HushSpec document.`);
}

export function unresolved(message: string, remedy?: string): ShiinError {
  return new ShiinError(Code.hushSpecUnresolved, message, { remedy });
}
