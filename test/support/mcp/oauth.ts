// The official SDK's authorization server and MCP server, on loopback. Refresh tokens rotate, and each is good once.
import { randomUUID } from "node:crypto";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { InvalidGrantError, InvalidTokenError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import { getOAuthProtectedResourceMetadataUrl, mcpAuthRouter } from "@modelcontextprotocol/sdk/server/auth/router.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { vi } from "vitest";
import { runShiin } from "../cli.ts";
import { modernServer } from "./modern-server.mjs";
import { serveWeb } from "./web.ts";

/**
 * Serves `/mcp`, or `/sse` on the older transport. `seen` has each request, `issued` each token, and `access` and
 * `refresh` those that are still good. `intercept(request, response)` may answer first, by returning something.
 */
export async function serveProtected({ journal = "/dev/null", path = "/mcp", life = 3600, intercept, tls } = {}) {
  const app = createMcpExpressApp();
  const url = new URL(path, await serveWeb(app, tls));
  const state = { url: url.href, life, seen: [], issued: [], grants: [], access: new Map(), refresh: new Map() };
  state.clients = new Map();
  app.use((request, response, next) => {
    state.seen.push({ path: request.path, authorization: request.headers.authorization, headers: request.headers });
    if (!intercept?.(request, response)) next();
  });
  const provider = providerOf(state);
  const unlimited = { rateLimit: false };
  app.use(
    mcpAuthRouter({
      provider,
      issuerUrl: new URL(url.origin),
      resourceServerUrl: url,
      scopesSupported: ["tools"],
      ...Object.fromEntries(
        ["authorization", "token", "revocation", "clientRegistration"].map((name) => [`${name}Options`, unlimited]),
      ),
    }),
  );
  app.use(requireBearerAuth({ verifier: provider, resourceMetadataUrl: getOAuthProtectedResourceMetadataUrl(url) }));
  const handle = toNodeHandler(createMcpHandler(() => modernServer(journal)));
  app.all("/mcp", (request, response) => handle(request, response, request.body));

  let stream;
  app.get("/sse", async (_request, response) => {
    const server = new McpServer({ name: "legacy", version: "1.0.0" });
    server.registerTool("greet", {}, () => ({ content: [{ type: "text", text: "over sse" }] }));
    stream = new SSEServerTransport("/messages", response);
    await server.connect(stream);
  });
  app.post("/messages", (request, response) => stream.handlePostMessage(request, response, request.body));
  return state;
}

function providerOf(state) {
  const codes = new Map();
  const issue = (grant, resource) => {
    state.grants.push([grant, resource?.href]);
    const [access_token, refresh_token] = [randomUUID(), randomUUID()];
    state.issued.push(access_token, refresh_token);
    state.access.set(access_token, Date.now() / 1000 + 3600);
    state.refresh.set(refresh_token, true);
    return { access_token, refresh_token, token_type: "bearer", expires_in: state.life };
  };
  return {
    clientsStore: {
      getClient: (id) => state.clients.get(id),
      registerClient: (client) => state.clients.set(client.client_id, client) && client,
    },
    async authorize(_client, asked, response) {
      const code = randomUUID();
      codes.set(code, asked);
      state.asked = asked;
      response.redirect(`${asked.redirectUri}?${new URLSearchParams({ code, state: asked.state, ...state.answer })}`);
    },
    challengeForAuthorizationCode: async (_client, code) => codes.get(code).codeChallenge,
    exchangeAuthorizationCode: async (_client, _code, _verifier, _uri, resource) => issue("code", resource),
    async exchangeRefreshToken(_client, token, _scopes, resource) {
      if (!state.refresh.delete(token)) throw new InvalidGrantError(`${token} is not good`);
      return issue("refresh", resource);
    },
    async verifyAccessToken(token) {
      if (!state.access.has(token)) throw new InvalidTokenError("Unknown token");
      return { token, clientId: "", scopes: [], expiresAt: state.access.get(token) };
    },
    revokeToken: async (_client, { token }) => void (state.access.delete(token) || state.refresh.delete(token)),
  };
}

/** Runs `shiin mcp login`, and visits the address that it prints, as a browser would. */
export async function signIn(machine, server, flags = [], visit = (page) => fetch(page)) {
  let ran;
  const running = runShiin(machine, "mcp", "login", server, "--no-browser", ...flags).then((result) => (ran = result));
  const printed = () => /^ {2}(http\S+)$/m.exec(process.stdout.write.mock?.calls.join("\n") ?? "")?.[1];
  await vi.waitUntil(() => ran ?? printed(), { timeout: 30_000, interval: 10 });
  // The command stops listening as soon as it has the answer.
  if (!ran) await visit(printed()).catch(() => {});
  return running;
}
