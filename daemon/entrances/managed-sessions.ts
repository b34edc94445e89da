// A person's own hook stands aside in a session whose host also runs an administrator's. Deciding twice would spend an
// approval on one call and then refuse the other.
import { setTimeout } from "node:timers/promises";
import { Recent } from "../base/recent.ts";
import type { Host } from "../hosts/host.ts";

const REMEMBERED = 1024;
/** A host starts both hooks at once, so at a session's first call the person's may arrive first. */
const TWIN_MS = 250;

/** By session, whether the administrator's hook has called. Its file alone proves nothing: a host may not be reading it. */
const sessions = new Recent<boolean>(REMEMBERED);

export async function isLeftToManaged(host: Host, session: string | undefined, isManaged = false): Promise<boolean> {
  if (!session) return false;
  const key = `${host.name} ${session}`;
  if (isManaged) return !sessions.set(key, true);
  const known = sessions.get(key);
  if (known === false) return false;
  if (known === undefined) sessions.set(key, false);
  // Read each time, because a session can be resumed after the file has gone.
  if (!(await (await import("../hosts/managed.ts")).managedHook(host))) return false;
  if (!sessions.get(key)) await setTimeout(TWIN_MS);
  return sessions.get(key) === true;
}
