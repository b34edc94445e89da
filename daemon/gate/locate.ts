// The locate step: from the folder where the host was started to its workspace and the policies in force there.
import { resolve } from "node:path";
import type { Recorder } from "../audit/recorder.ts";
import type { Disk } from "../base/disk.ts";
import type { Policies } from "../policy/load.ts";
import { rememberRemote } from "../policy/team-remotes.ts";
import { isPanicked } from "../state/panic.ts";
import { readSession, type SessionState } from "../state/session.ts";
import type { Store } from "../store/store.ts";
import { findWorkspace, requireReadable, type Workspace } from "../workspace/workspace.ts";
import { remembering } from "./batch.ts";
import type { Context } from "./context.ts";
import type { MachinePlaces } from "./places.ts";

/** The parts of the gate that outlive an action. */
export interface GateParts {
  store: Store;
  recorder: Recorder;
  loader: Policies;
  machine: MachinePlaces;
  /** The only policy to trust, whatever the user or the workspace has. */
  policyFile: string | undefined;
}

export interface Found {
  kind: "found";
  workspace: Workspace;
  context: Context;
  recorder: Recorder;
  /** Read once for all of a session's actions in the batch. */
  sessionState(session: string): SessionState;
}

export type Located =
  Found | { kind: "panic"; workspace: Workspace } | { kind: "failure"; workspace: Workspace; cause: unknown };

/** Rejects only when not even the workspace can be found. */
export async function locate(start: string, disk: Disk, parts: GateParts): Promise<Located> {
  const { store, recorder, loader, machine, policyFile } = parts;
  const workspace = findWorkspace(store, start, disk);
  const { root, enrolled } = workspace;
  try {
    if (isPanicked(store.home, enrolled ? root : undefined)) return { kind: "panic", workspace };
    requireReadable(workspace, disk);
    const policies =
      policyFile === undefined
        ? await loader.inForce(store, workspace, { despiteConflict: true })
        : await loader.fromFile(store, policyFile, workspace, { alone: true });
    if (policies.remote) rememberRemote(workspace, policies.remote);
    // A folder's own panic file counts once it is enrolled, or if a team governs it or a layer names documents.
    if (
      !enrolled &&
      (policies.remote || policies.trusted.documents) &&
      disk.kind(root) === "folder" &&
      isPanicked(store.home, root)
    ) {
      return { kind: "panic", workspace };
    }
    const guarded = policyFile ? [resolve(policyFile)] : [];
    const context = { store, workspace, policies, machine, guarded, disk, loader: policyFile ? undefined : loader };
    const sessionState = remembering((session) => readSession(store, root, session));
    return { kind: "found", workspace, context, recorder, sessionState };
  } catch (cause) {
    return { kind: "failure", workspace, cause };
  }
}
