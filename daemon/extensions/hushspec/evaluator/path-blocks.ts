// forbidden_paths, path_allowlist, and the paths that secret_patterns skips.

import { isWithin } from "../../../engine/action.ts";
import { trueNamesOf } from "../../../engine/patterns/spellings.ts";
import { compileGlobs, memoized, normalizePath } from "./matching.ts";
import type { Rules } from "./rules.ts";
import { allowRuling, type BlockRulings, type Derivation, denyRuling, type Subject } from "./ruling.ts";

/** Appended to a folder, it names a file that only a pattern for everything in that folder matches. */
export const ANY_CHILD = "/\0";

export function* forbiddenPaths(block: Rules["forbidden_paths"], subject: Subject): BlockRulings {
  const { derived } = subject;
  const path = pathOf(subject);
  const excepted = (name: string) => matches(block.exceptions, name, derived);
  const forbidden = (name: string) => matches(block.patterns, name, derived) && !excepted(name);
  const holdsForbidden = () =>
    forbidden(path + ANY_CHILD) ||
    (derived?.folder === "whole" &&
      !excepted(path + ANY_CHILD + ANY_CHILD) &&
      trueNamesOf(path, derived.places).some((name) =>
        block.patterns.some((glob) => isBelow(glob, name, derived.places)),
      ));
  if (forbidden(path) || (derived?.folder && holdsForbidden())) {
    yield denyRuling("rules.forbidden_paths.patterns", "path matched a forbidden pattern");
  }
  if (excepted(path)) yield allowRuling("rules.forbidden_paths.exceptions", "path matched an exception");
  yield allowRuling(undefined, "path did not match any forbidden pattern");
}

export function* pathAllowlist(block: Rules["path_allowlist"], subject: Subject): BlockRulings {
  const { type, derived } = subject;
  const path = pathOf(subject);
  const changes = type === "patch_apply" && block.patch.length > 0 ? block.patch : block.write;
  const globs = type === "file_read" ? block.read : changes;
  const isFolder = derived && (derived.folder || path === derived.places.root);
  yield matches(globs, path, derived) || (isFolder && matches(globs, path + ANY_CHILD + ANY_CHILD, derived))
    ? allowRuling("rules.path_allowlist", "path matched allowlist")
    : denyRuling("rules.path_allowlist", "path did not match allowlist");
}

export function isSkipped(globs: string[], subject: Subject): boolean {
  const path = pathOf(subject);
  const root = subject.derived?.places.root;
  // A project that is kept in a folder named `test` is not all tests.
  if (root !== undefined && isWithin(path, root) && matches(globs, root + ANY_CHILD)) {
    return matches(globs, path.slice(root.length + 1));
  }
  return matches(globs, path, subject.derived);
}

/** In a canonical path a backslash is part of a name, and must not be read as a way out of the folder. */
function pathOf({ target, derived }: Subject): string {
  return derived ? target.normalize("NFC") : normalizePath(target);
}

function testsOf(caseless: boolean) {
  return memoized((globs: string[]) => {
    const inHome = globs.filter((glob) => glob.startsWith("~/")).map((glob) => glob.slice(2));
    const inRoot = globs.filter(isRelative).map((glob) => glob.replace(/^\.\//, ""));
    return {
      whole: compileGlobs(globs, caseless),
      home: compileGlobs(inHome, caseless),
      root: compileGlobs(inRoot, caseless),
    };
  });
}

const [exactTests, caselessTests] = [testsOf(false), testsOf(true)];

function matches(globs: string[], path: string, derived?: Derivation): boolean {
  return trueNamesOf(path, derived?.places ?? {}).some((name) => matchesName(globs, name, derived));
}

function matchesName(globs: string[], path: string, derived?: Derivation): boolean {
  const tests = (derived?.caseless ? caselessTests : exactTests)(globs);
  const inside = (place: "root" | "home") => {
    const folder = derived?.places[place].normalize("NFC");
    return folder !== undefined && isWithin(path, folder) && tests[place](path.slice(folder.length).replace(/^\//, ""));
  };
  return tests.whole(path) || inside("root") || inside("home");
}

export function isRelative(glob: string): boolean {
  return !/^(\/|~\/|\*\*)/.test(glob);
}

/** Whether a glob spells out a place under `folder`, whatever is there now. */
function isBelow(glob: string, folder: string, { root, home }: Derivation["places"]): boolean {
  const anchored = isRelative(glob) ? `${root}/${glob.replace(/^\.\//, "")}` : glob.replace(/^~/, () => home);
  return isWithin(anchored, folder) && anchored !== folder;
}
