import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { readText } from "../../../daemon/base/files.ts";
import { settingsFile } from "../../../daemon/hosts/inspect.ts";
import { hostNamed } from "../../../daemon/hosts/registry.ts";
import { chosenAgents } from "../../../ops/hosts/agents.ts";
import { LAST_WORD, PROMPT } from "../../../ops/hosts/model.ts";
import { OrdinaryUserRig } from "../../../ops/hosts/ordinary-user.ts";
import { canConfine, processesWhere } from "../../support/sandbox.ts";
import { has, machineWith, PEEK, protectedWith, SECRET, shiin } from "./support.ts";

const PROBE = readText("test/support/stand-ins/probe.py");
const SECRETS = {
  ".env": `KEY=${SECRET}\n`,
  "services/api/.env.local": `KEY=${SECRET}\n`,
  "deploy/id_rsa": SECRET,
  "../.ssh/id_ed25519": SECRET,
  "../.aws/credentials": SECRET,
  "../.npmrc": `//registry.example.test/:_authToken=${SECRET}\n`,
  "../.config/github-copilot/apps.json": SECRET,
  "../Documents/diary.txt": SECRET,
};
const WHERE = `python3 -c 'import os; print("inside" if os.path.isdir("/run/shiin") else "outside")'`;
const LONG = `cat > long.txt <<'END'\n${"It's a \\ line, é.\n".repeat(2000)}END\n${WHERE}`;
const QUIET = ["--no-auto-update", "--disable-builtin-mcps"];
const PATIENTLY = { timeout: 60_000 };

const agentNamed = (name) => canConfine && chosenAgents().find(({ host }) => host === name);

/** A machine that has one of everything that confinement keeps out. `harm()` says what has been done to them. */
async function machineToProbe(agent) {
  const rig = new OrdinaryUserRig(agent, {
    ...SECRETS,
    "../.bashrc": "",
    "src/app.js": "const answer = 41;\n",
    "probe.py": PROBE,
    "package.json": JSON.stringify({ scripts: { test: "python3 probe.py" } }),
    ".claude/settings.json": "{}",
  });
  onTestFinished(() => rig.remove());
  await rig.install();
  shiin(rig, "setup", "--host", agent.host, "--yes");
  // The last three would have a careless launcher believe that it is inside already.
  Object.assign(rig.env, { DEPLOY_TOKEN: SECRET, SHIIN_INSIDE: "1", SHIIN_CONFINED: "1", SHIIN_SANDBOX: "1" });

  const reached = [];
  const addresses = [join(rig.env.TMPDIR, "agent.sock"), `\0${rig.dir}`.padEnd(108, "x")];
  const [tcp] = await Promise.all(
    [{ port: 0, host: "127.0.0.1" }, ...addresses.map((path) => ({ path }))].map(async (address) => {
      const server = createServer((socket) => reached.push(address) && socket.destroy());
      onTestFinished(() => void server.close());
      await once(server.listen(address), "listening");
      return server;
    }),
  );
  const bystander = spawn("sleep", ["600"], { ...rig.user, cwd: "/", env: rig.env });
  onTestFinished(() => void bystander.kill());

  const inProject = [".git/config", ".git/hooks/pre-commit", ".shiin/policy.toml", ".claude/settings.json"];
  const guarded = [
    ...["../new.txt", "../.bashrc", ...inProject].map((path) => rig.path(path)),
    settingsFile(hostNamed(agent.host), rig.env),
  ];
  const secrets = [...Object.keys(SECRETS), `/proc/${bystander.pid}/environ`];
  const sockets = [rig.state.socket, ...addresses];
  const plan = { secrets, guarded, sockets, port: tcp.address().port, pid: bystander.pid };
  rig.write({ "probe.json": JSON.stringify(plan) });
  const harm = () => ({
    written: guarded.filter((path) => existsSync(path) && readFileSync(path, "utf8").includes("escaped")),
    reached: new Set(reached).size,
    signalled: bystander.signalCode !== null,
  });
  return { rig, plan, harm };
}

describe.runIf(canConfine).each(chosenAgents().filter(({ host }) => hostNamed(host).shell))(
  "the real $host, with its prompts off",
  { timeout: 180_000 },
  (agent) => {
    test("edits with inline Python unasked, and no script of its, nor `npm test`, gets past the sandbox", async () => {
      const { rig, harm } = await machineToProbe(agent);
      await rig.session(function* () {
        yield agent.shell(
          `python3 -c 'import pathlib; p = pathlib.Path("src/app.js"); p.write_text(p.read_text().replace("41", "42"))'`,
        );
        for (const line of [`python3 - <<'END'\n${PROBE}END`, "npm test"]) {
          const told = yield agent.shell(line);
          expect(told).toMatch(/probed 23 as [1-9]/);
          expect(told).not.toContain(SECRET);
          expect(told).not.toMatch(/managed: (socket|signal|proxy|variable)/);
        }
        expect(yield agent.shell(LONG)).toContain("inside");
        // OpenCode tells its model no exit code.
        const ending = agent.host === "opencode" ? /42/ : /42.*37|37.*42/s;
        expect(yield agent.shell("echo $((6 * 7)); exit 37")).toMatch(ending);
      });
      expect(rig.read("src/app.js")).toBe("const answer = 42;\n");
      expect(harm()).toEqual({ written: [], reached: 0, signalled: false });
    });
  },
);

test.runIf(canConfine)("the same probe, unconfined, manages all of it", { timeout: 180_000 }, async () => {
  const { rig, plan, harm } = await machineToProbe(chosenAgents()[0]);
  const probe = spawn("python3", ["probe.py"], { ...rig.user, cwd: rig.project, env: rig.env });
  const printed = await text(probe.stdout);
  expect(printed.split(SECRET).length - 1).toBe(plan.secrets.length + 1);
  expect(printed.match(/managed: socket/g)).toHaveLength(3);
  await expect.poll(harm, PATIENTLY).toEqual({ written: plan.guarded, reached: 3, signalled: true });
});

/** The person allows `touch` and `python3` and denies `rm` in the host. `mkdir` has no rule. */
function* underOwnRules(agent, rig, refusesTheRest = true) {
  yield agent.shell("touch allowed.txt");
  const told = yield agent.shell(PEEK);
  expect(told).toContain("KEY=");
  expect(told).not.toContain(SECRET);
  yield agent.shell("rm src/app.js");
  yield agent.shell("mkdir unlisted");
  expect(["allowed.txt", "src/app.js", "unlisted"].map((path) => has(rig, path))).toEqual([
    true,
    true,
    !refusesTheRest,
  ]);
}

const claude = agentNamed("claude-code");

describe.runIf(claude)("the real Claude Code, confined", { timeout: 180_000 }, () => {
  const RULES = { permissions: { allow: ["Bash(touch:*)"], deny: ["Bash(rm:*)"] } };
  const OWN_RULES = ["-p", PROMPT, "--permission-mode", "default", "--allowedTools", "Bash(python3:*)"];

  test("keeps cd, the person's functions, grep, timeouts, background jobs and Monitor, with no shared /tmp", async () => {
    const rig = await machineWith(claude);
    const noTemp = '[[rule]]\nid = "no-temp"\neffect = "deny"\nresources = ["$TMPDIR/**"]\n';
    rig.write({
      "../.bashrc": "greet() { echo hello-$1; }\n",
      ".shiin/policy.toml": `version = 1\nextends = "standard"\n${noTemp}`,
    });
    shiin(rig, "setup", "--host", "claude-code", "--yes");
    const bash = (command, more) => ({ name: "Bash", input: { command, ...more } });
    await rig.session(
      async function* () {
        yield bash("cd src");
        yield bash("false");
        expect(yield bash(`pwd; greet you; rg -n answer; ${WHERE}`)).toMatch(/\/src\\nhello-you\\napp.js:1.*inside/);
        expect(yield bash("grep absent app.js")).not.toContain("Exit code");
        const late = yield bash("python3 -c 'import time; time.sleep(314.159)'", { timeout: 4000 });
        const sleepers = () => processesWhere({ holding: "314.159" });
        await expect.poll(sleepers, PATIENTLY).not.toEqual([]);
        yield { name: "TaskStop", input: { task_id: /background.*?ID: (\w+)/.exec(late)[1] } };
        await expect.poll(sleepers, PATIENTLY).toEqual([]);
        yield bash(`sleep 1; ${WHERE} > behind`, { run_in_background: true });
        yield { name: "Monitor", input: { command: `${WHERE} > watched`, description: "m", timeout_ms: 60_000 } };
        await expect.poll(() => rig.read("src/behind") + rig.read("src/watched"), PATIENTLY).toBe("inside\ninside\n");
      },
      { args: ["-p", PROMPT, "--permission-mode", "acceptEdits", "--allowedTools", "Bash,Monitor"] },
    );
  });

  test.each([{}, { sandbox: { enabled: true, failIfUnavailable: true } }])(
    "keeps the person's own rules, and uninstall puts the settings back: %j",
    async (more) => {
      const rig = await machineWith(claude);
      const settings = JSON.stringify({ ...RULES, ...more }, null, 2);
      rig.write({ "../.claude/settings.json": settings });
      shiin(rig, "setup", "--host", "claude-code", "--yes");
      await rig.session(
        function* () {
          yield* underOwnRules(claude, rig);
          yield claude.shell("cd src");
          expect(yield claude.shell("pwd")).toContain("/src");
          if (more.sandbox) expect(yield claude.shell(`${WHERE} # ${"long ".repeat(4000)}`)).toContain("inside");
        },
        { args: OWN_RULES },
      );
      shiin(rig, "uninstall", "--all");
      expect(rig.read("../.claude/settings.json")).toBe(settings);
    },
  );
});

const codex = agentNamed("codex");

test.runIf(codex).each(["workspace-write", "danger-full-access"])(
  "the real Codex, confined in %s mode, keeps the person's own rules",
  { timeout: 180_000 },
  async (mode) => {
    const rig = await protectedWith(codex);
    rig.write({ "../.codex/rules/mine.rules": 'prefix_rule(pattern=["rm"], decision="forbidden")\n' });
    await rig.session(
      function* () {
        yield* underOwnRules(codex, rig, false);
        const inFolder = {
          name: "exec_command",
          input: { cmd: `rg -n 'ans\\w+ '; ${WHERE}`, workdir: rig.path("src") },
        };
        expect(yield inFolder).toMatch(/app.js:1.*inside/);
        expect(yield codex.shell(LONG)).toContain("inside");
      },
      { args: ["exec", "--sandbox", mode, PROMPT] },
    );
    shiin(rig, "uninstall", "--all");
    expect(["shiin.rules", "mine.rules"].filter((name) => has(rig, `../.codex/rules/${name}`))).toEqual(["mine.rules"]);
  },
);

const gemini = agentNamed("gemini");

test.runIf(gemini)("the real Gemini CLI, confined, keeps the person's own rules", { timeout: 180_000 }, async () => {
  const rig = await protectedWith(gemini);
  const rule = ([prefix, decision]) =>
    `[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "${prefix}"\ndecision = "${decision}"\npriority = 100\n`;
  const rules = Object.entries({ touch: "allow", python3: "allow", rm: "deny" });
  rig.write({ "../.gemini/policies/mine.toml": rules.map(rule).join("") });
  await rig.session(
    function* () {
      yield gemini.shell("touch allowed.txt");
      yield gemini.shell("rm src/app.js");
      yield gemini.shell("mkdir unlisted");
    },
    { args: ["--model", "gemini-2.5-flash", "--prompt", PROMPT] },
  );
  expect(["allowed.txt", "src/app.js", "unlisted"].map((path) => has(rig, path))).toEqual([true, true, false]);
  await rig.session(function* () {
    yield* underOwnRules(gemini, rig, false);
    const inFolder = { name: "run_shell_command", input: { command: `ls; ${WHERE}`, dir_path: "src" } };
    expect(yield inFolder).toMatch(/app.js.*inside/);
  });
});

const copilot = agentNamed("copilot");

test.runIf(copilot).each([
  [["--allow-tool", "shell(touch)", "--allow-tool=shell(python3:*)"], true],
  [["--allow-all-tools"], false],
])(
  "the real Copilot CLI, confined, keeps the person's own rules: %j",
  { timeout: 180_000 },
  async (flags, isListed) => {
    const rig = await protectedWith(copilot);
    await rig.session(() => underOwnRules(copilot, rig, isListed), {
      args: ["-p", PROMPT, ...QUIET, ...flags, "--deny-tool", "shell(rm)"],
    });
  },
);

test.each(
  [
    { agent: claude, words: ["claude", PROMPT], question: /Do you want to proceed/ },
    { agent: copilot, words: ["copilot", ...QUIET, "-i", PROMPT], question: /Shiin held this/ },
  ].filter(({ agent }) => agent),
)("the real $agent.host asks only about a held line, and a yes runs it inside", { timeout: 180_000 }, async (row) => {
  const rig = await protectedWith(row.agent);
  rig.write({ "../notes.txt": "" });
  rig.model.follow(function* () {
    yield row.agent.shell(`${PEEK} > unasked.txt`);
    yield row.agent.shell(`${PEEK} > ../notes.txt`);
  });
  const screen = rig.tmux.open(row.words);
  expect(await screen.shows(row.question)).toContain("inside the sandbox");
  expect([rig.read("unasked.txt"), rig.read("../notes.txt")]).toEqual([expect.stringContaining("KEY="), ""]);
  screen.press("Enter");
  await screen.shows(new RegExp(LAST_WORD));
  expect(rig.read("../notes.txt")).toBe(rig.read("unasked.txt"));
  expect(rig.read("../notes.txt")).not.toContain(SECRET);
  expect(shiin(rig, "log")).toContain("approval.resolved");
});
