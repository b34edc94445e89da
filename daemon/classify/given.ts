// Keeps the effects that an outside caller listed, and adds those that classifying them finds.
import type { RequestEffect } from "../../proto/action.ts";
import type { Effect } from "../engine/action.ts";
import type { Analysis } from "./analysis.ts";
import type { Files } from "./files/files.ts";
import { connectEffect, fetchEffect, pathOfFileUrl } from "./network.ts";
import { filesOfOperation, readingsOf } from "./operations.ts";
import { classifySql } from "./sql/classify.ts";
import type { Steps } from "./steps.ts";
import { signalUnsaved } from "./unsaved.ts";

type Shell = (command: string) => Steps;

export function* complete(analysis: Analysis, actionType: string, given: RequestEffect[], shell: Shell): Steps {
  const { effects, withoutCommand } = analysis.collector;
  const listed = given.map(({ kind, value, confidence, action_type = actionType }) => ({
    kind,
    value,
    confidence,
    action_type,
  }));
  for (const effect of listed) if (effect.kind === "command") yield* completeCommand(analysis, effect, shell);
  const seen = new Map(effects.map((effect) => [keyOf(effect), effect]));
  for (const effect of listed) {
    const start = effects.length;
    analysis.budget.startCommand();
    if (effect.kind === "path" && effect.confidence !== "opaque" && isSeen(analysis, seen, effect)) continue;
    if (effect.kind === "path") yield* completePath(analysis, effect);
    else if (effect.kind === "url") yield* completeUrl(analysis, effect);
    else if (effect.kind === "host")
      withoutCommand.add({ ...connectEffect(effect.value), action_type: effect.action_type });
    else if (effect.kind === "sql") completeSql(analysis, effect);
    else if (effect.kind !== "command" && effect.kind !== "count") withoutCommand.add({ ...effect });
    if (effect.confidence === "exact") continue;
    for (const added of effects.slice(start)) if (added.confidence !== "opaque") added.confidence = effect.confidence;
    if (effect.confidence === "opaque" && effects.length === start && effect.kind !== "command")
      withoutCommand.add({ ...effect });
  }
  addCounts(analysis, listed);
}

function keyOf({ kind, action_type, value, swept, operand }: Effect): string {
  return [kind, action_type, value, swept, operand].join("\0");
}

/** Whether a command was found to have this very effect, which then stays tied to that command. */
function isSeen(analysis: Analysis, seen: Map<string, Effect>, effect: Effect): boolean {
  const isWhole = ["fs.delete", "fs.move", "fs.chmod"].includes(effect.action_type);
  return seen.has(keyOf(effect)) && !(isWhole && analysis.view.now(effect.value).kind === "folder");
}

function* completeCommand(analysis: Analysis, given: Effect, shell: Shell): Steps {
  const { commands, effects } = analysis.collector;
  const [firstCommand, firstEffect] = [commands.length, effects.length];
  yield* shell(given.value);
  if (given.confidence !== "opaque") return;
  for (const command of commands.slice(firstCommand)) {
    if (command.kind === "plain") command.kind = "tool";
    delete command.vouchable;
    command.why ??= "the caller marked it opaque";
  }
  for (const effect of effects.slice(firstEffect)) if (effect.kind === "command") effect.confidence = "opaque";
}

function* completePath(analysis: Analysis, { value, action_type }: Effect): Steps {
  const files = filesOfOperation(analysis, analysis.places.root, action_type);
  for (const path of readingsOf(files, value)) {
    const isFolder = files.peek(path, action_type === "fs.chmod")[0]?.kind === "folder";
    if (action_type === "fs.chmod") yield* files.chmod(path, {});
    else if (action_type === "fs.delete") yield* files.delete(path, {});
    else yield* keepPath(files, path, action_type);
    if (action_type === "fs.delete" && isFolder) yield* signalUnsaved(files);
  }
}

function* keepPath(files: Files, path: string, actionType: string): Steps {
  const moves = actionType === "fs.move";
  for (const spot of yield* files.locate(path, !moves)) {
    files.report(actionType, spot, moves && (spot.kind === "folder" || spot.kind === "link") ? { tree: true } : {});
    if (moves) yield* files.below(spot, {}, (_, inner) => files.report(actionType, inner, { swept: true }));
  }
}

function* completeUrl(analysis: Analysis, { value, action_type }: Effect): Steps {
  const path = pathOfFileUrl(value);
  if (path) yield* filesOfOperation(analysis, "/", "fs.read").read(path);
  analysis.collector.withoutCommand.add({ ...fetchEffect(value), action_type });
}

function completeSql({ collector }: Analysis, given: Effect): void {
  const statements = classifySql(given.value);
  const isCovered = statements.some((statement) => statement.action_type === given.action_type);
  for (const effect of isCovered ? statements : [{ ...given }, ...statements]) collector.withoutCommand.add(effect);
}

/** Counts are summed, so a caller's count adds only what it has over the files that we counted. */
function addCounts({ collector }: Analysis, listed: Effect[]): void {
  let counted = collector.deleted.size;
  for (const effect of listed) {
    if (effect.kind !== "count" || effect.confidence === "opaque") continue;
    if (!/^\d{1,15}$/.test(effect.value)) {
      collector.effects.push({ ...effect, confidence: "opaque", note: "The count is not a number." });
      continue;
    }
    const overlap = effect.action_type === "fs.delete" ? Math.min(counted, Number(effect.value)) : 0;
    counted -= overlap;
    collector.effects.push({ ...effect, value: String(Number(effect.value) - overlap) });
  }
}
