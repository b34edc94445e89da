// The commands that the sandbox alone does not make harmless or workable, so that they need a rule there too.
import type { Command } from "../engine/action.ts";
import { type Start, starts, wordsAfter } from "./command-starts.ts";

/** The programs that are doors for every command. */
export const DOOR_PROGRAMS = ["git", "gh", "docker", "docker-compose"];

interface Installer {
  /** What follows is the name of a package, if anything does. */
  adds: Start[];
  /** Its short options that take a value. The same letter is a flag of another installer. */
  letters: string;
  /** Its operands that are the project's own, or that come with the installer. */
  spared?: RegExp;
}

const INSTALLERS: Installer[] = [
  { adds: starts("npm i|in|ins|inst|install|isntall|add|it|install-test|link|ln"), letters: "wC" },
  {
    adds: starts(...["", "global ", "workspace .+ "].map((scope) => `pnpm|bun|yarn|deno ${scope}i|install|add|a`)),
    letters: "FC",
  },
  {
    adds: starts("pip[0-9.]* install", "uv pip install"),
    letters: "rcefitpPC",
    spared: /^(?:pip|setuptools|wheel)$|^[\w.-]+\/[^:@]*$/,
  },
  { adds: starts("uv add", "uv tool install"), letters: "rcfipPC" },
  { adds: starts("poetry|pdm|rye|pixi add", "poetry self add", "pipx install|inject"), letters: "GC" },
  { adds: starts("pipenv install"), letters: "rei" },
  { adds: starts("conda|mamba|micromamba install|create"), letters: "npcf" },
  { adds: starts("cargo add|install|binstall"), letters: "pFj" },
  { adds: starts("gem i|install", "bundle add"), letters: "ving", spared: /^(?:bundler|\d[\d.]*)$/ },
  // A module's path starts with a host, and has no `=` as the linker's settings do.
  { adds: starts("go get|install"), letters: "C", spared: /^[\w/,-]+$|=/ },
  { adds: starts(...["", "global "].map((scope) => `composer ${scope}r|req|require|create-project`)), letters: "d" },
  {
    adds: starts("dotnet add package", "dotnet add .+ package", "dotnet package add", "dotnet tool|new install"),
    letters: "",
  },
  { adds: starts("dart|flutter pub add", "dart|flutter pub global activate"), letters: "C" },
  { adds: starts("mix (archive|escript)[.]install", "swift package add-dependency"), letters: "" },
  { adds: starts("cabal|luarocks|opam|vcpkg install"), letters: "", spared: /^all$/ },
];

/** These download a package and run it. One that the project has installed is known by its own name instead. */
const RUNS_PACKAGE = starts(
  "npx|bunx|pnpx|uvx [^-].*",
  "npm exec|x|init|create [^-].*",
  "pnpm|yarn dlx|create [^-].*",
  "bun x|create [^-].*",
  "pipx run [^-].*",
  "uv tool run [^-].*",
  "uv run --with(=.+)?|-w.*",
  String.raw`go run ([\w-]+\.[\w.-]+/|…)[^@]*@.+`,
  "deno run|x (npm|jsr):.+",
);
/** `uvx --from . TOOL` runs a tool of the project's own. */
const RUNS_OWN_PACKAGE = /^(?:uvx|uv tool run) --from[ =]\.(?:[/[]\S*)? [^-\s]/;
/** What can stand between a subcommand of those two and the package. */
const BEFORE_PACKAGE = ["", "add ", "install ", "require ", "activate ", "add-dependency "];
const TAKES_VALUE = new RegExp(
  `^--(?:${`requirements? constraints? file filter prefix path root target omit include features loglevel registry index-url
    python group extra name cache before mode reporter [a-z-]*timeout retries jobs version tag cwd dir profile bin color
    [a-z]+-(?:dir|folder|strategy|concurrency) (?:no|only)-binary (?:reinstall|upgrade|refresh)-package config-settings?
    progress-bar triplet`
    .split(/\s+/)
    .join("|")})$`,
);
/** A path, a built archive, or a package of the same workspace. */
const OWN_CODE = /^[./~]|^[^:@]*\.(?:whl|tgz|tar\.gz|gem)$|^@?[\w./-]+@workspace:/;

const USES_ACCOUNT =
  /^(?:kubectl|oc|aws|gcloud|gsutil|az|doctl|flyctl|fly|heroku|vercel|netlify|glab|pulumi)$|^(?:terraform|tofu|terragrunt) (?:-\S+ )*(?:plan|show|output|state|console|workspace)$|^helm (?:list|ls|status|get|history)$/;
const ASKS_NOBODY = /(?:^| )(?:--?version|version|--?help|-h|help|kustomize)(?: |$)/;

export function needOf({ text, program }: Command): Command["needs"] {
  if (DOOR_PROGRAMS.includes(program)) return "door";
  const bare = withoutLauncher(text);
  const all = bare.split(" ");
  for (const installer of INSTALLERS) {
    const rest = wordsAfter(installer.adds, all);
    if (rest) return namesPackage(all[0], rest, installer) ? "package" : undefined;
  }
  if (wordsAfter(RUNS_PACKAGE, all) && !RUNS_OWN_PACKAGE.test(bare)) return "package";
  const words = text.split(" ", 4);
  const beginnings = [program, ...words.map((_, count) => words.slice(0, count + 1).join(" "))];
  return beginnings.some((each) => USES_ACCOUNT.test(each)) && !ASKS_NOBODY.test(text) ? "credentials" : undefined;
}

/** Whether further arguments could make a program and its subcommand add or run a package by name. */
export function mayLeadToPackage(start: string): boolean {
  const commands = BEFORE_PACKAGE.map((words) => withoutLauncher(`${start} ${words}example.com/name@1`));
  const known = [...INSTALLERS.flatMap(({ adds }) => adds), ...RUNS_PACKAGE];
  return commands.some((text) => wordsAfter(known, text.split(" ")));
}

/** An installer is the same in any folder, and as a module or an archive that an interpreter is given. */
function withoutLauncher(text: string): string {
  return text
    .replace(/^\S*\//, "")
    .replace(/^python[\d.]* -m /, "")
    .replace(/^(?:php )?(?:\S*\/)?composer(?:\.phar)? /, "composer ");
}

function namesPackage(program: string | undefined, words: string[], { letters, spared }: Installer): boolean {
  if (program === "pnpm" && words.includes("--workspace")) return false;
  const takesValue = (option = "") =>
    /^-\w$/.test(option)
      ? letters.includes(option.slice(1))
      : TAKES_VALUE.test(option) ||
        (option === "--editable" && letters.includes("e")) ||
        (option === "--workspace" && letters.includes("w"));
  return words.some((word, at) => {
    if (/^(?:--editable=|-e)?(?:git|hg|svn|bzr)\+/.test(word)) return true;
    return (
      word !== "" && !word.startsWith("-") && !takesValue(words[at - 1]) && !OWN_CODE.test(word) && !spared?.test(word)
    );
  });
}
