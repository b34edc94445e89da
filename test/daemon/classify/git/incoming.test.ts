import { beforeAll, describe, expect, test } from "vitest";
import { fixture } from "../../../support/classify.ts";

const OFF = '\ufeff{\r\n// why\r\n"disableAllHooks": true}';
const { machine, look } = fixture({
  ".claude/settings.json": OFF,
  ".gitignore": "*.log\nout/\n",
  "src/a.ts": "",
});
const has = async (line, type) => (await look(line)).does.some((effect) => effect.startsWith(`x-shiin.${type} `));

function branch(name, files, from = "main", line = ":") {
  machine.git("switch", "-qc", name, from);
  machine.write(files);
  machine.run("sh", ["-c", line]);
  machine.git("add", "-A");
  machine.git("commit", "-qm", name);
  machine.git("switch", "-q", "main");
}

beforeAll(() => {
  machine.git("add", "-A");
  machine.git("commit", "-qm", "Hooks are off");
  branch("old", { "src/old.ts": "" });
  machine.write({ ".claude/settings.json": "{}" });
  machine.git("commit", "-qam", "Hooks are on");
  branch("plain", { "src/b.ts": "" });
  branch("tuned", {
    ".claude/settings.json": '{"disableAllHooks":false}',
    ".claude/skills/a/SKILL.md": "",
    ".github/ci.yml": "",
  });
  branch("codex", { ".codex/config.toml": "features.hooks = false\n" });
  branch("gemini", { ".gemini/settings.json": '{"hooksConfig":{"disabled":["other","shiin"]}}' });
  branch("copilot", { ".github/copilot/settings.local.json": OFF });
  branch("linked", { "elsewhere/settings.json": "{}" }, "main", "ln -s elsewhere .gemini");
  branch("off", { ".claude/settings.json": OFF });
  branch("later", { "src/c.ts": "" }, "off");
  machine.git("clone", "-q", "--bare", ".", "../near.git");
  machine.git("remote", "add", "near", "../near.git");
  machine.git("remote", "add", "origin", "https://example.com/project.git");
  machine.git("update-ref", "refs/remotes/origin/theirs", "off");
  machine.git("update-ref", "refs/remotes/origin/main", "plain");
  machine.git("branch", "-qu", "origin/main");
  machine.git("branch", "-q", "--track", "follows", "origin/theirs");
  machine.git("branch", "-qf", "--no-track", "follows", "main");
  machine.write({ "debug.log": "", "out/a.js": "", "src/new.ts": "" });
});

describe("settings that switch hooks off", () => {
  test.each([
    ..."off codex gemini copilot linked later origin/theirs".split(" ").map((name) => `git merge ${name}`),
    "git merge --no-ff -m why plain off",
    "git switch off",
    "git switch old",
    "git switch -",
    "git switch theirs",
    "git switch -c new off",
    "git checkout --detach off",
    "git -C src checkout off",
    "git rebase off",
    "git rebase --onto off HEAD~1",
    "git reset --soft off",
    "git cherry-pick off",
    "git cherry-pick main..later",
    "git revert HEAD",
    "git worktree add ../second off",
    "git bisect reset off",
    "git merge follows@{u}",
    "git pull origin theirs",
    "git pull near off",
    "git pull . off",
    "git switch follows && git pull",
    "git fetch near && git merge near/off",
    "git branch new off && git switch new",
  ])("come with `%s`", async (line) => expect(await has(line, "disable_hooks")).toBe(true));

  test.each([
    "git merge plain",
    "git merge tuned",
    "git merge old",
    "git merge",
    "git merge --abort",
    "git merge mistyped",
    "git switch tuned",
    "git switch -c new",
    "git checkout src/a.ts",
    "git rebase origin/main",
    "git rebase --continue",
    "git reset src/a.ts",
    "git cherry-pick later",
    "git cherry-pick -m 1 plain",
    "git revert off",
    "git pull --rebase",
    "git pull near plain",
    "git fetch && git merge origin/main",
    "git log off",
  ])("do not come with `%s`", async (line) => expect(await has(line, "disable_hooks")).toBe(false));
});

test("where git gives no answer, nothing is taken to be safe", async () => {
  const git = { config: () => new Map(), output: async () => undefined };
  expect((await look("git merge plain", { git })).does).toEqual(["x-shiin.disable_hooks ."]);
  expect((await look("git add -f src/a.ts", { git })).unknown).toBe(true);
  expect((await look("git reset --hard", { git })).signals).toEqual(["uncommitted_work"]);
});

describe("an ignored file", () => {
  test.each([
    "git add -f debug.log",
    "git stage --forc out",
    "git add -Af",
    "git add -fN '*.log'",
    "git -C out add -f a.js",
    "git add -fn --no-dry-run debug.log",
    "git update-index --add debug.log",
    "echo > new.log && git add -f new.log",
    "npm run build && git add -f src",
  ])("is staged by `%s`", async (line) => expect(await has(line, "stage_ignored")).toBe(true));

  test.each([
    "git add debug.log",
    "git add -A",
    "git add -f src src/new.ts",
    "git add -fu",
    "git add -fn debug.log",
    "git update-index --refresh",
    "echo > src/d.ts && git add -f src/d.ts",
  ])("is not staged by `%s`", async (line) => expect(await has(line, "stage_ignored")).toBe(false));
});
