// Notices a project setting that switches hooks off, once a pull has brought it. The classifier holds such a setting
// where it is known beforehand, but what a pull fetches is not.
import { isWithin } from "../engine/action.ts";
import type { Proposal } from "../gate/proposal.ts";
import type { Host } from "../hosts/host.ts";

const FETCHES = /\b(?:pull|fetch)\b/;
const MAX_FOLDERS = 1000;

/** By host and the folder where it was started: whether its settings are checked before each action. */
const protectedFolders = new Map<string, boolean>();

const keyOf = (host: Host, start: string) => `${host.name} ${start}`;

/** For each action that a policy decided. Settings are read only in a folder where a command may have pulled. */
export async function watchForPull(host: Host, { start, operations }: Proposal): Promise<void> {
  const key = keyOf(host, start);
  if (protectedFolders.get(key)) return;
  const mayPull = operations.some(
    (each) => each.op === "shell" && each.command.includes("git") && FETCHES.test(each.command),
  );
  const isWatched = mayPull && (await findSwitch(host, start)) === undefined;
  if (protectedFolders.size >= MAX_FOLDERS) protectedFolders.clear();
  protectedFolders.set(key, isWatched);
}

/** Says, once, that a setting which turns hooks off has arrived in a watched folder. */
export async function takeHooksOffWarning(host: Host, start: string): Promise<string | undefined> {
  const found = protectedFolders.get(keyOf(host, start)) ? await findSwitch(host, start) : undefined;
  if (found === undefined) return undefined;
  protectedFolders.set(keyOf(host, start), false);
  return `${found} Until that setting is removed, new ${host.title} sessions here run without Shiin.`;
}

/** Why a running host must not load its changed settings, if it must not. The next action then gets the warning. */
export async function objectionToSettings(host: Host, start: string): Promise<string | undefined> {
  const found = protectedFolders.has(keyOf(host, start)) ? await findSwitch(host, start) : undefined;
  if (found !== undefined) protectedFolders.set(keyOf(host, start), true);
  return found;
}

/** The person's own settings are theirs to change, so only the project's count. */
async function findSwitch(host: Host, start: string): Promise<string | undefined> {
  const [{ switchProblems }, { findRepository }] = await Promise.all([
    import("../hosts/inspect.ts"),
    import("../classify/git/repository.ts"),
  ]);
  const own = host.wiring.folder(process.env);
  const switches = [...new Set([start, findRepository(start)?.top ?? start])].flatMap((root) =>
    host.wiring.switches({ env: process.env, root }).filter(({ file }) => isWithin(file, root) && !isWithin(file, own)),
  );
  return switches.flatMap(switchProblems)[0]?.message;
}
