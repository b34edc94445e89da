import { join, resolve } from "node:path";
import { shellQuote } from "../base/text.ts";
import { claudeCode } from "./claude-code.ts";
import { readCodexEntry, writeCodexEntry } from "./codex-mcp.ts";
import { optionalText, phaseOf, recordAt, text, texts, without } from "./fields.ts";
import type { Fields, Hardening, Host, HostMcp, Protocol, ToolOperations, Wiring } from "./host.ts";
import { folderOf, readSetting } from "./host-files.ts";
import { GLUED, gluedMcpCall, serversIn } from "./mcp-names.ts";
import * as op from "./operations.ts";
import { codexShell } from "./shell/codex.ts";

const TOOLS: op.Tools = {
  Bash: runs,
  shell: runs,
  local_shell: runs,
  apply_patch: (input) => op.patch(text(input, "command")),
  Read: (input) => op.read(optionalText(input, "file_path") || text(input, "path")),
  view_image: (input) => op.read(text(input, "path")),
  web_search: (input) => op.webSearch(text(input, "query")),
  read_mcp_resource: (input) => op.mcpRead(text(input, "server"), text(input, "uri")),
  ...op.internalTools(`spawn_agent followup_task send_message send_input resume_agent tool_search wait list_agents
    list_agent_models wait_agent interrupt_agent close_agent get_goal create_goal update_goal update_plan sleep curr_time
    request_user_input request_user_input_async send_message_to_user_async list_mcp_resources
    list_mcp_resource_templates`),
};

/** The arguments of the shell tools that a retry may change. */
const INCIDENTAL = ["description", "justification", "timeout_ms"];

/** Codex glues these namespaces to the names of its own tools. */
const NAMESPACE = /^(clock|collaboration|multi_agent_v1)/;

/** The older shell tools take a list of words, and keep `workdir` among their arguments. */
function runs(input: Fields): ToolOperations {
  const line = Array.isArray(input.command) ? texts(input, "command").map(shellQuote).join(" ") : input.command;
  return op.shell(text({ command: line }, "command"), optionalText(input, "workdir"));
}

const PATCH_OPENING = /^(?:cd +(?<folder>[\w/][\w./-]*) +&& +)?apply_patch +<< *(?<quote>['"]?)(?<end>\w+)\k<quote>\n/;

/**
 * The patch in a shell line that is nothing but `apply_patch` and one literal here-document, perhaps after a `cd`.
 * Codex does not run such a line: it sends the patch again as an `apply_patch` event. Any other line is a command.
 */
function patchInShell(command: unknown): { text: string; folder: string | undefined } | undefined {
  const opening = typeof command === "string" && PATCH_OPENING.exec(command);
  if (!opening) return undefined;
  const { folder, quote, end = "" } = opening.groups ?? {};
  const lines = opening.input.slice(opening[0].length).replace(/\n$/, "").split("\n");
  const text = lines.slice(0, -1).join("\n");
  const whole = lines.indexOf(end) === lines.length - 1 && lines[0] === "*** Begin Patch";
  const literal = quote || !/[$`\\]/.test(text);
  return whole && literal && !folder?.includes("..") ? { text, folder } : undefined;
}

const HASH = /(?:^|_)[\da-f]{12}$/;

const mcp = {
  serverLists: ({ env, root }) => configFiles(env, root).map((file) => ({ file, key: ["mcp_servers"] })),
  spelling: {
    ...GLUED,
    // The underscores on either side of the separator are dropped.
    plain: (name) => name.replace(/\W/gu, "_").replace(/^_+|_+$/g, ""),
    longest: 64,
    suffix: HASH,
    serverSuffix: HASH,
  },
  read: readCodexEntry,
  write: writeCodexEntry,
  hostOnly: ["auth", "oauth", "oauth_resource", "scopes", "http_headers_helper", "environment_id"],
} satisfies HostMcp;

function mcpCall(tool: string, input: Fields, root: string): ToolOperations | undefined {
  return gluedMcpCall(tool, mcp.spelling, input, () => serversIn(mcp.serverLists({ env: process.env, root })));
}

/** A patch is trimmed, because the shell event and the `apply_patch` event of one call must agree. */
function meaningfulInput(tool: string, input: Fields): Fields {
  if (tool === "apply_patch") return { ...input, command: text(input, "command").trim() };
  return TOOLS[tool] === runs ? without(input, INCIDENTAL) : input;
}

const protocol: Protocol = {
  sent: (payload) => "turn_id" in payload,

  read(payload, { dir: start }) {
    // Codex's own prompt comes after the decision, and stays Codex's.
    if (payload.hook_event_name === "PermissionRequest") return undefined;
    const phase = phaseOf(payload, ["PreToolUse"], ["PostToolUse"]);
    const tool = text(payload, "tool_name").replace(NAMESPACE, "");
    const input = recordAt(payload, "tool_input");
    const call = {
      phase,
      start,
      cwd: optionalText(payload, "cwd"),
      session: optionalText(payload, "session_id"),
      callId: optionalText(payload, "tool_use_id"),
    };
    const patch = tool === "Bash" && !input.workdir ? patchInShell(input.command) : undefined;
    if (patch) {
      const cwd = patch.folder ? resolve(call.cwd ?? start, patch.folder) : call.cwd;
      return {
        ...call,
        ...op.patch(patch.text),
        cwd,
        tool: "apply_patch",
        input: { command: patch.text.trim() },
        preliminary: true,
      };
    }
    return {
      ...call,
      ...(mcpCall(tool, input, start) ?? op.describe(TOOLS, input, { host: "codex", tool, start })),
      tool,
      input: meaningfulInput(tool, input),
    };
  },

  // Codex runs the tool when it is told to ask, and counts an allow as the hook's failure. A rewrite is the other way
  // round: it needs an allow, which waives nothing. With a denial Codex shows no systemMessage.
  answer(answer) {
    if (!("message" in answer)) {
      const notice = answer.notice ? { systemMessage: answer.notice } : undefined;
      const rewrite = { hookEventName: "PreToolUse", permissionDecision: "allow", updatedInput: answer.input };
      return answer.input ? { hookSpecificOutput: rewrite, ...notice } : notice;
    }
    const denial = { permissionDecision: "deny", permissionDecisionReason: answer.message };
    return { hookSpecificOutput: { hookEventName: "PreToolUse", ...denial } };
  },

  sample: (command, cwd) => ({
    session_id: "shiin-sample",
    turn_id: "shiin-sample",
    cwd,
    hook_event_name: "PreToolUse",
    tool_name: "Bash",
    tool_input: { command },
  }),
};

const REQUIREMENTS = "/etc/codex/requirements.toml";

function configFiles(env: NodeJS.ProcessEnv, root: string): string[] {
  return [join(wiring.folder(env), "config.toml"), join(root, ".codex/config.toml")];
}

const trust: Hardening = {
  question: "Codex skips a hook that you have not trusted, without a word. Trust Shiin's hook?",
  done: "Codex trusts Shiin's hook.",
  problem: {
    severity: "off",
    message: "Codex does not trust Shiin's hook, so it does not run it.",
    remedy: "Run `shiin setup --host codex`, or trust it under /hooks in Codex.",
  },
  isDone: async (machine) => (await import("./codex-server.ts")).hooksAreTrusted(codex, machine),
  apply: async (machine) => (await import("./codex-server.ts")).trustHooks(codex, machine),
};

const noTerminal: Hardening = {
  question: "What Codex types into a terminal that it opened passes no hook. Turn its terminals off?",
  done: "Codex opens no terminals (features.unified_exec_tty is false in its config.toml).",
  problem: {
    severity: "weak",
    message: "Codex can open a terminal, and what it types there passes no hook.",
    remedy: "Set `unified_exec_tty = false` under [features] in Codex's config.toml, and in the project's.",
  },
  async isDone({ env, root }) {
    const [user, project] = configFiles(env, root).map((file) => readSetting(file, ["features", "unified_exec_tty"]));
    return (project ?? user) === false;
  },
  apply: async (machine) =>
    (await import("./codex-server.ts")).writeSetting(machine, "features.unified_exec_tty", false),
};

const wiring: Wiring = {
  folder: (env) => folderOf(env, env.CODEX_HOME, ".codex"),
  file: "hooks.json",
  grouped: true,
  events: [
    { name: "PreToolUse", role: "gate" },
    { name: "PostToolUse", role: "after" },
    { name: "SessionStart", role: "session" },
  ],
  entry: claudeCode.wiring.entry,
  switches: ({ env, root }) => [
    ...configFiles(env, root).map((file) => ({ file, key: ["features", "hooks"], off: false })),
    { file: REQUIREMENTS, key: ["allow_managed_hooks_only"], off: true },
  ],
  inspect: async (settings, { env }) =>
    Object.keys(settings)
      .filter((key) => key !== "hooks" && key !== "description")
      .map((key) => ({
        severity: "off",
        message: `${join(wiring.folder(env), wiring.file)} has the unknown key "${key}", so Codex ignores the file.`,
        remedy: "Remove that key.",
      })),
  hardening: [trust, noTerminal],
  managed: async (settings) => ({
    path: REQUIREMENTS,
    text: (await import("smol-toml")).stringify({ features: { hooks: true, unified_exec_tty: false }, ...settings }),
    note: "These hooks need no trust, and outlast a project's features.hooks = false.",
  }),
};

export const codex: Host = {
  name: "codex",
  title: "Codex",
  versionTested: "0.177.3",
  blindSpots: [
    "What Codex types into a terminal that it opened passes no hook, unless features.unified_exec_tty is false.",
    "Web search runs at the model's provider, with no hook.",
    "The hook is not told which shell runs a command, or that the command asks to leave the sandbox.",
    "--disable hooks starts a session without hooks, and any edit to the hook's entry needs new trust.",
    "Another hook can rewrite a call after Shiin has seen it.",
  ],
  paths: {
    settings: ["**/.codex/hooks.json", "/{,private/}etc/codex/**"],
    commandFiles: [
      "**/.codex/{hooks,rules,agents,environments,skills,plugins}/**",
      "**/.agents/{skills,plugins}/**",
      "~/.codex/{.env,shell_snapshots/**}",
    ],
    credentials: ["~/.codex/{auth.json,.credentials.json}"],
    notes: ["~/.codex/memories/**"],
    library: ["~/{.codex,.agents}/{skills,plugins,agents,commands}/**", "~/.codex/AGENTS.md"],
  },
  launch: {
    programs: ["codex"],
    folderVariables: ["CODEX_HOME"],
    unhookingVariables: [],
    unhookingOptions: /^--disable[ =]\w*hooks|^--ignore-user-config |^(-c|--config)[ =]?(features|hooks)/.source,
  },
  protocol,
  wiring,
  mcp,
  shell: codexShell(wiring),
};
