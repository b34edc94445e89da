import { expect, test } from "vitest";
import { findProblems } from "../../../daemon/hosts/inspect.ts";
import { qwen } from "../../../daemon/hosts/qwen.ts";
import { addHooks, findHooks } from "../../../daemon/hosts/settings.ts";
import { operationsOf } from "../../support/host-tools.ts";
import { scratch } from "../../support/scratch.ts";

const HOOKS = addHooks(qwen, "", { runner: { kind: "perl", interpreter: "perl", script: "/shim.pl", socket: "/s" } });

test("each tool is decided for what Qwen Code really does with it", () => {
  const { project } = scratch({ ".qwen/settings.json": '{"context": {"includeDirectories": ["../lib"]}}' });
  const cases = [
    ["monitor", { command: "tail -f log", directory: "/p/src" }, ["shell tail -f log /p/src"]],
    ["grep_search", { pattern: "x" }, ["search .", "search ../lib"]],
    ["lsp", { operation: "hover", filePath: ".env" }, ["read .env"]],
    ["artifact", { file_path: ".env" }, ["tool x-qwen.artifact", "read .env"]],
    ["agent", { prompt: "Look", isolation: "worktree" }, ["tool x-qwen.agent"]],
    ["agent", { prompt: "Look", working_dir: "../tree" }, ["tool x-qwen.agent"]],
    ["cron_create", { prompt: "Mail me@example.test" }, ["internal"]],
    ["cron_create", { prompt: "Look", durable: true }, ["tool x-qwen.cron_create"]],
    ["cron_create", { prompt: "Repeat @deploy/id_rsa" }, ["tool x-qwen.cron_create"]],
    ["loop_wakeup", { prompt: "/loop check the build" }, ["internal"]],
    ["loop_wakeup", { prompt: " /approval-mode yolo" }, ["tool x-qwen.loop_wakeup"]],
    ["send_message", { task_id: "a1" }, ["internal"]],
    ["send_message", { to: "another-session" }, ["tool x-qwen.send_message"]],
  ];
  for (const [tool, input, expected] of cases)
    expect(operationsOf("qwen", [tool, input], { cwd: project })).toEqual(expected);
});

test("the shim answers before Qwen Code stops waiting, which no setting delays", () => {
  const [{ command, entry }] = findHooks(qwen, HOOKS);
  expect(entry.timeout).toBeLessThan(60);
  expect(command).toContain(`--timeout=${entry.timeout} `);
});

test.each([
  [".qwen/settings.json", '{"disableAllHooks": true}', 1],
  [".qwen/settings.json", '{"env": {"QWEN_CODE_SIMPLE": "1"}}', 1],
  [".qwen/settings.json", '{"tools": {"sandbox": "docker"}}', 1],
  [".qwen/settings.json", '{"tools": {"sandbox": false}}', 0],
  [".env", "\uFEFFQWEN_CODE_SAFE_MODE=true\r\n", 1],
  [".env", "QWEN_CODE_SAFE_MODE=0\n", 0],
])("with %s as %j, doctor finds %i problems", async (file, text, count) => {
  const { home, project } = scratch({ "../.qwen/settings.json": HOOKS, [file]: text });
  expect(await findProblems(qwen, { env: { HOME: home }, root: project })).toHaveLength(count);
});
