// The operations that need no shell.
import { isAbsolute, relative, resolve } from "node:path";
import type { Effect } from "../engine/action.ts";
import type { Analysis } from "./analysis.ts";
import { diffOf } from "./edit.ts";
import { expandShellBraces } from "./files/braces.ts";
import { AMENDS, Files } from "./files/files.ts";
import { glob } from "./files/glob.ts";
import { searchFilter } from "./files/ignore.ts";
import { MOVE, transfer } from "./files/transfer.ts";
import { hasWildcard } from "./files/wildcard.ts";
import { connectEffect, fetchEffect, pathOfFileUrl } from "./network.ts";
import type { Operation } from "./operation.ts";
import { applyPatch } from "./patch.ts";
import { classifySql } from "./sql/classify.ts";
import type { Steps } from "./steps.ts";
import { signalUnsaved } from "./unsaved.ts";
import { isExact, UNKNOWN } from "./words.ts";

export type DirectOperation = Exclude<Operation, { op: "shell" | "exec" | "given" }>;

function opaque(actionType: string, why: string): Effect {
  return { kind: "unknown", value: why, confidence: "opaque", action_type: actionType, note: why };
}

/** Reports file effects that belong to no shell command. */
export function filesOfOperation(analysis: Analysis, cwd: string, actionType: string): Files {
  const { withoutCommand } = analysis.collector;
  return new Files(analysis, withoutCommand, cwd, () => withoutCommand.add(opaque(actionType, "A path is not valid.")));
}

/** A path as a host may take it: some resolve `..` before links and some after, so where that matters both count. */
export function readingsOf(files: Files, path: string): string[] {
  if (path.includes("\0") || !isExact(path)) return [UNKNOWN];
  const word = path.replace(/^~(?=\/|$)/, () => files.analysis.places.home) || ".";
  const [spot] = files.peek(word);
  if (!spot || !word.includes("..")) return [word];
  return files.peek(spot.spelt)[0]?.path === spot.path ? [word] : [word, spot.spelt];
}

export function* perform(analysis: Analysis, cwd: string, operation: DirectOperation): Steps {
  const add = (effect: Effect) => analysis.collector.withoutCommand.add(effect);
  const reads = ["read", "list", "search", "fetch"].includes(operation.op);
  const files = filesOfOperation(analysis, cwd, reads ? "fs.read" : "fs.write");
  switch (operation.op) {
    case "move":
      for (const from of readingsOf(files, operation.from)) {
        for (const to of readingsOf(files, operation.to)) yield* transfer(files, from, to, MOVE);
      }
      break;
    case "patch":
      if (!(yield* applyPatch(files, operation.text))) add(opaque("fs.write", "The patch names no file."));
      break;
    case "fetch": {
      const path = pathOfFileUrl(operation.url);
      if (path) yield* files.read(path);
      else add(fetchEffect(operation.url.trim(), operation.method));
      break;
    }
    case "connect":
      add({
        ...connectEffect(operation.host),
        ...(operation.registry && { registry: true }),
        ...(operation.ownServer && { ownServer: true }),
      });
      break;
    case "sql":
      classifySql(operation.text).forEach(add);
      break;
    case "internal":
      add({ kind: "internal", value: operation.name, confidence: "exact", action_type: "agent.internal" });
      break;
    case "tool": {
      const { actionType, digest, described, signals } = operation;
      const confidence = described ? "exact" : "opaque";
      add({ kind: "tool", value: digest, confidence, action_type: actionType, ...(signals?.length && { signals }) });
      break;
    }
    case "unknown":
      add(opaque(operation.actionType, operation.why));
      break;
    default:
      for (const path of readingsOf(files, operation.path)) yield* performOn(files, path, operation);
  }
}

function* performOn(files: Files, path: string, operation: Extract<Operation, { path: string }>): Steps {
  const { effects } = files.analysis.collector;
  const before = effects.length;
  if (operation.op === "read" || (operation.op === "write" && operation.edit)) yield* files.read(path);
  if (operation.op === "write") yield* write(files, path, operation);
  if (operation.op === "mkdir") yield* files.mkdir(path);
  if (operation.op === "list") yield* list(files, path, operation.pattern);
  if (operation.op === "search") yield* search(files, path, operation);
  if (operation.op === "delete") {
    yield* files.delete(path, {});
    if (files.peek(path, false)[0]?.kind === "folder") yield* signalUnsaved(files);
  }
  if (effects.length > before || before > 0) return;
  // A harmless device has no effect in a shell line, but an action needs one.
  for (const spot of files.peek(path)) files.report(operation.op === "write" ? "fs.write" : "fs.read", spot);
}

function* write(files: Files, path: string, { content, edit, replaced }: Extract<Operation, { op: "write" }>): Steps {
  // With nothing to replace, hosts make a new file.
  if (!replaced) return yield* files.write(path, content, edit ? AMENDS : {});
  yield* files.write(path, undefined, AMENDS);
  for (const spot of files.peek(path)) files.wrote(spot, diffOf(replaced, content ?? ""), true);
}

/** Lists the folder where the pattern's fixed start leads, or every match's folder if the pattern climbs later on. */
function* list(files: Files, path: string, pattern: string | undefined): Steps {
  if (pattern === undefined) return yield* files.list(path);
  for (const choice of expandShellBraces(pattern) ?? [UNKNOWN]) {
    const segments = (readingsOf(files, choice)[0] ?? "").split("/");
    const first = segments.findIndex(hasWildcard);
    const fixed = segments.slice(0, first < 0 ? undefined : first).join("/");
    const within = (rest: string) => (segments[0] === "" ? rest || "/" : `${path}/${rest}`);
    yield* files.list(within(fixed));
    if (first < 0 || !segments.slice(first).includes("..")) continue;
    const { words } = yield* glob(files.analysis, files.peek(path)[0]?.path ?? "/", segments.slice(0, -1).join("/"));
    for (const word of words) yield* files.list(within(word));
  }
}

function* search(files: Files, path: string, operation: Extract<Operation, { op: "search" }>): Steps {
  const root = files.peek(path)[0];
  if (root?.kind !== "folder") return yield* files.read(path);
  // Hosts differ in where they start ripgrep, and so in what a glob with a slash is anchored to.
  const starts = ["", relative(files.cwd, root.spelt), isAbsolute(path) ? resolve(path) : path];
  const prefixes = [...new Set(starts.map((start) => start && `${start}/`))];
  const admits = searchFilter(files.analysis.view, root.path, prefixes, {
    globs: operation.globs?.map((pattern) => ({ pattern })),
    types: operation.type ? [operation.type] : [],
    hidden: operation.hidden,
    ignored: operation.ignored,
    ownIgnoreFile: ".rgignore",
  });
  yield* files.read(path, { admits });
}
