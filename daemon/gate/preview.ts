// The gate's classification and engine, with nothing spent or recorded: for commands that authorize nothing.
import { randomUUID } from "node:crypto";
import type { Assurance, Task, Usage } from "../../proto/action.ts";
import { decide } from "../engine/decide.ts";
import { NO_USAGE } from "../engine/usage.ts";
import type { Situation, Verdict } from "../engine/verdict.ts";
import { withLinks } from "../policy/links.ts";
import { type Containment, classifyProposal } from "./classify.ts";
import { classifyContained } from "./containment.ts";
import type { Context } from "./context.ts";
import type { Proposal } from "./proposal.ts";
import { previewLosses } from "./save.ts";

/** What the daemon would know for itself. */
export interface Supposed {
  task?: Task | null;
  /** The id that rules select on, where it is not the task's own. */
  taskId?: string | null;
  usage?: Partial<Usage>;
  now?: string;
  assurance?: Assurance;
  /** The entrance would confine a shell line. */
  confines?: boolean;
  /** Also hold what undo could not bring back, as the gate would on this machine. */
  withUndo?: boolean;
}

export interface Previewed {
  situation: Situation;
  verdict: Verdict;
  containment?: Containment;
}

export async function preview(proposal: Proposal, context: Context, supposed: Supposed = {}): Promise<Previewed> {
  const { task = null, taskId = task?.id ?? null, now = null, assurance = "asserted" } = supposed;
  const numbered = { ...proposal, id: proposal.id ?? randomUUID() };
  const isConfinable = supposed.confines && proposal.operations.every(({ op }) => op === "shell" || op === "exec");
  const { action, policies, containment } = await (isConfinable
    ? classifyContained(numbered, context, { task, grants: [], now })
    : classifyProposal(numbered, context));
  const objection = supposed.withUndo && (await previewLosses(action, context));
  if (objection) action.objections?.push(objection);
  const situation: Situation = {
    action: withLinks({ ...action, task: taskId, agent: { ...action.agent, assurance } }, policies, task),
    task,
    usage: { ...NO_USAGE, ...supposed.usage },
    mode: proposal.mode,
    now,
    grants: [],
  };
  return { situation, verdict: decide(policies, situation), containment };
}
