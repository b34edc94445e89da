import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { attempt } from "../base/disk.ts";
import { isRemade } from "../workspace/remade.ts";
import { kindAt } from "./scan.ts";

const USUAL_NAMES = ["dist", "build", "target", "out", "coverage", ".cache"];

/**
 * Under a task's scope the top of the workspace is read-only, so a build could not make its output folder there.
 * This makes those that the project is known to remake, and gives the ones that it made.
 */
export function makeBuildFolders(root: string): string[] {
  const missing = USUAL_NAMES.map((name) => join(root, name)).filter((path) => !kindAt(path) && isRemade(path));
  return missing.filter((path) => attempt(() => mkdirSync(path) ?? true));
}
