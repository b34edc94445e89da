// The SDK's requests to an authorization server, under the proxy's own rules for HTTP.
import type { FetchLike } from "@modelcontextprotocol/client";
import { Endpoint, readBody } from "../../client/mcp/endpoint.ts";
import { isLoopbackUrl, type WebAddress } from "../../client/mcp/http-options.ts";
import { serverError } from "../../client/mcp/upstream.ts";

const ANSWER_MS = 15_000;
const MAX_ANSWER_BYTES = 2 ** 20;
const WITHOUT_BODY = [204, 205, 304];

/** An MCP server names the addresses of its sign-in. Only one that is itself on this machine may name plain HTTP here. */
export function requireSecure(url: URL, server: URL): URL {
  if (url.protocol === "https:" || (url.protocol === "http:" && isLoopbackUrl(url) && isLoopbackUrl(server)))
    return url;
  throw serverError(`The sign-in leads to ${url.protocol}//${url.host}, which is not HTTPS.`);
}

export function fetchFor(server: WebAddress): FetchLike {
  return async (input, init) => {
    const request = new Request(input, init);
    const endpoint = new Endpoint({ url: requireSecure(new URL(request.url), server.url), ca: server.ca });
    try {
      const reply = await endpoint.exchange({
        method: request.method === "POST" ? "POST" : "GET",
        headers: Object.fromEntries(request.headers),
        body: request.body ? Buffer.from(await request.arrayBuffer()) : undefined,
        timeoutMs: ANSWER_MS,
        signal: AbortSignal.timeout(2 * ANSWER_MS),
      });
      const status = reply.statusCode ?? 0;
      const headers = Object.entries(reply.headers).map(([name, value]): [string, string] => [name, `${value}`]);
      // A challenge is all in its headers, and a stream of events has no end to wait for.
      const hasBody = !WITHOUT_BODY.includes(status) && !/event-stream/.test(reply.headers["content-type"] ?? "");
      return new Response(hasBody ? (await readBody(reply, MAX_ANSWER_BYTES)).toString() : null, { status, headers });
    } catch (error) {
      throw endpoint.explain(error);
    } finally {
      endpoint.close();
    }
  };
}
