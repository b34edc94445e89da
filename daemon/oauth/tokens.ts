// Renewing and revoking a login's tokens, at the authorization server that issued them.
import {
  OAuthError,
  type OAuthTokens,
  refreshAuthorization,
  selectClientAuthMethod,
} from "@modelcontextprotocol/client";
import { serverError } from "../../client/mcp/upstream.ts";
import { ShiinError } from "../../proto/codes.ts";
import type { Login } from "./logins.ts";
import { fetchFor } from "./web.ts";

/** A token is renewed this long before it expires, or halfway through a shorter life. */
const MARGIN_SECONDS = 60;

/** The errors after which only a new sign-in helps. */
const FINAL = ["invalid_grant", "invalid_client", "unauthorized_client", "invalid_scope", "invalid_target"];

export function tokensOf(tokens: OAuthTokens): Pick<Login, "accessToken" | "refreshToken" | "renewAt"> {
  const { access_token, refresh_token, token_type, expires_in: life } = tokens;
  if (/^dpop$/i.test(token_type) || !/^[!-~]+$/.test(access_token)) {
    throw serverError("The authorization server gave something other than a bearer token.");
  }
  const renewAt = life ? Date.now() + 1000 * Math.max(life - MARGIN_SECONDS, life / 2) : undefined;
  return { accessToken: access_token, refreshToken: refresh_token, renewAt };
}

/** Undefined if the login has ended. An error never quotes the server, which might quote the token. */
export async function refresh(login: Login): Promise<Login | undefined> {
  const { metadata, client, refreshToken, resource } = login;
  if (refreshToken === undefined) return undefined;
  try {
    const request = { metadata, clientInformation: client, refreshToken, resource, fetchFn: fetchOf(login) };
    return { ...login, ...tokensOf(await refreshAuthorization(metadata.issuer, request)) };
  } catch (error) {
    if (error instanceof OAuthError && FINAL.includes(error.code)) return undefined;
    if (error instanceof ShiinError) throw error;
    throw serverError("The authorization server did not renew the token.", "Try again, or run `shiin mcp login`.");
  }
}

/** As RFC 7009 has it, which the SDK's client lacks. False if the server offers no revocation. */
export async function revokeTokens(login: Login): Promise<boolean> {
  const { metadata, client } = login;
  const endpoint = "revocation_endpoint" in metadata ? metadata.revocation_endpoint : undefined;
  if (typeof endpoint !== "string") return false;
  const { client_id, client_secret = "" } = client;
  const method = selectClientAuthMethod(client, metadata.token_endpoint_auth_methods_supported ?? []);
  const isBasic = method === "client_secret_basic";
  const headers: Record<string, string> = isBasic
    ? { authorization: `Basic ${btoa(`${client_id}:${client_secret}`)}` }
    : {};
  const identity = isBasic ? {} : { client_id, ...(method !== "none" && { client_secret }) };
  for (const [token_type_hint, token] of Object.entries({
    refresh_token: login.refreshToken,
    access_token: login.accessToken,
  })) {
    if (token === undefined) continue;
    const body = new URLSearchParams({ token, token_type_hint, ...identity });
    const answer = await fetchOf(login)(endpoint, { method: "POST", headers, body });
    // A server need only be able to revoke refresh tokens.
    const isExcused = token !== login.refreshToken && login.refreshToken !== undefined && answer.status === 400;
    if (!answer.ok && !isExcused) throw serverError(`The authorization server answered HTTP ${answer.status}.`);
  }
  return true;
}

function fetchOf({ url, ca }: Login) {
  return fetchFor({ url: new URL(url), ca });
}
