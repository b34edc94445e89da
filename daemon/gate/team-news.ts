// The person is told once when their team's policy begins to export the logs somewhere new.
import { takeExportNews } from "../policy/team-export.ts";
import type { Context } from "./context.ts";
import type { Outcome } from "./outcome.ts";
import type { Proposal } from "./proposal.ts";

/** The session of the calls with which `setup` and `doctor` try a hook. */
export const REHEARSAL = /^shiin-sample\b/;

export function withTeamNews(
  outcome: Outcome,
  { parent, mode, session }: Proposal,
  { store, policies }: Context,
): Outcome {
  if (!policies.team || parent !== undefined || mode !== "attended" || REHEARSAL.test(session)) return outcome;
  const news = takeExportNews(store.home, policies.team);
  return news ? { ...outcome, notice: [outcome.notice, `Shiin: ${news}`].filter(Boolean).join("\n") } : outcome;
}
