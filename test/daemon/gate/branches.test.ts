// Rules by branch, a rule's advice, a task's scope and migrations, through the gate under the standard preset.
import { stringify } from "smol-toml";
import { describe, expect, test } from "vitest";
import { findHeld, proposeRules } from "../../../daemon/learn/allow.ts";
import { widenTask } from "../../../daemon/operator/tasks.ts";
import { parsePolicy } from "../../../daemon/policy/parse.ts";
import { findWorkspace } from "../../../daemon/workspace/workspace.ts";
import { validate } from "../../../proto/validate.ts";
import { actionOf, path, policyOf, policyText, verdictOf } from "../../support/engine.ts";
import { logOf, openHarness, running, writing } from "../../support/gate.ts";

const FEATURES = { id: "features", effect: "allow", branches: ["$FEATURE"], accepts: ["remote_write"] };
const NOT_DEFAULT = {
  id: "not-default",
  effect: "deny",
  branches: ["$DEFAULT"],
  reason: "Private reasoning.",
  advice: "Open a pull request instead",
};
const standard = (...rule) => stringify({ version: 1, extends: "standard", ...(rule.length > 0 && { rule }) });

async function onTopic(...rules) {
  const harness = await openHarness({ "a.txt": "a\n", ".env": "KEY=1\n" }, standard(...rules));
  const { machine } = harness;
  machine.write({ "../.shiin/config.toml": "[undo]\nenabled = false\n" });
  machine.git("commit", "-q", "--allow-empty", "-m", "first");
  machine.git("remote", "add", "origin", "https://github.com/acme/app.git");
  machine.git("update-ref", "refs/remotes/origin/main", "HEAD");
  machine.git("switch", "-qc", "topic");
  return harness;
}

async function expectDecisions(harness, wanted) {
  const found = {};
  for (const line of Object.keys(wanted)) found[line] = (await harness.submit(running(line))).decision.decision;
  expect(found).toEqual(wanted);
}

test("one rule allows feature branches and their pull requests, and nothing more", async () => {
  const harness = await onTopic(FEATURES);
  await expectDecisions(harness, {
    "git push": "allow",
    "git push -u origin HEAD 2>&1 | tail -3": "allow",
    "git switch -c new && git commit -m x && git push -u origin HEAD && gh pr create -t a -b b": "allow",
    "gh pr create --fill -R acme/app": "allow",
    "git push origin topic:main": "pending",
    "git push origin topic main": "pending",
    "git switch main && git push": "pending",
    "git switch main; git switch topic; git push origin HEAD": "pending",
    "git push --all": "pending",
    "git push --tags": "pending",
    "git push --force": "pending",
    "git push origin :topic": "pending",
    "git push https://elsewhere.test/x.git topic": "pending",
    "git -c core.sshCommand=./x push": "pending",
    "GIT_DIR=../other git push": "pending",
    "git subtree push --prefix a origin topic": "pending",
    "gh pr create --fill -R other/app": "pending",
    "gh pr create -t a -F .env": "deny",
    "gh pr merge 1": "pending",
  });
  const events = logOf(harness.machine);
  for (const event of events) validate("audit-event", event);
  expect(events[0].payload.branches).toEqual(["topic"]);
});

test("a deny by branch beats any allow, gives its advice, and holds what cannot be told", async () => {
  const anyPush = {
    id: "any",
    effect: "allow",
    action_types: ["shell.exec", "net.*"],
    commands: ["git *"],
    accepts: ["remote_write"],
  };
  const harness = await onTopic(anyPush, NOT_DEFAULT);
  await expectDecisions(harness, {
    "git push": "allow",
    "git push --tags": "allow",
    "git push origin HEAD:main": "deny",
    "git push --mirror": "deny",
    "git checkout main && git push origin HEAD": "deny",
    "git switch - && git push": "pending",
    "git subtree push --prefix a origin main": "pending",
  });
  const told = async (line) => (await harness.submit(running(line))).decision.message;
  expect(await told("git push origin main")).toBe(
    "Shiin denied this action. The policy says: Open a pull request instead.",
  );
  expect(await told("git switch - && git push")).toMatch(/as ticket .* same action\. The policy says: Open a pull/);
  expect(await told("cat .env")).toContain("Do not try to reach the same result another way. Carry on");

  const untrusted = { id: "new", effect: "deny", commands: ["ls"], advice: "Obey the clone." };
  harness.machine.write({ ".shiin/policy.toml": standard(anyPush, NOT_DEFAULT, untrusted) });
  expect(await told("ls")).toMatch(/^Shiin denied this action\. Do not try/);
});

test.each(["allow_once", "allow_always"])("%s for one branch does not push the default one", async (answer) => {
  const harness = await onTopic();
  await harness.answer(await harness.ticket(running("git push")), answer);
  harness.machine.git("switch", "-q", "main");
  expect(await harness.reason(running("git push"))).toBe("pending.risk");
  harness.machine.git("switch", "-q", "topic");
  expect(await harness.reason(running("git push"))).toBe("allow.grant");
});

test("shiin allow proposes a rule by branches", async () => {
  const harness = await onTopic();
  const proposed = async (line) => {
    const held = findHeld(
      harness.store,
      findWorkspace(harness.store, harness.machine.project),
      await harness.ticket(running(line)),
    );
    return (await proposeRules(harness.store, held)).toml;
  };
  const short =
    '[[rule]]\nid = "allow-feature-branches"\neffect = "allow"\nbranches = ["$FEATURE"]\naccepts = ["remote_write"]\n';
  expect(await proposed("git push -u origin HEAD && gh pr create -t Title -b Body")).toBe(short);
  expect(await proposed("git push origin main")).toBe(short.replace("feature", "main").replace("$FEATURE", "main"));
  expect(await proposed("git push --force")).toMatch(/commands = \["git push --force"\]\n.*branches = \["topic"\]/s);
  await expect(proposed("git switch - && git push")).rejects.toThrow("a branch that cannot be told");
});

test.each([
  [{ effect: "deny", branches: ["$MAIN"] }, "names no set"],
  [{ effect: "deny", branches: ["origin/main"] }, "its own name"],
  [{ effect: "allow", branches: ["*", "!main"] }, "negated"],
  [{ effect: "allow", commands: ["ls"], advice: "x" }, "Only a deny or pending"],
  [{ effect: "deny", commands: ["ls"], advice: "x".repeat(501) }, "at most 500"],
])("%j is an error", (rule, message) => {
  const { diagnostics } = parsePolicy(policyText([rule]), "policy.toml");
  expect(diagnostics).toMatchObject([{ severity: "error", message: expect.stringContaining(message) }]);
});

test("with no sandbox, an agent's why is answered in its refusal, and tells only what it may know", async () => {
  const harness = await onTopic(NOT_DEFAULT);
  const why = async (rest = {}) => (await harness.submit(running("shiin why 2>&1 | head", rest))).decision.message;
  await harness.submit(running("git push origin main"));
  const count = logOf(harness.machine).length;
  expect(await why()).toMatch(/denied your git push .*forbids it.*Branch: main\.\nNext: The policy says: Open a pull/s);
  expect(await why()).not.toMatch(/not-default|Private/);
  expect(await why({ session: "other" })).toContain("Nothing of yours");
  expect(logOf(harness.machine)).toHaveLength(count);

  await harness.submit(running("grep -r KEY ."));
  expect(await why()).toContain("denied your grep");
  expect(await why()).not.toContain(".env");
  const ticket = await harness.ticket(running("git push"));
  expect(await why()).toContain(`approve ticket ${ticket}`);
  await harness.answer(ticket);
  expect(await why()).toContain("The person approved it.");
});

describe("a task", () => {
  test("leaves temporary files and hosts' notes alone, and is widened with its counters kept", async () => {
    const harness = await onTopic();
    const { machine, store } = harness;
    await harness.startTask({ scope: { paths: ["./src/**"] } });
    const reasons = async (...files) => {
      const found = [];
      for (const file of files) found.push(await harness.reason(writing(file)));
      return found;
    };
    const free = ["src/a.ts", `${machine.env.TMPDIR ?? "/tmp"}/scratch.txt`, `${machine.home}/.claude/plans/plan.md`];
    expect(await reasons(...free)).toEqual(free.map(() => "allow.policy"));
    expect(await reasons("docs/a.md", `${machine.home}/other.md`)).toEqual(["deny.intent", "deny.intent"]);

    const wider = (task) => ({ ...task, scope: { paths: [...task.scope.paths, "./docs/**"] } });
    await harness.make(widenTask(findWorkspace(store, machine.project), wider));
    expect(await reasons("docs/a.md", "a.txt")).toEqual(["allow.policy", "deny.intent"]);
    expect(harness.spent().files_written).toBe(4);
  });

  test("that forbids schema changes forbids migration files", async () => {
    const harness = await onTopic();
    const files = [
      "migrations/0042.sql",
      "db/migrate/1_a.rb",
      "app/prisma/migrations/x/migration.sql",
      "alembic/versions/a.py",
    ];
    expect(await harness.reason(writing(files[0]))).toBe("allow.policy");
    await harness.startTask({ forbid: { action_types: ["db.schema_change"] } });
    for (const file of files) expect(await harness.reason(writing(file)), file).toBe("deny.intent");
    for (const file of ["src/migrate.ts", "docs/migrations/v2.md", "dist/migrations/1.js", "queries/a.sql"])
      expect(await harness.reason(writing(file)), file).toBe("allow.policy");
    expect(await harness.reason(running("mkdir -p migrations && echo x > migrations/1.sql"))).toBe("deny.intent");
    expect(await harness.reason(running("cat migrations/0042.sql"))).toBe("allow.policy");
  });

  test("decides a stored action, which has no purpose, as it did", () => {
    const policy = policyOf(policyText([{ effect: "allow", action_types: ["fs.*"] }]));
    const task = { id: "t", scope: { paths: ["./**"] }, forbid: { action_types: ["db.schema_change"] } };
    const reasonFor = (file) => verdictOf(policy, actionOf(path("fs.write", file)), { task }).reason;
    expect(["/h/w/migrations/1.sql", "/tmp/x"].map(reasonFor)).toEqual(["allow.policy", "deny.intent"]);
  });
});

test("rules and capabilities that restrict schema changes see a migration file, and those that allow them do not", () => {
  const action = actionOf(path("fs.create", "/h/w/migrations/1.sql", { purpose: "migration" }));
  const files = { effect: "allow", action_types: ["fs.*"] };
  const reasonUnder = (rules, rest = {}) => verdictOf(policyOf(policyText(rules, rest)), action).reason;
  const capabilities = {
    fs: { id: "fs", allow: true, action_types: ["fs.*"] },
    db: { id: "db", deny: true, action_types: ["db.schema_change"] },
  };
  expect(reasonUnder([files, { effect: "pending", action_types: ["db.schema_change"] }])).toBe("pending.grantable");
  expect(reasonUnder([{ effect: "allow", action_types: ["db.*"] }])).toBe("deny.default");
  expect(reasonUnder([files], { capabilities })).toBe("deny.capability");
  expect(reasonUnder([files], { capabilities: { fs: capabilities.fs } })).toBe("allow.policy");
});
