// Effects that an outside caller listed are kept, and completed with what we can see ourselves.
import type { RequestEffect } from "../../proto/action.ts";
import type { Effect } from "../engine/action.ts";
import type { Files } from "./files/files.ts";
import type { Inquiry } from "./inquiry.ts";
import { connectEffect, fetchEffect, pathOfFileUrl } from "./network.ts";
import { looseFiles, readingsOf } from "./operations.ts";
import { classifySql } from "./sql/classify.ts";
import type { Steps } from "./steps.ts";
import { signalUnsaved } from "./unsaved.ts";

type Shell = (command: string) => Steps;

export function* complete(inquiry: Inquiry, actionType: string, given: RequestEffect[], shell: Shell): Steps {
  const { effects, loose } = inquiry.findings;
  const listed = given.map(({ kind, value, confidence, action_type = actionType }) => ({
    kind,
    value,
    confidence,
    action_type,
  }));
  for (const effect of listed) if (effect.kind === "command") yield* completeCommand(inquiry, effect, shell);
  const seen = new Map(effects.map((effect) => [keyOf(effect), effect]));
  for (const effect of listed) {
    const start = effects.length;
    inquiry.budget.startCommand();
    if (effect.kind === "path" && effect.confidence !== "opaque" && isSeen(inquiry, seen, effect)) continue;
    if (effect.kind === "path") yield* completePath(inquiry, effect);
    else if (effect.kind === "url") yield* completeUrl(inquiry, effect);
    else if (effect.kind === "host") loose.add({ ...connectEffect(effect.value), action_type: effect.action_type });
    else if (effect.kind === "sql") completeSql(inquiry, effect);
    else if (effect.kind !== "command" && effect.kind !== "count") loose.add({ ...effect });
    if (effect.confidence === "exact") continue;
    for (const added of effects.slice(start)) if (added.confidence !== "opaque") added.confidence = effect.confidence;
    if (effect.confidence === "opaque" && effects.length === start && effect.kind !== "command")
      loose.add({ ...effect });
  }
  addCounts(inquiry, listed);
}

function keyOf({ kind, action_type, value, swept, operand }: Effect): string {
  return [kind, action_type, value, swept, operand].join("\0");
}

/** Whether a command was found to have this very effect, which then stays tied to that command. */
function isSeen(inquiry: Inquiry, seen: Map<string, Effect>, effect: Effect): boolean {
  const isWhole = ["fs.delete", "fs.move", "fs.chmod"].includes(effect.action_type);
  return seen.has(keyOf(effect)) && !(isWhole && inquiry.view.now(effect.value).kind === "folder");
}

function* completeCommand(inquiry: Inquiry, given: Effect, shell: Shell): Steps {
  const { commands, effects } = inquiry.findings;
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

function* completePath(inquiry: Inquiry, { value, action_type }: Effect): Steps {
  const files = looseFiles(inquiry, inquiry.places.root, action_type);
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

function* completeUrl(inquiry: Inquiry, { value, action_type }: Effect): Steps {
  const path = pathOfFileUrl(value);
  if (path) yield* looseFiles(inquiry, "/", "fs.read").read(path);
  inquiry.findings.loose.add({ ...fetchEffect(value), action_type });
}

function completeSql({ findings }: Inquiry, given: Effect): void {
  const statements = classifySql(given.value);
  const isCovered = statements.some((statement) => statement.action_type === given.action_type);
  for (const effect of isCovered ? statements : [{ ...given }, ...statements]) findings.loose.add(effect);
}

/** Counts are summed, so a caller's count adds only what it has over the files that we counted. */
function addCounts({ findings }: Inquiry, listed: Effect[]): void {
  let counted = findings.deleted.size;
  for (const effect of listed) {
    if (effect.kind !== "count" || effect.confidence === "opaque") continue;
    if (!/^\d{1,15}$/.test(effect.value)) {
      findings.effects.push({ ...effect, confidence: "opaque", note: "The count is not a number." });
      continue;
    }
    const overlap = effect.action_type === "fs.delete" ? Math.min(counted, Number(effect.value)) : 0;
    counted -= overlap;
    findings.effects.push({ ...effect, value: String(Number(effect.value) - overlap) });
  }
}
