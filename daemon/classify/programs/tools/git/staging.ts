// Subcommands that put files into the index.
import { dirname, resolve } from "node:path";
import { isIgnored } from "../../../git/ignored.ts";
import type { Args } from "../../../options.ts";
import { mayRead } from "../operands.ts";
import type { Git, Subcommands } from "./context.ts";

/** No preset's rule allows this action type, so it is held. */
const STAGE_IGNORED = "x-shiin.stage_ignored";

const pathspecsOf = ({ operands }: Args) => (operands.length > 0 ? operands : [":/"]);

/** A staged secret is one `git show` or push away from being read, so deny rules see every new file. */
async function reportStaged(git: Git, args: Args): Promise<void> {
  const { call } = git;
  const stage = (path: string) => mayRead(call, path, true);
  const named = args.operands.filter((word) => call.kindOf(word) !== "folder" && !/^:|[*?]/.test(word));
  for (const word of named) {
    const parent = call.resolve(dirname(word));
    // Git stores a link, not what it points to.
    if (parent !== undefined) stage(resolve(parent, word.slice(word.lastIndexOf("/") + 1)));
  }
  const isWhole =
    named.length === args.operands.length &&
    named.length > 0 &&
    named.every((word) => !word.includes("[") || call.kindOf(word));
  if (isWhole || args.last("--update", "--no-update") === "--update") return;
  const added = await git.listed(
    args.has("--force") ? ["--others"] : ["--others", "--exclude-standard"],
    pathspecsOf(args),
  );
  if (!added && args.has("--force")) call.unknown("git could not say which files it would stage");
  for (const path of added ?? []) stage(path);
}

/** A file is ignored to keep it out of the history, so staging one against that is held. */
async function reportIgnored(git: Git, args: Args): Promise<void> {
  const { call, repository } = git;
  if (!repository) return;
  const hold = (path: string, note = "Git is told to ignore it.") =>
    call.effect({ kind: "path", value: resolve(path), confidence: "exact", action_type: STAGE_IGNORED, note });
  const ignored = await git.listed(["--others", "--ignored", "--exclude-standard"], pathspecsOf(args));
  if (!ignored) call.unknown("git could not say which files it would stage");
  for (const path of ignored ?? []) hold(path);
  // Git was asked before the line runs, so it knows nothing of what an earlier command makes.
  for (const word of call.followsChanges ? pathspecsOf(args) : []) {
    const path = resolve(call.cwd, word);
    if (call.disk.kind(path) === "file") continue;
    if (/^:|[*?[]/.test(word) || call.kindOf(word) === "folder")
      hold(path, "An earlier command may leave ignored files there.");
    else if ([path, `${path}/`].some((each) => isIgnored(each, repository.top, call.disk))) hold(path);
  }
}

export const STAGING: Subcommands = {
  "add stage": {
    flags: "-f|--force -u|--update -n|--dry-run --no-dry-run --no-update",
    refused: "--pathspec-from-file",
    async describe(git, args) {
      await reportStaged(git, args);
      const addsNothing = ["dry-run", "update"].some((name) => args.last(`--${name}`, `--no-${name}`) === `--${name}`);
      if (args.has("--force") && !addsNothing) await reportIgnored(git, args);
    },
  },
  "update-index": {
    flags: "--add",
    refused: "--stdin --index-info --cacheinfo",
    async describe(git, args) {
      await reportStaged(git, args);
      if (args.has("--add") && args.operands.length > 0) await reportIgnored(git, args);
    },
  },
};
