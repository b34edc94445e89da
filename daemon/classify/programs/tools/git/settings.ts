// Git's settings. Many name a program to run, so only those known not to are taken at face value.
import { join } from "node:path";
import type { Args } from "../../../options.ts";
import { noticeMention } from "../control.ts";
import type { Git, Subcommands } from "./context.ts";

const INERT_KEY =
  /^((user|author|committer)\.(name|email)|(color|advice|column|status|log)\..+|init\.defaultbranch|(commit|tag)\.gpgsign|core\.(quotepath|autocrlf|eol|safecrlf|filemode|ignorecase|abbrev|whitespace|longpaths|commentchar)|diff\.(renames|renamelimit|algorithm|noprefix|mnemonicprefix|context|colormoved)|merge\.(ff|conflictstyle)|pull\.(ff|rebase)|rebase\.(autostash|autosquash)|rerere\.enabled|fetch\.prune|push\.(default|autosetupremote)|gc\.auto|protocol\.version)$/i;

/** The usual ways to switch a helper off. */
const SWITCHED_OFF =
  /^((core|sequence)\.editor=(true|:)|(core\.pager|pager\.[\w-]+)=cat|(pager\.[\w-]+|core\.(usebuiltin)?fsmonitor|submodule\.recurse)=(false|0))$/i;

export function isInertSetting(key: string, value: string): boolean {
  return INERT_KEY.test(key) || SWITCHED_OFF.test(`${key}=${value}`);
}

export function checkSetting(git: Git, key: string, value: string): void {
  if (isInertSetting(key, value)) return;
  git.call.unknown("it gives git a setting that can change what runs");
  noticeMention(git.call, value);
}

function describeConfig(git: Git, args: Args): void {
  const { call } = git;
  const [first = ""] = args.operands;
  const verb = /^(get|list|set|unset|edit|(rename|remove)-section)$/.test(first) ? first : undefined;
  const [key = "", value] = args.operands.slice(verb ? 1 : 0);
  const file = args.value("--file");
  const changes = verb
    ? !/^(get|list)$/.test(verb)
    : args.has("--unset") || args.has("--edit") || (value !== undefined && !args.has("--get"));
  if (!changes) {
    if (file !== undefined) call.read(file);
    return;
  }
  if (file !== undefined) call.write(file);
  else if (args.has("--global")) call.write(join(call.places.home, ".gitconfig"));
  else if (args.has("--system")) call.write("/etc/gitconfig");
  else git.configure();
  checkSetting(git, key, value ?? "");
}

export const SETTINGS: Subcommands = {
  config: {
    flags: `--get|--get-all|--get-regexp|--get-urlmatch|--get-color|--get-colorbool -e|--edit --global --system
      --unset|--unset-all|--remove-section|--rename-section`,
    values: "-t|--type --default --comment --value --url",
    settings: "-f|--file",
    refused: "--blob",
    describe: describeConfig,
  },
  "credential credential-store credential-cache credential-osxkeychain credential-libsecret": {
    describe: (git) => git.call.signal("secret_path", "It prints or changes stored credentials."),
  },
};
