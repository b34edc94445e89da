// An action after classification: everything the engine knows about it. Plain data, so that it can be replayed.
import type { AgentIdentity, Confidence } from "../../proto/action.ts";
import type { RiskSignal } from "../../proto/policy.ts";

/** The action type of anything that would change or stop Shiin itself. A built-in rule denies it. */
export const CONTROL = "shiin.control";

/** The canonical folders that path patterns are anchored to. */
export interface Places {
  /** The workspace: `./`. */
  root: string;
  /** `~/`. */
  home: string;
  /** The system's temporary folders: `$TMPDIR/`. */
  temp: string[];
  /** The user's Shiin folder. */
  state: string;
  /** Where the package is installed. */
  install: string;
  /** `$WORKTREES/`: the project's other worktrees that the action reaches into, innermost first. */
  worktrees?: string[];
  /** Files protected wherever they are: settings that a symlink or variable moved, and documents the policy names. */
  guarded?: string[];
  /** The names that patterns give to the action's paths through symlinks. Absent when no symlink is involved. */
  links?: Link[];
}

/** A path that a pattern spells, and the canonical one that symlinks lead it to. */
export interface Link {
  path: string;
  target: string;
  /** The user can change no symlink on the way, so an agent cannot either. `/tmp` on macOS is one. */
  system?: true;
}

/** One simple command of a shell line. */
export interface Command {
  /** Unquoted words joined by spaces, without harmless wrappers and global options. Starts with `program`. */
  text: string;
  program: string;
  /** Other spellings, which only restrictions match: as typed, with the program's base name, with its runner. */
  aliases?: string[];
  /**
   * plain: its listed effects are all it does, so it needs no rule of its own.
   * tool: it runs code we cannot see; it needs a rule, and is opaque unless that rule vouches for it.
   * unknown: decided at run time; always opaque, and no rule covers it.
   */
  kind: "plain" | "tool" | "unknown";
  /** The canonical folders that it may run in, as far as they are known. */
  folders?: string[];
  /** A tool that runs inside the workspace with only harmless variables set. */
  vouchable?: boolean;
  /**
   * In a confined action, why the sandbox does not stand in for a rule. package: it adds or runs a package by name.
   * credentials: it works on an account, and so cannot run inside. door: it has one.
   */
  needs?: "package" | "credentials" | "door";
  /** In a confined action: it cannot work inside, and goes out through a door while the rest of its line stays. */
  leaves?: true;
  /** In a confined action: an argument is decided at run time, and its door decides the call once that is known. */
  deferred?: true;
  /** For the person: why it is unknown, or cannot be vouched for. */
  why?: string;
}

/** A branch that a push updates, or that a pull request is opened from. */
export interface GitBranch {
  /** A ref that is no branch has its full name, such as `refs/tags/v1`. Absent when it cannot be told. */
  name?: string;
  /** Absent when the remote's default branch is not known. */
  role?: "default" | "feature";
  /** Whether it is among them depends on how the line goes. */
  maybe?: true;
}

export interface Effect {
  /**
   * path: `value` is canonical and absolute. command: the effect of running `commands[command]`.
   * url, host: a network effect. sql: a statement. count: how many files `action_type` reaches.
   * tool: a host's or MCP server's tool, opaque until an allow rule names its action type.
   * Any other kind is a label. Whatever is opaque, and neither a command nor a tool, no rule can cover.
   */
  kind: string;
  value: string;
  confidence: Confidence;
  action_type: string;
  /** Index into `commands` of the simple command that has this effect. */
  command?: number;
  /** A path before symlinks were resolved, absolute and without `..`, where that differs. Restrictions match it too. */
  spelt?: string;
  /** The path was reached by walking a folder, not named. A glob's matches are named. */
  swept?: true;
  /** The path is a folder (or link) changed as a whole: recursive delete or chmod, move, link destination. */
  tree?: true;
  /** In a confined action: the effect reaches all under the folder. The sandbox bounds that, so it is not listed. */
  deep?: true;
  /** A write that is not known to discard what the file held: an append, an edit, or a tool's own. */
  amends?: true;
  /** A delete in a folder that a build or install remakes. It counts toward no limit. */
  remade?: true;
  /** A new env file that is made from its template, and so holds no secret yet. */
  newEnvFile?: true;
  /** In a confined action: nothing is opened for it, so it needs no rule. Restrictions and signals still apply. */
  bounded?: true;
  /** A tool's operand, which it may read. Only deny rules and `secret_path` see it; it needs no rule or capability. */
  operand?: true;
  /** The path is on a volume that ignores case. */
  caseless?: true;
  /** A network effect's host: lowercase, without port or brackets. */
  host?: string;
  /** Its port, as given or as the scheme or program implies. Absent when that cannot be told. */
  port?: number;
  /** The network effect goes to a remote that the repository configures. Matched by the host pattern `$REMOTES`. */
  remote?: true;
  /** One of the person's package tools reports the host. Matched by the host pattern `$REGISTRIES`. */
  registry?: true;
  /** The connection is to a server on this machine that runs from the workspace. */
  ownServer?: true;
  /** The request may carry a login, whose owner may be able to read it in a log. */
  login?: true;
  /** What a push or a new pull request sends over this connection. */
  branches?: GitBranch[];
  /**
   * migration: the change is also a `db.schema_change`, to whatever restricts those.
   * scratch: the file is temporary, a host's own note, or a confined line's build output, so a task's scope leaves it alone.
   */
  purpose?: "migration" | "scratch";
  /** Signals that take a program's knowledge to see. The engine finds those that follow from paths and counts. */
  signals?: RiskSignal[];
  /** For the person: why it is opaque, or what would be lost. */
  note?: string;
}

/** Text that the action would write. It is scanned, and never logged. */
export interface Content {
  path?: string;
  text: string;
  /** `text` is a patch rather than the file's new content. */
  patch?: true;
}

/** A reason, found outside the rules, that the policy stage must deny or hold the action. */
export interface Objection {
  decision: "deny" | "pending";
  /** A stable name, such as `mcp.changed`. */
  cause: string;
  detail: string;
}

export interface Classification {
  effects: Effect[];
  commands: Command[];
  /** The whole shell line as typed, which restrictions match too. */
  line?: string;
  contents?: Content[];
}

export interface Action extends Classification {
  id: string;
  session: string;
  agent: AgentIdentity;
  action_type: string;
  /** The active task's id. */
  task: string | null;
  host: { name: string; tool?: string };
  places: Places;
  /** The folder that relative paths resolved against. */
  cwd?: string;
  /** A digest of whatever else an outside caller sent, so that a grant binds it too. */
  context?: string;
  objections?: Objection[];
  /** It is to run inside the sandbox, or was made from there. */
  confined?: true;
  /** It is a call to a door, made by a confined command. */
  door?: {
    /** The person approved it as part of that command's line. */
    isApproved?: true;
    /** It spends nothing of a task's limits, because the line or another door call has. */
    isCounted?: true;
    /** It gets nothing that the sandbox lacks, so it needs no rule. */
    isBounded?: true;
  };
  /** Only for the policy's documents, and never logged: an MCP call's arguments, or an action in their language. */
  call?: { arguments?: unknown; native?: unknown };
}

const CHANGES = new Set(["fs.write", "fs.create", "fs.delete", "fs.move", "fs.chmod"]);

export function isChange(effect: Effect): boolean {
  return CHANGES.has(effect.action_type);
}

export function isWithin(path: string, folder: string): boolean {
  return path.startsWith(folder) && (path.length === folder.length || path[folder.length] === "/" || folder === "/");
}

/** The workspace or the other worktree that holds `path`. */
export function checkoutOf(path: string, { root, worktrees }: Places): string | undefined {
  const other = worktrees?.find((worktree) => isWithin(path, worktree));
  return isWithin(path, root) && !(other && isWithin(other, root)) ? root : other;
}

/**
 * The temporary folder that holds `path`. A workspace or home that itself lives in a temporary folder,
 * as on a CI machine, is no scratch space.
 */
export function temporaryFolderOf(path: string, places: Places): string | undefined {
  const claimed = (temp: string, owner: string) => isWithin(owner, temp) && isWithin(path, owner);
  return places.temp.find((temp) => isWithin(path, temp) && !claimed(temp, places.home) && !claimed(temp, places.root));
}
