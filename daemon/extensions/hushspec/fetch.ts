// Downloads documents. A person runs it; deciding reads the copies that it stores.
import { existsSync } from "node:fs";
import type { Digest } from "../../../proto/canonical.ts";
import { messageOf, ShiinError } from "../../../proto/codes.ts";
import { replaceFile } from "../../base/files.ts";
import type { Home } from "../../base/home.ts";
import { webFetch } from "../../base/outbound.ts";
import { shellQuote } from "../../base/text.ts";
import { checkPin, MAX_HOPS, type Parsed, parseDocument, Resolver } from "./resolve.ts";
import {
  copyFile,
  type DocumentSource,
  documentTooLarge,
  locateDocument,
  pinFile,
  signatureCopy,
  signatureNames,
  storedPin,
  unresolved,
} from "./sources.ts";
import { MAX_DOCUMENT_BYTES } from "./yaml.ts";

const TIMEOUT_MS = 15_000;

export interface Fetched {
  url: string;
  content_hash: Digest;
  status: "stored" | "updated" | "unchanged";
}

interface Download {
  source: DocumentSource;
  text: string;
  parsed: Parsed;
  signature: string | undefined;
}

export interface FetchOptions {
  /** Accept a change in a document that has no pin. */
  update: boolean;
  /** Also fetch each document's detached signature, where it has one. */
  signatures: boolean;
}

/** Fetches every https: document in the chain that starts at `start`. Nothing is stored unless all of them arrive. */
export async function fetchChain(start: DocumentSource, home: Home, options: FetchOptions): Promise<Fetched[]> {
  const resolver = new Resolver(home);
  const downloads: Download[] = [];
  const seen = new Set<string>();
  for (let source = start; ; ) {
    if (seen.has(source.name)) throw unresolved(`\`extends\` forms a cycle through ${source.name}.`);
    if (seen.size > MAX_HOPS) throw unresolved(`The chain of \`extends\` is longer than ${MAX_HOPS} hops.`);
    seen.add(source.name);
    // A server must not be able to send this machine to another, such as one on its own network.
    const referrer = downloads.at(-1)?.source.name;
    const isForeign = source.kind === "https" && referrer && new URL(referrer).origin !== new URL(source.name).origin;
    if (isForeign) {
      requireFetched(source, referrer, home);
      break;
    }
    const download = source.kind === "https" ? await downloadOf(source, home, options) : undefined;
    if (download) downloads.push(download);
    const parent = (download?.parsed ?? resolver.open(source)).document.extends;
    if (parent === undefined) break;
    source = locateDocument(parent, source);
  }
  return downloads.map((download) => store(download, home));
}

function requireFetched({ name, pin }: DocumentSource, referrer: string, home: Home): void {
  const hash = pin ?? storedPin(home, name);
  if (hash && existsSync(copyFile(home, hash))) return;
  const reference = shellQuote(pin ? `${name}#${pin}` : name);
  throw unresolved(
    `${referrer} extends ${name}, which is on another server.`,
    `If you trust it, first run \`shiin hushspec fetch ${reference}\`.`,
  );
}

async function downloadOf(source: DocumentSource, home: Home, { update, signatures }: FetchOptions): Promise<Download> {
  const text = await textAt(source.name);
  if (text === undefined) throw unresolved(`${source.name} answered 404.`);
  const parsed = parseDocument(text, source.name);
  checkPin(source, source.pin, parsed);
  if (!source.pin && !update && (storedPin(home, source.name) ?? parsed.hash) !== parsed.hash) {
    throw unresolved(
      `${source.name} has changed since it was fetched, and the stored copy was kept.`,
      "Pass --update to take the new one.",
    );
  }
  return { source, text, parsed, signature: signatures ? await signatureAt(new URL(source.name)) : undefined };
}

async function signatureAt({ origin, pathname, search }: URL): Promise<string | undefined> {
  for (const path of signatureNames(pathname)) {
    const text = await textAt(origin + path + search);
    if (text !== undefined) return text;
  }
  return undefined;
}

/** Undefined when there is nothing there. */
async function textAt(url: string): Promise<string | undefined> {
  try {
    const response = await webFetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (response.status !== 200) {
      await response.body?.cancel();
      if (response.status === 404) return undefined;
      const location = response.headers.get("location");
      throw unresolved(
        `${url} answered ${response.status}.`,
        location ? `Redirects are not followed. It points to ${location}.` : undefined,
      );
    }
    const chunks: Uint8Array[] = [];
    let size = 0;
    for await (const chunk of response.body ?? []) {
      size += chunk.length;
      if (size > MAX_DOCUMENT_BYTES) throw documentTooLarge(url);
      chunks.push(chunk);
    }
    return new TextDecoder().decode(Buffer.concat(chunks));
  } catch (error) {
    if (error instanceof ShiinError) throw error;
    throw unresolved(`${url} could not be fetched: ${messageOf((error as Error).cause ?? error)}.`);
  }
}

/** A pinned reference finds its copy by the pin, and leaves alone what the bare URL stands for. */
function store({ source: { name: url, pin }, text, parsed: { hash }, signature }: Download, home: Home): Fetched {
  const file = copyFile(home, hash);
  const before = pin ? (existsSync(file) ? hash : undefined) : storedPin(home, url);
  replaceFile(file, text, 0o600);
  if (signature !== undefined) replaceFile(signatureCopy(home, url, hash), signature, 0o600);
  if (!pin) replaceFile(pinFile(home, url), `${hash}\n`, 0o600);
  return {
    url,
    content_hash: hash,
    status: before === undefined ? "stored" : before === hash ? "unchanged" : "updated",
  };
}
