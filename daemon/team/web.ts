// Fetches a bundle with one conditional GET.
import { once } from "node:events";
import { get as httpGet, type IncomingMessage } from "node:http";
import { get as httpsGet } from "node:https";
import { isIP } from "node:net";
import { connect, rootCertificates } from "node:tls";
import { realDisk } from "../base/disk.ts";
import { VERSION } from "../base/install.ts";
import { tunnelThrough, upstreamFor } from "../confine/network/upstream.ts";
import { isLoopback } from "../engine/patterns/names.ts";
import { boundedText, type Fetch, type FetchedBundle } from "./fetch.ts";

/** Where administrators install a company's own authority. Node does not look there. */
const SYSTEM_CERTIFICATES = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"];

export async function fetchFromWeb(url: URL, fetch: Fetch): Promise<FetchedBundle | undefined> {
  const { tag, signal } = fetch;
  const headers = { "user-agent": `shiin/${VERSION}`, ...(tag && { "if-none-match": tag }) };
  const request =
    url.protocol === "http:"
      ? httpGet(url, { headers, signal, agent: false })
      : httpsGet(url, { headers, signal, ...(await routeTo(url, fetch)) });
  // After the response has begun, a failure also ends its stream.
  request.on("error", () => {});
  try {
    const [response] = (await once(request, "response")) as [IncomingMessage];
    const {
      statusCode,
      headers: { etag, location },
    } = response;
    if (statusCode === 200) return { text: await boundedText(response), tag: etag };
    if (statusCode === 304 && tag) return undefined;
    throw new Error(`it answered ${statusCode}${location ? `, and a redirect is not followed (to ${location})` : ""}`);
  } finally {
    request.destroy();
  }
}

async function routeTo({ hostname, port }: URL, { env, signal }: Fetch) {
  const files = [env.NODE_EXTRA_CA_CERTS, env.SSL_CERT_FILE, ...SYSTEM_CERTIFICATES];
  const ca = [...rootCertificates, ...files.flatMap((file) => (file && realDisk.text(file)) || [])];
  const address = { host: hostname.replace(/[[\]]/g, ""), port: Number(port || 443) };
  const proxy = isLoopback(address.host) ? undefined : upstreamFor(address, "https", env);
  if (!proxy) return { ca, agent: false };
  const socket = await tunnelThrough(proxy, `${hostname}:${address.port}`);
  if (signal.aborted) socket.destroy();
  const servername = isIP(address.host) ? undefined : address.host;
  return { defaultPort: 443, createConnection: () => connect({ socket, host: address.host, servername, ca }) };
}
