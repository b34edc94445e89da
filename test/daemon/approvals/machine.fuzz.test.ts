// Random histories of agents, the operator, time and restarts, against a model that is short enough to check by eye.
import fc from "fast-check";
import { expect } from "vitest";
import { inspectLog } from "../../../daemon/audit/inspect.ts";
import { startPanic } from "../../../daemon/operator/switches.ts";
import { projectOf } from "../../../daemon/workspace/workspace.ts";
import { stopClocks } from "../../support/clock.ts";
import { fuzz } from "../../support/fuzz.ts";
import { logOf, openHarness, writing } from "../../support/gate.ts";

const PATHS = ["held/a", "held/b", "held/.env"];
const LIMIT = 3;

class Model {
  now = 0;
  /** Every request that was ever made, oldest first. */
  requests = [];
  grants = [];
  task = null;
  tasks = 0;

  constructor(harness, clocks) {
    Object.assign(this, { harness, clocks });
  }

  async attempt(path, session) {
    const { decision } = await this.harness.submit(writing(path, { session }));
    const isMine = (each) => each.session === session && each.task === this.task && this.#lasts(each);
    const request = (state) => this.requests.find((r) => isMine(r) && r.path === path && r.state === state);
    const grant = (isOnce) => this.grants.find((g) => isMine(g) && g.isOnce === isOnce && (!isOnce || g.path === path));
    const usable = grant(true) ?? grant(false);

    if (path.endsWith(".env")) return expect(decision.reason).toBe("deny.policy");
    if (this.task?.spent === LIMIT) return expect(decision.reason).toBe("deny.intent");
    if (request("deny")) return expect(decision.reason).toBe("deny.policy");
    if (usable) {
      if (usable.isOnce) usable.until = 0;
      if (this.task) this.task.spent++;
      return expect(decision.reason).toBe("allow.grant");
    }
    expect(decision.reason).toBe("pending.grantable");
    const { ticket } = decision.approval;
    if (request("open")) return expect(ticket).toBe(request("open").ticket);
    expect(this.requests.map((each) => each.ticket)).not.toContain(ticket);
    this.requests.push({ ticket, path, session, task: this.task, state: "open", until: this.now + 300 });
  }

  async answer(back, resolution, ttl_seconds) {
    const request = this.requests.at(-back);
    if (!request) return;
    const wide = {
      agent: "agent",
      workspace: this.harness.machine.project,
      action_types: ["fs.create"],
      resource: "*",
    };
    const scope = resolution === "allow_always" ? wide : undefined;
    const answering = this.harness.answer(request.ticket, resolution, { ttl_seconds, scope });
    if (request.state !== "open" || !this.#lasts(request)) return this.#isRefused(answering);
    const { grant } = await answering;
    Object.assign(request, { state: resolution, until: this.now + ttl_seconds });
    if (grant) this.grants.push({ ...request, id: grant.id, isOnce: resolution === "allow_once" });
  }

  async revoke(back) {
    const request = this.requests.at(-back);
    if (!request) return;
    const target = this.grants.find(({ ticket }) => ticket === request.ticket) ?? request;
    const revoking = (await this.harness.operator()).revoke(request.ticket);
    if (!this.#lasts(target)) return this.#isRefused(revoking);
    await revoking;
    target.until = 0;
    request.isTakenBack = request.state === "deny";
  }

  async switchTask() {
    if (this.task) await this.harness.endTask();
    else await this.harness.startTask({ id: `task-${this.tasks++}`, limits: { files_written: LIMIT } });
    this.#end((each) => each.state === "open" || (each.id && this.task && each.task === this.task));
    this.task = this.task ? null : { spent: 0 };
  }

  async revokeAll() {
    await this.harness.make(startPanic(this.harness.machine.project));
    this.#end((each) => each.state === "open" || each.id);
  }

  pass(seconds) {
    this.now += seconds;
    this.clocks.pass(seconds);
  }

  setClockBack(seconds) {
    this.clocks.set(-seconds);
  }

  restart() {
    return this.harness.restart();
  }

  async checkLists() {
    const operator = await this.harness.operator();
    const open = this.requests.filter((each) => each.state === "open" && this.#lasts(each));
    expect(operator.pending().map(({ approval }) => approval.ticket)).toEqual(open.map(({ ticket }) => ticket));
    const live = this.grants.filter((each) => this.#lasts(each));
    expect(operator.grants().map(({ grant }) => grant.id)).toEqual(live.map(({ id }) => id));
    expect(this.harness.spent()?.files_written).toBe(this.task?.spent);
  }

  /** In the end, the log shows each request and grant beginning once and ending once. Taking back a denial adds one. */
  async checkLog() {
    this.pass(86_400);
    await this.checkLists();
    const { store, machine } = this.harness;
    expect((await inspectLog(store, projectOf(machine.state, machine.project))).fault).toBeUndefined();
    const events = logOf(machine);
    const kindsOf = (test) => events.filter(test).map(({ kind }) => kind);
    for (const { ticket, isTakenBack } of this.requests) {
      const kinds = kindsOf(({ kind, payload }) => kind.startsWith("approval.") && payload.ticket === ticket);
      expect(kinds).toEqual(["approval.requested", ...Array(isTakenBack ? 2 : 1).fill("approval.resolved")]);
    }
    for (const { id, isOnce } of this.grants) {
      const life = kindsOf(({ kind, payload }) => kind.startsWith("grant.") && payload.grant === id).join(" ");
      expect(life.replaceAll("grant.", "")).toMatch(isOnce ? /^created (used|revoked)$/ : /^created (used )*revoked$/);
    }
  }

  #lasts({ until }) {
    return until > this.now;
  }

  #end(test) {
    for (const each of [...this.requests, ...this.grants]) if (test(each)) each.until = 0;
  }

  #isRefused(promise) {
    return expect(promise).rejects.toMatchObject({ code: "SHIIN-APR-0002" });
  }
}

const among = fc.constantFrom;
const step = (weight, name, ...args) => ({ weight, arbitrary: fc.tuple(fc.constant(name), ...args) });
const anyStep = fc.oneof(
  step(12, "attempt", among(PATHS[0], PATHS[0], ...PATHS), among("s", "s", "s", "t")),
  step(7, "answer", among(1, 1, 1, 2), among("allow_once", "allow_once", "allow_always", "deny"), among(60, 600)),
  step(2, "revoke", among(1, 2)),
  step(3, "pass", among(1, 59, 60, 300)),
  step(1, "setClockBack", among(30, 86_400)),
  step(1, "switchTask"),
  step(1, "revokeAll"),
  step(1, "restart"),
  step(1, "checkLists"),
);

fuzz(
  "requests, grants and limits behave as the model does",
  fc.array(anyStep, { minLength: 30, maxLength: 60 }),
  async (steps) => {
    const [clocks, harness] = [stopClocks(), await openHarness()];
    try {
      const model = new Model(harness, clocks);
      await model.attempt(PATHS[0], "s");
      for (const [name, ...args] of steps) await model[name](...args);
      await model.checkLists();
      await model.checkLog();
    } finally {
      await harness.close();
      harness.machine.remove();
    }
  },
  25,
);
