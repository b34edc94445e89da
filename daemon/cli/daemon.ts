// `shiin daemon start`, `stop` and `status`.
import { accountHome } from "../../shims/account.ts";
import { locateHome } from "../base/home.ts";
import { chooseManager } from "../install/service/choose.ts";
import {
  askStatus,
  describeSilence,
  describeStart,
  startDaemon,
  stopDaemon,
  whyOutdated,
} from "../install/service/control.ts";
import { colour, print, printFields, printJson } from "./output.ts";

interface StartFlags {
  quiet?: boolean;
  hook?: boolean;
  managed?: boolean;
}

export async function start({ quiet, hook, managed }: StartFlags): Promise<void> {
  if (managed) process.env.HOME = accountHome();
  const home = locateHome();
  const manager = chooseManager(home);
  const started = await startDaemon(home, manager, { isHook: hook || managed });
  if (!quiet) print(`shiind ${describeStart(started, manager)}`);
}

export async function stop(): Promise<void> {
  const home = locateHome();
  await stopDaemon(home, chooseManager(home));
  print("shiind is stopped. Hooked agents are denied every action until `shiin daemon start`.");
}

export async function status({ json }: { json?: boolean }): Promise<void> {
  const home = locateHome();
  const manager = chooseManager(home);
  const answer = await askStatus(home);
  const service = manager.isInstalled() ? manager.name : "none";
  if (!answer) process.exitCode = 1;
  if (json) return printJson({ running: Boolean(answer), ...answer, service, socket: home.socket });
  if (!answer) return print(`shiind ${describeSilence(home)}. Run \`shiin daemon start\`.`);
  const outdated = whyOutdated(answer);
  printFields([
    ["shiind", `${answer.version}, running as process ${answer.pid}`],
    ["service", service],
    ["socket", home.socket],
    ["node", answer.node],
    ["log", home.daemonLog],
  ]);
  if (outdated) print(colour.yellow(`Run \`shiin daemon start\`: ${outdated}.`));
}
