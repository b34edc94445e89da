// What every way of running the daemon has in common.
import { spawnSync } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { Code, ShiinError } from "../../../proto/codes.ts";
import { readText } from "../../base/files.ts";
import type { Home } from "../../base/home.ts";
import { installedFile } from "../../base/install.ts";
import { HOSTS } from "../../hosts/registry.ts";

export interface Manager {
  name: "systemd" | "launchd" | "none";
  /** Whether the daemon will be there after the next login, with nobody starting it. */
  isInstalled(): boolean;
  /** Installs the service and starts it. The function returned says whether that attempt has failed. */
  start(): Promise<() => boolean>;
  /** Stops the service until `start` or the next login. */
  stop(): void;
  remove(): void;
}

/** The daemon's command line and environment, which are the same under every manager. */
export interface DaemonLaunch {
  command: [node: string, script: string];
  env: Record<string, string>;
  /** Receives the daemon's stderr, which is where it says why it could not start. */
  errors: string;
}

/** The daemon outlives the shell or host that started it, and must not keep their tokens or their `NODE_OPTIONS`. */
const INHERITED = [
  "HOME",
  "LANG",
  "TMPDIR",
  "SHIIN_HOME",
  "SHIIN_SOCKET",
  "SHIIN_EVIDENCE",
  "SHIIN_LOG",
  "XDG_CONFIG_HOME",
  ...HOSTS.flatMap(({ launch }) => launch.folderVariables),
];

export function launchFor(home: Home): DaemonLaunch {
  const env: DaemonLaunch["env"] = { ...variables(INHERITED), PATH: programFolders().join(delimiter) };
  if (env.SHIIN_HOME) env.SHIIN_HOME = home.dir;
  return {
    command: [lastingNode(), installedFile("dist/shiind.js")],
    env,
    errors: join(home.runtime, "shiind.stderr"),
  };
}

/** Those of the named environment variables that are set. */
export function variables(names: string[]): Record<string, string> {
  return Object.fromEntries(names.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : [])));
}

/** PATH without a project's folders, so that an agent cannot supply the daemon's git or the shim's Perl. */
export function programFolders(): string[] {
  const folders = process.env.PATH?.split(delimiter) ?? [];
  return folders.filter((folder) => isAbsolute(folder) && !folder.includes("/node_modules/"));
}

/** A unit file from ops/, with each `@NAME@` replaced. */
export function fillTemplate(file: string, values: Record<string, string>): string {
  return readText(installedFile("ops", file)).replace(/@([A-Z]+)@/g, (whole, name: string) => values[name] ?? whole);
}

/** Runs a service manager's command, and returns whether it succeeded. */
export function tryToRun(program: string, args: string[]): { ok: boolean; output: string } {
  const ran = spawnSync(program, args, { encoding: "utf8", timeout: 30_000, stdio: ["ignore", "pipe", "pipe"] });
  return { ok: ran.status === 0, output: ran.error?.message ?? `${ran.stdout}${ran.stderr}`.trim() };
}

/** Runs a service manager's command, which must succeed. */
export function runOrThrow(program: string, args: string[]): void {
  const { ok, output } = tryToRun(program, args);
  if (ok) return;
  throw new ShiinError(Code.daemonUnavailable, `\`${program} ${args.join(" ")}\` failed: ${output}`, {
    remedy: "To do without the service manager, set SHIIN_SERVICE=none and run `shiin setup`.",
  });
}

/** Package managers that delete a version's folder at each upgrade, and the link that each keeps to the current one. */
const LASTING_NAMES: [versioned: RegExp, link: string][] = [
  [/\/Cellar\/([^/]+)\/[^/]+\//, "/opt/$1/"],
  [/\/snap\/([^/]+)\/\d+\//, "/snap/$1/current/"],
];

/** The path by which hooks and services name this Node. They cannot rely on PATH, which a project can change. */
export function lastingNode(node = process.execPath): string {
  const links = LASTING_NAMES.map(([versioned, link]) => node.replace(versioned, link));
  return links.find((link) => link !== node && existsSync(link) && realpathSync(link) === node) ?? node;
}
