import { spawn } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import type { Home } from "../../base/home.ts";
import { launchFor, type Manager, variables } from "./manager.ts";
import { daemonPid } from "./process.ts";

/** How the keyring is reached. A service manager supplies its own. */
const SESSION = ["DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"];

/** No service manager: the daemon is a process in a session of its own, and nothing restarts it. */
export function detached(home: Home): Manager {
  return {
    name: "none",
    isInstalled: () => false,
    async start() {
      const { command, env, errors } = launchFor(home);
      const stderr = openSync(errors, "a");
      const daemon = spawn(command[0], [command[1]], {
        cwd: "/",
        env: { ...env, ...variables(SESSION) },
        detached: true,
        stdio: ["ignore", "ignore", stderr],
      });
      closeSync(stderr);
      daemon.unref();
      // Two sessions may start one at the same moment. The one that loses the lock exits, which is no failure.
      return () => (daemon.exitCode ?? daemon.signalCode) !== null && daemonPid(home) === undefined;
    },
    stop() {},
    remove() {},
  };
}
