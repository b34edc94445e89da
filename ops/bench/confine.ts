// What confinement adds to a command, at two sizes of project and beside another sandbox.
// Usage: npx tsx ops/bench/confine.ts [--rounds 100] [--peer FOLDER_OF_SANDBOX_RUNTIME --node NODE_22]

import { spawn, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { parseArgs } from "node:util";
import { readText } from "../../daemon/base/files.ts";
import { installedFile } from "../../daemon/base/install.ts";
import { hostNamed } from "../../daemon/hosts/registry.ts";
import { Scratch } from "../scratch.ts";
import { interleave, report, residentMegabytes } from "./measure.ts";

const { values } = parseArgs({
  options: { rounds: { type: "string", default: "100" }, peer: { type: "string" }, node: { type: "string" } },
});
const SIZES = [
  { files: 1000, timesFaster: 2 },
  { files: 100_000, timesFaster: 5 },
];
const FILES_PER_FOLDER = 20;

function projectOf(files: number): Scratch {
  const secrets = { ".env": "API_KEY=not-real\n", ".gitignore": ".env\n", "../.ssh/id_ed25519": "not a key" };
  const machine = new Scratch(secrets);
  for (let file = 0; file < files; file++) {
    const folder = Math.floor(file / FILES_PER_FOLDER);
    machine.write({ [`src/${folder % 50}/${folder}/${file}.ts`]: "export {};\n" });
  }
  const { status, stdout } = machine.shiin(["setup", "--host", "claude-code", "--yes"]);
  if (status !== 0) throw new Error(stdout);
  return machine;
}

/** What a host does for one shell call: the hook, the line that it gives back, and the after-event. */
function hookAndRun(machine: Scratch, flags: string[]): void {
  const options = { cwd: machine.project, env: machine.env, encoding: "utf8" } as const;
  const shim = ["-T", installedFile("shims/shim.pl"), "claude-code", machine.state.socket, "--allow", "--timeout=900"];
  const id = randomUUID();
  const send = (command: string, event: string) => {
    const sample = hostNamed("claude-code").protocol.sample(command, machine.project);
    const input = JSON.stringify({ ...sample, hook_event_name: event, tool_use_id: id });
    return spawnSync("/usr/bin/perl", [...shim, ...flags], { ...options, input }).stdout;
  };
  const answer = send("true", "PreToolUse");
  const rewritten: string | undefined = JSON.parse(answer).hookSpecificOutput.updatedInput?.command;
  if (Boolean(rewritten) !== flags.includes("--confine")) throw new Error(`The hook answered ${answer}`);
  const ran = spawnSync("bash", ["-c", rewritten ?? "true"], options);
  if (ran.status !== 0) throw new Error(ran.stderr);
  send(rewritten ?? "true", "PostToolUse");
}

function peerIn(machine: Scratch, node: string, peer: string) {
  const args = ["--experimental-strip-types", "--no-warnings", installedFile("ops/bench/peer-sandbox.ts"), peer];
  const child = spawn(node, args, { cwd: machine.project, env: machine.env, stdio: ["pipe", "pipe", "inherit"] });
  const lines = createInterface({ input: child.stdout });
  return {
    async run() {
      child.stdin.write("\n");
      const [status] = await once(lines, "line");
      if (status !== "0") throw new Error(`The other sandbox's command ended with ${status}.`);
    },
    close: () => once(child.stdin.end() && child, "exit"),
  };
}

const setups = SIZES.map((size) => {
  const machine = projectOf(size.files);
  return { ...size, machine, peer: values.peer ? peerIn(machine, values.node ?? "node", values.peer) : undefined };
});
try {
  const subjects: Record<string, () => unknown> = {
    node: () => spawnSync(process.execPath, ["-e", "0"], { env: {} }),
    bash: () => spawnSync("bash", ["-c", "true"], { env: {} }),
  };
  for (const { files, machine, peer } of setups) {
    subjects[`outside ${files}`] = () => hookAndRun(machine, []);
    subjects[`inside ${files}`] = () => hookAndRun(machine, ["--confine"]);
    if (peer) subjects[`peer ${files}`] = peer.run;
  }
  const timings = await interleave(subjects, Number(values.rounds));
  const median = (name: string) => timings[name]?.median ?? Number.NaN;
  report("node -e 0", median("node"), "ms");
  for (const { files, timesFaster, machine, peer } of setups) {
    const added = median(`inside ${files}`) - median(`outside ${files}`);
    report(`${files} files: confinement adds`, added, "ms");
    report(`${files} files: against node -e 0`, added / median("node"), "x", { atMost: 0.5 });
    if (peer)
      report(
        `${files} files: sandbox-runtime adds, against that`,
        (median(`peer ${files}`) - median("bash")) / added,
        "x",
        { atLeast: timesFaster },
      );
    report(
      `${files} files: the daemon's memory`,
      residentMegabytes(Number.parseInt(readText(machine.state.pidFile), 10)),
      "MB",
      { atMost: 200 },
    );
  }
} finally {
  for (const { machine, peer } of setups) {
    await peer?.close();
    machine.remove();
  }
}
