// The commands that the sandbox alone does not make harmless or workable, so that they need a rule there too.
import type { Command } from "../engine/action.ts";

/** The programs that are doors for every command. */
export const DOOR_PROGRAMS = ["git", "gh", "docker", "docker-compose"];

/** What follows these is the name of a package, if anything does. */
const ADDS_PACKAGE = new RegExp(
  `^(?:${[
    "(?:npm|pnpm|bun|yarn|deno)(?: (?:-\\S+|--filter \\S+|-[wFC] \\S+|workspace \\S+|global))* (?:i|in|install|add|a)",
    "(?:(?:python[\\d.]* -m |uv )?pip[\\d.]*|pipx|pipenv|uv tool|conda|mamba|micromamba|gem|cargo) install",
    "(?:uv|poetry|pdm|rye|pixi|cargo|bundle) add",
    "go (?:get|install)",
    "composer (?:global )?require",
    "dotnet (?:add(?: \\S+)? package|package add|(?:tool|new) install)",
    "(?:dart|flutter) pub (?:add|global activate)",
    "mix (?:archive|escript)\\.install",
    "swift package add-dependency",
    "(?:cabal|luarocks|opam|vcpkg) install",
  ].join("|")})(?: |$)`,
);
/** These download a package and run it. One that the project has installed is known by its own name instead. */
const RUNS_PACKAGE =
  /^(?:npx|bunx|pnpx|uvx|(?:npm (?:exec|x|init|create)|(?:pnpm|yarn) (?:dlx|create)|bun (?:x|create)|pipx run|uv tool run)(?= ))(?: -\S+)* [^-\s]|^uv run .*--with[ =]|^go run(?: -\S+)* [^-\s]\S*@/;
/** What can stand between a subcommand of those two and the package. */
const BEFORE_PACKAGE = ["", "add ", "install ", "require ", "activate ", "add-dependency "];
const TAKES_VALUE =
  /^(?:-[rcefijwFCt]|--(?:requirement|constraint|editable|file|filter|workspace|prefix|path|root|target|omit|include|features|loglevel|registry|index-url|python|group|extra|name|cache|cache-dir|before|mode|reporter|[a-z-]*timeout|retries|jobs|version|tag|cwd|dir|profile|bin))$|^-[np]$/;
/** A path, a built archive, or a package of the same workspace. */
const OWN_CODE = /^[./~]|^all$|[<>&]|^[\w.-]+\/[^:@]*\.whl$|^@?[\w./-]+@workspace:/;
/** An installer's own parts, which come with it. */
const INSTALLER_PARTS: [installer: RegExp, part: RegExp][] = [
  [/pip[\d.]* install/, /^(?:pip|setuptools|wheel)$/],
  [/^gem /, /^(?:bundler|\d[\d.]*)$/],
];

const USES_ACCOUNT =
  /^(?:kubectl|oc|aws|gcloud|gsutil|az|doctl|flyctl|fly|heroku|vercel|netlify|glab|pulumi)$|^(?:terraform|tofu|terragrunt) (?:-\S+ )*(?:plan|show|output|state|console|workspace)$|^helm (?:list|ls|status|get|history)$/;
const ASKS_NOBODY = /(?:^| )(?:--?version|version|--?help|-h|help|kustomize)(?: |$)/;

export function needOf({ text, program }: Command): Command["needs"] {
  if (DOOR_PROGRAMS.includes(program)) return "door";
  const [adding] = ADDS_PACKAGE.exec(text) ?? [];
  if (adding !== undefined) return namesPackage(adding, text.slice(adding.length).split(" ")) ? "package" : undefined;
  if (RUNS_PACKAGE.test(text)) return "package";
  const words = text.split(" ", 4);
  const beginnings = [program, ...words.map((_, count) => words.slice(0, count + 1).join(" "))];
  return beginnings.some((each) => USES_ACCOUNT.test(each)) && !ASKS_NOBODY.test(text) ? "credentials" : undefined;
}

/** Whether further arguments could make a program and its subcommand add or run a package by name. */
export function mayLeadToPackage(start: string): boolean {
  const commands = BEFORE_PACKAGE.map((words) => `${start} ${words}name@1`);
  return commands.some((text) => ADDS_PACKAGE.test(text) || RUNS_PACKAGE.test(text));
}

function namesPackage(adding: string, words: string[]): boolean {
  if (adding.startsWith("pnpm") && words.includes("--workspace")) return false;
  const parts = INSTALLER_PARTS.find(([installer]) => installer.test(adding))?.[1];
  const isOperand = (word: string, at: number) =>
    word !== "" && !word.startsWith("-") && !TAKES_VALUE.test(words[at - 1] ?? "") && !parts?.test(word);
  return words.some((word, at) => isOperand(word, at) && !OWN_CODE.test(word.replace(/(?<=\w)[<>]=?.*/, "")));
}
