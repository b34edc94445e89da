import { type Effect, isWithin, type Link, type Places } from "../action.ts";

/** The canonical path, then its names through the system's own symlinks. Only these can satisfy what allows. */
export function trueNamesOf(path: string, { links }: Pick<Places, "links">): string[] {
  if (!links) return [path];
  return [path, ...links.flatMap((link) => (link.system ? through(link, path) : []))];
}

/** The path as the agent spelt it, and its names through symlinks that an agent could make. These can only restrict. */
export function aliasesOf({ value, spelt }: Effect, places: Places): string[] {
  const aliases = spelt === undefined ? [] : [spelt];
  if (!places.links) return aliases;
  const trueNames = trueNamesOf(value, places);
  aliases.push(...places.links.flatMap((link) => through(link, value)));
  return aliases.filter((alias) => !trueNames.includes(alias));
}

function through({ path: name, target }: Link, path: string): string[] {
  if (!isWithin(path, target)) return [];
  return [path === target ? name : name + (target === "/" ? path : path.slice(target.length))];
}
