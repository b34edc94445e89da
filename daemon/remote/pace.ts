// Keeps the daemon's requests to one ntfy server within that server's default limits.
import { setTimeout as sleep } from "node:timers/promises";

/** The server allows 60 at once and then one every 5 s, for each address. A phone on the same network shares those. */
const BURST = 40;
const REFILL_MS = 7500;

/** The public service also allows 250 messages in a day of UTC. The last of them are spread over what is left of it. */
const PUBLIC_HOST = "ntfy.sh";
const [FREE_A_DAY, MOST_A_DAY] = [200, 240];
const DAY_MS = 24 * 60 * 60 * 1000;

export class Pace {
  /** When the bucket will be full again, by `performance.now()`. */
  #fullAt = 0;
  #today = { day: 0, sent: 0, lastAt: 0 };
  #messages: Promise<void> = Promise.resolve();

  constructor(
    readonly host: string,
    readonly wait = (ms: number): Promise<void> => sleep(ms, undefined, { ref: false }),
  ) {}

  /** Resolves when one more request may be made. */
  async request(): Promise<void> {
    const now = performance.now();
    this.#fullAt = Math.max(this.#fullAt, now) + REFILL_MS;
    const early = this.#fullAt - now - BURST * REFILL_MS;
    if (early > 0) await this.wait(early);
  }

  /** The same for a request that publishes. */
  async message(): Promise<void> {
    if (this.host === PUBLIC_HOST) this.#messages = this.#messages.then(() => this.#countToday());
    await this.#messages;
    await this.request();
  }

  async #countToday(): Promise<void> {
    const { day, sent, lastAt } = this.#today;
    const share = ((day + 1) * DAY_MS - lastAt) / (MOST_A_DAY + 1 - sent);
    const early = lastAt + share - Date.now();
    if (sent >= FREE_A_DAY && early > 0) await this.wait(early);
    const today = Math.floor(Date.now() / DAY_MS);
    this.#today = { day: today, sent: today === day ? sent + 1 : 1, lastAt: Date.now() };
  }
}

const paces = new Map<string, Pace>();

export function paceOf(url: string): Pace {
  const { host } = new URL(url);
  const pace = paces.get(host) ?? new Pace(host);
  paces.set(host, pace);
  return pace;
}
