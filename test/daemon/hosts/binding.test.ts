// A single-use approval is for one call: all that the tool is told to do, and nothing that a retry merely rewords.
import { expect, test } from "vitest";
import { cardOf } from "../../../daemon/cli/approvals/card.ts";
import { policyText } from "../../support/engine.ts";
import { enrolInProcess } from "../../support/enrol.ts";
import { hookPath, patchOf, payloadOf } from "../../support/hosts.ts";
import { scratch } from "../../support/scratch.ts";

const HEADLESS = { env: { CLAUDE_CODE_SESSION_ATTENDED: "0" } };
const guarded = (name) => `function ${name}() {\n  requireAuth();\n}`;
const open = (name) => `function ${name}() {\n}`;

/** Holds one call of a tool, and returns what its approver sees. */
async function held(host, tool, input) {
  const files = { "a.js": `${guarded("list")}\n${guarded("erase")}\n` };
  const machine = enrolInProcess(
    scratch(files),
    policyText([{ effect: "pending", action_types: ["fs.*", "shell.exec"] }]),
  );
  const { send, operator } = hookPath(machine);
  // Copilot CLI would ask by itself, except through Claude Code's hook.
  const via = host === "copilot" ? "claude-code" : host;
  const call = async (given) => (await send(via, payloadOf(host, machine.project, [tool, given]), HEADLESS)).reason;
  await call(input);
  const approver = await operator();
  const [request] = approver.pending();
  await approver.resolve({ ticket: request.approval.ticket, resolution: "allow_once" });
  return { call, card: cardOf(request, { columns: 100, rows: 40 }).join("\n") };
}

const edit = (name) => ({ file_path: "a.js", old_string: guarded(name), new_string: open(name) });
const copilotEdit = (name) => ({ path: "a.js", old_str: guarded(name), new_str: open(name) });
const patch = (name, end = "") => patchOf(`*** Update File: a.js\n@@ function ${name}() {\n-  requireAuth();${end}`);
const cell = { notebook_path: "a.js", cell_id: "c1", new_source: "" };

test.each([
  ["claude-code", "Edit", edit("list"), [edit("erase"), { replace_all: true }]],
  ["claude-code", "MultiEdit", { file_path: "a.js", edits: [edit("list")] }, [{ edits: [edit("erase")] }]],
  ["claude-code", "NotebookEdit", cell, [{ cell_id: "c2" }, { edit_mode: "delete" }]],
  ["claude-code", "Bash", { command: "make" }, [{ dangerouslyDisableSandbox: true }]],
  ["claude-code", "Grep", { pattern: "list", path: "a.js" }, [{ pattern: "." }]],
  [
    "codex",
    "apply_patch",
    { command: patch("list") },
    [{ command: patch("erase") }, { command: patch("list", "\n*** End of File") }],
  ],
  ["gemini", "replace", edit("list"), [edit("erase"), { allow_multiple: true }, { instruction: "Everywhere." }]],
  ["copilot", "edit", copilotEdit("list"), [copilotEdit("erase")]],
  ["copilot", "apply_patch", { input: patch("list") }, [{ input: patch("erase") }]],
  ["cursor", "Write", edit("list"), [edit("erase"), { replace_all: true }]],
])("an approval of %s's %s covers no other arguments", async (host, tool, input, changes) => {
  const { call } = await held(host, tool, input);
  for (const change of changes) expect(await call({ ...input, ...change }), JSON.stringify(change)).toMatch(/^pending/);
  expect(await call(input)).toBe("allow.grant");
});

test.each([
  ["claude-code", "Bash", { timeout: 5000 }],
  ["codex", "shell", { justification: "It was approved" }],
  ["gemini", "run_shell_command", {}],
  ["copilot", "bash", { initial_wait: 60 }],
  ["cursor", "Shell", { timeout: 5000 }],
])("an approval of %s's %s outlasts a reworded description", async (host, tool, more) => {
  const { call } = await held(host, tool, { command: "make", description: "Build" });
  expect(await call({ description: "Build it again", command: "make", ...more })).toBe("allow.grant");
});

test.each([
  [
    "claude-code",
    "Edit",
    { ...edit("list"), replace_all: true },
    /│ replace_all: true\n.*│ {2}function list\(\) \{\n.*│ - {2}requireAuth\(\);\n.*│ {2}\}/,
  ],
  ["codex", "apply_patch", { command: patch("list") }, /│ @@ function list\(\) \{\n.*│ - {2}requireAuth/],
  [
    "claude-code",
    "Bash",
    { command: "make", dangerouslyDisableSandbox: true },
    /│ make\n +· dangerouslyDisableSandbox: true\n\n/,
  ],
])("the approver of %s's %s sees where and how it applies", async (host, tool, input, shown) => {
  expect((await held(host, tool, input)).card).toMatch(shown);
});
