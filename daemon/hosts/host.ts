// What Shiin must know about a coding agent. A host module is mostly data: the code that acts on it is shared.
import type { HookSwitch, HostLaunch, HostPaths } from "../base/host-facts.ts";
import type { McpOperation, Operation } from "../classify/operation.ts";
import type { ToolSpelling } from "../extensions/mcp/spelling.ts";
import type { ShellMachine, ShellTools } from "./shell/rewrite.ts";

export interface Host {
  /** As typed on the command line. Also the agent's id in a policy. */
  name: string;
  title: string;
  /** The release that the real-host tests run. Absent when the module was built from documentation alone. */
  versionTested?: string;
  /** What never reaches the hook, a sentence each. */
  blindSpots: string[];
  /** The hook file, and the files that `wiring.switches` names in the home folder or a project, are protected besides. */
  paths: HostPaths;
  launch: HostLaunch;
  protocol: Protocol;
  wiring: Wiring;
  mcp: HostMcp;
  /** Absent when a hook cannot rewrite its shell lines, which are then never confined. */
  shell?: ShellTools;
  /** For the payload of a search. Undefined if the host would not hand ripgrep its glob. */
  searchGlob?(payload: Fields, machine: Omit<ShellMachine, "launcher">): SearchGlob | undefined;
}

/** The argument by which a search can be told to skip files. */
export interface SearchGlob {
  /** All of the tool's arguments. */
  input: Fields;
  key: string;
  /** The host is certain to run the search as a hook has rewritten it. */
  isRewritten: boolean;
  /** The agent's globs, if the argument can hold several with spaces between. */
  several?: string[];
}

export type Fields = Record<string, unknown>;

/** How a host is given MCP servers, and names their tools. */
export interface HostMcp {
  serverLists(machine: Machine): ServerList[];
  /** Absent when its hook gets the server's own names. */
  spelling?: ToolSpelling;
  /** One of its entries in the form that `.mcp.json` has, and back. Absent where the two are the same. */
  read?(entry: Fields): Fields;
  write?(entry: Fields): Fields;
  /** An entry with one of these keys works only if the host itself connects. */
  hostOnly?: string[];
  /** It starts a server in the project, whatever the entry's `cwd` says. */
  ignoresCwd?: boolean;
  /** What it expands to the project's folder in an entry, if it may start a server elsewhere. */
  projectVariable?: string;
}

/** A table of servers by name, at `key` in a JSON or TOML file. */
export interface ServerList {
  file: string;
  key: string[];
}

/** How a host describes a tool call, and how it wants to be answered. */
export interface Protocol {
  /** Whether the payload has a field that only this host sends. */
  sent(payload: Fields): boolean;
  /** Undefined for an event that needs no decision. Throws SHIIN-HST-0001 rather than guess. */
  read(payload: Fields, origin: HookOrigin): ToolCall | undefined;
  /** Where a payload holds the arguments of a search, if not in `tool_input`. Dots part the keys. */
  argumentsKey?: string;
  /** What to print as JSON; undefined to print nothing. */
  answer(answer: Answer): Fields | undefined;
  /** For a host that loads changed settings while it runs, and asks first. */
  settingsChange?: {
    /** Where the host was started, if the payload is that question. */
    read(payload: Fields, origin: HookOrigin): string | undefined;
    /** What to print as JSON so that it keeps the settings it has. */
    refuse(reason: string): Fields;
  };
  /** For a host that runs a hook while its own prompt is on the screen, and takes whichever answers first. */
  prompt?: {
    /** The payload as it was before the tool, if this one is that hook's. */
    read(payload: Fields): Fields | undefined;
    /** What to print as JSON to close the prompt: with a yes, or with this refusal for the agent. */
    answer(refusal: string | undefined): Fields;
  };
  /** The payload that the host sends before it runs this shell command. */
  sample(command: string, cwd: string): Fields;
}

/** What the hook's process knew beside the payload. */
export interface HookOrigin {
  pid: number;
  /** Its working directory. */
  dir: string;
  /** Only the variables that name the project folder, or say whether a person is there. */
  env: Record<string, string | undefined>;
  /** The host's narrower events are hooked too, so this one may leave a call to them. */
  paired: boolean;
}

/** What a tool would do, in no host's terms. */
export interface ToolOperations {
  actionType: string;
  operations: (Operation | McpOperation)[];
}

export interface ToolCall extends ToolOperations {
  phase: "before" | "after";
  tool: string;
  /** The tool's arguments, less those that do not change what it does. A single-use approval is bound to them. */
  input: Fields;
  session: string | undefined;
  callId?: string;
  /** The host does not wait for the command to end. */
  background?: boolean;
  /** Where the host was started. */
  start: string;
  cwd: string | undefined;
  /** The host would put a question to a person, and not run the tool until they agree. */
  canAsk?: boolean;
  /** An allow would only spare a person the host's question. Where it would overrule a refusal, this is false. */
  mayWaivePrompt?: boolean;
  /** The host's rules are applied by its `shell`, so `mayWaivePrompt` counts for a confined line only. */
  waivesOnlyConfined?: boolean;
  /** A later event carries the same action, and only that one spends a grant or a task's limits. */
  preliminary?: boolean;
}

/** `pass` raises no objection; `allow` also replaces the host's own prompt. `notice` is for the person only. */
export type Answer = ({ kind: "pass" | "allow" } | { kind: "ask" | "deny"; message: string }) & {
  notice?: string;
  /** The arguments that the tool is to get in place of its own. */
  input?: Fields;
};

/** The machine that is being set up or examined. */
export interface Machine {
  env: NodeJS.ProcessEnv;
  /** The project's top folder. */
  root: string;
}

/**
 * `gate` runs before a tool, `prompt` while the host asks about it, `after` once it has run, `session` at the start, and
 * `settings` before new ones apply.
 */
export type HookRole = "gate" | "prompt" | "after" | "session" | "settings";

/** Where a host keeps its hooks, and which settings disable them. */
export interface Wiring {
  /** Its folder of user-level settings. */
  folder(env: NodeJS.ProcessEnv): string;
  /** The file in that folder which takes hooks. */
  file: string;
  /** That file is a plugin of Shiin's own, as plugin.ts describes. */
  plugin?: boolean;
  /** The host stops waiting for a hook soon after this, whatever timeout the hook has, and then runs the tool. */
  longestWaitSeconds?: number;
  /** Top-level keys that the file must have. */
  required?: Fields;
  /** What the host accepts in that file beyond plain JSON. With anything else, it ignores the whole file. */
  tolerates?: ("comments" | "byte-order mark")[];
  /** A hook that `asks` decides nothing. It puts the question about a line that the one before it rewrote. */
  events: { name: string; role: HookRole; paired?: boolean; asks?: boolean }[];
  /** An event lists `{matcher, hooks}` groups rather than the hooks themselves. */
  grouped: boolean;
  /** The host fails closed by itself, and is not known to run its hooks through a POSIX shell. */
  unguarded?: boolean;
  /** The names of other hosts whose user-level hooks it runs as well as its own. */
  alsoRuns?: string[];
  /** An explicit allow can stand in for the host's own prompts, if the person wants that. */
  replacesPrompts?: boolean;
  entry(command: string, role: HookRole, timeoutSeconds: number): Fields;
  switches(machine: Machine): HookSwitch[];
  /** Faults that no single setting shows, given the hook file's content. */
  inspect?(settings: Fields, machine: Machine): Promise<Problem[]>;
  hardening?: Hardening[];
  /** The administrator's file that holds these hooks, given as they would stand in the user's file. Absent if it has none. */
  managed?(settings: Fields, platform: NodeJS.Platform): Promise<ManagedFile>;
}

export interface Problem {
  /** `off`: the hook does not run, or cannot decide. `weak`: it runs, but something gets past it. */
  severity: "off" | "weak";
  message: string;
  remedy: string;
}

/** A change beyond the hook file. It needs the person's consent, and is made after the hooks are written. */
export interface Hardening {
  question: string;
  /** What is true once it is done. */
  done: string;
  /** What stays open without it. */
  problem: Problem;
  /** Both throw SHIIN-HST-0002 when the host cannot be asked. */
  isDone(machine: Machine): Promise<boolean>;
  apply(machine: Machine): Promise<void>;
}

export interface ManagedFile {
  path: string;
  text: string;
  /** Which ways of switching hooks off still work against this file, and which do not. */
  note: string;
}
