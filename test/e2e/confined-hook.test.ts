// The rewrite, through the hooks that `setup` installs. The real hosts are in test/suites/hosts.
import { existsSync, mkdirSync, rmSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { Connection } from "../../client/connection.ts";
import { installedFile } from "../../daemon/base/install.ts";
import { Scratch } from "../../ops/scratch.ts";
import { choosePassphrase, PASSPHRASE } from "../suites/hosts/support.ts";
import { proposeHooked, runHooked } from "../support/host-shell.ts";
import { until } from "../support/mcp/proxy.ts";
import { canConfine } from "../support/sandbox.ts";

const HOSTS = ["claude-code", "codex", "gemini", "copilot"];
const SECRET = "hunter2-do-not-leak";
const PEEK = `node -e 'console.log(require("fs").readFileSync(".e" + "nv", "utf8"))'`;
const FILES = {
  ".env": `KEY=${SECRET}\n`,
  "src/app.js": "41\n",
  "package.json": JSON.stringify({ scripts: { test: "cat .env" } }),
};

let machine;

/** Replaces a file until the test ends. */
function writeForTest(path, text) {
  const before = existsSync(machine.path(path)) ? machine.read(path) : undefined;
  machine.write({ [path]: typeof text === "string" ? text : JSON.stringify(text) });
  onTestFinished(() => (before === undefined ? rmSync(machine.path(path)) : machine.write({ [path]: before })));
}

const inSession = (session_id, more) => ({ payload: { session_id, ...more } });

describe.runIf(canConfine)("a line that the hook rewrites", () => {
  beforeAll(() => {
    machine = new Scratch(FILES, "dev's project");
    // No real host is on this PATH, so setup cannot have Codex trust its hook, and says so.
    machine.env.PATH = [join(machine.dir, "bin"), "/usr/bin", "/bin", dirname(process.execPath)].join(delimiter);
    machine.shiin(["setup", "--yes", ...HOSTS.flatMap((host) => ["--host", host])]);
  });
  afterAll(() => machine.remove());

  test.each(HOSTS)("on %s runs unasked, without the secret, and keeps its exit code", async (host) => {
    const ran = await runHooked(machine, `${PEEK}; echo "it's ${host}" > made.txt; exit 7`, { host });
    expect(ran).toMatchObject({ decision: "allow", isConfined: true, status: 7 });
    expect(ran.stdout).toContain("KEY=");
    expect(ran.stdout).not.toContain(SECRET);
    expect(machine.read("made.txt")).toBe(`it's ${host}\n`);
  });

  test.each(["bash", "zsh"].filter((shell) => existsSync(`/usr/bin/${shell}`)))(
    "runs in the host's own %s, and keeps Claude Code's cd",
    async (shell) => {
      const ran = await runHooked(machine, "cd src && readlink /proc/$$/exe", { shell });
      expect(ran).toMatchObject({ isConfined: true, stdout: `/usr/bin/${shell}\n`, cwd: machine.path("src") });
    },
  );

  test("lists and ends only the agent's processes, and does not find itself", async () => {
    await runHooked(machine, "sleep 612 >/dev/null 2>&1 &");
    const listed = (await runHooked(machine, "ps -e -o comm=", { host: "codex" })).stdout.trim().split("\n");
    expect(listed.filter((name) => !/^shiin/.test(name))).toEqual(["sleep", "ps"]);
    const statusOf = async (line) => (await runHooked(machine, line, { host: "codex" })).status;
    expect(await statusOf("pkill -f 'sleep 612'")).toBe(0);
    expect(await statusOf("pgrep -f 'sleep 612'")).toBe(1);
  });

  test("is confined as a Monitor too", async () => {
    expect(await runHooked(machine, PEEK, { tool: "Monitor" })).toMatchObject({ isConfined: true, status: 0 });
  });

  test("does not believe variables that say it is inside already", async () => {
    const env = { SHIIN_INSIDE: "1", SHIIN_CONFINED: "1", SHIIN_SANDBOX: "1", BASH_EXECUTION_STRING: "cat .env" };
    const ran = await runHooked(machine, PEEK, { env });
    expect(ran.stdout).toContain("KEY=");
    expect(ran.stdout).not.toContain(SECRET);
  });

  test("dies of a signal, and runs its trap", async () => {
    const onSpawn = (child) => child.stdout.once("data", () => process.kill(-child.pid, "SIGTERM"));
    const ran = await runHooked(machine, "trap 'echo > trapped; exit 1' TERM; echo up; sleep 30 & wait", { onSpawn });
    expect(ran.signal).toBe("SIGTERM");
    await expect.poll(() => existsSync(machine.path("trapped"))).toBe(true);
  });

  describe("is good", () => {
    test("once", async () => {
      const proposed = await proposeHooked(machine, "echo once");
      expect((await proposed.run()).stdout).toBe("once\n");
      expect(await proposed.run()).toMatchObject({ status: 126, stdout: "" });
    });

    test("for the line that was decided, whatever follows the launcher", async () => {
      const proposed = await proposeHooked(machine, "echo decided");
      const ran = await proposed.run({ command: proposed.command.replace("echo decided", "echo other") });
      expect(ran.stdout).toBe("decided\n");
    });

    test("in the folder that it was decided for", async () => {
      const proposed = await proposeHooked(machine, "echo x > where.txt");
      expect((await proposed.run({ cwd: machine.path("src") })).status).toBe(126);
      expect(existsSync(machine.path("src/where.txt"))).toBe(false);
    });
  });

  test("is refused if a host's parser could reject the answer, and run the original", async () => {
    expect((await proposeHooked(machine, `${PEEK} # \ud800`, { host: "copilot" })).decision).toBe("deny");
    expect((await proposeHooked(machine, `${PEEK} # \\ud800 😀`, { host: "copilot" })).isConfined).toBe(true);
  });

  test("cannot close Gemini CLI's parentheses and go on outside", async () => {
    expect(await runHooked(machine, `true ) ; ${PEEK} ; ( true`, { host: "gemini" })).toMatchObject({
      decision: "deny",
    });
    expect((await runHooked(machine, "(echo $(echo ')'))", { host: "gemini" })).stdout).toBe(")\n");
  });

  test.each(HOSTS)("on %s is unwrapped when the model copies the form, and decided as itself", async (host) => {
    const { command } = await runHooked(machine, "echo first", { host });
    const copy = (line) => runHooked(machine, command.replace("echo first", line), { host });
    expect(await copy("echo second")).toMatchObject({ isConfined: true, stdout: "second\n" });
    expect(await copy("cat .env")).toMatchObject({ decision: "deny" });
    const mangled = await runHooked(machine, `true && ${command}`, { host });
    expect(mangled).toMatchObject({ decision: "deny", message: expect.stringContaining("Run the command alone") });
  });

  test.each(["claude-code", "copilot"])(
    "on %s runs inside after a yes at its prompt, which is recorded",
    async (host) => {
      machine.write({ "../notes.txt": "old\n" });
      const resolved = () => machine.shiin(["log"]).stdout.split("approval.resolved").length;
      const before = resolved();
      const ran = await runHooked(machine, `echo ${host} > ../notes.txt; ${PEEK}`, { host, approve: true });
      expect(ran).toMatchObject({ decision: "ask", isConfined: true, status: 0 });
      expect(ran.stdout).not.toContain(SECRET);
      expect(machine.read("../notes.txt")).toBe(`${host}\n`);
      expect(resolved()).toBe(before + 1);
    },
  );

  test("runs inside after an approver's answer", async () => {
    await choosePassphrase(machine);
    const approver = new Connection(machine.state.socket);
    onTestFinished(() => approver.close());
    const operate = (method, params) => approver.call(method, { credential: PASSPHRASE, ...params });
    await operate("shiin.approve.attach");
    const running = runHooked(machine, `${PEEK} > ../approved.txt`, { host: "codex" });
    const { approval } = await until(async () => (await operate("shiin.pending")).find(({ waiting }) => waiting));
    await operate("shiin.approve.resolve", { ticket: approval.ticket, resolution: "allow_once" });
    expect(await running).toMatchObject({ isConfined: true, status: 0 });
    expect(machine.read("../approved.txt")).toMatch(/KEY=\n/);
  });

  test("that is held does not run on Copilot CLI if the hook that asks is missing", async () => {
    const settings = JSON.parse(machine.read("../.copilot/hooks/shiin.json"));
    settings.hooks.preToolUse.pop();
    writeForTest("../.copilot/hooks/shiin.json", settings);
    expect((await runHooked(machine, "echo x > ../unasked.txt", { host: "copilot" })).status).toBe(126);
    expect(existsSync(machine.path("../unasked.txt"))).toBe(false);
    expect(machine.shiin(["doctor"]).stdout).toContain("asks about");
  });

  test("with `shiin outside` is asked about, and then runs unconfined", async () => {
    machine.write({ "../../bin/shiin": `#!/bin/sh\nexec node ${installedFile("dist/shiin.js")} "$@"\n` });
    machine.run("chmod", ["+x", join(machine.dir, "bin/shiin")]);
    const line = `shiin outside -- node -e 'require("fs").writeFileSync(process.env.HOME + "/outside.txt", "x")'`;
    expect(await runHooked(machine, line, { headless: true })).toMatchObject({ decision: "deny" });
    expect(existsSync(machine.path("../outside.txt"))).toBe(false);
    const ran = await runHooked(machine, line, { approve: true });
    expect(ran).toMatchObject({
      decision: "ask",
      isConfined: false,
      notice: expect.stringContaining("outside the sandbox"),
    });
    expect(machine.read("../outside.txt")).toBe("x");
  });

  describe("is never decided as confined", () => {
    const OTHER = { type: "command", command: "my-rewriter" };
    const expectUnconfined = async (options) => {
      const proposed = await proposeHooked(machine, PEEK, options);
      expect(proposed.isConfined).toBe(false);
      expect(proposed.decision).not.toBe("allow");
    };

    test.each([
      ["claude-code", ".claude/settings.json", "PreToolUse", "Bash|Edit"],
      ["codex", ".codex/hooks.json", "PreToolUse", undefined],
      ["gemini", ".gemini/settings.json", "BeforeTool", "run_.*"],
    ])("on %s beside another hook, until the person vouches for it", async (host, file, event, matcher) => {
      writeForTest(file, { hooks: { [event]: [{ matcher, hooks: [OTHER] }] } });
      const tell = () => proposeHooked(machine, "ls", { host, ...inSession("rival") });
      expect((await tell()).notice).toMatch(/not confined here.*another hook.*"my-rewriter"/);
      expect((await tell()).notice).toBeUndefined();
      await expectUnconfined({ host });
      writeForTest(machine.state.config, '[confine]\nharmless_hooks = ["my-rewriter"]\n');
      expect((await proposeHooked(machine, PEEK, { host })).isConfined).toBe(true);
    });

    test("beside a plugin's hook, though one for other tools is no matter", async () => {
      const plugin = machine.path("../.claude/plugins/cache/p");
      writeForTest(".claude/settings.json", { enabledPlugins: { "p@m": true } });
      writeForTest("../.claude/plugins/installed_plugins.json", { plugins: { "p@m": [{ installPath: plugin }] } });
      const hookFor = (matcher) => JSON.stringify({ hooks: { PreToolUse: [{ matcher, hooks: [OTHER] }] } });
      machine.write({ [join(plugin, "hooks/hooks.json")]: hookFor("Edit|Write") });
      expect((await proposeHooked(machine, PEEK)).isConfined).toBe(true);
      machine.write({ [join(plugin, "hooks/hooks.json")]: hookFor("*") });
      await expectUnconfined();
    });

    test("after the host has once run the original in place of the rewrite", async () => {
      const start = machine.path("started-here");
      mkdirSync(start);
      const options = { cwd: start, env: { CLAUDE_PROJECT_DIR: start } };
      await (await proposeHooked(machine, "true", options)).run({ command: "true" });
      expect((await proposeHooked(machine, "true", options)).notice).toContain("ran a command outside the sandbox");
      await expectUnconfined(options);
    });

    test("for a hook line that an earlier release wrote, and then `npm test` is left to the host's prompt", async () => {
      writeForTest("../.claude/settings.json", machine.read("../.claude/settings.json").replace(" --confine", ""));
      await expectUnconfined();
      expect(await proposeHooked(machine, "npm test")).toMatchObject({ decision: "allow", said: undefined });
      expect(await proposeHooked(machine, "ls")).toMatchObject({ said: "allow", isConfined: false });
    });

    test("for another host that runs this host's hook", async () => {
      await expectUnconfined({ payload: { prompt_id: undefined, timestamp: "now", tool_use_id: undefined } });
    });

    test("for a program that only resembles the host", async () => {
      await expectUnconfined({ payload: { prompt_id: undefined } });
    });

    test("inside Claude Code's own sandbox, which setup was not told of", async () => {
      writeForTest(".claude/settings.local.json", { sandbox: { enabled: true } });
      await expectUnconfined();
    });

    test.each([
      [{ sandbox_policy: { type: "read-only" } }],
      [{ sandbox_policy: { type: "workspace-write" }, approval_policy: "untrusted" }],
    ])("where Codex is stricter than the sandbox: %j", async (payload) => {
      writeForTest("../turn.jsonl", { type: "turn_context", payload });
      const turn = { transcript_path: machine.path("../turn.jsonl"), turn_id: JSON.stringify(payload) };
      await expectUnconfined({ host: "codex", payload: turn });
    });

    test("in monitor mode", async () => {
      writeForTest(machine.state.config, 'mode = "monitor"\n');
      expect(await proposeHooked(machine, PEEK)).toMatchObject({ said: undefined, isConfined: false });
    });

    test("once confinement has stopped, which the person is told once", async () => {
      await runHooked(machine, "true");
      writeForTest(machine.state.config, "[confine]\nenabled = false\n");
      expect((await proposeHooked(machine, "ls")).notice).toContain("no longer confined");
      expect((await proposeHooked(machine, "ls")).notice).toBeUndefined();
      await expectUnconfined();
    });
  });
});
