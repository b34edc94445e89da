import type { ActionRequest, Decision } from "../../proto/action.ts";
import type { Digest } from "../../proto/canonical.ts";
import { DOCUMENTS_KEY } from "../../proto/policy.ts";
import { VERSION } from "../base/install.ts";
import type { Situation } from "../engine/verdict.ts";
import type { DecisionEntry } from "./entry.ts";

export const REPLAY_RECORD_SCHEMA = "shiin.replay/v1";

/** What a replay file holds, once decrypted. Nothing in it is redacted. */
export interface ReplayRecord {
  schema: typeof REPLAY_RECORD_SCHEMA;
  /** The version of Shiin that decided. */
  engine: string;
  recorded_at: string;
  request: ActionRequest;
  situation: Situation;
  /** The snapshots that decided, each stored in a file of its own. */
  policies: Digest[];
  /** The engine's verdict, and the cause of the finding that led to it. */
  decision: Pick<Decision, "decision" | "reason"> & { cause?: string };
  /** The operator denied it, whatever the verdict. */
  refused?: true;
  monitored?: true;
  /** The action wrote text, which was not kept because the policy named no document that could read it. */
  contents_omitted?: true;
}

export function replayRecord(
  entry: DecisionEntry,
  { situation, policies, verdict }: NonNullable<DecisionEntry["evaluation"]>,
): ReplayRecord {
  const { contents, ...withoutContents } = situation.action;
  const omit = Boolean(contents?.length) && !policies.some(({ snapshot }) => snapshot[DOCUMENTS_KEY]?.length);
  return {
    schema: REPLAY_RECORD_SCHEMA,
    engine: VERSION,
    recorded_at: new Date().toISOString(),
    request: entry.request,
    situation: omit ? { ...situation, action: withoutContents } : situation,
    policies: policies.map(({ digest }) => digest),
    decision: { decision: verdict.decision, reason: verdict.reason, cause: verdict.findings[0]?.cause },
    refused: entry.decision.decision !== verdict.decision || undefined,
    monitored: entry.monitored || undefined,
    contents_omitted: omit || undefined,
  };
}
