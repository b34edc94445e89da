// The MCP servers that the person has signed in to. A login is one secret in the key store, which holds the tokens
// together with every address that they may go to. A plain list beside it says which servers have one, so that the
// others never need the keyring.
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import type { AuthorizationServerMetadata, OAuthClientInformationMixed } from "@modelcontextprotocol/client";
import { sha256 } from "../../proto/canonical.ts";
import { type KeyStore, openSecret, type StoredSecret } from "../audit/key-store.ts";
import { readConfig } from "../base/config.ts";
import { readJson, replaceFile } from "../base/files.ts";
import type { Home } from "../base/home.ts";

export interface Login {
  /** The only URL that the access token is sent to. */
  url: string;
  ca: string | undefined;
  /** The resource indicator that the tokens were asked for. */
  resource: string;
  /** The authorization server as it was at sign-in. It is not discovered again, so the MCP server cannot redirect a refresh token. */
  metadata: AuthorizationServerMetadata;
  client: OAuthClientInformationMixed;
  accessToken: string;
  refreshToken: string | undefined;
  /** When to renew the access token, in milliseconds since the epoch. */
  renewAt: number | undefined;
}

export interface ListedLogin {
  /** Names the secret, and is new at each sign-in. */
  id: string;
  store: KeyStore["kind"];
  /** The URL without its query, which may be a secret. */
  server: string;
}

export function findLogin(home: Home, url: string): ListedLogin | undefined {
  return readList(home)[sha256(url)];
}

export function newLogin(home: Home, { origin, pathname }: URL): ListedLogin {
  return { id: randomUUID(), store: readConfig(home).evidence.key_store, server: origin + pathname };
}

/** With no login, takes the server off the list. */
export function listLogin(home: Home, url: string, login: ListedLogin | undefined): void {
  mkdirSync(home.dir, { recursive: true, mode: 0o700 });
  replaceFile(listFile(home), `${JSON.stringify({ ...readList(home), [sha256(url)]: login }, null, 2)}\n`, 0o600);
}

export function secretOf(home: Home, { id, store }: ListedLogin): StoredSecret {
  return openSecret(home, store, `mcp-${id}`, "`shiin mcp login`");
}

export async function readLogin(home: Home, listed: ListedLogin): Promise<Login | undefined> {
  const text = await secretOf(home, listed).read();
  try {
    return text === undefined ? undefined : (JSON.parse(text) as Login);
  } catch {
    // The parser's message would quote the secret. A damaged login is replaced as a missing one is.
    return undefined;
  }
}

function readList(home: Home): Record<string, ListedLogin> {
  return existsSync(listFile(home)) ? (readJson(listFile(home)) as Record<string, ListedLogin>) : {};
}

function listFile(home: Home): string {
  return join(home.dir, "mcp-logins.json");
}
