import { existsSync, readlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { domainToASCII } from "node:url";
import { digestOf } from "../../proto/canonical.ts";
import { optionalText, parseRecord, phaseOf, recordAt, text, texts, without } from "./fields.ts";
import type { Fields, Host, HostMcp, Protocol, ToolOperations, Wiring } from "./host.ts";
import { folderOf, namesIn, prettyJson } from "./host-files.ts";
import { gluedMcpCall, serversIn } from "./mcp-names.ts";
import * as op from "./operations.ts";
import { copilotShell } from "./shell/copilot.ts";
import { hostAbove } from "./shell/processes.ts";

const TOOLS: op.Tools = {
  bash: (input) => op.shell(text(input, "command")),
  view: (input) => op.read(text(input, "path")),
  glob: (input, { start }) => op.listPaths(pathsOf(input, start), text(input, "pattern")),
  grep: searches,
  rg: searches,
  create: (input) => op.write([text(input, "path")], optionalText(input, "file_text")),
  edit: (input) => op.edit([text(input, "path")], optionalText(input, "new_str"), optionalText(input, "old_str")),
  apply_patch: (input) => op.patch(text(input, "input")),
  web_fetch: (input) => op.fetchUrls(text(input, "url")),
  web_search: (input) => op.webSearch(text(input, "query")),
  // `session_store_sql` reads past conversations, from any project, so it stays opaque.
  ...op.internalTools(`task write_agent skill read_bash list_bash stop_bash sql read_agent list_agents ask_user
    report_intent update_todo task_complete exit_plan_mode fetch_copilot_cli_documentation`),
};

/** The arguments of `bash` that a retry may change. */
const INCIDENTAL = ["description", "initial_wait", "shellId"];

/** To a hook registered in Claude Code's way, Copilot sends these names, but with its own arguments. */
const BORROWED_NAMES = new Map(
  Object.entries({
    Bash: "bash",
    Read: "view",
    Glob: "glob",
    Grep: "grep",
    Write: "create",
    Edit: "edit",
    Agent: "task",
    WebFetch: "web_fetch",
    WebSearch: "web_search",
    AskUserQuestion: "ask_user",
  }),
);

/** Copilot takes a path with spaces in it for several, if they all exist. */
function pathsOf(input: Fields, start: string): string[] {
  return [...texts(input, "paths"), ...texts(input, "path")].flatMap((path) => {
    const words = new Set(path.split(/\s+/).filter(Boolean));
    const isSeveral = !words.has(path) && [...words].every((word) => existsSync(resolve(start, word)));
    return isSeveral ? [path, ...words] : [path];
  });
}

function searches(input: Fields, { start }: op.ToolContext): ToolOperations {
  return op.search(pathsOf(input, start), { globs: texts(input, "glob"), type: optionalText(input, "type") });
}

/** The arguments are an object, or that object as JSON text, or a bare patch. */
function toolAndInput(payload: Fields): [string, Fields] {
  const [nameKey, inputKey] = "toolName" in payload ? ["toolName", "toolArgs"] : ["tool_name", "tool_input"];
  const name = text(payload, nameKey);
  const tool = BORROWED_NAMES.get(name) ?? name;
  const given = payload[inputKey];
  if (typeof given !== "string") return [tool, recordAt(payload, inputKey)];
  const isPatch = (tool === "apply_patch" || tool === "edit") && !given.startsWith("{");
  return isPatch ? ["apply_patch", { input: given }] : [tool, parseRecord(given, `The payload's "${inputKey}"`)];
}

const mcp = {
  serverLists: ({ env, root }) =>
    [join(wiring.folder(env), "mcp-config.json"), join(root, ".github/mcp.json"), join(root, ".mcp.json")].map(
      (file) => ({ file, key: ["mcpServers"] }),
    ),
  spelling: {
    prefix: "",
    separator: "-",
    plain: (name) => ((/[^ -~]/.test(name) && domainToASCII(name)) || name).replace(/[^\w-]/g, "-"),
    longest: 64,
    suffix: /\d{1,2}$/,
  },
} satisfies HostMcp;

function mcpCall(tool: string, input: Fields, root: string): ToolOperations | undefined {
  const servers = () => ["github-mcp-server", ...serversIn(mcp.serverLists({ env: process.env, root }))];
  return gluedMcpCall(tool, mcp.spelling, input, servers);
}

/**
 * Whether a person is at Copilot's prompt, and whether it may be told to ask them. It then asks even about what they have
 * told it to refuse, and a yes runs the tool. Only its own process shows either, so without /proc neither holds.
 */
function promptOf(hookPid: number, input: Fields): { isAttended: boolean; mayAsk: boolean } {
  try {
    const { pid, options = [] } = hostAbove(hookPid, "copilot") ?? {};
    const atTerminal = pid === undefined || /^\/dev\/(pts|tty)/.test(readlinkSync(`/proc/${pid}/fd/0`));
    const isAttended = atTerminal && !options.some((word) => /^(-p|--prompt(=.*)?)$/s.test(word));
    const refuses = refusesUrls(input) || options.some((word) => /^--deny-(tool|url)(=|$)/.test(word));
    return { isAttended, mayAsk: isAttended && !refuses };
  } catch {
    return { isAttended: false, mayAsk: false };
  }
}

/** Whether the call may name a URL, and the person's settings refuse some. */
function refusesUrls({ url, command }: Fields): boolean {
  if (url === undefined && !/:\/\/|\b(curl|wget)\b/.test(String(command))) return false;
  const files = ["settings.json", "config.json"].map((name) => join(wiring.folder(process.env), name));
  return namesIn(files, "deniedUrls").length > 0;
}

const protocol: Protocol = {
  argumentsKey: "toolArgs",

  sent: (payload) =>
    "toolName" in payload ||
    (/^P(re|ost)ToolUse$/.test(String(payload.hook_event_name)) && "timestamp" in payload && !payload.tool_use_id),

  read(payload, { env, dir, pid }) {
    const named = phaseOf(payload, ["PreToolUse", "preToolUse"], ["PostToolUse", "postToolUse"]);
    const [tool, input] = toolAndInput(payload);
    const start = env.COPILOT_PROJECT_DIR || dir;
    const cwd = optionalText(payload, "cwd");
    const { isAttended, mayAsk } = promptOf(pid, input);
    return {
      ...(mcpCall(tool, input, start) ?? op.describe(TOOLS, input, { host: "copilot", tool, start: cwd || start })),
      phase: "toolResult" in payload ? "after" : named,
      tool,
      input: tool === "bash" ? without(input, INCIDENTAL) : input,
      start,
      cwd,
      session: optionalText(payload, "sessionId") ?? optionalText(payload, "session_id"),
      // Copilot gives a call no id, but repeats the call in its after-tool event.
      callId: digestOf([tool, input]),
      background: input.mode === "async" || input.detach === true,
      canAsk: mayAsk,
      mayWaivePrompt: isAttended,
      waivesOnlyConfined: true,
    };
  },

  // An allow overrides even the person's --deny-tool, so only a line that `shell` has checked gets one.
  answer(answer) {
    const rewrite = answer.input && { modifiedArgs: answer.input };
    if (!("message" in answer))
      return rewrite && answer.kind === "allow" ? { permissionDecision: "allow", ...rewrite } : rewrite;
    const reason = answer.kind === "ask" ? (answer.notice ?? answer.message) : answer.message;
    return { permissionDecision: answer.kind, permissionDecisionReason: reason };
  },

  sample: (command, cwd) => ({ sessionId: "shiin-sample", cwd, toolName: "bash", toolArgs: { command } }),
};

const PROJECT_SETTINGS = [".github/copilot", ".claude"].flatMap((folder) =>
  ["settings.json", "settings.local.json"].map((name) => join(folder, name)),
);

const wiring: Wiring = {
  folder: (env) => folderOf(env, env.COPILOT_HOME, ".copilot"),
  file: "hooks/shiin.json",
  required: { version: 1 },
  grouped: false,
  replacesPrompts: true,
  events: [
    { name: "preToolUse", role: "gate" },
    // Copilot drops a rewrite that comes with a question, and a yes would run the original.
    { name: "preToolUse", role: "gate", asks: true },
    { name: "postToolUse", role: "after" },
    { name: "sessionStart", role: "session" },
  ],
  entry: (bash, _role, timeoutSec) => ({ type: "command", bash, timeoutSec }),
  switches: ({ root }) =>
    PROJECT_SETTINGS.map((name) => ({ file: join(root, name), key: ["disableAllHooks"], off: true })),
  managed: async (settings) => ({
    path: "/etc/github-copilot/policy.d/shiin.json",
    text: prettyJson(settings),
    note: "These hooks outlast a project's disableAllHooks.",
  }),
};

export const copilot: Host = {
  name: "copilot",
  title: "Copilot CLI",
  versionTested: "1.0.102",
  blindSpots: [
    "A project can switch hooks off with disableAllHooks, in its Copilot or its Claude Code settings.",
    "Copilot CLI runs the tool when a hook times out, so only the shim's own deadline stops it.",
    "A subagent has its own session, so the main agent's grants do not cover it.",
    "Its web tools need an account, and were not tested.",
  ],
  paths: {
    settings: [
      "**/.copilot/{hooks/**,config.json,settings.json}",
      "**/.github/hooks/**",
      "/{,private/}etc/github-copilot/**",
    ],
    commandFiles: [
      "**/{.mcp.json,.vscode/mcp.json}",
      "**/.github/{mcp,lsp}.json",
      "**/.github/{extensions,agents,skills}/**",
      "**/.agents/skills/**",
      "~/.copilot/{mcp,lsp,permissions}-config.json",
      "~/.copilot/{extensions,agents,skills,installed-plugins,pkg}/**",
    ],
    credentials: ["~/.config/github-copilot/**"],
    notes: ["~/.copilot/session-state/*/{plan.md,files/**}"],
    library: ["~/.copilot/{skills,plugins,agents,commands}/**"],
  },
  launch: {
    programs: ["copilot"],
    folderVariables: ["COPILOT_HOME", "XDG_CONFIG_HOME"],
    unhookingVariables: [],
    unhookingOptions: "^--config-dir[ =]",
  },
  protocol,
  wiring,
  mcp,
  shell: copilotShell((command) => refusesUrls({ command })),
  searchGlob: (payload) => ({ input: toolAndInput(payload)[1], key: "glob", isRewritten: "toolName" in payload }),
};
