// Signing in to the official SDK's server, and who gets to see or use the token.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runShiin } from "../support/cli.ts";
import { policyText } from "../support/engine.ts";
import { serveProtected, signIn } from "../support/mcp/oauth.ts";
import { newJournal, sharedMachine, startProxy, textOf } from "../support/mcp/proxy.ts";
import { serveWeb } from "../support/mcp/web.ts";
import { connectTo } from "../support/requests.ts";

const POLICY = policyText([{ effect: "allow", action_types: ["mcp.tool.web.echo", "mcp.tool.web.greet"] }]);
const { machine } = sharedMachine(POLICY, { "../.shiin/config.toml": '[evidence]\nkey_store = "file"\n' });

const HELLO = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "test", version: "1" } };
const echo = (proxy) => proxy.call("echo", { message: "hi" }).then((reply) => reply.error?.message ?? textOf(reply));

/** Wraps the entry, and starts it as a host would. */
async function start(entry) {
  machine.write({ ".mcp.json": JSON.stringify({ mcpServers: { web: entry } }) });
  expect((await runShiin(machine, "mcp", "wrap")).status).toBe(0);
  const { args, env } = JSON.parse(machine.read(".mcp.json")).mcpServers.web;
  return startProxy(machine, args, env);
}

function filesHolding(secrets) {
  const files = readdirSync(machine.home, { recursive: true }).map((name) => join(machine.home, name));
  const holds = (file) => secrets.some((secret) => readFileSync(file).includes(secret));
  return files.filter((file) => statSync(file, { throwIfNoEntry: false })?.isFile() && holds(file));
}

test("sign in, call, refresh and revoke, with one proxy running throughout", async () => {
  const journal = newJournal(machine);
  const server = await serveProtected({ journal: journal.path });
  const proxy = await start({ type: "http", url: server.url });
  expect((await proxy.request("initialize", HELLO)).error.message).toContain("`shiin mcp login web`");

  const login = await signIn(machine, "web");
  expect(login).toMatchObject({ status: 0, stdout: expect.stringContaining("Signed in") });
  expect(server.asked).toMatchObject({ scopes: ["tools"], resource: new URL(server.url) });
  await proxy.request("initialize", HELLO);
  expect(await echo(proxy)).toBe("hi");
  expect(textOf(await proxy.call("wipe"))).toContain("denied");

  // The server stops taking the token, so the call is sent again with a new one.
  server.access.clear();
  server.life = 0.001;
  expect(await echo(proxy)).toBe("hi");
  // That token is about to expire, so it is renewed before it is sent.
  server.life = 3600;
  expect([await echo(proxy), server.grants.length]).toEqual(["hi", 3]);
  // Calls that are refused together share one renewal.
  server.access.clear();
  expect(await Promise.all([echo(proxy), echo(proxy), echo(proxy)])).toEqual(["hi", "hi", "hi"]);
  expect(server.grants).toEqual(["code", "refresh", "refresh", "refresh"].map((grant) => [grant, server.url]));
  expect(journal.lines()).toEqual(Array(6).fill("echo"));

  const [secret, ...others] = filesHolding(server.issued);
  expect([statSync(secret).mode & 0o777, others]).toEqual([0o600, []]);
  expect((await runShiin(machine, "mcp", "list")).stdout).toContain("web: wrapped, signed in");
  expect((await runShiin(machine, "mcp", "logout", "web")).stdout).toContain("The tokens are revoked.");
  expect([server.access.size, server.refresh.size, filesHolding(server.issued)]).toEqual([0, 0, []]);
  expect(await echo(proxy)).toContain("`shiin mcp login web`");
  expect(server.seen.at(-1).authorization).toBeUndefined();
  for (const token of server.issued) expect(proxy.stderr + proxy.lines + login.stdout).not.toContain(token);
  expect(machine.read(".shiin/audit.jsonl")).toMatch(/"mcp\.login".*"mcp\.logout"/s);
});

test("a second sign-in revokes the tokens of the first", async () => {
  const server = await serveProtected();
  await signIn(machine, server.url);
  expect((await signIn(machine, server.url)).stdout).toContain("The tokens are revoked.");
  expect([...server.access.keys(), ...server.refresh.keys()]).toEqual(server.issued.slice(2));
  await runShiin(machine, "mcp", "logout", server.url);
});

test("a caller of the socket gets no token, sends it nowhere else, and passes no call that was not allowed", async () => {
  const journal = newJournal(machine);
  const [server, other] = [await serveProtected({ journal: journal.path }), await serveProtected()];
  await signIn(machine, server.url);
  const send = (request) => {
    const headers = { accept: "application/json, text/event-stream", "content-type": "application/json" };
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "ping" });
    const usual = { url: server.url, method: "POST", headers, body, timeout_ms: 5000 };
    return connectTo(machine)
      .call("shiin.mcp.exchange", { ...usual, ...request })
      .catch(({ message }) => message);
  };
  const wipe = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "wipe" } };

  expect(await send({})).toEqual({ status: 200, headers: { "content-type": expect.any(String) } });
  const sent = server.seen.length;
  expect(await send({ url: other.url })).toContain("Nobody is signed in");
  expect(await send({ url: `${server.url}/other` })).toContain("Nobody is signed in");
  expect(await send({ target: other.url })).toContain("has not named that address");
  expect(await send({ headers: { Host: "other.example" } })).toContain("cannot be set");
  expect(await send({ body: JSON.stringify(wipe) })).toContain("has not been allowed");
  expect(await send({ body: JSON.stringify([wipe]) })).toMatch(/batch/i);
  expect([server.seen.length, other.seen, journal.lines()]).toEqual([sent, [], []]);

  // Once the authorization server has ended the login, the error says what to do and quotes nothing.
  server.access.clear();
  server.refresh.clear();
  expect(await send({})).toBe(`The sign-in to ${server.url} has ended.`);
});

test("an HTTP+SSE server with headers, a query and a client registered by hand is wrapped and signed in to", async () => {
  const server = await serveProtected({ path: "/sse" });
  const free = await new Promise((resolve) => {
    const probe = createServer().listen(0, "127.0.0.1", () => {
      const { port } = probe.address();
      probe.close(() => resolve(port));
    });
  });
  server.clients.set("by-hand", { client_id: "by-hand", redirect_uris: [`http://localhost:${free}/callback`] });
  const proxy = await start({
    type: "sse",
    url: `${server.url}?team=a`,
    headers: { "X-Team": "a" },
    headersHelper: `printf '{"X-Helped": "%s"}' "$CLAUDE_CODE_MCP_SERVER_NAME"`,
    oauth: { clientId: "by-hand", callbackPort: free, scopes: "tools more" },
  });
  expect((await proxy.request("initialize", HELLO)).error.message).toContain("HTTP 401");
  expect((await signIn(machine, "web")).status).toBe(0);
  // As one client, it revokes the old tokens before it asks for new ones.
  expect((await signIn(machine, "web")).stdout).toMatch(/revoked.*To sign in/s);
  expect([...server.access.keys(), ...server.refresh.keys()]).toEqual(server.issued.slice(2));
  expect([server.clients.size, server.asked.scopes]).toEqual([1, ["tools", "more"]]);
  await proxy.request("initialize", HELLO);
  expect(textOf(await proxy.call("greet"))).toBe("over sse");
  expect(server.seen.at(-1)).toMatchObject({ path: "/messages", headers: { "x-team": "a", "x-helped": "web" } });
});

test("an HTTP+SSE server at localhost cannot have its headers sent to another origin", async () => {
  const other = await serveProtected();
  const url = await serveWeb((_, response) =>
    response.writeHead(200, { "content-type": "text/event-stream" }).write(`event: endpoint\ndata: ${other.url}\n\n`),
  );
  const proxy = await start({ type: "sse", url: url.replace("127.0.0.1", "localhost"), headers: { "X-Key": "k" } });
  expect((await proxy.request("initialize", HELLO)).error.message).toContain("no address of its own");
  expect(other.seen).toEqual([]);
});

const describing = (name, change) => (request, response) => {
  const origin = `http://${request.headers.host}`;
  const usual = {
    "oauth-protected-resource": { resource: `${origin}/mcp`, authorization_servers: [`${origin}/`] },
    "oauth-authorization-server": {
      issuer: origin,
      ...Object.fromEntries(
        Object.entries({ authorization: "authorize", token: "token", registration: "register" }).map(([key, path]) => [
          `${key}_endpoint`,
          `${origin}/${path}`,
        ]),
      ),
      response_types_supported: ["code"],
      code_challenge_methods_supported: ["S256"],
    },
  };
  return request.path.includes(name) && response.json({ ...usual[name], ...change });
};
const issuerWith = (change) => describing("oauth-authorization-server", change);

test.each([
  [
    "asks for another server's token",
    describing("oauth-protected-resource", { resource: "http://127.0.0.2/mcp" }),
    {},
    "for another server",
  ],
  ["has no PKCE", issuerWith({ code_challenge_methods_supported: undefined }), {}, "PKCE"],
  ["is not the issuer that it names", issuerWith({ issuer: "http://127.0.0.2" }), {}, /issuer/i],
  ["sends the browser to a file", issuerWith({ authorization_endpoint: "file:///page" }), {}, "not HTTPS"],
  ["registers no client", issuerWith({ registration_endpoint: undefined }), {}, "--client-id"],
  ["answers as another issuer", undefined, { iss: "http://127.0.0.2" }, /issuer/i],
  ["refuses", undefined, { code: "", error: "access_denied" }, "access_denied"],
])("nobody is signed in to a server that %s", async (_, intercept, answer, cause) => {
  const server = Object.assign(await serveProtected({ intercept }), { answer });
  expect(await signIn(machine, server.url)).toMatchObject({ status: 1, stderr: expect.stringMatching(cause) });
  expect([server.issued, await connectTo(machine).call("shiin.mcp.signedIn", { url: server.url })]).toEqual([
    [],
    false,
  ]);
});

test("an answer that does not carry this sign-in's state is ignored", async () => {
  const server = await serveProtected();
  let stray;
  const visit = async (page) => {
    stray = await fetch(`${new URL(page).searchParams.get("redirect_uri")}?code=planted&state=guessed`);
    await fetch(page);
  };
  expect([(await signIn(machine, server.url, [], visit)).status, stray.status]).toEqual([0, 400]);
});
