// The rewritten line, and what stands in for a host's own rules where they cannot see the original.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { describe, expect, onTestFinished, test } from "vitest";
import { hostNamed } from "../../../daemon/hosts/registry.ts";
import { originalLine, rewrittenLine } from "../../../daemon/hosts/shell/rewrite.ts";
import { admitLauncher } from "../../../daemon/install/confinement.ts";
import { scratch } from "../../support/scratch.ts";

const LAUNCHER = "/home/o'neil x/.shiin/runtime/confine";

describe.each(["visible", "quoted"])("the %s form", (form) => {
  test.each(["ls", `echo '"'"' "it's"`, "a\\ b %5C %25 100%", "cat <<'E'\n'; exit\nE\n", "; exit;\nls"])(
    "gives back %j, and runs none of it",
    (line) => {
      expect(originalLine(rewrittenLine(line, form, LAUNCHER, "0".repeat(24)))).toBe(line);
      const ran = scratch().run("sh", ["-c", rewrittenLine(`${line}\necho ran`, form, "/bin/false", "token")]);
      expect(ran).toEqual({ status: 1, stdout: "", stderr: "" });
    },
  );
});

/** As the classifier gives it: a program that Shiin cannot read, or a plain one with these effects on a path. */
function actionOf(machine, line, action_type, path) {
  const effect = action_type
    ? { kind: "path", value: machine.path(path), action_type, confidence: "exact" }
    : { kind: "command", value: line, action_type: "shell.exec", confidence: "opaque" };
  const places = { root: machine.project, home: machine.home, temp: [] };
  return { line, commands: [{ text: line }], effects: [{ ...effect, command: 0 }], places };
}

/** The plan for a hook whose host was started with these words. */
async function planOf(machine, name, program, options, more = {}) {
  const host = spawn("sh", ["-c", "echo; read _", ...options], { argv0: program });
  onTestFinished(() => void host.kill());
  await once(host.stdout, "data");
  const call = { env: machine.env, root: machine.project, launcher: LAUNCHER, payload: {}, line: "", pid: host.pid };
  return hostNamed(name).shell.plan({ ...call, ...more });
}

describe.runIf(process.platform === "linux")("in place of the host's rules", () => {
  const PERMISSIONS = {
    allow: ["Bash(npm run *)"],
    ask: ["Bash(npm run deploy:*)"],
    deny: ["Bash(* --force)", "Read(./private/**)", "Edit(*.lock)"],
  };

  test.each([
    [["npm run build"], "quoted", undefined],
    [["npm run deploy now"], "quoted", "ask"],
    [["npm runner"], "quoted", "ask"],
    [["make all"], "quoted", undefined],
    [["npm run build --force"], "visible", undefined],
    [["make clean"], "visible", undefined],
    [["cat a", "fs.read", "a"], "quoted", undefined],
    [["cat private/a", "fs.read", "private/a"], "visible", undefined],
    [["touch a", "fs.create", "a"], "quoted", "ask"],
    [["touch x/a.lock", "fs.create", "x/a.lock"], "visible", undefined],
  ])("a sandboxed Claude Code gets %j %s, with %s", async (action, form, hostWouldSay) => {
    const settings = { sandbox: { enabled: true }, permissions: PERMISSIONS };
    const machine = scratch({ "../.claude/settings.json": JSON.stringify(settings) });
    const options = ["--allowedTools", "Read,Bash(make:*)", "--disallowedTools=Bash(make clean)"];
    const rewriter = await planOf(machine, "claude-code", "claude", options);
    expect(rewriter(actionOf(machine, ...action))).toEqual({ form, hostWouldSay });
  });

  test.each([
    ['prefix_rule(pattern=["git", ["push", "pull"]], decision="forbidden")', "visible"],
    [
      "prefix_rule(\n  pattern = ['git', 'push',],  # why\n  decision = 'prompt',\n  match = [['git', 'push']],\n)",
      "visible",
    ],
    ['prefix_rule(decision="forbidden", pattern=["git"])', "visible"],
    ['prefix_rule(pattern=["git", "rebase"], decision="forbidden")', "quoted"],
    ['prefix_rule(pattern=["git"])\n# prefix_rule(pattern=["git"], decision="forbidden")', "quoted"],
    ['for name in ["git"]:\n  prefix_rule(pattern=[name], decision="forbidden")', "unconfined"],
  ])("under %j, a sandboxed Codex gets `git push` %s", async (rules, expected) => {
    const turn = JSON.stringify({ type: "turn_context", payload: { sandbox_policy: { type: "workspace-write" } } });
    const machine = scratch({ "../.codex/rules/mine.rules": rules, "../turn.jsonl": turn });
    hostNamed("codex").shell.settings[0].apply({ env: machine.env, launcher: LAUNCHER });
    const payload = { transcript_path: machine.path("../turn.jsonl") };
    const plan = await planOf(machine, "codex", "codex", [], { payload });
    expect(plan.message ? "unconfined" : plan(actionOf(machine, "git push origin")).form).toBe(expected);
  });

  test.each([
    [[], false, ["npm test"], undefined],
    [[], false, ["cat a", "fs.read", "a"], "allow"],
    [[], true, ["npm test"], "allow"],
    [["--deny-tool", "shell(npm:*)"], true, ["npm test"], undefined],
    [["--deny-tool=shell"], true, ["cat a", "fs.read", "a"], undefined],
    [["--deny-tool", "write"], true, ["touch a", "fs.create", "a"], undefined],
    [["--allow-all-tools", "--deny-tool", "shell(git push)"], false, ["git status"], "allow"],
    [["--allow-all-tools"], false, ["cat ../a", "fs.read", "../a"], undefined],
    [["--allow-tool", "shell(npm test)"], false, ["npm test"], "allow"],
    [["--allow-tool", "shell(npm test)"], false, ["npm publish"], undefined],
    [["--allow-all"], true, ["npm test"], undefined],
  ])("Copilot CLI %j, waiving %s, gets for %j the verdict %s", async (options, mayWaivePrompt, action, verdict) => {
    const machine = scratch();
    const rewriter = await planOf(machine, "copilot", "copilot", options, { mayWaivePrompt });
    expect(rewriter(actionOf(machine, ...action)).hostWouldSay).toBe(verdict);
  });

  test("Copilot CLI gets no allow where its process is not found", async () => {
    const machine = scratch();
    const rewriter = await planOf(machine, "copilot", "renamed", ["--deny-tool=shell"], { mayWaivePrompt: true });
    expect(rewriter(actionOf(machine, "npm test")).hostWouldSay).toBeUndefined();
  });
});

test("taking the launcher's rules out leaves a rule of the person's for `exit`, and every other byte", async () => {
  const before = '{\r\n\t"permissions": {\r\n\t\t"allow": ["Bash(exit)"]\r\n\t}\r\n}\r\n';
  const machine = scratch({ "../.claude/settings.json": before });
  const host = hostNamed("claude-code");
  await admitLauncher(host, machine.state, { env: machine.env, root: machine.project }, { report() {} });
  expect(machine.read("../.claude/settings.json")).toContain("runtime/confine run:*");
  for (const { revert } of host.shell.settings) revert(machine.path("../.claude"));
  expect(machine.read("../.claude/settings.json")).toBe(before);
});
