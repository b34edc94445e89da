// An effect inside another project is subject to that project's policy too, wherever the agent was started.
import { dirname } from "node:path";
import { type Disk, realDisk } from "../base/disk.ts";
import { ancestorsOf } from "../base/paths.ts";
import { inSlices } from "../base/slices.ts";
import type { Classification } from "../engine/action.ts";
import { eachEffect } from "../engine/findings.ts";
import type { Policy } from "../engine/policy.ts";
import { listOf, type PolicySet } from "../policy/load.ts";
import { type Workspace, WorkspaceFinder } from "../workspace/workspace.ts";
import type { Context } from "./context.ts";

export interface OtherProject {
  workspace: Workspace;
  policies: PolicySet;
  /** The same policies, each limited to the effects inside the project. */
  restricting: Policy[];
}

/**
 * The projects, other than the agent's own, in which the action touches a path or runs a command. A team's policy
 * restricts each other repository too, set up or not: those are the `ceilings`.
 */
export async function otherProjects(action: Classification, context: Context) {
  const {
    store,
    loader,
    policies: { team },
  } = context;
  const projects: OtherProject[] = [];
  if (!loader) return { projects, ceilings: [] };
  const { workspaces, repositories } = await inSlices(workspacesReached(action, context));
  for (const workspace of workspaces) {
    const policies = await loader.inForce(store, workspace, { despiteConflict: true });
    const restricting = listOf(policies).map((policy) => loader.within(workspace.root, policy));
    projects.push({ workspace, policies, restricting });
  }
  return {
    projects,
    ceilings: team ? await Promise.all(repositories.map((top) => loader.ceilingWithin(top, team))) : [],
  };
}

function* workspacesReached(action: Classification, context: Context) {
  const { store, workspace: own, policies, disk = realDisk } = context;
  const folders = new Set(action.commands.flatMap(({ folders = [] }) => folders));
  yield* eachEffect(action, ({ kind, value, spelt, swept }) => {
    if (kind !== "path" || !value.startsWith("/")) return;
    folders.add(!swept && disk.kind(value) === "folder" ? value : dirname(value));
    if (spelt !== undefined) folders.add(dirname(spelt));
  });

  const finder = new WorkspaceFinder(store, disk);
  const found: Workspace[] = [];
  const repositories: string[] = [];
  // The search upwards ends at an enrolled folder, as it does for the agent's own workspace.
  const seen = new Set(own.enrolled ? [own.root] : []);
  for (const start of folders) {
    for (let folder = start; !seen.has(folder); folder = dirname(folder)) {
      seen.add(folder);
      // A path as it was spelt can lead through a link, and a workspace's root is never one.
      const isCandidate = folder !== own.root && finder.mayBeRoot(folder) && isCanonical(folder, disk);
      const workspace = isCandidate ? finder.rootedAt(folder) : undefined;
      if (workspace && !workspace.switchedOff) found.push(workspace);
      else if (policies.team && isCandidate && disk.kind(`${folder}/.git`)) repositories.push(folder);
      if (workspace?.enrolled) break;
    }
    yield;
  }
  return { workspaces: found.sort((a, b) => (a.root < b.root ? -1 : 1)), repositories: repositories.sort() };
}

function isCanonical(folder: string, disk: Disk): boolean {
  return ancestorsOf(folder).every((each) => disk.kind(each) === "folder");
}
