// JavaScript's package managers and runtimes: scripts by name, and installed binaries by what they are.
import { type Args, type Grammar, parseOptions } from "../../options.ts";
import type { Call } from "../../program.ts";
import { noticeCommands, noticeReplaced } from "./control.ts";
import { JAVASCRIPT_SPECS } from "./javascript.ts";
import { isInstalled, scriptNamed } from "./manifest.ts";
import { load, passOn } from "./operands.ts";
import { delegate, fetchAndRun, inline, runScript } from "./runners.ts";
import { noteTarget } from "./targets.ts";
import { byName, ruleNameOf, splitNames, type Tool, tools } from "./tool.ts";

const WELL_KNOWN = new Set([...byName(JAVASCRIPT_SPECS).keys(), "turbo", "nx", "tsx", "c8", "nyc", "cross-env"]);
/** Those whose package has the tool's own name. The packages called `tsc`, `biome` and `ng` are other people's. */
const OWN_PACKAGES = new Set(
  splitNames(`vue-tsc vitest jest mocha ava jasmine tap uvu playwright cypress karma svelte-check knip tsd publint madge
    depcheck cspell eslint prettier oxlint oxfmt stylelint markdownlint-cli2 xo standard dprint vite astro nuxt nuxi next
    react-scripts webpack rollup tsup tsdown esbuild prisma drizzle-kit turbo nx tsx c8 nyc cross-env`),
);
const PACKAGE_BINARIES = new Map([
  ["@biomejs/biome", "biome"],
  ["@playwright/test", "playwright"],
]);

const CHANGES_SHELL = "--script-shell --node-options --userconfig --globalconfig --shell -c|--call|--shell-mode";
const REGISTRY_WRITES =
  /^(npm )?(publish|unpublish|deprecate|owner (add|rm)|dist-tag (add|rm)|access (set|grant|revoke))\b/;

const NPM_QUIET = "-s|--silent -q|--quiet --workspaces|--ws --if-present --include-workspace-root --no-color";
const NPM_LEADING: Grammar = { flags: NPM_QUIET, values: "-w|--workspace --loglevel -C|--prefix", stop: true };

/** `npx NAME` downloads whatever package has that name, unless the project has the binary. Such a download needs a rule. */
function describeFetching(call: Call, args: Args): void {
  const [given = "", ...words] = args.operands;
  const name = PACKAGE_BINARIES.get(given) ?? given;
  const neverFetches = args.has("--no-install") && !args.has("--yes");
  const isAtHand = OWN_PACKAGES.has(given) || name !== given || isInstalled(call, name) || neverFetches;
  // Unlike npx, npm takes options for itself until `--`.
  const own = call.name === "npm" && args.dashes === undefined ? words.slice(0, [...words, "--"].indexOf("--")) : [];
  const isRedirected = args.has("--package", "--registry") || own.some((word) => word.startsWith("-"));
  if (isAtHand && !isRedirected) delegate(call, [name, ...withoutDashes(words)]);
  else fetchAndRun(call, args.operands);
}

const withoutDashes = (words: string[]) => (words[0] === "--" ? words.slice(1) : words);

const FETCHING: Tool = {
  runs: true,
  open: false,
  flags: "-y|--yes --no|--no-install|--offline --prefer-offline -q|--quiet -s|--silent -b|--bun --workspaces",
  values: "-p|--package --registry -w|--workspace --loglevel",
  moves: "--prefix",
  refused: CHANGES_SHELL,
  describe: describeFetching,
};

function noteScript(call: Call, name: string): void {
  noteTarget(call, name);
  for (const each of [`pre${name}`, name, `post${name}`]) noticeCommands(call, scriptNamed(call, each) ?? "");
}

/** `npm run -s lint` is `npm run lint`. */
function describeNpmRun(call: Call, args: Args): void {
  const [name] = args.operands;
  if (name === undefined) return;
  noteScript(call, name);
  const words = call.words.slice(call.words.findIndex((word) => /^run(-script)?$/.test(word)) + 1);
  const { operands, problem } = parseOptions(words, NPM_LEADING);
  if (!problem) call.spell(["run", ...operands]);
}

/** What pnpm, yarn and bun do with a name: the script if there is one, and else a file or a binary. */
function describeNamed(call: Call, [name, ...words]: string[], before: string[]): void {
  if (name === undefined) return;
  if (scriptNamed(call, name) !== undefined) describeScript(call, name, words, before);
  else if (call.name === "bun" && /^-$|\/|\.\w+$/.test(name)) {
    // As a path, `test.ts` is not taken for a script called `test…`.
    call.spell([...before, /^[./-]/.test(name) ? name : `./${name}`, ...words]);
    runScript(call, [name, ...words]);
  } else if (WELL_KNOWN.has(name) || /^(node|shiin.*)$/.test(name) || isInstalled(call, name)) {
    delegate(call, [name, ...withoutDashes(words)]);
  } else {
    if (REGISTRY_WRITES.test([name, ...words].join(" "))) call.signal("remote_write");
    describeScript(call, name, words, before);
  }
}

function describeScript(call: Call, name: string, words: string[], before: string[]): void {
  call.spell([...before, name, ...words]);
  noteScript(call, name);
  for (const word of words) passOn(call, word);
  if (words.some((word) => /^--(config\.|script-shell|node-options)/.test(word)))
    call.unknown("an option changes what runs");
}

const named = (...before: string[]): Tool => ({
  runs: true,
  open: false,
  describe: (call, { operands }) => describeNamed(call, operands, before),
});

const EXEC: Tool = { runs: true, open: false, describe: (call, { operands }) => delegate(call, operands) };
const DLX: Tool = { ...FETCHING, describe: (call, { operands }) => fetchAndRun(call, operands) };

/** These subcommands are built in, so they never run a script or binary of the same name. */
const INSTALLING = {
  "install i ci add uninstall un unlink remove rm r update up upgrade link global": { describe: noticeReplaced },
  "init create": {},
};

function describeNode(call: Call, args: Args): void {
  const { operands } = args;
  const script = args.value("--run");
  const mode = args.last("--test", "--check");
  for (const file of args.values("--test-reporter-destination")) if (!/^std(out|err)$/.test(file)) call.write(file);
  if (args.has("--eval", "--print")) inline(call, args.values("--eval").join("\n"), operands);
  else if (script !== undefined) describeScript(call, script, operands, ["--run"]);
  else if (mode === undefined) runScript(call, operands);
  else {
    // The mode goes first, so that a rule for `node --test` matches whatever the order of options.
    call.spell([mode, ...call.words.filter((word) => word !== mode)]);
    for (const word of operands) passOn(call, word);
  }
}

export const PACKAGES = tools({
  npm: {
    abbreviated: true,
    flags: NPM_QUIET,
    values: "-w|--workspace --loglevel",
    moves: "-C|--prefix",
    fills: "--cache",
    refused: CHANGES_SHELL,
    sends: REGISTRY_WRITES,
    reveals: /^(token|config get .*(_auth|_password))/,
    commands: {
      ...INSTALLING,
      "run run-script": { describe: describeNpmRun },
      "test t": { describe: (call) => noteScript(call, "test") },
      "exec x": FETCHING,
      explore: { describe: (call) => inline(call, call.words.join(" ")) },
    },
  },
  "npx bunx": FETCHING,
  pnpx: DLX,
  pnpm: {
    ...named(),
    open: true,
    flags: `-s|--silent -r|--recursive -w|--workspace-root --if-present --parallel --stream --no-bail --sequential
      --aggregate-output --no-color`,
    values: "-F|--filter --workspace-concurrency --reporter --loglevel",
    moves: "-C|--dir|--prefix",
    refused: CHANGES_SHELL,
    commands: { ...INSTALLING, "run run-script": named("run"), exec: EXEC, dlx: DLX },
  },
  yarn: {
    ...named(),
    open: true,
    flags: "-s|--silent -T|--top-level --non-interactive",
    moves: "--cwd",
    commands: {
      ...INSTALLING,
      run: named("run"),
      exec: {
        ...EXEC,
        describe(call, { operands }) {
          // Yarn hands the first word to a shell.
          if (/[^\w./@-]/.test(operands[0] ?? "")) inline(call, operands.join(" "));
          else delegate(call, operands);
        },
      },
      dlx: DLX,
      workspace: {
        ...EXEC,
        describe: (call, { operands }) => delegate(call, [ruleNameOf(call), ...operands.slice(1)]),
      },
      workspaces: {
        commands: {
          run: named("run"),
          foreach: {
            ...EXEC,
            flags: "-A|--all -R|--recursive -W|--worktree -p|--parallel -t|--topological -v|--verbose -i|--interlaced",
            values: "--from --include --exclude -j|--jobs",
            describe: (call, { operands }) => delegate(call, [ruleNameOf(call), ...operands]),
          },
        },
      },
    },
  },
  bun: {
    ...named(),
    open: true,
    flags: "--silent -b|--bun --if-present --smol --workspaces --no-install",
    values: "-F|--filter --elide-lines",
    moves: "--cwd",
    loads: "-r|--preload|--require|--import -c|--config",
    reads: "--env-file",
    refused: "-e|--eval -p|--print --shell",
    commands: {
      ...INSTALLING,
      run: named("run"),
      x: FETCHING,
      exec: { describe: (call) => inline(call, call.words.join(" ")) },
      test: { values: "-t|--test-name-pattern|--grep --timeout --rerun-each --reporter", writes: "--reporter-outfile" },
      build: { flags: "-p", values: "-e|--external --target --format", writes: "--outfile", fills: "--outdir" },
    },
  },
  "node nodejs tsx ts-node vite-node": {
    runs: true,
    flags: "--test -c|--check -p|--print -v|--version",
    values:
      "--test-name-pattern --test-skip-pattern --test-concurrency --test-timeout --input-type -C|--conditions --title",
    settings: "-e|--eval --run --test-reporter-destination",
    loads: "-r|--require --import --loader|--experimental-loader --test-reporter --tsconfig -P|--project",
    reads: "--env-file --env-file-if-exists",
    describe: describeNode,
  },
  deno: {
    flags: "-q|--quiet",
    loads: "-c|--config --import-map",
    sends: /^(publish|deploy)\b/,
    commands: {
      run: { runs: true, describe: (call, { operands }) => runScript(call, operands) },
      "eval repl": { describe: (call) => inline(call, call.words.join(" ")) },
      task: { runs: true, describe: (call, { operands }) => noteTarget(call, operands[0] ?? ""), refused: "--eval" },
      fmt: { rewrites: "always", checks: "--check" },
      "test check bench": {
        values: "--filter",
        describe(call, { operands }) {
          for (const word of operands) load(call, word);
        },
      },
    },
  },
});
