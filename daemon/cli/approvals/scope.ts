// From what a person types after `--scope` to a task's glob.
import { existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join, relative, resolve } from "node:path";
import { ancestorsOf, canonicalPath } from "../../base/paths.ts";
import { printable } from "../../base/text.ts";
import { isWithin } from "../../engine/action.ts";
import { escapeGlob } from "../../engine/patterns/paths.ts";
import { warn } from "../output.ts";

/** Web frameworks name files and folders so: `[id]`, `[[...slug]]`, `[id].tsx`. */
const ROUTE_NAME = /^\[{1,2}(?:\.{3})?[a-z]\w+\]{1,2}(?:\.\w+)*$/i;

/**
 * `src` means the workspace's folder of that name, with all that is in it. The part that exists is no pattern, and is
 * taken by its real path, because a scope follows no link when it is enforced.
 */
export function scopeGlob(typed: string, root: string): string {
  if (/^(\$|\*\*|!|$)/.test(typed)) return typed.replace(/\/$/, "/**");
  const path = resolve(root, typed.replace(/^~(?=\/)/, homedir));
  const known = ancestorsOf(path).find((each) => existsSync(each)) ?? "/";
  const real = canonicalPath(known);
  const rest = relative(known, path).split("/").filter(Boolean);
  const isFolder = typed.endsWith("/") || (rest.length === 0 && statSync(real).isDirectory());
  if (!isFolder && rest.length > 0 && rest.every((name) => ROUTE_NAME.test(name) || !/[*?[{]/.test(name))) {
    warn(`${printable(path)} does not exist, so --scope takes it as one file. End a new folder's name with /.`);
  }
  if (real !== known && isWithin(known, root)) {
    warn(`${printable(known)} leads through a link, so --scope takes it as ${printable(real)}.`);
  }
  const names = rest.map((name) => (ROUTE_NAME.test(name) ? escapeGlob(name) : name));
  const isInside = isWithin(real, root);
  const glob = join(escapeGlob(isInside ? relative(root, real) : real), ...names, isFolder ? "**" : "");
  return isInside ? `./${glob}` : glob;
}
