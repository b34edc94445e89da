import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { validate } from "../../../../proto/validate.ts";
import { policyText } from "../../../support/engine.ts";
import { RULES, writing } from "../../../support/gate.ts";
import { gateOf } from "../../../support/requests.ts";
import { scratch } from "../../../support/scratch.ts";

test("a task is declared with every option, enforced, shown and ended", async () => {
  const forTask = { effect: "allow", action_types: ["net.fetch"], tasks: ["fix-login"] };
  const machine = scratch({ "src/auth/a.ts": "", old: "" }).enrol(policyText([...RULES, forTask]));
  const decide = gateOf(machine);
  const reasonOf = async (action) => (await decide("", action)).decision.reason;
  const fetching = (host) => ({ actionType: "net.fetch", operations: [{ op: "fetch", url: `https://${host}/` }] });
  const options = `--id fix-login --scope src/auth --scope tests/ --forbid db.schema_change --ask-for fs.delete
    --allow-host *.example.com --max-writes 20 --max-deletes 2 --max-commands 0 --minutes 90 --json`;
  const started = machine.shiin(["task", "start", "Fix the login bug", ...options.split(/\s+/)], {
    cwd: machine.path("src"),
  });
  validate("task", JSON.parse(started.stdout).task);

  const cases = [
    [writing("src/auth/b.ts"), "allow.policy"],
    [writing("migrations/1.sql"), "deny.intent"],
    [{ actionType: "fs.read", operations: [{ op: "read", path: "old" }] }, "allow.policy"],
    [{ actionType: "fs.delete", operations: [{ op: "delete", path: "src/auth/a.ts" }] }, "pending.intent"],
    [{ actionType: "shell.exec", operations: [{ op: "shell", command: "true" }] }, "deny.intent"],
    [fetching("docs.example.com"), "allow.policy"],
    [fetching("example.org"), "deny.intent"],
  ];
  for (const [action, reason] of cases) expect([action, await reasonOf(action)]).toEqual([action, reason]);

  expect(machine.shiin(["task", "start", "Another"])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("still active"),
  });
  expect(machine.shiin(["task", "show"]).stdout.replace(/\d{4}-[\dT:-]+Z/, "TIME")).toBe(`id            fix-login
description   Fix the login bug
scope         ./src/auth/**, ./tests/**
forbidden     db.schema_change
hosts         *.example.com
ask for       fs.delete
expires       TIME
writes        1 of 20
deletes       0 of 2
commands      0 of 0
`);
  expect(machine.shiin(["task", "end"])).toMatchObject({ status: 0, stderr: "" });
  expect([await reasonOf(writing("migrations/1.sql")), await reasonOf(fetching("docs.example.com"))]).toEqual([
    "allow.policy",
    "deny.default",
  ]);
});

test("a scope covers what was typed, through links and with brackets in its names", async () => {
  const machine = scratch({ "app/[id]/a": "", "app/[id]/b": "", "lib/real/a": "", "docs/a": "", "src/a": "" });
  const decide = gateOf(machine.enrol(policyText(RULES)));
  symlinkSync("lib/real", machine.path("linked"));
  symlinkSync("project", machine.path("../link"));
  const covered = {
    "app/[id]/a": "app/[id]/a",
    "app/[id]/*.ts": "app/[id]/new.ts",
    "./app/[...slug]/[id].tsx": "app/[...slug]/[id].tsx",
    "gen/[0-9]/": "gen/1/a",
    linked: "linked/a",
    [machine.path("../link/docs")]: "docs/a",
    "~/project/src": "src/a",
  };
  const started = machine.shiin([
    "task",
    "start",
    "Work",
    ...Object.keys(covered).flatMap((each) => ["--scope", each]),
  ]);
  expect(started.stderr).toMatch(/linked leads through a link, so --scope takes it as .*lib\/real\./);
  for (const path of Object.values(covered))
    expect((await decide("", writing(path))).decision.reason, path).toBe("allow.policy");
  for (const path of ["app/[id]/b", "app/i/a", "lib/a"])
    expect((await decide("", writing(path))).decision.reason, path).toBe("deny.intent");
});

test.each([
  [["--forbid", "fs.delet"], "fs.delete"],
  [["--allow-host", "https://example.com/"], "--allow-host"],
  [["--scope", "src/a.ts", "src/b.ts"], "Quote"],
  [["--max-writes", "1.5"], "whole number"],
])("task start %j is refused with its cause", (options, cause) => {
  expect(scratch().shiin(["task", "start", "Work", ...options])).toMatchObject({
    status: 1,
    stdout: "",
    stderr: expect.stringContaining(cause),
  });
});
