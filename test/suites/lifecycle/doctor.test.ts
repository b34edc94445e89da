import { appendFileSync, rmSync, writeFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Scratch } from "../../../ops/scratch.ts";
import { callHook, follow, pathWith, SETUP, setUp, troubles } from "../../support/installed.ts";
import { canConfine } from "../../support/sandbox.ts";
import { scratch } from "../../support/scratch.ts";

const SETTINGS = "../.claude/settings.json";

const pidOf = (machine) => Number(machine.read(machine.state.pidFile));
const edit = (machine, file, from, to) => machine.write({ [file]: machine.read(file).replace(from, to) });

const SANDBOX_FAULTS = [
  {
    fault: "a hook line that confines nothing",
    cause: (m) => edit(m, SETTINGS, " --confine", ""),
    found: /^warning claude-code .*not confined.*outdated/,
  },
  {
    fault: "a host's own sandbox, turned on since",
    cause: (m) => m.write({ ".claude/settings.local.json": '{"sandbox": {"enabled": true}}' }),
    found: /^warning claude-code .*not confined.*own sandbox/,
  },
];

// Each is mended by the commands in its remedy, or else by `byHand`, which does what the remedy says.
const FAULTS = [
  {
    fault: "a daemon that died",
    cause: (m) => process.kill(pidOf(m), "SIGKILL"),
    found: /^problem daemon .*not running/,
  },
  { fault: "a project that is not enrolled", cause: (m) => m.shiin(["uninstall"]), found: /^problem policy/ },
  {
    fault: "an edit that is not trusted",
    cause: (m) => edit(m, ".shiin/policy.toml", '"pending"', '"deny"'),
    found: /^warning trust/,
  },
  {
    fault: "a policy that is not valid",
    cause: (m) => edit(m, ".shiin/policy.toml", "version = 1", "verzion = 1"),
    found: /^problem policy .*line \d+/,
    byHand: (m) => edit(m, ".shiin/policy.toml", "verzion = 1", "version = 1"),
  },
  { fault: "a hook that was removed", cause: (m) => m.write({ [SETTINGS]: "{}" }), found: /^problem hooks/ },
  {
    fault: "a hook that a project switches off",
    cause: (m) => m.write({ ".claude/settings.local.json": '{"disableAllHooks": true}' }),
    found: /^problem claude-code .*settings\.local\.json.*disableAllHooks/,
    byHand: (m) => m.write({ ".claude/settings.local.json": "{}" }),
  },
  {
    fault: "a hook that lets everything through",
    cause: (m) => edit(m, SETTINGS, "LC_ALL=C", "true"),
    found: /^problem claude-code .*let a forbidden command through/,
  },
  ...(canConfine ? SANDBOX_FAULTS : []),
  { fault: "a missing shim", cause: (m) => rmSync(m.state.shims, { recursive: true }), found: /^warning shim/ },
  {
    fault: "a daemon that nothing would start",
    cause: (m) => edit(m, SETTINGS, process.execPath, "/removed/node"),
    found: /^warning reboot/,
  },
  {
    fault: "an altered log",
    cause: (m) => edit(m, ".shiin/audit.jsonl", "claude-code", "clause-code"),
    found: /^problem audit log .*broken/,
  },
  { fault: "panic", cause: (m) => m.shiin(["panic"]), found: /^problem mode Panic/ },
  { fault: "a pause", cause: (m) => m.shiin(["pause", "10"]), found: /^warning mode Paused until/ },
  {
    fault: "monitor mode",
    cause: (m) => writeFileSync(m.state.config, 'mode = "monitor"\n'),
    found: /^warning mode Monitor/,
    byHand: (m) => writeFileSync(m.state.config, 'mode = "enforce"\n'),
  },
  {
    fault: "evidence without keys",
    cause: (m) => appendFileSync(m.state.config, '[evidence]\nenabled = true\nkey_store = "file"\n'),
    found: /^problem evidence/,
  },
  { fault: "a lost database", cause: (m) => rmSync(m.state.database), found: /^problem database/ },
];

describe("on one machine", () => {
  let machine;
  beforeAll(() => {
    machine = new Scratch({ ".env": "KEY=1\n" });
    setUp(machine);
  });
  afterAll(() => machine.remove());

  test("all is well, and the agent's last refusal is still the one to explain", () => {
    callHook(machine, "cat .env");
    const ran = machine.shiin(["doctor"]);
    expect(ran).toMatchObject({ status: 0, stderr: "" });
    expect(ran.stdout).toMatch(
      canConfine ? /\nenforcement +L3 .* on Claude Code; L1\s/ : /\nenforcement +L1 cooperative\n/,
    );
    expect(ran.stdout).toContain("protection survives it");
    expect(machine.shiin(["why"]).stdout).toContain(".env");
  });

  test.each(FAULTS)("finds $fault, and its remedy works", ({ cause, found, byHand }) => {
    cause(machine);
    const ran = machine.shiin(["doctor", "--json"]);
    const all = troubles(ran);
    const [{ status, topic, message, remedy }] = all;
    expect(`${status} ${topic} ${message}`).toMatch(found);
    expect(ran.status).toBe(all.some((finding) => finding.status === "problem") ? 1 : 0);

    if (byHand) byHand(machine);
    else follow(machine, remedy);
    expect(troubles(machine.shiin(["doctor", "--json"]))).toEqual([]);
  });
});

test("without bubblewrap, setup and doctor name the remedy, and claim no more than L1", () => {
  const machine = scratch();
  machine.env.PATH = pathWith(machine, "git", "perl");
  for (const { status, stdout } of [machine.shiin(SETUP), machine.shiin(["doctor"])]) {
    expect([status, stdout]).toEqual([0, expect.stringMatching(/\nenforcement +L1 cooperative\n/)]);
    if (process.platform === "linux") expect(stdout.replace(/\s+/g, " ")).toContain("sudo apt install bubblewrap");
  }
});

test("before any setup it says so, and leaves no trace", () => {
  const machine = scratch();
  const ran = machine.shiin(["doctor"]);
  expect(ran).toMatchObject({ status: 1, stdout: expect.stringContaining("Run `shiin setup`.") });
  expect(machine.run("ls", ["-A", machine.home]).stdout).not.toContain(".shiin");
});
