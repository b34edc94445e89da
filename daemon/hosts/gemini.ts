import { dirname, join, resolve } from "node:path";
import { attempt, realDisk } from "../base/disk.ts";
import { canonicalPath } from "../base/paths.ts";
import { optionalText, phaseOf, recordAt, text, texts, without } from "./fields.ts";
import { lookalikesOf, spellingsOf } from "./gemini-paths.ts";
import { sandboxProblems } from "./gemini-sandbox.ts";
import type { Fields, Host, Machine, Protocol, ToolOperations, Wiring } from "./host.ts";
import { folderOf, prettyJson, readSetting } from "./host-files.ts";
import * as op from "./operations.ts";
import { geminiShell, otherGeminiHook } from "./shell/gemini.ts";

const HOOK_NAME = "shiin";

const TOOLS: op.Tools = {
  run_shell_command: runs,
  read_file: (input) => op.read(...files(input)),
  list_directory: (input) => op.listPaths(folders(input)),
  glob: (input) => op.listPaths(folders(input), text(input, "pattern")),
  grep_search: searches,
  search_file_content: searches,
  write_file: (input) => op.write(files(input), optionalText(input, "content")),
  replace: replaces,
  web_fetch: fetches,
  google_web_search: (input) => op.webSearch(text(input, "query")),
  // `read_mcp_resource` names no server, so it stays opaque.
  ...op.internalTools(`invoke_agent activate_skill write_todos update_topic ask_user enter_plan_mode exit_plan_mode
    complete_task list_background_processes read_background_output list_mcp_resources get_internal_docs
    tracker_create_task tracker_update_task tracker_get_task tracker_list_tasks tracker_add_dependency
    tracker_visualize`),
};

/**
 * By tool, the arguments that a retry may change. The addresses in a fetch's prompt are bound as its effects.
 * An edit's `instruction` is not among them: where `old_string` does not match, a model edits as it says.
 */
const INCIDENTAL = new Map([
  ["run_shell_command", ["description", "delay_ms"]],
  ["web_fetch", ["prompt"]],
]);

const files = (input: Fields) => spellingsOf(text(input, "file_path"));
const folders = (input: Fields) => texts(input, "dir_path").flatMap(spellingsOf);

function searches(input: Fields): ToolOperations {
  return op.search(folders(input), { globs: texts(input, "include_pattern"), ignored: Boolean(input.no_ignore) });
}

function runs(input: Fields): ToolOperations {
  const command = text(input, "command");
  const [folder, ...others] = folders(input);
  return op.all(op.shell(command, folder), ...others.map((other) => op.shell(command, other)));
}

function replaces(input: Fields, { start }: op.ToolContext): ToolOperations {
  const paths = files(input);
  const others = input.old_string === "" ? [] : lookalikesOf(paths, start);
  const edit = op.edit(
    [...paths, ...(others ?? [])],
    optionalText(input, "new_string"),
    optionalText(input, "old_string"),
  );
  if (others) return edit;
  return op.all(edit, op.unknown("fs.write", "the file does not exist, and Gemini CLI may edit another of that name"));
}

/** The addresses are somewhere in free text. Gemini takes each word that parses as one. */
function fetches(input: Fields): ToolOperations | undefined {
  const words = [...texts(input, "url"), ...texts(input, "prompt")].flatMap((line) => line.split(/\s+/));
  const urls = words.filter((word) => word.includes("://"));
  const parsed = urls.map((url) => (URL.canParse(url) ? new URL(url).href : url));
  return urls.length > 0 ? op.fetchUrls(...new Set(parsed)) : undefined;
}

function mcpCall(payload: Fields, input: Fields): ToolOperations | undefined {
  if (!payload.mcp_context) return undefined;
  const context = recordAt(payload, "mcp_context");
  return op.mcpCall(text(context, "server_name"), text(context, "tool_name"), input);
}

const protocol: Protocol = {
  sent: (payload) => payload.hook_event_name === "BeforeTool" || payload.hook_event_name === "AfterTool",

  read(payload, { env, dir }) {
    const phase = phaseOf(payload, ["BeforeTool"], ["AfterTool"]);
    const tool = text(payload, "tool_name");
    const input = recordAt(payload, "tool_input");
    const cwd = optionalText(payload, "cwd");
    const start = env.GEMINI_PROJECT_DIR || dir;
    const described =
      mcpCall(payload, input) ?? op.describe(TOOLS, input, { host: "gemini", tool, start: cwd ?? start });
    const session = optionalText(payload, "session_id");
    const background = input.is_background === true;
    return { ...described, phase, tool, input: without(input, INCIDENTAL.get(tool)), start, cwd, session, background };
  },

  // Told to ask, a headless Gemini hangs.
  answer(answer) {
    const notice = answer.notice ? { systemMessage: answer.notice } : undefined;
    if ("message" in answer) return { decision: "deny", reason: answer.message, ...notice };
    const rewrite = { hookEventName: "BeforeTool", tool_input: answer.input };
    return answer.input ? { hookSpecificOutput: rewrite, ...notice } : notice;
  },

  sample: (command, cwd) => ({
    session_id: "shiin-sample",
    cwd,
    hook_event_name: "BeforeTool",
    tool_name: "run_shell_command",
    tool_input: { command },
  }),
};

function systemPath(platform: NodeJS.Platform): string {
  return join(platform === "darwin" ? "/Library/Application Support/GeminiCli" : "/etc/gemini-cli", "settings.json");
}

/** A later file overrides an earlier one. */
function settingsFiles({ env, root }: Machine): string[] {
  const system = env.GEMINI_CLI_SYSTEM_SETTINGS_PATH || systemPath(process.platform);
  const defaults = env.GEMINI_CLI_SYSTEM_DEFAULTS_PATH || join(dirname(system), "system-defaults.json");
  return [defaults, join(wiring.folder(env), wiring.file), join(root, ".gemini/settings.json"), system];
}

/** Gemini CLI takes the first `rg` on its PATH, if that is the system's. Its other searches find nothing for a `!`. */
function usesRipgrep(machine: Machine): boolean {
  const program = (machine.env.PATH ?? "")
    .split(":")
    .map((folder) => join(folder, "rg"))
    .find((path) => realDisk.kind(path));
  const isSystems = /^\/(?:usr\/(?:local\/)?)?bin\/rg$|^\/opt\/homebrew\//.test(
    attempt(() => canonicalPath(program ?? "/")) ?? "",
  );
  return isSystems && settingsFiles(machine).every((file) => readSetting(file, ["tools", "useRipgrep"]) !== false);
}

const wiring: Wiring = {
  // The variable stands for the home folder, not for the settings folder.
  folder: (env) => folderOf(env, env.GEMINI_CLI_HOME && resolve(env.GEMINI_CLI_HOME, ".gemini"), ".gemini"),
  file: "settings.json",
  tolerates: ["comments"],
  grouped: true,
  events: [
    { name: "BeforeTool", role: "gate" },
    { name: "AfterTool", role: "after" },
    { name: "SessionStart", role: "session" },
  ],
  entry: (command, role, seconds) => ({
    type: "command",
    name: role === "gate" ? HOOK_NAME : `${HOOK_NAME}-${role}`,
    command,
    timeout: seconds * 1000,
  }),
  switches: (machine) =>
    settingsFiles(machine).flatMap((file) => [
      { file, key: ["hooksConfig", "enabled"], off: false },
      { file, key: ["hooksConfig", "disabled"], off: HOOK_NAME },
    ]),
  inspect: async (_, machine) => sandboxProblems(machine, settingsFiles(machine)),
  managed: async (settings, platform) => ({
    path: systemPath(platform),
    text: prettyJson({ hooksConfig: { enabled: true }, ...settings }),
    note: "A trusted project can still switch this hook off, by naming it in hooksConfig.disabled.",
  }),
};

export const gemini: Host = {
  name: "gemini",
  title: "Gemini CLI",
  versionTested: "0.72.0",
  blindSpots: [
    "A file that the person names with @ in a prompt goes to the model with no hook.",
    "A trusted project can switch the hook off in .gemini/settings.json, even an administrator's hook.",
    "Its container sandbox runs no hook. Setup and doctor find it in settings and variables, but cannot see --sandbox.",
    "Gemini CLI runs the tool when a hook times out, so only the shim's own deadline stops it.",
    "A trusted project's .env sets the hook's environment at the next start.",
    "Without ripgrep, its search also reads what only .ignore or .rgignore excludes.",
    "A read of an MCP resource does not name its server.",
  ],
  paths: {
    // Its own env file can turn on the sandbox that drops hooks.
    settings: [
      "**/.gemini/.env",
      "~/.gemini/trustedFolders.json",
      "/{,private/}etc/gemini-cli/**",
      "/Library/Application Support/GeminiCli/**",
    ],
    commandFiles: [
      "**/.gemini/{hooks,commands,agents,skills,extensions,policies}/**",
      "**/.gemini/{sandbox.Dockerfile,sandbox.bashrc,sandbox-macos-*.sb}",
      "**/.agents/skills/**",
      "~/.gemini/{bin/**,tmp/bin/**,mcp-server-enablement.json,trusted_hooks.json}",
    ],
    credentials: ["~/.gemini/{oauth_creds,mcp-oauth-tokens}.json"],
    notes: ["~/.gemini/tmp/*/*/plans/**", "~/.gemini/tmp/*/memory/**"],
    library: [
      "~/.gemini/{skills,plugins,agents,commands}/**",
      "~/.gemini/GEMINI.md",
      "~/.gemini/tmp/*/tool-outputs/**",
    ],
  },
  launch: {
    programs: ["gemini"],
    folderVariables: ["GEMINI_CLI_HOME"],
    unhookingVariables: ["GEMINI_CLI_SYSTEM_SETTINGS_PATH", "GEMINI_CLI_SYSTEM_DEFAULTS_PATH", "GEMINI_SANDBOX"],
    unhookingOptions: "^hooks (disable|disable-all)|^(-[dsy]*s[dsy]*|--sandbox)[ =]",
  },
  protocol,
  wiring,
  mcp: {
    serverLists: (machine) => settingsFiles(machine).map((file) => ({ file, key: ["mcpServers"] })),
    read: ({ httpUrl, ...entry }) => (httpUrl ? { ...entry, type: "http", url: httpUrl } : entry),
    hostOnly: ["authProviderType"],
  },
  shell: geminiShell(wiring, settingsFiles),
  searchGlob(payload, machine) {
    if (!usesRipgrep(machine)) return undefined;
    const isRewritten = !otherGeminiHook([text(payload, "tool_name")], wiring, settingsFiles(machine), machine);
    return { input: recordAt(payload, "tool_input"), key: "include_pattern", isRewritten };
  },
};
