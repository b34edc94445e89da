// Copies, moves and links: what they read, and what lands where.

import { basename } from "node:path";
import { UNDECODABLE } from "../../base/paths.ts";
import { checkoutOf, isWithin } from "../../engine/action.ts";
import { ENV_FILE, isEnvTemplate } from "../secrets/env-files.ts";
import type { Steps } from "../steps.ts";
import { NUMBER, unmarked } from "../words.ts";
import type { Files, Marks } from "./files.ts";
import { childOf, type PathEntry, type ResolvedPath } from "./view.ts";

export interface Transfer {
  /** A hard link lets the source be changed under another name, so it counts as a write of the source. */
  how: "copy" | "move" | "hard link";
  /** Whether a folder goes with all under it. */
  deep: boolean;
  /** Which links stand for what they lead to. The others arrive as links. */
  follow: "none" | "named" | "all";
  /** What is at the destination is replaced, not written through. */
  replaces?: boolean;
}

export const MOVE: Transfer = { how: "move", deep: true, follow: "none", replaces: true };
export const COPY: Transfer = { how: "copy", deep: true, follow: "named" };

const HIDDEN_FOLDER = /\/\.[^/]+(?:\/[^/]+)?$/;

interface Load {
  relative: string;
  source: ResolvedPath;
}

/** `to` is the new name itself. */
export function* transfer(files: Files, from: string, to: string, options: Transfer): Steps {
  if (options.how === "copy" && !options.deep && files.peek(from).every((spot) => spot.kind === "other")) {
    yield* files.read(from);
    return yield* files.write(to);
  }
  if (options.how === "copy" && options.deep && files.analysis.isConfined) {
    const sources = yield* files.locate(from, options.follow !== "none");
    if (sources.length > 0 && sources.every(({ kind }) => kind === "folder"))
      return yield* copyInSandbox(files, sources, to);
  }
  const loads: Load[] = [];
  for (const source of yield* files.locate(from, options.follow !== "none")) {
    loads.push({ relative: "", source });
    // Such a copy goes on to copy some of what it has made.
    const isInward =
      options.deep && source.kind === "folder" && files.peek(to).some(({ path }) => isWithin(path, source.path));
    if (isInward && options.how !== "move") files.unknown("it copies a folder into itself");
    const sweep = options.deep ? { follow: options.follow === "all" } : undefined;
    yield* files.below(source, sweep, ({ relative }, inner) => loads.push({ relative, source: inner }));
  }
  const isSkipped = (relative: string) => relative !== "" && files.analysis.budget.mustSkipFound();
  for (const load of loads) if (!isSkipped(load.relative)) yield leave(files, load, options);
  for (const { relative, source } of loads) {
    if ((source.kind === "folder" && !options.deep) || isSkipped(relative)) continue;
    yield* land(files, relative ? `${to}/${relative}` : to, source, options, relative ? { swept: true } : {});
  }
}

/** The copy meets masks, and read-only mounts where it may not write, so the folder is not walked. */
function* copyInSandbox(files: Files, sources: ResolvedPath[], to: string): Steps {
  for (const source of sources) files.report("fs.read", source, { deep: true });
  for (const spot of yield* files.locate(to, true)) {
    files.reportWrite(spot, { deep: true });
    if (!spot.kind) files.analysis.view.make(spot.path, { kind: "folder" });
  }
}

function leave(files: Files, { relative, source }: Load, { how }: Transfer): undefined {
  const marks: Marks = relative ? { swept: true } : {};
  if (!relative || source.kind !== "folder") files.report("fs.read", source, marks);
  if (how === "hard link" && source.kind !== "folder") files.report("fs.write", source, marks);
  if (how !== "move") return;
  if (!relative && source.kind !== "file") marks.tree = true;
  files.report("fs.move", source, marks);
  files.report("fs.delete", source, marks);
  files.analysis.view.remove(source.path);
  if (!relative && source.kind === "folder") files.analysis.view.moveFolder(source.path);
}

function* land(files: Files, to: string, source: ResolvedPath, options: Transfer, marks: Marks): Steps {
  const { view } = files.analysis;
  const { kind = "file" } = source;
  const isWhole = kind === "link" || (options.how === "move" && source.kind !== "file" && !marks.swept);
  const arrivals: PathEntry[] =
    kind === "link" ? view.entries(source.path).filter((entry) => entry.target) : [{ kind }];
  const spots = yield* files.locate(to, false);
  const followed = spots.some((spot) => spot.kind === "link") && !options.replaces && kind !== "link";
  if (followed) spots.push(...files.peek(to));
  for (const spot of spots) {
    if (spot.path === "/dev/null" && options.how === "copy" && !options.replaces && kind === "file") continue;
    const merges = kind === "folder" && options.how !== "move" && view.now(spot.path).kind === "folder";
    if (options.how === "copy" && isFromTemplate(files, source, spot))
      files.reportWrite(spot, { ...marks, newEnvFile: true });
    else if (!merges) files.reportWrite(spot, isWhole ? { ...marks, tree: true } : marks);
    for (const entry of arrivals) view.make(spot.path, entry);
  }
}

/** As in `cp .env.example .env`, where there is no `.env` yet. */
function isFromTemplate({ analysis: { view, places } }: Files, source: ResolvedPath, to: ResolvedPath): boolean {
  const [from, name] = [basename(source.path), basename(to.path)];
  const isInProject = [source, to].every(({ path }) => checkoutOf(path, places) !== undefined);
  const isTemplate = source.kind === "file" && isEnvTemplate(from);
  return ENV_FILE.test(name) && isTemplate && isInProject && !view.now(to.path).kind;
}

/** Makes `name` a symbolic link that holds `target`. */
export function* symlink(files: Files, target: string, name: string): Steps {
  for (const spot of yield* files.locate(name, false)) {
    const folder = spot.path.slice(0, spot.path.lastIndexOf("/")) || "/";
    const source = target.startsWith("/") ? target : childOf(folder, target);
    yield* files.read(source);
    files.reportWrite(spot, { tree: true });
    // Settings live at the top of hidden folders, and a link makes files appear there without writing them.
    for (const from of HIDDEN_FOLDER.test(spot.path) ? files.peek(source) : []) {
      yield* files.below(from, { maxDepth: 2, follow: true }, ({ relative, kind }) => {
        const path = childOf(spot.path, relative);
        files.report("fs.create", { ...spot, path, spelt: path, kind }, { swept: true });
      });
    }
    // A path through a link to somewhere unknown cannot be resolved.
    const known = unmarked(target.replaceAll(NUMBER, "0"), UNDECODABLE);
    files.analysis.view.make(spot.path, { kind: "link", target: known });
  }
}
