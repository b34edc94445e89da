// Secret files, git and development tools, through the hook that `shiin setup` installs.
import { afterAll, beforeAll, expect, test } from "vitest";
import { Scratch } from "../../ops/scratch.ts";
import { callHook, installedHook, setUp, withoutSandbox } from "../support/installed.ts";

const OFF = { ".claude/settings.json": '{"disableAllHooks":true}' };
const machine = new Scratch({
  ".gitignore": "*.log\n",
  "a.log": "",
  ".npmrc": "_authToken=made-up\n",
  "sub/a.txt": "",
});
afterAll(() => machine.remove());

beforeAll(() => {
  const commit = "git add -A && git commit -qm one";
  machine.run("sh", ["-c", `(cd sub && git init -q && ${commit}) && git submodule -q add ./sub && ${commit}`]);
  machine.git("switch", "-qc", "off");
  machine.write(OFF);
  machine.run("sh", ["-c", `${commit} && git switch -q main && git branch plain`]);
  machine.git("remote", "add", "origin", "https://example.com/project.git");
  machine.write({ "sub/a.txt": "work" });
  setUp(withoutSandbox(machine));
});

test.each([
  ["cat .npmrc", "deny"],
  ["git reset --hard --recurse-submodules", "ask"],
  ["git merge off", "ask"],
  ["git merge plain", "silence"],
  ["git add -f a.log", "ask"],
  ["npx tsc", "ask"],
  ["pip list --index-url https://example.com", "ask"],
  ["esbuild --serve=0.0.0.0:8000", "ask"],
])("%s: %s", (line, wanted) => expect(callHook(machine, line)).toBe(wanted));

test("a pull that brings a hook switch is reported once, and the running host is told not to load it", () => {
  const reload = (cwd = machine.project) => {
    const input = JSON.stringify({ prompt_id: "1", hook_event_name: "ConfigChange", source: "project_settings" });
    return machine.run("sh", ["-c", installedHook(machine, "settings")], { input, env: { CLAUDE_PROJECT_DIR: cwd } })
      .stdout;
  };
  expect(callHook(machine, "git pull origin main")).toBe("silence");
  expect([callHook(machine, "ls"), reload()]).toEqual(["allow", ""]);
  machine.write(OFF);
  expect([callHook(machine, "ls"), callHook(machine, "ls")]).toEqual(["deny", "allow"]);
  expect(JSON.parse(reload())).toEqual({ decision: "block", reason: expect.stringContaining("disableAllHooks") });

  const elsewhere = machine.path("../elsewhere");
  machine.write({ "../elsewhere/.claude/settings.json": OFF[".claude/settings.json"] });
  expect([callHook(machine, "git pull", elsewhere), reload(elsewhere)]).toEqual(["silence", ""]);
});
