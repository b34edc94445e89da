import { Recorder } from "../../audit/recorder.ts";
import { Registry } from "../../operator/registry.ts";
import type { Store } from "../../store/store.ts";
import { projectOf } from "../../workspace/workspace.ts";

/** For commands that act on the store directly, with or without a daemon. */
export async function withRegistry<T>(store: Store, work: (registry: Registry) => Promise<T>): Promise<T> {
  const recorder = new Recorder(store, process.env);
  try {
    return await work(new Registry(store, (root, steps) => recorder.transitions(projectOf(store.home, root), steps)));
  } finally {
    await recorder.close();
  }
}
