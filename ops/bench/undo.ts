// What saving costs: a read, an edit, and the first and later saves of a whole workspace.
// Usage: npm run build && tsx ops/bench/undo.ts [--rounds 200] [FILES...]
import { spawn } from "node:child_process";
import { randomBytes, randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { Connection } from "../../client/connection.ts";
import { installedFile } from "../../daemon/base/install.ts";
import { Gate } from "../../daemon/gate/gate.ts";
import { coverageIn } from "../../daemon/gate/save.ts";
import { Keeper } from "../../daemon/undo/keeper.ts";
import { storeUseOf } from "../../daemon/undo/retention.ts";
import { Scratch } from "../scratch.ts";
import { callShim, interleave, payloadOf, report, timingOf } from "./measure.ts";
import { FILES } from "./workload.ts";

const { values, positionals } = parseArgs({
  options: { rounds: { type: "string", default: "200" } },
  allowPositionals: true,
});
const ROUNDS = Number(values.rounds);
const CHANGED = 5;

const machines: Scratch[] = [];
const nameOf = (index: number) =>
  `lib/package${Math.floor(index / 100)}/part${Math.floor(index / 10) % 10}/${index}.ts`;
/** About 2 KB, of which a quarter does not compress. */
const textOf = () => `// ${randomBytes(256).toString("hex")}\n${"export const line = 1;\n".repeat(64)}`;
const projectDirOf = ({ state }: Scratch) => join(state.projects, readdirSync(state.projects)[0] ?? "");

/** Confinement is off, so that its own look at the workspace is not counted. */
function machineWith(files: number, settings = ""): Scratch {
  const machine = new Scratch(FILES);
  machines.push(machine);
  for (let index = 0; index < files; index++) {
    if (index % 10 === 0) mkdirSync(machine.path(`${nameOf(index)}/..`), { recursive: true });
    writeFileSync(machine.path(nameOf(index)), textOf());
  }
  machine.git("add", "-A");
  machine.git("-c", "gc.auto=0", "commit", "-qm", "First");
  machine.enrol().write({ [machine.state.config]: `[confine]\nenabled = false\n[undo]\n${settings}` });
  return machine;
}

function eventsOf(machine: Scratch, tool: string, input: object): [before: string, after: string] {
  const payload = { ...JSON.parse(payloadOf(machine.project, tool, input)), tool_use_id: randomUUID() };
  return [JSON.stringify(payload), JSON.stringify({ ...payload, hook_event_name: "PostToolUse" })];
}

/** Sends a payload as the shim does, without blocking this process. Gives the time that it took. */
async function send(connection: Connection, machine: Scratch, payload: string): Promise<number> {
  const started = performance.now();
  const params = { host: "claude-code", timeout: 900, flags: [], dir: machine.project, env: {}, payload };
  const { exit, stdout } = await connection.call<{ exit: number; stdout: string }>("shiin.hook", params);
  if (exit !== 0 || stdout !== "") throw new Error(`The call was not allowed: ${Buffer.from(stdout, "hex")}`);
  return performance.now() - started;
}

async function measureCalls(): Promise<void> {
  const [on, off] = [machineWith(1000), machineWith(1000, "enabled = false")];
  for (const machine of [on, off]) await machine.startDaemon();
  const socket = join(on.dir, "floor.sock");
  const args = ["--import", "tsx", installedFile("ops/bench/floor.ts"), socket, `${socket}.log`];
  const floor = spawn(process.execPath, args, { cwd: installedFile("."), stdio: ["ignore", "pipe", 2] });
  await once(floor.stdout ?? floor, "data");

  /** Only the call before the tool is timed. The edit is really made, and its after-event sent. */
  const calling = (machine: Scratch, kind: "read" | "edit" | "test", to?: string) => {
    const connection = new Connection(machine.state.socket);
    const times: number[] = [];
    const run = async (round: number) => {
      const file_path = machine.path(nameOf(round % 1000));
      const [before, after] = {
        read: () => eventsOf(machine, "Bash", { command: `git status --short && head -n ${round + 1} ${file_path}` }),
        edit: () => eventsOf(machine, "Edit", { file_path, old_string: "line", new_string: `line${round}` }),
        test: () => eventsOf(machine, "Bash", { command: `npm test -- ${round}` }),
      }[kind]();
      const started = performance.now();
      callShim(machine, before, machine.project, to);
      times.push(performance.now() - started);
      if (kind === "edit") writeFileSync(file_path, textOf());
      if (!to) await send(connection, machine, after);
    };
    return { run, median: () => timingOf(times.slice(-ROUNDS)).median, close: () => connection.close() };
  };
  const subjects = {
    floor: calling(on, "edit", socket),
    ...{ read: calling(on, "read"), edit: calling(on, "edit"), test: calling(on, "test") },
    ...{ readOff: calling(off, "read"), editOff: calling(off, "edit"), testOff: calling(off, "test") },
  };
  const runs = Object.fromEntries(Object.entries(subjects).map(([name, { run }]) => [name, run]));
  await interleave(runs, ROUNDS, ROUNDS).finally(() => floor.kill());
  for (const { close } of Object.values(subjects)) close();
  const ratio = (one: keyof typeof subjects, other: keyof typeof subjects) =>
    subjects[one].median() / subjects[other].median();
  report("The floor, median", subjects.floor.median(), "ms");
  report("A read, against the same with undo off", ratio("read", "readOff"), "x", { atMost: 1.05 });
  report("An edit's hook call against the floor", ratio("edit", "floor"), "x", { atMost: 1.75 });
  report("  with undo off", ratio("editOff", "floor"), "x");
  report("`npm test`, against the same with undo off", ratio("test", "testOff"), "x");
}

async function measureWorkspace(files: number): Promise<void> {
  console.log(`${files.toLocaleString("en-US")} files`);
  const machine = machineWith(files);
  const daemon = await machine.startDaemon();
  const [heavy, light] = [new Connection(machine.state.socket), new Connection(machine.state.socket)];
  const edit = async () => {
    const input = { file_path: machine.path("src/module-0.ts"), old_string: "{}", new_string: "{ }" };
    const [before, after] = eventsOf(machine, "Edit", input).map((text) => text.replace('"bench"', '"other"'));
    return Math.max(await send(light, machine, before ?? ""), await send(light, machine, after ?? ""));
  };
  for (let round = 0; round < 50; round++) await edit();

  let isSaved = false;
  const [before, after] = eventsOf(machine, "Bash", { command: "npm test" });
  const first = send(heavy, machine, before).finally(() => {
    isSaved = true;
  });
  const waits: number[] = [];
  while (!isSaved) waits.push(await edit());
  report("  The first save's hook call, which was allowed", await first, "ms");
  report("  Another agent's edit meanwhile, median", timingOf(waits).median, "ms");
  report("  Another agent's edit meanwhile, longest", Math.max(...waits), "ms", { atMost: 250 });
  await send(heavy, machine, after);
  const peak = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${daemon.pid}/status`, "utf8"))?.[1]) * 1024;
  report("  The daemon's memory at its peak", peak / 1e6, "MB", { atMost: 200 });
  for (const connection of [heavy, light]) connection.close();
  daemon.kill();
  await once(daemon, "exit");
  await measureWarmSaves(machine, files);
}

async function measureWarmSaves(machine: Scratch, files: number): Promise<void> {
  const gate = new Gate(machine.env);
  const located = await gate.locate(machine.project);
  if (located.kind !== "found") throw new Error("The project was not found.");
  const coverage = coverageIn(located.context);
  const dir = projectDirOf(machine);
  const firstBytes = storeUseOf(dir).bytes;
  const [watching, scanning] = [new Keeper(dir, true), new Keeper(dir, false)];
  let saves = 0;
  const change = () => {
    for (let count = 0; count < CHANGED; count++)
      machine.write({ [nameOf((saves * 7 + count * 131) % files)]: textOf() });
  };
  const save = (keeper: Keeper) => () => {
    saves++;
    change();
    return keeper.look(coverage, { whole: true, named: [] });
  };
  const status = () => {
    change();
    machine.git("status", "--porcelain");
  };
  const times = await interleave({ watched: save(watching), scanned: save(scanning), status }, 15, 2);
  for (const keeper of [watching, scanning]) keeper.close();
  await gate.close();
  report("  `git status`, median", times.status.median, "ms");
  report(`  A warm save of ${CHANGED} changed files against it`, times.watched.median / times.status.median, "x", {
    atMost: 2,
  });
  report("  The same without inotify", times.scanned.median / times.status.median, "x", { atMost: 2 });
  report("  The store after the first save", firstBytes / 1e6, "MB");
  report("  Its growth for each later save", (storeUseOf(dir).bytes - firstBytes) / saves / 1e3, "KB");
}

try {
  if (ROUNDS > 0) await measureCalls();
  for (const files of positionals.length > 0 ? positionals : [1000, 100_000]) await measureWorkspace(Number(files));
} finally {
  for (const machine of machines) machine.remove();
}
