import { realpathSync } from "node:fs";
import { join } from "node:path";
import type { Assurance } from "../../proto/action.ts";
import type { IdentityPolicy } from "../../proto/policy.ts";
import type { Places } from "../engine/action.ts";
import { anyPath } from "../engine/patterns/paths.ts";
import { inspectProcess } from "./processes.ts";

const MAX_ANCESTORS = 32;

/**
 * `attested-local` when the nearest listed agent among the process and its ancestors is the one that it claims to be.
 * The nearest, so that an agent which another agent started cannot speak in its parent's name.
 */
export function assuranceOf(
  agent: string,
  pid: number | undefined,
  identity: IdentityPolicy | undefined,
  places: Places,
): Assurance {
  const agents = Object.entries(identity?.agents ?? {});
  if (!agents.some(([id, { executables }]) => id === agent && executables?.length)) return "asserted";
  const listed = agents.map(([id, { executables = [] }]) => ({ id, runs: matcherOf(executables, places) }));
  let next = pid;
  for (let depth = 0; next && depth < MAX_ANCESTORS; depth++) {
    const running = inspectProcess(next);
    const found = listed.filter(({ runs }) => running?.files.some(runs));
    if (found.length > 0) return found.some(({ id }) => id === agent) ? "attested-local" : "asserted";
    next = running?.parent;
  }
  return "asserted";
}

/** Also matches the targets of listed links, because people list what `which` prints. */
function matcherOf(globs: string[], places: Places): (file: string) => boolean {
  const matches = anyPath(globs);
  const targets = globs.flatMap((glob) => {
    try {
      return /^~?\//.test(glob) ? realpathSync(glob.startsWith("~") ? join(places.home, glob.slice(1)) : glob) : [];
    } catch {
      return [];
    }
  });
  return (file) => targets.includes(file) || matches(file, places);
}
