// Sends the proxy's requests to a server that the person has signed in to. The token is added here, in the daemon, and
// is given to no caller. One process renewing it also means that a rotating refresh token is never spent twice.
import { Endpoint, type Exchange, type HttpReply } from "../../client/mcp/endpoint.ts";
import { serverError } from "../../client/mcp/upstream.ts";
import type { Home } from "../base/home.ts";
import { findLogin, type ListedLogin, type Login, readLogin, secretOf } from "./logins.ts";

/** One for each login in use, by the server's URL. */
const bearers = new Map<string, Bearer>();

/** The list is read each time, so a login that has been ended or replaced is not used again. */
export function bearerFor(home: Home, url: string): Bearer | undefined {
  const listed = findLogin(home, url);
  if (!listed) bearers.delete(url);
  else if (bearers.get(url)?.listed.id !== listed.id) bearers.set(url, new Bearer(home, url, listed));
  return bearers.get(url);
}

class Bearer {
  #login: Login | undefined;
  #endpoint: Endpoint | undefined;
  /** The key store holds an older token than `#login`. */
  #isUnsaved = false;
  #turn: Promise<unknown> = Promise.resolve();

  constructor(
    readonly home: Home,
    readonly url: string,
    readonly listed: ListedLogin,
  ) {}

  /** A request that gets 401 was not carried out, so it is sent once more with a new token. */
  async send(exchange: Exchange): Promise<HttpReply> {
    const first = await this.#current();
    const reply = await this.#sendWith(first, exchange);
    if (reply.statusCode !== 401) return reply;
    reply.destroy();
    return this.#sendWith(await this.#current(first), exchange);
  }

  #sendWith({ url, ca, accessToken }: Login, exchange: Exchange): Promise<HttpReply> {
    this.#endpoint ??= new Endpoint({ url: new URL(url), ca });
    return this.#endpoint.exchange({
      ...exchange,
      headers: { ...exchange.headers, authorization: `Bearer ${accessToken}` },
    });
  }

  /** Callers take turns, so those that were refused the same token share one renewal. */
  #current(refused?: Login): Promise<Login> {
    const current = this.#turn.then(async () => {
      this.#login ??= await readLogin(this.home, this.listed);
      if (this.#login?.url !== this.url) throw this.#ended();
      const { refreshToken, renewAt = Number.POSITIVE_INFINITY } = this.#login;
      if (this.#login === refused || (refreshToken && renewAt <= Date.now())) {
        const renewed = await (await import("./tokens.ts")).refresh(this.#login);
        if (!renewed) throw this.#ended();
        [this.#login, this.#isUnsaved] = [renewed, true];
      }
      if (this.#isUnsaved) await this.#save(this.#login);
      return this.#login;
    });
    this.#turn = current.catch(() => {});
    return current;
  }

  async #save(login: Login): Promise<void> {
    const secret = secretOf(this.home, this.listed);
    await secret.write(JSON.stringify(login));
    this.#isUnsaved = false;
    if (findLogin(this.home, this.url)?.id === this.listed.id) return;
    // The person signed out meanwhile, and revoked only the tokens that these replace.
    await secret.remove();
    await (await import("./tokens.ts")).revokeTokens(login);
    throw this.#ended();
  }

  #ended() {
    const { server } = this.listed;
    return serverError(`The sign-in to ${server} has ended.`, "Ask the person to run `shiin mcp login` for it again.");
  }
}
