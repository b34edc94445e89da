import type { Home } from "../base/home.ts";
import type { Store } from "../store/store.ts";
import type { Workspace } from "./workspace.ts";

/** The user's state, and the workspace that a command was run in. */
export interface Here {
  home: Home;
  store: Store;
  workspace: Workspace;
}
