// The daemon under sustained load: its rate, its memory, and what it uses afterwards. Linux only.
import { readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { Connection } from "../../client/connection.ts";
import { LIMITS } from "../../proto/limits.ts";
import type { Scratch } from "../scratch.ts";
import { callShim, payloadOf, report, residentMegabytes } from "./measure.ts";
import { actionIn } from "./workload.ts";

const CLIENTS = 32;
const STAGES = 10;
const IDLE_SECONDS = 20;
const ALLOWED = Buffer.from('"allow"').toString("hex");

export async function measureLoad(machine: Scratch, decisions: number): Promise<void> {
  const { pid } = await machine.startDaemon();
  const clients = Array.from({ length: CLIENTS }, () => new Connection(machine.state.socket));
  let sent = 0;
  async function sendUntil(client: Connection, total: number): Promise<void> {
    while (sent < total) {
      const payload = actionIn(machine.project, sent++);
      const params = { host: "claude-code", flags: ["--allow"], dir: machine.project, env: {}, payload };
      const { exit, stdout } = await client.call<{ exit: number; stdout: string }>("shiin.hook", params);
      // Shiin allows an unconfined tool, such as `npm test`, in silence.
      const isSilentAllow = exit === 0 && stdout === "";
      if (!stdout.includes(ALLOWED) && !isSilentAllow) throw new Error(`Not allowed: ${Buffer.from(stdout, "hex")}`);
    }
  }

  const started = performance.now();
  const memory: number[] = [];
  for (let stage = 1; stage <= STAGES; stage++) {
    await Promise.all(clients.map((client) => sendUntil(client, (decisions * stage) / STAGES)));
    memory.push(residentMegabytes(pid));
  }
  const rate = decisions / ((performance.now() - started) / 1000);
  for (const client of clients) client.close();
  report(`Durable decisions a second, from ${CLIENTS} clients`, rate, "", { atLeast: 2000 });
  report("Memory after the first tenth of them", memory[0] ?? 0, "MB");
  report(`Memory after all ${decisions.toLocaleString("en-US")}`, memory.at(-1) ?? 0, "MB");
  report("  its highest reading", Math.max(...memory), "MB", { atMost: 200 });

  const content = "export const a = 1;\n".repeat((LIMITS.payloadBytes - 4096) / 21);
  callShim(machine, payloadOf(machine.project, "Write", { file_path: machine.path("large.ts"), content }));
  await setTimeout(2000);
  report("Memory 2 s after a 16 MiB payload", residentMegabytes(pid), "MB", { atMost: 200 });

  // V8 tidies its heap once, some seconds after work ends.
  await setTimeout(IDLE_SECONDS * 1000);
  const before = cpuMilliseconds(pid);
  await setTimeout(IDLE_SECONDS * 1000);
  report(`CPU time in ${IDLE_SECONDS} idle seconds`, cpuMilliseconds(pid) - before, "ms", { atMost: 0 });
}

function cpuMilliseconds(pid: number | undefined): number {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(" ").slice(13, 15).map(Number);
  return ((user ?? 0) + (system ?? 0)) * 10;
}
