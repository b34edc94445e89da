// A scratch machine's gate and approvals in this process, with helpers that act as an agent and as the operator.

import { readFileSync } from "node:fs";
import { onTestFinished, vi } from "vitest";
import { Approvals } from "../../daemon/approvals/approvals.ts";
import { DOCUMENT_FORMAT } from "../../daemon/extensions/documents.ts";
import { Gate } from "../../daemon/gate/gate.ts";
import { Authenticator } from "../../daemon/operator/authenticator.ts";
import { Operator } from "../../daemon/operator/operator.ts";
import { openSession } from "../../daemon/operator/session.ts";
import { closeTask, openTask } from "../../daemon/operator/tasks.ts";
import { sourceOf } from "../../daemon/policy/source.ts";
import { syncClock } from "../../daemon/store/clock.ts";
import { activeTask } from "../../daemon/store/tasks.ts";
import { enrol } from "../../daemon/store/trust.ts";
import { findWorkspace, projectOf } from "../../daemon/workspace/workspace.ts";
import { policyText } from "./engine.ts";
import { scratch } from "./scratch.ts";

export const CREDENTIAL = "the operator's credential";

/** Files in the project are free, except that those under held/ need a person and .env is denied. */
export const RULES = [
  { effect: "allow", action_types: ["fs.*"], resources: ["./**"] },
  { effect: "allow", action_types: ["shell.exec"], commands: ["$PLAIN"] },
  { effect: "pending", resources: ["./held/**"] },
  { effect: "deny", resources: ["**/.env"] },
];

export const writing = (path, rest = {}) => ({ actionType: "fs.write", operations: [{ op: "write", path }], ...rest });
export const running = (command, rest = {}) => ({
  actionType: "shell.exec",
  operations: [{ op: "shell", command }],
  ...rest,
});

/** Waits for a condition, for as long as a loaded machine may need. */
export const until = (check) => vi.waitUntil(check, { timeout: 30_000, interval: 10 });

export function logOf(machine) {
  const text = readFileSync(projectOf(machine.state, machine.project).log, "utf8");
  return text.split("\n").flatMap((line) => (line ? JSON.parse(line) : []));
}

export async function openHarness(files = {}, policy = policyText(RULES)) {
  const harness = new GateHarness(scratch(files));
  await harness.trust(policy);
  return harness;
}

class GateHarness {
  constructor(machine) {
    this.machine = machine;
    this.#open();
    onTestFinished(() => this.close());
  }

  get store() {
    return this.gate.store();
  }

  /** Makes an operator's change, and gives its result. */
  async make(change) {
    return (await new Operator(this.gate.recorder(), "test:operator").make(change)).result;
  }

  async trust(policy) {
    const source = await sourceOf(
      policy,
      { name: "workspace", file: "policy.toml", home: this.gate.home },
      DOCUMENT_FORMAT,
    );
    enrol(this.store, this.machine.project, source);
  }

  async restart() {
    await this.close();
    this.#open();
  }

  /** Options beside a proposal's own: `waitMs`, and the caller's `signal`. */
  submit({ waitMs, signal = new AbortController().signal, ...action }) {
    return this.approvals.accessFor({ signal, keepAlive() {} }).submit(this.#proposalOf(action), waitMs);
  }

  /** The after-event. */
  finish(action) {
    return this.approvals.accessFor({}).finish(this.#proposalOf(action));
  }

  async reason(action) {
    return (await this.submit(action)).decision.reason;
  }

  async ticket(action) {
    return (await this.submit(action)).decision.approval.ticket;
  }

  operator(signal = new AbortController().signal) {
    return openSession(this, CREDENTIAL, signal);
  }

  /** `allow_always` takes the scope that is proposed, unless `rest` has one. */
  async answer(ticket, resolution = "allow_once", rest = {}) {
    const operator = await this.operator();
    const proposed = () => operator.pending().find(({ approval }) => approval.ticket === ticket)?.similar;
    return operator.resolve({
      ticket,
      resolution,
      ...(resolution === "allow_always" && { scope: proposed() }),
      ...rest,
    });
  }

  /** Attaches an approver. `next()` gives each request that an agent waits for, once. */
  async attach() {
    const connection = new AbortController();
    const updates = [];
    (await this.operator(connection.signal)).attach((update) => updates.push(update));
    let seen = 0;
    const next = () =>
      until(() => updates.filter(({ request }) => request?.waiting)[seen]?.request).finally(() => seen++);
    return { updates, next, leave: () => connection.abort() };
  }

  startTask(task) {
    return this.make(openTask(findWorkspace(this.store, this.machine.project), { id: "task", ...task }));
  }

  endTask() {
    return this.make(closeTask(findWorkspace(this.store, this.machine.project)));
  }

  spent() {
    return activeTask(this.store, this.machine.project, syncClock(this.store))?.spent;
  }

  /** The logged transitions of requests and grants, each with how it ended. */
  transitions() {
    return logOf(this.machine)
      .filter(({ kind }) => /^(approval|grant)\./.test(kind))
      .map(({ kind, payload }) => `${kind} ${payload.state ?? payload.cause ?? ""}`.trim());
  }

  #proposalOf(action) {
    const start = this.machine.project;
    return { agent: "agent", session: "s", host: { name: "test" }, start, mode: "attended", hold: "ticket", ...action };
  }

  #open() {
    this.gate = new Gate(this.machine.env);
    this.approvals = new Approvals(this.gate);
    this.authenticator = new Authenticator(CREDENTIAL);
  }

  close() {
    this.approvals.close();
    return this.gate.close();
  }
}
