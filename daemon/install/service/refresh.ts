import { Connection } from "../../../client/connection.ts";
import type { Unreached } from "../../../proto/remote.ts";
import type { Home } from "../../base/home.ts";

/** Has the daemon read the devices and the panic latch again. Gives what it cannot reach, or undefined if it is down. */
export async function refreshDaemon({ socket }: Home): Promise<Unreached[] | undefined> {
  const connection = new Connection(socket);
  try {
    return (await connection.call<{ unreached: Unreached[] }>("shiin.remote.refresh")).unreached;
  } catch {
    return undefined;
  } finally {
    connection.close();
  }
}
