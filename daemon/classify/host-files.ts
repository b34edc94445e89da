// The files of coding agents: those from which a host runs commands, its credentials, and where links put them.
import { type Disk, settledStampOf } from "../base/disk.ts";
import { hostFacts } from "../base/host-facts.ts";
import { Recent } from "../base/recent.ts";
import type { Work } from "../base/slices.ts";
import { type Effect, isChange, isWithin, type Places } from "../engine/action.ts";
import { indexOf, type PathIndex } from "../engine/patterns/paths.ts";
import { addSignal } from "./collector.ts";
import { childOf, View } from "./files/view.ts";

const EFFECTS_PER_STEP = 512;
const REMEMBERED_FOLDERS = 256;

/** A glob that stands for one file or folder: its anchor, its name, and the first entry on the way there. */
const FIXED_NAME = /^(~|\*\*)\/(([^*{/]+)[^*{]*?)(?:\/\*\*)?$/;

type Indexes = Record<"commandFiles" | "commandFolders" | "credentials" | "configuration", PathIndex<true>>;

let indexes: Indexes | undefined;
const presentByGlobs = new WeakMap<string[], Recent<{ stamp: string | undefined; paths: string[] }>>();

function hostIndexes(): Indexes {
  if (indexes) return indexes;
  const { settings, settingsFolders, commandFiles, credentials } = hostFacts();
  const commandFolders = commandFiles.flatMap((glob) => /^(?:~|\*\*)\/[^/*]+(?=\/[^*])/.exec(glob) ?? []);
  // `.github` also holds workflows and templates, which linters and formatters are pointed at.
  const ownFolders = settingsFolders.filter((glob) => glob !== "**/.github");
  indexes = {
    commandFiles: indexOf(commandFiles),
    commandFolders: indexOf(commandFolders),
    credentials: indexOf(credentials),
    configuration: indexOf([...settings, ...commandFiles, ...ownFolders.flatMap((glob) => [glob, `${glob}/*`])]),
  };
  return indexes;
}

/** Whether a file written at or in this path could change a host's settings, or what it runs. */
export function mayConfigureHost(path: string, places: Places): boolean {
  return hostIndexes().configuration.matchCaseless(path, places).length > 0;
}

/** Raises `host_commands` on changes to what a host runs, and `secret_path` on any use of its credentials. */
export function* signalHostFiles(effects: Effect[], places: Places, disk: Disk): Work<void> {
  const { commandFiles, commandFolders, credentials } = hostIndexes();
  let linked: string[] | undefined;
  const changesCommands = (effect: Effect) => {
    if (matches(commandFiles, effect, places)) return true;
    // A folder that is put in place whole brings whatever it holds.
    const isPlaced = effect.tree && effect.action_type !== "fs.delete";
    if (isPlaced && matches(commandFolders, effect, places)) return true;
    linked ??= linkedTargets(hostFacts().commandFiles, places, disk);
    return linked.some((target) => isWithin(effect.value, target) || (isPlaced && isWithin(target, effect.value)));
  };
  for (const [index, effect] of effects.entries()) {
    if (index % EFFECTS_PER_STEP === EFFECTS_PER_STEP - 1) yield;
    if (effect.kind !== "path" || effect.action_type === "fs.list") continue;
    if (matches(credentials, effect, places)) addSignal(effect, "secret_path");
    if (isChange(effect) && !isInert(effect) && changesCommands(effect)) addSignal(effect, "host_commands");
  }
}

/** No host is started inside a dependency, and a folder that goes as a whole takes its host's files with it. */
function isInert({ value, spelt = value, swept, action_type }: Effect): boolean {
  return (value === spelt && value.includes("/node_modules/")) || (swept === true && action_type === "fs.delete");
}

function matches(index: PathIndex<true>, { value, spelt, caseless }: Effect, places: Places): boolean {
  const has = (path: string) => index[caseless ? "matchCaseless" : "match"](path, places).length > 0;
  return has(value) || (spelt !== undefined && has(spelt));
}

/**
 * Where the files with a fixed name really are, or would be created, when a symlink leads elsewhere, as dotfile
 * managers arrange. Without this, such a file could be changed under its other name.
 */
export function linkedTargets(globs: string[], { root, home }: Places, disk: Disk): string[] {
  const view = new View(disk);
  return [...namesPresent(globs, home, true, view), ...namesPresent(globs, root, false, view)]
    .flatMap((path) => view.resolve(path, true))
    .flatMap(({ path, spelt }) => (path === spelt ? [] : [path]));
}

/** The paths of those fixed names whose first entry the folder has. Every action asks, and the answer rarely changes. */
function namesPresent(globs: string[], folder: string, isHome: boolean, view: View): string[] {
  const remembered = presentByGlobs.get(globs) ?? new Recent(REMEMBERED_FOLDERS);
  presentByGlobs.set(globs, remembered);
  const [key, stamp] = [`${+isHome}${folder}`, settledStampOf(folder)];
  const known = remembered.get(key);
  if (stamp !== undefined && known?.stamp === stamp) return known.paths;
  const paths = globs.flatMap((glob) => {
    const [, anchor, name, entry] = FIXED_NAME.exec(glob) ?? [];
    const isPresent = name && entry && (isHome || anchor === "**") && view.now(childOf(folder, entry)).kind;
    return isPresent ? childOf(folder, name) : [];
  });
  return remembered.set(key, { stamp, paths }).paths;
}
