// The past interruptions that suggestions are made from.
import type { Action } from "../engine/action.ts";
import type { Context } from "../gate/context.ts";
import { preview } from "../gate/preview.ts";
import { HOSTS } from "../hosts/registry.ts";
import { excerptOf } from "../state/excerpt.ts";
import { type Excerpt, type HoldWithExcerpt, listHeld } from "../store/holds.ts";
import { findWorkspace } from "../workspace/workspace.ts";
import { wasBlocked } from "./allow.ts";
import { forEachPastAction, type Transcripts } from "./simulate.ts";
import type { Interruption } from "./suggest.ts";

/** From the transcripts, or from the project's holds when no path is given. A blocked connection interrupted nobody. */
export async function historyOf(transcripts: Transcripts, context: Context): Promise<Interruption[]> {
  const { paths, since, confines } = transcripts;
  const isRecent = ({ created_at }: HoldWithExcerpt) => !since || new Date(created_at) >= since;
  // A refusal counts however old it is, and wherever the rest of the history comes from.
  const counts = (held: HoldWithExcerpt) =>
    wasRefused(held) || (paths.length === 0 && isRecent(held) && !wasBlocked(held));
  const holds: Interruption[] = [];
  for (const held of listHeld(context.store, context.workspace.project.root).filter(counts)) {
    const refused = wasRefused(held);
    const now = confines && !refused ? await asConfined(held, context) : undefined;
    const { action, partial } = now ?? held;
    holds.push({ action, partial, refused });
  }
  return paths.length > 0 ? [...holds, ...(await fromTranscripts(transcripts, context))] : holds;
}

/** A line that was held with no sandbox, as it would be read today. Undefined if its caller still gets none. */
async function asConfined({ action, root, sandbox }: HoldWithExcerpt, context: Context): Promise<Excerpt | undefined> {
  const { line, agent, session, host, cwd } = action;
  if (line === undefined || sandbox || !HOSTS.some(({ name, shell }) => shell && name === host.name)) return undefined;
  const operations = [{ op: "shell" as const, command: line }];
  const proposal = { agent: agent.id, session, host, actionType: action.action_type, operations, start: root, cwd };
  const there = { ...context, workspace: findWorkspace(context.store, root) };
  const previewed = await preview({ ...proposal, mode: "attended", hold: "none" }, there, {
    confines: true,
    assurance: agent.assurance,
  }).catch(() => undefined);
  return previewed && excerptOf(previewed.situation.action, previewed.verdict.findings);
}

/** A host's own prompt reports only a yes, so one that lapsed counts as a no. */
function wasRefused({ state, channel, expires_at }: HoldWithExcerpt): boolean {
  const lapsed = state === "expired" || (state === "open" && new Date(expires_at) < new Date());
  return state === "deny" || state === "revoked" || (channel === "host-prompt" && lapsed);
}

async function fromTranscripts(transcripts: Transcripts, context: Context): Promise<Interruption[]> {
  const interrupted: { id: string; action: Action; partial: boolean }[] = [];
  const { refused } = await forEachPastAction(transcripts, context, ({ call, judged }) => {
    if (judged && judged.verdict.decision !== "allow") interrupted.push({ id: call.id, ...judged });
  });
  return interrupted.map(({ id, action, partial }) => ({ action, partial, refused: refused.has(id) }));
}
