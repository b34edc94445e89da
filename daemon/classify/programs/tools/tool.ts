// Turns a few fields of data into the description of a development tool.
import { dirname, relative } from "node:path";
import { isWithin } from "../../../engine/action.ts";
import type { Args, Grammar } from "../../options.ts";
import type { Call, Program, Programs } from "../../program.ts";
import { shown } from "../../words.ts";
import { reportHostOptions } from "./addresses.ts";
import { noticeLoaded, noticeMention } from "./control.ts";
import { load, passOn, passValue, rewrite } from "./operands.ts";
import { checkVariables, HARMLESS } from "./variables.ts";

/** Options are listed as in a `Grammar`. Those not listed are taken for flags. */
export interface Tool extends Grammar {
  /** Take the folder that the tool then works in. */
  moves?: string;
  /** Take code or configuration that the tool loads. It must be the project's own. */
  loads?: string;
  /** Take a folder that the tool writes into. */
  fills?: string;
  /** Make it rewrite the files it is given. `always` means that it does so unless one of `checks` is given. */
  rewrites?: string;
  checks?: string;
  /** Its operands are a command or a script with its arguments, which `describe` reports. Options end at the first. */
  runs?: boolean;
  /** Matches a first word that is neither an option nor a subcommand, such as cargo's `+nightly`. */
  skips?: RegExp;
  /** Matches its operands, joined by spaces, when it changes something on another machine. */
  sends?: RegExp;
  /** The same, when it changes a database's schema. */
  migrates?: RegExp;
  /** The same, when it prints a credential. */
  reveals?: RegExp;
  /** Subcommands, by name or several names. Each also takes the options listed here. */
  commands?: Record<string, Tool>;
  describe?(call: Call, args: Args): void | Promise<void>;
  /** Takes the place of all the above, for a tool whose words no grammar fits. */
  raw?(call: Call): void;
}

const LISTS = [
  "flags",
  "optional",
  "values",
  "settings",
  "pairs",
  "reads",
  "writes",
  "refused",
  "moves",
  "loads",
  "fills",
] as const;

/** The spellings in a list of options or names. */
export function splitNames(list = ""): string[] {
  return list.match(/[^\s|]+/g) ?? [];
}

/** A table whose keys may hold several names, by each name. */
export function byName<T>(table: Record<string, T>): Map<string, T> {
  return new Map(
    Object.entries(table).flatMap(([names, entry]) => splitNames(names).map((name) => [name, entry] as const)),
  );
}

/** Where a project keeps its own copies of tools. */
const PROJECT_PROGRAM =
  /(^|\/)((node_modules\/\.bin|\.?(venv|env)[\w.-]*\/bin|\.tox\/[^/]+\/bin|vendor\/bin)\/[^/]+|bin\/(rails|rake|rspec|rubocop|bundle|brakeman|standardrb|golangci-lint)|gradlew|mvnw)$/;

/** Where version managers and installers keep them, from the home folder. */
const INSTALLED_PROGRAM =
  /^(go|\.cargo|\.bun|\.deno|\.volta|\.(nvm|pyenv|rbenv)\/versions\/.+|\.rustup\/toolchains\/.+|\.local(\/share\/mise\/installs\/.+)?)\/bin\/[^/]+$|^\.(pyenv|rbenv|asdf|local\/share\/mise)\/shims\/[^/]+$/;

/** The name that rules know the program by: `pytest` for `.venv/bin/pytest`, but a path for any other of that name. */
export function ruleNameOf(call: Call): string {
  const folder = call.program.includes("/") ? call.resolve(dirname(call.program)) : undefined;
  const { root, home } = call.places;
  const path = `${folder}/${call.name}`;
  const isUsual =
    folder !== undefined &&
    (isWithin(path, root) ? PROJECT_PROGRAM.test(relative(root, path)) : INSTALLED_PROGRAM.test(relative(home, path)));
  return (isUsual ? call.name : call.program).replace(/^gradlew$/, "gradle").replace(/^mvnw$/, "mvn");
}

export function tools(specs: Record<string, Tool>): Programs {
  return Object.fromEntries(Object.entries(specs).map(([names, spec]) => [names, tool(spec)]));
}

function tool(spec: Tool): Program {
  let describer: Describer | undefined;
  return {
    kind: "tool",
    harmless: HARMLESS,
    describe(call) {
      const name = ruleNameOf(call);
      if (name !== call.program) call.spell(call.words, name);
      checkVariables(call);
      reportHostOptions(call);
      if (spec.raw) return spec.raw(call);
      describer ??= new Describer(spec);
      return describer.describe(call, spec.skips?.test(call.words[0] ?? "") ? call.words.slice(1) : call.words, []);
    },
  };
}

const CHOOSES_DATABASE = /DATABASE|:all\b|_ENV=(?!test\b)| -e|--env/;

export function noteMigration(call: Call): void {
  const value = shown([call.name, ...call.words].join(" "));
  const variable = /^(?:rails|rake)$/.test(call.name) ? "RAILS_ENV" : call.name === "mix" ? "MIX_ENV" : "";
  const isAssigned = variable === "RAILS_ENV" && call.words.includes("RAILS_ENV=test");
  const isForTests = (isAssigned || call.env.get(variable) === "test") && !CHOOSES_DATABASE.test(call.line);
  call.effect({
    kind: isForTests ? "test-migration" : "migration",
    value,
    confidence: "inferred",
    action_type: "db.schema_change",
  });
}

class Describer {
  readonly #spec: Tool;
  readonly #grammar: Grammar;
  readonly #leading: Grammar;
  readonly #declared: Set<string>;
  readonly #commands: Map<string, Describer>;

  constructor(spec: Tool) {
    this.#spec = spec;
    this.#grammar = {
      open: true,
      stop: spec.runs,
      ...spec,
      settings: [spec.settings, spec.moves, spec.loads, spec.fills].join(" "),
    };
    this.#leading = { ...this.#grammar, stop: true };
    this.#declared = new Set(LISTS.flatMap((list) => splitNames(spec[list])));
    const commands = [...byName(spec.commands ?? {})];
    this.#commands = new Map(commands.map(([name, command]) => [name, new Describer(inherit(spec, command))]));
  }

  /** `path` holds the subcommands that led here. */
  describe(call: Call, words: readonly string[], path: string[]): void | Promise<void> {
    if (this.#commands.size === 0) return this.#describeLast(call, words);
    const leading = this.#parse(call, words, this.#leading);
    const [name, ...rest] = leading.operands;
    if (name === undefined) return this.#spec.describe?.(call, leading);
    const command = this.#commands.get(name);
    if (this.#knows(leading)) call.spell([...path, name, ...rest]);
    else {
      // An option that we do not know may have taken the next word. It stays in the text that rules see, if it can.
      if (command || this.#spec.runs || path.length > 0) call.unvouchable("its options are not understood");
      noticeMention(call, words.join(" "));
    }
    return command ? command.describe(call, rest, [...path, name]) : this.#describeLast(call, leading.operands);
  }

  #describeLast(call: Call, words: readonly string[]): void | Promise<void> {
    const { rewrites, checks, runs, sends, migrates, reveals, describe } = this.#spec;
    const args = this.#parse(call, words, this.#grammar);
    // An option that we do not know may have taken the word that looks like the script.
    if (runs && !this.#knows(args)) noticeMention(call, args.operands.join(" "));
    if (runs) return describe?.(call, args);
    for (const operand of args.operands) passOn(call, operand);
    const text = args.operands.join(" ");
    const onlyAsks = text === "" && words.length > 0 && words.every((word) => /^--(?:version|help)$/.test(word));
    if (sends?.test(text) && !onlyAsks) call.signal("remote_write");
    if (migrates?.test(text)) noteMigration(call);
    if (reveals?.test(text)) call.signal("secret_path", "It prints a credential.");
    const rewriting = rewrites === "always" || args.has(...splitNames(rewrites));
    if (rewriting && !args.has(...splitNames(checks))) for (const operand of args.operands) rewrite(call, operand);
    return describe?.(call, args);
  }

  #knows({ options }: Args): boolean {
    return options.every(({ names }) => this.#declared.has(names[0] ?? ""));
  }

  #parse(call: Call, words: readonly string[], grammar: Grammar): Args {
    const args = call.parse(words, grammar);
    if (args.options.some(({ role }) => role === "refused")) noticeMention(call, words.join(" "));
    const { moves, loads, fills } = this.#spec;
    for (const folder of args.values(...splitNames(moves))) call.chdir(folder);
    for (const path of args.values(...splitNames(loads))) {
      load(call, path);
      noticeLoaded(call, path);
    }
    for (const folder of args.values(...splitNames(fills))) {
      call.write(folder);
      passValue(call, folder);
    }
    for (const { role, value } of args.options)
      if (value && (role === "flags" || role === "optional")) passValue(call, value);
    if (args.options.some(({ names }) => names[0]?.includes("/")))
      call.unvouchable("an option that is not understood holds a path");
    return args;
  }
}

function inherit(parent: Tool, command: Tool): Tool {
  const lists = LISTS.map((list) => [list, `${withoutThoseOf(command, parent[list])} ${command[list] ?? ""}`]);
  return { whole: parent.whole, abbreviated: parent.abbreviated, ...command, ...Object.fromEntries(lists) };
}

function withoutThoseOf(command: Tool, list = ""): string {
  const own = new Set(LISTS.flatMap((each) => splitNames(command[each])));
  return (list.match(/\S+/g) ?? []).filter((entry) => !splitNames(entry).some((name) => own.has(name))).join(" ");
}
