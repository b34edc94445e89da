// Python: the interpreter, its package managers and runners, and its test, lint and format tools.
import { basename } from "node:path";
import type { Args } from "../../options.ts";
import type { Call } from "../../program.ts";
import { noticeMention } from "./control.ts";
import { passOn } from "./operands.ts";
import { delegate, fetchAndRun, inline, RUNNER, runScript } from "./runners.ts";
import { judgeTargets } from "./targets.ts";
import { byName, noteMigration, type Tool, tools } from "./tool.ts";

const FORMATTER: Tool = {
  rewrites: "always",
  checks: "--check --check-only --diff",
  loads: "--config --settings-path",
};

/** What `python -m NAME` and `uvx NAME` run as the program of that name. */
const MODULES: Record<string, Tool> = {
  "pytest py.test": {
    values: "-k -m -n|--numprocesses -r -W --tb --maxfail --durations --timeout --log-level --log-cli-level --color",
    settings: "-o|--override-ini --basetemp",
    loads: "-p -c|--config-file --rootdir --confcutdir",
    writes: "--junitxml|--junit-xml --log-file --html",
    refused: "--tx --pastebin --pdbcls",
    describe(call, args) {
      // pytest empties this folder first.
      for (const folder of args.values("--basetemp")) call.delete(folder, {});
      for (const setting of args.values("-o")) passOn(call, `-${setting}`);
      if (args.values("-o").some((setting) => /^addopts=./.test(setting))) call.unvouchable("it overrides addopts");
    },
  },
  unittest: { values: "-k -p|--pattern", loads: "-s|--start-directory -t|--top-level-directory" },
  "py_compile compileall doctest build": {},
  "json.tool": {
    values: "--indent",
    describe(call, { operands: [input, output] }) {
      if (output !== undefined) call.write(output);
      if (input !== undefined && input !== "-") call.read(input);
    },
  },
  coverage: {
    commands: {
      run: {
        runs: true,
        open: false,
        flags: "-m|--module -a|--append --branch -p|--parallel-mode",
        values: "--source --include --omit",
        describe: (call, args) => delegate(call, ["python", ...(args.has("-m") ? ["-m"] : []), ...args.operands]),
      },
    },
    writes: "-o",
    fills: "-d|--directory",
  },
  "mypy pyright basedpyright ty pyrefly": {
    loads: "--config-file --project --python-executable --pythonpath --python",
    fills: "--cache-dir",
    refused: "--install-types",
  },
  ruff: {
    values: "--select --ignore --extend-select --output-format --line-length --target-version",
    writes: "-o|--output-file",
    fills: "--cache-dir",
    commands: { check: { rewrites: "--fix --fix-only --add-noqa", checks: "--diff" }, format: FORMATTER },
  },
  "black isort": { ...FORMATTER, values: "-l|--line-length --profile" },
  "flake8 pyflakes pycodestyle pydocstyle bandit vulture codespell": {
    writes: "--output-file -o|--output",
    rewrites: "-w",
  },
  pylint: { loads: "--rcfile --load-plugins", writes: "--output", refused: "--init-hook --evaluation" },
  tox: {
    settings: "-e",
    loads: "-c|--conf",
    refused: "-x|--override",
    describe: (call, args) => describeEnvironments(call, args, "-e"),
  },
  nox: {
    settings: "-s|--session|--sessions|-e",
    loads: "-f|--noxfile",
    describe: (call, args) => describeEnvironments(call, args, "-s"),
  },
  "pre-commit pre_commit prek": { loads: "-c|--config" },
  "sphinx-build mkdocs": { sends: /^gh-deploy\b/ },
  "pip pip3": {
    abbreviated: true,
    settings: "--proxy",
    reads: "-r|--requirement",
    describe(call, args) {
      for (const proxy of args.values("--proxy")) if (proxy !== "") call.connect(proxy);
    },
  },
  twine: { sends: /^upload\b/ },
  alembic: { values: "-c|--config -n|--name -x", migrates: /^(upgrade|downgrade|stamp)\b/ },
  aerich: { migrates: /^(upgrade|downgrade)\b/ },
  maturin: { sends: /^(publish|upload)\b/ },
  flask: { values: "-A|--app", migrates: /^db (upgrade|downgrade)\b/ },
  "django django-admin manage.py": { describe: (call) => describeDjango(call, call.words) },
};

const KNOWN_MODULES = byName(MODULES);

function describeDjango(call: Call, [command = "", ...words]: readonly string[]): void {
  if (/^(migrate|flush|reset_db)$/.test(command)) noteMigration(call);
  if (/^(db)?shell/.test(command)) inline(call, call.piped ? call.stdin() : "", words);
}

/** tox and nox run whatever the project lists under a name, which may be a release. */
function describeEnvironments(call: Call, args: Args, option: string): void {
  const own = args.operands.slice(0, args.dashes);
  if (/^(exec|e)$/.test(own[0] ?? "")) inline(call, args.operands.join(" "));
  if ([...args.values(option), ...own].some((name) => /release|publish|deploy|upload/.test(name)))
    call.signal("remote_write");
}

/** How many words Python's plain options take up. */
function countOptions(words: readonly string[]): number {
  let count = 0;
  while (/^-[bBdEIOPqRsSuvx]+$|^-[WX]/.test(words[count] ?? "")) count += /^-[WX]$/.test(words[count] ?? "") ? 2 : 1;
  return count;
}

function runModule(call: Call, name: string, words: string[]): void {
  if (KNOWN_MODULES.has(name)) delegate(call, [name.replace("pre_commit", "pre-commit"), ...words]);
  else if (name === "keyring") call.run([name, ...words]);
  else {
    for (const word of words) passOn(call, word);
    noticeMention(call, [name, ...words].join(" "));
  }
}

/** `-c` and `-m` end Python's own options, which no grammar can say. */
function describePython(call: Call): void {
  const words = call.words.slice(countOptions(call.words));
  const [, option, attached] = /^-[bBdEIOPqRsSuvx]*([cm])(.*)$/s.exec(words[0] ?? "") ?? [];
  const [first = "", ...rest] = option ? [...(attached ? [attached] : []), ...words.slice(1)] : words;
  if (option === "c") inline(call, first, rest);
  else if (option === "m") runModule(call, first, rest);
  else if (!/^-./.test(first)) runScript(call, words);
  else if (!/^(-V+|--version|-h|--help)$/.test(first)) call.unknown("its options are not understood");
  if (!option && basename(first) === "manage.py") describeDjango(call, rest);
}

const UV_OPTIONS = {
  flags: "-q|--quiet -v|--verbose --offline -n|--no-cache --no-progress --native-tls --no-config",
  values: "--color",
  moves: "--directory",
  loads: "--project --config-file",
  fills: "--cache-dir",
};

const ADDS_PACKAGES =
  "-w|--with --with-editable --with-requirements --from --spec --index --index-url --extra-index-url";

function describeUvRun(call: Call, args: Args): void {
  const [first = ""] = args.operands;
  const isScript = /^-$|\.pyw?$|^https?:/.test(first) || args.has("--script");
  const argv = [...(args.has("--module") ? ["python", "-m"] : isScript ? ["python"] : []), ...args.operands];
  if (args.values("--python").some((python) => !/^(python|pypy)?[\d.]*t?$/.test(python)))
    call.unvouchable("it is given an interpreter");
  if (args.has(...ADDS_PACKAGES.split(/[ |]/))) call.run(argv, { foreign: true });
  else delegate(call, argv);
}

/** Downloads the package of that name. That needs a rule, unless the package is a well-known tool. */
const TOOL_RUNNER: Tool = {
  ...UV_OPTIONS,
  runs: true,
  open: false,
  values: `${ADDS_PACKAGES} -p|--python`,
  describe(call, { operands, options }) {
    const isWellKnown =
      /^(ruff|black|isort|flake8|pylint|mypy|pyright|ty|pytest|tox|nox|pre-commit|prek|codespell)$/.test(
        operands[0] ?? "",
      );
    (isWellKnown && options.every(({ value }) => value === undefined) ? delegate : fetchAndRun)(call, operands);
  },
};

export const PYTHON = tools({
  ...MODULES,
  "python pypy": { raw: describePython },
  uv: {
    ...UV_OPTIONS,
    sends: /^publish\b/,
    commands: {
      run: {
        runs: true,
        open: false,
        flags: `-m|--module -s|--script --frozen --locked --no-sync --dev --no-dev --all-extras --all-groups --all-packages
          --active --isolated --no-project --exact --no-editable --no-default-groups --no-env-file`,
        values: `${ADDS_PACKAGES} --extra --group --only-group --no-group --package`,
        settings: "-p|--python",
        reads: "--env-file",
        describe: describeUvRun,
      },
      tool: { commands: { run: TOOL_RUNNER } },
    },
  },
  uvx: TOOL_RUNNER,
  pipx: { commands: { run: TOOL_RUNNER } },
  "poetry pipenv rye flit": {
    flags: "-q|--quiet -n|--no-interaction",
    moves: "-C|--directory",
    sends: /^publish\b/,
    commands: { run: RUNNER },
  },
  // These also run the project's scripts by name.
  "pdm hatch pixi": {
    values: "-e|--env|--environment",
    sends: /^publish\b/,
    commands: {
      run: {
        ...RUNNER,
        describe(call, { operands: [given = "", ...words] }) {
          const name = given.slice(given.indexOf(":") + 1);
          if (!/^(test|lint|fmt|format|check|typecheck|cov)[\w-]*$/.test(name)) return delegate(call, [name, ...words]);
          for (const word of words) passOn(call, word);
          judgeTargets(call, [name], ["run"], words);
        },
      },
    },
  },
});
