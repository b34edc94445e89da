// Git's configuration, read as data.
import { dirname, join, resolve } from "node:path";
import { type Disk, realDisk } from "./disk.ts";

/** `section.subsection.key`, with the section and key in lowercase, to every value given for it in order. */
export type GitConfig = Map<string, string[]>;

const MAX_INCLUDES = 32;
/** A comment, a section's heading, or a key with its value. */
const PIECE = /[#;][^\n]*|\[([\w.-]*)(?:[ \t\r]+"((?:[^"\\\n]|\\[^\n])*)")?\]|([a-z][\w-]*)[ \t]*(=)?/gi;
const ESCAPES: Record<string, string> = { n: "\n", t: "\t", b: "\b", "\n": "" };

const conditional = new WeakSet<string[]>();

/** The values of a setting that may be the one in force: its last, unless a conditional include gave any. */
export function possibleValues(config: GitConfig, key: string): (string | undefined)[] {
  const values = config.get(key) ?? [];
  return conditional.has(values) ? [undefined, ...values] : [values.at(-1)];
}

/** The machine's and the user's settings, then those in `files`. A conditional include counts whether or not its condition holds. */
export function readGitConfig(home: string, files: string[], disk: Pick<Disk, "text"> = realDisk): GitConfig {
  const config: GitConfig = new Map();
  let includesLeft = MAX_INCLUDES;
  const read = (file: string, isConditional = false) => {
    for (const [key, value] of gitConfigEntries(disk.text(file) ?? "")) {
      if (!/^include(if\..*)?\.path$/.test(key)) config.get(key)?.push(value) ?? config.set(key, [value]);
      else if (includesLeft-- > 0)
        read(resolve(dirname(file), expandHome(value, home)), isConditional || key !== "include.path");
      const values = isConditional ? config.get(key) : undefined;
      if (values) conditional.add(values);
    }
  };
  for (const file of ["/etc/gitconfig", join(home, ".config/git/config"), join(home, ".gitconfig"), ...files])
    read(file);
  return config;
}

/** The URL as each `url.*.SETTING` that fits would rewrite it. Git takes the first, which is the longest match. */
export function rewritesOf(config: GitConfig, url: string, setting = "insteadof"): string[] {
  const rewrites = [...config].flatMap(([key, prefixes]) => {
    const base = key.startsWith("url.") && key.endsWith(`.${setting}`) && key.slice(4, -setting.length - 1);
    return base === false
      ? []
      : prefixes.filter((prefix) => url.startsWith(prefix)).map((prefix) => ({ base, prefix }));
  });
  return rewrites
    .sort((a, b) => b.prefix.length - a.prefix.length)
    .map(({ base, prefix }) => base + url.slice(prefix.length));
}

/** Whether git takes this value for true. */
export function isTrue(value: string | undefined): boolean {
  return value !== undefined && !/^(false|no|off|0|)$/i.test(value);
}

export function expandHome(path: string, home: string): string {
  return path.startsWith("~/") ? join(home, path.slice(2)) : path;
}

/** Each `section.subsection.key` with its value, in order. The section and the key are in lowercase. */
function* gitConfigEntries(saved: string): Generator<[string, string]> {
  const text = saved.replaceAll("\r\n", "\n");
  const pieces = new RegExp(PIECE);
  let prefix = "";
  for (let piece = pieces.exec(text); piece; piece = pieces.exec(text)) {
    const [, section, subsection, key, equals] = piece;
    if (section !== undefined) {
      prefix = `${section.toLowerCase()}.${subsection === undefined ? "" : `${subsection.replace(/\\(.)/gs, "$1")}.`}`;
    }
    if (key === undefined) continue;
    const { value, end } = equals ? valueAt(text, pieces.lastIndex) : { value: "true", end: pieces.lastIndex };
    pieces.lastIndex = end;
    yield [prefix + key.toLowerCase(), value];
  }
}

/** Spaces count only inside quotes or between other characters. */
function valueAt(text: string, start: number): { value: string; end: number } {
  let value = "";
  let spaces = "";
  let inQuotes = false;
  let end = start;
  for (; end < text.length && text[end] !== "\n"; end++) {
    const char = text.charAt(end);
    if (!inQuotes && "#;".includes(char)) break;
    if (!inQuotes && " \t\r".includes(char)) {
      if (value !== "") spaces += char;
      continue;
    }
    value += spaces;
    spaces = "";
    if (char === '"') inQuotes = !inQuotes;
    else value += char === "\\" ? (ESCAPES[text.charAt(++end)] ?? text.charAt(end)) : char;
  }
  return { value, end };
}
