// Fetches a bundle from a git repository, with the person's own git and credentials. Nothing is checked out.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import { attempt } from "../base/disk.ts";
import { boundedText, type Fetch, type FetchedBundle } from "./fetch.ts";

const DEFAULT_FILE = "team.bundle";

/** They would make git work on the repository of whichever hook or alias ran Shiin. */
const REPOSITORY_VARIABLES = /^GIT_(?:DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|NAMESPACE)$/;

/** git refuses to read another user's repository, which a shared one is. Its upload-pack runs nothing of theirs. */
const SHARED_REPOSITORY = "--upload-pack=git -c 'safe.directory=*' upload-pack";

/** `fragment` is `FILE` or `BRANCH:FILE`. */
export async function fetchFromGit(url: string, fragment = "", fetch: Fetch): Promise<FetchedBundle | undefined> {
  const [, branch, file] = /^(?:([^:]+):)?(.*)$/s.exec(fragment) ?? [];
  const ref = branch === undefined ? "HEAD" : `refs/heads/${branch}`;
  const options = url.startsWith("/") ? [SHARED_REPOSITORY] : [];
  const listed = await git(["ls-remote", ...options, "--", url, ref], fetch);
  const tag = listed
    .split("\n")
    .find((line) => line.endsWith(`\t${ref}`))
    ?.split("\t")[0];
  if (tag === undefined) throw new Error(`it has no ${branch === undefined ? "default branch" : `branch ${branch}`}`);
  if (tag === fetch.tag) return undefined;

  await mkdir(fetch.home.runtime, { recursive: true, mode: 0o700 });
  const folder = await mkdtemp(join(fetch.home.runtime, "team-"));
  try {
    const chosen = branch === undefined ? [] : [`--branch=${branch}`];
    const shallow = ["--bare", "--quiet", "--no-local", "--no-tags", "--depth=1", "--template="];
    await git(["clone", ...shallow, ...chosen, ...options, "--", url, folder], fetch);
    return { text: await git([`--git-dir=${folder}`, "cat-file", "blob", `HEAD:${file || DEFAULT_FILE}`], fetch), tag };
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** In a session of its own, so that neither git nor ssh can ask at a terminal, and both end together. */
async function git(args: string[], { env, signal }: Fetch): Promise<string> {
  signal.throwIfAborted();
  const inherited = Object.fromEntries(Object.entries(env).filter(([name]) => !REPOSITORY_VARIABLES.test(name)));
  const child = spawn("git", ["-c", "http.followRedirects=false", "-c", "credential.interactive=false", ...args], {
    cwd: "/",
    detached: true,
    stdio: ["ignore", "pipe", "pipe"],
    env: {
      ...inherited,
      GIT_TERMINAL_PROMPT: "0",
      GIT_ASKPASS: "",
      SSH_ASKPASS_REQUIRE: "never",
      GIT_NO_LAZY_FETCH: "1",
    },
  });
  const end = () => attempt(() => child.pid && process.kill(-child.pid, "SIGKILL"));
  signal.addEventListener("abort", end);
  try {
    const [output, errors, [status]] = await Promise.all([
      boundedText(child.stdout),
      boundedText(child.stderr),
      once(child, "close"),
    ]);
    if (status === 0) return output;
    throw new Error(`git said: ${errors.trim().split("\n")[0]}`);
  } finally {
    signal.removeEventListener("abort", end);
    if (child.exitCode === null) end();
  }
}
