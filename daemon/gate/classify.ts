// The classify step: from a proposal's operations to the action that the engine decides.

import { resolve } from "node:path";
import { canonicalPath } from "../base/paths.ts";
import type { PathUse } from "../classify/analysis.ts";
import { type ClassifyOptions, classify } from "../classify/classify.ts";
import type { Operation } from "../classify/operation.ts";
import type { Opening } from "../confine/openings.ts";
import type { Profile } from "../confine/profile.ts";
import { type Action, isChange, type Objection, type Places } from "../engine/action.ts";
import type { TellingNames } from "../engine/patterns/telling.ts";
import type { Policy } from "../engine/policy.ts";
import { assuranceOf } from "../identity/attest.ts";
import { listOf } from "../policy/load.ts";
import { guardedFiles } from "../store/trust.ts";
import type { Context } from "./context.ts";
import { otherTasksObjections } from "./other-tasks.ts";
import { linkedProtections } from "./places.ts";
import { type OtherProject, otherProjects } from "./projects.ts";
import type { NumberedProposal, Proposal } from "./proposal.ts";
import { tellingNamesOf } from "./telling.ts";
import { worktreesReached } from "./worktrees.ts";

const UNFINISHED: Objection = {
  decision: "pending",
  cause: "classify.unfinished",
  detail: "It is too large to examine whole, so it may do something that is never allowed.",
};

const ASKS_FOR_OUTSIDE: Objection = {
  decision: "pending",
  cause: "confine.outside",
  detail: "The agent asks to run this outside the sandbox.",
};

export type Containment =
  | { kind: "inside"; profile: Profile; openings: Opening[] }
  /** `why` is for the person. */
  | { kind: "outside"; why: string };

const guardedByContext = new WeakMap<Context, string[]>();

export interface Classified {
  /** With no task yet: that is read with the session's state. */
  action: Action;
  /** Each decides the action, and the strictest verdict stands. */
  policies: Policy[];
  /** The other projects that the action reaches into. Their policies are among `policies`. */
  others: OtherProject[];
  /** Every operation is an MCP call that is certain to reach the proxy, which decides it. */
  leftToProxy: boolean;
  /** Where it will run. Absent when nothing would be confined here anyway. */
  containment?: Containment;
}

/** `confined`: the action is to run inside the sandbox. */
export async function classifyProposal(
  proposal: NumberedProposal,
  context: Context,
  confined = proposal.parent !== undefined,
): Promise<Classified> {
  const { actionType, operations, objections, leftToProxy } = await resolveOperations(proposal, context);
  const places: Places = { root: context.workspace.root, ...context.machine };
  const cwd = proposal.cwd === undefined ? places.root : resolve(places.root, proposal.cwd);
  const { classification, others, policies } = await classifyForPolicies(
    operations,
    { places, cwd, confined },
    context,
  );
  const { id, session, host } = proposal;
  const assurance = assuranceOf(proposal.agent, proposal.pid, context.policies.trusted.snapshot.identity, places);
  // What was not examined could be something that a built-in protection denies.
  const isUnfinished = classification.effects.some(({ kind }) => kind === "unfinished");
  if (isUnfinished && !context.policies.governs) objections.push(UNFINISHED);
  if (classification.effects.some(({ kind }) => kind === "outside")) objections.push(ASKS_FOR_OUTSIDE);
  // Restrictions are matched on effects, so an action with none would escape them.
  if (classification.effects.length === 0) {
    classification.effects.push({ kind: "none", value: "", confidence: "exact", action_type: actionType });
  }
  const action: Action = {
    id,
    session,
    agent: { id: proposal.agent, assurance },
    action_type: actionType,
    task: null,
    host,
    places: classification.effects.some(isChange) ? { guarded: guardedIn(places, context), ...places } : places,
    cwd,
    context: proposal.context,
    objections,
    confined: confined || undefined,
    call: policies.some(({ documents }) => documents) ? callForDocuments(proposal) : undefined,
    ...classification,
  };
  objections.push(...(await otherTasksObjections(action, others, context)));
  return { action, policies, others, leftToProxy };
}

/**
 * Done again when the action turns out to reach another worktree, where tools may then run, or when a sweep that was
 * skimmed for the names that policies spell turns out to meet more policies. The worktrees are added to `places`.
 */
async function classifyForPolicies(operations: Operation[], options: ClassifyOptions, context: Context) {
  const own = listOf(context.policies);
  for (let known = own; ; ) {
    const names: { [use in PathUse]?: TellingNames } = {};
    const tellingNames = (use: PathUse) => (names[use] ??= tellingNamesOf(use, known, options.places, context));
    const classification = await classify(operations, { ...options, tellingNames, disk: context.disk });
    const worktrees = options.places.worktrees ? [] : worktreesReached(classification, options.places, context);
    if (worktrees.length > 0) {
      options.places.worktrees = worktrees;
      continue;
    }
    const { projects: others, ceilings } = await otherProjects(classification, context);
    const policies = [...own, ...others.flatMap((other) => other.restricting), ...ceilings];
    const added =
      (names.read ?? names.delete)
        ? policies.filter(({ digest }) => !known.some((each) => each.digest === digest))
        : [];
    if (added.length === 0) return { classification, others, policies };
    known = [...known, ...added];
  }
}

function callForDocuments({ operations, native }: Proposal): Action["call"] {
  return { arguments: operations.find((operation) => operation.op === "mcp-call")?.arguments, native };
}

async function resolveOperations(proposal: Proposal, { store, workspace, policies }: Context) {
  const operations: Operation[] = [];
  const objections: Objection[] = [];
  let proxied = 0;
  let { actionType } = proposal;
  for (const operation of proposal.operations) {
    if (operation.op !== "mcp-call" && operation.op !== "mcp-read") {
      operations.push(operation);
      continue;
    }
    const { resolveMcp } = await import("../extensions/mcp/resolve.ts");
    const mappings = policies.trusted.snapshot.mcp ?? {};
    const resolved = resolveMcp(operation, {
      store,
      ...workspace,
      mappings,
      policies: listOf(policies),
      governs: policies.governs,
      proxied: proposal.proxied,
      caller: proposal,
    });
    operations.push(...resolved.operations);
    objections.push(...resolved.objections);
    if (resolved.leftToProxy) proxied++;
    if (proposal.operations.length === 1) actionType = resolved.actionType ?? actionType;
  }
  return { actionType, operations, objections, leftToProxy: proxied > 0 && proxied === proposal.operations.length };
}

export function guardedIn(places: Places, context: Context): string[] {
  const known = guardedByContext.get(context);
  if (known) return known;
  const { store, workspace, policies, guarded = [], disk } = context;
  const documents = listOf(policies).flatMap((policy) => policy.documents?.files ?? []);
  const named = [...guarded, ...documents, ...guardedFiles(store)].flatMap((file) => [file, canonicalPath(file, disk)]);
  const files = [...new Set([...named, ...(workspace.ties ?? []), ...linkedProtections(places, disk)])];
  guardedByContext.set(context, files);
  return files;
}
