// A guarded file that does not exist yet cannot be mounted over. So one that appears where a confined command could
// have made it is moved out of the workspace, before a host or git can act on it.

import { spawnSync } from "node:child_process";
import { closeSync, constants, mkdirSync, openSync, readlinkSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { attempt, realDisk } from "../base/disk.ts";
import { readJson, replaceFile } from "../base/files.ts";
import { canonicalPath } from "../base/paths.ts";
import { isWithin } from "../engine/action.ts";
import { kindAt, statsAt } from "./scan.ts";

/** What `git init`, `git clone` and a test's own set-up write. None of it makes git run a program or read a file. */
const HARMLESS_SETTING = new RegExp(
  String.raw`^(?:core\.(?:repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|eol|safecrlf)` +
    String.raw`|user\.(?:name|email)|(?:commit|tag)\.gpgsign|init\.defaultbranch|extensions\.(?:objectformat|refstorage)` +
    String.raw`|remote\..+\.(?:url|fetch|tagopt|mirror)|branch\..+\.(?:remote|merge)|submodule\..+\.(?:url|active))$`,
  "i",
);

/** The files of a `.git` that confined code could write, with which git outside would run that code. */
export function plantedInRepository(dotGit: string, git: string | undefined): string[] {
  if (kindAt(dotGit) !== "folder") return isTiedToRepository(dotGit) ? [] : [dotGit];
  const inside = (name: string) => join(dotGit, name);
  const hooks = realDisk.list(inside("hooks")).filter(({ name }) => !name.endsWith(".sample"));
  const nested = ["modules", "worktrees"].flatMap((name) => gitFoldersUnder(inside(name)));
  const isWorktree =
    basename(dirname(dotGit)) === "worktrees" && realDisk.text(inside("commondir"))?.trim() === "../..";
  return [
    ...(kindAt(inside("hooks")) === "link" ? [inside("hooks")] : hooks.map(({ name }) => inside(`hooks/${name}`))),
    ...(kindAt(inside("commondir")) && !isWorktree ? [inside("commondir")] : []),
    ...["config", "config.worktree"].map(inside).filter((file) => kindAt(file) && !isHarmlessConfiguration(file, git)),
    ...nested.flatMap((folder) => plantedInRepository(folder, git)),
  ];
}

function gitFoldersUnder(folder: string): string[] {
  const folders = realDisk
    .list(folder)
    .filter(({ kind }) => kind === "folder")
    .map(({ name }) => join(folder, name));
  return folders.flatMap((each) => (kindAt(join(each, "HEAD")) ? each : gitFoldersUnder(each)));
}

/** A worktree's or submodule's `.git` file leads into another `.git`, which is read-only or is checked itself. */
function isTiedToRepository(dotGit: string): boolean {
  const named = kindAt(dotGit) === "file" ? /^gitdir: (.+)\n?$/.exec(realDisk.text(dotGit) ?? "")?.[1] : undefined;
  const target = named && attempt(() => canonicalPath(resolve(dirname(dotGit), named)));
  return Boolean(target && /\/\.git\/(?:worktrees|modules)\//.test(target));
}

function isHarmlessConfiguration(file: string, git: string | undefined): boolean {
  if (git === undefined || kindAt(file) !== "file") return false;
  const args = ["config", "--file", "-", "--no-includes", "--list", "--null"];
  const ran = spawnSync(git, args, {
    cwd: "/",
    env: {},
    input: realDisk.text(file) ?? "[",
    encoding: "utf8",
    timeout: 2000,
  });
  const settings = (ran.stdout ?? "")
    .split("\0")
    .filter(Boolean)
    .map((setting) => setting.split("\n"));
  return (
    ran.status === 0 && settings.every(([name = "", value = ""]) => HARMLESS_SETTING.test(name) && !/::|^-/.test(value))
  );
}

/** Moves a file or folder into `folder`. Gives where it is now, or undefined if it could not be moved. */
export function setAside(path: string, root: string, folder: string): string | undefined {
  const destination = join(
    folder,
    new Date().toISOString().replaceAll(":", ""),
    isWithin(path, root) ? relative(root, path) : path,
  );
  const parent = attempt(() => openSync(dirname(path), constants.O_RDONLY | constants.O_DIRECTORY));
  if (parent === undefined) return undefined;
  try {
    // A confined process may have put a link in the folder's place, to have some other file moved.
    if (readlinkSync(`/proc/self/fd/${parent}`) !== dirname(path)) return undefined;
    mkdirSync(dirname(destination), { recursive: true });
    const cwd = `/proc/${process.pid}/fd/${parent}`;
    const script = 'chmod u+w . 2>/dev/null; exec mv -T -- "$0" "$1"';
    const ran = spawnSync("/bin/sh", ["-c", script, basename(path), destination], {
      cwd,
      env: { PATH: "/usr/bin:/bin" },
    });
    return ran.status === 0 ? destination : undefined;
  } finally {
    closeSync(parent);
  }
}

/** The `.git` folders that confined commands made in a workspace. They stay writable inside, and are checked each time. */
export class OwnRepositories {
  readonly #file: string;
  readonly #inodes: Map<string, number>;

  constructor(file: string) {
    this.#file = file;
    this.#inodes = new Map(attempt(() => readJson(file) as [string, number][]));
  }

  has(dotGit: string): boolean {
    return this.#inodes.has(dotGit) && this.#inodes.get(dotGit) === statsAt(dotGit)?.ino;
  }

  list(): string[] {
    return [...this.#inodes.keys()].filter((dotGit) => this.has(dotGit));
  }

  add(dotGit: string): void {
    for (const known of this.#inodes.keys()) if (!this.has(known)) this.#inodes.delete(known);
    this.#inodes.set(dotGit, statsAt(dotGit)?.ino ?? -1);
    replaceFile(this.#file, JSON.stringify([...this.#inodes]), 0o600);
  }
}
