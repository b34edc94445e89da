// What the text of a profile's patterns says about the disk: where a scan must begin, and which names it must judge.
import { braceExpand } from "minimatch";
import type { Places } from "../engine/action.ts";
import { MIGRATION_NAMES } from "../engine/migrations.ts";
import { matchesType } from "../engine/patterns/names.ts";
import { GLOB_MAGIC, splitGlob, WORKTREES } from "../engine/patterns/paths.ts";
import { SECRET_GLOBS } from "../engine/secrets.ts";
import { type CompiledRule, restricts } from "../engine/selectors.ts";
import { ACCESS_TYPES } from "./access.ts";
import { type ProfileInput, pathGrantsOf } from "./profile-input.ts";

export function allowingStartsOf(input: ProfileInput): string[] {
  const isGeneral = (rule: CompiledRule) => !restricts(rule) && !rule.commands && !rule.hosts;
  const globs = [
    ...input.policies.flatMap(({ rules }) => rules.filter(isGeneral).flatMap(pathGlobsOf)),
    ...pathGrantsOf(input).map(({ scope }) => (scope.resource === "*" ? "/**" : scope.resource)),
  ];
  return stemsOf(["./", ...globs, ...(input.task?.scope?.paths ?? [])], input.places);
}

export function hidingStartsOf({ policies, places, hostFiles }: ProfileInput): string[] {
  const limits = policies.flatMap(({ documents }) => documents?.limits ?? []);
  const globs = [
    ...policies.flatMap(({ rules }) => rules.filter(hides).flatMap(({ resources = [] }) => resources)),
    ...limits.flatMap(({ forbidden }) => forbidden?.paths ?? []),
    ...SECRET_GLOBS,
    ...hostFiles.credentials,
  ];
  const linked = (places.links ?? []).filter(({ system }) => !system).map(({ target }) => target);
  return [...new Set([...stemsOf(globs, places), ...linked])];
}

/** The names of the hidden folders on the way to something guarded. */
export function guardedFoldersOf({ policies, hostFiles }: ProfileInput): string[] {
  const restricted = policies.flatMap(({ rules }) =>
    rules.filter(restricts).flatMap(({ resources = [] }) => resources),
  );
  const ways = [...restricted, ...hostFiles.commands]
    .flatMap((glob) => braceExpand(glob))
    .flatMap((glob) => splitGlob(glob).segments.slice(0, -1));
  return ways.filter((name) => name.startsWith("."));
}

/** The last name that each pattern spells, and the names of the places that patterns are anchored to. */
export function spelledNamesOf(input: ProfileInput): string[] {
  const { policies, places, task, hostFiles } = input;
  const limits = policies.flatMap(({ documents }) => documents?.limits ?? []);
  const globs = [
    ...policies.flatMap(({ rules }) => rules.flatMap(({ resources = [], except = [] }) => [...resources, ...except])),
    ...limits
      .flatMap(({ forbidden, allowed }) => [forbidden?.paths, forbidden?.except, allowed?.read, allowed?.write])
      .flat(),
    ...pathGrantsOf(input).map(({ scope }) => scope.resource),
    ...(task?.scope?.paths ?? []),
    ...hostFiles.commands,
    ...hostFiles.credentials,
    ...SECRET_GLOBS,
  ].filter((glob) => glob !== undefined);
  const last = globs
    .flatMap((glob) => braceExpand(glob))
    .flatMap((glob) => splitGlob(glob).segments.findLast((each) => each !== "**") ?? []);
  const { root, home, temp, state, install, guarded = [], links = [], worktrees = [] } = places;
  const paths = [root, home, ...temp, state, install, ...worktrees, ...guarded, ...links.map(({ target }) => target)];
  return [
    ...new Set([
      ...last,
      ...paths
        .flatMap((path) => path.split("/"))
        .filter(Boolean)
        .map(escapeName),
      "node_modules",
      ...MIGRATION_NAMES,
    ]),
  ];
}

/** A pattern for a name, in which each character that a glob would act on stands for any. */
export function escapeName(name: string): string {
  return name.replace(/[*?[\]\\{}]/g, "?");
}

function stemsOf(globs: string[], places: Places): string[] {
  const { root, home, temp, state, install, worktrees = [] } = places;
  const anchors: Record<string, string[]> = {
    "./": [root],
    "~/": [home],
    [WORKTREES]: worktrees,
    "$TMPDIR/": temp,
    "$SHIIN_HOME/": [state],
    "$SHIIN_INSTALL/": [install],
    "/": [""],
  };
  const stems = globs
    .flatMap((glob) => braceExpand(glob))
    .flatMap((glob) => {
      const { start, segments } = splitGlob(glob);
      const magic = segments.findIndex((segment) => GLOB_MAGIC.test(segment));
      const literal = magic < 0 ? segments : segments.slice(0, magic);
      return (anchors[start] ?? []).map((anchor) => [anchor, ...literal].join("/") || "/");
    });
  return [...new Set(stems)];
}

/** A rule about files that names none is about all of them. */
function pathGlobsOf({ resources, action_types: types = ["*"] }: CompiledRule): string[] {
  return resources ?? (types.some((type) => /^(fs\.|\*)/.test(type)) ? ["/**"] : []);
}

export function hides(rule: CompiledRule): boolean {
  const { action_types: patterns = ["*"] } = rule;
  return (
    restricts(rule) &&
    [...ACCESS_TYPES.read, "shell.exec"].some((type) => patterns.some((each) => matchesType(each, type)))
  );
}
