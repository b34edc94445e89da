// Where the browser comes back with the authorization server's answer.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { Code, messageOf, ShiinError } from "../../proto/codes.ts";

const WAIT_MINUTES = 10;

export interface Callback {
  redirectUri: string;
  state: string;
  /** The query of the first address that came back with `state`. */
  answer: Promise<URLSearchParams>;
  /** Takes an address that a browser was sent to, as one on another machine cannot bring it. False if it is not the answer. */
  offer(address: string): boolean;
  close(): void;
}

/** A client that was registered by hand has a fixed port, and by custom the name `localhost`. */
export async function listenForCallback(port: number | undefined): Promise<Callback> {
  const state = randomBytes(32).toString("base64url");
  let offer: Callback["offer"] = () => false;
  const server = createServer(({ url = "" }, response) => {
    const isAnswer = offer(url);
    response.writeHead(isAnswer ? 200 : 400, { "content-type": "text/plain", connection: "close" });
    response.end(isAnswer ? "Shiin has the answer. Go back to the terminal.\n" : "Shiin is not waiting for this.\n");
  });
  await once(server.listen(port ?? 0, "127.0.0.1"), "listening").catch((cause) => {
    throw new ShiinError(Code.invalidInput, `The browser cannot be awaited on port ${port}: ${messageOf(cause)}.`);
  });
  const redirectUri = `http://${port ? "localhost" : "127.0.0.1"}:${(server.address() as AddressInfo).port}/callback`;

  let timer: NodeJS.Timeout | undefined;
  const answer = new Promise<URLSearchParams>((resolve, reject) => {
    const late = new ShiinError(Code.timedOut, `Nobody signed in within ${WAIT_MINUTES} minutes.`);
    timer = setTimeout(reject, WAIT_MINUTES * 60_000, late);
    offer = (address) => {
      const query = URL.parse(address, redirectUri)?.searchParams;
      if (query?.get("state") !== state) return false;
      resolve(query);
      return true;
    };
  });
  const close = () => {
    clearTimeout(timer);
    server.close().closeAllConnections();
  };
  return { redirectUri, state, answer, offer, close };
}
