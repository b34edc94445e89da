import type { Disk } from "../base/disk.ts";
import type { Policies, PolicySet } from "../policy/load.ts";
import type { Store } from "../store/store.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { MachinePlaces } from "./places.ts";

/** What all actions from one folder are decided with. The locate step makes it, and the later steps only read it. */
export interface Context {
  store: Store;
  machine: MachinePlaces;
  workspace: Workspace;
  policies: PolicySet;
  /** Loads the policies of other projects that an action reaches into. Without it, only `policies` decide. */
  loader?: Policies;
  /** Further files to protect. */
  guarded?: string[];
  /** The real disk, unless one is given. */
  disk?: Disk;
}
