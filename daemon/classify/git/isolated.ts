// Asks git about a repository without letting it read that repository's configuration.
//
// Even `git status` runs what a repository configures: fsmonitor, clean filters, hooks, lazy fetches. Switching
// these off one by one would miss the next one. So git is pointed at a stand-in folder that links to the real
// objects and refs, and whose configuration we write.
import { execFile } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { realDisk } from "../../base/disk.ts";
import { expandHome, type GitConfig } from "../../base/git-config.ts";
import type { Repository } from "./repository.ts";

/** Long enough for a large tree whose index is stale, where git must read every file. */
const TIMEOUT_MS = 20_000;
const MAX_OUTPUT_BYTES = 32 << 20;

const SHARED_ENTRIES = /^(objects|refs|packed-refs|reftable|logs|info|shallow)$/;
const OWN_ENTRIES = /^(index|sharedindex\..*|[A-Z]+_HEAD)$/;

/** Settings that say how files are stored and compared. None names a program. */
const KEPT_SETTINGS = {
  core: [
    "repositoryformatversion",
    "filemode",
    "symlinks",
    "ignorecase",
    "precomposeunicode",
    "autocrlf",
    "eol",
    "sparsecheckout",
  ],
  extensions: ["objectformat", "refstorage"],
};

export interface Isolation {
  config: GitConfig;
  home: string;
  /** Shiin's own folder. In the temporary one, a confined command could write the stand-in's configuration. */
  state: string;
}

/** How to start git in isolation: `args` go before its own. */
export interface IsolatedGit {
  args: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
}

export async function withIsolatedGit<T>(
  repository: Repository,
  { config, home, state }: Isolation,
  work: (git: IsolatedGit) => Promise<T>,
): Promise<T> {
  // Where Shiin has no folder yet, nothing is confined either.
  const standIn = mkdtempSync(join(realDisk.kind(state) ? state : tmpdir(), "shiin-git-"));
  try {
    fillStandIn(standIn, repository, config);
    const excludes = expandHome(config.get("core.excludesfile")?.at(-1) ?? "~/.config/git/ignore", home);
    return await work({
      args: ["-C", repository.top, "-c", `core.excludesFile=${excludes}`],
      cwd: standIn,
      env: {
        PATH: process.env.PATH,
        GIT_DIR: standIn,
        GIT_WORK_TREE: repository.top,
        GIT_CONFIG_NOSYSTEM: "1",
        GIT_OPTIONAL_LOCKS: "0",
      },
    });
  } finally {
    rmSync(standIn, { recursive: true, force: true });
  }
}

/** What git prints, run at the top level; undefined if it fails or takes too long. */
export function runIsolated(
  repository: Repository,
  isolation: Isolation,
  args: readonly string[],
): Promise<string | undefined> {
  const limits = { timeout: TIMEOUT_MS, killSignal: "SIGKILL", maxBuffer: MAX_OUTPUT_BYTES } as const;
  return withIsolatedGit(repository, isolation, async ({ args: first, cwd, env }) => {
    return (await promisify(execFile)("git", [...first, ...args], { cwd, env, ...limits })).stdout;
  }).catch(() => undefined);
}

function fillStandIn(standIn: string, repository: Repository, config: GitConfig): void {
  const link = (folder: string, wanted: RegExp) => {
    for (const name of readdirSync(folder)) if (wanted.test(name)) symlinkSync(join(folder, name), join(standIn, name));
  };
  link(repository.commonDir, SHARED_ENTRIES);
  link(repository.gitDir, OWN_ENTRIES);
  writeFileSync(join(standIn, "HEAD"), realDisk.text(join(repository.gitDir, "HEAD")) ?? "");

  const lines = Object.entries(KEPT_SETTINGS).flatMap(([section, keys]) =>
    keys.flatMap((key) => {
      const value = config.get(`${section}.${key}`)?.at(-1);
      return value && /^\w+$/.test(value) ? [`[${section}] ${key} = ${value}\n`] : [];
    }),
  );
  writeFileSync(join(standIn, "config"), lines.join(""));
}
