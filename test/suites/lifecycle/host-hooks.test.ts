// What `setup` installs, as other hosts than Claude Code meet it, and as an earlier release left it.
import { expect, test } from "vitest";
import { payloadOf } from "../../support/hosts.ts";
import { follow, installedHook, setUp, troubles } from "../../support/installed.ts";
import { scratch } from "../../support/scratch.ts";

const doctor = (machine, env = {}) => machine.shiin(["doctor", "--json"], { env });

/** Cursor appends the payload to the hook's line as a here-document, and leaves its input empty. */
function asCursor(machine, line, command) {
  const payload = JSON.stringify(payloadOf("cursor", machine.project, ["Shell", { command }]));
  const { status, stdout } = machine.run("/bin/sh", ["-c", `${line} <<'PAYLOAD'\n${payload}\nPAYLOAD`], { input: "" });
  return [status, JSON.parse(stdout).permission];
}

test("Cursor gets decisions from Claude Code's hook, until it has a hook of its own", () => {
  const machine = setUp(scratch({ ".env": "KEY=1" }));
  const line = installedHook(machine);
  expect(asCursor(machine, line, "ls")).toEqual([0, "allow"]);
  expect(asCursor(machine, line, "cat .env")).toEqual([2, "deny"]);

  setUp(machine, "--host", "cursor");
  expect(asCursor(machine, line, "cat .env")).toEqual([0, "allow"]);
  expect(asCursor(machine, installedHook(machine, "gate", "cursor"), "cat .env")).toEqual([2, "deny"]);

  machine.write({
    "../.cursor/hooks.json": machine.read("../.cursor/hooks.json").replace("beforeShellExecution", "stop"),
  });
  expect(asCursor(machine, line, "cat .env")).toEqual([2, "deny"]);
});

test("doctor reports the line that release 0.1.0 wrote, and setup renews it", () => {
  const machine = setUp(scratch());
  const current = machine.read("../.claude/settings.json");
  const { shims, socket } = machine.state;
  const released =
    `LC_ALL=C /usr/bin/perl -T ${shims}/shim.pl claude-code ${socket} --timeout=900 --ambient --allow ` +
    "|| { [ $? = 2 ] || echo 'The Shiin hook could not run. Ask the person to run: shiin doctor' >&2; exit 2; }";
  const settings = JSON.parse(current);
  settings.hooks.PreToolUse[0].hooks[0].command = released;
  machine.write({ "../.claude/settings.json": JSON.stringify(settings) });
  expect(troubles(doctor(machine))).toMatchObject([
    { status: "warning", message: expect.stringContaining("outdated") },
  ]);

  machine.write({ "../.cursor/argv.json": "{}" });
  const found = troubles(doctor(machine));
  expect(found).toMatchObject([{ status: "problem", message: expect.stringContaining("Cursor runs it too") }]);
  follow(machine, found[0].remedy);
  expect(JSON.parse(machine.read("../.claude/settings.json"))).toEqual(JSON.parse(current));
  expect(troubles(doctor(machine))).toEqual([]);
});

test("under Gemini CLI's container sandbox, setup and doctor say that the project is not protected", () => {
  const machine = scratch({ "../.gemini/settings.json": '{"tools": {"sandbox": "docker"}}' });
  const ran = machine.shiin(["setup", "--host", "gemini", "--yes"]);
  expect(ran).toMatchObject({ status: 1, stdout: expect.stringMatching(/container sandbox.*is not protected/s) });
  expect(doctor(machine).status).toBe(1);
  expect(doctor(machine, { GEMINI_SANDBOX: "false" }).status).toBe(0);
});
