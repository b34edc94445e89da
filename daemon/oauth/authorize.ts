// Signing in: discovery, registration, and the authorization code grant with PKCE and a resource indicator.
import {
  type AuthorizationServerMetadata,
  checkResourceAllowed,
  discoverOAuthServerInfo,
  exchangeAuthorization,
  extractWWWAuthenticateParams,
  type FetchLike,
  type OAuthClientInformationMixed,
  registerClient,
  startAuthorization,
} from "@modelcontextprotocol/client";
import type { WebAddress } from "../../client/mcp/http-options.ts";
import { serverError } from "../../client/mcp/upstream.ts";
import { isRecord } from "../../proto/canonical.ts";
import { messageOf, ShiinError } from "../../proto/codes.ts";
import { printable } from "../base/text.ts";
import { type Callback, listenForCallback } from "./callback.ts";
import type { Login } from "./logins.ts";
import { tokensOf } from "./tokens.ts";
import { fetchFor, requireSecure } from "./web.ts";

export interface SignInOptions {
  scope: string | undefined;
  /** Without one, Shiin registers itself. */
  client: OAuthClientInformationMixed | undefined;
  callbackPort: number | undefined;
  /** The authorization server's metadata, in place of discovering it. */
  metadataUrl: string | undefined;
  /** Sends the person to `page`. */
  visit(page: URL, scope: string | undefined, callback: Callback): void;
}

interface Discovered {
  metadata: AuthorizationServerMetadata;
  resource: string;
  /** What the MCP server suggests. */
  scope: string | undefined;
}

export async function obtainLogin(server: WebAddress, options: SignInOptions): Promise<Login> {
  const fetchFn = fetchFor(server);
  let callback: Callback | undefined;
  try {
    const { metadata, resource, ...suggested } = await discover(server.url, options.metadataUrl, fetchFn);
    const scope = withOfflineAccess(options.scope ?? suggested.scope, metadata);
    callback = await listenForCallback(options.callbackPort);
    const { redirectUri, state } = callback;
    const client = options.client ?? (await register(metadata, redirectUri, scope, fetchFn));
    const shared = { metadata, clientInformation: client, resource };
    const started = await startAuthorization(metadata.issuer, { ...shared, redirectUrl: redirectUri, scope, state });
    options.visit(requireSecure(started.authorizationUrl, server.url), scope, callback);

    const answer = await callback.answer;
    const tokens = await exchangeAuthorization(metadata.issuer, {
      ...shared,
      authorizationCode: codeIn(answer),
      iss: answer.get("iss") ?? undefined,
      codeVerifier: started.codeVerifier,
      redirectUri,
      fetchFn,
    });
    return { url: server.url.href, ca: server.ca, resource, metadata, client, ...tokensOf(tokens) };
  } catch (thrown) {
    if (thrown instanceof ShiinError) throw thrown;
    throw serverError(`The sign-in failed: ${printable(messageOf(thrown), 500)}`, "Nothing was changed.");
  } finally {
    callback?.close();
  }
}

async function discover(url: URL, metadataUrl: string | undefined, fetchFn: FetchLike): Promise<Discovered> {
  const { resourceMetadataUrl, scope } = extractWWWAuthenticateParams(await challengeOf(url, fetchFn));
  const found = await discoverOAuthServerInfo(url, { resourceMetadataUrl, fetchFn }).catch((error) => {
    if (metadataUrl === undefined) throw error;
    return undefined;
  });
  const metadata = metadataUrl ? await fetchMetadata(metadataUrl, fetchFn) : found?.authorizationServerMetadata;
  if (!metadata) {
    throw serverError(`${url.host} names no authorization server.`, "It may need no sign-in, or a token in `headers`.");
  }
  if (!metadata.code_challenge_methods_supported?.includes("S256")) {
    throw serverError(`The authorization server of ${url.host} does not offer PKCE with S256, which MCP requires.`);
  }
  // Otherwise one server could have the person fetch it a token that is good at another.
  const resource = found?.resourceMetadata?.resource ?? url.origin + url.pathname;
  if (!checkResourceAllowed({ requestedResource: url, configuredResource: resource })) {
    throw serverError(`${url.host} asks for a token for another server, ${printable(resource, 200)}.`);
  }
  return { metadata, resource, scope: scope ?? found?.resourceMetadata?.scopes_supported?.join(" ") };
}

/** The answer to a request with no token. An HTTP+SSE server takes only a GET at its URL. */
async function challengeOf(url: URL, fetchFn: FetchLike): Promise<Response> {
  const headers = { accept: "application/json, text/event-stream", "content-type": "application/json" };
  const answer = await fetchFn(url, { method: "POST", headers, body: '{"jsonrpc":"2.0","id":0,"method":"ping"}' });
  return answer.status === 404 || answer.status === 405 ? fetchFn(url, { headers }) : answer;
}

async function fetchMetadata(url: string, fetchFn: FetchLike): Promise<AuthorizationServerMetadata> {
  const metadata: unknown = await (await fetchFn(url)).json();
  const needed = ["issuer", "authorization_endpoint", "token_endpoint"];
  if (!isRecord(metadata) || needed.some((field) => typeof metadata[field] !== "string")) {
    throw serverError("`oauth.authServerMetadataUrl` does not lead to an authorization server's metadata.");
  }
  return metadata as AuthorizationServerMetadata;
}

/** Some servers give a refresh token only to a client that asks for this scope. */
function withOfflineAccess(scope: string | undefined, metadata: AuthorizationServerMetadata): string | undefined {
  if (!scope || !metadata.scopes_supported?.includes("offline_access")) return scope || undefined;
  return [...new Set([...scope.split(" "), "offline_access"])].join(" ");
}

function register(
  metadata: AuthorizationServerMetadata,
  redirectUri: string,
  scope: string | undefined,
  fetchFn: FetchLike,
) {
  if (!metadata.registration_endpoint) {
    throw serverError(
      "The authorization server does not register clients by itself.",
      "Register one whose redirect URI is http://localhost:PORT/callback, and pass --client-id and --callback-port.",
    );
  }
  const methods = metadata.token_endpoint_auth_methods_supported ?? ["none"];
  const clientMetadata = {
    client_name: "Shiin",
    application_type: "native",
    redirect_uris: [redirectUri],
    grant_types: ["authorization_code", "refresh_token"],
    response_types: ["code"],
    token_endpoint_auth_method: ["none", "client_secret_post"].find((each) => methods.includes(each)),
  };
  return registerClient(metadata.issuer, { metadata, clientMetadata, scope, fetchFn });
}

function codeIn(answer: URLSearchParams): string {
  const code = answer.get("code");
  if (code) return code;
  throw serverError(
    `The sign-in was refused: ${printable(answer.get("error") ?? "no code", 100)}.`,
    "Nothing was changed.",
  );
}
