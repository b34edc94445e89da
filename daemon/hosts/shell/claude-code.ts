// Confining Claude Code's Bash and Monitor.
import { basename, dirname, join } from "node:path";
import { minimatch } from "minimatch";
import { isRecord } from "../../../proto/canonical.ts";
import { ancestorsOf } from "../../base/paths.ts";
import { shellQuote } from "../../base/text.ts";
import type { Opening } from "../../confine/openings.ts";
import { type Action, isChange } from "../../engine/action.ts";
import type { Machine, Wiring } from "../host.ts";
import { readSetting } from "../host-files.ts";
import { fitsWildcards, needsNoPrompt, spellingsIn } from "./host-rules.ts";
import { otherHookIn, recordsIn } from "./other-hooks.ts";
import { hostAbove, valuesOf } from "./processes.ts";
import {
  type HostShell,
  launchPrefix,
  type Rewriter,
  type ShellCall,
  type ShellMachine,
  type ShellTools,
} from "./rewrite.ts";
import { listEntries } from "./settings.ts";

const TOOLS = ["Bash", "Monitor"];
const SETUP = "Run `shiin setup --host claude-code`, and restart Claude Code.";

/** A later file overrides an earlier one. The local file is found from a subfolder too. */
function settingsFilesOf(wiring: Wiring, managedFile: string, { env, root }: Machine): string[] {
  return [
    join(wiring.folder(env), wiring.file),
    join(root, ".claude/settings.json"),
    ...ancestorsOf(root)
      .toReversed()
      .map((folder) => join(folder, ".claude/settings.local.json")),
    managedFile,
  ];
}

/** Another hook, in the settings or a plugin, that could rewrite a call of one of these tools. */
export function otherHookBefore(
  tools: string[],
  wiring: Wiring,
  managedFile: string,
  machine: Omit<ShellMachine, "launcher">,
) {
  const files = settingsFilesOf(wiring, managedFile, machine);
  const withHooks = [...files, ...pluginFiles(wiring.folder(machine.env), files)];
  return otherHookIn(withHooks, { name: "claude-code", wiring }, tools, machine);
}

export function claudeCodeShell(wiring: Wiring, managedFile: string): ShellTools {
  const settingsFiles = (machine: Machine) => settingsFilesOf(wiring, managedFile, machine);
  const isSandboxed = (machine: Machine) => lastSetting(settingsFiles(machine), ["sandbox", "enabled"]) === true;
  const rule = listEntries(
    wiring,
    ["permissions", "allow"],
    (launcher) => `Bash(${launchPrefix(launcher)}:*)`,
    "Bash(exit)",
  );
  const exemption = listEntries(
    wiring,
    ["sandbox", "excludedCommands"],
    (launcher) => `${launchPrefix(launcher)}:*`,
    "exit",
  );

  return {
    argumentsKey: ({ tool_name }) => (TOOLS.includes(String(tool_name)) ? "tool_input" : undefined),
    hindrance(machine) {
      if (rule.isMissing(machine)) {
        return { message: "Claude Code's permissions do not allow Shiin's launcher.", remedy: SETUP };
      }
      if (exemption.isMissing(machine) && isSandboxed(machine)) {
        return { message: "Claude Code's own sandbox is on, and Shiin's cannot start inside it.", remedy: SETUP };
      }
      return otherHookBefore(TOOLS, wiring, managedFile, machine);
    },
    plan: (call) => (isSandboxed(call) ? pastOwnSandbox(call, settingsFiles(call)) : () => ({ form: "visible" })),
    inside,
    // It parses 10,000 characters, and quoting can make five of one.
    longestQuoted: 1800,
    settings: [
      { ...rule, done: "its permissions allow the launcher, and still judge each command" },
      {
        ...exemption,
        isMissing: (machine) => exemption.isMissing(machine) && isSandboxed(machine),
        question:
          "Shiin's sandbox cannot start inside Claude Code's. Let it take that one's place for the commands that it confines? The policy then sets their limits, and Claude Code's sandbox settings do not.",
        done: "its own sandbox leaves confined commands to Shiin's (sandbox.excludedCommands)",
      },
    ],
  };
}

function lastSetting(files: string[], key: string[]): unknown {
  return files.map((file) => readSetting(file, key)).findLast((value) => value !== undefined);
}

/** The files in which the enabled plugins declare hooks. */
function pluginFiles(folder: string, settingsFiles: string[]): string[] {
  const enabled = Object.assign(
    {},
    ...settingsFiles.map((file) => readSetting(file, ["enabledPlugins"])).filter(isRecord),
  );
  return Object.keys(enabled)
    .filter((name) => enabled[name])
    .flatMap((name) => recordsIn(readSetting(join(folder, "plugins/installed_plugins.json"), ["plugins", name])))
    .flatMap(({ installPath }) => {
      const manifest = join(String(installPath), ".claude-plugin/plugin.json");
      const named = [readSetting(manifest, ["hooks"])].flat().filter((path) => typeof path === "string");
      return [manifest, ...["hooks/hooks.json", ...named].map((path) => join(String(installPath), path))];
    });
}

/** A permission such as `Bash(npm test:*)`, with the folder that a leading `/` in it means. */
interface Permission {
  tool: string;
  specifier: string;
  base: string;
}

/** Only the quoted form leaves Claude Code's sandbox, and its rules cannot read that, so they are applied here. */
function pastOwnSandbox({ payload, pid, root, mayWaivePrompt }: ShellCall, files: string[]): Rewriter {
  const options = hostAbove(pid, "claude")?.options ?? [];
  const listed = (list: string, option?: RegExp) => [
    ...files.flatMap((file, index) =>
      permissionsIn([readSetting(file, ["permissions", list])].flat(), index === 0 ? dirname(file) : root),
    ),
    ...permissionsIn(option ? valuesOf(options, option) : [], root),
  ];
  const mode = payload.permission_mode;
  const allowsAll =
    mode === "bypassPermissions" ||
    (mode !== "plan" && lastSetting(files, ["sandbox", "autoAllowBashIfSandboxed"]) === true);

  return (action) => {
    // Claude Code refuses it in its own words.
    if (listed("deny", /^--disallowed-?tools$/i).some((each) => restricts(each, action))) return { form: "visible" };
    if (listed("ask").some((each) => restricts(each, action))) return { form: "quoted", hostWouldSay: "ask" };
    const allowing = listed("allow", /^--allowed-?tools$/i).filter(({ tool }) => tool === "Bash");
    const isAllowed = ({ text }: { text: string }) => allowing.some(({ specifier }) => fits(specifier, text));
    const runs = mayWaivePrompt || allowsAll || needsNoPrompt(action, isAllowed, mode === "acceptEdits");
    return { form: "quoted", ...(!runs && { hostWouldSay: "ask" }) };
  };
}

/** One entry of a command line may list several. */
function permissionsIn(entries: unknown[], base: string): Permission[] {
  return entries
    .filter((entry) => typeof entry === "string")
    .flatMap((entry) => [...entry.matchAll(/([\w-]+)(?:\((.*?)\)(?=[\s,]|$))?/gs)])
    .map(([, tool = "", specifier = "*"]) => ({ tool, specifier, base }));
}

function fits(specifier: string, command: string): boolean {
  const prefix = specifier.replace(/[: ]\*$/, "");
  return fitsWildcards(prefix, command) || (prefix !== specifier && fitsWildcards(`${prefix} *`, command));
}

function restricts({ tool, specifier, base }: Permission, action: Action): boolean {
  if (tool === "Bash") return spellingsIn(action).some((spelling) => fits(specifier, spelling));
  if ((tool !== "Read" && tool !== "Edit") || specifier === "*") return false;
  const { root, home } = action.places;
  const anchors = Object.entries({ "//": "/", "~/": home, "/": base, "./": root, "": `${root}/**` });
  const [prefix, folder] = anchors.find(([each]) => specifier.startsWith(each)) as [string, string];
  const glob = join(folder, specifier.slice(prefix.length));
  return action.effects.some(
    (effect) =>
      effect.kind === "path" &&
      (tool === "Read" ? effect.action_type === "fs.read" : isChange(effect)) &&
      [glob, join(glob, "**")].some((each) => minimatch(effect.value, each, { dot: true })),
  );
}

const WORD = String.raw`(?:[^\s'"\\]|'[^']*'|"[^"]*"|\\.)+`;
const SNAPSHOT = new RegExp(`^source (${WORD}) `);
const FOLDER_FILE = new RegExp(String.raw`^ && pwd -P >\| (${WORD})$`);

/**
 * Claude Code's shell loads a snapshot of the person's functions and aliases, and notes where the line ends up, for the
 * next command. Its variables are inherited, less the secrets, so the rest of its text is left out.
 */
function inside(line: string, { text, hostProgram }: HostShell): { text: string; files: Opening[] } {
  const snapshot = unquoted(SNAPSHOT.exec(text)?.[1]);
  const folderFile = unquoted(FOLDER_FILE.exec(text.slice(text.lastIndexOf(" && pwd -P >| ")))?.[1]);
  const files: Opening[] = [];
  let script = `eval ${shellQuote(` ${line}`)}`;
  if (basename(dirname(snapshot)) === "shell-snapshots") {
    const plainGlobs = "shopt -u extglob failglob || setopt NO_EXTENDED_GLOB NO_BARE_GLOB_QUAL";
    script = `{ __path=$PATH; . ${shellQuote(snapshot)}; PATH=$__path; unset __path; ${plainGlobs}; } >/dev/null 2>&1; ${script}`;
    // The snapshot's grep, find and rg are Claude Code's own executable.
    for (const path of [snapshot, hostProgram ?? []].flat()) files.push({ path, access: "read", reach: "whole" });
  }
  if (/^\/.*\/claude-\w+-cwd$/s.test(folderFile)) {
    script += ` && pwd -P >| ${shellQuote(folderFile)}`;
    files.push({ path: folderFile, access: "write", reach: "whole", creates: "file" });
  }
  return { text: script, files };
}

function unquoted(word = ""): string {
  return word.replace(/'([^']*)'|"([^"]*)"|\\(.)/g, "$1$2$3");
}
