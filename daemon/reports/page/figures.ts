// Counts what happened in a period, from events that come in any order.
import { basename } from "node:path";
import type { Digest } from "../../../proto/canonical.ts";
import type { AuditEvent, DecisionBody, DetailsPayload, RequestBody } from "../../../proto/evidence.ts";
import { isRequest, type LoggedDecision } from "../../audit/read.ts";
import { shortPath } from "../../gate/explanation.ts";
import type { LogOrigin } from "../collected/records.ts";
import { describeChange, isConnection, summarize } from "../events.ts";
import { causeAndAction } from "../stats.ts";
import { Ranking } from "./ranking.ts";

export const DECISIONS = ["allow", "pending", "deny"] as const;

const MAX_RECENT = 50;
const MAX_CAUSES = 1000;
/** Of the events that wait for the other half of a pair. */
const MAX_WAITING = 50_000;
/** Up to the tens of minutes, in a timestamp. */
const SLOT_LENGTH = "2026-10-12T13:3".length;
const FILE_CHANGES: Record<string, number> = { "fs.write": 0, "fs.create": 0, "fs.move": 0, "fs.delete": 1 };
const OF_AGENTS = /^(approval\.|grant\.(created|used)|decision\.)/;

export interface Noted {
  timestamp: string;
  kind: string;
  detail: string;
  actor: string;
  origin: LogOrigin;
}

/** The newest few, and how many there were. */
export class Latest {
  count = 0;
  #kept: Noted[] = [];

  add(event: AuditEvent, origin: LogOrigin): void {
    const { actor = "", action_type = event.kind } = event.payload as DetailsPayload;
    const { timestamp } = event;
    const noted = { timestamp, kind: String(action_type), detail: describeChange(event), actor: String(actor), origin };
    this.count++;
    if (this.#kept.push(noted) > 2 * MAX_RECENT) this.#kept = this.list();
  }

  list(): Noted[] {
    return this.#kept.sort((a, b) => b.timestamp.localeCompare(a.timestamp)).slice(0, MAX_RECENT);
  }
}

/** Joins two events that share a key, whichever comes first. */
class Pairs<Key, First, Second> {
  readonly #waiting = new Map<Key, [First?, Second?]>();

  constructor(readonly onPair: (first: First, second: Second) => void) {}

  add(key: Key, first: First | undefined, second?: Second): void {
    const [a = first, b = second] = this.#waiting.get(key) ?? [];
    if (a !== undefined && b !== undefined) {
      this.#waiting.delete(key);
      this.onPair(a, b);
      return;
    }
    if (this.#waiting.size === MAX_WAITING) {
      for (const old of [...this.#waiting.keys()].slice(0, MAX_WAITING / 2)) this.#waiting.delete(old);
    }
    this.#waiting.set(key, [a, b]);
  }
}

export class ReportFigures {
  /** By ten minutes, as the start of a timestamp. */
  readonly slots = new Map<string, number[]>();
  readonly projects = new Ranking(DECISIONS.length);
  readonly agents = new Ranking(DECISIONS.length);
  readonly machines = new Ranking(DECISIONS.length);
  readonly causes = new Ranking(DECISIONS.length);
  /** For each cause, what it interrupted. */
  readonly interrupted = new Map<string, Ranking>();
  /** Connections and other actions from inside the sandbox that were not allowed. */
  readonly blocked = new Ranking();
  readonly setAside = new Latest();
  /** Writes, deletions, and changes that a command made without naming the file. */
  readonly files = new Ranking(3);
  readonly outcomes = new Ranking();
  readonly approvers = new Ranking();
  /** How long each answered request waited, in milliseconds. */
  readonly waits: number[] = [];
  readonly changes = new Latest();
  readonly counts = { monitored: 0, failures: 0, confined: 0, connections: 0, asked: 0, unlisted: 0, malformed: 0 };

  readonly #from: string;
  readonly #to: string;
  readonly #decisions = new Pairs<Digest, [AuditEvent<RequestBody>, LogOrigin], AuditEvent<DecisionBody>>(
    ([request, origin], decision) => this.#decided({ request, decision }, origin),
  );
  readonly #tickets = new Pairs<string, string, string>((asked, answered) =>
    this.waits.push(Date.parse(answered) - Date.parse(asked)),
  );
  /** What a person allows at a host's own prompt is not decided again. */
  readonly #confirmations = new Pairs<string, [string, number][], true>((files) => this.#changed(files));

  constructor(
    readonly since: Date,
    readonly until: Date,
  ) {
    [this.#from, this.#to] = [since.toISOString(), until.toISOString()];
  }

  add(event: AuditEvent, origin: LogOrigin): void {
    if (!(event.timestamp >= this.#from && event.timestamp <= this.#to)) return;
    try {
      if (isRequest(event)) this.#decisions.add(event.self, [event, origin]);
      else if (event.kind === "decision.made") this.#decisions.add(event.prev, undefined, event);
      else this.#noted(event, origin);
    } catch {
      // Anyone can make an event that matches its own digest, with any shape.
      this.counts.malformed++;
    }
  }

  #decided(logged: LoggedDecision, origin: LogOrigin): void {
    const { request, decision } = logged;
    const series = DECISIONS.indexOf(decision.decision);
    if (series < 0) throw new Error("No such decision.");
    const isAllowed = decision.decision === "allow";
    if (!isAllowed && request.payload.parent !== undefined) this.blocked.add(summarize(request.payload));
    if (isConnection(request)) {
      if (isAllowed) this.counts.connections++;
      return;
    }

    const project = projectNameOf(origin);
    this.agents.add(String(request.payload.agent.id), series);
    this.projects.add(project, series);
    if (origin.machine !== undefined) this.machines.add(origin.machine, series);
    const slot = decision.timestamp.slice(0, SLOT_LENGTH);
    const counts = this.slots.get(slot) ?? [0, 0, 0];
    counts[series] = (counts[series] ?? 0) + 1;
    this.slots.set(slot, counts);
    if (decision.payload.monitored) this.counts.monitored++;
    if (decision.reason === "deny.failure") this.counts.failures++;
    if (isAllowed && decision.payload.sandbox === "inside") this.counts.confined++;

    const files = filesNamedBy(request, project);
    if (isAllowed || decision.payload.monitored) this.#changed(files);
    else if (decision.decision === "pending" && files.length > 0) this.#confirmations.add(request.request_id, files);
    if (isAllowed) return;
    const [cause, action] = causeAndAction(logged);
    this.causes.add(cause, series);
    if (!this.interrupted.has(cause) && this.interrupted.size < MAX_CAUSES) this.interrupted.set(cause, new Ranking());
    this.interrupted.get(cause)?.add(action);
  }

  #changed(files: [name: string, series: number][]): void {
    for (const [name, series] of files) this.files.add(name, series);
  }

  #noted(event: AuditEvent, origin: LogOrigin): void {
    const payload = event.payload as DetailsPayload;
    const ticket = `${event.request_id} ${payload.ticket}`;
    if (event.kind === "approval.requested") {
      this.counts.asked++;
      this.#tickets.add(ticket, event.timestamp);
    } else if (event.kind === "approval.resolved") {
      this.outcomes.add(describeChange({ ...event, payload: { ...payload, ticket: "" } }).trim());
      if (payload.state === "confirmed") this.#confirmations.add(String(event.request_id), undefined, true);
      if (payload.actor === undefined) return;
      this.approvers.add(String(payload.actor));
      this.#tickets.add(ticket, undefined, event.timestamp);
    } else if (event.kind === "files.changed") {
      const paths = Object.keys(payload).filter((name) => /^file_\d+$/.test(name));
      this.#changed(paths.map((name) => [fileName(projectNameOf(origin), String(payload[name])), 2]));
      this.counts.unlisted +=
        Math.max(0, Number(payload.files_written) + Number(payload.files_deleted) - paths.length) || 0;
    } else if (event.kind === "file.set_aside") {
      this.setAside.add(event, origin);
    } else if (!OF_AGENTS.test(event.kind) && (event.kind !== "grant.revoked" || payload.actor !== undefined)) {
      this.changes.add(event, origin);
    }
  }
}

/** A project has another path on each machine, so a collected one is known by its folder's name. */
export function projectNameOf({ project = "(unknown)" }: LogOrigin): string {
  return (project.startsWith("/") && basename(project)) || project;
}

function filesNamedBy({ payload }: AuditEvent<RequestBody>, project: string): [string, number][] {
  const files: [string, number][] = [];
  for (const { action_type, kind, value } of payload.effects) {
    const series = kind === "path" && Object.hasOwn(FILE_CHANGES, action_type) ? FILE_CHANGES[action_type] : undefined;
    if (series === undefined || !value || value.startsWith("/dev/")) continue;
    files.push([fileName(project, shortPath(value, payload.workspace)), series]);
  }
  return files;
}

function fileName(project: string, path: string): string {
  return path.startsWith("/") ? path : `${project}/${path.replace(/^\.\//, "")}`;
}
