// A project stays protected wherever the agent starts, and whatever its folder is called.
import { cpSync, existsSync, readdirSync, realpathSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { readText } from "../../../daemon/base/files.ts";
import { installedFile } from "../../../daemon/base/install.ts";
import { MESSAGES } from "../../../daemon/gate/messages.ts";
import { Store } from "../../../daemon/store/store.ts";
import { policyText } from "../../support/engine.ts";
import { enrolInProcess } from "../../support/enrol.ts";
import { openHarness, running } from "../../support/gate.ts";
import { gateOf } from "../../support/requests.ts";
import { scratch } from "../../support/scratch.ts";

const STANDARD = readText(installedFile("policies/standard.toml"));
const POLICY = `${STANDARD}\n[[rule]]\nid = "private"\neffect = "deny"\nresources = ["./private/**"]\n`;
const FILES = { "src/a.ts": "a", "private/plan.md": "", ".env": "KEY=1", ".gitignore": ".env\n" };

/** An enrolled project with one commit. `kinds` gives the outcomes for an agent started in a folder of the home. */
function protectedProject({ enrolled = true } = {}) {
  const machine = scratch(FILES);
  if (enrolled) enrolInProcess(machine, POLICY);
  machine.git("add", "-A");
  machine.git("commit", "-qm", "start");
  const decide = gateOf(machine);
  const at = (folder) => machine.path(`../${folder}`);
  const run = (folder, line, rest) => decide(line, { start: at(folder), ambient: true, ...rest });
  const kinds = async (folder, ...lines) => {
    const found = [];
    for (const line of lines) found.push((await run(folder, line)).kind);
    return found.join(" ");
  };
  const shiin = (folder, ...args) => machine.shiin(args, { cwd: at(folder) });
  const git = (folder, ...args) => machine.run("git", args, { cwd: at(folder) });
  const move = (from, to) => renameSync(at(from), at(to));
  /** "allow deny" where the policy is trusted, and "abstain deny" where it only restricts. */
  const trustIn = (folder) => kinds(folder, "cat src/a.ts", "cat private/plan.md");
  return { machine, at, run, kinds, shiin, git, move, trustIn };
}

describe("an agent started elsewhere", () => {
  test("in a folder that was never set up meets the project's restrictions, and nothing else", async () => {
    const { machine, run } = protectedProject();
    machine.write({ "../loose/.env": "" });
    const expected = {
      "cat project/.env": "deny",
      "cat project/private/plan.md": "deny",
      "cat pro*/.e*": "deny",
      "cd project && cat .env": "deny",
      "grep -r KEY project": "deny",
      "tar czf /tmp/x.tgz project/private": "deny",
      "echo x > project/.git/config": "hold",
      "rm -rf project/src": "abstain",
      "cd project && git push origin main": "hold",
      "git -C project push origin main": "hold",
      "cd project && python3 -c 'print(1)'": "hold",
      'cd project && cat "$(pick)"': "hold",
      "cd project && npm test": "abstain",
      "cat project/src/a.ts && python3 -c 'print(1)'": "abstain",
      "cp project/src/a.ts loose/": "abstain",
      "node loose/tool.js project/src/a.ts": "abstain",
      "node loose/tool.js project/.env": "deny",
      "cat loose/.env": "abstain",
      "ls . project": "abstain",
    };
    const got = {};
    for (const line of Object.keys(expected)) got[line] = (await run(".", line)).kind;
    expect(got).toEqual(expected);
    expect((await run(".", "git push origin main", { cwd: machine.project })).kind).toBe("hold");
  });

  test("meets the task of the worktree that it reaches into, and of no other", async () => {
    const { kinds, shiin, git } = protectedProject();
    for (const folder of ["../sibling", "nested"]) git("project", "worktree", "add", "-q", "--detach", folder);
    expect(shiin("project", "task", "start", "Docs", "--scope", "docs", "--ask-for", "fs.delete").status).toBe(0);
    const linesIn = (root) =>
      ["echo x > R/src/a.ts", "mkdir R/docs", "cat R/src/a.ts"].map((line) => line.replace("R", root));
    expect(await kinds(".", ...linesIn("project"), "touch project/docs && rm project/docs")).toBe(
      "deny abstain abstain hold",
    );
    expect(await kinds("sibling", ...linesIn("../project"), "echo x > src/a.ts")).toBe("deny allow allow allow");
    expect(shiin("sibling", "why").stdout).toContain("In that workspace, `shiin task widen`");
    expect(await kinds("project/nested", "cp ../src/a.ts src/b.ts", "cp src/a.ts ../src/b.ts")).toBe("allow deny");
    expect(await kinds(".", "echo x > project/nested/src/a.ts")).toBe("abstain");
    shiin("project", "task", "end");
    expect(await kinds("sibling", "echo x > ../project/src/a.ts")).toBe("allow");
  });

  test("gets advice on a secret that works when it is followed", async () => {
    const { machine, kinds, shiin } = protectedProject();
    machine.write({ "app/[id]/.env.test": "A=1" });
    const line = "cat 'project/app/[id]/.env.test'";
    expect(await kinds(".", line)).toBe("deny");
    const [, entry, file] = /add (not_secret = .*) at the top of (\S+),/.exec(shiin("project", "why").stdout);
    writeFileSync(file, `${entry}\n${POLICY}`);
    shiin("project", "trust", "--yes");
    expect(await kinds(".", line)).toBe("abstain");
  });

  test("is told whose policy it is, and both logs show the denial, which replays", async () => {
    const { machine, run, shiin } = protectedProject();
    machine.write({ "../other/a": "", [machine.state.config]: '[evidence]\nenabled = true\nkey_store = "file"\n' });
    expect(shiin("project", "key", "init").status).toBe(0);
    const { notice, judged } = await run("other", "cat ../project/private/plan.md");
    expect(notice).toMatch(new RegExp(`rule private.*the policy of ${machine.project}`));
    expect(judged.verdict.findings[0].effects.map((index) => judged.action.effects[index].value)).toEqual([
      machine.path("private/plan.md"),
    ]);
    for (const folder of ["other", "project"]) expect(shiin(folder, "log").stdout).toContain("plan.md");
    expect(shiin("project", "replay", "--since", "1h")).toMatchObject({ status: 0, stderr: "" });
  });

  test("can be approved once, which leaves the action to the host, and `shiin allow` names the policy", async () => {
    const harness = await openHarness(FILES, POLICY);
    const { machine } = harness;
    const push = () =>
      harness.submit(running("git -C project push origin main", { start: machine.home, ambient: true }));
    const { ticket } = (await push()).decision.approval;
    expect(machine.shiin(["allow", "--yes"], { cwd: machine.home }).stderr).toContain(
      machine.path(".shiin/policy.toml"),
    );
    await harness.answer(ticket);
    expect(await push()).toMatchObject({ kind: "abstain", decision: { reason: "allow.grant" } });
    expect((await push()).kind).toBe("hold");
  });

  test("in a project that allows everything meets them too, even through a link", async () => {
    const { machine, kinds, shiin } = protectedProject();
    const open = policyText([{ effect: "allow", action_types: ["fs.*", "shell.exec"] }]);
    machine.write({ "../other/.shiin/policy.toml": open, "../other/private/a": "" });
    machine.run("ln", ["-s", "../project", "../other/link"]);
    shiin("other", "trust", "--yes");
    const lines = ["cat ../project/.env", "cat link/private/plan.md", "cat private/a link/src/a.ts"];
    expect(await kinds("other", ...lines)).toBe("deny deny allow");
    expect(shiin("other", "explain", "--command", lines[0]).stdout).toContain("no-secrets");
  });

  test("meets a project that is nested in its own, and a worktree whose policy file is not committed", async () => {
    const { machine, kinds, git, at } = protectedProject();
    const inner = policyText([{ effect: "deny", resources: ["./keys/**"] }]);
    machine.write({ "vendor/lib/.shiin/policy.toml": inner, "vendor/lib/keys/k": "" });
    expect(await kinds("project", "cat vendor/lib/keys/k", "cat keys/k")).toBe("deny allow");
    git("project", "worktree", "add", "-q", "../feature");
    rmSync(at("feature/.shiin"), { recursive: true });
    expect(await kinds(".", "cat feature/private/plan.md")).toBe("deny");
  });
});

describe("a renamed project", () => {
  test("keeps its trust, task and history, there and back", async () => {
    const { kinds, shiin, move, trustIn, at } = protectedProject();
    shiin("project", "trust", "--yes");
    shiin("project", "task", "start", "Mend the parser", "--scope", "./src/**");
    expect(await kinds("project", "touch src/before")).toBe("allow");
    for (const [from, to] of [
      ["project", "renamed"],
      ["renamed", "project"],
    ]) {
      move(from, to);
      expect(await trustIn(to)).toBe("allow deny");
      expect(await kinds(to, "touch src/after", "touch elsewhere")).toMatch(/^allow (deny|hold)$/);
      expect(readText(realpathSync(at(`${to}/.shiin/audit.jsonl`)))).toMatch(/src\/before.*src\/after/s);
    }
    expect(shiin("project", "verify").status).toBe(0);
  });

  test.each([
    ["that is no repository", ".git"],
    ["that has lost its policy file", ".shiin"],
  ])("%s is still known", async (_, removed) => {
    const { machine, move, trustIn } = protectedProject();
    rmSync(machine.path(removed), { recursive: true });
    move("project", "renamed");
    expect(await trustIn("renamed")).toBe("allow deny");
  });

  test("is known by its link to the log if it was enrolled before folders had ids, and a copy is not", async () => {
    const { machine, move, trustIn, shiin } = protectedProject();
    shiin("project", "trust", "--yes");
    const store = new Store(machine.state);
    store.run("UPDATE enrolments SET folder_id = NULL, repository_id = NULL");
    store.run("DELETE FROM workspaces");
    machine.run("cp", ["-a", ".", "../copy"]);
    expect(await trustIn("copy")).toBe("abstain deny");
    move("project", "renamed");
    expect(await trustIn("renamed")).toBe("allow deny");
    store.close();
  });

  test.each([
    ["renamed", "project"],
    ["project", "renamed"],
  ])("takes its trust along, and leaves none to a clone at its old path (%s first)", async (...order) => {
    const { move, git, trustIn, kinds, shiin } = protectedProject();
    await kinds("project", "touch before");
    move("project", "renamed");
    git(".", "clone", "-q", "renamed", "project");
    for (const folder of order) {
      expect(await trustIn(folder), folder).toBe(folder === "renamed" ? "allow deny" : "abstain deny");
    }
    expect(shiin("renamed", "log").stdout).toContain("before");
  });

  test("that swaps names with another keeps its own policy", async () => {
    const { machine, move, shiin, kinds } = protectedProject();
    machine.write({ "../other/.shiin/policy.toml": STANDARD });
    shiin("other", "trust", "--yes");
    for (const [from, to] of [
      ["project", "spare"],
      ["other", "project"],
      ["spare", "other"],
    ])
      move(from, to);
    expect([await kinds("project", "cat private/a"), await kinds("other", "cat private/a")]).toEqual(["allow", "deny"]);
    expect(await kinds("other", "cat src/a.ts")).toBe("allow");
  });

  test("stays trusted when the whole home is restored from a backup", async () => {
    const { machine } = protectedProject();
    renameSync(machine.home, `${machine.home}.old`);
    cpSync(`${machine.home}.old`, machine.home, { recursive: true });
    expect((await gateOf(machine)("cat src/a.ts")).kind).toBe("allow");
  });
});

describe("worktrees", () => {
  test.each([
    ["git", ({ git }) => git("project", "worktree", "move", "../feature", "../moved")],
    ["mv", ({ move }) => move("feature", "moved")],
  ])("one that is moved with %s keeps its trust and its task", async (_, rename) => {
    const project = protectedProject();
    project.git("project", "worktree", "add", "-q", "../feature");
    project.shiin("feature", "task", "start", "Mend the parser");
    rename(project);
    expect(await project.trustIn("moved")).toBe("allow deny");
    expect(project.shiin("moved", "task", "show").stdout).toContain("Mend the parser");
  });

  test("one whose repository was renamed is restricted at once, and trusted when that is found", async () => {
    const { git, move, trustIn, at } = protectedProject();
    git("project", "worktree", "add", "-q", "../feature");
    rmSync(at("feature/.shiin"), { recursive: true });
    move("project", "renamed");
    expect(await trustIn("feature")).toBe("abstain deny");
    expect([await trustIn("renamed"), await trustIn("feature")]).toEqual(["allow deny", "allow deny"]);
  });

  test.each([
    ["a bare repository", "bare.git", ["two"]],
    ["a repository", "project", ["two", "project"]],
  ])("enrolling one of %s enrols all, even once it is removed", async (_, repository, others) => {
    const { git, shiin, trustIn, at } = protectedProject({ enrolled: false });
    git(".", "clone", "-q", "--bare", "project", "bare.git");
    for (const name of ["one", "two"]) git(repository, "worktree", "add", "-q", `../${name}`);
    shiin("one", "init");
    writeFileSync(at("one/.shiin/policy.toml"), POLICY);
    shiin("one", "trust", "--yes");
    for (const folder of ["one", ...others]) expect(await trustIn(folder), folder).toBe("allow deny");
    git(repository, "worktree", "remove", "--force", "../one");
    for (const folder of others) expect(await trustIn(folder), folder).toBe("allow deny");
    expect(shiin("two", "verify").status).toBe(0);
  });
});

test("`projects` does not call a checkout unprotected that a worktree's enrolment covers", async () => {
  const { git, shiin, run } = protectedProject();
  const states = () => JSON.parse(shiin(".", "projects", "--json").stdout).map(({ state }) => state);
  git("project", "worktree", "add", "-q", "../one");
  await run("project", "cat .env");
  shiin("project", "uninstall");
  shiin("one", "trust", "--yes");
  expect(states()).toEqual(["set up", "earlier log"]);
  git("project", "worktree", "remove", "--force", "../one");
  expect(states()).toEqual(["set up", "earlier log"]);
});

describe("a policy file that is not trusted", () => {
  test.each([
    ["a clone", ({ git }) => git(".", "clone", "-q", "project", "second")],
    ["a copy", ({ machine }) => machine.run("cp", ["-r", ".", "../second"])],
  ])("in %s restricts, allows nothing, and the person is told once", async (_, make) => {
    const project = protectedProject();
    const { run, kinds, trustIn, shiin } = project;
    make(project);
    expect(await run("second/src", "ls")).toMatchObject({
      kind: "abstain",
      notice: expect.stringContaining("not trusted"),
    });
    expect((await run("second", "ls")).notice).toBeUndefined();
    expect(await kinds("second", "cat .env", "npm test", "git push origin main")).toBe("deny abstain hold");
    expect(shiin("second", "allow", "--yes").stderr).toContain("shiin setup");
    expect(await kinds(".", "cat second/private/plan.md")).toBe("deny");
    expect((await run("second", "ls", { ambient: false })).kind).toBe("deny");
    expect(await trustIn("project")).toBe("allow deny");
    shiin("second", "trust", "--yes");
    expect(await trustIn("second")).toBe("allow deny");
  });

  test("restricts after `shiin reset`, in worktrees without the file too", async () => {
    const { git, shiin, trustIn, at } = protectedProject();
    git("project", "worktree", "add", "-q", "../feature");
    rmSync(at("feature/.shiin"), { recursive: true });
    expect(shiin("project", "reset", "--yes").status).toBe(0);
    expect([await trustIn("project"), await trustIn("feature")]).toEqual(["abstain deny", "abstain deny"]);
  });

  test("is switched off by `shiin uninstall`, until it is trusted again", async () => {
    const { shiin, trustIn, kinds } = protectedProject();
    shiin("project", "uninstall");
    expect([await trustIn("project"), await kinds(".", "cat project/.env")]).toEqual(["abstain abstain", "abstain"]);
    shiin("project", "trust", "--yes");
    expect(await trustIn("project")).toBe("allow deny");
  });

  test("cannot lift a restriction of the user's", async () => {
    const { machine, kinds } = protectedProject({ enrolled: false });
    machine.write({ ".shiin/policy.toml": STANDARD });
    machine.write({ [machine.state.userPolicy]: 'version = 1\n[risk]\nopaque_command = "pending"\n' });
    expect(await kinds("project", "npm test", "ls")).toBe("hold abstain");
  });
});

describe("a folder that was never set up", () => {
  test("is only restricted by a user policy that grants no capability", async () => {
    const { machine, kinds } = protectedProject({ enrolled: false });
    const rule = (id, effect, selector) => `[[rule]]\nid = "${id}"\neffect = "${effect}"\n${selector}\n`;
    const rules = [
      rule("make", "allow", 'commands = ["make *"]'),
      rule("secrets", "deny", 'resources = ["**/.env"]'),
      rule("push", "pending", 'commands = ["git push*"]'),
    ];
    machine.write({ [machine.state.userPolicy]: `version = 1\n${rules.join("")}` });
    expect(await kinds("project", "ls", "make all", "curl localhost")).toBe("abstain abstain abstain");
    expect(existsSync(machine.state.projects) ? readdirSync(machine.state.projects) : []).toEqual([]);
    expect(await kinds("project", "cat .env", "git push")).toBe("deny hold");
  });

  test("holds a line that could not be examined whole", async () => {
    const { run } = protectedProject({ enrolled: false });
    // A long value spends the budget in few rounds.
    const loops = `v=aaaaaaaa; ${"v=$v$v; ".repeat(14)} for a in {1..200}; do touch $a-\${#v}; done`;
    expect(await run("project", loops)).toMatchObject({ kind: "hold", notice: expect.stringContaining("too large") });
    expect((await run("project", `${loops}; echo {} > ~/.claude/settings.json`)).kind).toBe("deny");
  });
});

describe("a merge conflict in the policy file", () => {
  function conflicted(...how) {
    const project = protectedProject();
    const { machine } = project;
    const commitRule = (name) => {
      const rule = `[[rule]]\nid = "${name}"\neffect = "deny"\nresources = ["./${name}/**"]\n`;
      machine.write({ ".shiin/policy.toml": POLICY + rule, [`${name}/a`]: "" });
      machine.git("add", "-A");
      machine.git("commit", "-qm", name);
    };
    machine.git("switch", "-qc", "other");
    commitRule("theirs");
    machine.git("switch", "-q", "main");
    commitRule("ours");
    expect(project.git("project", "-c", "merge.conflictStyle=diff3", ...how, "other").status).toBe(1);
    return project;
  }

  test.each(["merge", "rebase", "cherry-pick"])("leaves `git %s --abort` open", async (how) => {
    const { kinds, git } = conflicted(how);
    expect(await kinds("project", "cat src/a.ts", `git ${how} --abort`)).toBe("deny allow");
    expect(await kinds(".", `git -C project ${how} --abort`)).toBe("abstain");
    git("project", how, "--abort");
    expect(await kinds("project", "cat src/a.ts")).toBe("allow");
  });

  test("lets the agent look, under the rules of both sides, and do nothing else", async () => {
    const { run, machine } = conflicted("merge");
    expect(machine.shiin(["status"]).stdout).toMatch(/has a merge conflict.*\n +Resolve it/);
    for (const line of ["git status", "cd src && git status --short 2>&1 | head", "git diff", "git log --oneline -5"]) {
      expect((await run("project", line)).kind, line).toBe("allow");
    }
    for (const name of [".env", "ours/a", "theirs/a"]) {
      expect((await run("project", `git diff --no-index /dev/null ${name}`)).decision.reason, name).toBe("deny.policy");
    }
    const others = [
      "git status; cat src/a.ts",
      "git diff > out",
      "git diff --output=out",
      "git status && npm test",
      "git merge --continue",
      "git commit -am x",
      "git status $(make)",
    ];
    for (const line of others) {
      expect(await run("project", line), line).toMatchObject({
        decision: { reason: "deny.failure", message: MESSAGES.conflict },
        notice: expect.stringMatching(/policy\.toml, line \d+: the file has a merge conflict/),
      });
    }
    expect(machine.shiin(["status"]).stdout).toContain("last refusal  deny.failure  shell.exec;");
  });
});
