// Built from Cursor's documentation and the hook executor in @cursor/sdk 1.5.3. Its agent needs an account, so it has not
// been run against this module.
import { join } from "node:path";
import { optionalText, parseRecord, phaseOf, recordAt, text, texts } from "./fields.ts";
import type { Fields, Host, Protocol, ToolOperations, Wiring } from "./host.ts";
import { folderOf, prettyJson } from "./host-files.ts";
import * as op from "./operations.ts";

const TOOLS: op.Tools = {
  Shell: (input) => op.shell(text(input, "command")),
  Read: (input) => op.read(fileOf(input)),
  ReadLints: (input, { tool }) => (pathsOf(input).some(Boolean) ? op.read(...pathsOf(input)) : op.internal(tool)),
  List: (input) => op.listPaths(pathsOf(input)),
  Grep: (input) => op.search(pathsOf(input), { globs: texts(input, "glob"), type: optionalText(input, "type") }),
  Write: (input) =>
    "new_string" in input
      ? op.edit([fileOf(input)], optionalText(input, "new_string"), optionalText(input, "old_string"))
      : op.write([fileOf(input)], optionalText(input, "content") ?? optionalText(input, "contents")),
  Delete: (input) => ({ actionType: "fs.delete", operations: [{ op: "delete", path: fileOf(input) }] }),
  Fetch: (input) => op.fetchUrls(text(input, "url")),
  WebFetch: (input) => op.fetchUrls(text(input, "url")),
  FetchMcpResource: (input) =>
    op.all(
      op.mcpRead(text(input, "server"), text(input, "uri")),
      op.write(texts(input, "download_path").filter(Boolean), undefined),
    ),
  // The hook gets only the length of what is typed, and a running program may take that for a command.
  WriteShellStdin: (input, { tool }) => (input.chars_length === 0 ? op.internal(tool) : undefined),
  ...op.internalTools("Task ListMcpResources"),
};

/** The tool that each narrower event is about. Its arguments are at the top of the payload. */
const EVENT_TOOLS = new Map([
  ["beforeShellExecution", "Shell"],
  ["beforeReadFile", "Read"],
  ["beforeTabFileRead", "Read"],
  ["subagentStart", "Task"],
]);
const BEFORE = ["preToolUse", "beforeMCPExecution", ...EVENT_TOOLS.keys()];
const AFTER = ["postToolUse", "postToolUseFailure"];
const LATER = /^(post|after)[A-Z]/;

const fileOf = (input: Fields) => optionalText(input, "file_path") || text(input, "path");
const pathsOf = (input: Fields) => [...texts(input, "file_path"), ...texts(input, "path")];

function mcpCall(payload: Fields, tool: string, start: string): ToolOperations & { input: Fields } {
  const given = payload.tool_input;
  const input = typeof given === "string" ? parseRecord(given, `The payload's "tool_input"`) : (given ?? {});
  const server = optionalText(payload, "mcp_server_name");
  const described = server
    ? op.mcpCall(server, tool, input)
    : op.opaque({ input }, { host: "cursor", tool: `mcp.${tool}`, start });
  return { ...described, input: { input } };
}

const protocol: Protocol = {
  sent: (payload) => "cursor_version" in payload || "workspace_roots" in payload,

  read(payload, { env, dir, paired }) {
    const event = optionalText(payload, "hook_event_name") ?? "preToolUse";
    const endsChange =
      AFTER.includes(event) &&
      /^(Shell|Write|Delete|FetchMcpResource|WriteShellStdin)$/.test(String(payload.tool_name));
    if (LATER.test(event) && !endsChange) return undefined;
    // A user-level hook runs in ~/.cursor, which says nothing of the project.
    const start = env.CURSOR_PROJECT_DIR || texts(payload, "workspace_roots")[0] || dir;
    const call = {
      phase: phaseOf(payload, BEFORE, AFTER),
      start,
      session: optionalText(payload, "conversation_id"),
      cwd: optionalText(payload, "cwd") || start,
    };
    const tool = EVENT_TOOLS.get(event) ?? text(payload, "tool_name");
    if (event === "beforeMCPExecution") return { ...call, ...mcpCall(payload, tool, start), tool };
    // Only the narrower event names an MCP call's server.
    if (tool.startsWith("MCP:"))
      return paired ? undefined : { ...call, ...mcpCall(payload, tool.slice(4), start), tool };
    const input = EVENT_TOOLS.has(event) ? payload : recordAt(payload, "tool_input");
    const comesTwice = tool === "Shell" || tool === "Read";
    const folder = tool === "Shell" && (optionalText(input, "working_directory") || optionalText(input, "cwd"));
    return {
      ...call,
      ...op.describe(TOOLS, input, { host: "cursor", tool, start }),
      tool,
      // The two events of one call must agree, and all that they share, the command or the path, is in the effects.
      input: comesTwice ? {} : input,
      cwd: folder ? (folder.startsWith("/") ? folder : `${call.cwd}/${folder}`) : call.cwd,
      preliminary: paired && event === "preToolUse" && comesTwice,
    };
  },

  // With failClosed, silence is a failure. `ask` is not enforced for every event. There is no place for a notice,
  // because the model gets `user_message`, and with exit code 2 all that is printed.
  answer: (answer) =>
    "message" in answer
      ? { permission: "deny", agent_message: answer.message, user_message: answer.message }
      : { permission: "allow" },

  sample: (command, cwd) => ({
    conversation_id: "shiin-sample",
    workspace_roots: [cwd],
    hook_event_name: "beforeShellExecution",
    command,
    cwd,
  }),
};

const wiring: Wiring = {
  folder: (env) => folderOf(env, undefined, ".cursor"),
  file: "hooks.json",
  required: { version: 1 },
  tolerates: ["comments", "byte-order mark"],
  grouped: false,
  unguarded: true,
  alsoRuns: ["claude-code"],
  events: [
    { name: "preToolUse", role: "gate", paired: true },
    { name: "beforeShellExecution", role: "gate" },
    { name: "beforeMCPExecution", role: "gate" },
    { name: "beforeReadFile", role: "gate" },
    { name: "postToolUse", role: "after" },
    { name: "postToolUseFailure", role: "after" },
    { name: "sessionStart", role: "session" },
  ],
  entry: (command, role, timeout) => ({ command, timeout, ...(role === "gate" && { failClosed: true }) }),
  switches: () => [],
  managed: async (settings, platform) => ({
    path: join(platform === "darwin" ? "/Library/Application Support/Cursor" : "/etc/cursor", "hooks.json"),
    text: prettyJson(settings),
    note: "The location is from Cursor's documentation, and was not tested.",
  }),
};

export const cursor: Host = {
  name: "cursor",
  title: "Cursor",
  blindSpots: [
    "Cloud agents ignore user-level hooks.",
    "Tab completion's reads and edits are not gated.",
    "The hook is told only how much text WriteShellStdin types, so it is held, and an approval covers any text of that length.",
    "In a window with several folders, the first one's policy governs.",
  ],
  paths: {
    settings: ["**/.cursor/hooks.json", "/{,private/}etc/cursor/**", "/Library/Application Support/Cursor/**"],
    commandFiles: [
      "**/.cursor/{mcp,cli,sandbox,permissions,environment,worktrees}.json",
      "**/.cursor/{hooks,agents,skills,plugins}/**",
      // The editor can run a task when it opens the folder.
      "**/.vscode/tasks.json",
      "~/{.cursor,.config/cursor}/cli-config.json",
      "~/.cursor/extensions/**",
    ],
    credentials: ["~/.config/cursor/auth.json"],
    notes: ["~/.cursor/plans/**"],
    library: [
      "~/.cursor/{skills,skills-cursor,plugins,agents,commands}/**",
      "~/.cursor/projects/*/{terminals,mcps,agent-tools}/**",
    ],
  },
  launch: {
    programs: ["cursor", "cursor-agent"],
    folderVariables: [],
    unhookingVariables: ["CURSOR_CONFIG_DIR"],
    unhookingOptions: "^--config-dir[ =]",
  },
  protocol,
  wiring,
  mcp: {
    serverLists: ({ env, root }) =>
      [wiring.folder(env), join(root, ".cursor")].map((folder) => ({
        file: join(folder, "mcp.json"),
        key: ["mcpServers"],
      })),
    hostOnly: ["auth"],
    projectVariable: `\${workspaceFolder}`,
  },
  // Of a rewritten search, it takes only the pattern and the path.
  searchGlob: (payload) => ({ input: recordAt(payload, "tool_input"), key: "glob", isRewritten: false }),
};
