// `shiin mcp login` and `shiin mcp logout`.
import { spawn } from "node:child_process";
import { createInterface, type Interface } from "node:readline";
import { Code, ShiinError } from "../../../proto/codes.ts";
import type { Home } from "../../base/home.ts";
import { printable } from "../../base/text.ts";
import type { WebServer } from "../../install/mcp/entries.ts";
import { findWebServer, listServers } from "../../install/mcp/servers.ts";
import { obtainLogin, type SignInOptions } from "../../oauth/authorize.ts";
import type { Callback } from "../../oauth/callback.ts";
import { findLogin, type ListedLogin, listLogin, newLogin, readLogin, secretOf } from "../../oauth/logins.ts";
import { revokeTokens } from "../../oauth/tokens.ts";
import { changeLogin } from "../../operator/extensions.ts";
import { makeChange } from "../change.ts";
import { openHere } from "../here.ts";
import { print, warn } from "../output.ts";

interface LoginFlags {
  scope?: string;
  clientId?: string;
  clientSecretEnv?: string;
  callbackPort?: string;
  caFile?: string;
  browser: boolean;
}

export async function loginCommand(name: string, flags: LoginFlags): Promise<void> {
  const { home, store, workspace } = openHere();
  const server = findWebServer(workspace.root, name, flags.caFile);
  if (server.hasToken) {
    throw new ShiinError(Code.invalidInput, `${name} is sent the token that its entry gives it.`, {
      remedy: "Remove that `Authorization` header to sign in instead.",
    });
  }
  const options = signInOptions(server, flags);
  const listed = newLogin(home, server.url);
  const secret = secretOf(home, listed);
  // A keyring that cannot be reached should say so before the person goes to the browser.
  await secret.read();
  // A server may take all of one client's tokens for one consent, and would then revoke the new with the old.
  if (options.client && options.client.client_id === (await clientOf(home, server.url))) await logoutCommand(name);

  let pasting: Interface | undefined;
  const visit: SignInOptions["visit"] = (page, scope, callback) => {
    const what = `${listed.server}${scope ? ` (${printable(scope, 300)})` : ""}`;
    print(`To sign in to ${what}, open this address:`, "", `  ${page.href}`, "");
    if (flags.browser) openBrowser(page);
    if (process.stdin.isTTY) pasting = takePasted(callback);
  };
  const login = await obtainLogin(server, { ...options, visit }).finally(() => pasting?.close());

  const earlier = findLogin(home, login.url);
  const isSameClient = login.client.client_id === (await clientOf(home, server.url));
  await secret.write(JSON.stringify(login));
  const change = changeLogin(workspace.project.root, "mcp.login", listed.server, () =>
    listLogin(home, login.url, listed),
  );
  await makeChange(store, change).catch(async (error) => {
    await secret.remove();
    throw error;
  });
  if (earlier && isSameClient) await secretOf(home, earlier).remove();
  else if (earlier) print(`The earlier sign-in has ended. ${await discard(home, earlier)}`);
  const kept = listed.store === "keyring" ? "the OS keyring" : `a private file in ${home.dir}`;
  print(`Signed in to ${listed.server}. The tokens are in ${kept}.`);
  if (
    !/^https?:/i.test(name) &&
    listServers(store, workspace).some((each) => each.name === name && each.state === "direct")
  ) {
    print("Only the proxy's calls carry them, so run `shiin mcp wrap`.");
  }
}

export async function logoutCommand(name: string): Promise<void> {
  const { home, store, workspace } = openHere();
  const { url } = findWebServer(workspace.root, name);
  const listed = findLogin(home, url.href);
  if (!listed) return print(`You are not signed in to ${url.origin}${url.pathname}.`);
  // The keyring is tried first: if it is locked, the login stays listed, and can still be revoked.
  await readLogin(home, listed);
  listLogin(home, url.href, undefined);
  await makeChange(store, changeLogin(workspace.project.root, "mcp.logout", listed.server));
  print(`Signed out of ${listed.server}. ${await discard(home, listed)}`);
}

/** The client as which the person is signed in to this server. */
async function clientOf(home: Home, url: URL): Promise<string | undefined> {
  const listed = findLogin(home, url.href);
  return listed && (await readLogin(home, listed))?.client.client_id;
}

/** Revokes the tokens and forgets them, and says how that went. */
async function discard(home: Home, listed: ListedLogin): Promise<string> {
  const login = await readLogin(home, listed);
  await secretOf(home, listed).remove();
  const byHand = "Withdraw Shiin's access in your account there.";
  try {
    return login && (await revokeTokens(login))
      ? "The tokens are revoked."
      : `The tokens are deleted, but cannot be revoked. ${byHand}`;
  } catch (thrown) {
    warn(ShiinError.from(thrown).message);
    process.exitCode = 1;
    return `The tokens are deleted, but were not revoked. ${byHand}`;
  }
}

/** An option takes the place of the same setting under the entry's `oauth`. */
function signInOptions({ oauth }: WebServer, flags: LoginFlags): Omit<SignInOptions, "visit"> {
  const setting = (key: string) => (oauth[key] === undefined ? undefined : [oauth[key]].flat().join(" "));
  const { clientId = setting("clientId"), callbackPort = setting("callbackPort"), clientSecretEnv } = flags;
  const port = callbackPort === undefined ? undefined : Number(callbackPort);
  if (port !== undefined && !(Number.isInteger(port) && port > 0 && port < 2 ** 16)) {
    throw new ShiinError(Code.invalidInput, "The callback port must be a number from 1 to 65535.");
  }
  const clientSecret = clientSecretEnv && process.env[clientSecretEnv];
  if (clientSecretEnv !== undefined && !(clientSecret && clientId)) {
    throw new ShiinError(Code.invalidInput, "--client-secret-env needs a client id, and a variable that is set.");
  }
  return {
    scope: flags.scope ?? setting("scopes"),
    client: clientId ? { client_id: clientId, client_secret: clientSecret } : undefined,
    callbackPort: port,
    metadataUrl: setting("authServerMetadataUrl"),
  };
}

/** The address has been printed, so a browser that does not start is no error. */
function openBrowser(page: URL): void {
  const program = process.env.BROWSER || (process.platform === "darwin" ? "open" : "xdg-open");
  spawn(program, [page.href], { stdio: "ignore", detached: true })
    .on("error", () => {})
    .unref();
}

function takePasted(callback: Callback): Interface {
  print("If the browser is on another machine, paste here the address that it ends on.");
  return createInterface({ input: process.stdin }).on("line", (line) => {
    if (!callback.offer(line.trim())) warn("That is not the address that this sign-in ends on.");
  });
}
