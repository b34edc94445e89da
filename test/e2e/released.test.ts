// What release 0.1.0 stored must open and work in every later one. ops/released/record.ts says how the state was made.
// The tests share one machine and run in order, as the first minutes after an upgrade.
import { mkdirSync, readdirSync, realpathSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { INSTALL_DIR } from "../../daemon/base/install.ts";
import { ARCHIVE, PASSPHRASE, ReleasedMachine } from "../../ops/released/machine.ts";
import { filesContaining } from "../support/files.ts";
import { connectTo } from "../support/requests.ts";

// On macOS the state's folder is really /private/tmp, which is not the path that was signed.
describe.skipIf(realpathSync("/tmp") !== "/tmp")("state written by 0.1.0", () => {
  let machine;
  let tickets;
  let oldLog;
  let oldEvidence;

  beforeAll(async () => {
    machine = await ReleasedMachine.take();
    expect(machine.run("tar", ["-xzmf", ARCHIVE, "--no-same-owner", "-C", machine.dir]).stderr).toBe("");
    symlinkSync(INSTALL_DIR, machine.install);
    mkdirSync(dirname(machine.node), { recursive: true });
    symlinkSync(process.execPath, machine.node);
    const recorded = JSON.parse(machine.read("../recorded.json"));
    tickets = recorded.tickets;
    oldLog = machine.read(".shiin/audit.jsonl");
    oldEvidence = readdirSync(machine.path(".shiin/evidence"));
    machine.setClock(recorded.time + 1000);
    await machine.startDaemon();
  }, 600_000);
  afterAll(() => machine?.remove());

  function shiin(...args) {
    const ran = machine.shiin(args);
    expect(ran.status, ran.stdout + ran.stderr).toBe(0);
    return ran.stdout;
  }
  const operator = (method, params = {}) => connectTo(machine).call(method, { credential: PASSPHRASE, ...params });

  /** What the old hook line and the old shim tell the host. */
  function decide(command) {
    const { status, stderr } = machine.hook(command);
    if (status === 0) return "allow";
    if (/could not/.test(stderr)) return stderr;
    return /t-[\da-f]{12}/.test(stderr) ? "hold" : "deny";
  }

  test("the passphrase opens the open holds and the grants, and a hold can be answered", async () => {
    await expect(operator("shiin.pending", { credential: "another one" })).rejects.toThrow(/passphrase/);
    const open = [tickets["acme login --password planted-password"], tickets["acme open"], tickets["acme last"]];
    expect((await operator("shiin.pending")).map(({ approval }) => approval.ticket).sort()).toEqual(open.sort());
    expect(await operator("shiin.grants")).toHaveLength(2);
    await operator("shiin.approve.resolve", { ticket: tickets["acme open"], resolution: "allow_once" });
    expect(await operator("shiin.grants")).toHaveLength(3);
  });

  test("a held command's password is gone from every file, and the approver still sees it", async () => {
    expect(filesContaining(machine.state.dir, "planted-password")).toEqual([]);
    const commands = (await operator("shiin.pending")).map(({ command }) => command);
    expect(commands).toContain("acme login --password planted-password");
  });

  test("the log, the checkpoint and the receipts verify", () => {
    expect(shiin("verify")).toMatch(/intact.*checkpoint.*matches/s);
    const receipt = oldEvidence.find((name) => name.endsWith(".receipt.json"));
    for (const name of ["", "checkpoint.json", receipt]) shiin("verify", join(".shiin/evidence", name));
  });

  test("every replay input gives its old decision, under both keys", () => {
    const count = oldEvidence.filter((name) => name.endsWith(".replay.json")).length;
    expect(count).toBeGreaterThan(10);
    expect(JSON.parse(shiin("replay", "--since", "1d", "--json"))).toMatchObject({ replayed: count, changed: 0 });
  });

  test("reports read the old events and holds", () => {
    expect(shiin("why", tickets["acme denied"])).toMatch(/shell.exec acme.*was denied/s);
    expect(shiin("log", "--since", "1d", "--decision", "deny")).toContain(".env");
    expect(shiin("stats")).toContain("acme");
  });

  test("the task goes on, with what it had used", () => {
    expect(shiin("task", "show")).toMatch(/Fix the login bug.*^writes +1 of 5$/ms);
    expect([decide("touch src/b.js"), decide("touch outside.js")]).toEqual(["allow", "deny"]);
    expect(shiin("task", "show")).toMatch(/^writes +2 of 5$/m);
  });

  test("the trusted policy decides, with the rule that `shiin allow` added", () => {
    expect(["git status", "acme build", "cat .env"].map(decide)).toEqual(["allow", "allow", "deny"]);
    expect(shiin("trust", "--yes")).toContain("already trusted");
  });

  test("a spent grant stays spent, and the other answers stand while their policy snapshot does", () => {
    const commands = ["acme spent", "acme scoped", "acme unspent", "acme unspent", "acme open", "acme denied"];
    const decisions = commands.map(decide);
    // The snapshot covers the built-in protections, so a release that changes those asks again.
    const lastSnapshot = (log) => log.match(/"policy_snapshot":"[^"]+"/g).at(-1);
    const isSame = lastSnapshot(machine.read(".shiin/audit.jsonl")) === lastSnapshot(oldLog);
    if (isSame) expect(decisions).toEqual(["hold", "allow", "allow", "hold", "allow", "deny"]);
    else expect(decisions).toEqual(["hold", "hold", "hold", "hold", "hold", expect.stringMatching(/^(hold|deny)$/)]);
  });

  test("`shiin allow` makes a rule from an old hold", () => {
    expect(shiin("allow", tickets["acme last"], "--yes")).toContain('"acme last"');
    expect(decide("acme last")).toBe("allow");
  });

  test("new events continue the old chain, and setup replaces the old hook", () => {
    expect(machine.read(".shiin/audit.jsonl").slice(0, oldLog.length)).toBe(oldLog);
    shiin("verify");
    shiin("verify", ".shiin/evidence");
    shiin("setup", "--host", "claude-code", "--yes");
    expect(JSON.parse(machine.read("../.claude/settings.json")).hooks.PreToolUse).toHaveLength(1);
    expect(["acme build", "cat .env"].map(decide)).toEqual(["allow", "deny"]);
  });
});
