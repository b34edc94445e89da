// Decides past tool calls as the gate would today, with nothing spent or recorded.

import type { DecisionValue } from "../../proto/action.ts";
import { Code, ShiinError } from "../../proto/codes.ts";
import type { ShowStatus } from "../base/slices.ts";
import { plural, printable } from "../base/text.ts";
import type { Action } from "../engine/action.ts";
import { effectsOf, type Verdict } from "../engine/verdict.ts";
import type { Context } from "../gate/context.ts";
import { decisiveFindings, describeSubject } from "../gate/explanation.ts";
import { preview } from "../gate/preview.ts";
import { hostNamed } from "../hosts/registry.ts";
import { excerptOf } from "../state/excerpt.ts";
import { findWorkspace } from "../workspace/workspace.ts";
import { callsIn, type PastCall, type TranscriptNotes, transcriptFiles } from "./transcripts.ts";

export interface Simulated {
  call: PastCall;
  /** Absent when the call could not be understood, which the gate would deny. */
  judged?: { action: Action; verdict: Verdict; partial: boolean };
}

/** Transcripts to decide again. */
export interface Transcripts {
  /** Files, or folders to search. */
  paths: string[];
  since: Date | undefined;
  /** Shell lines would be confined on this machine. */
  confines: boolean;
  show: ShowStatus;
  onUnreadableLines(count: number): void;
}

export interface Interrupted {
  time: string | undefined;
  agent: string;
  decision: DecisionValue;
  reason: string;
  /** The rule or signal, and the program or action type that met it. */
  cause: string;
  action: string;
}

/** Counts the decisions, and describes each that is not an allow. */
export async function simulate(transcripts: Transcripts, context: Context) {
  const decisions = { allow: 0, pending: 0, deny: 0 };
  const interruptions: Interrupted[] = [];
  await forEachPastAction(transcripts, context, (simulated) => {
    const decision = simulated.judged?.verdict.decision ?? "deny";
    decisions[decision]++;
    if (decision !== "allow") interruptions.push(describe(simulated, decision));
  });
  return { actions: decisions.allow + interruptions.length, decisions, interruptions };
}

/** `./` means each session's own workspace. A call that a resumed session repeats is decided once. */
export async function forEachPastAction(
  { paths, since, confines, show, onUnreadableLines }: Transcripts,
  base: Context,
  visit: (simulated: Simulated) => void,
): Promise<TranscriptNotes> {
  const reading: TranscriptNotes = { refused: new Set(), unreadableLines: 0 };
  const contexts = new Map<string, Context>();
  const seen = new Set<string>();
  for (const file of transcriptFiles(paths, since)) {
    for await (const call of callsIn(file, reading)) {
      const key = JSON.stringify([call.id, call.time]);
      if (seen.has(key) || (since && call.time && new Date(call.time) < since)) continue;
      seen.add(key);
      visit({ call, judged: await judge(call, base, contexts, confines).catch(() => undefined) });
      show(() => `deciding: ${plural(seen.size, "action")}`);
    }
  }
  if (reading.unreadableLines > 0) onUnreadableLines(reading.unreadableLines);
  if (seen.size > 0) return reading;
  throw new ShiinError(Code.invalidInput, `No tool calls were found there${since ? " in that time" : ""}.`, {
    remedy: "Claude Code keeps its transcripts in ~/.claude/projects, and Codex in ~/.codex/sessions.",
  });
}

function describe({ call, judged }: Simulated, decision: DecisionValue): Interrupted {
  const about = { time: call.time, agent: call.host, decision };
  if (!judged) {
    const action = printable(String(call.payload.tool_name), 80);
    return { ...about, reason: "deny.failure", cause: "the call is malformed or too large", action };
  }
  const { action, verdict } = judged;
  const [finding] = decisiveFindings(verdict);
  const [effect] = finding ? effectsOf(finding, action) : [];
  const command = effect?.kind === "path" ? undefined : action.commands[effect?.command ?? -1];
  const what = command?.program ?? effect?.action_type ?? action.action_type;
  return { ...about, reason: verdict.reason, cause: `${finding?.cause}: ${what}`, action: describeSubject(action) };
}

async function judge(
  { host, payload, start }: PastCall,
  base: Context,
  contexts: Map<string, Context>,
  confines: boolean,
) {
  const context = contexts.get(start) ?? { ...base, workspace: findWorkspace(base.store, start) };
  contexts.set(start, context);
  const { protocol, mcp } = hostNamed(host);
  const read = protocol.read(payload, { pid: process.pid, dir: start, env: {}, paired: false });
  if (!read) return undefined;
  const { actionType, operations, cwd, tool, session = "unknown" } = read;
  const proposal = { agent: host, session, host: { name: host, tool }, actionType, operations, start, cwd };
  const { situation, verdict } = await preview(
    { ...proposal, spelling: mcp.spelling, mode: "attended", hold: "none" },
    context,
    { confines },
  );
  // One search can reach a hundred thousand files, and a week has many searches.
  const { action, findings, partial } = excerptOf(situation.action, verdict.findings);
  return { action, verdict: { ...verdict, findings }, partial };
}
