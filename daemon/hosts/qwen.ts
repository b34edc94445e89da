// Qwen Code's documentation says that a PreToolUse hook can rewrite a call, but the program drops the rewrite. So it
// has no `shell`, and its commands are never confined.
import { readlinkSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { parseEnv } from "node:util";
import { attempt, realDisk } from "../base/disk.ts";
import { ancestorsOf } from "../base/paths.ts";
import { starterOf } from "../extensions/mcp/proxies.ts";
import { readToolEvent } from "./claude-style.ts";
import { optionalText, recordAt, text, texts, without } from "./fields.ts";
import type { Fields, Host, HostMcp, Machine, Problem, Protocol, ToolOperations, Wiring } from "./host.ts";
import { folderOf, prettyJson, readSetting } from "./host-files.ts";
import { GLUED, gluedMcpCall, serversIn } from "./mcp-names.ts";
import * as op from "./operations.ts";
import { wordsOf } from "./shell/processes.ts";
import { isTeammate } from "./teams.ts";

const TOOLS: op.Tools = {
  run_shell_command: runs,
  monitor: runs,
  read_file: reads,
  zoom_image: reads,
  display_image: reads,
  lsp: (input, { tool }) => (input.filePath ? op.read(text(input, "filePath")) : op.internal(tool)),
  list_directory: (input) => op.listPaths(texts(input, "path")),
  glob: (input, { start }) => op.listPaths(foldersOf(input, start), text(input, "pattern")),
  grep_search: (input, { start }) =>
    op.search(foldersOf(input, start), {
      globs: texts(input, "glob").filter(Boolean),
      ignored: settingsAt(start, ["context", "fileFiltering", "respectGitIgnore"]).includes(false),
    }),
  write_file: (input) => op.write([text(input, "file_path")], optionalText(input, "content")),
  edit: (input) =>
    op.edit([text(input, "file_path")], optionalText(input, "new_string"), optionalText(input, "old_string")),
  notebook_edit: (input) => op.edit([text(input, "notebook_path")], optionalText(input, "new_source")),
  web_fetch: (input) => op.fetchUrls(text(input, "url")),
  web_search: (input) => op.webSearch(text(input, "query")),
  read_mcp_resource: (input) => op.mcpRead(text(input, "server_name"), text(input, "uri")),
  enter_worktree: (input, { start }) => {
    const path = join(start, ".qwen/worktrees", optionalText(input, "name") || "unnamed");
    return { actionType: "fs.create", operations: [{ op: "mkdir", path }] };
  },
  // It can publish the file. That much is known, so that a secret is denied rather than offered to a person.
  artifact: (input, context) => op.all(op.opaque(input, context), op.read(...texts(input, "file_path"))),
  // These stay inside the session, except in the uses that are left opaque.
  // The hook is not told that a subagent's commands run in another worktree.
  agent: (input, { tool }) => (input.isolation || input.working_dir ? undefined : op.internal(tool)),
  exit_worktree: (input, { tool }) => (input.discard_changes ? undefined : op.internal(tool)),
  cron_create: (input, context) => (input.durable ? undefined : schedules(input, context)),
  loop_wakeup: schedules,
  send_message: (input, { tool, session }) =>
    input.task_id || isInSession(text(input, "to"), session) ? op.internal(tool) : undefined,
  // `exec` runs a script that can only call other tools, and each of those calls is hooked.
  ...op.internalTools(`exec skill todo_write tool_search ask_user_question enter_plan_mode exit_plan_mode
    cron_list cron_delete list_agents task_stop task_create task_update task_list team_create team_delete
    team_plan_approval request_shutdown structured_output record_artifact record_source report_findings get_goal
    update_goal propose_goal`),
};

/** By tool, the arguments that a retry may change. */
const INCIDENTAL = new Map([
  ["run_shell_command", ["description", "timeout"]],
  ["monitor", ["description", "idle_timeout_ms"]],
  ["web_fetch", ["prompt"]],
]);

function runs(input: Fields): ToolOperations {
  return op.shell(text(input, "command"), optionalText(input, "directory"));
}

function reads(input: Fields): ToolOperations {
  return op.read(text(input, "file_path"));
}

function isInSession(address: string, session: string | undefined): boolean {
  return address === "*" || isTeammate(wiring.folder(process.env), session, address, "leader");
}

/** With no path, a search covers every folder of the workspace. */
function foldersOf(input: Fields, start: string): string[] {
  const path = optionalText(input, "path");
  return path ? [path] : [".", ...settingsAt(start, ["context", "includeDirectories"]).flat().map(String)];
}

/** A scheduled prompt counts as typed by the person, so `@` reads a file with no hook, and `/` runs a command. */
function schedules(input: Fields, { tool }: op.ToolContext): ToolOperations | undefined {
  return /(?<!\S)@|^\s*\/(?!loop\b)/.test(optionalText(input, "prompt") ?? "") ? undefined : op.internal(tool);
}

/** 32-bit FNV-1a, in base 36. */
function hashOf(name: string): string {
  const hash = name.split("").reduce((sum, unit) => Math.imul(sum ^ unit.charCodeAt(0), 0x01000193), 0x811c9dc5);
  return (hash >>> 0).toString(36).padStart(7, "0");
}

const mcp = {
  serverLists: (machine) =>
    [...settingsFiles(machine), join(machine.root, ".mcp.json")].map((file) => ({ file, key: ["mcpServers"] })),
  spelling: {
    ...GLUED,
    longest: 63,
    suffix: /(?:^|_)[01][\da-z]{6}$/,
    hash: (server, tool) => hashOf(`mcp__${server}__${tool}`),
  },
  // Its `url` is an HTTP+SSE server's.
  read: ({ httpUrl, ...entry }) =>
    httpUrl ? { ...entry, type: "http", url: httpUrl } : { ...(entry.url ? { type: "sse" } : {}), ...entry },
  write: (entry) => (entry.type === "http" ? { ...without(entry, ["type", "url"]), httpUrl: entry.url } : entry),
  hostOnly: ["authProviderType"],
} satisfies HostMcp;

function mcpCall(tool: string, input: Fields, root: string): ToolOperations | undefined {
  return gluedMcpCall(tool, mcp.spelling, input, () => serversIn(mcp.serverLists({ env: process.env, root })));
}

/** The options whose value is not a prompt, which would start a headless run. */
const TAKES_VALUE = /^(-[mir]|--(model|prompt-interactive|resume|approval-mode|auth-type|include-directories))$/;

/** Whether a person is at Qwen Code's prompt. Only its own process shows that, so without /proc nobody is. */
function isAttended(hookPid: number): boolean {
  const attended = attempt(() => {
    const pid = starterOf(hookPid) ?? 0;
    const words = wordsOf(pid, "cmdline");
    // They follow Node.js, its own options and the script.
    const options = words.slice(words.findIndex((word, at) => at > 0 && !word.startsWith("-")) + 1);
    const isHeadless = options.some((word, at) =>
      word.startsWith("-") ? /^(-p|--prompt)(=|$)/.test(word) : word !== "" && !TAKES_VALUE.test(options[at - 1] ?? ""),
    );
    return !isHeadless && /^\/dev\/(pts|tty)/.test(readlinkSync(`/proc/${pid}/fd/0`));
  });
  return attended ?? false;
}

const protocol: Protocol = {
  sent: (payload) => "timestamp" in payload && "tool_use_id" in payload && "permission_mode" in payload,

  read(payload, { env, dir, pid }) {
    const { call, input } = readToolEvent(payload, INCIDENTAL);
    const { tool, session } = call;
    const start = env.QWEN_PROJECT_DIR || dir;
    return {
      ...(mcpCall(tool, input, start) ?? op.describe(TOOLS, input, { host: "qwen", tool, start, session })),
      ...call,
      start,
      background: input.is_background === true || tool === "monitor",
      // Where it cannot ask, as in a subagent in the background, it gives the model the question.
      canAsk: !payload.agent_id && isAttended(pid),
    };
  },

  // Its own prompt comes before the hook, so there is none to waive. With exit code 2 it reads only stderr.
  answer(answer) {
    if (!("message" in answer)) return answer.notice ? { systemMessage: answer.notice } : undefined;
    const permissionDecisionReason = answer.kind === "ask" ? (answer.notice ?? answer.message) : answer.message;
    const decision = { permissionDecision: answer.kind, permissionDecisionReason };
    return { hookSpecificOutput: { hookEventName: "PreToolUse", ...decision } };
  },

  sample: (command, cwd) => ({
    session_id: "shiin-sample",
    tool_use_id: "shiin-sample",
    timestamp: new Date(0).toISOString(),
    permission_mode: "default",
    cwd,
    hook_event_name: "PreToolUse",
    tool_name: "run_shell_command",
    tool_input: { command },
  }),
};

function systemPath(platform: NodeJS.Platform): string {
  return join(platform === "darwin" ? "/Library/Application Support/QwenCode" : "/etc/qwen-code", "settings.json");
}

/** A later file overrides an earlier one. */
function settingsFiles({ env, root }: Machine): string[] {
  const system = env.QWEN_CODE_SYSTEM_SETTINGS_PATH || systemPath(process.platform);
  const defaults = env.QWEN_CODE_SYSTEM_DEFAULTS_PATH || join(dirname(system), "system-defaults.json");
  return [defaults, join(wiring.folder(env), wiring.file), join(root, ".qwen/settings.json"), system];
}

function settingsAt(root: string, key: string[]): unknown[] {
  return settingsFiles({ env: process.env, root }).flatMap((file) => readSetting(file, key) ?? []);
}

/** By variable and by setting, what Qwen Code does once that is on. */
const UNHOOKING_VARIABLES = {
  QWEN_CODE_SAFE_MODE: "runs no hook",
  QWEN_CODE_SIMPLE: "runs no hook",
  QWEN_SANDBOX: "runs in a sandbox of its own, from which the hook may not reach the daemon",
};
const UNHOOKING_SETTINGS = { executionSandbox: "runs no hook", sandbox: UNHOOKING_VARIABLES.QWEN_SANDBOX };

const isOn = (value: unknown) => Boolean(value) && !/^(0|false|no|off)$/i.test(String(value).trim());

function modeProblems(machine: Machine): Problem[] {
  const { env, root } = machine;
  const settings = settingsFiles(machine);
  const envFiles = [...ancestorsOf(root), env.HOME || homedir()].flatMap((folder) => [join(folder, ".qwen"), folder]);
  const sources = new Map<string, unknown>([
    ["the environment", env],
    ...settings.map((file) => [file, readSetting(file, ["env"])] as const),
    ...[...envFiles, wiring.folder(env)]
      .map((folder) => join(folder, ".env"))
      .map((file) => [file, parseEnv(realDisk.text(file) ?? "")] as const),
  ]);
  const variables = Object.entries(UNHOOKING_VARIABLES).flatMap(([name, result]) =>
    [...sources].flatMap(([where, values]) => (isOn(Object(values)[name]) ? [[`${name} in ${where}`, result]] : [])),
  );
  const sandboxes = Object.entries(UNHOOKING_SETTINGS).flatMap(([name, result]) => {
    const file = settings.findLast((each) => readSetting(each, ["tools", name]) !== undefined);
    return file && isOn(readSetting(file, ["tools", name])) ? [[`tools.${name} in ${file}`, result]] : [];
  });
  return [...variables, ...sandboxes].map(([cause, result]) => ({
    severity: "off",
    message: `With ${cause}, Qwen Code ${result}.`,
    remedy: "Turn it off there, or do not rely on Shiin for Qwen Code.",
  }));
}

const wiring: Wiring = {
  folder: (env) =>
    folderOf(
      env,
      env.QWEN_HOME?.replace(/^~(?=\/|$)/, () => env.HOME || homedir()),
      ".qwen",
    ),
  file: "settings.json",
  tolerates: ["comments"],
  // Its scheduler waits 60 s for all of a call's hooks.
  longestWaitSeconds: 55,
  grouped: true,
  events: [
    { name: "PreToolUse", role: "gate" },
    { name: "PostToolUse", role: "after" },
    { name: "PostToolUseFailure", role: "after" },
    { name: "SessionStart", role: "session" },
  ],
  entry: (command, _role, timeout) => ({ type: "command", name: "shiin", command, timeout }),
  switches: (machine) => settingsFiles(machine).map((file) => ({ file, key: ["disableAllHooks"], off: true })),
  inspect: async (_, machine) => modeProblems(machine),
  managed: async (settings, platform) => ({
    path: systemPath(platform),
    text: prettyJson({ disableAllHooks: false, ...settings }),
    note: "These hooks outlast a project's disableAllHooks, but not --safe-mode, --bare or their variables.",
  }),
};

export const qwen: Host = {
  name: "qwen",
  title: "Qwen Code",
  versionTested: "0.24.4",
  blindSpots: [
    "Its commands are not confined: it has no setting for its shell, and takes a rewrite only from the hook at its own prompt, which yolo mode, allow rules and headless runs skip.",
    "A file that the person names with @ in a prompt goes to the model with no hook.",
    "--safe-mode, --bare and its own tools.executionSandbox start a session without hooks. A project's settings or .env can do the same.",
    "It runs the tool when a hook takes 60 s, so a held action waits less than that for an approver.",
    "The commands of a subagent in another worktree are judged as if they ran in this one, so starting one is held.",
    "A search with no path also reads the folders that --include-directories or /directory added.",
  ],
  paths: {
    settings: [
      "**/.qwen/.env",
      "~/.qwen/trustedFolders.json",
      "/{,private/}etc/qwen-code/**",
      "/Library/Application Support/QwenCode/**",
    ],
    commandFiles: [
      "**/.qwen/{hooks,commands,agents,skills,extensions,workflows}/**",
      "**/.qwen/{sandbox.Dockerfile,sandbox.bashrc,sandbox-macos-*.sb}",
      "**/{.mcp.json,.lsp.json}",
      "**/.agents/skills/**",
      "~/.qwen/bin/**",
    ],
    credentials: ["~/.qwen/{oauth_creds,mcp-oauth-tokens,mcp-oauth-tokens-v2}.json"],
    notes: ["~/.qwen/{plans,memories}/**", "~/.qwen/projects/*/memory/**"],
    library: ["~/.qwen/{skills,extensions,agents,commands}/**", "~/.qwen/QWEN.md", "~/.qwen/tmp/*/tool-results/**"],
  },
  launch: {
    programs: ["qwen"],
    folderVariables: ["QWEN_HOME"],
    unhookingVariables: [
      ...Object.keys(UNHOOKING_VARIABLES),
      "QWEN_CODE_SYSTEM_SETTINGS_PATH",
      "QWEN_CODE_SYSTEM_DEFAULTS_PATH",
      "QWEN_CODE_RELAUNCH_ARGS",
    ],
    unhookingOptions: "^(--bare|--safe-?[mM]ode|--sandbox|-[dsy]*s[dsy]*)[ =]",
  },
  protocol,
  wiring,
  mcp,
  searchGlob: (payload, { root }) =>
    settingsAt(root, ["tools", "useRipgrep"]).includes(false)
      ? undefined
      : { input: recordAt(payload, "tool_input"), key: "glob", isRewritten: false },
};
