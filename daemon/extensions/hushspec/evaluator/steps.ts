// One of Shiin's actions as HushSpec actions. docs/hushspec.md has the mapping as a table.

import { canonicalJson, isRecord } from "../../../../proto/canonical.ts";
import type { HushSpecAction } from "../../../../proto/hushspec.ts";
import type { Work } from "../../../base/slices.ts";
import { type Action, type Content, type Effect, isChange } from "../../../engine/action.ts";
import { eachEffect } from "../../../engine/findings.ts";
import { aliasesOf } from "../../../engine/patterns/spellings.ts";
import type { Document } from "./document.ts";
import { ANY_CHILD, isSkipped } from "./path-blocks.ts";
import type { Derivation } from "./ruling.ts";

export interface ActionStep {
  action: HushSpecAction;
  derived?: Derivation;
  /** The index of the effect that it stands for. */
  effect?: number;
  /** It counts against its type's budget. */
  spends?: boolean;
}

/** The types whose tools a host provides itself, and whose effects Shiin sees. */
const SEEN_THROUGH = /^(fs|shell|net|agent)\./;

/** The action as a HushSpec runtime sent it, where one did. The RPC method has validated it. */
export function nativeActionOf({ call }: Action): HushSpecAction | undefined {
  return call?.native as HushSpecAction | undefined;
}

export function* stepsOf(action: Action, document: Document): Work<ActionStep[]> {
  const { places, contents = [] } = action;
  const native = nativeActionOf(action);
  const steps = [...toolSteps(action), ...lineSteps(action, document)];
  const patched = new Set(contents.filter(({ patch }) => patch).map(({ path }) => path));
  const changed = new Map<string | undefined, number>();
  yield* eachEffect(action, (effect, index) => {
    for (const step of effectSteps(effect, action, patched.has(effect.value) || native?.type === "patch_apply")) {
      // A file counts once, however many times it is changed.
      const repeated = isChange(effect) && changed.has(effect.value);
      steps.push({ ...step, effect: index, spends: step.spends && !repeated });
    }
    if (isChange(effect)) changed.set(effect.value, index);
  });
  for (const content of contents) {
    for (const step of contentSteps(content, places)) steps.push({ ...step, effect: changed.get(content.path) });
  }
  if (native) {
    // What was derived still restricts, but the action is paid for once.
    const derived = steps.map((step) => ({ ...step, spends: step.spends && step.action.type !== native.type }));
    return [...derived, { action: native, spends: true }];
  }
  if (steps.length > 0 || action.action_type === "agent.internal") return steps;
  return [{ action: { type: "custom", target: action.action_type }, spends: true }];
}

function toolSteps(action: Action): ActionStep[] {
  const { action_type: type, places, line = "", contents = [] } = action;
  const types = [type, ...action.effects.flatMap((effect) => (effect.kind === "tool" ? effect.action_type : []))];
  const aliases = [...new Set(types)].flatMap((each) => /^mcp\.tool\.[^.]+\.(.+)$/s.exec(each)?.[1] ?? []);
  const target = action.host.tool ?? aliases[0];
  if (target === undefined) return [];
  const given = action.call?.arguments;
  const incidental = SEEN_THROUGH.test(type);
  // A file's content is scanned under its own path, where `skip_paths` applies.
  const written = new Set(contents.map(({ text }) => text));
  const strings = incidental ? [] : stringsIn(given).filter((text) => !written.has(text));
  const carried = given === undefined ? line || [...written].join("") : canonicalJson(given);
  const content = strings.length > 0 ? strings.join("\n") : undefined;
  return [
    {
      action: { type: "tool_call", target, args_size: Buffer.byteLength(carried), content },
      derived: { places, incidental, aliases },
      spends: type !== "agent.internal",
    },
  ];
}

function lineSteps(action: Action, document: Document): ActionStep[] {
  const { places, line, commands } = action;
  const spellings = new Set([line ?? [], commands.flatMap(({ text, aliases = [] }) => [text, ...aliases])].flat());
  const steps = [...spellings].map(
    (target, index): ActionStep => ({ action: { type: "shell_command", target }, spends: index === 0 }),
  );
  const content = outgoingText(action, document);
  return content ? [...steps, ...contentSteps({ text: content }, places)] : steps;
}

/**
 * A line is itself content when its text could end up somewhere unseen: given to a tool, sent over the network, or
 * written in a way that was not worked out (`sed -i`, `printf`). A search for a key by its text is not.
 */
function outgoingText({ line, commands, effects, contents = [], places }: Action, document: Document): string {
  const known = new Set(contents.map(({ path }) => path));
  const skipPaths = document.rules?.secret_patterns?.skip_paths ?? [];
  const skips = (path?: string) =>
    path !== undefined && isSkipped(skipPaths, { type: "file_write", target: path, derived: { places } });
  const leaks = ({ action_type: type, value }: Effect) =>
    type.startsWith("net.") || ((type === "fs.write" || type === "fs.create") && !known.has(value) && !skips(value));
  const leaking = new Set(commands.length > 0 ? effects.filter(leaks).map(({ command }) => command) : []);
  const outgoing = commands.filter(({ kind }, index) => kind !== "plain" || leaking.has(index));
  if (outgoing.length === 0 && leaking.size === 0) return "";
  // The whole line would also hold what it writes to a path that is not scanned.
  const whole = line === undefined || [...known].some(skips) ? [] : [line];
  return [...whole, ...outgoing.map(({ text }) => text)].join("\n");
}

function effectSteps(effect: Effect, { places }: Action, patched: boolean): ActionStep[] {
  const { kind, value, action_type: type } = effect;
  if (type.startsWith("net.") && kind !== "count" && kind !== "command") {
    // A host that is not known matches no entry, so the default decides.
    const { host = "" } = effect;
    const target = host.includes(":") ? `[${host}]` : host;
    return [
      {
        action: { type: "egress", target, content: kind === "url" ? value : undefined },
        derived: { places },
        spends: true,
      },
    ];
  }
  if (kind !== "path") return [];

  const folder = effect.tree ? "whole" : effect.operand ? "named" : undefined;
  const derived: Derivation = { places, folder, caseless: effect.caseless, incidental: effect.operand };
  const forbiddenOnly = (target: string): ActionStep => ({
    action: { type: "file_read", target },
    derived: { ...derived, only: ["forbidden_paths"], incidental: type !== "fs.list" },
  });
  const aliases = aliasesOf(effect, places);
  // Names are no secret, unless the folder that is asked for is forbidden as a whole.
  if (type === "fs.list") return effect.swept ? [] : [value, ...aliases].map((path) => forbiddenOnly(path + ANY_CHILD));

  const change = patched ? "patch_apply" : "file_write";
  const types = type === "fs.move" ? ["file_read", change] : [isChange(effect) ? change : "file_read"];
  return [
    ...types.map((each): ActionStep => ({ action: { type: each, target: value }, derived, spends: true })),
    ...aliases.map(forbiddenOnly),
  ];
}

function contentSteps({ path, text, patch }: Content, places: Derivation["places"]): ActionStep[] {
  const type = patch ? "patch_apply" : path === undefined ? "tool_call" : "file_write";
  const step = (block: "secret_patterns" | "patch_integrity", content: string): ActionStep => ({
    action: { type, target: path, content },
    derived: { places, only: [block], incidental: true },
  });
  if (!patch) return [step("secret_patterns", text)];
  // Only what a patch adds can put a secret in a file. Taking one out must stay possible.
  return [step("patch_integrity", text), step("secret_patterns", text.replace(/(?<![^\n])(?:[- ][^\n]*\n?|\+)/g, ""))];
}

/** Decoded, since JSON's escapes would break a pattern. */
function stringsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  if (Array.isArray(value)) return value.flatMap(stringsIn);
  return isRecord(value) ? Object.entries(value).flatMap(stringsIn) : [];
}
