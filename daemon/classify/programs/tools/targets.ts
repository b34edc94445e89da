// Task runners. What a target does cannot be seen, so each is judged by its name, one by one.
import { join } from "node:path";
import type { Args } from "../../options.ts";
import type { Call } from "../../program.ts";
import { shown } from "../../words.ts";
import { noticeMention } from "./control.ts";
import { closestWith } from "./manifest.ts";
import { passOn } from "./operands.ts";
import { delegate, fetchAndRun } from "./runners.ts";
import { noteMigration, ruleNameOf, type Tool, tools } from "./tool.ts";

const SENDS =
  /(^|[:_/-])(deploy|publish|upload|(?<!pre-|db[:-])push)([:_A-Z-]|$)|^release($|:)|[a-z](Deploy|Publish|Upload)/;
/** Gradle's and sbt's own tasks, which copy into the local repository. */
const STAYS_LOCAL = /^publish(\w*ToMavenLocal|Local|M2)$/;
const MIGRATES =
  /^(?!test|lint|check)(.*[:_-])?(migrate(?![:_-](status|create|make|new|generate))|migrations?[:_-](run|up|down|revert)|(reset|drop)[:_-]db|db[:_-](push|reset|drop|purge|truncate_all|seed:replant|setup|prepare|create|rollback|schema:load|migrate(?!:status)))\b|^(flyway|liquibase):?([mM]igrate|[cC]lean|[uU]pdate)/;

/** Variables that only choose tests or verbosity. Any other may name a program, as `CC` and `SHELL` do. */
const CHOOSING =
  /^(V|VERBOSE|DEBUG|CI|SEED|COUNT|RUN|FILTER|PATTERN|(TEST|SPEC|FILE|PKG|PACKAGE)(S|_?NAME)?)=[\w./][\w./:,-]*$/;

/** Reports the deployment or migration that a target's name suggests, so that `build*` does not cover `build-and-deploy`. */
export function noteTarget(call: Call, name: string): void {
  if (SENDS.test(name) && !STAYS_LOCAL.test(name)) call.signal("remote_write", `Its name suggests so: ${shown(name)}.`);
  if (MIGRATES.test(name)) noteMigration(call);
}

/** Spells the call as its first target with `rest`, and runs each other as a command of its own. */
export function judgeTargets(call: Call, targets: string[], before: string[] = [], rest: string[] = []): void {
  const [first, ...others] = targets;
  if (first === undefined) return;
  call.spell([...before, first, ...rest], ruleNameOf(call));
  noteTarget(call, first);
  for (const target of new Set(others)) call.run([ruleNameOf(call), ...before, target]);
}

/** Task runners paste a target's arguments into a shell script, often unquoted. */
function pasteArguments(call: Call, words: readonly string[]): void {
  for (const word of words) passOn(call, word);
  const active = words.find((word) => /[;&|`$<>(){}\n'"\\]/.test(word));
  if (active === undefined) return;
  call.unvouchable(`a shell may read its argument ${shown(active)}`);
  noticeMention(call, words.join(" "));
}

/** Operands that are targets or `NAME=value`. Those after `--` are arguments if `passes`. */
export function describeTargets(call: Call, { operands, dashes }: Args, passes = false): void {
  const own = passes ? operands.slice(0, dashes) : operands;
  const passed = operands.slice(own.length);
  const settings = own.filter((word) => word.includes("="));
  const strange = settings.find((word) => !CHOOSING.test(word));
  if (strange !== undefined) call.unvouchable(`${shown(strange)} may change what runs`);
  for (const setting of settings) noticeMention(call, setting);
  pasteArguments(call, [...settings.map((word) => word.slice(word.indexOf("=") + 1)), ...passed]);
  const targets = own.filter((word) => !word.includes("="));
  if (targets.length === 0) call.spell(settings, ruleNameOf(call));
  judgeTargets(call, targets, [], [...settings, ...(passed.length > 0 ? ["--", ...passed] : [])]);
}

/** A word after a recipe is its argument if the recipe takes any number, and may otherwise be another recipe. */
function describeJust(call: Call, { operands, options }: Args): void {
  const [recipe, ...words] = operands;
  if (recipe === undefined) return;
  if (recipe.includes("=")) call.unvouchable(`${shown(recipe)} may change what runs`);
  const [file] = ["justfile", "Justfile", ".justfile"].flatMap((name) => {
    const folder = closestWith(call, name);
    return folder === undefined || call.followsChanges || options.length > 0 ? [] : join(folder, name);
  });
  const lines = (file && call.disk.text(file)?.split("\n")) || [];
  const header = lines.find((line) => line.replace(/^@/, "").startsWith(`${recipe} `) && !line.includes(":="));
  const parameters =
    header
      ?.replace(/"[^"]*"|'[^']*'/g, "")
      .split(":")[0]
      ?.trim()
      .split(/\s+/)
      .slice(1) ?? [];
  const taken = parameters.some((name) => /^[*+]/.test(name)) ? words.length : parameters.length;
  const isRecipe = (word: string, at: number) => at >= taken && /^[a-z_][\w:-]*$/i.test(word);
  pasteArguments(call, words);
  judgeTargets(
    call,
    [recipe, ...words.filter(isRecipe)],
    [],
    words.filter((word, at) => !isRecipe(word, at)),
  );
}

function describeMiseRun(call: Call, { operands }: Args): void {
  const [task, ...words] = operands;
  if (task === undefined) return;
  const end = words.includes(":::") ? words.indexOf(":::") : words.length;
  pasteArguments(call, words.slice(0, end));
  judgeTargets(call, [task], ["run"], words.slice(0, end));
  if (end < words.length) call.run([ruleNameOf(call), "run", ...words.slice(end + 1)]);
}

/** `mise exec node@22 -- COMMAND`. A tool that is named with its source is a download. */
function describeMiseExec(call: Call, { operands, dashes }: Args): void {
  const start = dashes ?? operands.indexOf("--") + 1;
  const isKnownSource = operands.slice(0, start).every((word) => /^([a-z][\w-]*(@[\w.]+)?|--)$/.test(word));
  (isKnownSource ? delegate : fetchAndRun)(call, operands.slice(start));
}

function describeTurbo(call: Call, { operands, dashes }: Args): void {
  const tasks = operands.slice(0, dashes).filter((word, at) => at > 0 || word !== "run");
  const passed = operands.slice(dashes ?? operands.length);
  const names = tasks.map((task) => task.slice(task.indexOf("#") + 1));
  judgeTargets(call, names, operands[0] === "run" ? ["run"] : [], passed.length > 0 ? ["--", ...passed] : []);
}

function describeNx(call: Call, args: Args): void {
  const [first = "", second = ""] = args.operands;
  if (first === "run") judgeTargets(call, [second.slice(second.indexOf(":") + 1)], ["run"]);
  else if (!/^(run-many|affected)$/.test(first)) noteTarget(call, first);
  // A list of targets goes on until the next option.
  else
    judgeTargets(call, [...args.values("-t").flatMap((list) => list.split(",")), ...args.operands.slice(1)], ["run"]);
}

const MISE_OPTIONS: Tool = { flags: "-q|--quiet -v|--verbose --raw", values: "-j|--jobs", moves: "-C|--cd" };

export const TARGETS = tools({
  "make gmake": {
    open: false,
    flags: `-s|--silent|--quiet -k|--keep-going -B|--always-make -n|--dry-run|--just-print -i|--ignore-errors -q -r -R -w -d
      --no-print-directory --trace --warn-undefined-variables`,
    optional: "-j|--jobs -O|--output-sync -l|--load-average --debug",
    moves: "-C|--directory",
    loads: "-f|--file|--makefile",
    describe(call, args) {
      if (args.values("-f").some((file) => /^(-|\/dev\/.*)$/.test(file))) call.unknown("it runs inline code");
      // The count in `-j 8` is no target.
      const count = args.has("-j")
        ? args.operands.findIndex((word) => !/[a-z]/i.test(word) && !word.includes("."))
        : -1;
      if (count >= 0) args.operands.splice(count, 1);
      if (!args.has("--version", "--help")) describeTargets(call, args);
    },
  },
  just: {
    runs: true,
    open: false,
    flags: "-l|--list --summary -n|--dry-run -q|--quiet -v|--verbose --no-deps --unsorted",
    values: "-s|--show --color",
    moves: "-d|--working-directory",
    loads: "-f|--justfile",
    describe: describeJust,
  },
  task: {
    open: false,
    flags: "-l|--list -a|--list-all -s|--silent -v|--verbose -f|--force -p|--parallel -n|--dry --summary",
    moves: "-d|--dir",
    loads: "-t|--taskfile",
    describe: (call, args) => (args.operands.length > 0 ? describeTargets(call, args, true) : undefined),
  },
  mise: {
    ...MISE_OPTIONS,
    commands: {
      "run r": {
        runs: true,
        open: false,
        flags: "-f|--force -n|--dry-run -c|--continue-on-error",
        describe: describeMiseRun,
      },
      "exec x": { runs: true, open: false, describe: describeMiseExec },
    },
    describe(call, args) {
      // `mise test` is short for `mise run test`.
      pasteArguments(call, args.operands);
      if (args.operands.includes(":::")) describeMiseRun(call, args);
      else noteTarget(call, args.operands[0] ?? "");
    },
  },
  turbo: {
    optional: "--force --continue --dry-run|--dry --summarize",
    values: "-F|--filter --concurrency --output-logs --log-order --log-prefix --ui --env-mode --cache",
    moves: "--cwd",
    fills: "--cache-dir",
    refused: "--api --token --team --login",
    describe: describeTurbo,
  },
  nx: {
    values: "-p|--projects --exclude --base --head --output-style -c|--configuration",
    settings: "-t|--target|--targets",
    refused: "--command --commands --args --runner",
    describe: describeNx,
  },
  "poe invoke inv": {
    runs: true,
    describe: (call, { operands }) =>
      judgeTargets(
        call,
        operands.filter((word) => /^\w[\w:.-]*$/.test(word)),
      ),
  },
});
