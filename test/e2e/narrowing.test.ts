// A host's search tool is narrowed to skip what it may not read. The real ripgrep shows what the result searches.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { afterAll, describe, expect, test } from "vitest";
import { Scratch } from "../../ops/scratch.ts";
import { enrolInProcess } from "../support/enrol.ts";
import { sendHook, toolPayload } from "../support/hook.ts";
import { DIALECTS, hookPathOf, payloadOf } from "../support/hosts.ts";
import { scratch } from "../support/scratch.ts";

const HAS_RIPGREP = spawnSync("rg", ["--version"]).status === 0;
const POLICY =
  'version = 1\nextends = "standard"\n[[rule]]\nid = "vault"\neffect = "deny"\nresources = ["./vault/**", "**/credentials.json"]\n';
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

test.runIf(HAS_RIPGREP)("a search of several projects skips the secrets of each", async () => {
  const files = { "../two/.env.local": "needle=1", "../two/b.ts": "needle", "../two/.shiin/policy.toml": POLICY };
  const machine = enrolInProcess(scratch({ ".env": "needle=1", "a.ts": "needle", ...files }, "code/one"), POLICY);
  await machine.startDaemon();
  const cwd = machine.path("..");
  const payload = toolPayload(machine, "Grep", { pattern: "needle" }, { cwd });
  const { output } = await sendHook(machine, payload, { flags: ["--ambient"], cwd, env: { CLAUDE_PROJECT_DIR: cwd } });
  const globs = output.hookSpecificOutput.updatedInput.glob.split(" ").flatMap((each) => ["--glob", each]);
  const found = machine.run("rg", ["-l", "--hidden", "--sort=path", ...globs, "needle", "."], { cwd });
  expect(found.stdout).toBe("./one/a.ts\n./two/b.ts\n");
});

describe.runIf(existsSync("/usr/bin/rg"))("a host that takes one glob", () => {
  const HARMLESS = ["a.json", "c.json", "credential.json", "credentials.json.json", "credentials/a.json", "é.json"];
  const files = [...HARMLESS, ".env.example", "src/app.ts", "src/a.md"];
  const secrets = [
    ".env",
    "src/.env.local",
    "credentials.json",
    "credentials/credentials.json",
    "vault/a.txt",
    "vault/é.csv",
  ];
  const machine = new Scratch(Object.fromEntries([...files, ...secrets].map((name) => [name, "needle"])));
  const hooks = hookPathOf(enrolInProcess(machine, POLICY));
  afterAll(() => hooks.close().finally(() => machine.remove()));

  const search = (host, glob) => hooks.send(host, payloadOf(host, machine.project, DIALECTS[host].search(".", glob)));
  const foundBy = (glob) =>
    machine
      .run("/usr/bin/rg", ["-l", "--hidden", "-g", glob, "needle"], { stdio: ["ignore"] })
      .stdout.split("\n")
      .sort();
  const harmlessIn = (glob) => foundBy(glob ?? "*").filter((name) => !secrets.includes(name));
  const GLOBS = [undefined, "*", "*.json", "**/*.{json,ts}", ".env*", "src/**", "!*.md", "c*.js?n"];

  test.each([
    ["copilot", (output) => output.modifiedArgs.glob],
    ["opencode", (output) => output.updatedInput.include],
    ["pi", (output) => output.updatedInput.glob],
  ])("%s searches what the agent's own glob matches, less the secrets", async (host, globIn) => {
    for (const glob of GLOBS)
      expect(foundBy(globIn((await search(host, glob)).output)), glob).toEqual(harmlessIn(glob));
  });

  test("Gemini CLI does so with the system's ripgrep", async () => {
    await machine.startDaemon();
    const payload = payloadOf("gemini", machine.project, DIALECTS.gemini.search(".", "*.json"));
    const { output } = await sendHook(machine, payload, { host: "gemini", env: { PATH: "/usr/bin:/bin" } });
    expect(foundBy(output.hookSpecificOutput.tool_input.include_pattern)).toEqual(harmlessIn("*.json"));
  });

  const adviceIn = ({ stderr }) => JSON.parse(/search again with "\w+": (".*")/.exec(stderr)[1]);

  test.each(["qwen", "cursor"])("%s is refused with a glob that passes", async (host) => {
    for (const glob of GLOBS) {
      const advised = adviceIn(await search(host, glob));
      expect([(await search(host, advised)).decision, foundBy(advised)], glob).toEqual(["allow", harmlessIn(glob)]);
    }
  });

  test.each(["*.txt", ".env", "credentials[!x]credentials.json", "vault[.-0]a.txt", "??.csv"])(
    "no glob can stand for %s, so the refusal gives a wider one that passes",
    async (glob) => {
      expect(foundBy(glob).filter((name) => secrets.includes(name))).not.toEqual([]);
      const { output } = await search("pi", adviceIn(await search("pi", glob)));
      expect(foundBy(output.updatedInput.glob)).toEqual(harmlessIn("*"));
    },
  );
});

test("a secret that is named is denied, and so is a search that another hook could widen again", async () => {
  const { machine, grep } = await start();
  expect((await grep({ path: ".env" })).decision).toBe("deny");
  expect((await grep({ path: "vault" })).decision).toBe("deny");
  expect((await grep({ path: "src/app.ts" })).output).toBeUndefined();
  expect((await grep({})).decision).toBe("allow");
  const hooks = { PreToolUse: [{ matcher: "Grep", hooks: [{ type: "command", command: "other" }] }] };
  machine.write({ ".claude/settings.json": JSON.stringify({ hooks }) });
  const { decision, stderr } = await grep({});
  const glob = JSON.parse(/"glob": (".*")/.exec(stderr)[1]);
  expect([decision, (await grep({ glob })).decision]).toEqual(["deny", "allow"]);
});
