// The record step: appends the decision to the project's audit log.
import { ACTION_REQUEST_SCHEMA, type ActionRequest } from "../../proto/action.ts";
import { ZERO_DIGEST } from "../../proto/canonical.ts";
import type { Recorder } from "../audit/recorder.ts";
import { maskPath, surroundingsOf } from "../audit/redact.ts";
import { DOCUMENT_FORMAT } from "../extensions/documents.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Classified } from "./classify.ts";
import type { Committed } from "./commit.ts";
import type { Context } from "./context.ts";
import type { Judged } from "./decide.ts";
import type { Denied } from "./outcome.ts";
import type { NumberedProposal } from "./proposal.ts";

/** When the log cannot take the decision, the commit is rolled back and this rejects, which denies the action. */
export async function record(
  { parent }: NumberedProposal,
  judged: Judged,
  { others }: Classified,
  committed: Committed,
  { workspace, policies: { team } }: Context,
  recorder: Recorder,
) {
  const { request, situation, policies, verdict, monitored, containment } = judged;
  const { decision, transitions } = committed;
  const evaluation = { situation, policies, verdict };
  const teamVersion = team?.bundle.version;
  const entry = { request, decision, evaluation, monitored, teamVersion, parent, containment, transitions };
  try {
    if (policies.some(({ documents }) => documents)) await recordForDocuments(judged, committed, workspace, recorder);
    await recorder.decision(workspace.project, entry);
    // A project whose policy stopped an agent from elsewhere shows that in its own log too.
    const objecting = others.filter(
      (other) => verdict.decision !== "allow" && verdict.findings[0]?.project === other.workspace.root,
    );
    for (const {
      workspace: { project },
    } of objecting) {
      if (project.log !== workspace.project.log) await recorder.decision(project, { ...entry, transitions: [] });
    }
  } catch (error) {
    committed.rollBack();
    throw error;
  }
}

function recordForDocuments(
  judged: Judged,
  { decision }: Committed,
  { root, project }: Workspace,
  { store }: Recorder,
) {
  const { policies, situation, monitored } = judged;
  const around = surroundingsOf(root, situation.action.line);
  return DOCUMENT_FORMAT.record({
    home: store.home,
    project,
    policies,
    situation,
    confirmed: decision.reason === "allow.grant",
    monitored,
    maskName: (name) => maskPath(name, around),
  });
}

/** Records a denial that a panic or a failure caused, without the engine. */
export function recordRefusal(
  proposal: NumberedProposal,
  { decision, failure }: Denied,
  workspace: Workspace,
  recorder: Recorder,
): Promise<void> {
  const request = unevaluatedRequest(proposal, workspace.root);
  const cause = failure ? { failure } : { panic: true };
  return recorder.decision(workspace.project, {
    request,
    decision,
    parent: proposal.parent,
    transitions: [],
    ...cause,
  });
}

/** Stands in the log for an action whose effects were never worked out. */
function unevaluatedRequest(proposal: NumberedProposal, root: string): ActionRequest {
  return {
    schema: ACTION_REQUEST_SCHEMA,
    id: proposal.id,
    session: proposal.session,
    agent: { id: proposal.agent, assurance: "asserted" },
    action_type: proposal.actionType,
    effects: [{ kind: "unevaluated", value: "", confidence: "opaque" }],
    task: null,
    workspace: { root },
    policy_snapshot: ZERO_DIGEST,
    host: proposal.host,
  };
}
