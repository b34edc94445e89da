import { appendFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { stampOf } from "../../../daemon/base/files.ts";
import { amendPolicy } from "../../../daemon/operator/amend.ts";
import { changePosture } from "../../../daemon/operator/extensions.ts";
import { hasPassphrase, setPassphrase } from "../../../daemon/operator/passphrase.ts";
import { openSession } from "../../../daemon/operator/session.ts";
import { setLatch } from "../../../daemon/state/panic.ts";
import { findHold } from "../../../daemon/store/holds.ts";
import { readPosture, savePosture } from "../../../daemon/store/posture.ts";
import { trustedPolicy } from "../../../daemon/store/trust.ts";
import { findWorkspace } from "../../../daemon/workspace/workspace.ts";
import { validate } from "../../../proto/validate.ts";
import { runShiin } from "../../support/cli.ts";
import { policyText } from "../../support/engine.ts";
import { logOf, openHarness, RULES, running, writing } from "../../support/gate.ts";

const POLICY = ".shiin/policy.toml";
const TEXT = policyText(RULES, { defaults: { decision: "pending" } });

async function open() {
  const harness = await openHarness({ [POLICY]: TEXT }, TEXT);
  await harness.submit(writing("a"));
  const shiin = (...args) => runShiin(harness.machine, ...args);
  const logIn = (folder) => findWorkspace(harness.store, folder).project.log;
  const breakLog = (folder = harness.machine.project) => appendFileSync(logIn(folder), "not an event\n");
  async function addProject(name) {
    const project = harness.machine.path(`../${name}`);
    harness.machine.write({ [`${project}/${POLICY}`]: TEXT });
    expect((await runShiin({ env: harness.machine.env, project }, "trust", "--yes")).status).toBe(0);
    return project;
  }
  return { harness, machine: harness.machine, shiin, logIn, breakLog, addProject };
}

test("each change has an event of its own kind, with its actor, which `log` and `verify` read", async () => {
  const { harness, machine, shiin } = await open();
  machine.write({ [POLICY]: `${TEXT}\n# edited\n` });
  await shiin("trust", "--yes");
  await harness.submit(running("acme build"));
  await shiin("allow", "--yes");
  const { grant } = await harness.answer(await harness.ticket(writing("held/a")));
  await (await harness.operator()).revoke(grant.id);
  const commands = ["task start work", "task end", "pause", "resume", "panic", "panic --lift", "reset --yes"];
  for (const command of [...commands, "trust --yes", "uninstall"]) {
    expect(await shiin(...command.split(" ")), command).toMatchObject({ status: 0, stderr: "" });
  }

  const events = logOf(machine).filter(({ payload }) => payload.actor);
  expect(events.map(({ kind, payload }) => `${kind} ${payload.actor.split(":")[0]}`)).toEqual([
    ...["policy.trusted cli", "policy.amended cli", "approval.resolved cli"],
    ...["approval.resolved credential", "grant.created credential", "grant.revoked credential"],
    ...["task.started cli", "task.ended cli"],
    ...["pause.started cli", "pause.ended cli", "panic.started cli", "panic.lifted cli"],
    ...["database.reset cli", "policy.trusted cli", "policy.untrusted cli"],
  ]);
  for (const event of events) validate("audit-event", event);
  const lines = (await shiin("log", "100", "--events")).stdout.split("\n");
  for (const { seq, kind, payload } of events) {
    expect(lines[seq - 1]).toMatch(new RegExp(`${kind} +\\S.*  \\[${payload.actor}\\]$`));
  }
  expect((await shiin("verify")).status).toBe(0);
});

describe("with a broken log", () => {
  const LOOSENING = {
    pause: { command: "pause", isRefused: writing(".env") },
    "task end": { before: "task start work --scope src/", command: "task end", isRefused: writing("a") },
    "panic --lift": { before: "panic", command: "panic --lift", isRefused: writing("a") },
    trust: { policy: policyText(RULES.slice(0, 2)), command: "trust --yes", isRefused: writing(".env") },
    allow: { held: running("acme build"), command: "allow --yes", isRefused: running("acme build") },
  };

  test.each(Object.keys(LOOSENING))("`shiin %s` changes nothing, and works after a repair", async (name) => {
    const { before, policy, held, command, isRefused } = LOOSENING[name];
    const { harness, machine, shiin, breakLog } = await open();
    if (before) await shiin(...before.split(" "));
    if (policy) machine.write({ [POLICY]: policy });
    if (held) await harness.submit(held);
    const text = machine.read(POLICY);
    const isLetThrough = async () => {
      const { decision } = await harness.submit(isRefused);
      const { payload } = logOf(machine).findLast(({ kind }) => kind === "decision.made");
      return decision.decision === "allow" || payload.monitored === true;
    };
    breakLog();
    expect(await shiin(...command.split(" "))).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("shiin audit repair"),
    });
    await shiin("audit", "repair");
    expect([await isLetThrough(), machine.read(POLICY)]).toEqual([false, text]);
    expect((await shiin(...command.split(" "))).status).toBe(0);
    expect(await isLetThrough()).toBe(true);
  });

  test("panic, resume, a denial and a revocation all stand, and say that they were not recorded", async () => {
    const { harness, shiin, breakLog } = await open();
    const tickets = [];
    for (const name of ["a", "b", "c"]) tickets.push(await harness.ticket(writing(`held/${name}`)));
    const [{ grant }] = [await harness.answer(tickets[0]), await harness.answer(tickets[1])];
    await shiin("pause");
    breakLog();
    const operator = await harness.operator();
    const unrecorded = expect.stringContaining("audit repair");
    expect(await operator.revoke(grant.id)).toEqual({ revoked: "grant", id: grant.id, unrecorded });
    expect(await harness.answer(tickets[2], "deny")).toMatchObject({ grant: null, unrecorded });
    expect(operator.grants()).toHaveLength(1);
    expect(await shiin("resume")).toEqual({ status: 0, stdout: "The pause has ended.\n", stderr: unrecorded });
    expect(await shiin("panic")).toMatchObject({ status: 0, stderr: unrecorded });
    expect([operator.grants(), await harness.reason(writing("a"))]).toEqual([[], "deny.builtin"]);
  });
});

test("a change to a session's posture is made only once it is recorded", async () => {
  const { harness, machine, shiin, breakLog } = await open();
  const reset = () => harness.make(changePosture(findWorkspace(harness.store, machine.project), "s", null));
  savePosture(harness.store, machine.project, "s", { document: {} });
  breakLog();
  await expect(reset()).rejects.toThrow("is broken");
  expect(readPosture(harness.store, machine.project, "s")).toEqual({ document: {} });
  await shiin("audit", "repair");
  await reset();
  expect(readPosture(harness.store, machine.project, "s")).toBeUndefined();
  expect((await shiin("log")).stdout).toMatch(/posture\.changed +session s starts afresh/);
});

test("a pause is recorded in every project, and another project's broken log does not stop it", async () => {
  const { shiin, logIn, breakLog, addProject } = await open();
  const [sound, broken] = [await addProject("sound"), await addProject("broken")];
  breakLog(broken);
  expect(await shiin("pause")).toMatchObject({ status: 0, stderr: expect.stringContaining(logIn(broken)) });
  expect(readFileSync(logIn(sound), "utf8")).toContain('"pause.started"');
});

test("lifting a panic revokes the grants that the panic itself could not", async () => {
  const { harness, machine, shiin } = await open();
  await harness.answer(await harness.ticket(writing("held/a")));
  setLatch(machine.state);
  await shiin("panic", "--lift");
  expect(await harness.reason(writing("held/a"))).toMatch(/^pending/);
});

describe("an `allow` that fails part of the way leaves no rule behind, and the log says so", () => {
  async function amend(harness, files) {
    const hold = findHold(harness.store, await harness.ticket(running("acme build")));
    const before = trustedPolicy(harness.store, hold.project);
    const amended = { ...before, digest: `sha256:${"1".repeat(64)}`, text: `${before.text}# rule\n` };
    const additions = files
      .map((file) => harness.machine.path(file))
      .map((file) => ({ file, text: "# rule\n", stamp: stampOf(file) }));
    const change = amendPolicy(
      {
        project: hold.project,
        layer: "workspace",
        ruleIds: ["rule"],
        previous: before.digest,
        amended,
        additions,
        snapshots: new Map(),
      },
      hold,
    );
    await expect(harness.make(change)).rejects.toThrow(/EISDIR|full/);
    expect([harness.machine.read(POLICY), trustedPolicy(harness.store, hold.project)]).toEqual([before.text, before]);
    const kinds = logOf(harness.machine).map(({ kind }) => kind);
    expect(kinds.slice(-2)).toEqual(["policy.amended", "change.failed"]);
  }

  test("when a second file cannot be written", async () => amend((await open()).harness, [POLICY, ".shiin"]));

  test("when the database cannot commit", async () => {
    const { harness, machine } = await open();
    const { store } = harness;
    const run = store.run.bind(store);
    vi.spyOn(store, "run").mockImplementation((sql, ...rest) => {
      if (sql === "COMMIT" && machine.read(POLICY).endsWith("# rule\n")) throw new Error("database or disk is full");
      return run(sql, ...rest);
    });
    await amend(harness, [POLICY]);
  });
});

describe("`shiin reset` lists the projects", () => {
  test.each([
    ["sound", () => {}],
    ["damaged", (file) => writeFileSync(file, "junk".repeat(4096))],
    ["missing", rmSync],
  ])("when the database is %s", async (_, damage) => {
    const { harness, machine, shiin } = await open();
    const other = machine.path("../other");
    machine.write({ [`${other}/${POLICY}`]: TEXT });
    expect(machine.shiin(["trust", "--yes"], { cwd: other }).status).toBe(0);
    await harness.close();
    damage(machine.state.database);
    const { status, stdout } = await shiin("reset", "--yes");
    expect([status, stdout.match(/(?<=^ {2}).+/gm)]).toEqual([0, [other, machine.project]]);
    expect(logOf(machine).filter(({ kind }) => kind === "database.reset")).toHaveLength(1);
  });
});

describe("a forgotten passphrase", () => {
  async function forgetful() {
    const opened = await open();
    await opened.harness.make(await setPassphrase(opened.machine.project, "the forgotten one"));
    return opened;
  }

  test("can be replaced, which keeps trust and ends every request and grant", async () => {
    const { harness, machine } = await forgetful();
    await harness.answer(await harness.ticket(writing("held/a")));
    await harness.ticket(writing("held/b"));
    await harness.make(await setPassphrase(machine.project, "a new passphrase", { forgotten: true }));
    const operator = await openSession(harness, "a new passphrase", new AbortController().signal);
    expect([operator.pending(), operator.grants(), await harness.reason(writing("a"))]).toEqual([
      [],
      [],
      "allow.policy",
    ]);
    expect(logOf(machine).findLast(({ kind }) => kind === "passphrase.set").payload.forgotten).toBe(true);
  });

  test("cannot be replaced by an agent, even in a pause, or without a terminal", async () => {
    const { harness, machine, shiin } = await forgetful();
    await shiin("pause");
    for (const command of ["shiin passphrase --forgot", "script -qc 'shiin passphrase --forgot' /dev/null"]) {
      expect(await harness.reason(running(command)), command).toBe("deny.builtin");
    }
    const piped = machine.shiin(["passphrase", "--forgot"], { input: "y\nan agent's own\nan agent's own\n" });
    expect(piped).toMatchObject({ status: 1, stderr: expect.stringContaining("your own terminal") });
    expect(hasPassphrase(harness.store)).toBe(true);
    await openSession(harness, "the forgotten one", new AbortController().signal);
  });
});
