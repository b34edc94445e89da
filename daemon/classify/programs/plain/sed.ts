// sed, whose script can read and write files and run commands.
import { type Args, type Grammar, parseOptions } from "../../options.ts";
import type { Call, Programs } from "../../program.ts";
import { isKnown } from "../../words.ts";
import { passLines } from "./text.ts";

const OPTIONS: Grammar = {
  flags: `-n|--quiet|--silent -E|-r|--regexp-extended -s|--separate -u|--unbuffered -z|--null-data --follow-symlinks
    --sandbox`,
  optional: "-i|--in-place",
  settings: "-e|--expression",
  refused: "-f|--file",
};

const LINE_ADDRESS = /[\d\ufdd4]+(?:~\d+)?|[+~][\d\ufdd4]+|\$/y;
const BRACKET = /\[\^?\]?(?:\[:[a-z]+:\]|\[(?![:.=])|[^\]\n[])*\]/y;
const SELECTS_LINES = /^[\d\ufdd4,$]+[pdq]$/;

/** Reads a script as GNU sed does. */
class Script {
  readonly reads: string[] = [];
  readonly writes: string[] = [];
  readonly commands: string[] = [];
  executes = false;
  readonly #text: string;
  #at = 0;

  constructor(text: string) {
    this.#text = text;
  }

  /** False if it is not understood. What was found before that point stands. */
  parse(): boolean {
    for (this.#take(/[\s;]*/y); this.#at < this.#text.length; this.#take(/[\s;]*/y)) {
      if (!this.#address() || (this.#take(/[ \t]*,[ \t]*/y) && !this.#address())) return false;
      this.#take(/[ \t!]*/y);
      if (!this.#command(this.#text[this.#at++] ?? "")) return false;
    }
    return true;
  }

  #take(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.#at;
    const taken = pattern.exec(this.#text)?.[0];
    this.#at += taken?.length ?? 0;
    return taken;
  }

  #restOfLine(): string {
    this.#take(/[ \t]*/y);
    return this.#take(/[^\n]*/y) ?? "";
  }

  #address(): boolean {
    const opening = this.#take(/\/|\\./y);
    if (opening === undefined) this.#take(LINE_ADDRESS);
    else if (this.#delimited(opening.slice(-1), true)) this.#take(/[IM]*/y);
    else return false;
    return true;
  }

  #delimited(end: string, isRegex: boolean): boolean {
    if (!/^[!-Z^-~]$/.test(end)) return false;
    while (this.#at < this.#text.length) {
      const char = this.#text[this.#at];
      if (isRegex && char === "[") {
        if (!this.#take(BRACKET)) return false;
      } else this.#at += char === "\\" ? 2 : 1;
      if (char === end || char === "\n") return char === end;
    }
    return false;
  }

  #command(name: string): boolean {
    if (name === "s" || name === "y") return this.#substitution(name);
    if (/[aic]/.test(name)) this.#skipText();
    else if (/[rR]/.test(name)) this.reads.push(this.#restOfLine());
    else if (/[wW]/.test(name)) this.writes.push(this.#restOfLine());
    else if (name === "#") this.#restOfLine();
    else if (/[:btT]/.test(name)) return this.#take(/[ \t]*[\w.-]*(?=[\s;}]|$)/y) !== undefined;
    else if (/[lqQ]/.test(name)) this.#take(/[ \t]*\d*/y);
    else if (name === "e") {
      this.executes = true;
      this.commands.push(this.#restOfLine());
    } else return /[{}=dDFgGhHnNpPxz]/.test(name);
    return true;
  }

  /** The text of `a`, `i` or `c` ends at a line break that no backslash precedes. */
  #skipText(): void {
    while (this.#at < this.#text.length && this.#text[this.#at] !== "\n")
      this.#at += this.#text[this.#at] === "\\" ? 2 : 1;
  }

  #substitution(name: string): boolean {
    const end = this.#text[this.#at++] ?? "";
    if (!this.#delimited(end, name === "s") || !this.#delimited(end, false)) return false;
    if (name === "y") return true;
    if (this.#take(/[gpiImMe\d\ufdd4 \t]*/y)?.includes("e")) this.executes = true;
    if (this.#take(/w/y)) this.writes.push(this.#restOfLine());
    return true;
  }
}

function describeScript(call: Call, text: string): void {
  const script = new Script(text);
  if (!isKnown(text) || !script.parse()) call.unknown("its script is not understood");
  if (script.executes) call.unknown("its script runs commands");
  for (const command of script.commands) call.shell(command);
  for (const path of script.reads) call.inputs([path]);
  for (const path of script.writes) call.write(path);
}

const BARE_IN_PLACE = /^-[nEr]*i$/;

/**
 * In `-i .bak` macOS finds a suffix, and GNU an operand. With `-e` that is a file, and both readings count. Without, it
 * is a script that GNU refuses before it opens anything.
 */
function describeSed(call: Call): void {
  const { words } = call;
  const at = words.findIndex((word, index) => /^[._]/.test(word) && BARE_IN_PLACE.test(words[index - 1] ?? ""));
  const before = parseOptions(words.slice(0, Math.max(at, 0)), OPTIONS);
  const isSuffix = before.options.at(-1)?.names[0] === "-i" && before.operands.length === 0;
  if (isSuffix) describeWords(call, words.toSpliced(at - 1, 2, `${words[at - 1]}${words[at]}`));
  const asGnu = parseOptions(words, OPTIONS, call.isBsdOrder);
  if (!isSuffix || asGnu.has("-e", "-f") || asGnu.problem) describeWords(call, words);
}

function describeWords(call: Call, words: readonly string[]): void {
  // macOS also wants an empty suffix as a word of its own, where GNU takes that for the script.
  const empty = words.findIndex((word, at) => word === "" && BARE_IN_PLACE.test(words[at - 1] ?? ""));
  const args = call.parse(empty < 0 ? words : words.toSpliced(empty, 1), OPTIONS);
  const scripts = args.has("-e") ? args.values("-e") : args.operands.slice(0, 1);
  const files = args.operands.slice(args.has("-e", "-f") ? 0 : 1);
  if (!args.has("-f")) describeScript(call, scripts.join("\n"));
  if (args.has("-i"))
    editInPlace(call, args, empty >= 0 && !args.has("-e") && call.kindOf(scripts[0] ?? "") ? args.operands : files);
  else if (SELECTS_LINES.test(scripts.join("\n"))) passLines(call, args, files, ["-z"]);
  else call.inputs(files);
  // There, a bare `-i` takes the script for its suffix, and the first file for the script.
  const isBare = words.some((word) => BARE_IN_PLACE.test(word));
  if (process.platform === "darwin" && isBare && empty < 0 && files.length > 1 && namesFiles(files[0] ?? ""))
    call.unknown("macOS would read a file's name as the script");
}

function namesFiles(text: string): boolean {
  const script = new Script(text);
  script.parse();
  return script.reads.length > 0 || /(?:^|[^a-zA-Z])[gp]?w/.test(text);
}

function editInPlace(call: Call, args: Args, files: string[]): void {
  const suffix = args.value("-i") ?? "";
  if (/[*/]/.test(suffix)) call.unknown("the name of its backup is not understood");
  call.amends = true;
  for (const path of call.each(files)) {
    const real = args.has("--follow-symlinks") ? (call.resolve(path) ?? path) : path;
    call.read(path);
    call.write(path);
    call.replace(real);
    if (suffix) call.copy(real, real + suffix, { how: "copy", deep: false, follow: "none", replaces: true });
  }
}

export const SED: Programs = { "sed gsed": { kind: "plain", describe: describeSed } };
