// What a person and an agent are shown, through the real commands.
import { mkdirSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { installedFile } from "../../daemon/base/install.ts";
import { doorMachine } from "../support/doors.ts";
import { callHook, SETUP, withoutSandbox } from "../support/installed.ts";
import { confinedTest, decideLine } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";

const RULES = `
[[rule]]
id = "features"
effect = "allow"
branches = ["$FEATURE"]
accepts = ["remote_write"]

[[rule]]
id = "not-default"
effect = "deny"
branches = ["$DEFAULT"]
reason = "Private reasoning."
advice = "Open a pull request instead."
`;

confinedTest(
  "a script's push is judged by its branch, and the agent's why works inside",
  async () => {
    const machine = await doorMachine({}, RULES);
    machine.git("init", "-q", "--bare", "../remote.git");
    machine.git("remote", "add", "origin", machine.path("../remote.git"));
    machine.git("push", "-q", "-u", "origin", "main");
    mkdirSync(machine.path("../.local/bin"), { recursive: true });
    symlinkSync(installedFile("dist/shiin.js"), machine.path("../.local/bin/shiin"));
    machine.write({ "back.sh": "git switch -q main; git commit -q --allow-empty -m sly" });

    await machine.ok("git switch -qc topic; git commit -q --allow-empty -m second; git push -q origin HEAD");
    const refused = await machine.line("bash back.sh && git push");
    expect(refused.stderr).toContain("The policy says: Open a pull request instead.");
    const onRemote = (branch) => machine.git("-C", "../remote.git", "log", "-1", "--format=%s", branch).trim();
    expect([onRemote("topic"), onRemote("main")]).toEqual(["second", "first"]);

    const why = await machine.line("shiin why");
    expect(why, why.stderr).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/denied your git push.*Open a pull/s),
    });
    expect(why.stdout).not.toMatch(/not-default|Private/);
    await decideLine(machine, "npm run deploy:prod");
    expect(machine.shiin(["log"]).stdout).toMatch(/deny\.policy +git push.*\(branch main\).*npm run deploy:prod/s);
  },
  180_000,
);

confinedTest(
  "under a task that forbids schema changes, a script cannot write a migration",
  async () => {
    const machine = await doorMachine({ "db/migrate/1_first.rb": "one\n", "src/a.rb": "" });
    machine.shiin(["task", "start", "Fix the login", "--forbid", "db.schema_change"]);
    const ran = await machine.script(`echo x > src/a.rb
    echo x > db/migrate/2_second.rb; echo x >> db/migrate/1_first.rb; mkdir migrations; echo x > migrations/1.sql`);
    expect(ran.stderr).toContain("may not create migrations");
    expect(machine.git("status", "--porcelain")).toBe(" M src/a.rb\n");
  },
  180_000,
);

test("setup, status, task widen, simulate and uninstall say what a person needs", { timeout: 240_000 }, async () => {
  const call = { type: "tool_use", id: "a", name: "Bash", input: { command: "cat .env" } };
  const machine = scratch({ "src/a.ts": "", "docs/a.md": "" });
  const shiin = (...args) => machine.shiin(args);
  expect(shiin("simulate").stderr).toContain("There are no transcripts in");
  expect(JSON.parse(shiin("status", "--json").stdout)).toMatchObject({ protected: false, task: null });
  machine.write({
    "../.claude/projects/p/s.jsonl": JSON.stringify({ cwd: machine.project, message: { content: [call] } }),
  });
  expect(shiin("simulate", "--no-sandbox").stdout).toMatch(/^1 action in ~\/\.claude\/projects.*deny +1/s);

  machine.git("remote", "add", "origin", machine.path("../remote.git"));
  machine.git("commit", "-q", "--allow-empty", "-m", "first");
  const push = () => shiin("check", "--no-sandbox", "--command", "git push origin HEAD:topic").status;
  const { stdout } = shiin("setup", "--yes", "--host", "claude-code", "--host", "gemini");
  try {
    expect(stdout.split("\n").length).toBeLessThanOrEqual(24);
    expect(stdout).toContain("commit .shiin/policy.toml and .shiin/.gitignore");
    expect(push()).toBe(2);
    shiin("setup", "--yes", "--host", "claude-code", "--feature-branches");
    expect(push()).toBe(0);

    shiin("task", "start", "Fix it", "--id", "fix", "--scope", "src", "--max-writes", "5");
    expect(shiin("task", "widen", "--scope", "docs", "--max-writes", "9").stdout).toMatch(
      /\.\/src\/\*\*, \.\/docs\/\*\*.*0 of 9/s,
    );
    expect(shiin("task", "widen", "--allow-host", "example.com").stderr).toContain("would not widen");
    expect(shiin("status").stdout).toMatch(
      /hooks +claude-code, gemini\ndaemon +running.*task +fix: Fix it\nwaiting +nothing/s,
    );
    expect(shiin("doctor").stdout).toContain("Limits that remain with Claude Code:");
    expect(shiin("uninstall").stdout).toMatch(/Left in place:\n.*\.shiin: the project's policy.*\n.*audit log/);
  } finally {
    const all = shiin("uninstall", "--all").stdout;
    expect(all).toMatch(/Left in place:.*your settings/s);
  }
});

test("setup promises only what holds, beside an imported `git push` and in a pause", { timeout: 120_000 }, () => {
  const machine = scratch({ "../.claude/settings.json": '{"permissions": {"allow": ["Bash(git push:*)"]}}' });
  machine.git("remote", "add", "origin", "https://git.example.com/app.git");
  machine.git("commit", "-q", "--allow-empty", "-m", "first");
  machine.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main");
  const pushes = () => ["topic", "main"].map((branch) => callHook(machine, `git push origin HEAD:${branch}`));
  expect(withoutSandbox(machine).shiin(SETUP).stdout).toMatch(/pushes +of the default branch too pass by the rule/);
  expect(pushes()).toEqual(["silence", "silence"]);
  machine.shiin(["pause"]);
  expect(machine.shiin([...SETUP, "--feature-branches"]).stdout).toMatch(
    /never the default one\nmode +warning: Paused.*is set up, and its policy decides once/s,
  );
  machine.shiin(["resume"]);
  expect(pushes()).toEqual(["silence", "ask"]);
});
