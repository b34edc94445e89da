// The daemon's life, from taking the socket to a clean stop.

import { Code, ShiinError } from "../../proto/codes.ts";
import { Approvals } from "../approvals/approvals.ts";
import { locateHome } from "../base/home.ts";
import { VERSION } from "../base/install.ts";
import { ExportFollower } from "../export/follower.ts";
import { Gate } from "../gate/gate.ts";
import { machineOf } from "../gate/places.ts";
import { preview } from "../gate/preview.ts";
import { Sandbox } from "../gate/sandbox.ts";
import { Authenticator, newCredential } from "../operator/authenticator.ts";
import { setOf } from "../policy/load.ts";
import { Remote } from "../remote/remote.ts";
import { TeamRefresher } from "../team/refresher.ts";
import { findWorkspace } from "../workspace/workspace.ts";
import { SocketClaim } from "./listen.ts";
import { failureLogger, openLog } from "./log.ts";
import { keepHeapSmall } from "./memory.ts";
import { RpcServer } from "./server.ts";

export async function serve(env: NodeJS.ProcessEnv, { operator = false }): Promise<void> {
  process.umask(0o077);
  keepHeapSmall();
  const home = locateHome(env);
  const claim = new SocketClaim(home);

  const log = openLog(home.daemonLog, env.SHIIN_LOG);
  const logFailure = failureLogger(log);
  const onFailure = (error: ShiinError) => {
    logFailure(error);
    if (error.code === Code.bundleMissing) refresher.refreshIfDue();
  };
  const gate = new Gate(env, {
    sandbox: (gate) => new Sandbox(gate, (thrown) => onFailure(ShiinError.from(thrown))),
    onFailure,
    onRecorded: () => follower.notice(),
  });
  const follower: ExportFollower = new ExportFollower(home, env, () => gate.store());
  const refresher = new TeamRefresher(gate, (thrown) =>
    log.warn({ code: ShiinError.from(thrown).code }, "the team's bundle was not refreshed"),
  );
  const credential = operator ? newCredential() : undefined;
  const approvals = new Approvals(gate);
  const remote = new Remote(approvals, onFailure);
  const server = new RpcServer(approvals, new Authenticator(credential), log, onFailure, remote);

  // A damaged database or configuration does not stop the daemon: each action is then denied with the remedy.
  await warmUp(gate).catch((thrown) => {
    const error = ShiinError.from(thrown);
    if (error.code === Code.keysUnavailable) throw error;
    onFailure(error);
  });
  // Before the first call, which must know whether there is a device to wait for.
  await remote.refresh();
  await claim.listen(server.listener, env);
  server.listener.on("error", (error) => onFailure(ShiinError.from(error)));
  await approvals.tidy();
  log.info({ version: VERSION, socket: home.socket }, "listening");

  // Whoever started the daemon may have gone.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
  if (process.stdout.isTTY) process.stdout.write(`shiind ${VERSION} is listening on ${home.socket}\n`);
  if (credential)
    process.stdout.write(`Operator credential: ${credential}\nKeep it in this terminal, away from agents.\n`);

  const signalled = new Promise<string>((resolve) => {
    for (const name of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(name, resolve);
  });
  refresher.start();
  follower.notice();
  const signal = await Promise.race([signalled, claim.keep(server.listener)]);
  if (!signal || claim.isLost()) {
    // Closing would remove the socket and write to the database, and both may be another daemon's by now.
    log.warn("stopping, because the socket was removed");
    process.exit(0);
  }
  log.info({ signal }, "stopping");
  await claim.release(async () => {
    approvals.close();
    remote.close();
    follower.close();
    await refresher.close();
    await server.close();
    await gate.close();
  });
  process.exit(0);
}

/** Checks the keys, and loads the shell parser and Cedar now so that the first action does not wait for them. */
async function warmUp(gate: Gate): Promise<void> {
  await gate.recorder().check();
  const store = gate.store();
  const start = gate.home.runtime;
  await preview(
    {
      agent: "shiind",
      session: "warm-up",
      host: { name: "shiind" },
      actionType: "shell.exec",
      operations: [{ op: "shell", command: "git status | head -n 1 > status" }],
      start,
      mode: "attended",
      hold: "none",
    },
    {
      store,
      machine: machineOf(gate.env),
      workspace: findWorkspace(store, start),
      policies: setOf(await gate.policies.merged()),
    },
  );
}
