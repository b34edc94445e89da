// What a line would find inside the sandbox, for `shiin explain`. It walks the disk as a launch does, and changes nothing.
import { dirname } from "node:path";
import type { Access } from "../confine/access.ts";
import { variablesFor } from "../confine/environment.ts";
import { Regions } from "../confine/mounts.ts";
import { kindAt } from "../confine/scan.ts";
import type { Environment } from "../confine/toolchains.ts";
import { SYSTEM_FOLDERS } from "../confine/tools/locations.ts";
import { SandboxView } from "../confine/view.ts";
import { type Action, isWithin } from "../engine/action.ts";
import { addressOf, matchesType } from "../engine/patterns/names.ts";
import { type CompiledRule, restricts } from "../engine/selectors.ts";
import { DOCUMENT_FORMAT } from "../extensions/documents.ts";
import type { Containment } from "../gate/classify.ts";
import type { Context } from "../gate/context.ts";
import { neighbourLoader } from "../gate/neighbours.ts";
import { Policies } from "../policy/load.ts";

/** Paths are absolute. Each folder stands for all that is under it, less what another list names. */
export interface ProfileReport {
  writable: string[];
  read_only: string[];
  /** Everything that no list names is hidden too. */
  hidden: string[];
  masked: string[];
  /** Writable inside, where what is written goes to a folder of Shiin's own for this project. */
  private: string[];
  /** Host patterns. `restricted` ones are denied or held even where an `open` one matches. */
  network: { open: string[]; restricted: string[] };
  /** Of the environment that was given. */
  dropped_variables: string[];
}

export async function reportProfile(
  { profile, openings }: Containment & { kind: "inside" },
  action: Action,
  { store, machine, policies }: Context,
  env: Environment,
): Promise<ProfileReport> {
  const { places } = profile;
  const loadNeighbour = neighbourLoader(() => store, new Policies(DOCUMENT_FORMAT), machine);
  const view = new SandboxView(profile, env, () => false, loadNeighbour);
  await view.catchUp(true).finally(() => view.scan.close());
  const regions = new Regions([...view.scan.entries].filter(([, { kind }]) => kind === "file" || kind === "folder"));
  for (const { path, access } of openings) {
    const now = regions.accessTo(path);
    if (now !== "write" && now !== access) regions.set(path, { kind: kindAt(path) ?? "file", access });
  }

  const differing = [...regions].filter(([path, { access }]) => access !== regions.accessTo(dirname(path)));
  const having = (wanted: Access, kinds = ["file", "folder", "link"]) =>
    differing
      .flatMap(([path, { access, kind }]) => (access === wanted && kinds.includes(kind) ? path : []))
      .sort((a, b) => Number(isWithin(b, places.root)) - Number(isWithin(a, places.root)) || (a < b ? -1 : 1));
  const isClosed = (path: string) => regions.accessTo(path) === "none";
  const caches = [...places.temp.filter(isClosed), ...view.toolchains.caches.map(({ path }) => path)].filter(
    (path) => regions.accessTo(path) === "read" || (isClosed(path) && isClosed(dirname(path))),
  );
  const { rules, snapshot } = policies.trusted;
  const named = action.effects.flatMap(({ host, port }) => (host === undefined ? [] : addressOf(host, port)));
  return {
    writable: having("write"),
    read_only: having("read").filter((path) => !caches.includes(path)),
    hidden: [...new Set([...[places.home].filter(isClosed), places.state, ...having("none", ["folder"])])],
    masked: having("none", ["file"]),
    private: caches.filter((path) => !caches.some((other) => other !== path && isWithin(path, other))),
    network: {
      open: [...new Set([...named, ...hostsOf(rules, action, false)])],
      restricted: [...new Set(hostsOf(rules, action, true))],
    },
    dropped_variables: variablesFor(env, 0, snapshot.confine?.variables ?? []).dropped.sort(),
  };
}

export function isSystemPath(path: string): boolean {
  return SYSTEM_FOLDERS.some((folder) => isWithin(path, folder));
}

/** A connection from inside has no command and no path, so a rule that selects on either never matches one. */
function hostsOf(rules: readonly CompiledRule[], { agent, session, task }: Action, restricting: boolean): string[] {
  const takes = (list: string[] | undefined, value: string | null) =>
    !list?.length || list.some((pattern) => value !== null && matchesType(pattern, value));
  return rules
    .filter((rule) => restricts(rule) === restricting && !rule.commands?.length && !rule.resources?.length)
    .filter((rule) => takes(rule.action_types, "net.connect") && takes(rule.agents, agent.id))
    .filter((rule) => takes(rule.sessions, session) && takes(rule.tasks, task))
    .flatMap(({ hosts }) => (hosts?.length ? hosts : "*"));
}
