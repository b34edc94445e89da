// GitHub's command line. Whatever is not known to only read is taken to change something there.
import { basename, join } from "node:path";
import type { Effect } from "../../../engine/action.ts";
import { refChangesOf } from "../../git/ref-changes.ts";
import type { Args, Grammar } from "../../options.ts";
import type { Call, Programs } from "../../program.ts";
import { isKnown, NAME, NUMBER, UNKNOWN } from "../../words.ts";
import { Git } from "./git/context.ts";
import { proposedBranches } from "./git/push.ts";
import { mutationsIn } from "./graphql.ts";
import { textOf } from "./input.ts";
import { acceptName } from "./operands.ts";
import { noticeWrapped } from "./services.ts";

const GROUPS =
  /^(pr|issue|run|workflow|release|repo|label|gist|project|cache|secret|variable|ruleset|org|search|status|browse|auth|ssh-key|gpg-key|attestation|codespace|discussion)$/;
const READING =
  /^(search |status |browse |\S+ (view|list|ls|status|diff|checks?|watch|get|verify|(item|field)-list|download|checkout|clone|)$)/;

const FORMATTING = { settings: "-R|--repo -q|--jq --template --hostname", open: true };

const READ_OPTIONS: Grammar = {
  ...FORMATTING,
  flags: "-w|--web --show-token -f|--force",
  values: `--json -L|--limit -s|--state|--status -S|--search -A|--author -l|--label -B|--base -H|--head -b|--branch -j|--job
    --workflow --commit -i|--interval -u|--user -e|--event -n|--name -p|--pattern --owner --language --sort --order --color`,
  settings: `${FORMATTING.settings} -D|--dir`,
  writes: "-O|--output",
};

const WRITE_OPTIONS: Grammar = {
  ...FORMATTING,
  flags: "--force --delete-branch --cleanup-tag",
  values:
    "-t|--title|--subject -b|--body -n|--notes -B|--base -H|--head -l|--label --add-label --remove-label --comment",
  settings: `${FORMATTING.settings} -F|--body-file|--notes-file|--field`,
  reads: "--env-file",
};

const API_OPTIONS: Grammar = {
  flags: "--paginate --slurp -i|--include --silent --verbose -h",
  values: "--cache -p|--preview",
  settings: "-X|--method -H|--header -f|--raw-field -F|--field --input -q|--jq -t|--template --hostname",
};

function apiOf(call: Call, args: Args, urls: string[] = []): string {
  const repository = args.value("--repo") ?? call.env.get("GH_REPO") ?? "";
  const named = [...urls, repository]
    .map((word) => /^(?:\w+:\/\/|git@)([^/:]+)|^([^/]+)\/[^/]+\/[^/]+$/.exec(word))
    .find(Boolean);
  const host = named?.[1] ?? named?.[2] ?? args.value("--hostname") ?? call.env.get("GH_HOST") ?? "github.com";
  return /^((www|gist)\.)?github\.com$/i.test(host) ? "https://api.github.com/" : `https://${host}/api/v3/`;
}

function noteFilter(call: Call, args: Args): void {
  const filter = args.value("--jq") ?? "";
  // Text in quotes is data, unless it holds an expression.
  const code = /\\\(|#/.test(filter) ? filter : filter.replace(/"(?:[^"\\]|\\.)*"?/gs, "");
  if (/(?<![\w.])env\b|\$ENV/.test(code)) call.unknown("its filter reads the environment");
  else if (/^[.\w[\]]*\.(databaseId|number)$/.test(filter)) call.prints(`${NUMBER}\n`);
  else if (/^\.(nameWithOwner|headRefOid|head\.sha|owner\.login)$/.test(filter)) call.prints(`${NAME}\n`);
}

function describeApi(call: Call, words: readonly string[]): void {
  const args = call.parse(words, API_OPTIONS);
  const [endpoint] = args.operands;
  if (endpoint === undefined) return;
  noteFilter(call, args);
  const fields = [
    ...args.values("--raw-field"),
    ...args
      .values("--field")
      .map((field) => field.replace(/^([^=]*=)@(.*)$/s, (_, key, file) => key + textOf(call, file))),
  ];
  const input = args.values("--input").map((file) => textOf(call, file));
  const isQuery =
    /^\/?graphql$/.test(endpoint) &&
    input.length === 0 &&
    fields.every((field) => !field.startsWith("query") || (isKnown(field) && !/(?<!\w)mutation(?!\w)/.test(field)));
  const named = args.value("--method")?.toUpperCase() ?? (fields.length + input.length > 0 ? "POST" : "GET");
  const isOverridden = args.values("--header").some((header) => /^x-(http-)?method/i.test(header));
  if (args.values("--header").some((header) => /^\s*authorization\s*:/i.test(header)))
    call.unvouchable("it is given another login");
  const isGraphql = /graphql\/?([?#]|$)/i.test(endpoint);
  const method = isOverridden || (isGraphql && !isQuery) ? "POST" : isQuery && named === "POST" ? "GET" : named;
  // Rules cannot see into a query, so its mutations are spelt last, where no argument can pass for them.
  if (isGraphql && method !== "GET") {
    const [query = "", ...others] = fields.filter((field) => field.startsWith("query"));
    const isSole = endpoint === "graphql" && others.length + input.length === 0 && query.startsWith("query=");
    call.spell(["api", ...words, `(mutation ${(isSole && mutationsIn(query.slice("query=".length))) || UNKNOWN})`]);
  }
  if (/^\/?\w+\//.test(endpoint) && !endpoint.includes("://")) acceptName(call, endpoint);
  call.fetch(
    endpoint.includes("://") ? endpoint : apiOf(call, args) + endpoint.replace(/^\//, "").replaceAll(NAME, "…"),
    method,
  );
  const dropsHistory =
    /\/git\/refs\//.test(endpoint) || (method === "DELETE" && /^\/?repos\/[^/]+\/[^/]+\/?$/.test(endpoint));
  if (dropsHistory && method !== "GET")
    call.signal("destructive_vcs", "It can overwrite or delete history on the remote.");
}

function describeReading(call: Call, command: string, args: Args): void {
  const [first = "", second] = args.operands;
  for (const word of args.operands) acceptName(call, word);
  noteFilter(call, args);
  if (args.has("--web") && !command.startsWith("run list")) call.unvouchable("it opens a browser");
  if (command === "auth status" && args.has("--show-token", "-t"))
    call.signal("secret_path", "It prints a credential.");
  if (command === "pr checkout" && args.has("--force")) call.signal("destructive_vcs", "It resets the local branch.");
  if (command === "repo clone") call.mkdir(second ?? basename(first, ".git"));
  if (command.endsWith(" download") && !args.has("--output")) call.write(join(args.value("--dir") ?? "."));
  call.fetch(
    apiOf(
      call,
      args,
      command.startsWith("search")
        ? []
        : args.operands.filter((word) => word.includes("://") || command.startsWith("repo")),
    ),
  );
}

function describeWriting(call: Call, command: string, args: Args): void {
  for (const word of args.operands) call.operand(word.replace(/#.*/s, ""));
  for (const value of args.values("-F")) {
    const file = command === "workflow run" ? /=@(.*)/s.exec(value)?.[1] : value;
    if (file !== undefined) textOf(call, file);
  }
  if (command === "repo delete" || (command === "repo sync" && args.has("--force")) || args.has("--cleanup-tag")) {
    call.signal("destructive_vcs", "It can overwrite or delete history on the remote.");
  }
  call.fetch(
    apiOf(
      call,
      args,
      args.operands.filter((word) => word.includes("://")),
    ),
    "POST",
    command === "pr create" ? pullRequestOf(call, args) : {},
  );
}

/** A pull request's branch, and whether it is opened in a repository that is one of the remotes. */
function pullRequestOf(call: Call, args: Args): Pick<Effect, "branches" | "remote"> {
  const git = new Git(call);
  const urls = git.remotes.flatMap((name) => git.config.get(`remote.${name}.url`) ?? []);
  const named = args.value("--repo") ?? call.env.get("GH_REPO");
  const isNamed = (url: string) => /[:/]([^:/]+\/[^/]+?)(\.git)?\/?$/.exec(url)?.[1] === named;
  const isRedirected =
    call.env.has("GH_HOST") || args.has("--hostname") || args.operands.some((word) => word.includes("://"));
  const isOwn = !isRedirected && urls.some((url) => named === undefined || isNamed(url));
  return { branches: proposedBranches(git, args.value("--head")), ...(isOwn && { remote: true }) };
}

function describeGh(call: Call): void {
  if ([...call.env].some(([name, value]) => name.endsWith("PAGER") && !/^(cat|)$/.test(value)))
    call.unknown("its pager is a command");
  // The repository may be named before the subcommand, or between its two words.
  const leading: string[] = [];
  const path: string[] = [];
  const words = [...call.words];
  while (words.length > 0 && path.length < (/^(api|status|browse)$/.test(path[0] ?? "") ? 1 : 2)) {
    const [word = ""] = words;
    if (/^(-R|--repo)/.test(word)) leading.push(...words.splice(0, /^(-R|--repo)$/.test(word) ? 2 : 1));
    else if (word.startsWith("-")) break;
    else path.push(...words.splice(0, 1));
  }
  const rest = [...words, ...leading];
  const [group = "", verb = ""] = path;
  const command = `${group} ${verb}`;
  call.spell([...path, ...rest]);
  if (/^(pr (checkout|merge|close)|issue develop|co .*)$/.test(command))
    refChangesOf(call.view).add({ kind: "switch" });
  if (group === "api") describeApi(call, rest);
  else if (!GROUPS.test(group)) noticeWrapped(call);
  else if (rest.at(-1) === "--help" && rest.slice(0, -1).every((word) => /^\d+$/.test(word)))
    call.spell(["help", ...path]);
  else if (command === "auth token" || command === "auth git-credential")
    call.signal("secret_path", "It prints a credential.");
  else if (verb === "" && !/^(status|browse)$/.test(group) && rest.length > 0)
    call.unknown("its subcommand is not where it is expected");
  else if (READING.test(command)) describeReading(call, command, call.parse(rest, READ_OPTIONS));
  else describeWriting(call, command, call.parse(rest, WRITE_OPTIONS));
}

export const GH: Programs = {
  gh: {
    kind: "tool",
    harmless: /^(GH_(REPO|HOST|PAGER|FORCE_TTY|PROMPT_DISABLED|NO_UPDATE_NOTIFIER)|PAGER)$/,
    describe: describeGh,
  },
};
