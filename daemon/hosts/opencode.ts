// The payload is what OpenCode hands to shims/plugins/opencode.ts, with the folders and MCP servers that it told it of.
import { realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { isRecord } from "../../proto/canonical.ts";
import { attempt } from "../base/disk.ts";
import { optionalText, recordAt, text, texts, valueAt, without } from "./fields.ts";
import type { Fields, Host, HostMcp, Machine, Problem, Protocol, ToolOperations, Wiring } from "./host.ts";
import { folderOf } from "./host-files.ts";
import { GLUED, gluedMcpCall } from "./mcp-names.ts";
import * as op from "./operations.ts";
import { PLUGIN_WIRING, pluginAnswer } from "./plugin.ts";

const TOOLS: op.Tools = {
  bash: (input, { start }) => {
    const folder = optionalText(input, "workdir");
    return op.shell(text(input, "command"), folder && resolve(start, folder));
  },
  read: (input, { start }) => readOrList(file(input), start),
  lsp: (input) => op.read(...file(input)),
  glob: (input) => op.listPaths(texts(input, "path").flatMap(spellingsOf), text(input, "pattern")),
  grep: searches,
  write: (input) => op.write(file(input), optionalText(input, "content")),
  edit: (input) => op.edit(file(input), optionalText(input, "newString"), optionalText(input, "oldString")),
  apply_patch: (input, { start }) => op.patch(withResolvedPaths(text(input, "patchText"), start)),
  webfetch: (input) => op.fetchUrls(text(input, "url")),
  websearch: (input) => op.webSearch(text(input, "query")),
  read_mcp_resource: (input) => op.mcpRead(text(input, "server"), text(input, "uri")),
  // `execute` runs a script that can only call MCP tools, and each of those calls is hooked.
  ...op.internalTools(`skill todowrite question plan_exit invalid execute list_mcp_resources
    list_mcp_resource_templates`),
};

/** The arguments of `bash` that a retry may change. */
const INCIDENTAL = ["description", "timeout"];

/** A name after `@`. It ends at a space, a comma or a backtick, and at a dot that no more of a name follows. */
const MENTION = /(?<=(?<![\w`])@)(?:[^\s`,.]|\.(?=[^\s`,.]))+/g;

/** OpenCode takes `~` for a folder of that name, where the model meant the home folder. Both are decided. */
const spellingsOf = (path: string) => (/^~(\/|$)/.test(path) ? [path, `./${path}`] : [path]);
const file = (input: Fields) => spellingsOf(text(input, "filePath"));
const isFolder = (path: string) => attempt(() => statSync(path).isDirectory()) ?? false;

function readOrList(paths: string[], start: string): ToolOperations {
  return paths.every((path) => isFolder(resolve(start, path))) ? op.listPaths(paths) : op.read(...paths);
}

/** Given anything but a folder, OpenCode searches the whole of the folder that holds it. */
function searches(input: Fields, { start }: op.ToolContext): ToolOperations {
  const path = optionalText(input, "path") || ".";
  const absolute = resolve(start, path);
  const holder = isFolder(absolute) ? [] : [dirname(attempt(() => realpathSync(absolute)) ?? absolute)];
  return op.search([...spellingsOf(path), ...holder], { globs: texts(input, "include").filter(Boolean) });
}

/** OpenCode takes `..` off a patch's paths before it follows any link. */
function withResolvedPaths(patch: string, start: string): string {
  return patch.replace(
    /(?<=^|\n)(\*\*\* (?:Add File|Update File|Delete File|Move to):)([^\n]*)/g,
    (line, verb, path) => (path.trim() ? `${verb} ${resolve(start, path.trim())}` : line),
  );
}

/** OpenCode gives a subagent each file that its prompt names with `@`, and no hook sees that read. */
function delegates(input: Fields, worktree: string): ToolOperations {
  const paths = [...new Set(optionalText(input, "prompt")?.match(MENTION))]
    .map((name) => (name.startsWith("~/") ? join(homedir(), name.slice(2)) : resolve(worktree, name)))
    .filter((path) => attempt(() => statSync(path)));
  const [first, ...others] = paths.map((path) => readOrList([path], worktree));
  return first ? op.all(first, ...others, op.internal("task")) : op.internal("task");
}

const mcp = {
  serverLists: ({ env, root }) =>
    [wiring.folder(env), root, join(root, ".opencode")].flatMap((folder) =>
      ["opencode.json", "opencode.jsonc"].map((name) => ({ file: join(folder, name), key: ["mcp"] })),
    ),
  spelling: { ...GLUED, prefix: "", separator: "_" },
  read({ type: _, command, environment, ...rest }) {
    if (!Array.isArray(command)) return rest;
    return { ...rest, command: command[0], args: command.slice(1), ...(environment ? { env: environment } : {}) };
  },
  write: ({ command, args, env, ...rest }) =>
    command === undefined
      ? { ...rest, type: "remote" }
      : { ...rest, type: "local", command: [command, args ?? []].flat(), environment: env },
} satisfies HostMcp;

/** With the list of servers, a name that starts with none of them is a custom tool's. */
function mcpCall(tool: string, input: Fields, payload: Fields): ToolOperations | undefined {
  if (Object.hasOwn(TOOLS, tool)) return undefined;
  const servers = texts(payload, "servers");
  if (payload.servers && !servers.some((name) => tool.startsWith(`${mcp.spelling.plain(name)}_`))) return undefined;
  return gluedMcpCall(tool, mcp.spelling, input, () => servers);
}

/** Only the event after a tool has its arguments in `input`. */
const holderOf = (payload: Fields) => (valueAt(payload, "input.args") === undefined ? "output" : "input");

const protocol: Protocol = {
  sent: (payload) => isRecord(payload.input) && "sessionID" in payload.input,

  read(payload, { dir }) {
    const call = recordAt(payload, "input");
    const tool = text(call, "tool");
    const holder = holderOf(payload);
    const input = recordAt(recordAt(payload, holder), "args");
    const start = optionalText(payload, "directory") || dir;
    const described =
      tool === "task"
        ? delegates(input, optionalText(payload, "worktree") || start)
        : (mcpCall(tool, input, payload) ?? op.describe(TOOLS, input, { host: "opencode", tool, start }));
    return {
      ...described,
      phase: holder === "input" ? "after" : "before",
      tool,
      input: tool === "bash" ? without(input, INCIDENTAL) : input,
      start,
      cwd: start,
      session: optionalText(call, "sessionID"),
      callId: optionalText(call, "callID"),
    };
  },

  argumentsKey: "output.args",
  answer: pluginAnswer,

  sample: (command, cwd) => ({
    input: { tool: "bash", sessionID: "shiin-sample" },
    output: { args: { command } },
    directory: cwd,
    worktree: cwd,
  }),
};

function pureProblems({ env }: Machine): Problem[] {
  if (!/^(1|true)$/i.test(env.OPENCODE_PURE ?? "")) return [];
  return [{ severity: "off", message: "OPENCODE_PURE is set, so OpenCode loads no plugin.", remedy: "Unset it." }];
}

const wiring: Wiring = {
  ...PLUGIN_WIRING,
  folder: (env) => folderOf(env, env.XDG_CONFIG_HOME && join(env.XDG_CONFIG_HOME, "opencode"), ".config/opencode"),
  file: "plugins/shiin.js",
  switches: () => [],
  inspect: async (_, machine) => pureProblems(machine),
};

export const opencode: Host = {
  name: "opencode",
  title: "OpenCode",
  versionTested: "1.19.5",
  blindSpots: [
    "A file that the person names with @ in a prompt goes to the model with no hook, and a custom command's inline commands run with none.",
    "--pure starts a session without plugins, and a session of its v2 server API does not call this one.",
    "Another plugin can change a call after Shiin has seen it. The standard preset holds changes to plugins.",
    "If you turn on its formatters or language servers, they run unconfined after an edit, with the project's configuration.",
    "A subagent has its own session, so the main agent's grants do not cover it.",
  ],
  paths: {
    settings: ["/{,private/}etc/opencode/**", "/Library/Application Support/opencode/**"],
    commandFiles: [
      "**/opencode.{json,jsonc}",
      "**/.opencode/{plugin,tool,command,agent,mode,skill}{,s}/**",
      "**/.opencode/{package.json,tui.json,tui.jsonc}",
      "**/.agents/skills/**",
      "~/.config/opencode/**",
      "~/.cache/opencode/{bin,packages}/**",
    ],
    credentials: ["~/.local/share/opencode/{auth,mcp-auth}.json"],
    notes: ["~/.local/share/opencode/plans/**"],
    library: [
      "~/.config/opencode/{command,agent,skill}{,s}/**",
      "~/.config/opencode/AGENTS.md",
      "~/.local/share/opencode/tool-output/**",
    ],
  },
  launch: {
    programs: ["opencode"],
    folderVariables: ["XDG_CONFIG_HOME"],
    unhookingVariables: ["OPENCODE_PURE", "OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR", "OPENCODE_CONFIG_CONTENT"],
    unhookingOptions: "^--pure[ =]",
  },
  protocol,
  wiring,
  mcp,
  // Each plugin gets the arguments as the one before left them, so none replaces Shiin's rewrite unseen.
  shell: {
    argumentsKey: (payload) => (valueAt(payload, "input.tool") === "bash" ? `${holderOf(payload)}.args` : undefined),
    hindrance: () => undefined,
    plan: () => () => ({ form: "visible" }),
    settings: [],
  },
  searchGlob: (payload) => ({
    input: recordAt(recordAt(payload, "output"), "args"),
    key: "include",
    isRewritten: true,
  }),
};
