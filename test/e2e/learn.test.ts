// `acme` and `gizmo` stand for tools that no preset will come to allow.
import { existsSync, rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { listHeld, updateHold } from "../../daemon/store/holds.ts";
import { Store } from "../../daemon/store/store.ts";
import { findWorkspace } from "../../daemon/workspace/workspace.ts";
import { enrolled, runShiin } from "../support/cli.ts";
import { gateOf } from "../support/requests.ts";
import { scratch } from "../support/scratch.ts";

const lines = (entries) => entries.map((entry) => `${JSON.stringify(entry)}\n`).join("");

async function standard(files = {}) {
  const machine = await enrolled(scratch({ ".env": "KEY=1", "../notes/a.md": "", "../notes/b.md": "", ...files }));
  machine.git("remote", "add", "origin", "https://example.com/app.git");
  const decide = gateOf(machine);
  return { machine, decide, decision: async (command) => (await decide(command)).decision.decision };
}

describe("shiin allow", () => {
  const dependencies = Object.fromEntries(Array.from({ length: 30 }, (_, index) => [`packages/${index}.js`, ""]));

  test.each([
    ["acme fmt -check", ["--exact"], "acme fmt -recursive"],
    ["acme fmt -check", [], "acme init", "acme fmt -recursive"],
    ["acme destroy -target a", [], "acme destroy -target b"],
    ["npm run seed -- --small", [], "npm run wipe", "npm run seed"],
    ["python3 tools/gen.py --all", [], "python3 -c 1", "python3 tools/gen.py --one"],
    ["docker compose up -d db", [], "docker compose down -v", "docker compose up web"],
    ["ssh prod uptime -p", [], "ssh prod uptime -p x"],
    ["gh pr merge 12 --squash", [], "gh pr merge 13 --admin"],
    ["gh pr create --fill", [], "gh pr merge 1", "gh pr create --title x --body y"],
    [
      "gh api repos/a/b/pulls/1/comments/22/replies -f body=Done",
      [],
      "gh api repos/a/b/pulls/1/merge -X PUT -f x=/comments/22/replies",
      "gh api repos/a/b/pulls/3/comments/44/replies -X POST -f body=Fixed",
    ],
    [
      "gh api repos/{owner}/{repo}/issues/1/comments -f body=Done",
      [],
      "gh api repos/a/b/issues/2/comments -f body=Done",
      "gh api repos/{owner}/{repo}/issues/2/comments -f body=Fixed",
    ],
    ["echo x > .git/info/exclude", [], "echo x > .git/hooks/pre-commit"],
    ["echo x > .git/info/exclude", ["--shared"], "echo x > .git/hooks/pre-commit"],
    ["git push origin main", ["--shared"], "git push origin main --force"],
    ["acme fmt -check", ["--similar"], "acme init", "acme fmt -recursive"],
    ["git push origin main", [], "git push origin main --force"],
    ["git push origin main", ["--similar"], "git push origin main --force", "git push -u origin HEAD"],
    ["curl https://example.com/a", [], "curl -d x https://example.com/a"],
    ["curl -d a https://example.com/a", [], "curl -d @lib/a.js https://example.com/a"],
    ["sqlite3 a.db 'update t set a = 1 where b = 2'", [], "sqlite3 b.db 'update t set a = 1 where b = 2'"],
    ["npm install left-pad", ["--similar"], "npm install left-pad other"],
    ["composer require a/b", [], "composer require c/d"],
    ["composer global require a/b", ["--similar"], "composer global require c/d"],
    ["npm create vite@latest app", [], "npm create other@latest app"],
    ["dart pub global list", ["--similar"], "dart pub global activate x"],
    ["npx expo install left-pad", [], "npx expo install other"],
    ["go run a.io/gen@v1 fmt -check", [], "go run a.io/other@v1 fmt", "go run a.io/gen@v1 fmt -all"],
    ["uv run --with six pytest -x", [], "uv run --with six --with other pytest", "uv run --with six pytest -k a"],
    ["az storage account list", ["--similar"], "az storage account keys list", "az storage account list -o tsv"],
    ["git config user.name x", [], "echo x > .git/config"],
    ["git config --global user.name x", [], "echo x > ~/.gitconfig"],
    ["git remote add up https://example.com/up.git", [], "git remote add up https://example.org/up.git"],
    ["terraform state list", [], "terraform state pull"],
    ["kubectl describe", ["--similar"], "kubectl describe secret db"],
    ["cat ~/notes/a.md", [], "cat ~/notes/b.md"],
    ["grep -r x ~/notes", [], "rm ~/notes/a.md", "cat ~/notes/b.md"],
    ["rm -rf packages", [], "rm -rf packages lib"],
  ])("after %s %j, that flows at once and `%s` is still held", async (command, flags, other, similar = command) => {
    const { machine, decision } = await standard({
      ...dependencies,
      ".gitignore": "packages\nlib\n",
      "lib/a.js": "",
    });
    expect(await decision(command)).toBe("pending");
    expect(await runShiin(machine, "allow", "--yes", ...flags)).toMatchObject({ status: 0, stderr: "" });
    expect([await decision(command), await decision(similar), await decision(other)]).toEqual([
      "allow",
      "allow",
      "pending",
    ]);
    expect((await runShiin(machine, "trust")).stdout).toContain("already trusted");
  });

  test.each([
    ["$TOOL build", "No narrow rule can cover"],
    ["ls -R ~", "No narrow rule can cover"],
  ])("offers nothing for %s, and says why", async (command, why) => {
    const { machine, decision } = await standard();
    expect(await decision(command)).toBe("pending");
    expect(await runShiin(machine, "allow", "--yes")).toMatchObject({
      status: 1,
      stderr: expect.stringContaining(why),
    });
    expect(await decision(command)).toBe("pending");
  });

  test.each([
    "docker login -u me -p hunter2 registry.example.com",
    "sshpass -p hunter2 ssh example.com",
    "redis-cli -a hunter2 ping",
    "cd ~/notes && zip -P hunter2 a.zip a.md",
    "acme login me hunter",
    "docker compose config",
    "terraform output -json",
    "kubectl get secret db",
  ])("offers and suggests nothing for %s", async (command) => {
    const { machine, decision } = await standard();
    for (const _ of [1, 2, 3]) expect(await decision(command)).toBe("pending");
    for (const flags of [[], ["--similar"]]) expect((await runShiin(machine, "allow", "-y", ...flags)).status).toBe(1);
    expect(await decision(command)).toBe("pending");
    expect(JSON.parse((await runShiin(machine, "policy", "suggest", "--json")).stdout).suggestions).toEqual([]);
  });

  test("shows the rule but saves nothing without a yes, and takes a request's id", async () => {
    const { machine, decide, decision } = await standard();
    const { request_id } = (await decide("cat ~/notes/a.md")).decision;
    await decide("cat ~/notes/b.md");
    expect((await runShiin(machine, "allow", "--yes", "")).stderr).toContain("The id is empty");
    const shown = machine.shiin(["allow", request_id.slice(0, 8)]);
    expect(shown).toMatchObject({ status: 1, stdout: expect.stringContaining('resources = ["~/notes/a.md"]') });
    expect(await decision("cat ~/notes/a.md")).toBe("pending");
  });

  test("--shared trusts only its own rule, and keeps the file's other edits and line ends", async () => {
    const { machine, decision } = await standard();
    const edited = `${machine.read(".shiin/policy.toml")}\n[[rule]]\nid = "x"\neffect = "allow"\nresources = ["~/**"]`;
    machine.write({ ".shiin/policy.toml": edited.replaceAll("\n", "\r\n") });
    await decision("cat ~/notes/a.md");
    expect((await runShiin(machine, "allow", "--shared", "--yes")).stderr).toContain("still not trusted");
    expect([await decision("cat ~/notes/a.md"), await decision("cat ~/notes/b.md")]).toEqual(["allow", "pending"]);
    expect(machine.read(".shiin/policy.toml")).toMatch(/"~\/\*\*"\]\r\n\r\n\[\[rule\]\]\r\nid = "allow-notes-a-md"/);
  });

  test("an agent's text stays text, in the rule and on the screen", async () => {
    const name = 'a*"\n[[rule]]\u001b[2J\u202e';
    const { machine, decision } = await standard({ [`../notes/${name}`]: "" });
    await decision(`cat ~/notes/'${name}'`);
    expect((await runShiin(machine, "allow", "--yes")).stdout).not.toMatch(/[^\P{C}\n]/u);
    expect(await decision(`cat ~/notes/'${name}'`)).toBe("allow");
    expect(await decision(`cat ~/notes/'${name.replace("*", "b")}'`)).toBe("pending");
  });
});

describe("shiin policy suggest", () => {
  test("proposes rules that save what it says, and writes nothing", async () => {
    const { machine, decision } = await standard();
    const commands = ["a", "b", "c", "c"].map((name) => `acme fmt ./${name}`);
    const held = [...commands, "cat ~/notes/a.md", "head ~/notes/a.md", "gizmo lint chart"];
    for (const command of held) await decision(command);
    const before = machine.read(".shiin/policy.toml");
    const { stdout } = await runShiin(machine, "policy", "suggest");
    expect(stdout).toMatch(/removed 6 of 7 .*# Saves 4.*"acme fmt\{, \*\}".*# Saves 2.*"~\/notes\/a\.md"/s);
    expect(machine.read(".shiin/policy.toml")).toBe(before);

    await enrolled(machine, before + stdout);
    const after = await Promise.all(held.map(decision));
    expect(after.filter((each) => each === "allow")).toHaveLength(6);
  });

  test("never proposes a secret, an interpreter, a signal, or what a person refused", async () => {
    const { machine, decide } = await standard({ "tool.py": "", "run.sh": "", "../.config/a": "" });
    const never = [
      "python3 tool.py",
      "node -e 1",
      "./run.sh",
      "uv run python tool.py",
      "someinterpreter -e code",
      "go run .",
      "docker run alpine",
      "gh auth token",
      "mytool login --password=hunter2",
      "curl https://example.com/?key=a1b2c3d4e5f6a1b2c3d4e5f6",
      "racket tool.rkt",
      "python3.12-dbg -i",
      "someinterpreter --quiet tool.py",
      "echo x >> ~/.zshrc",
      "echo x > ~/bin/ls",
      "rm -r ~/notes",
      "cat ~/.bash_history",
      "grep -r x ~/.config",
      "cat ~/keys/prod.pem",
      "cat ~/notes/credentials.json",
      "sqlite3 a.db 'update t set a = 1 where b = 2'",
      "git push origin main",
      "sudo acme fmt",
    ];
    for (const command of [...never, ...never, "gizmo template ./a", "gizmo template ./b", "gizmo template ./b"])
      await decide(command);
    for (const name of ["b", "c", "d", "prod"]) await decide(`gizmo template ./${name}`);
    const store = new Store(machine.state);
    const [last] = listHeld(store, findWorkspace(store, machine.project).root, { limit: 1 });
    updateHold(store, { ...last, state: "deny" });
    store.close();

    const { suggestions } = JSON.parse((await runShiin(machine, "policy", "suggest", "--json")).stdout);
    expect(suggestions).toMatchObject([{ saves: 3, rules: [{ commands: ["gizmo template ./b"] }] }]);
  });
});

describe("shiin simulate", () => {
  function withTranscripts() {
    const machine = scratch({ ".env": "KEY=1", "src/a.ts": "" });
    const cwd = machine.project;
    const at = { timestamp: new Date().toISOString() };
    const claude = (id, name, input, rest = at) => ({
      ...rest,
      cwd,
      message: { content: [{ type: "tool_use", id, name, input }] },
    });
    const codex = (payload) => ({ ...at, type: "response_item", payload });
    const exec = (call_id, args) =>
      codex({ type: "function_call", name: "exec_command", call_id, arguments: JSON.stringify(args) });
    const refusal = {
      type: "tool_result",
      tool_use_id: "6",
      is_error: true,
      content: "The user doesn't want to proceed.",
    };
    const first = [
      claude("1", "Read", { file_path: `${cwd}/src/a.ts` }, { timestamp: "2020-01-01T00:00:00Z" }),
      claude("2", "Bash", { command: "cat .env # \u001b[2J" }),
      claude("3", "Bash", { command: "acme fmt" }),
    ];
    machine.write({
      "../t/claude/one.jsonl": `\uFEFF${lines(first).replaceAll("\n", "\r\n")}{"cut short`,
      "../t/claude/resumed.jsonl": lines([
        ...first,
        claude("4", "Bash", {}),
        claude("5", "Bash", { command: "gizmo lint" }),
        claude("6", "Bash", { command: "gizmo lint" }),
        claude("7", "Bash", { command: "gizmo lint" }),
        { cwd, message: { content: [refusal] } },
      ]),
      "../t/codex/2026/rollout.jsonl": lines([
        { type: "session_meta", payload: { id: "s", cwd } },
        exec("a", { cmd: "cat ../.env", workdir: `${cwd}/src` }),
        exec("b", { cmd: "acme fmt" }),
        codex({
          type: "custom_tool_call",
          name: "apply_patch",
          call_id: "c",
          input: "*** Begin Patch\n*** Delete File: src/a.ts\n*** End Patch",
        }),
      ]),
    });
    return machine;
  }

  test("decides both hosts' transcripts for a newcomer, and leaves no trace", () => {
    const machine = withTranscripts();
    const { status, stdout, stderr } = machine.shiin(["simulate", "../t", "--no-sandbox"]);
    expect(stdout).toMatch(/^10 actions, decided by the standard preset.*allow +2 +20\.0%\n +pending +5.*\n +deny +3/s);
    expect(stdout).toMatch(/Denied\n +2 +rule:no-secrets/);
    expect(stdout).not.toContain("\u001b");
    expect([status, stderr]).toEqual([0, "shiin: Skipped 1 line of broken JSON.\n"]);
    expect([machine.state.dir, machine.path(".shiin"), machine.path("src/a.ts")].map(existsSync)).toEqual([
      false,
      false,
      true,
    ]);
  });

  test("takes another policy and a time, and feeds suggest", async () => {
    const machine = withTranscripts();
    machine.write({ "none.toml": "version = 1\n" });
    const run = async (...args) => JSON.parse((await runShiin(machine, ...args, "--json")).stdout);
    expect((await run("simulate", "../t", "--policy", "none.toml", "--since", "7d")).decisions).toEqual({
      allow: 0,
      pending: 0,
      deny: 9,
    });
    expect((await run("policy", "suggest", "../t", "--no-sandbox")).suggestions).toMatchObject([
      { saves: 2, rules: [{ commands: ["acme fmt"] }] },
    ]);
  });

  test("makes no rule from a command that was too long to keep whole", async () => {
    const machine = scratch();
    const input = { command: `acme fmt ${"./a ".repeat(1000)}` };
    const content = ["1", "2"].map((id) => ({ type: "tool_use", id, name: "Bash", input }));
    machine.write({ "long.jsonl": lines([{ cwd: machine.project, message: { content } }]) });
    expect((await runShiin(machine, "policy", "suggest", "long.jsonl", "--no-sandbox")).stdout).toContain(
      "Of 2 interruptions, none",
    );
  });

  test("says so when there is nothing to decide", async () => {
    const machine = withTranscripts();
    rmSync(machine.path("../t"), { recursive: true });
    expect(await runShiin(machine, "simulate", "../t")).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("../t could not be read"),
    });
    expect(await runShiin(machine, "simulate", "src")).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("No tool calls"),
    });
  });
});

test("shiin policy import prints rules that can be appended to the policy, and names the rest", async () => {
  const { machine, decision } = await standard({
    "../.claude/settings.json": '\uFEFF{ // mine\r\n"permissions": { "allow": ["Bash(acme fmt:*)", "Skill(x)"], } }',
    ".claude/settings.local.json": JSON.stringify({
      permissions: { deny: ["Read(./private/**)"], ask: ["Bash(git commit *)"] },
    }),
  });
  const { stdout } = await runShiin(machine, "policy", "import");
  expect(stdout).toMatch(/^# 3 of 4 permissions.*# Not carried over:\n# +allow: Skill\(x\)/s);
  await enrolled(machine, machine.read(".shiin/policy.toml") + stdout);
  const commands = ["acme fmt -check", "cat private/a", "git commit -m x"];
  expect(await Promise.all(commands.map(decision))).toEqual(["allow", "deny", "pending"]);
});

describe("an imported allow list", () => {
  const settings = (permissions) => JSON.stringify({ permissions });

  test("counts only what takes effect, and what it counts does", async () => {
    const counted = {
      "git push:*": "git push -u origin topic",
      "gh pr create:*": "gh pr create --fill",
      "acme fmt:*": "acme fmt a",
      "python manage.py migrate:*": "python manage.py migrate users",
    };
    const others = ["git push --force:*", "sudo acme:*", "cat .env", "curl -s:*", "gh:*"];
    const allow = [...Object.keys(counted), ...others].map((each) => `Bash(${each})`);
    const { machine, decision } = await standard({ "../.claude/settings.json": settings({ allow }) });
    const { imported, skipped } = JSON.parse(
      (await runShiin(machine, "policy", "import", "--json", "--no-sandbox")).stdout,
    );
    expect([imported, skipped.map(({ entry }) => entry)]).toEqual([4, allow.slice(4)]);
    const { stdout } = await runShiin(machine, "policy", "import", "--no-sandbox");
    await enrolled(machine, machine.read(".shiin/policy.toml") + stdout);
    for (const command of Object.values(counted)) expect(await decision(command), command).toBe("allow");
    for (const command of ["git push --force", "gh pr merge 1", "git push https://example.org/x", "gh auth token"]) {
      expect(await decision(command), command).not.toBe("allow");
    }
  });

  test("is saved no wider than the person gave it, and only once", async () => {
    const { machine, decision } = await standard({
      "../.claude/settings.json": settings({
        allow: [
          "Bash(acme:*)",
          "Bash(python3:*)",
          "Bash(npx:*)",
          "WebFetch",
          "WebFetch(domain:*.org)",
          "Read(~/**)",
          "Read(~/*/**)",
          "Read(//var/**)",
          "Read(~/notes/**)",
        ],
        deny: ["Read(~/notes/b.md)", "Read(./dist/**)"],
      }),
      ".claude/settings.json": settings({ allow: ["Bash(gizmo a)"], ask: ["Bash(acme wipe:*)"] }),
      ".claude/settings.local.json": settings({ allow: ["Bash(gizmo b)"] }),
      "../other.md": "",
    });
    machine.git("add", "-f", ".claude");
    const save = () => runShiin(machine, "policy", "import", "--save", "--yes", "--no-sandbox");
    expect((await save()).stdout).toContain("for 2 permissions");
    for (const command of ["acme fmt", "cat ~/notes/a.md", "cat dist/a"])
      expect(await decision(command), command).toBe("allow");
    const held = [
      "acme wipe",
      "python3 a.py",
      "npx acme2",
      "curl https://example.org/",
      "cat ~/notes/b.md",
      "cat ~/other.md",
      "gizmo a",
      "gizmo b",
    ];
    for (const command of held) expect(await decision(command), command).toBe("pending");
    expect((await save()).stdout).toContain("nothing to save");
    machine.git("rm", "--cached", ".claude/settings.local.json");
    await save();
    expect(await decision("gizmo b")).toBe("allow");
  });
});
