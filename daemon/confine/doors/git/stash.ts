// Between `shiin setup` and the first commit of its files, a stash of untracked files would take the policy away.
import { join, relative } from "node:path";
import { parseOptions } from "../../../classify/options.ts";
import { gitFoldersOf, tracksUnder } from "../../../workspace/tracked.ts";
import { kindAt } from "../../scan.ts";
import type { GitAsker } from "./ask.ts";

const OPTIONS = { flags: "-u|--include-untracked -q|--quiet -k|--keep-index", values: "-m|--message" };

/** Matches what `sparingPolicy` adds to a command's text. */
export const SPARING = / -- :\/ :\(top,literal,exclude\).*\.shiin$/;

export function hasUncommittedPolicy(root: string): boolean {
  const [git, folder] = [gitFoldersOf(root), join(root, ".shiin")];
  return git !== undefined && kindAt(folder) === "folder" && !tracksUnder(git, folder);
}

/** The words of a git call, with such a policy left out if they stash all untracked files. */
export async function sparingPolicy(words: string[], git: GitAsker): Promise<string[]> {
  const [{ top }, { root }] = [git.repository, git.places];
  if (words[0] !== "stash" || words.includes("--")) return words;
  const args = parseOptions(words.slice(words[1] === "push" ? 2 : 1), OPTIONS);
  const takesAll = !args.problem && args.has("-u") && args.operands.length === 0;
  if (!takesAll || gitFoldersOf(root)?.top !== top || !hasUncommittedPolicy(root)) return words;
  const name = relative(top, join(root, ".shiin"));
  // An ignored folder is not stashed, and git fails halfway on a pathspec that names one, even to leave it out.
  const taken = await git.fields(["ls-files", "-z", "--others", "--exclude-standard", "--", name]);
  return taken.length > 0 ? [...words, "--", ":/", `:(top,literal,exclude)${name}`] : words;
}
