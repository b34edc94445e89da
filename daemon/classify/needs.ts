// The commands that the sandbox alone does not make harmless or workable, so that they need a rule there too.
import type { Command } from "../engine/action.ts";

/** The programs that are doors for every command. */
export const DOOR_PROGRAMS = ["git", "gh", "docker", "docker-compose"];

/** Any options, each of which may have taken the next word. */
const OPTIONS = String.raw`(?: -\S+(?: [^-\s]\S*)?)*`;

/** Matches the start of a command. Options may stand at each space of `words`. */
const starting = (words: string) => new RegExp(`^(?:${words.replaceAll(" ", `${OPTIONS} `)})(?: |$)`);

interface Installer {
  /** What follows is the name of a package, if anything does. */
  adds: RegExp;
  /** Its short options that take a value. The same letter is a flag of another installer. */
  letters: string;
  /** Its operands that are the project's own, or that come with the installer. */
  spared?: RegExp;
}

const INSTALLERS: Installer[] = [
  { adds: starting("npm (?:i|in|ins|inst|install|isntall|add|it|install-test|link|ln)"), letters: "wC" },
  { adds: starting(String.raw`(?:pnpm|bun|yarn|deno)(?: workspace \S+| global)? (?:i|install|add|a)`), letters: "FC" },
  {
    adds: starting(String.raw`(?:uv )?pip[\d.]* install`),
    letters: "rcefitpPC",
    spared: /^(?:pip|setuptools|wheel)$|^[\w.-]+\/[^:@]*$/,
  },
  { adds: starting("uv (?:add|tool install)"), letters: "rcfipPC" },
  { adds: starting("(?:poetry(?: self)?|pdm|rye|pixi) add|pipx (?:install|inject)"), letters: "GC" },
  { adds: starting("pipenv install"), letters: "rei" },
  { adds: starting("(?:conda|mamba|micromamba) (?:install|create)"), letters: "npcf" },
  { adds: starting("cargo (?:add|b?install)"), letters: "pFj" },
  { adds: starting("gem (?:i|install)|bundle add"), letters: "ving", spared: /^(?:bundler|\d[\d.]*)$/ },
  // A module's path starts with a host, and has no `=` as the linker's settings do.
  { adds: starting("go (?:get|install)"), letters: "C", spared: /^[\w/,-]+$|=/ },
  { adds: starting("composer(?: global)? (?:r|req|require|create-project)"), letters: "d" },
  { adds: starting(String.raw`dotnet (?:add(?: \S+)? package|package add|(?:tool|new) install)`), letters: "" },
  { adds: starting("(?:dart|flutter) pub (?:add|global activate)"), letters: "C" },
  { adds: starting(String.raw`mix (?:archive|escript)\.install|swift package add-dependency`), letters: "" },
  { adds: starting("(?:cabal|luarocks|opam|vcpkg) install"), letters: "", spared: /^all$/ },
];

/** These download a package and run it. One that the project has installed is known by its own name instead. */
const RUNS_PACKAGE = starting(
  [
    String.raw`(?:npx|bunx|pnpx|uvx|npm (?:exec|x|init|create)|(?:pnpm|yarn) (?:dlx|create)|bun (?:x|create)) [^-\s]\S*`,
    String.raw`(?:pipx run|uv tool run) [^-\s]\S*`,
    String.raw`uv run (?:--with(?:=\S+)?|-w\S*)`,
    String.raw`go run [\w-]+\.[\w.-]+/\S*@\S+|go run …\S*@\S+`,
    String.raw`deno (?:run|x) (?:npm|jsr):\S+`,
  ].join("|"),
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
  const installer = INSTALLERS.find(({ adds }) => adds.test(bare));
  if (installer) return namesPackage(bare, installer) ? "package" : undefined;
  if (RUNS_PACKAGE.test(bare) && !RUNS_OWN_PACKAGE.test(bare)) return "package";
  const words = text.split(" ", 4);
  const beginnings = [program, ...words.map((_, count) => words.slice(0, count + 1).join(" "))];
  return beginnings.some((each) => USES_ACCOUNT.test(each)) && !ASKS_NOBODY.test(text) ? "credentials" : undefined;
}

/** Whether further arguments could make a program and its subcommand add or run a package by name. */
export function mayLeadToPackage(start: string): boolean {
  const commands = BEFORE_PACKAGE.map((words) => withoutLauncher(`${start} ${words}example.com/name@1`));
  return commands.some((text) => INSTALLERS.some(({ adds }) => adds.test(text)) || RUNS_PACKAGE.test(text));
}

/** An installer is the same in any folder, and as a module or an archive that an interpreter is given. */
function withoutLauncher(text: string): string {
  return text
    .replace(/^\S*\//, "")
    .replace(/^python[\d.]* -m /, "")
    .replace(/^(?:php )?(?:\S*\/)?composer(?:\.phar)? /, "composer ");
}

function namesPackage(text: string, { adds, letters, spared }: Installer): boolean {
  const words = text.replace(adds, "").split(" ");
  if (text.startsWith("pnpm ") && words.includes("--workspace")) return false;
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
