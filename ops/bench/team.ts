// What a team's layer, and the export that it requires, add to a whole hook call.
// Usage: npx tsx ops/bench/team.ts [--rounds 1500]
import { once } from "node:events";
import { statSync } from "node:fs";
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { Worker } from "node:worker_threads";
import { stringify } from "smol-toml";
import { Scratch } from "../scratch.ts";
import { callShim, interleave, report } from "./measure.ts";
import { actionIn, FILES } from "./workload.ts";

const { values } = parseArgs({ options: { rounds: { type: "string", default: "1500" } } });
const rounds = Number(values.rounds);

/** In a thread, since this one waits for each hook call. It counts the bytes that it is sent. */
const COLLECTOR = `
  const { parentPort, workerData } = require("node:worker_threads");
  const server = require("node:http").createServer((request, response) => {
    request.on("data", (chunk) => Atomics.add(workerData, 0, chunk.length));
    request.on("end", () => response.writeHead(200, { "content-type": "application/x-protobuf" }).end());
  });
  server.listen(0, "127.0.0.1", () => parentPort.postMessage(server.address().port));`;

/** The standard preset, and 30 restrictions on paths, commands and hosts. */
function teamPolicy(otlp?: string): string {
  const rules = Array.from({ length: 10 }, (_, index) => [
    { id: `paths-${index}`, effect: "deny", resources: [`./private-${index}/**`, `**/*.secret-${index}`] },
    { id: `commands-${index}`, effect: "pending", commands: [`deploy-${index} *`] },
    { id: `hosts-${index}`, effect: "deny", hosts: [`*.host-${index}.example`] },
  ]);
  const team = { contact: "lead", remotes: ["git.example/acme/*"], ...(otlp && { export: { otlp } }) };
  return stringify({ version: 1, extends: "standard", team, rule: rules.flat() });
}

const machines: Scratch[] = [];

async function machineUnder(policy?: string, { isSetUp = true } = {}): Promise<Scratch> {
  const machine = new Scratch(FILES);
  machines.push(machine);
  machine.git("remote", "add", "origin", "git@git.example:acme/app");
  if (isSetUp) machine.enrol();
  machine.write({ "../team.toml": policy ?? "" });
  const steps = [
    "keygen ../keys",
    "sign ../team.toml --key ../keys/team.key --out ../team.bundle",
    "join ../team.bundle --key ../keys/team.pub --yes",
  ];
  for (const step of policy === undefined ? [] : steps) {
    const { status, stderr } = machine.shiin(["team", ...step.split(" ")]);
    if (status !== 0) throw new Error(stderr);
  }
  await machine.startDaemon();
  return machine;
}

const received = new Int32Array(new SharedArrayBuffer(4));
const collector = new Worker(COLLECTOR, { eval: true, workerData: received, execArgv: [] });
try {
  const [port] = await once(collector, "message");
  const through = (machine: Scratch) => (round: number) => callShim(machine, actionIn(machine.project, round));
  const member = await machineUnder(teamPolicy());
  const subjects = {
    alone: through(await machineUnder()),
    twin: through(await machineUnder()),
    member: through(member),
    exporting: through(await machineUnder(teamPolicy(`http://127.0.0.1:${port}`))),
    clone: through(await machineUnder(teamPolicy(), { isSetUp: false })),
  };
  const times = await interleave(subjects, rounds, Math.ceil(rounds / 2));
  const against = (name: keyof typeof subjects) => times[name].median / times.alone.median;

  console.log(`Node ${process.version}, ${cpus().length} x ${cpus()[0]?.model}`);
  report("A hook call with no team, median", times.alone.median, "ms");
  report("The same on a second machine, against it", against("twin"), "x");
  report("With a team's layer", against("member"), "x", { atMost: 1.05 });
  report("With a team's layer and export", against("exporting"), "x", { atMost: 1.05 });
  report("  at the 99th percentile of each", times.exporting.p99 / times.alone.p99, "x");
  report("In a clone that the team governs by its remote", against("clone"), "x", { atMost: 1.05 });
  report("Exported meanwhile", Atomics.load(received, 0) / 1000, "kB", { atLeast: 1 });
  report("The bundle", statSync(member.path("../team.bundle")).size / 1000, "kB");
} finally {
  for (const machine of machines) machine.remove();
  await collector.terminate();
}
