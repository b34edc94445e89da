import { realDisk } from "../base/disk.ts";
import type { LoadNeighbour } from "../confine/view.ts";
import { listOf, type Policies } from "../policy/load.ts";
import type { Store } from "../store/store.ts";
import { WorkspaceFinder } from "../workspace/workspace.ts";
import type { MachinePlaces } from "./places.ts";

/** Loads the restrictions of another project that the sandbox meets. */
export function neighbourLoader(storeOf: () => Store, loader: Policies, machine: MachinePlaces): LoadNeighbour {
  return async (folder) => {
    const store = storeOf();
    const workspace = new WorkspaceFinder(store, realDisk).rootedAt(folder);
    const isProject = workspace && !workspace.switchedOff;
    const policies = isProject
      ? listOf(await loader.inForce(store, workspace, { despiteConflict: true }))
      : [await loader.merged()];
    return { policies, places: { ...machine, root: folder } };
  };
}
