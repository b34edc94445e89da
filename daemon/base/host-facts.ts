// What the folders before hosts/ must know about coding agents. Each host's module declares its own share, and the
// build collects them in one file, so that nothing here names a host or imports one.
import { readJson } from "./files.ts";
import { installedFile } from "./install.ts";

export const HOST_FACTS_FILE = installedFile("dist/host-facts.json");

/** Path globs, as a policy's `resources` take them. */
export interface HostPaths {
  /** Files that hold hooks or can switch them off. No agent may change them. */
  settings: string[];
  /** Files from which the host runs commands, or takes permissions, with no hook. */
  commandFiles: string[];
  /** Files that hold the person's login or tokens. */
  credentials: string[];
  /** Plans and memory, which an agent reads and writes outside the project. */
  notes: string[];
  /** Skills, plugins and saved tool output, which an agent reads outside the project. */
  library: string[];
}

/** How the host's program is started, and what would start it without the person's hooks. */
export interface HostLaunch {
  programs: string[];
  /** The variables that move its settings. The daemon inherits them. */
  folderVariables: string[];
  /** Other variables that make it skip hooks. */
  unhookingVariables: string[];
  /** The source of a regular expression, which is tried on each argument joined to the next by a space. */
  unhookingOptions: string;
}

/** A setting that turns a host's hooks off without a word. */
export interface HookSwitch {
  /** JSON, or TOML if it is named so. */
  file: string;
  key: string[];
  /** The value that does it, or a member of the list that does. */
  off: unknown;
}

/** All hosts together. No glob has braces. */
export interface HostFacts extends HostPaths {
  names: string[];
  launches: HostLaunch[];
  /** The folders that lead to `settings`, from the home folder or a project's top. */
  settingsFolders: string[];
  /** The switches in a project's own files, with `file` relative to its top. */
  projectSwitches: HookSwitch[];
}

let facts: HostFacts | undefined;

/** Throws if the build has not written them, so that nothing is decided without the hosts' protections. */
export function hostFacts(): HostFacts {
  facts ??= readJson(HOST_FACTS_FILE) as HostFacts;
  return facts;
}

/** The hosts' names, for a line of help. */
export function hostChoices(): string {
  return hostFacts()
    .names.join(", ")
    .replace(/, (?=[^,]*$)/, " or ");
}
