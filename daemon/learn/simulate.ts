// Decides past tool calls as the gate would today, with nothing spent or recorded.

import type { Action } from "../engine/action.ts";
import type { Verdict } from "../engine/verdict.ts";
import type { Context } from "../gate/context.ts";
import { preview } from "../gate/preview.ts";
import { hostNamed } from "../hosts/registry.ts";
import { excerptOf } from "../state/excerpt.ts";
import { findWorkspace } from "../workspace/workspace.ts";
import { callsIn, type PastCall, type Reading } from "./transcripts.ts";

export interface Simulated {
  call: PastCall;
  /** Absent when the call could not be understood, which the gate would deny. */
  judged?: { action: Action; verdict: Verdict; partial: boolean };
}

/** `./` means each session's own workspace. A call that a resumed session repeats is decided once. */
export async function* simulate(
  files: string[],
  base: Context,
  reading: Reading,
  since?: Date,
): AsyncGenerator<Simulated> {
  const contexts = new Map<string, Context>();
  const seen = new Set<string>();
  for (const file of files) {
    for await (const call of callsIn(file, reading)) {
      const key = JSON.stringify([call.id, call.time]);
      if (seen.has(key) || (since && call.time && new Date(call.time) < since)) continue;
      seen.add(key);
      yield { call, judged: await judge(call, base, contexts).catch(() => undefined) };
    }
  }
}

async function judge({ host, payload, start }: PastCall, base: Context, contexts: Map<string, Context>) {
  const context = contexts.get(start) ?? { ...base, workspace: findWorkspace(base.store, start) };
  contexts.set(start, context);
  const read = hostNamed(host).protocol.read(payload, { pid: process.pid, dir: start, env: {}, paired: false });
  if (!read) return undefined;
  const { actionType, operations, cwd, tool, session = "unknown" } = read;
  const proposal = { agent: host, session, host: { name: host, tool }, actionType, operations, start, cwd };
  const { situation, verdict } = await preview({ ...proposal, mode: "attended", hold: "none" }, context);
  // One search can reach a hundred thousand files, and a week has many searches.
  const { action, findings, partial } = excerptOf(situation.action, verdict.findings);
  return { action, verdict: { ...verdict, findings }, partial };
}
