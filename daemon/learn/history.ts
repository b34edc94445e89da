// The past interruptions that suggestions are made from.
import type { Action } from "../engine/action.ts";
import type { Context } from "../gate/context.ts";
import { type HoldWithExcerpt, listHeld } from "../store/holds.ts";
import { forEachPastAction, type Transcripts } from "./simulate.ts";
import type { Interruption } from "./suggest.ts";

/** From the transcripts, or from the project's holds when no path is given. */
export async function historyOf(transcripts: Transcripts, context: Context): Promise<Interruption[]> {
  const { paths, since } = transcripts;
  const isRecent = ({ created_at }: HoldWithExcerpt) => !since || new Date(created_at) >= since;
  // A refusal counts however old it is, and wherever the rest of the history comes from.
  const holds = listHeld(context.store, context.workspace.project.root)
    .filter((held) => wasRefused(held) || (paths.length === 0 && isRecent(held)))
    .map((held) => ({ action: held.action, partial: held.partial, refused: wasRefused(held) }));
  return paths.length > 0 ? [...holds, ...(await fromTranscripts(transcripts, context))] : holds;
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
