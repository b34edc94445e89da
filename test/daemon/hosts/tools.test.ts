// What is particular to each host's tools. one-policy.test.ts has the tools that they all share.
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { operationsOf, read } from "../../support/host-tools.ts";
import { patchOf } from "../../support/hosts.ts";
import { scratch } from "../../support/scratch.ts";

const PATCH = patchOf("*** Add File: a\n+b").trim();
const SOCKET = { url: "wss://feed.example" };

const CASES = {
  "claude-code": [
    ["Monitor", { command: "tail -f log" }, ["shell tail -f log"]],
    ["Monitor", { ws: SOCKET }, ["fetch wss://feed.example"]],
    ["Monitor", { command: "ls", ws: SOCKET }, ["shell ls", "fetch wss://feed.example"]],
    ["Glob", { pattern: "**/*.ts" }, ["list . **/*.ts"]],
    ["Grep", { pattern: "x", glob: "*.a,*.b *.{c,d}" }, ["search . *.a *.b *.{c,d}"]],
    ["Grep", { pattern: "x", path: ".env " }, ["search .env ", "search .env"]],
    ["NotebookEdit", { notebook_path: "n.ipynb" }, ["write n.ipynb"]],
    ["MultiEdit", { file_path: "a", edits: [{ new_string: "b" }] }, ["write a"]],
    ["WebSearch", { query: "a&b" }, ["fetch https://web-search.invalid/?q=a%26b"]],
    ["ReadMcpResourceTool", { server: "docs", uri: "docs://a" }, ["mcp-read docs"]],
    ["EnterWorktree", { name: "fix" }, ["mkdir /p/.claude/worktrees/fix"]],
    ["ExitWorktree", { action: "keep" }, ["internal"]],
    ["ExitWorktree", { action: "remove", discard_changes: true }, ["tool x-claude-code.ExitWorktree"]],
    ["Workflow", { scriptPath: ".env" }, ["read .env"]],
    ["Agent", { isolation: "remote" }, ["tool x-claude-code.Agent"]],
    ["CronCreate", { durable: true }, ["tool x-claude-code.CronCreate"]],
    ["SendMessage", { to: "aed87312736098bfe" }, ["internal"]],
    ["SendMessage", { to: "ahelper-aeec09f85be87819" }, ["internal"]],
    ["SendMessage", { to: "main" }, ["internal"]],
    ["LSP", { operation: "hover", filePath: ".env", line: 1, character: 1 }, ["read .env"]],
    ["ReadNotifications", {}, ["internal"]],
    ["SendMessage", { to: "another-session" }, ["tool x-claude-code.SendMessage"]],
    ["Artifact", { file_path: "a", file_paths: [".env"] }, ["tool x-claude-code.Artifact", "read a", "read .env"]],
    ["mcp__a__b__c", {}, ["mcp-call a b__c", "mcp-call a__b c", "unknown"]],
    ["mcp__a__b__c", {}, ["mcp-call a._b c"], { mcp_server: { name: "a._b" } }],
  ],
  codex: [
    ["shell", { command: ["bash", "-lc", "cat a b"], workdir: "src" }, ["shell bash -lc 'cat a b' src"]],
    ["read_mcp_resource", { server: "docs", uri: "docs://a" }, ["mcp-read docs"]],
    ["multi_agent_v1wait_agent", {}, ["internal"]],
    ["write_stdin", { chars: "rm -r .\n" }, ["tool x-codex.write_stdin"]],
  ],
  cursor: [
    ["List", { file_path: "src", ignore: [] }, ["list src"]],
    ["ReadLints", { file_path: ".env" }, ["read .env"]],
    ["ReadLints", { file_path: "" }, ["internal"]],
    ["Fetch", { url: "https://docs.example/" }, ["fetch https://docs.example/"]],
    ["ListMcpResources", { server: "docs" }, ["internal"]],
    ["FetchMcpResource", { server: "docs", uri: "docs://a" }, ["mcp-read docs"]],
    ["FetchMcpResource", { server: "docs", uri: "docs://a", download_path: ".env" }, ["mcp-read docs", "write .env"]],
    ["WriteShellStdin", { shell_id: 1, chars_length: 0 }, ["internal"]],
    ["WriteShellStdin", { shell_id: 1, chars_length: 1 }, ["tool x-cursor.WriteShellStdin"]],
    ["Write", { path: "a", contents: "b" }, ["write a"]],
    ["MCP:add", {}, ["tool x-cursor.mcp.add"]],
    [undefined, undefined, ["shell ls"], { hook_event_name: "beforeShellExecution", command: "ls" }],
    [undefined, undefined, ["read /p/a"], { hook_event_name: "beforeReadFile", file_path: "/p/a" }],
    [undefined, undefined, ["internal"], { hook_event_name: "subagentStart" }],
  ],
  gemini: [
    ["run_shell_command", { command: "ls", dir_path: "src" }, ["shell ls src"]],
    ["list_directory", { dir_path: "src" }, ["list src"]],
    ["read_file", { file_path: "@.env" }, ["read @.env", "read .env"]],
    ["read_file", { file_path: "%2Eenv" }, ["read %2Eenv", "read .env"]],
    ["read_file", { file_path: "file:///p/.env" }, ["read file:///p/.env", "read /p/.env"]],
    ["read_file", { file_path: "100%" }, ["read 100%"]],
    [
      "web_fetch",
      { prompt: "Is http://a.example like\nHTTP://B.example/x ?" },
      ["fetch http://a.example/", "fetch http://b.example/x"],
    ],
    ["web_fetch", { prompt: "Fetch the usual page" }, ["tool x-gemini.web_fetch"]],
    ["read_mcp_resource", { uri: "docs://a" }, ["tool x-gemini.read_mcp_resource"]],
  ],
  copilot: [
    ["view", '{"path":"a"}', ["read a"]],
    ["rg", { pattern: "x", paths: ["a", "b"] }, ["search a", "search b"]],
    ["edit", PATCH, [`patch ${PATCH}`]],
    ["Write", { path: "a", file_text: "b" }, ["write a"]],
    ["write_bash", { input: "rm -r ." }, ["tool x-copilot.write_bash"]],
    ["github-mcp-server-get_me", {}, ["mcp-call github-mcp-server get_me"]],
    ["my-db-drop", {}, ["mcp-call my db-drop", "mcp-call my-db drop", "unknown"]],
  ],
};

describe.each(Object.keys(CASES))("%s", (host) => {
  test.each(CASES[host])("%s %j", (tool, input, operations, more = {}) => {
    expect(operationsOf(host, [tool, input, more])).toEqual(operations);
  });
});

test.each([
  ["claude-code", "Bash", {}],
  ["claude-code", "Bash", { command: ["ls"] }],
  ["claude-code", "Grep", { path: 7 }],
  ["claude-code", "Read", "a"],
  ["codex", "shell", { command: [] }],
  ["cursor", "Delete", {}],
  ["gemini", "read_file", { file_path: `%${"25".repeat(20)}2Eenv` }],
  ["copilot", "view", "{"],
])("%s's %s with %j is refused, not guessed at", (host, tool, input) => {
  expect(() => read(host, [tool, input])).toThrow(expect.objectContaining({ code: "SHIIN-HST-0001" }));
});

test("a project's own MCP servers settle a glued name", () => {
  const files = { ".mcp.json": '{"mcpServers":{"my-db":{}}}', ".codex/config.toml": "[mcp_servers.my-db]" };
  const cwd = scratch(files).project;
  expect(operationsOf("copilot", ["my-db-drop", {}], { cwd })).toEqual(["mcp-call my-db drop"]);
  expect(operationsOf("codex", ["mcp__my_db__drop", {}], { cwd })).toEqual(["mcp-call my-db drop"]);
});

test("a pipe in place of those settings is not waited on", () => {
  const machine = scratch();
  machine.run("mkfifo", [".mcp.json"]);
  expect(operationsOf("copilot", ["notes-add", {}], { cwd: machine.project })).toEqual(["mcp-call notes add"]);
});

test("Copilot's search of a path with spaces is also one of each word, where they all exist", () => {
  const cwd = scratch({ ".env": "", "src/a": "", "my docs/a": "" }).project;
  const searches = (paths) => operationsOf("copilot", ["grep", { pattern: "x", paths }], { cwd });
  expect(searches("src .env")).toEqual(["search src .env", "search src", "search .env"]);
  expect(searches(["my docs", "src"])).toEqual(["search my docs", "search src"]);
});

test("Gemini's edit of a missing file stands for those that it would edit instead", () => {
  const { project: cwd, ...machine } = scratch({ "deep/frozen/a.txt": "", "b.txt": "", "deep/b.txt": "" });
  const edits = (file_path) => operationsOf("gemini", ["replace", { file_path, old_string: "x" }], { cwd });
  expect(edits("a.txt")).toEqual(["write a.txt", `write ${machine.home}/project/deep/frozen/a.txt`]);
  expect(edits("b.txt")).toEqual(["write b.txt"]);
});

describe("Codex's apply_patch in a shell line", () => {
  const inShell = (command) => read("codex", ["Bash", { command }]);

  test.each([
    [`apply_patch <<'EOF'\n${PATCH}\nEOF`, "/p"],
    [`apply_patch << PATCH\n${PATCH}\nPATCH\n`, "/p"],
    [`cd src && apply_patch <<"EOF"\n${PATCH}\nEOF`, "/p/src"],
  ])("%j is a preliminary call of the patch", (command, cwd) => {
    expect(inShell(command)).toMatchObject({ operations: [{ op: "patch", text: PATCH }], cwd, preliminary: true });
  });

  test.each([
    `apply_patch <<'EOF'\n${PATCH}\nEOF\nrm -r src`,
    `apply_patch <<'EOF'\n${PATCH}\nEOF\nrm -r src\nEOF`,
    `apply_patch <<'EOF' && rm -r src\n${PATCH}\nEOF`,
    `apply_patch <<EOF\n${PATCH.replace("+b", "+$(rm -r src)")}\nEOF`,
    `cd $(rm -r src) && apply_patch <<'EOF'\n${PATCH}\nEOF`,
  ])("%j is a command like any other", (command) => {
    const { operations, preliminary } = inShell(command);
    expect([operations, preliminary]).toEqual([[{ op: "shell", command }], undefined]);
  });
});

test("Claude Code's message stays in the session only if it goes to a member of that session's team", () => {
  const team = (leadSessionId, name) => JSON.stringify({ leadSessionId, members: [{ name, agentId: `${name}@t` }] });
  const machine = scratch({ "teams/a/config.json": team("mine", "helper"), "teams/b/config.json": team("other", "b") });
  vi.stubEnv("CLAUDE_CONFIG_DIR", machine.project);
  onTestFinished(() => void vi.unstubAllEnvs());
  const isInternal = (to) =>
    read("claude-code", ["SendMessage", { to }, { session_id: "mine" }]).actionType === "agent.internal";
  expect(["helper", "helper@t", "b", "helper [2]", "uds:/tmp/a"].filter(isInternal)).toEqual(["helper", "helper@t"]);
});

describe("Cursor", () => {
  test("is taken to have started in its workspace, not where its hook runs", () => {
    const call = read("cursor", ["Shell", { command: "ls", working_directory: "src" }], { dir: "/h/.cursor" });
    expect(call).toMatchObject({ start: "/p", cwd: "/p/src" });
  });

  test("leaves a call to its narrower event only where that is hooked too", () => {
    const isPreliminary = (call, paired) => Boolean(read("cursor", call, { paired }).preliminary);
    expect([true, false].map((paired) => isPreliminary(["Shell", { command: "ls" }], paired))).toEqual([true, false]);
    expect(isPreliminary(["Delete", { file_path: "a" }], true)).toBe(false);
    expect(read("cursor", ["MCP:add", {}], { paired: true })).toBeUndefined();
  });
});
