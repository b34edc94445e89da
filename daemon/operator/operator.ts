// The one way in which an operator changes Shiin's state. To add a change, write a function that returns a `Change`,
// give its event a kind in proto/evidence.ts, and pass it to `Operator.make`.
import { userInfo } from "node:os";
import { ShiinError } from "../../proto/codes.ts";
import type { Transition } from "../audit/entry.ts";
import { Recorder } from "../audit/recorder.ts";
import { type ProjectEvent, recordEvents } from "../state/transitions.ts";
import { syncClock } from "../store/clock.ts";
import { explainStoreError, type Store } from "../store/store.ts";
import { enrolledRoots } from "../store/trust.ts";

/** Who made a change: how they reached Shiin, and their name there, as in `cli:dev` or `passphrase:dev`. */
export type Actor = `${string}:${string}`;

/** Runs in a transaction. It checks that the change can be made, and makes at once whatever part of it tightens. */
export type Change<Result> = (store: Store, now: string) => ChangePlan<Result>;

export interface ChangePlan<Result> {
  result: Result;
  events: ProjectEvent[];
  /**
   * The same events for further projects that the change affects. A log that cannot take one does not stop the
   * change: its project denies every action until it is repaired.
   */
  copies?: ProjectEvent[];
  /** The part that loosens. It runs in a second transaction, once the log holds `events`, and returns any further ones. */
  loosen?(now: string): ProjectEvent[];
  /** What loosens outside the database. It runs last, once that transaction has committed. */
  finish?(): void;
  /** Takes back what the change has done, because `events` could not be logged or a later part failed. */
  rollBack?(): void;
}

export interface Made<Result> {
  result: Result;
  /** The change was made, but a log could not take its events. */
  unrecorded?: ShiinError;
}

export class Operator {
  constructor(
    readonly recorder: Recorder,
    readonly actor: Actor,
  ) {}

  /** A change that loosens is recorded before it takes effect, or not made. One that tightens needs no log. */
  async make<Result>(change: Change<Result>): Promise<Made<Result>> {
    const { store } = this.recorder;
    await store.waitUntilUnlocked();
    const plan = store.durably(() => change(store, syncClock(store)));
    const { result, events, copies = [] } = plan;
    if (!plan.loosen && !plan.finish) return { result, unrecorded: await this.#tryToRecord([...events, ...copies]) };

    let logged: ProjectEvent[] = [];
    try {
      await this.#record(events);
      logged = [...events, ...copies];
      const uncopied = await this.#tryToRecord(copies);
      await store.waitUntilUnlocked();
      const further = store.durably(() => plan.loosen?.(syncClock(store)) ?? []);
      plan.finish?.();
      return { result, unrecorded: (await this.#tryToRecord(further)) ?? uncopied };
    } catch (thrown) {
      const error = ShiinError.from(explainStoreError(store.home, thrown));
      plan.rollBack?.();
      await this.#tryToRecord(logged.map((event) => failureOf(event, error)));
      throw error;
    }
  }

  #record(events: ProjectEvent[]): Promise<void> {
    const signed = events.map((event) => ({ ...event, details: { ...event.details, actor: this.actor } }));
    return recordEvents(this.recorder, signed);
  }

  #tryToRecord(events: ProjectEvent[]): Promise<ShiinError | undefined> {
    return this.#record(events).then(() => undefined, ShiinError.from);
  }
}

/** Makes a change on the database directly, with or without a daemon, as the user who ran the command. */
export async function makeLocally<Result>(store: Store, change: Change<Result>): Promise<Made<Result>> {
  const recorder = new Recorder(store, process.env);
  try {
    return await new Operator(recorder, thisUser("cli")).make(change);
  } finally {
    await recorder.close();
  }
}

/** The user that this process runs as. The daemon serves no other. */
export function thisUser(via: string): Actor {
  try {
    return `${via}:${userInfo().username}`;
  } catch {
    // A container's user may have no name.
    return `${via}:${process.getuid?.()}`;
  }
}

/** The events of a change that affects every project. `project` is the one that it was made in. */
export function inEveryProject(
  store: Store,
  project: string,
  event: Transition,
): Pick<ChangePlan<never>, "events" | "copies"> {
  const others = enrolledRoots(store).filter((root) => root !== project);
  return { events: [{ ...event, project }], copies: others.map((root) => ({ ...event, project: root })) };
}

/** Says that an event which the log already holds did not take effect. */
function failureOf({ project, kind, requestId }: ProjectEvent, { code }: ShiinError): ProjectEvent {
  return { project, kind: "change.failed", requestId, details: { change: kind, code } };
}
