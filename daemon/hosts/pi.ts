// The payload is the event that pi hands to shims/plugins/pi.ts, with what that knows of the session.
import { createHash } from "node:crypto";
import { existsSync, lstatSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { minimatch } from "minimatch";
import { attempt, realDisk } from "../base/disk.ts";
import { printable, shellQuote } from "../base/text.ts";
import { optionalText, phaseOf, recordAt, text, texts, valueAt, without } from "./fields.ts";
import type { Fields, Host, HostMcp, Machine, Problem, Protocol, ToolOperations, Wiring } from "./host.ts";
import { folderOf, readSetting } from "./host-files.ts";
import { GLUED, gluedMcpCall, serversIn } from "./mcp-names.ts";
import * as op from "./operations.ts";
import { PLUGIN_WIRING, pluginAnswer } from "./plugin.ts";
import { type HostShell, startsLauncher } from "./shell/rewrite.ts";

const TOOLS: op.Tools = {
  bash: (input) => op.shell(text(input, "command")),
  read: (input, { start }) => op.read(...lookalikesOf(text(input, "path"), start)),
  ls: (input, { start }) => op.listPaths(folders(input, start)),
  find: (input, { start }) => op.listPaths(folders(input, start), text(input, "pattern")),
  grep: (input, { start }) => op.search(folders(input, start), { globs: globsOf(input) }),
  write: (input) => op.write([pathOf(text(input, "path"))], optionalText(input, "content")),
  edit: (input, { start }) =>
    op.edit(lookalikesOf(text(input, "path"), start), editTexts(input, "newText"), editTexts(input, "oldText")),
  read_mcp_resource: (input) => op.mcpRead(text(input, "server"), text(input, "uri")),
  // `codemode` runs a script that reaches the machine only through other tools, and each of those calls is hooked.
  ...op.internalTools("codemode tool_search list_mcp_resources list_mcp_resource_templates"),
};

const pathOf = (typed: string) => (typed.startsWith("file://") && attempt(() => fileURLToPath(typed))) || typed;
const folders = (input: Fields, start: string) => texts(input, "path").flatMap((path) => lookalikesOf(path, start));
const globsOf = (input: Fields) => texts(input, "glob").flatMap((glob) => glob.replace(/^(!?)(?:\.\/)+/, "$1") || []);

/** Where a name is not there, pi tries those that only look like it: with other spaces, accents or apostrophes. */
function lookalikesOf(typed: string, start: string): string[] {
  const path = pathOf(typed);
  const spellings = [path, path.replace(/[\u00A0\u2000-\u200A\u202F\u205F\u3000]/g, " ")].flatMap((each) => {
    const accents = [each, each.normalize("NFD")];
    const curled = accents.map((spelling) => spelling.replaceAll("'", "\u2019"));
    return [...accents, ...curled, each.replace(/ (?=[AP]M\.)/gi, "\u202F")];
  });
  const exists = (each: string) => attempt(() => lstatSync(resolve(start, withHome(each, process.env))));
  return [...new Set(spellings)].filter((each) => each === path || exists(each));
}

function editTexts(input: Fields, key: string): string {
  const edits = [input.edits ?? input].flat().map((edit) => recordAt({ edit }, "edit"));
  return edits.map((edit) => optionalText(edit, key)).join("\n");
}

const mcp = {
  serverLists: ({ env, root }) =>
    [wiring.folder(env), join(root, ".pi")].map((folder) => ({ file: join(folder, "mcp.json"), key: ["mcpServers"] })),
  spelling: {
    ...GLUED,
    plain: (name) => name.replace(/\W/g, "_"),
    longest: 64,
    suffix: /(?:^|_)[\da-f]{8}$/,
    hash: (server, tool) => createHash("sha256").update(`${server}\0${tool}`).digest("hex").slice(0, 8),
  },
  hostOnly: ["auth"],
} satisfies HostMcp;

function mcpCall(tool: string, input: Fields, root: string): ToolOperations | undefined {
  return gluedMcpCall(tool, mcp.spelling, input, () => serversIn(mcp.serverLists({ env: process.env, root })));
}

const protocol: Protocol = {
  sent: (payload) => "hasUI" in payload,

  read(payload, { dir }) {
    const event = recordAt(payload, "event");
    const phase = phaseOf({ hook_event_name: event.type }, ["tool_call"], ["tool_result"]);
    const tool = text(event, "toolName");
    const input = recordAt(event, "input");
    const start = optionalText(payload, "cwd") || dir;
    return {
      ...(mcpCall(tool, input, start) ?? op.describe(TOOLS, input, { host: "pi", tool, start })),
      phase,
      tool,
      input: tool === "bash" ? without(input, ["timeout"]) : input,
      start,
      cwd: start,
      session: optionalText(payload, "session_id"),
      callId: optionalText(event, "toolCallId"),
      canAsk: payload.hasUI === true,
    };
  },

  argumentsKey: "event.input",
  answer: pluginAnswer,

  sample: (command, cwd) => ({
    event: { type: "tool_call", toolName: "bash", input: { command } },
    cwd,
    hasUI: false,
    session_id: "shiin-sample",
  }),
};

/** pi runs the person's `shellCommandPrefix` before the line. Inside, that brings back their aliases and functions. */
function inside(line: string, shell: HostShell) {
  const lines = shell.text.split("\n");
  const prefix = lines.slice(0, Math.max(0, lines.findIndex(startsLauncher))).join("\n");
  return { text: prefix ? `eval ${shellQuote(prefix)} >/dev/null 2>&1\n${line}` : line, files: [] };
}

/** With one of these in it, pi takes the folder of extensions for a single extension. */
const ENTRY_FILES = ["index.ts", "index.js"];
const IGNORE_FILES = [".gitignore", ".ignore", ".fdignore"];

const settingsFiles = ({ env, root }: Machine) =>
  [wiring.folder(env), join(root, ".pi")].map((folder) => join(folder, "settings.json"));

/** What makes pi pass over the extension, beyond the entry that `pi config` writes, which is a switch. */
function discoveryProblems(machine: Machine): Problem[] {
  const plugin = join(wiring.folder(machine.env), wiring.file);
  const folder = dirname(plugin);
  const matches = (glob: string) =>
    [plugin, wiring.file, basename(plugin)].some((path) =>
      minimatch(path, withHome(glob, machine.env).replace(/^\.\//, "")),
    );
  const excluding = settingsFiles(machine).flatMap((file) =>
    [readSetting(file, ["extensions"])]
      .flat()
      .map(String)
      .filter((entry) => /^[!-]/.test(entry) && entry !== `-${wiring.file}` && matches(entry.slice(1)))
      .map((entry) => `${file} excludes Shiin's extension: ${printable(entry)}.`),
  );
  const ignoring = IGNORE_FILES.map((name) => join(folder, name)).filter((file) => {
    const lines = (realDisk.text(file) ?? "").split("\n").map((line) => line.trim());
    return lines.findLast((line) => matches(line.replace(/^!?\/?/, "")))?.startsWith("!") === false;
  });
  const manifest = join(folder, "package.json");
  const entries = [
    ...ENTRY_FILES.map((name) => join(folder, name)).filter(existsSync),
    ...(readSetting(manifest, ["pi", "extensions"]) ? [manifest] : []),
  ];
  return [
    ...excluding.map((message) => ({ message, remedy: "Remove that entry." })),
    ...ignoring.map((file) => ({
      message: `${file} hides Shiin's extension from pi.`,
      remedy: "Add the line `!shiin.js`.",
    })),
    ...entries.map((file) => ({
      message: `${file} makes pi skip the other extensions in its folder.`,
      remedy: "Move that extension into a folder of its own.",
    })),
  ].map((found) => ({ severity: "off", ...found }));
}

function withHome(path: string, env: NodeJS.ProcessEnv): string {
  return path.replace(/^~(?=\/|$)/, () => env.HOME || homedir());
}

const wiring: Wiring = {
  ...PLUGIN_WIRING,
  folder: (env) => folderOf(env, env.PI_CODING_AGENT_DIR && withHome(env.PI_CODING_AGENT_DIR, env), ".pi/agent"),
  file: "extensions/shiin.js",
  switches: ({ env }) => [
    { file: join(wiring.folder(env), "settings.json"), key: ["extensions"], off: `-${wiring.file}` },
  ],
  inspect: async (_, machine) => discoveryProblems(machine),
};

export const pi: Host = {
  name: "pi",
  title: "pi",
  versionTested: "1.11.0",
  blindSpots: [
    "A file that the person names with @ on the command line goes to the model with no hook.",
    "--no-extensions and --agent-dir start a session without Shiin's extension, and a trusted project's settings can exclude it.",
    "Another extension can change a call after Shiin has seen it. The standard preset holds changes to extensions.",
    "Its shellCommandPrefix runs outside the sandbox, and again inside.",
  ],
  paths: {
    settings: [
      "**/.pi/settings.json",
      `~/.pi/agent/extensions/{package.json,${[...ENTRY_FILES, ...IGNORE_FILES]}}`,
      "~/.pi/agent/trust.json",
    ],
    commandFiles: [
      "{**/.pi,~/.pi/agent}/{extensions,skills,npm,git}/**",
      "{**/.pi,~/.pi/agent}/mcp.json",
      "**/.agents/skills/**",
      // A key in models.json can be a command.
      "~/.pi/agent/{models.json,bin/**}",
    ],
    credentials: ["~/.pi/agent/{auth,mcp-auth}.json"],
    notes: [],
    library: ["~/.pi/agent/{skills,prompts,npm,git}/**", "~/.pi/agent/AGENTS.md"],
  },
  launch: {
    programs: ["pi"],
    folderVariables: ["PI_CODING_AGENT_DIR"],
    unhookingVariables: [],
    unhookingOptions: "^(-ne|--no-extensions|--agent-dir|-e|--extension)[ =]",
  },
  protocol,
  wiring,
  mcp,
  // Each extension gets the arguments as the one before left them, so none replaces Shiin's rewrite unseen.
  shell: {
    argumentsKey: (payload) => (valueAt(payload, "event.toolName") === "bash" ? "event.input" : undefined),
    hindrance: () => undefined,
    plan: () => () => ({ form: "visible" }),
    inside,
    settings: [],
  },
  searchGlob: (payload) => ({ input: recordAt(recordAt(payload, "event"), "input"), key: "glob", isRewritten: true }),
};
