// Keeps the team's bundle fresh from the daemon. No decision waits for it.
import { attempt } from "../base/disk.ts";
import type { Gate } from "../gate/gate.ts";
import { Operator, thisUser } from "../operator/operator.ts";
import { readMembership, readTeam } from "../policy/membership.ts";

const MINUTE_MS = 60_000;
/** With no bundle every action is denied, and each denial asks for another try. */
const MIN_GAP_MS = 5000;

export class TeamRefresher {
  readonly #stopped = new AbortController();
  #timer: NodeJS.Timeout | undefined;
  #running: Promise<void> | undefined;
  #lastAt = Number.NEGATIVE_INFINITY;
  /** Spreads a fleet's requests, so that machines which started together do not stay in step. */
  #stretch = 1;

  constructor(
    readonly gate: Gate,
    readonly onFailure: (thrown: unknown) => void,
  ) {}

  /** It looks each minute, by the wall clock: a timer stands still while the machine sleeps. */
  start(): void {
    this.#timer = setInterval(() => this.refreshIfDue(), MINUTE_MS).unref();
    this.refreshIfDue();
  }

  /** Never rejects. */
  refreshIfDue(): Promise<void> {
    if (!this.#running && this.#isDue()) {
      this.#lastAt = Date.now();
      this.#stretch = 0.8 + 0.4 * Math.random();
      this.#running = this.#refresh()
        .catch((thrown) => (this.#stopped.signal.aborted ? undefined : this.onFailure(thrown)))
        .finally(() => {
          this.#running = undefined;
        });
    }
    return this.#running ?? Promise.resolve();
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    this.#stopped.abort();
    await this.#running;
  }

  #isDue(): boolean {
    const { home } = this.gate;
    const team = attempt(() => readTeam(home));
    if (this.#stopped.signal.aborted || !(team ?? attempt(() => readMembership(home)))) return false;
    // Half a minute less, because the wait then runs on to the next look.
    const gap = team ? (team.settings.refresh_minutes * this.#stretch - 0.5) * MINUTE_MS : MIN_GAP_MS;
    return Math.abs(Date.now() - this.#lastAt) >= gap;
  }

  async #refresh(): Promise<void> {
    const { gate } = this;
    const { syncTeam } = await import("./sync.ts");
    await syncTeam({
      home: gate.home,
      env: gate.env,
      signal: this.#stopped.signal,
      make: (change) => new Operator(gate.recorder(), thisUser("refresh")).make(change),
    });
  }
}
