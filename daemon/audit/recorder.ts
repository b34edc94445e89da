import { rmSync } from "node:fs";
import type { Digest } from "../../proto/canonical.ts";
import { ShiinError } from "../../proto/codes.ts";
import { readConfig } from "../base/config.ts";
import type { Project } from "../base/home.ts";
import type { Store } from "../store/store.ts";
import type { DecisionEntry, Transition } from "./entry.ts";
import { decisionEvent, requestEvent, transitionEvent } from "./events.ts";
import type { Evidence } from "./evidence.ts";
import { AuditLog } from "./log.ts";
import { Upkeep } from "./upkeep.ts";

/** How long an event that need not be synced before its answer may wait for the disk, and any event for a checkpoint. */
const SETTLE_MS = 100;

const READS = new Set(["fs.read", "fs.list", "agent.internal"]);

/** Records what happens in every project. A rejection is a ShiinError, and the action must then be denied. */
export class Recorder {
  readonly #logs = new Map<string, AuditLog>();
  readonly #unsettled = new Map<string, Project>();
  readonly #upkeep = new Upkeep();
  #evidence: Promise<Evidence> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #settling: Promise<void> = Promise.resolve();

  /** `onSettled` is called when events have reached the disk, at most every `SETTLE_MS`. */
  constructor(
    readonly store: Store,
    readonly env: NodeJS.ProcessEnv,
    readonly onSettled?: () => void,
  ) {}

  async decision(project: Project, entry: DecisionEntry): Promise<void> {
    const received = requestEvent(entry.request, entry);
    const events = [received, decisionEvent(entry), ...entry.transitions.map(transitionEvent)];
    // Evidence comes first, because it can be taken back and a line of the log cannot.
    const files = await this.#attest(project, entry, received.payload.digest);
    try {
      await this.#logOf(project).append(events, mustBeSynced(entry));
    } catch (error) {
      for (const file of files) rmSync(file, { force: true });
      throw error;
    }
    this.#settleSoon(project);
  }

  async transitions(project: Project, transitions: Transition[]): Promise<void> {
    if (transitions.length === 0) return;
    await this.#logOf(project).append(transitions.map(transitionEvent), true);
    this.#settleSoon(project);
  }

  /** Rejects when evidence is on and its keys are unavailable. */
  async check(): Promise<void> {
    await (await this.#evidenceIfOn())?.keys();
  }

  /** Syncs what is still unsynced, and signs it. Call it before closing the store. */
  async close(): Promise<void> {
    await this.#settleAll();
    await this.#upkeep.finish();
  }

  async #attest(project: Project, entry: DecisionEntry, requestDigest: Digest): Promise<string[]> {
    try {
      return (await (await this.#evidenceIfOn())?.record(project, entry, requestDigest)) ?? [];
    } catch (error) {
      // A failure is denied already, and may be this very one. It must still reach the log.
      if (entry.failure) return [];
      throw ShiinError.from(error);
    }
  }

  #evidenceIfOn(): Promise<Evidence> | undefined {
    if (this.env.SHIIN_EVIDENCE !== "1" && !readConfig(this.store.home).evidence.enabled) return undefined;
    this.#evidence ??= import("./evidence.ts").then(({ Evidence }) => new Evidence(this.store));
    return this.#evidence;
  }

  #settleSoon(project: Project): void {
    this.#unsettled.set(project.log, project);
    this.#timer ??= setTimeout(() => this.#settleAll(), SETTLE_MS);
  }

  #settleAll(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#settling = this.#settling.then(async () => {
      for (const project of [...this.#unsettled.values()]) {
        this.#unsettled.delete(project.log);
        // Nobody waits for this. A fault that lasts denies the project's next action, and is reported there.
        await this.#settle(project).catch(() => {});
      }
    });
    return this.#settling;
  }

  async #settle(project: Project): Promise<void> {
    const log = this.#logOf(project);
    const head = await log.settle();
    this.onSettled?.();
    this.#upkeep.after(log);
    await (await this.#evidenceIfOn())?.settle(project, head);
  }

  #logOf(project: Project): AuditLog {
    const log = this.#logs.get(project.log) ?? new AuditLog(this.store, project);
    this.#logs.set(project.log, log);
    return log;
  }
}

/** Whether something other than a read may follow the answer: a host's own prompt can let a held action through. */
function mustBeSynced({ request, decision, monitored }: DecisionEntry): boolean {
  if (decision.decision === "deny" && !monitored) return false;
  const isRead = (actionType = request.action_type) => READS.has(actionType);
  return !(isRead() && request.effects.every((effect) => isRead(effect.action_type)));
}
