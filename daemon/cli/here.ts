import { resolve } from "node:path";
import { locateHome } from "../base/home.ts";
import { Store } from "../store/store.ts";
import { findWorkspace, type Here } from "../workspace/workspace.ts";

export type { Here };

/** With `create: false` it leaves no trace. */
export function openHere({ create = true } = {}): Here {
  const home = locateHome();
  const store = new Store(home, { create });
  process.once("exit", () => store.close());
  return { home, store, workspace: findWorkspace(store, resolve(process.env.SHIIN_WORKSPACE || ".")) };
}
