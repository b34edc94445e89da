/** Below this, wall time is taken as it is, which saves asking the system. */
const ROUGH_MS = 5;

/** The processor time that one action's classification has had. Waiting for git, other callers or a busy machine is free. */
export class Clock {
  #spent = 0;
  #started: { wall: number; cpu: number | undefined } | undefined;
  #pauses = 0;

  now(): number {
    if (!this.#started || this.#pauses > 0) return this.#spent;
    const wall = performance.now() - this.#started.wall;
    if (wall < ROUGH_MS) return this.#spent + wall;
    if (this.#started.cpu !== undefined) return this.#spent + Math.min(wall, cpuMs() - this.#started.cpu);
    // The first stretch was not measured, and may have been spent waiting.
    this.#spent += ROUGH_MS;
    this.#start();
    return this.#spent;
  }

  /** Counts the time of synchronous work. */
  time<T>(work: () => T): T {
    this.#start();
    try {
      return work();
    } finally {
      this.#spent = this.now();
      this.#started = undefined;
    }
  }

  /** Stops counting until the returned function is called, for work that has a limit of its own. */
  pause(): () => void {
    this.#spent = this.now();
    this.#pauses++;
    return () => {
      this.#pauses--;
      if (this.#started) this.#start();
    };
  }

  #start(): void {
    this.#started = { wall: performance.now(), cpu: this.#spent < ROUGH_MS ? undefined : cpuMs() };
  }
}

function cpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}
