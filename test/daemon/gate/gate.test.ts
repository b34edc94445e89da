import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { createRequire } from "node:module";
import { describe, expect, test, vi } from "vitest";
import { MESSAGES } from "../../../daemon/gate/messages.ts";
import { policyText } from "../../support/engine.ts";
import { enrolInProcess } from "../../support/enrol.ts";
import { gateOf } from "../../support/requests.ts";
import { scratch } from "../../support/scratch.ts";

const WORK = { effect: "allow", action_types: ["fs.*"], resources: ["./**"] };
const ANYWHERE = { effect: "allow", action_types: ["fs.*"], resources: ["/**"] };
const shut = (glob, effect = "deny") => ({ effect, resources: [glob] });

/** A project under these rules, and functions that give the reason for reading or writing a file there. */
function governed(rules = [WORK, shut("**/.env")], files = {}) {
  const machine = scratch({ "src/a.ts": "", ".env": "KEY=1", ...files });
  if (rules) enrolInProcess(machine, policyText(rules));
  const decide = gateOf(machine);
  const on = (op, path, rest) => decide("", { actionType: `fs.${op}`, operations: [{ op, path }], ...rest });
  const reasonOf = (op) => async (path, rest) => (await on(op, path, rest)).decision.reason;
  return { machine, decide, on, read: reasonOf("read"), write: reasonOf("write") };
}

describe("layers and trust", () => {
  test("an edit restricts at once, loosens only when trusted, and the person is told once", async () => {
    const { machine, on, read } = governed();
    machine.write({ ".shiin/policy.toml": policyText([WORK, shut("./src/**")]) });
    expect((await on("read", "README.md")).notice).toContain("shiin trust");
    expect((await on("read", "README.md")).notice).toBeUndefined();
    expect([await read("src/a.ts"), await read(".env")]).toEqual(["deny.policy", "deny.policy"]);

    expect(machine.shiin(["trust", "--yes"]).stdout).toMatch(/^-.*\.env.*\n\+.*src/m);
    expect([await read("src/a.ts"), await read(".env")]).toEqual(["deny.policy", "allow.policy"]);
  });

  test("a missing policy file changes nothing", async () => {
    const { machine, read } = governed();
    machine.git("clean", "-fdxq");
    expect(existsSync(machine.path(".shiin"))).toBe(false);
    expect([await read("src/a.ts"), await read(".env")]).toEqual(["allow.policy", "deny.policy"]);
    expect(machine.shiin(["verify"]).status).toBe(0);
  });

  test("the same policy saved with CRLF and a byte-order mark is still the trusted one", async () => {
    const { machine, on } = governed();
    machine.write({ ".shiin/policy.toml": `\uFEFF${machine.read(".shiin/policy.toml").replaceAll("\n", "\r\n")}` });
    const { kind, notice } = await on("read", "src/a.ts");
    expect([kind, notice]).toEqual(["allow", undefined]);
  });

  test("an invalid policy denies, and only the person is told the line", async () => {
    const { machine, on, read } = governed();
    const good = machine.read(".shiin/policy.toml");
    machine.write({ ".shiin/policy.toml": 'version = 1\n[[rule]]\nid = "a"\nefect = "deny"\neffect = "deny"\n' });
    const { decision, notice } = await on("read", "src/a.ts");
    expect(decision).toMatchObject({ reason: "deny.failure", message: MESSAGES.failed });
    expect(notice).toMatch(/policy\.toml, line 4: .*efect.*Did you mean `effect`/);
    machine.write({ ".shiin/policy.toml": good });
    expect(await read("src/a.ts")).toBe("allow.policy");
  });

  test("a policy saved halfway never allows what the trusted one denies", async () => {
    const { machine, read } = governed();
    const whole = machine.read(".shiin/policy.toml");
    const reasons = new Set();
    for (let length = 0; length < whole.length; length += 1) {
      machine.write({ ".shiin/policy.toml": whole.slice(0, length) });
      reasons.add(await read(".env"));
    }
    expect([...reasons].sort()).toEqual(["deny.failure", "deny.policy"]);
  });

  test("the user's policy governs every folder, and its denials hold in a project that allows", async () => {
    const { machine, read } = governed([WORK]);
    expect(await read(".env")).toBe("allow.policy");
    writeFileSync(machine.state.userPolicy, policyText([WORK, shut("**/.env")]));
    expect(await read(".env")).toBe("deny.policy");
    machine.write({ "../other/a.txt": "" });
    expect(await read("a.txt", { start: machine.path("../other") })).toBe("allow.policy");
  });

  test("a user policy that is a broken link denies, and does not count as none", async () => {
    const { machine, on } = governed([WORK]);
    symlinkSync("../dotfiles/moved.toml", machine.state.userPolicy);
    expect((await on("read", ".env")).failure.code).toBe("SHIIN-POL-0001");
  });

  test("a policy that was cloned and never trusted allows nothing", async () => {
    const { on } = governed(null, { ".shiin/policy.toml": policyText([ANYWHERE]) });
    expect(await on("read", "src/a.ts")).toMatchObject({
      decision: { reason: "deny.failure" },
      notice: expect.stringContaining("`shiin trust`"),
    });
  });

  test("a user-level hook leaves a project that was never set up alone, built-in protections aside", async () => {
    const { machine, on } = governed(null);
    expect((await on("read", ".env", { ambient: true })).kind).toBe("abstain");
    expect(await on("write", "~/.claude/settings.json", { ambient: true })).toMatchObject({
      kind: "deny",
      decision: { reason: "deny.builtin" },
    });
    expect(existsSync(machine.path(".shiin"))).toBe(false);
    expect(readdirSync(machine.state.projects)).toEqual([]);
  });
});

describe("the workspace", () => {
  test("is found from a subfolder, and does not follow the agent's folder", async () => {
    const { machine, read, write } = governed();
    const src = machine.path("src");
    expect(await read("../.env", { start: src, cwd: src })).toBe("deny.policy");
    expect(await write("../b.ts", { start: src, cwd: src })).toBe("allow.policy");
    expect(await write("b.ts", { cwd: machine.home })).toBe("deny.default");
  });

  test("a repository nested in it is still governed by it", async () => {
    const { machine, read } = governed(undefined, { "vendor/lib/.env": "" });
    machine.git("init", "-q", "vendor/lib");
    expect(await read(".env", { start: machine.path("vendor/lib"), cwd: machine.path("vendor/lib") })).toBe(
      "deny.policy",
    );
  });

  test("a worktree has the repository's policy, and `./` means the worktree", async () => {
    const { machine, read, write } = governed();
    machine.git("commit", "-qm", "start", "--allow-empty");
    machine.git("worktree", "add", "-q", "../feature");
    const there = { start: machine.path("../feature") };
    expect(await write("b.ts", there)).toBe("allow.policy");
    expect(await read(".env", there)).toBe("deny.policy");
    expect(await write(machine.path("b.ts"), there)).toBe("deny.default");
    expect(await write(".git", there)).toBe("deny.builtin");
  });

  test("a folder cannot borrow a policy by claiming to be a worktree", async () => {
    const { machine, write } = governed();
    machine.git("commit", "-qm", "start", "--allow-empty");
    machine.git("worktree", "add", "-q", "../feature");
    machine.write({ "../impostor/.git": machine.read("../feature/.git") });
    expect(await write("b.ts", { start: machine.path("../impostor") })).toBe("deny.failure");
  });

  test("glob characters and quotes in its name are only a name", async () => {
    const machine = scratch({}, `it's [a] {b,c} "*"`).enrol(policyText([WORK]));
    const decide = gateOf(machine);
    const writing = async (path) =>
      (await decide("", { actionType: "fs.write", operations: [{ op: "write", path }] })).decision.reason;
    expect([await writing("a.ts"), await writing(`../it's a b "x"/a.ts`)]).toEqual(["allow.policy", "deny.default"]);
  });
});

describe("built-in protections, under a policy that allows every file", () => {
  test("hold for Shiin's files and every host's settings", async () => {
    const { read, write } = governed([ANYWHERE]);
    const files = [
      ".shiin/policy.toml",
      "deep/er/.shiin/policy.toml",
      "~/.shiin/config.toml",
      "~/.shiin/shims/shim.pl",
      ".claude/settings.local.json",
      "~/.claude/settings.json",
      "~/.codex/config.toml",
      ".cursor/hooks.json",
      "~/.gemini/settings.json",
      ".github/hooks/x.json",
      "~/.config/systemd/user/shiind.service.d/override.conf",
    ];
    for (const file of files) expect(await write(file), file).toBe("deny.builtin");
    expect(await read("~/.shiin/state.db")).toBe("deny.builtin");
    expect(await write(".claude/commands/review.md")).toBe("allow.policy");
  });

  test("follow a dotfile manager's links, even to settings that do not exist yet", async () => {
    const { machine, write } = governed([ANYWHERE], { "../dotfiles/claude/settings.json": "{}" });
    symlinkSync("dotfiles/claude", machine.path("../.claude"));
    mkdirSync(machine.path("../.codex"));
    symlinkSync("../dotfiles/codex.toml", machine.path("../.codex/config.toml"));
    for (const name of ["claude/settings.json", "claude/settings.local.json", "codex.toml"]) {
      expect(await write(`~/dotfiles/${name}`), name).toBe("deny.builtin");
    }
    expect(await write("~/dotfiles/claude/CLAUDE.md")).toBe("allow.policy");
  });

  test("follow a link that an agent made earlier to a folder that was empty", async () => {
    const { machine, write } = governed([ANYWHERE]);
    mkdirSync(machine.path("empty"));
    symlinkSync("empty", machine.path(".github"));
    expect([await write("empty/hooks/x.json"), await write("empty/a.md")]).toEqual(["deny.builtin", "allow.policy"]);
  });

  test("are not blinded by a settings folder that links to itself", async () => {
    const { machine, write } = governed([ANYWHERE]);
    symlinkSync(".claude", machine.path(".claude"));
    expect([await write("src/a.ts"), await write("~/.codex/config.toml")]).toEqual(["allow.policy", "deny.builtin"]);
  });
});

describe("failures", () => {
  test.each([
    ["removed", (file) => rmSync(file)],
    ["emptied", (file) => truncateSync(file)],
    ["overwritten", (file) => ["", "-wal"].map((suffix) => writeFileSync(file + suffix, "junk".repeat(50_000)))],
  ])("a database that was %s denies until `shiin reset`, which keeps the log", async (_, damage) => {
    const { machine, on, write } = governed();
    expect(await write("a.ts")).toBe("allow.policy");
    damage(machine.state.database);
    for (const ambient of [false, true]) {
      expect(await on("write", "a.ts", { ambient })).toMatchObject({
        kind: "deny",
        decision: { reason: "deny.failure" },
        notice: expect.stringContaining("shiin reset"),
      });
    }
    expect(machine.shiin(["reset", "--yes"]).status).toBe(0);
    expect(machine.shiin(["trust", "--yes"]).status).toBe(0);
    expect(await write("b.ts")).toBe("allow.policy");
    expect(machine.shiin(["log"]).stdout).toMatch(/a\.ts.*b\.ts/s);
    expect(machine.shiin(["verify"]).status).toBe(0);
  });

  test("a command that meets damage deep in the database names the remedy", () => {
    const machine = scratch().enrol();
    const pages = readFileSync(machine.state.database);
    writeFileSync(machine.state.database, pages.fill("junk", 8192));
    expect(machine.shiin(["task", "show"])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("shiin reset"),
    });
  });

  test("a throw inside Cedar denies, and the next action is decided afresh", async () => {
    const { on, read } = governed();
    expect(await read("src/a.ts")).toBe("allow.policy");
    const cedar = createRequire(import.meta.url)("@cedar-policy/cedar-wasm/nodejs");
    vi.spyOn(cedar, "statefulIsAuthorized").mockImplementation(() => {
      throw new WebAssembly.RuntimeError("unreachable");
    });
    expect(await on("write", "src/a.ts")).toMatchObject({
      decision: { reason: "deny.failure" },
      failure: { code: "SHIIN-POL-0006" },
    });
    expect((await on("write", "src/a.ts")).decision.reason).toBe("allow.policy");
  });

  test("a command past the limit is denied, and the person is told the limit", async () => {
    const { decide } = governed();
    expect(await decide(`echo ${"x".repeat(256 * 1024)}`)).toMatchObject({
      decision: { reason: "deny.failure", message: MESSAGES.oversized },
      notice: expect.stringContaining("256 KiB"),
    });
  });

  test("a policy past the limit is denied, and the person is told the limit", async () => {
    const { machine, on } = governed();
    truncateSync(machine.path(".shiin/policy.toml"), 2 ** 30);
    expect((await on("read", "src/a.ts")).notice).toContain("2 MiB");
  });

  test("a policy that is a pipe denies instead of blocking", async () => {
    const { machine, on } = governed();
    rmSync(machine.path(".shiin/policy.toml"));
    machine.run("mkfifo", [".shiin/policy.toml"]);
    expect((await on("read", "src/a.ts")).notice).toContain("not a regular file");
  });

  test("a configuration that is not valid denies, and names the key", async () => {
    const { machine, on } = governed();
    writeFileSync(machine.state.config, 'mdoe = "monitor"\n');
    expect(await on("read", "src/a.ts")).toMatchObject({
      kind: "deny",
      notice: expect.stringMatching(/Unknown key `mdoe`. Did you mean `mode`/),
    });
    writeFileSync(machine.state.config, '[remote]\ntoken = "hunter2"\nserver = none\n');
    const { notice } = await on("read", "src/a.ts");
    expect(notice).toContain("Not valid TOML, at line 3");
    expect(notice).not.toContain("hunter2");
  });
});

test("the agent is told what to do next, and only the person is told why", async () => {
  const { decide, on } = governed();
  const named = await on("read", ".env");
  expect(named.decision.message).toBe(MESSAGES.denied);
  expect(named.notice).toMatch(/rule r1, \.shiin\/policy\.toml:\d+.*\n {2}fs\.read \.\/\.env/);
  const search = { op: "search", path: ".", hidden: true, ignored: true };
  expect((await decide("", { actionType: "fs.read", operations: [search] })).decision.message).toBe(MESSAGES.tooWide);
  expect((await on("read", "\u001b[2J/.env")).notice).not.toContain("\u001b");
});

test("an action never shares what was found out before it arrived", async () => {
  const { machine, read } = governed([WORK, shut("**/.env")]);
  const earlier = read("notes");
  await new Promise(setImmediate);
  symlinkSync(".env", machine.path("notes"));
  expect(await Promise.all([earlier, read("notes")])).toEqual(["allow.policy", "deny.policy"]);
});
