// Whether a team governs a workspace because of its git remote.
import { mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { minimatch } from "minimatch";
import { attempt, realDisk } from "../base/disk.ts";
import { replaceFile, stampOf } from "../base/files.ts";
import { type GitConfig, readGitConfig, rewritesOf } from "../base/git-config.ts";
import { canonicalPath } from "../base/paths.ts";
import { Recent } from "../base/recent.ts";
import { type Checkout, folderId } from "../base/repository.ts";
import { isWithin } from "../engine/action.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Team } from "./membership.ts";

/** What was found in a repository's configuration `file`, with each file that was read for it. */
interface Match {
  file: string;
  stamps: [path: string, stamp: string | undefined][];
  remote: string | undefined;
}

const CACHED = 256;
const matches = new WeakMap<Team, Recent<Match>>();
const remembered = new Recent<string>(CACHED);

/** The workspace's remote that the team lists, as a host and a path. */
export function governingRemote(team: Team, workspace: Workspace, checkout: Checkout | undefined): string | undefined {
  if (team.settings.remotes.length === 0) return undefined;
  const current = checkout && listedRemote(team, workspace.root, join(checkout.gitFolder, "config"));
  if (current) return current;
  const [folder, earlier] = realDisk.text(noteOf(workspace))?.split("\n") ?? [];
  return earlier && folder === String(folderId(workspace.root)) && isListed(team, earlier) ? earlier : undefined;
}

/** An agent may remove a remote, and must not leave the team's policy and the sandbox that way. */
export function rememberRemote(workspace: Workspace, remote: string): void {
  const [file, text] = [noteOf(workspace), `${folderId(workspace.root)}\n${remote}\n`];
  if (remembered.get(file) === text) return;
  mkdirSync(workspace.project.dir, { recursive: true, mode: 0o700 });
  if (realDisk.text(file) !== text) replaceFile(file, text, 0o600);
  remembered.set(file, text);
}

/** `git@host:acme/app.git` and `https://host/acme/app` are both `host/acme/app`. A path stays a path. */
export function remoteNameOf(url: string): string | undefined {
  const spelt = url.includes("://") ? url : url.replace(/^([^/:]+):\/?/, "ssh://$1/").replace(/^\//, "file:///");
  const parsed = URL.parse(spelt);
  // A server may read an escape or a backslash as a way up, into another owner's repositories.
  if (!parsed || /[%\\]/.test(parsed.pathname) || /[?#\\]/.test(url)) return undefined;
  return `${parsed.hostname}${parsed.pathname}`.replace(/(\/?\.git)?\/*$/, "");
}

function listedRemote(team: Team, root: string, file: string): string | undefined {
  const known = matches.get(team) ?? new Recent<Match>(CACHED);
  matches.set(team, known);
  const cached = known.get(root);
  const isCurrent = ([path, stamp]: [string, string | undefined]) => attempt(() => stampOf(path)) === stamp;
  if (cached?.file === file && cached.stamps.every(isCurrent)) return cached.remote;
  const stamps: Match["stamps"] = [];
  const text = (path: string) => {
    stamps.push([path, attempt(() => stampOf(path))]);
    return realDisk.text(path);
  };
  // `./` would be the whole home folder.
  const config: GitConfig = isWithin(canonicalPath(homedir()), root)
    ? new Map()
    : readGitConfig(homedir(), [file], { text });
  const names = [...config]
    .flatMap(([key, urls]) => (/^remote\..+\.url$/.test(key) ? urls : []))
    .flatMap((url) => [url, ...rewritesOf(config, url)])
    .flatMap((url) => remoteNameOf(url) ?? []);
  return known.set(root, { file, stamps, remote: names.find((name) => isListed(team, name)) }).remote;
}

function isListed({ settings }: Team, remote: string): boolean {
  const options = { dot: true, nocase: true, nonegate: true, nocomment: true };
  return settings.remotes.some((pattern) => minimatch(remote, pattern, options));
}

function noteOf({ project }: Workspace): string {
  return join(project.dir, "team-remote");
}
