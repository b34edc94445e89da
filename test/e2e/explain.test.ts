// `check`, `explain`, `simulate` and `policy suggest` answer as the hook would on this machine.
import { existsSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { enrolled, runShiin } from "../support/cli.ts";
import { setUp } from "../support/installed.ts";
import { gateOf } from "../support/requests.ts";
import { confinedTest } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";
import { confiningMachine } from "../support/stopped.ts";

const INLINE = "python3 -c 'print(1)'";
const json = async (machine, ...args) => JSON.parse((await runShiin(machine, ...args, "--json")).stdout);
const reasonOf = async (machine, ...more) => (await json(machine, "check", "--command", INLINE, ...more)).reason;

test("with no bubblewrap, inline code is held, and explain says why there is no sandbox", async () => {
  const machine = await enrolled(scratch());
  machine.env.PATH = machine.path("nothing");
  const { status, stdout } = await runShiin(machine, "explain", "--command", INLINE);
  expect(status).toBe(2);
  expect(stdout).toMatch(/\nsandbox +None\. (bubblewrap is not installed|Confinement needs Linux).*\n$/);
});

describe("where commands are confined", () => {
  confinedTest("check says so with no daemon, unless the sandbox is off, paused or left out", async () => {
    const machine = await enrolled(scratch());
    expect(await reasonOf(machine)).toBe("allow.confined");
    expect(await reasonOf(machine, "--no-sandbox")).toBe("pending.opaque");
    expect(existsSync(machine.state.socket)).toBe(false);
    for (const config of ["[confine]\nenabled = false\n", 'mode = "monitor"\n']) {
      machine.write({ "../.shiin/config.toml": config });
      expect(await reasonOf(machine), config).toBe("pending.opaque");
    }
  });

  confinedTest("it does not for an agent whose lines cannot be rewritten", async () => {
    const machine = await enrolled(scratch());
    for (const agent of ["cursor", "my-agent"])
      expect(await reasonOf(machine, "--agent", agent)).toBe("pending.opaque");
    expect(await reasonOf(setUp(machine))).toBe("allow.confined");
    const hooks = { PreToolUse: [{ matcher: "Bash", hooks: [{ type: "command", command: "my-rewriter" }] }] };
    machine.write({ ".claude/settings.json": JSON.stringify({ hooks }) });
    expect(await json(machine, "explain", "--command", INLINE)).toMatchObject({
      reason: "pending.opaque",
      sandbox: { inside: false, summary: expect.stringContaining("my-rewriter") },
    });
  });

  confinedTest("a running daemon's self-test counts, whatever this shell can find", async () => {
    const { machine } = await confiningMachine();
    machine.env.PATH = machine.path("nothing");
    expect(await reasonOf(machine)).toBe("allow.confined");

    const other = await enrolled(scratch());
    await other.startDaemon([], { PATH: other.path("nothing") });
    expect(await reasonOf(other)).toBe("pending.opaque");
  });

  confinedTest("explain prints the profile, which is what a command then finds", async () => {
    const policy = `version = 1\nextends = "standard"\n[confine]\nvariables = ["TEST_*"]
      [[rule]]\nid = "db"\neffect = "allow"\naction_types = ["net.connect"]\nhosts = ["localhost:5432"]
      [[rule]]\nid = "ads"\neffect = "deny"\nhosts = ["*.ads.test"]
      [[rule]]\nid = "private"\neffect = "deny"\nresources = ["./private/**"]
      [[rule]]\nid = "vendor"\neffect = "pending"\naction_types = ["fs.write"]\nresources = ["./vendor/**"]\n`;
    const files = { ".env": "KEY=hush", "private/a": "hush", "vendor/a": "", "../notes": "hush" };
    const { machine, exec } = await confiningMachine({ files, policy });
    Object.assign(machine.env, { API_TOKEN: "hush", TEST_TOKEN: "kept" });
    const before = machine.run("find", [machine.project]).stdout;

    const { sandbox } = await json(machine, "explain", "--command", INLINE);
    const inProject = (paths) =>
      paths.filter((path) => path.startsWith(machine.project)).map((path) => path.slice(machine.project.length));
    const { writable, read_only, hidden, masked, network, dropped_variables } = sandbox.profile;
    expect([writable, read_only, hidden, masked].map(inProject)).toEqual([
      [""],
      ["/.git", "/.shiin", "/vendor"],
      ["/private"],
      ["/.env"],
    ]);
    expect(hidden).toContain(machine.home);
    expect(network).toEqual({ open: ["$REGISTRIES", "localhost:5432"], restricted: ["*.ads.test"] });
    expect(dropped_variables).toEqual(["API_TOKEN", "SHIIN_SERVICE"]);

    const { stdout } = await runShiin(machine, "explain", "--command", INLINE);
    expect(stdout).toMatch(
      /sandbox +Inside the sandbox\.\n {2}writable +\.,.*read-only +the system, \.\/\.git.*masked +\.\/\.env.*unset +API_TOKEN/s,
    );
    expect(stdout).not.toContain("hush");
    expect(machine.run("find", [machine.project]).stdout).toBe(before);

    machine.write({ "look.sh": "cat .env private/a ~/notes; env; touch vendor/b made" });
    const looked = (await exec(["/bin/sh", "look.sh"])).stdout;
    expect([/hush/.test(looked), /TEST_TOKEN=kept/.test(looked)]).toEqual([false, true]);
    expect(["vendor/b", "made"].filter((name) => existsSync(machine.path(name)))).toEqual(["made"]);

    expect((await json(machine, "explain", "--command", "sudo ls")).sandbox).toEqual({
      inside: false,
      summary: "Outside the sandbox, the whole line: it asks for higher privileges.",
    });
  });

  confinedTest("simulate and suggest leave out what the sandbox makes needless", async () => {
    const machine = await enrolled(scratch());
    const call = (id) => ({
      cwd: machine.project,
      message: { content: [{ type: "tool_use", id, name: "Bash", input: { command: "acme fmt" } }] },
    });
    machine.write({ "../t.jsonl": ["1", "2"].map((id) => `${JSON.stringify(call(id))}\n`).join("") });
    expect(await json(machine, "simulate", "../t.jsonl")).toMatchObject({ confines: true, decisions: { allow: 2 } });
    expect(await json(machine, "simulate", "../t.jsonl", "--no-sandbox")).toMatchObject({ decisions: { pending: 2 } });

    const decide = gateOf(machine);
    for (const _ of [1, 2]) await decide("acme fmt", { host: { name: "claude-code" }, hold: "none" });
    for (const source of [["../t.jsonl"], []]) {
      expect((await json(machine, "policy", "suggest", ...source)).suggestions).toEqual([]);
      expect((await json(machine, "policy", "suggest", ...source, "--no-sandbox")).suggestions).toHaveLength(1);
    }
  });
});
