// A policy that extends a preset, through the commands and the installed hook.

import { cpSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readText } from "../../../daemon/base/files.ts";
import { installedFile } from "../../../daemon/base/install.ts";
import { presetFile, starterPolicy } from "../../../daemon/policy/presets.ts";
import { ARCHIVE } from "../../../ops/released/machine.ts";
import { evidenceConfig } from "../../support/evidence.ts";
import { callHook, SETUP, setUp, withoutSandbox } from "../../support/installed.ts";
import { canConfine, runLine } from "../../support/sandbox.ts";
import { scratch } from "../../support/scratch.ts";

const FILE = ".shiin/policy.toml";

/** Keeps replay inputs from now on. */
function withReplay(machine) {
  machine.write({ [machine.state.config]: evidenceConfig() });
  expect(machine.shiin(["key", "init"]).status).toBe(0);
  return machine;
}

test("the commands work on a short file, and say which rules are the preset's", () => {
  const machine = setUp(scratch({ ".env": "A=1\n" }));
  const said = (...args) => {
    const ran = machine.shiin(args);
    expect(ran.status, ran.stdout + ran.stderr).toBe(0);
    return ran.stdout;
  };
  expect(machine.read(FILE)).toBe(starterPolicy("standard"));
  expect(callHook(machine, "cat .env")).toBe("deny");
  expect(said("why")).toContain("rule no-secrets of the standard preset, which .shiin/policy.toml extends");
  expect(said("policy", "compile")).toContain('@id("workspace.standard/no-secrets")');

  expect(callHook(machine, "nc -z db.example.test 5432")).toBe("ask");
  expect(said("allow", "--yes")).toContain('hosts = ["db.example.test');
  expect(callHook(machine, "nc -z db.example.test 5432")).toBe("silence");

  machine.write({ [FILE]: machine.read(FILE).replace(/# disable = .*/, 'disable = ["git-internals"]') });
  expect(said("policy", "validate")).toContain("is valid");
  expect(callHook(machine, "touch .git/x")).toBe("ask");
  expect(said("trust", "--yes")).toContain('+disable = ["git-internals"]');
  expect(callHook(machine, "touch .git/x")).toBe("allow");
});

test("a new version of the preset needs no new trust, and old decisions replay as they were", () => {
  const machine = withReplay(scratch().enrol());
  const upgraded = join(machine.dir, "upgraded");
  for (const part of ["dist", "policies", "package.json", "proto/schemas"]) {
    cpSync(installedFile(part), join(upgraded, part), { recursive: true });
  }
  symlinkSync(installedFile("node_modules"), join(upgraded, "node_modules"));
  const added = '\n[[rule]]\nid = "new"\neffect = "deny"\nresources = ["./a"]\n';
  machine.write({ [join(upgraded, "policies/standard.toml")]: readText(presetFile("standard")) + added });
  const shiin = (from, args, input = "") =>
    machine.run(process.execPath, [join(from, "dist/shiin.js"), ...args], { input });
  const read = { tool_name: "Read", tool_input: { file_path: machine.path("a") } };
  const call = JSON.stringify({ hook_event_name: "PreToolUse", session_id: "s", cwd: machine.project, ...read });
  const hook = (from) => shiin(from, ["hook", "claude-code"], call).stdout;

  expect(hook(installedFile())).not.toContain("deny");
  expect(hook(upgraded)).toContain("rule new of the standard preset");
  expect(shiin(upgraded, ["trust"]).stdout).toContain("already trusted");
  const replayed = shiin(upgraded, ["replay", "--since", "1d", "--json"]);
  expect(JSON.parse(replayed.stdout)).toMatchObject({ replayed: 2, changed: 0 });
});

/** The project's policy as release 0.1.0 left it: its standard preset, and a rule from `shiin allow`. */
function releasedPolicy(machine) {
  const name = machine
    .run("tar", ["-tzf", ARCHIVE])
    .stdout.split("\n")
    .find((each) => each.endsWith(`project/${FILE}`));
  return machine.run("tar", ["-xzOf", ARCHIVE, name]).stdout;
}

test("setup replaces an unedited copy of the released preset, and keeps the rules that were added to it", () => {
  const machine = scratch();
  const rule = '\n[[rule]]\nid = "allow-deploy"\neffect = "allow"\ncommands = ["deployer plan"]\n';
  machine.enrol((releasedPolicy(machine) + rule).replaceAll("\n", "\r\n"));
  expect(machine.shiin(SETUP).stdout).toContain("now extends the standard preset");
  expect(machine.read(FILE)).toContain(starterPolicy("standard").replaceAll("\n", "\r\n"));
  expect(machine.read(FILE)).not.toContain("workspace-files");
  expect([callHook(machine, "deployer plan"), callHook(machine, "cat .env")]).toEqual(["allow", "deny"]);
  expect(machine.shiin(["trust"]).stdout).toContain("already trusted");
});

test("setup leaves an edited copy, and shows how it differs", () => {
  const machine = scratch();
  const edited = releasedPolicy(machine).replace("threshold = 20", "threshold = 5");
  const { stdout } = machine.enrol(edited).shiin(SETUP);
  expect(stdout).toMatch(
    /edited copy of the standard preset.*\n\+bulk_delete[^\n]*threshold = 5.*extends = "standard"/s,
  );
  expect(machine.read(FILE)).toBe(edited);
});

test("a rule on a path through a symlink holds for the real path, and replays without the link", async () => {
  const machine = scratch({ "../real/key": "k", "../real/other": "k2" });
  const link = join(machine.dir, "etc");
  const rules = [
    '[[rule]]\nid = "home"\neffect = "allow"\nresources = ["~/real/**"]',
    `[[rule]]\nid = "key"\neffect = "deny"\nresources = ["${link}/key"]`,
  ];
  setUp(withReplay(machine.enrol(`${starterPolicy("standard")}${rules.join("\n")}\n`)));
  expect(callHook(machine, "cat ~/real/key")).toBe("allow");
  symlinkSync(join(machine.home, "real"), link);
  if (canConfine) expect((await runLine(machine, "grep -rh k ~/real")).stdout).toBe("k2\n");
  withoutSandbox(machine);
  expect(["cat ~/real/key", "grep -r k ~/real", "cat ~/real/other"].map((line) => callHook(machine, line))).toEqual([
    "deny",
    "deny",
    "allow",
  ]);
  rmSync(link);
  expect(JSON.parse(machine.shiin(["replay", "--since", "1d", "--json"]).stdout)).toMatchObject({ changed: 0 });
});
