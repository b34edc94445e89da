// A host's search tool is narrowed to skip what it may not read. The real ripgrep shows what the result searches.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { enrolInProcess } from "../support/enrol.ts";
import { sendHook, toolPayload } from "../support/hook.ts";
import { DIALECTS, payloadOf } from "../support/hosts.ts";
import { scratch } from "../support/scratch.ts";

const HAS_RIPGREP = spawnSync("rg", ["--version"]).status === 0;
const POLICY =
  'version = 1\nextends = "standard"\n[[rule]]\nid = "vault"\neffect = "deny"\nresources = ["./vault/**"]\n';
const FILES = {
  ".env": "needle=1",
  "a b,{c}/é/id_rsa": "needle",
  "src/app.ts": "needle",
  "src/deep/.env.local": "needle=1",
  ...Object.fromEntries(Array.from({ length: 600 }, (_, index) => [`vault/${index % 2}/${index}.ts`, "needle"])),
};

async function start() {
  const machine = enrolInProcess(scratch(FILES), POLICY);
  await machine.startDaemon();
  const grep = (input, more) => sendHook(machine, toolPayload(machine, "Grep", { pattern: "needle", ...input }, more));
  return { machine, grep };
}

test.runIf(HAS_RIPGREP)("a search skips secrets and denied folders, wherever it runs from", async () => {
  const { machine, grep } = await start();
  for (const [input, cwd] of [
    [{}, "."],
    [{ glob: "*" }, "."],
    [{ glob: "*.ts,.env*" }, "."],
    [{ path: machine.project }, "src/deep"],
  ]) {
    const { decision, output } = await grep(input, { cwd: machine.path(cwd) });
    const { glob, pattern } = output.hookSpecificOutput.updatedInput;
    const globs = glob.split(" ").flatMap((each) => ["--glob", each]);
    const found = machine.run("rg", ["-l", "--hidden", ...globs, pattern, machine.project], { cwd: machine.path(cwd) });
    expect([decision, found.stdout]).toEqual(["allow", `${machine.path("src/app.ts")}\n`]);
  }
  expect(machine.shiin(["log"]).stdout).not.toContain("deny");
});

test.runIf(existsSync("/usr/bin/rg")).each([
  ["gemini", "include_pattern", (output) => output.hookSpecificOutput.tool_input],
  ["copilot", "glob", (output) => output.modifiedArgs],
])("%s takes one glob, which skips them unless the agent has its own", async (host, key, argumentsOf) => {
  const { machine } = await start();
  const search = (...more) =>
    sendHook(machine, payloadOf(host, machine.project, DIALECTS[host].search(".", ...more)), {
      host,
      env: { PATH: "/usr/bin:/bin" },
    });
  const glob = argumentsOf((await search()).output)[key];
  expect(machine.run("rg", ["-l", "--hidden", "--glob", glob, "needle", "."]).stdout).toBe("./src/app.ts\n");
  expect(JSON.stringify((await search("*")).output)).toContain("Narrow it");
});

test("a secret that is named is denied, and so is a search that another hook could widen again", async () => {
  const { machine, grep } = await start();
  expect((await grep({ path: ".env" })).decision).toBe("deny");
  expect((await grep({ path: "vault" })).decision).toBe("deny");
  expect((await grep({ path: "src/app.ts" })).output).toBeUndefined();
  expect((await grep({})).decision).toBe("allow");
  const hooks = { PreToolUse: [{ matcher: "Grep", hooks: [{ type: "command", command: "other" }] }] };
  machine.write({ ".claude/settings.json": JSON.stringify({ hooks }) });
  expect((await grep({})).decision).toBe("deny");
});
