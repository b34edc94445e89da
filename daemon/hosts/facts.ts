// Collects the hosts' facts for the build. base/host-facts.ts reads them back.
import { join, relative } from "node:path";
import { braceExpand } from "minimatch";
import type { HostFacts, HostPaths } from "../base/host-facts.ts";
import type { Host } from "./host.ts";

const MACHINE = { env: { HOME: "/home" }, root: "/project" };

export function collectHostFacts(hosts: readonly Host[]): HostFacts {
  const globs = (kind: keyof HostPaths) =>
    hosts.flatMap(({ paths }) => paths[kind]).flatMap((glob) => braceExpand(glob));
  const named = [...globs("settings"), ...hosts.flatMap(wiredFiles)];
  const settings = distinct(named).filter((glob) => !glob.startsWith("~/") || !named.includes(`**${glob.slice(1)}`));
  const switches = hosts.flatMap(({ wiring }) => wiring.switches(MACHINE));
  return {
    names: hosts.map(({ name }) => name),
    launches: hosts.map(({ launch }) => launch),
    settings,
    settingsFolders: distinct(settings.flatMap(foldersTo)),
    commandFiles: distinct(globs("commandFiles")),
    credentials: distinct(globs("credentials")),
    notes: distinct(globs("notes")),
    library: distinct(globs("library")),
    projectSwitches: distinct(
      switches
        .filter(({ file }) => file.startsWith(`${MACHINE.root}/`))
        .map((each) => ({ ...each, file: relative(MACHINE.root, each.file) })),
    ),
  };
}

/** The hook file, and each file of the home folder or a project that has a switch, whether or not `paths` lists them. */
function wiredFiles({ wiring }: Host): string[] {
  const files = [join(wiring.folder(MACHINE.env), wiring.file), ...wiring.switches(MACHINE).map(({ file }) => file)];
  const anchors = Object.entries({ "~": MACHINE.env.HOME, "**": MACHINE.root });
  return files.flatMap((file) =>
    anchors.flatMap(([anchor, folder]) => (file.startsWith(`${folder}/`) ? anchor + file.slice(folder.length) : [])),
  );
}

/** The folders between a glob's anchor and its last name. An absolute glob has none. */
function foldersTo(glob: string): string[] {
  const [anchor, ...names] = glob.replace(/\/\*\*$/, "").split("/");
  return anchor ? names.slice(1).map((_, depth) => [anchor, ...names.slice(0, depth + 1)].join("/")) : [];
}

function distinct<T>(values: T[]): T[] {
  return [...new Map(values.map((value) => [JSON.stringify(value), value])).values()];
}
