// Each program is built as one file, and started from V8's bytecode for it. Compiling would take longer than most
// commands' work, and Node 20 has no compile cache of its own.
import { accessSync, constants, existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { cachedDataVersionTag, setFlagsFromString } from "node:v8";
import { Script } from "node:vm";
import { installedFile } from "./install.ts";

export type BundleName = "cli" | "daemon" | "hook" | "usage";

export const BUNDLES_FOLDER = installedFile("dist/bundles");

/** How much of a function V8 runs before it thinks of optimizing it. */
const USUAL_BUDGET = 66 << 10;
const START_MS = 8000;

/** The exports of a bundle. Under a version of Node that has no bytecode yet, this first writes it, if it may. */
export function loadBundle<Exports>(name: BundleName): Exports {
  const filename = `${BUNDLES_FOLDER}/${name}.cjs`;
  const module = { exports: {} };
  const script = compileBundle(name);
  delayOptimizing();
  script.runInThisContext()(module, createRequire(filename), filename, BUNDLES_FOLDER);
  return module.exports as Exports;
}

export function compileBundle(name: BundleName): Script {
  const filename = `${BUNDLES_FOLDER}/${name}.cjs`;
  const source = `(function (module, require, __filename, __dirname) {${readFileSync(filename, "utf8")}\n})`;
  // The tag stands for V8's version and flags.
  const cache = `${BUNDLES_FOLDER}/${name}.${cachedDataVersionTag()}.bytecode`;
  if (existsSync(cache)) return new Script(source, { filename, cachedData: readFileSync(cache) });
  const draft = `${cache}.${process.pid}`;
  try {
    accessSync(BUNDLES_FOLDER, constants.W_OK);
    const script = compileEagerly(source, filename);
    writeFileSync(draft, script.createCachedData(), { flush: true });
    renameSync(draft, cache);
    return script;
  } catch {
    // The installation is another user's, or its disk is full. That only makes the start slower.
    if (existsSync(draft)) rmSync(draft);
    return new Script(source, { filename });
  }
}

/** V8 would otherwise leave each function until its first call, and the bytecode would hold almost nothing. */
function compileEagerly(source: string, filename: string): Script {
  setFlagsFromString("--no-lazy");
  try {
    return new Script(source, { filename });
  } finally {
    setFlagsFromString("--lazy");
  }
}

/** Node 20 would spend half of its first seconds on optimizing code that runs only at the start. */
function delayOptimizing(): void {
  if (!process.versions.node.startsWith("20.")) return;
  setFlagsFromString(`--interrupt-budget=${10 * USUAL_BUDGET}`);
  setTimeout(() => setFlagsFromString(`--interrupt-budget=${USUAL_BUDGET}`), START_MS).unref();
}
