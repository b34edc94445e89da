// find. Its expression is tried on every real file, so an action counts only for the files that may reach it.
import { basename, dirname } from "node:path";
import { searchFilter } from "../../files/ignore.ts";
import { childOf } from "../../files/view.ts";
import type { WalkEntry } from "../../files/walk.ts";
import { wildcard } from "../../files/wildcard.ts";
import type { Call, Programs } from "../../program.ts";
import { filledIn, isExact, isSingle, mayBeOption, NO_FILE } from "../../words.ts";
import { orHere, printsPaths, spell } from "./files.ts";

interface Candidate {
  found: WalkEntry;
  /** As find prints it. */
  word: string;
  isPruned: boolean;
}

/** Undefined is "maybe". `isSure` says that evaluation surely gets here. */
type Test = (candidate: Candidate, isSure: boolean) => boolean | undefined;

interface Action {
  name: string;
  argv: string[];
  isBatched: boolean;
  words: string[];
}

const KINDS: Record<string, string> = { f: "file", d: "folder", l: "link" };
const BARE_TESTS = /^-(?:readable|writable|executable|nouser|nogroup|quit|true|false)$/;
const VALUE_TESTS =
  /^-(?:[acmB](?:time|min|newer)|newer(?:[acmB][acmtB])?|size|perm|user|group|[ug]id|links|inum|samefile|i?regex|i?lname|xtype|fstype|regextype)$/;
const MAX_TERMS = 256;
const MAX_COMMANDS = 50_000;
const maybe: Test = () => undefined;

class Expression {
  readonly actions: Action[] = [];
  maxDepth: number | undefined;
  minDepth = 0;
  /** Folders come after what is in them, so `-prune` does nothing. */
  isDepthFirst = false;
  readonly test: Test;
  readonly #call: Call;
  readonly #words: string[];
  #terms = 0;

  constructor(call: Call, words: string[]) {
    this.#call = call;
    this.#words = words.toReversed();
    const test = this.#chain(["-o", "-or"]);
    if (this.#words.length > 0) this.#refuse("its expression is not understood");
    this.test = this.actions.length > 0 ? test : both(test, this.#action("-print"), false);
  }

  #refuse(why: string): Test {
    this.#call.unknown(why);
    return maybe;
  }

  #chain(separators: string[]): Test {
    let test = this.#conjunction();
    while (separators.includes(this.#words.at(-1) ?? "")) {
      this.#words.pop();
      test = both(test, this.#conjunction(), true);
    }
    return test;
  }

  #conjunction(): Test {
    let test: Test = () => true;
    while (this.#words.length > 0 && !/^(?:-or?|\))$/.test(this.#words.at(-1) ?? ""))
      test = both(test, this.#term(), false);
    return test;
  }

  #term(): Test {
    const word = this.#words.pop() ?? "";
    if (++this.#terms > MAX_TERMS) this.#words.length = 0;
    if (this.#terms > MAX_TERMS) return this.#refuse("its expression is too long");
    if (word === "!" || word === "-not") {
      const test = this.#term();
      return (candidate, isSure) => {
        const result = test(candidate, isSure);
        return result === undefined ? undefined : !result;
      };
    }
    if (word !== "(") return this.#primary(word);
    const inner = this.#chain(["-o", "-or"]);
    return this.#words.pop() === ")" ? inner : this.#refuse("its expression is not understood");
  }

  #value(): string {
    const value = this.#words.pop() ?? "";
    if (isSingle(value)) this.#call.accept(value);
    return value;
  }

  #primary(name: string): Test {
    if (/^-i?(?:name|path|wholename)$/.test(name)) return this.#pattern(name, this.#value());
    if (/^-(?:print0?|ls|printf|delete|exec|execdir)$/.test(name)) return this.#action(name);
    if (name === "-type") {
      const kinds = this.#value()
        .split(",")
        .map((letter) => KINDS[letter]);
      return kinds.every(Boolean) ? ({ found }) => kinds.includes(found.kind) : maybe;
    }
    if (name === "-prune") {
      return (candidate, isSure) => {
        candidate.isPruned ||= isSure;
        return true;
      };
    }
    if (name === "-maxdepth" || name === "-mindepth") {
      const depth = this.#value();
      if (!/^\d+$/.test(depth)) return this.#refuse("its depth is decided at run time");
      this[name === "-maxdepth" ? "maxDepth" : "minDepth"] = Number(depth);
    } else if (name === "-depth") this.isDepthFirst = true;
    else if (name === "-empty") return this.#empty();
    else if (!/^-(?:a|and|xdev|mount|daystart)$/.test(name)) {
      if (VALUE_TESTS.test(name)) this.#value();
      else if (!BARE_TESTS.test(name)) this.#refuse(`${name} is not understood`);
      return maybe;
    }
    return () => true;
  }

  #pattern(name: string, pattern: string): Test {
    // What a range or a class matches depends on the locale, and so does `?` beyond ASCII.
    if (!isExact(pattern) || pattern.length > 1024 || /\[[^\]]*[-:=[]|[^ -~]/.test(pattern)) return maybe;
    const matches = wildcard(pattern, name.startsWith("-i"));
    const isName = /^-i?name/.test(name);
    const isBlind = /[?[]/.test(pattern);
    return ({ found, word }) => (isBlind && /[^ -~]/.test(word) ? undefined : matches(isName ? found.name : word));
  }

  /** A folder with a file somewhere in it stays full, as long as only folders are removed. */
  #empty(): Test {
    const { view, words, followsChanges } = this.#call;
    const onlyFolders =
      / -type d /.test(`${words.join(" ")} `) && !words.some((word) => /^(?:-or?|!|-not|-exec.*)$/.test(word));
    const holdsFile = (folder: string, depth: number): boolean => {
      const children = view.children(folder);
      if (children.some(({ kind }) => kind !== "folder")) return true;
      return depth < 8 && children.slice(0, 4).some(({ name }) => holdsFile(childOf(folder, name), depth + 1));
    };
    return ({ found }) =>
      onlyFolders && !followsChanges && found.kind === "folder" && holdsFile(found.path, 0) ? false : undefined;
  }

  #action(name: string): Test {
    const action: Action = { name, argv: [], isBatched: false, words: [] };
    this.actions.push(action);
    if (name === "-printf") this.#value();
    if (name === "-delete") this.isDepthFirst = true;
    while (name.startsWith("-exec")) {
      const word = this.#words.pop();
      if (word === undefined) this.#refuse("its command has no end");
      action.isBatched = word === "+" && action.argv.at(-1) === "{}";
      if (word === undefined || word === ";" || action.isBatched) break;
      // It could turn out to be the `;` that ends the command.
      if (mayBeOption(word)) this.#refuse("an argument is decided at run time");
      this.#call.accept(word);
      action.argv.push(word);
    }
    const isKept = this.#call.feedsWords || !/^-(?:print|ls)/.test(name);
    return ({ word }) => {
      if (isKept) action.words.push(word);
      return name.startsWith("-print") ? true : undefined;
    };
  }
}

/** `-a` stops at false, and `-o` at true. */
function both(first: Test, second: Test, stopsAt: boolean): Test {
  return (candidate, isSure) => {
    const one = first(candidate, isSure);
    if (one === stopsAt) return one;
    const other = second(candidate, isSure && one !== undefined);
    return other === stopsAt || one !== undefined ? other : undefined;
  };
}

function describeFind(call: Call): void {
  const words = [...call.words];
  const options = words.splice(0, words.findIndex((word) => !/^-[HLPE]$/.test(word)) >>> 0);
  const starts = words.splice(0, words.findIndex((word) => /^(?:-|[(!]$)/.test(word)) >>> 0);
  const links = options.findLast((option) => option !== "-E") ?? "-P";
  const expression = new Expression(call, words);
  const needsNames = call.feedsWords || expression.actions.some(({ name }) => !/^-(?:print|ls)/.test(name));
  for (const start of orHere(call, starts)) {
    const admits = (found: WalkEntry) => {
      const candidate = { found, word: spell(start, found), isPruned: false };
      if (found.depth >= expression.minDepth) expression.test(candidate, true);
      return !candidate.isPruned || expression.isDepthFirst;
    };
    const visit = (found: WalkEntry) => found.depth === 0 && admits({ ...found, name: basename(start) || "/" });
    const sweep = { follow: links === "-L", maxDepth: expression.maxDepth, admits };
    call.list(start, sweep, needsNames ? visit : undefined, links !== "-P");
  }
  call.afterwards(() => {
    for (const action of expression.actions) act(call, action, expression.actions.length === 1);
  });
}

function act(call: Call, { name, argv, isBatched, words }: Action, isAlone: boolean): void {
  for (const word of words) call.found(word);
  if (name === "-delete") for (const word of words) if (word !== ".") call.delete(word);
  if (isAlone && call.feedsWords && /^-print0?$/.test(name)) printsPaths(call, words, name === "-print" ? "\n" : "\0");
  if (!name.startsWith("-exec")) return;
  // With nothing found the command is still judged, as a tool may make such a file first.
  const reached = words.length > 0 ? words : [NO_FILE];
  if (isBatched && name === "-exec") {
    call.run([...argv.slice(0, -1), call.some(reached, false)]);
    return;
  }
  if (isBatched) call.unknown("its batches are not understood");
  if (reached.length > MAX_COMMANDS) call.unknown("it runs more commands than could be examined");
  for (const word of reached.slice(0, MAX_COMMANDS)) {
    const [item, cwd] = name === "-exec" ? [word, undefined] : [`./${basename(word)}`, dirname(word)];
    call.run(filledIn(argv, "{}", item), { cwd });
  }
}

export const FIND: Programs = {
  find: { kind: "plain", describe: describeFind },
  "fd fdfind": {
    kind: "plain",
    permutes: true,
    options: {
      flags: `-H|--hidden -I|--no-ignore -u|--unrestricted -L|--follow -g|--glob -F|--fixed-strings -i|--ignore-case
        -s|--case-sensitive -p|--full-path -a|--absolute-path -0|--print0 -1`,
      values: "-e|--extension -t|--type -d|--max-depth -E|--exclude --color --max-results -S|--size --changed-within",
      refused: "-x|--exec -X|--exec-batch",
    },
    describe(call, args) {
      const [pattern = "", ...paths] = args.operands;
      const filters = {
        hidden: args.has("-H", "-u"),
        ignored: args.has("-I", "-u"),
        ownIgnoreFile: ".fdignore" as const,
      };
      if (isSingle(pattern)) call.accept(pattern);
      for (const path of orHere(call, paths)) {
        const root = call.resolve(path);
        call.list(path, {
          follow: args.has("-L"),
          admits: root ? searchFilter(call.view, root, [""], filters) : undefined,
        });
      }
    },
  },
};
