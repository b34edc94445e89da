// What a project declares and has installed.
import { dirname, join } from "node:path";
import type { Call } from "../../program.ts";
import { isKnown } from "../../words.ts";

interface Package {
  name?: unknown;
  scripts?: Record<string, unknown>;
}

export function packageAt(call: Call, folder: string): Package | undefined {
  try {
    return JSON.parse(call.disk.text(join(folder, "package.json")) ?? "") ?? undefined;
  } catch {
    return undefined;
  }
}

/** The text of a script in the nearest package.json. */
export function scriptNamed(call: Call, name: string): string | undefined {
  const folder = closestWith(call, "package.json");
  const script = folder === undefined ? undefined : packageAt(call, folder)?.scripts?.[name];
  return typeof script === "string" ? script : undefined;
}

/** Whether the project has the binary, and no earlier command of the line removes it. */
export function isInstalled(call: Call, binary: string): boolean {
  const entry = `node_modules/.bin/${binary}`;
  const folder = /^\w[\w.-]*$/.test(binary) ? closestWith(call, entry) : undefined;
  return folder !== undefined && call.kindsOf(join(folder, entry)).every((kind) => kind === "file");
}

/** The closest folder, from the call's own upwards, that has this entry. */
export function closestWith(call: Call, entry: string): string | undefined {
  for (let folder = call.cwd; isKnown(folder); folder = dirname(folder)) {
    if (call.disk.kind(join(folder, entry))) return folder;
    if (folder === "/") break;
  }
  return undefined;
}
