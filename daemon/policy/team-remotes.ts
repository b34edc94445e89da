// Whether a team governs a workspace because of its git remote.
import { mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { minimatch } from "minimatch";
import { attempt, realDisk } from "../base/disk.ts";
import { replaceFile, stampOf } from "../base/files.ts";
import { gitConfigEntries } from "../base/git-config.ts";
import { canonicalPath } from "../base/paths.ts";
import { Recent } from "../base/recent.ts";
import { type Checkout, folderId } from "../base/repository.ts";
import { isWithin } from "../engine/action.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Team } from "./membership.ts";

const CACHED = 256;
const matches = new WeakMap<Team, Recent<{ stamp: string; remote: string | undefined }>>();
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

function listedRemote(team: Team, root: string, config: string): string | undefined {
  const known = matches.get(team) ?? new Recent(CACHED);
  matches.set(team, known);
  const files = ["/etc/gitconfig", join(homedir(), ".config/git/config"), join(homedir(), ".gitconfig"), config];
  const stamp = files.map((file) => attempt(() => stampOf(file))).join();
  const cached = known.get(root);
  if (cached && cached.stamp === stamp) return cached.remote;
  // `./` would be the whole home folder.
  const entries = isWithin(canonicalPath(homedir()), root)
    ? []
    : files.flatMap((file) => [...gitConfigEntries(realDisk.text(file) ?? "")]);
  const names = entries
    .flatMap(([key, url]) => (/^remote\..+\.url$/.test(key) ? spellingsOf(url, entries) : []))
    .flatMap((url) => remoteNameOf(url) ?? []);
  return known.set(root, { stamp, remote: names.find((name) => isListed(team, name)) }).remote;
}

/** The URL as it is written, and as each `insteadOf` would rewrite it. */
function spellingsOf(url: string, entries: (readonly [key: string, value: string])[]): string[] {
  const rewritten = entries.flatMap(([key, prefix]) => {
    const base = /^url\.(.+)\.insteadof$/.exec(key)?.[1];
    return base !== undefined && url.startsWith(prefix) ? base + url.slice(prefix.length) : [];
  });
  return [url, ...rewritten];
}

function isListed({ settings }: Team, remote: string): boolean {
  const options = { dot: true, nocase: true, nonegate: true, nocomment: true };
  return settings.remotes.some((pattern) => minimatch(remote, pattern, options));
}

function noteOf({ project }: Workspace): string {
  return join(project.dir, "team-remote");
}
