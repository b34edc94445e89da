// A whole hook call: against the floor, against a peer, and as rules, log and workspaces grow.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { installedFile } from "../../daemon/base/install.ts";
import type { Ran, Scratch } from "../scratch.ts";
import { lengthen } from "./long-log.ts";
import { callShim, interleave, report } from "./measure.ts";
import { actionIn, policyOfSize } from "./workload.ts";

const PEER = "cc-safety-net@2.4.5";
const WORKSPACES = 100;
const EVENTS = 1_000_000;

function succeeded({ status, stderr }: Ran): void {
  if (status !== 0) throw new Error(stderr);
}

/** `machineWith` makes an enrolled machine, under the standard preset unless it is given a policy. */
export async function measureLatency(machineWith: (policy?: string) => Scratch, rounds: number): Promise<void> {
  const [standard, longLog, crowded] = [machineWith(), machineWith(), machineWith()];
  const [few, many] = [machineWith(policyOfSize(10)), machineWith(policyOfSize(5000))];
  const daemonless = (machine: Scratch, round: number) =>
    succeeded(machine.shiin(["hook", "claude-code"], { input: actionIn(machine.project, round) }));

  daemonless(longLog, 0);
  await lengthen(realpathSync(longLog.path(".shiin/audit.jsonl")), EVENTS);
  // This call verifies the whole file, which someone else has changed.
  succeeded(longLog.shiin(["hook", "claude-code", "--timeout", "60"], { input: actionIn(longLog.project, 1) }));
  const workspaces = Array.from({ length: WORKSPACES }, (_, index) => crowded.path(`../project-${index}`));
  for (const cwd of workspaces) {
    succeeded(crowded.run("cp", ["-R", standard.project, cwd]));
    succeeded(crowded.shiin(["trust", "--yes"], { cwd }));
  }
  const peerFolder = join(standard.dir, "peer");
  mkdirSync(peerFolder);
  const install = ["install", "--ignore-scripts", "--prefix", peerFolder, PEER];
  succeeded(standard.run("npm", install, { env: process.env, cwd: peerFolder }));
  const peer = [join(peerFolder, "node_modules/.bin/cc-safety-net"), "hook", "--coding-cli"];

  for (const machine of [standard, longLog, crowded, few, many]) await machine.startDaemon();
  const floorSocket = join(standard.dir, "floor.sock");
  const floorArgs = ["--import", "tsx", installedFile("ops/bench/floor.ts"), floorSocket, `${floorSocket}.log`];
  const floorServer = spawn(process.execPath, floorArgs, { cwd: installedFile("."), stdio: ["ignore", "pipe", 2] });
  await once(floorServer.stdout ?? floorServer, "data");

  const through =
    (machine: Scratch, socket?: string) =>
    (round: number, project = machine.project) =>
      callShim(machine, actionIn(project, round), project, socket);
  const resident = {
    floor: through(standard, floorSocket),
    shim: through(standard),
    few: through(few),
    many: through(many),
    longLog: through(longLog),
    crowded: (round: number) => through(crowded)(round, workspaces[round % WORKSPACES]),
  };
  // A new daemon has yet to compile its hot code, and to meet each workspace.
  await interleave(resident, 3 * WORKSPACES, 0);
  const times = await interleave(
    {
      ...resident,
      node: () => standard.run(process.execPath, ["-e", "0"]),
      peer: (round) => succeeded(standard.run(process.execPath, peer, { input: actionIn(standard.project, round) })),
      daemonless: (round) => daemonless(standard, round),
      help: () => succeeded(standard.shiin(["--help"])),
    },
    rounds,
  ).finally(() => floorServer.kill());

  const ratio = (one: keyof typeof times, other: keyof typeof times) => times[one].median / times[other].median;
  report("A hook call through the shim, median", times.shim.median, "ms");
  report("  its 99th percentile", times.shim.p99, "ms");
  report("The floor, median", times.floor.median, "ms");
  report("  its 99th percentile", times.floor.p99, "ms");
  report("`node -e 0`, median", times.node.median, "ms");
  report("Hook call against the floor", ratio("shim", "floor"), "x", { atMost: 1.75 });
  report("  at the 99th percentile of each", times.shim.p99 / times.floor.p99, "x", { atMost: 3 });
  report("Hook call against `node -e 0`", ratio("shim", "node"), "x", { atMost: 0.5 });
  report(`${PEER} against a hook call`, ratio("peer", "shim"), "x", { atLeast: 6 });
  report("5,000 rules against 10", ratio("many", "few"), "x", { atMost: 1.25 });
  report("1,000,000 logged events against a new log", ratio("longLog", "shim"), "x", { atMost: 1.25 });
  report("100 workspaces against one", ratio("crowded", "shim"), "x", { atMost: 1.25 });
  report("The daemonless hook against `node -e 0`", ratio("daemonless", "node"), "x", { atMost: 8 });
  report("`shiin --help` against `node -e 0`", ratio("help", "node"), "x", { atMost: 3 });

  const compiling = machineWith(policyOfSize(500));
  const compile = () => succeeded(compiling.shiin(["policy", "compile"]));
  const { median } = (await interleave({ compile }, 5)).compile;
  report("`shiin policy compile` on 500 rules, whole process", median, "ms", { atMost: 1000 });
}
