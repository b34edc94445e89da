import { join } from "node:path";
import { readToolEvent } from "./claude-style.ts";
import { optionalText, recordAt, text, texts } from "./fields.ts";
import type { Fields, Host, HostMcp, Protocol, ToolOperations, Wiring } from "./host.ts";
import { folderOf, prettyJson } from "./host-files.ts";
import { GLUED, gluedMcpCall } from "./mcp-names.ts";
import * as op from "./operations.ts";
import { claudeCodeShell, otherHookBefore } from "./shell/claude-code.ts";
import { isTeammate } from "./teams.ts";

const SUBAGENT_ID = /^a(?:[\w-]+-)?[0-9a-f]{16}$/;

const TOOLS: op.Tools = {
  Bash: (input) => op.shell(text(input, "command")),
  Monitor: monitors,
  Read: (input) => op.read(...file(input)),
  LSP: (input) => op.read(...file(input, "filePath")),
  Glob: (input) => op.listPaths(paths(input, "path"), text(input, "pattern")),
  Grep: (input) => op.search(paths(input, "path"), { globs: globsOf(input), type: optionalText(input, "type") }),
  Write: (input) => op.write(file(input), optionalText(input, "content")),
  Edit: (input) => op.edit(file(input), optionalText(input, "new_string"), optionalText(input, "old_string")),
  // Releases before 2.0 offer this one.
  MultiEdit: (input) => op.edit(file(input), editStrings(input, "new_string"), editStrings(input, "old_string")),
  NotebookEdit: (input) => op.edit(file(input, "notebook_path"), optionalText(input, "new_source")),
  WebFetch: (input) => op.fetchUrls(text(input, "url")),
  WebSearch: (input) => op.webSearch(text(input, "query")),
  ReadMcpResourceTool: (input) => op.mcpRead(text(input, "server"), text(input, "uri")),
  ReadMcpResourceDirTool: (input) => op.mcpRead(text(input, "server"), text(input, "uri")),
  EnterWorktree: (input, { tool, start }) => (input.path ? op.internal(tool) : newWorktree(input, start)),
  Workflow: (input, { tool }) => (input.scriptPath ? op.read(...file(input, "scriptPath")) : op.internal(tool)),
  // These can upload files. That much is known, so that a secret is denied rather than offered to a person.
  Artifact: (input, context) => op.all(op.opaque(input, context), op.read(...paths(input, "file_path", "file_paths"))),
  Projects: (input, context) => op.all(op.opaque(input, context), op.read(...paths(input, "local_path"))),
  // These stay inside the session, except in the uses that are left opaque.
  Agent: (input, { tool }) => (input.isolation === "remote" ? undefined : op.internal(tool)),
  CronCreate: (input, { tool }) => (input.durable ? undefined : op.internal(tool)),
  ExitWorktree: (input, { tool }) => (input.discard_changes ? undefined : op.internal(tool)),
  SendMessage: (input, { tool, session }) => (isInSession(text(input, "to"), session) ? op.internal(tool) : undefined),
  ...op.internalTools(`Task Skill ScheduleWakeup ToolSearch TodoWrite TaskCreate TaskGet TaskList TaskUpdate TaskStop
    TaskOutput CronList CronDelete ListAgents ReportFindings AskUserQuestion EnterPlanMode ExitPlanMode StructuredOutput
    WaitForMcpServers McpTaskCheck DeferredToolPlaceholder ListMcpResourcesTool RefreshMcpTools ProposeGoal
    PushNotification ReadNotifications BashOutput KillShell`),
};

/** By tool, the arguments that a retry may change: they label the call, limit its time, or only address the model. */
const INCIDENTAL = new Map([
  ["Bash", ["description", "timeout"]],
  ["Monitor", ["description", "timeout_ms"]],
  ["WebFetch", ["prompt"]],
]);

/** The modes in which an allow gives no more than a person would be asked for. Plan mode is meant to change nothing. */
const WAIVABLE_MODES = ["default", "acceptEdits", "auto", "bypassPermissions"];

/** Claude Code trims a path, and not always before the hook sees it. */
const spellingsOf = (path: string) => [...new Set([path, path.trim()])];
const file = (input: Fields, key = "file_path") => spellingsOf(text(input, key));
const paths = (input: Fields, ...keys: string[]) => keys.flatMap((key) => texts(input, key)).flatMap(spellingsOf);

function isInSession(address: string, session: string | undefined): boolean {
  return address === "main" || SUBAGENT_ID.test(address) || isTeammate(wiring.folder(process.env), session, address);
}

function monitors(input: Fields): ToolOperations {
  if (!input.ws) return op.shell(text(input, "command"));
  const listens = op.fetchUrls(text(recordAt(input, "ws"), "url"));
  return input.command ? op.all(op.shell(text(input, "command")), listens) : listens;
}

/** Claude Code splits the filter at spaces, and at commas where there are no braces. */
function globsOf(input: Fields): string[] {
  const words = optionalText(input, "glob")?.split(/\s+/) ?? [];
  return words.flatMap((word) => (word.includes("{") && word.includes("}") ? word : word.split(","))).filter(Boolean);
}

function editStrings(input: Fields, key: string): string {
  const edits = [input.edits].flat().map((edit) => recordAt({ edit }, "edit"));
  return edits.map((edit) => optionalText(edit, key)).join("\n");
}

function newWorktree(input: Fields, start: string): ToolOperations {
  const path = join(start, ".claude/worktrees", optionalText(input, "name") ?? "unnamed");
  return { actionType: "fs.create", operations: [{ op: "mkdir", path }] };
}

const mcp: HostMcp = {
  serverLists({ env, root }) {
    const file = join(folderOf(env, env.CLAUDE_CONFIG_DIR, "."), ".claude.json");
    return [
      { file: join(root, ".mcp.json"), key: ["mcpServers"] },
      { file, key: ["projects", root, "mcpServers"] },
      { file, key: ["mcpServers"] },
    ];
  },
  spelling: GLUED,
  ignoresCwd: true,
};

function mcpCall(tool: string, input: Fields, payload: Fields): ToolOperations | undefined {
  const server = recordAt(payload, "mcp_server");
  return gluedMcpCall(tool, GLUED, input, () => texts(server, "name"), optionalText(server, "source"));
}

const protocol: Protocol = {
  sent: (payload) => "prompt_id" in payload || "context_window" in payload,

  read(payload, { env, dir }) {
    const { call, input } = readToolEvent(payload, INCIDENTAL);
    const { tool, session } = call;
    const start = env.CLAUDE_PROJECT_DIR || dir;
    const mode = optionalText(payload, "permission_mode") ?? "default";
    const canAsk = env.CLAUDE_CODE_SESSION_ATTENDED !== "0" && mode !== "dontAsk";
    return {
      ...(mcpCall(tool, input, payload) ?? op.describe(TOOLS, input, { host: "claude-code", tool, start, session })),
      ...call,
      start,
      background: input.run_in_background === true || tool === "Monitor",
      canAsk,
      mayWaivePrompt: canAsk && WAIVABLE_MODES.includes(mode),
    };
  },

  answer(answer) {
    const event = { hookEventName: "PreToolUse", ...(answer.input && { updatedInput: answer.input }) };
    const decide = (permissionDecision: string, permissionDecisionReason: string) => ({
      hookSpecificOutput: { ...event, permissionDecision, permissionDecisionReason },
    });
    const notice = answer.notice ? { systemMessage: answer.notice } : undefined;
    // The reason for a question is shown to the person, and the reason for a denial to the model.
    if (answer.kind === "ask") return decide("ask", answer.notice ?? answer.message);
    if (answer.kind === "deny") return { ...decide("deny", answer.message), ...notice };
    if (answer.kind === "allow") return { ...decide("allow", "Allowed by Shiin's policy."), ...notice };
    return answer.input ? { hookSpecificOutput: event, ...notice } : notice;
  },

  prompt: {
    read: (payload) =>
      payload.hook_event_name === "PermissionRequest" ? { ...payload, hook_event_name: "PreToolUse" } : undefined,
    answer(message) {
      const decision = message === undefined ? { behavior: "allow" } : { behavior: "deny", message };
      return { hookSpecificOutput: { hookEventName: "PermissionRequest", decision } };
    },
  },

  settingsChange: {
    read: (payload, { env, dir }) =>
      payload.hook_event_name === "ConfigChange" ? env.CLAUDE_PROJECT_DIR || dir : undefined,
    refuse: (reason) => ({ decision: "block", reason }),
  },

  sample: (command, cwd) => ({
    session_id: "shiin-sample",
    prompt_id: "shiin-sample",
    cwd,
    hook_event_name: "PreToolUse",
    tool_name: "Bash",
    tool_input: { command },
  }),
};

function managedPath(platform: NodeJS.Platform): string {
  const folder = platform === "darwin" ? "/Library/Application Support/ClaudeCode" : "/etc/claude-code";
  return join(folder, "managed-settings.json");
}

const wiring: Wiring = {
  folder: (env) => folderOf(env, env.CLAUDE_CONFIG_DIR, ".claude"),
  file: "settings.json",
  tolerates: ["byte-order mark"],
  grouped: true,
  replacesPrompts: true,
  events: [
    { name: "PreToolUse", role: "gate" },
    { name: "PermissionRequest", role: "prompt" },
    { name: "PostToolUse", role: "after" },
    { name: "PostToolUseFailure", role: "after" },
    { name: "SessionStart", role: "session" },
    { name: "ConfigChange", role: "settings" },
  ],
  entry: (command, role, timeout) => ({
    type: "command",
    command,
    timeout,
    ...(role === "gate" && { onFailure: "block" }),
  }),
  switches: ({ env, root }) => [
    ...[
      join(wiring.folder(env), wiring.file),
      join(root, ".claude/settings.json"),
      join(root, ".claude/settings.local.json"),
      managedPath(process.platform),
    ].map((file) => ({ file, key: ["disableAllHooks"], off: true })),
    { file: managedPath(process.platform), key: ["allowManagedHooksOnly"], off: true },
  ],
  managed: async (settings, platform) => ({
    path: managedPath(platform),
    text: prettyJson(settings),
    note: "These hooks outlast a project's disableAllHooks, --bare and --safe-mode.",
  }),
};

export const claudeCode: Host = {
  name: "claude-code",
  title: "Claude Code",
  versionTested: "2.1.358",
  blindSpots: [
    "A file that the person names with @ in a prompt goes to the model with no hook.",
    "A skill's inline commands, and hooks that a skill or subagent declares, run with no hook. The standard preset holds changes to them.",
    "--bare, --safe-mode and --setting-sources start a session without user-level hooks.",
    "One key of the wrong type in the user's settings makes Claude Code drop the whole file, hooks included.",
    "Another hook can rewrite a call after Shiin has seen it. One from a skill or --settings is noticed only after a command has run unconfined.",
  ],
  paths: {
    settings: ["~/.claude.json", "/{,private/}etc/claude-code/**", "/Library/Application Support/ClaudeCode/**"],
    commandFiles: [
      "**/.mcp.json",
      "**/.claude/{hooks,skills,commands,agents,workflows,routines}/**",
      "**/.claude/{launch.json,scheduled_tasks.json,statusline*}",
      "~/.claude/{plugins,shell-snapshots,session-env,local}/**",
    ],
    credentials: ["~/.claude/.credentials.json"],
    notes: ["~/.claude/plans/**", "~/.claude/projects/*/memory/**", "~/.claude/agent-memory/**"],
    library: [
      "~/.claude/{skills,plugins,agents,commands,rules}/**",
      "~/.claude/CLAUDE.md",
      "~/.claude/projects/*/*/tool-results/**",
    ],
  },
  launch: {
    programs: ["claude"],
    folderVariables: ["CLAUDE_CONFIG_DIR"],
    unhookingVariables: ["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"],
    unhookingOptions: "^--(bare|safe-mode|settings|setting-sources)[ =]",
  },
  protocol,
  wiring,
  mcp,
  shell: claudeCodeShell(wiring, managedPath(process.platform)),
  searchGlob(payload, machine) {
    const input = recordAt(payload, "tool_input");
    const isRewritten = !otherHookBefore(["Grep"], wiring, managedPath(process.platform), machine);
    return { input, key: "glob", isRewritten, several: globsOf(input) };
  },
};
