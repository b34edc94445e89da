// An ntfy client. The server is trusted with nothing: no redirect is followed, and every wait and line has a limit.
import type { NtfyServer } from "../../proto/remote.ts";
import { toBase64Url, utf8 } from "./bytes.ts";

const REQUEST_MS = 10_000;
/** The server sends a line every 45 seconds. */
const KEEPALIVE_MS = 50_000;
const SILENCE_MS = 120_000;
const MAX_LINE_LENGTH = 32 * 1024;
/** What one connection may bring, with each line counted as at least 1,024, so that a flood cannot keep the reader busy. */
const MAX_CHARACTERS = 8 * 1024 * 1024;
const [FIRST_RETRY_MS, LAST_RETRY_MS] = [1000, 60_000];
/** A connection that lasted this long was sound, so the next retry is soon. */
const SOUND_MS = 30_000;

const MEANINGS: Record<number, string> = {
  401: "it does not accept the access token",
  403: "it needs an access token that may read and write the topics shiin-*",
  429: "its rate limit or its limit for the day has been reached",
};

/** Its message holds no URL, since a topic or a webhook's path is a secret. */
export class DeliveryError extends Error {
  constructor(
    message: string,
    readonly status?: number,
  ) {
    super(message);
  }

  /** Whether the same request could succeed later. */
  get isPassing(): boolean {
    return this.status === undefined || this.status === 429 || this.status >= 500;
  }
}

let send = (url: string, init: RequestInit) => fetch(url, init);

/** Replaces `fetch`, where that would ignore a proxy. */
export function sendWith(other: typeof send): void {
  send = other;
}

async function request(url: string, init: RequestInit): Promise<Response> {
  const { host } = new URL(url);
  const response = await send(url, { ...init, redirect: "manual", credentials: "omit" }).catch((error: Error) => {
    const cause = init.signal?.aborted ? "no answer" : ((error as { code?: string }).code ?? "");
    throw new DeliveryError(`${host} could not be reached${cause && ` (${cause})`}.`);
  });
  if (response.ok) return response;
  void response.body?.cancel().catch(() => {});
  // A browser reports a redirect as status 0.
  const { status } = response;
  const meaning = status < 400 ? "it redirects, and redirects are not followed" : MEANINGS[status];
  throw new DeliveryError(`${host} answered ${status}${meaning ? `: ${meaning}` : ""}.`, status);
}

/** Sends a body, and reads nothing of the reply. */
export async function deliver(url: string, init: RequestInit): Promise<void> {
  const response = await request(url, { method: "POST", ...init, signal: AbortSignal.timeout(REQUEST_MS) });
  await response.body?.cancel().catch(() => {});
}

/** The token goes in the query, because a header would cost a browser a second request against the rate limit. */
export function topicUrl({ server, token }: NtfyServer, path: string, query: Record<string, string> = {}): string {
  const auth: Record<string, string> = token ? { auth: toBase64Url(utf8(`Bearer ${token}`)) } : {};
  return `${server.replace(/\/+$/, "")}/${path}?${new URLSearchParams({ ...query, ...auth })}`;
}

/** For what only a program reads, so the server does not pass it on to a push service. */
export function publishSealed(relay: NtfyServer, topic: string, message: string): Promise<void> {
  return deliver(topicUrl(relay, topic, { firebase: "no" }), { body: message });
}

export interface Subscriber {
  /** How far back the server's cache is read, at each connection. */
  since: string;
  /** Awaited before each connection. */
  pace?(): Promise<void>;
  opened?(): void;
  /** `age` is in seconds, by the server's clock. The next message waits for this one. */
  received(message: string, age: number): Promise<void>;
  dropped?(error: DeliveryError): void;
}

/** Follows a topic until it is closed, and connects again after every drop. */
export class Subscription {
  #attempt = new AbortController();
  #isClosed = false;
  /** By the time of day, which goes on while the machine sleeps. */
  #heardAt = Date.now();
  #endPause: (() => void) | undefined;

  constructor(
    readonly relay: NtfyServer,
    readonly topic: string,
    readonly subscriber: Subscriber,
  ) {
    void this.#keep();
  }

  /** There is reason to think that the server can be reached: connects now, unless the connection is alive. */
  revive(): void {
    this.#endPause?.();
    if (Date.now() - this.#heardAt > KEEPALIVE_MS) this.#attempt.abort();
  }

  close(): void {
    this.#isClosed = true;
    this.#attempt.abort();
    this.#endPause?.();
  }

  async #keep(): Promise<void> {
    for (let pause = FIRST_RETRY_MS; !this.#isClosed; pause = Math.min(pause * 2, LAST_RETRY_MS)) {
      await this.subscriber.pace?.();
      if (this.#isClosed) return;
      const started = Date.now();
      const fault = await this.#follow().catch((error: unknown) => error);
      if (this.#isClosed) return;
      const lost = `The connection to ${new URL(this.relay.server).host} was lost.`;
      this.subscriber.dropped?.(fault instanceof DeliveryError ? fault : new DeliveryError(lost));
      if (Date.now() - started > SOUND_MS) pause = FIRST_RETRY_MS;
      await new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, pause);
        this.#endPause = () => {
          clearTimeout(timer);
          resolve();
        };
      });
    }
  }

  async #follow(): Promise<void> {
    const attempt = new AbortController();
    this.#attempt = attempt;
    this.#heardAt = Date.now();
    let timer = setTimeout(() => attempt.abort(), REQUEST_MS);
    try {
      const url = topicUrl(this.relay, `${this.topic}/json`, { since: this.subscriber.since });
      let openedAt = 0;
      for await (const line of boundedLines(await request(url, { signal: attempt.signal }))) {
        if (attempt.signal.aborted) return;
        clearTimeout(timer);
        timer = setTimeout(() => attempt.abort(), SILENCE_MS);
        this.#heardAt = Date.now();
        const { event, time, message } = JSON.parse(line);
        if (event === "open" && openedAt === 0) {
          openedAt = Number(time) || 1;
          this.subscriber.opened?.();
        } else if (event === "message" && typeof message === "string") {
          await this.subscriber.received(message, Math.max(0, openedAt - Number(time)) || 0);
        }
      }
    } finally {
      clearTimeout(timer);
      attempt.abort();
    }
  }
}

/** A line past the limit is skipped, so that one in the server's cache does not stand in the way of later ones. */
async function* boundedLines({ body }: Response): AsyncGenerator<string> {
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  let [rest, room] = ["", MAX_CHARACTERS];
  for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
    const lines = (rest + chunk.value).split("\n");
    room -= Math.max(chunk.value.length, lines.length * 1024);
    if (room < 0) return;
    rest = (lines.pop() ?? "").slice(0, MAX_LINE_LENGTH);
    yield* lines.filter((line) => line !== "" && line.length < MAX_LINE_LENGTH);
  }
}
