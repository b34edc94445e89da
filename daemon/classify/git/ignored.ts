// Whether git ignores a path, from files alone. The user's own ignore file is not read.
import { join, relative } from "node:path";
import ignore from "ignore";
import type { Disk } from "../../base/disk.ts";

/** Whether an ignore file between `top` and the path leaves it out. A final slash says that it is a folder. */
export function isIgnored(path: string, top: string, disk: Disk): boolean {
  const names = relative(top, path).split("/");
  if (names[0] === "" || names[0] === "..") return false;
  return names.some((_, depth) => {
    const folder = join(top, ...names.slice(0, depth));
    const rules = [".git/info/exclude", ".gitignore"].map((name) => disk.text(join(folder, name)) ?? "");
    const rest = names.slice(depth).join("/") + (path.endsWith("/") ? "/" : "");
    return ignore({ allowRelativePaths: true }).add(rules.join("\n")).ignores(rest);
  });
}
