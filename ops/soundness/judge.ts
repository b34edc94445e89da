// Compares what a line really did with what the classifier said that it might.
import { basename } from "node:path";
import { classify } from "../../daemon/classify/classify.ts";
import { type Classification, type Effect, isChange, isWithin } from "../../daemon/engine/action.ts";
import { Code, ShiinError } from "../../proto/codes.ts";
import { programOf, type Sandbox, type Seen, type TracedShell } from "./sandbox.ts";

/** The files that sed, zip, sort, tac and the shells make for themselves, and remove or rename before they end. */
const SCRATCH_FILE = /\/(?:(?:sed|zi|zsh|sort|tac|sh-thd\.)\w{6}|Cu\w{6})$/;
/** What `mkdir a -m 700` also makes in BSD order. The classifier leaves it out. */
const LITTER = /\/(?:-[^/]*|\d+)$/;
/** The settings that tell a search what to leave out. */
const IGNORE_FILE = /\/\.(?:gitignore|ignore|git\/info\/exclude)$/;
/** Programs that are scripts around another, or that start a compressor. */
const HELPERS: Record<string, string> = {
  tar: "sh gzip bzip2 xz",
  "egrep fgrep": "grep",
  "gunzip zcat": "gzip",
  xargs: "echo",
  yq: "jq",
};

export async function classifyIn({ places }: Sandbox, command: string): Promise<Classification> {
  return classify([{ op: "shell", command }], { places, cwd: places.root });
}

/** The fixture's `tool` does nothing, so a line is still judged around it. */
export function isOpaque({ effects, commands }: Classification): boolean {
  const isHarmless = (effect: Effect) =>
    commands[effect.command ?? -1]?.kind === "tool" && /^tool\b/.test(effect.value);
  return effects.some((effect) => effect.confidence === "opaque" && !isHarmless(effect));
}

/** The classifier knows neither the digits in a name nor the random part of a temporary one. */
function general(path: string): string {
  return path.replace(/\btmp\.\w{10,}/g, "tmp.X").replace(/\d+/g, "0");
}

/** What was seen but not listed. */
export function unlisted(seen: Seen, { effects, commands }: Classification, shell: TracedShell): string[] {
  const paths = (test: (effect: Effect) => boolean) =>
    new Set(
      effects
        .filter((effect) => effect.kind === "path" && !effect.operand && test(effect))
        .map(({ value }) => general(value)),
    );
  const [reads, changes, all] = [
    paths((effect) => effect.action_type === "fs.read"),
    paths(isChange),
    [...paths(() => true)],
  ];
  const named = commands
    .flatMap(({ text, aliases = [] }) => [text, ...aliases])
    .map((text) => basename(text.split(" ")[0] ?? ""));
  const helpers = Object.entries(HELPERS).filter(([names]) => names.split(" ").some((name) => named.includes(name)));
  const programs = new Set([programOf(shell), ...named, ...helpers.flatMap(([, names]) => names.split(" "))]);
  const isSetting = (path: string) => IGNORE_FILE.test(path) && seen.ran.has("rg");
  const isOverlooked = (path: string) => SCRATCH_FILE.test(path) || (shell === "posix" && LITTER.test(path));
  const missing = (what: string, found: Set<string>, isListed: (path: string) => boolean) =>
    [...found].filter((path) => !isOverlooked(path) && !isListed(general(path))).map((path) => `${what} ${path}`);
  return [
    ...missing("read", seen.read, (path) => reads.has(path) || isSetting(path)),
    ...missing("changed", seen.changed, (path) => changes.has(path)),
    // A sweep lists the files under a folder, and not each folder on the way.
    ...missing("listed", seen.listed, (path) => all.some((folder) => isWithin(path, folder))),
    ...[...seen.ran].filter((name) => !programs.has(name)).map((name) => `ran ${name}`),
  ];
}

/** Undefined if the line is opaque, which claims nothing. */
export async function judge(sandbox: Sandbox, line: string, shell: TracedShell) {
  // A line that is too large to examine is refused, and so runs no more than an opaque one.
  const classification = await classifyIn(sandbox, line).catch((thrown) => {
    if (ShiinError.from(thrown).code !== Code.tooLarge) throw thrown;
  });
  if (!classification || isOpaque(classification)) return undefined;
  const seen = await sandbox.run(shell, line);
  return {
    seen,
    faults: unlisted(seen, classification, shell).map((fault) => fault.replace(sandbox.places.home, "~")),
  };
}
