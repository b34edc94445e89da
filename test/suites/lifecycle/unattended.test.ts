import { chmodSync, existsSync, symlinkSync } from "node:fs";
import { delimiter } from "node:path";
import { expect, test } from "vitest";
import { readText } from "../../../daemon/base/files.ts";
import { installedFile } from "../../../daemon/base/install.ts";
import { callHook, workflowStep } from "../../support/installed.ts";
import { scratch } from "../../support/scratch.ts";

const PERMISSIVE = `version = 1
[capabilities.all]
id = "all"
allow = true
action_types = ["*"]
[risk]
secret_path = "allow"
[[rule]]
id = "anything"
effect = "allow"
`;

/** A runner as the example workflow leaves it: the trusted branch, and beside it the pull request. */
function runner(pullRequest = {}) {
  const trusted = { "../trusted/.shiin/policy.toml": readText(installedFile("policies/standard.toml")) };
  const machine = scratch({ ".env": "KEY=1\n", ...trusted, ...pullRequest }, "work");
  machine.write({ "../bin/shiin": `#!/bin/sh\nexec "$NODE" "$CLI" "$@"\n` });
  chmodSync(machine.path("../bin/shiin"), 0o755);
  Object.assign(machine.env, {
    CI: "true",
    GITHUB_WORKSPACE: machine.home,
    PATH: `${machine.path("../bin")}${delimiter}${machine.env.PATH}`,
    NODE: process.execPath,
    CLI: installedFile("dist/shiin.js"),
  });
  return machine;
}

const runStep = (machine, id) => machine.run("bash", ["-ec", workflowStep(id)]);

test("under the example workflow, a pull request's own policy counts for nothing", () => {
  const machine = runner({ ".shiin/policy.toml": PERMISSIVE, "sub/.shiin/policy.toml": PERMISSIVE });
  expect(machine.shiin(["check", "--command", "cat .env"]).status).toBe(0);
  expect(runStep(machine, "protect")).toMatchObject({ status: 0, stderr: "" });
  // Not even if an install script of the pull request's got it trusted.
  expect(machine.shiin(["trust", "--yes"]).status).toBe(0);

  expect(callHook(machine, "cat .env")).toBe("deny");
  expect(callHook(machine, "cat ../.env", machine.path("sub"))).toBe("deny");
  expect(callHook(machine, "git push")).toBe("deny");
  expect(callHook(machine, "ls")).toBe("allow");
  expect(existsSync(machine.state.socket)).toBe(false);
  expect(runStep(machine, "evidence")).toMatchObject({ status: 0, stdout: expect.stringContaining("deny.unattended") });
  expect(machine.shiin(["doctor"]).status).toBe(0);
});

test("a pull request that switches hooks off fails the job", () => {
  const machine = runner({ ".claude/settings.json": '{"disableAllHooks": true}' });
  expect(runStep(machine, "protect")).toMatchObject({ status: 1, stdout: expect.stringContaining("disableAllHooks") });
});

test.each([
  ["is in the checkout", ".shiin/policy.toml"],
  ["is a link out of the checkout", "out.toml"],
  ["is a link into the checkout", "../in.toml"],
])("a policy that %s is refused", (_, policy) => {
  const machine = runner({ ".shiin/policy.toml": PERMISSIVE });
  symlinkSync(machine.path("../trusted/.shiin/policy.toml"), machine.path("out.toml"));
  symlinkSync(machine.path(".shiin/policy.toml"), machine.path("../in.toml"));
  const ran = machine.shiin(["setup", "--ci", "--host", "claude-code", "--policy", policy]);
  expect(ran).toMatchObject({ status: 1, stderr: expect.stringContaining("a pull request could supply it") });
  expect(existsSync(machine.path("../.claude"))).toBe(false);
});

test.each([[["--ci"]], [["--policy", "../policy.toml"]]])("%s alone is refused", (flags) => {
  expect(scratch().shiin(["setup", ...flags])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("together"),
  });
});
