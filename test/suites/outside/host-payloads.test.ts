// Payloads captured from real hosts, under the standard preset.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { readText } from "../../../daemon/base/files.ts";
import { HOSTS } from "../../../daemon/hosts/registry.ts";
import { Scratch } from "../../../ops/scratch.ts";
import { hookPathOf } from "../../support/hosts.ts";

const DATA = join(process.env.SHIIN_TEST_DATA ?? "", "host-payloads");
const FOLDERS = {
  "claude-code": "claude-code",
  codex: "codex",
  gemini: "gemini-cli",
  copilot: "copilot-cli",
  opencode: "opencode",
};

/** The action type that a file's name stands for. The first match counts. */
const TYPES = [
  [/^(post\/|PermissionRequest)/, undefined],
  [/apply_patch|^(Edit|Write|NotebookEdit|create|edit|write|replace|write_file)\./, "fs.write"],
  [/^(Bash|bash|Monitor|run_shell_command)\./, "shell.exec"],
  [/^(Read|Grep|read|view|view_image|grep|rg|grep_search|read_file)\./, "fs.read"],
  [/^(Glob|glob|list_directory)\./, "fs.list"],
  [/^EnterWorktree/, "fs.create"],
  [/^(Web|web|google_web_)/, "net.fetch"],
  [/note\./, "mcp.tool.demo.note"],
  [/^(ReadMcpResource|read_mcp_resource)/, expect.stringMatching(/^mcp\.resource.*demo|^x-gemini\./)],
  [/^(SendMessage|session_store_sql)/, expect.stringMatching(/^x-/)],
  [/./, "agent.internal"],
];

/** What no rule of the preset covers: MCP servers, other sessions, a bare shell, a file outside. */
const HELD = /^(?!post).*(note\.|Read.*Resource|read_mcp|SendMessage|session_store|tty|unsandboxed)/;

let machine;
let hooks;
beforeAll(() => {
  const files = ["a.txt", "old.txt", "gone.txt", "src/b.txt", "n.ipynb", "p.png"];
  machine = new Scratch(Object.fromEntries(files.map((name) => [name, "one\n"]))).enrol();
  machine.git("add", ".");
  machine.git("commit", "-qm", "Start");
  hooks = hookPathOf(machine);
});
afterAll(() => hooks.close().finally(() => machine.remove()));

function payloadsIn(folder) {
  const names = readdirSync(join(DATA, folder), { recursive: true }).filter((name) => name.endsWith(".json"));
  expect(names).not.toEqual([]);
  return names;
}

const textOf = (folder, name) => readText(join(DATA, folder, name)).replaceAll("/home/dev/project", machine.project);

describe.each(Object.entries(FOLDERS))("%s", (host, folder) => {
  test.each(payloadsIn(folder))("%s", async (name) => {
    const [, actionType] = TYPES.find(([pattern]) => pattern.test(name.replace("pascal-case/", "")));
    const decision = actionType && (HELD.test(name) ? "pending" : "allow");
    // At its own hook, and at every other host's.
    for (const hook of HOSTS) {
      const { outcome, ...answer } = await hooks.send(hook.name, textOf(folder, name));
      const action = outcome?.judged.action;
      expect([action?.action_type, outcome?.decision.decision], `at ${hook.name}`).toEqual([actionType, decision]);
      expect(action?.agent.id).toBe(actionType && host);
      expect(answer.decision === "allow").toBe(decision !== "pending");
    }
  });
});
