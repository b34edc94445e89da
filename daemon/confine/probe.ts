// Whether this machine would confine, for when there is no daemon to run the self-test. It makes the namespaces and
// mounts that a launch needs, in one run of bubblewrap that leaves nothing behind.
import { spawnSync } from "node:child_process";
import type { Places } from "../engine/action.ts";
import { findBackend, type Obstacle, obstacleFor } from "./backend.ts";
import type { Environment } from "./toolchains.ts";

const TIMEOUT_MS = 10_000;
const OPTIONS = `--unshare-user --disable-userns --unshare-net --unshare-pid --unshare-ipc --unshare-uts --cap-drop ALL
  --die-with-parent --ro-bind / / --dev /dev --proc /proc`.split(/\s+/);

export function probe(env: Environment, places: Places): Obstacle | undefined {
  const backend = findBackend(env, places);
  if ("problem" in backend) return backend;
  const args = [...OPTIONS, "--", backend.perl, "-e", "1"];
  const ran = spawnSync(backend.bubblewrap, args, { cwd: "/", env: {}, encoding: "utf8", timeout: TIMEOUT_MS });
  return ran.status === 0 ? undefined : obstacleFor(ran.error?.message ?? ran.stderr.split("\n")[0] ?? "");
}
