import { type Change, makeLocally } from "../operator/operator.ts";
import type { Store } from "../store/store.ts";
import { warnIfUnrecorded } from "./output.ts";

/** Makes an operator's change, and warns if it stands without being in an audit log. */
export async function makeChange<Result>(store: Store, change: Change<Result>): Promise<Result> {
  const { result, unrecorded } = await makeLocally(store, change);
  warnIfUnrecorded(unrecorded?.describe());
  return result;
}
