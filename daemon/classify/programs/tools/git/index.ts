import { refChangesOf } from "../../../git/ref-changes.ts";
import { type Grammar, parseOptions } from "../../../options.ts";
import type { Call, Programs } from "../../../program.ts";
import { noticeMention } from "../control.ts";
import { noticeWrapped } from "../services.ts";
import { byName } from "../tool.ts";
import { noteRefChanges, printHead } from "./branches.ts";
import { Git, type Subcommand } from "./context.ts";
import { checkRevisions } from "./incoming.ts";
import { PATCHES } from "./patches.ts";
import { READING } from "./reading.ts";
import { REFS } from "./refs.ts";
import { REMOTES } from "./remotes.ts";
import { checkSetting, SETTINGS } from "./settings.ts";
import { STAGING } from "./staging.ts";
import { WORKTREE } from "./worktree.ts";

const GLOBAL: Grammar = {
  flags:
    "-P|--no-pager -p|--paginate -v -h --no-optional-locks --no-replace-objects --no-lazy-fetch --no-advice --literal-pathspecs",
  settings: "-C -c --git-dir --work-tree --namespace --config-env",
  refused: "--exec-path",
  stop: true,
};

/** Variables that name a helper, with the values that switch it off. */
const HELPERS = /^(GIT_(SEQUENCE_)?EDITOR|EDITOR|VISUAL|(GIT_)?PAGER)$/;
const NO_HELPER = /^(true|:|cat|)$/;

const MAX_ALIAS_DEPTH = 8;

/** Arguments of these are a command line. */
const RUNNING: Subcommand = {
  describe({ call }) {
    if (!call.words.some((word) => /^(run|-x|--extcmd.*|-t|--tool.*)$/.test(word))) return;
    call.unknown("it runs a command of its own");
    noticeWrapped(call);
  },
};

const BISECT: Subcommand = {
  describe(git, args) {
    RUNNING.describe?.(git, args);
    const [verb, ...revisions] = args.operands.slice(0, args.dashes);
    return verb !== "run" && revisions.length > 0 ? checkRevisions(git, revisions, "tree") : undefined;
  },
};

const SUBCOMMANDS = new Map(
  [
    ...byName({
      ...READING,
      ...WORKTREE,
      ...PATCHES,
      ...STAGING,
      ...REFS,
      ...REMOTES,
      ...SETTINGS,
      "difftool mergetool": RUNNING,
      bisect: BISECT,
    }),
  ].map(([name, subcommand]) => [
    name,
    // Every subcommand that walks history takes `--output`, whether or not it says so.
    { open: true, abbreviated: true, ...subcommand, writes: `--output ${subcommand.writes ?? ""}` },
  ]),
);

function describeGit(call: Call): void | Promise<void> {
  const globals = call.parse(call.words, GLOBAL);
  for (const folder of globals.values("-C")) if (folder !== "") call.chdir(folder);
  const git = new Git(call);
  if (git.repository?.bare) call.unknown("ordinary files in this folder would serve as git's configuration");
  if (globals.has("--git-dir", "--work-tree", "--namespace", "--config-env"))
    call.unknown("it is given another repository or setting");
  for (const setting of globals.values("-c")) {
    const [key = "", ...value] = setting.split("=");
    checkSetting(git, key, value.join("="));
    git.config.set(
      key.replace(/^[^.]*|[^.]*$/g, (part) => part.toLowerCase()),
      [value.join("=") || "true"],
    );
  }
  for (const [name, value] of call.env) {
    if (HELPERS.test(name) && !NO_HELPER.test(value)) call.unknown(`${name} changes what runs`);
    if (name.startsWith("GIT_") || HELPERS.test(name)) noticeMention(call, value);
  }
  if (globals.operands.length > 0) return describeSubcommand(git, globals.operands, 0);
  return call.spell(["version"]);
}

function describeSubcommand(git: Git, words: string[], depth: number): void | Promise<void> {
  const { call } = git;
  const [name = "", ...rest] = words;
  const subcommand = SUBCOMMANDS.get(name);
  const alias = subcommand ? undefined : git.config.get(`alias.${name.toLowerCase()}`)?.at(-1);
  call.spell(words);
  if (rest.join(" ") === "--help") return call.spell(["help", name]);
  if (subcommand) {
    const args = call.parse(rest, subcommand);
    if (args.options.some(({ role }) => role === "refused")) noticeMention(call, rest.join(" "));
    // An option that is not listed may name a file to show, as `--signature-file` does.
    for (const { role, value } of args.options) if (role === "flags" && value) call.operand(value);
    const described = subcommand.describe?.(git, args);
    noteRefChanges(git, name, args);
    printHead(git, words);
    return described;
  }
  if (alias === undefined) {
    refChangesOf(call.view).add({ kind: "code" });
    for (const word of rest) call.operand(word);
    return noticeWrapped(call, words);
  }
  if (alias.startsWith("!")) {
    call.unknown("it is an alias for a shell command");
    return call.shell(`${alias.slice(1)} "$@"`, { args: [name, ...rest], cwd: git.repository?.top });
  }
  const expanded = alias.match(/(?:"[^"]*"|'[^']*'|\S)+/g)?.map((word) => word.replace(/["']/g, "")) ?? [];
  const { options, operands } = parseOptions(expanded, GLOBAL);
  if (options.length > 0 || alias.includes("\\") || depth > MAX_ALIAS_DEPTH)
    call.unknown("its alias is not understood");
  return depth > MAX_ALIAS_DEPTH ? undefined : describeSubcommand(git, [...operands, ...rest], depth + 1);
}

export const GIT: Programs = {
  git: {
    kind: "tool",
    harmless: new RegExp(
      `${HELPERS.source}|^GIT_((AUTHOR|COMMITTER)_(NAME|EMAIL|DATE)|TERMINAL_PROMPT|OPTIONAL_LOCKS|MERGE_AUTOEDIT)$`,
    ),
    describe: describeGit,
  },
};
