// What the words given to a tool may mean for the disk.
import { relative } from "node:path";
import { checkoutOf, temporaryFolderOf } from "../../../engine/action.ts";
import { mayConfigureHost } from "../../host-files.ts";
import type { Call } from "../../program.ts";
import { isKnown, isSingle, NAME, shown } from "../../words.ts";
import { reportUrl } from "./addresses.ts";

/** Where a file written under an option that we do not know could change what runs. */
const SENSITIVE = /(^|\/)\.(git|shiin)(\/|$)/i;

/** Reports a word that is handed to code we cannot see. A path beyond the project's ordinary files makes the call unvouchable. */
export function passOn(call: Call, word: string): void {
  if (word.startsWith("-") && word.includes("=")) passValue(call, word.slice(word.indexOf("=") + 1));
  else {
    call.operand(word);
    reportUrl(call, word);
    for (const path of pathsWithin(word)) passValue(call, path);
    if (strays(call, word)) call.unvouchable(`it is pointed at ${shown(word)}`);
  }
}

/** The same for an option's value, which may also be in the temporary folder, where reports are written. */
export function passValue(call: Call, value: string): void {
  call.operand(value);
  reportUrl(call, value);
  for (const path of [value, ...pathsWithin(value)]) {
    if (strays(call, path) && !temporaryFolderOf(call.resolve(path) ?? "", call.places)) {
      call.unvouchable(`it is pointed at ${shown(path)}`);
    }
  }
}

/** As in `html:/srv/report` and `output=../report`. */
function pathsWithin(word: string): string[] {
  return word.match(/(?<=[:=,])(\/(?!\/)|\.\.?\/|\.\w+\/)[^:=,]*/g) ?? [];
}

function strays(call: Call, word: string): boolean {
  const path = word.length < 4096 ? call.resolve(word) : undefined;
  if (path === undefined || path === "/dev/null") return false;
  const checkout = checkoutOf(path, call.places);
  if (checkout) return SENSITIVE.test(relative(checkout, path)) || mayConfigureHost(path, call.places);
  // Text such as `/api/users` or `/^a/` only looks like a path.
  return call.kindOf(`/${path.split("/")[1]}`) !== undefined;
}

/** Code or configuration that the tool runs: a file, or a module by name. */
export function load(call: Call, word: string): void {
  if (/^(https?|data|file|blob|npm|jsr):/i.test(word)) call.unknown(`it runs ${shown(word)}`);
  else passOn(call, word);
}

/** Reports a write of a file or folder. A glob stands for the folder where it starts, and other words are left alone. */
export function rewrite(call: Call, operand: string): void {
  const start = operand.replace(/(^|\/)([^/]*[*?{[].*|\.\.\.)$/s, "") || ".";
  const path = [operand, start].find((each) => call.kindOf(each) !== undefined);
  if (path !== undefined) call.write(path);
  else if (call.followsChanges && /\.\w+$/.test(operand)) call.write(operand);
}

/** Accepts a word such as a commit, a branch or a number, whose value does not change what the command does. */
export function acceptName(call: Call, word: string): void {
  if (isSingle(word) && isKnown(word.replaceAll(NAME, ""))) call.accept(word);
}

/** A read that only deny rules and `secret_path` see, of a file that need not be on disk. */
export function mayRead(call: Call, path: string, swept?: true): void {
  call.effect({
    kind: "path",
    value: path,
    confidence: "inferred",
    action_type: "fs.read",
    operand: true,
    ...(swept && { swept }),
  });
}
