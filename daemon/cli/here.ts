import { resolve } from "node:path";
import { type Home, locateHome } from "../base/home.ts";
import { Store } from "../store/store.ts";
import { findWorkspace, type Workspace } from "../workspace/workspace.ts";

export interface Here {
  home: Home;
  store: Store;
  workspace: Workspace;
}

/** The user's state, and the workspace that a command was run in. With `create: false` it leaves no trace. */
export function openHere({ create = true } = {}): Here {
  const home = locateHome();
  const store = new Store(home, { create });
  process.once("exit", () => store.close());
  return { home, store, workspace: findWorkspace(store, resolve(process.env.SHIIN_WORKSPACE || ".")) };
}
