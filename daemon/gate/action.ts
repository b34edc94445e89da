// From a proposal to the action that the engine decides.
import { resolve } from "node:path";
import type { Disk } from "../base/disk.ts";
import { canonicalPath } from "../base/paths.ts";
import { classify } from "../classify/classify.ts";
import type { Operation } from "../classify/operation.ts";
import { type Action, isChange, type Objection, type Places } from "../engine/action.ts";
import type { Policy } from "../engine/policy.ts";
import type { Store } from "../store/store.ts";
import { guardedFiles } from "../store/trust.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { linkedProtections, type Machine } from "./places.ts";
import type { Proposal } from "./proposal.ts";

export interface Setting {
  store: Store;
  machine: Machine;
  workspace: Workspace;
  policies: readonly [Policy, ...Policy[]];
  /** Further files to protect. */
  guarded?: string[];
  disk?: Disk;
}

const guardedBySetting = new WeakMap<Setting, string[]>();

export interface Classified {
  /** With an asserted agent and no task: the caller knows better. */
  action: Action;
  /** Every operation is an MCP call that is certain to reach the proxy, which decides it. */
  leftToProxy: boolean;
}

export async function classifyProposal(proposal: Proposal & { id: string }, setting: Setting): Promise<Classified> {
  const { operations, objections, leftToProxy } = await resolveOperations(proposal, setting);
  const places: Places = { root: setting.workspace.root, ...setting.machine };
  const cwd = proposal.cwd === undefined ? places.root : resolve(places.root, proposal.cwd);
  const classification = await classify(operations, { places, cwd, disk: setting.disk });
  const { id, session, host, context, actionType } = proposal;
  // Restrictions are matched on effects, so an action with none would escape them.
  if (classification.effects.length === 0) {
    classification.effects.push({ kind: "none", value: "", confidence: "exact", action_type: actionType });
  }
  const action: Action = {
    id,
    session,
    agent: { id: proposal.agent, assurance: "asserted" },
    action_type: actionType,
    task: null,
    host,
    places: classification.effects.some(isChange) ? { guarded: guardedIn(places, setting), ...places } : places,
    cwd,
    context,
    objections,
    call: setting.policies.some(({ documents }) => documents) ? callOf(proposal) : undefined,
    ...classification,
  };
  return { action, leftToProxy };
}

function callOf({ operations, native }: Proposal): Action["call"] {
  return { arguments: operations.find((operation) => operation.op === "mcp-call")?.arguments, native };
}

async function resolveOperations(proposal: Proposal, { store, workspace, policies }: Setting) {
  const operations: Operation[] = [];
  const objections: Objection[] = [];
  let proxied = 0;
  for (const operation of proposal.operations) {
    if (operation.op !== "mcp-call" && operation.op !== "mcp-read") {
      operations.push(operation);
      continue;
    }
    const { resolveMcp } = await import("../extensions/mcp/resolve.ts");
    const mappings = policies[0].snapshot.mcp ?? {};
    const resolved = resolveMcp(operation, {
      store,
      ...workspace,
      mappings,
      proxied: proposal.proxied,
      caller: proposal,
    });
    operations.push(...resolved.operations);
    objections.push(...resolved.objections);
    if (resolved.leftToProxy) proxied++;
  }
  return { operations, objections, leftToProxy: proxied > 0 && proxied === proposal.operations.length };
}

function guardedIn(places: Places, setting: Setting): string[] {
  const known = guardedBySetting.get(setting);
  if (known) return known;
  const { store, workspace, policies, guarded = [], disk } = setting;
  const documents = policies.flatMap((policy) => policy.documents?.files ?? []);
  const named = [...guarded, ...documents, ...guardedFiles(store)].flatMap((file) => [file, canonicalPath(file, disk)]);
  const files = [...new Set([...named, ...(workspace.ties ?? []), ...linkedProtections(places, disk)])];
  guardedBySetting.set(setting, files);
  return files;
}
