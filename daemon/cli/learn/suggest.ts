import { plural } from "../../base/text.ts";
import type { Action } from "../../engine/action.ts";
import type { Context } from "../../gate/context.ts";
import { tomlOf } from "../../learn/rules.ts";
import { type Interruption, suggest } from "../../learn/suggest.ts";
import { type Held, listHeld } from "../../store/holds.ts";
import { openHere } from "../here.ts";
import { print, printJson } from "../output.ts";
import { forEachPastAction, type HistoryOptions, policyToTry } from "./history.ts";

const MAX_SUGGESTIONS = 10;

export async function suggestCommand(paths: string[], { policy, since, json }: HistoryOptions): Promise<void> {
  const here = openHere({ create: false });
  const { context } = await policyToTry(here, policy);
  const isRecent = ({ created_at }: Held) => !since || new Date(created_at) >= since;
  // A refusal counts however old it is, and wherever the rest of the history comes from.
  const holds = listHeld(here.store, here.workspace.project.root)
    .filter((held) => wasRefused(held) || (paths.length === 0 && isRecent(held)))
    .map((held) => ({ action: held.action, partial: held.partial, refused: wasRefused(held) }));
  const history = paths.length > 0 ? [...holds, ...(await fromTranscripts(paths, context, since))] : holds;

  const { open, suggestions } = suggest(context.policies.trusted, history, MAX_SUGGESTIONS);
  const saved = suggestions.reduce((sum, { saves }) => sum + saves, 0);
  if (json) return printJson({ interruptions: open, saved, suggestions });
  if (saved === 0) {
    return print(`# Of ${plural(open, "interruption")}, none recurs in a way that a safe, narrow rule would remove.`);
  }
  print(
    `# These rules would have removed ${saved} of ${plural(open, "interruption")}.`,
    "# Add those that you want to .shiin/policy.toml, and run `shiin trust`.",
    ...suggestions.map(({ rules, saves }) => `\n# Saves ${saves}.\n${tomlOf(rules).trimEnd()}`),
  );
}

/** A host's own prompt reports only a yes, so one that lapsed counts as a no. */
function wasRefused({ state, channel, expires_at }: Held): boolean {
  const lapsed = state === "expired" || (state === "open" && new Date(expires_at) < new Date());
  return state === "deny" || state === "revoked" || (channel === "host-prompt" && lapsed);
}

async function fromTranscripts(paths: string[], context: Context, since?: Date): Promise<Interruption[]> {
  const interrupted: { id: string; action: Action; partial: boolean }[] = [];
  const { refused } = await forEachPastAction(paths, context, since, ({ call, judged }) => {
    if (judged && judged.verdict.decision !== "allow") interrupted.push({ id: call.id, ...judged });
  });
  return interrupted.map(({ id, action, partial }) => ({ action, partial, refused: refused.has(id) }));
}
