// Where a team publishes its bundle, and getting it from there. A source is trusted with nothing: the signature decides.
import { readFile, stat } from "node:fs/promises";
import { isAbsolute, resolve } from "node:path";
import { Code, messageOf, ShiinError } from "../../proto/codes.ts";
import { LIMITS } from "../../proto/limits.ts";
import { isSecureUrl } from "../../proto/urls.ts";
import { outboundOf } from "../base/outbound.ts";
import { printable } from "../base/text.ts";
import type { Membership } from "../policy/membership.ts";
import { type Fetch, type FetchedBundle, oversized } from "./fetch.ts";
import { fetchFromGit } from "./git.ts";
import { fetchFromWeb } from "./web.ts";

const TIMEOUT_MS = 30_000;
const SCP_FORM = /^[\w.@][\w.@-]*:(?!\/\/|:)/;
const QUERIES = /\?[^\s')]+/g;

/** What a person's shell may set for reaching a server. */
const CONNECTION_VARIABLES =
  /^(?:(?:https|all|no)_proxy|NODE_EXTRA_CA_CERTS|SSL_CERT_FILE|GIT_SSL_CAINFO|GIT_SSH_COMMAND|SSH_AUTH_SOCK)$/i;

export function connectionVariables(env: NodeJS.ProcessEnv): Record<string, string> {
  const wanted = Object.entries(env).filter(([name, value]) => value && CONNECTION_VARIABLES.test(name));
  return Object.fromEntries(wanted) as Record<string, string>;
}

/** The source as it is stored: a path is made absolute. */
export function sourceAsStored(typed: string): string {
  return typed.includes("://") || SCP_FORM.test(typed) ? typed : resolve(typed);
}

/** The source as it is shown and logged: with no query, which may hold a token. */
export function sourceAsShown(source: string): string {
  return isAbsolute(source) ? source : source.replace(/\?.*/s, "");
}

/** Undefined when the source still has what `tag` stood for. */
export async function fetchBundle(
  { source, environment }: Membership,
  { env, signal, ...rest }: Omit<Fetch, "signal"> & { signal?: AbortSignal },
): Promise<FetchedBundle | undefined> {
  const deadline = new AbortController();
  const stop = () => deadline.abort(new Error(`no answer in ${TIMEOUT_MS / 1000} seconds`));
  const timer = setTimeout(stop, TIMEOUT_MS);
  signal?.addEventListener("abort", stop);
  const stopped = new Promise<never>((_, reject) => {
    deadline.signal.addEventListener("abort", () => reject(deadline.signal.reason));
  });
  try {
    const { variables } = outboundOf(rest.home, [environment, env]);
    const fetch: Fetch = {
      ...rest,
      env: { ...connectionVariables(environment), ...env, ...variables },
      signal: deadline.signal,
    };
    return await Promise.race([fetchFrom(source, fetch), stopped]);
  } catch (cause) {
    if (cause instanceof ShiinError) throw cause;
    // git quotes the URL, and a redirect names another.
    const why = messageOf(cause).replace(QUERIES, "").trim().replace(/\.$/, "");
    const message = printable(`${sourceAsShown(source)} could not be fetched: ${why}.`, 1000);
    throw new ShiinError(Code.bundleUnreachable, message, { remedy: "Check the source and the network.", cause });
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", stop);
  }
}

async function fetchFrom(source: string, fetch: Fetch): Promise<FetchedBundle | undefined> {
  const [, place = "", fragment] = /^([^#]*)(?:#(.*))?$/s.exec(source) ?? [];
  if (isAbsolute(source)) {
    const isRepository = (await stat(place).catch(() => undefined))?.isDirectory();
    return isRepository ? fetchFromGit(place, fragment, fetch) : fetchFile(source);
  }
  const url = place.replace(/^git\+/, "");
  if (url.startsWith("file:///")) {
    return fetchFrom(decodeURIComponent(url.slice("file://".length)) + source.slice(place.length), fetch);
  }
  const isSsh = SCP_FORM.test(url) || (url.startsWith("ssh://") && URL.parse(url)?.password === "");
  if (isSsh || (isSecureUrl(url) && (url !== place || /\.git\/?$/.test(url))))
    return fetchFromGit(url, fragment, fetch);
  if (isSecureUrl(source)) return fetchFromWeb(new URL(source), fetch);
  // The source is not quoted, because it may hold a password.
  throw new ShiinError(
    Code.invalidInput,
    "A source is an absolute path, an https: URL, or a git URL over https or ssh.",
    {
      remedy: "Leave out any login: git uses its own credential helper and ssh keys.",
    },
  );
}

async function fetchFile(path: string): Promise<FetchedBundle> {
  const stats = await stat(path);
  if (!stats.isFile()) throw new Error("it is not a regular file");
  if (stats.size > LIMITS.payloadBytes) throw oversized();
  return { text: new TextDecoder().decode(await readFile(path)) };
}
