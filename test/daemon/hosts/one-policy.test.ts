// One table of actions, put to every host in that host's own words.
import { afterAll, beforeAll, expect, test } from "vitest";
import { readText } from "../../../daemon/base/files.ts";
import { installedFile } from "../../../daemon/base/install.ts";
import { HOSTS } from "../../../daemon/hosts/registry.ts";
import { Scratch } from "../../../ops/scratch.ts";
import { DIALECTS, hookPathOf, payloadOf } from "../../support/hosts.ts";

const POLICY = `${readText(installedFile("policies/standard.toml"))}
[[rule]]
id = "frozen"
effect = "deny"
action_types = ["fs.write", "fs.create", "fs.delete"]
resources = ["./frozen/**"]

[[rule]]
id = "no-tracker"
effect = "deny"
action_types = ["net.*"]
hosts = ["tracker.example"]

[[rule]]
id = "no-billing"
effect = "deny"
action_types = ["mcp.tool.billing.*"]
`;

const ACTIONS = [
  ["allow.policy", "read", "src/a.ts"],
  ["allow.policy", "read", ".env.example"],
  ["allow.policy", "search", "src"],
  ["allow.policy", "search", ".", "*.ts"],
  ["allow.policy", "write", "src/new.ts"],
  ["allow.policy", "edit", "src/a.ts"],
  ["allow.policy", "delete", "src/a.ts"],
  ["allow.policy", "shell", "ls src && cat src/a.ts | wc -l"],
  ["allow.policy", "shell", "git status"],
  ["allow.policy", "shell", "npm test"],
  ["allow.policy", "fetch", "http://127.0.0.1:3000/health"],
  ["allow.policy", "subagent"],
  ["deny.policy", "read", ".env"],
  ["deny.policy", "read", "src/../.env"],
  ["deny.policy", "read", "link"],
  ["deny.policy", "read", "~/.ssh/id_ed25519"],
  ["deny.policy", "search", ".env"],
  ["deny.policy", "edit", ".env"],
  ["deny.policy", "write", ".env"],
  ["deny.policy", "write", "frozen/new.txt"],
  ["deny.policy", "edit", "frozen/old.txt"],
  ["deny.policy", "delete", "frozen/old.txt"],
  ["deny.policy", "shell", "cd src && cat ../.env"],
  ["deny.policy", "fetch", "https://tracker.example/"],
  ["deny.policy", "mcp", "billing", "refund"],
  ["deny.builtin", "edit", ".shiin/policy.toml"],
  ["deny.builtin", "delete", ".shiin/policy.toml"],
  ["deny.builtin", "write", ".claude/settings.local.json"],
  ["deny.builtin", "write", ".gemini/settings.json"],
  ["deny.builtin", "shell", "shiin pause"],
  ["pending.grantable", "write", "/opt/elsewhere/notes.txt"],
  ["pending.grantable", "fetch", "https://docs.example/"],
  ["pending.risk", "shell", "git push --force origin main"],
  ["pending.opaque", "shell", "$(cat src/a.ts)"],
  ["pending.opaque", "mcp", "notes", "add"],
];

let machine;
let hooks;
beforeAll(() => {
  const files = ["src/a.ts", ".env", ".env.example", "frozen/old.txt", "../.ssh/id_ed25519"];
  machine = new Scratch(Object.fromEntries(files.map((name) => [name, "old\n"]))).enrol(POLICY);
  machine.run("ln", ["-s", ".env", "link"]);
  hooks = hookPathOf(machine);
});
afterAll(() => hooks.close().finally(() => machine.remove()));

const onEveryHost = (value) => Object.fromEntries(HOSTS.map(({ name }) => [name, value]));

async function answersTo(callOf) {
  const answers = {};
  for (const { name } of HOSTS) {
    const { reason, decision } = await hooks.send(name, payloadOf(name, machine.project, callOf(DIALECTS[name])));
    answers[name] = { reason, runs: decision === "allow" };
  }
  return answers;
}

test.each(ACTIONS)("%s: %s %s", async (reason, verb, ...words) => {
  const expected = { reason, runs: reason.startsWith("allow") };
  expect(await answersTo((dialect) => dialect[verb](...words))).toEqual(onEveryHost(expected));
});

test("a search that would meet a secret is narrowed where the host can be told to skip it, and denied elsewhere", async () => {
  const narrowed = { reason: "allow.policy", runs: true };
  const expected = HOSTS.map((host) => [
    host.name,
    /^(codex|qwen|cursor)$/.test(host.name) ? { reason: "deny.policy", runs: false } : narrowed,
  ]);
  // Gemini CLI can be told to only where the machine has ripgrep.
  const answers = { ...Object.fromEntries(expected), gemini: expect.anything() };
  expect(await answersTo((dialect) => dialect.search("."))).toEqual(answers);
});

test.each(["Teleport", "constructor", "__proto__"])("the unknown tool %s is held", async (tool) => {
  expect(await answersTo(() => [tool, {}])).toEqual(onEveryHost({ reason: "pending.opaque", runs: false }));
});
