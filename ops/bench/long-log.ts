import { appendFileSync, realpathSync } from "node:fs";
import { link } from "../../daemon/audit/chain.ts";
import { rotateLog } from "../../daemon/audit/log-file.ts";
import { readEvents } from "../../daemon/audit/read.ts";
import { compressSegments } from "../../daemon/audit/upkeep.ts";
import { installedFile } from "../../daemon/base/install.ts";
import type { EventBody } from "../../proto/evidence.ts";
import type { Ran, Scratch } from "../scratch.ts";
import { payloadOf } from "./measure.ts";

const COMMANDS = ["git status", "cat README.md", "cat .env", "npm test 2>&1 | tail -20", "git push origin main"];
const REPORT_MEMORY = 'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';
const EVENTS_PER_WRITE = 1000;
const SEGMENT_BYTES = 50e6;

/**
 * Continues a short log with copies of its own events until it holds `events`, in segments as Shiin would leave them.
 * Shiin's next append checks and adopts them.
 */
export async function lengthen(log: string, events: number): Promise<void> {
  const recorded = [...readEvents(log)];
  const last = recorded.at(-1);
  if (!last) throw new Error(`${log} holds no events to copy.`);
  const bodies = recorded.map(({ self: _, ...body }) => body as EventBody);
  const batch = Array.from({ length: Math.ceil(EVENTS_PER_WRITE / bodies.length) }, () => bodies).flat();
  for (let head = { seq: last.seq, digest: last.self }; head.seq < events; ) {
    if (rotateLog(log, head, SEGMENT_BYTES)) await compressSegments(log);
    const linked = link(head, batch.slice(0, events - head.seq));
    appendFileSync(log, linked.text);
    head = linked.head;
  }
}

/** Gives the machine a log of this length, made of the events of real decisions. */
export async function fillLog(machine: Scratch, events: number): Promise<string> {
  machine.enrol();
  for (const command of COMMANDS) {
    machine.shiin(["hook", "claude-code"], { input: payloadOf(machine.project, "Bash", { command }) });
  }
  const log = realpathSync(machine.path(".shiin/audit.jsonl"));
  await lengthen(log, events);
  return log;
}

export function succeeded(ran: Ran): Ran {
  if (ran.status !== 0) throw new Error(ran.stderr);
  return ran;
}

/** Runs a `shiin` command, and gives the most memory that it held. */
export function peakMegabytes(machine: Scratch, args: string[]): number {
  const ran = machine.run(process.execPath, ["--import", REPORT_MEMORY, installedFile("dist/shiin.js"), ...args]);
  return (Number(succeeded(ran).stderr.trim().split("\n").at(-1)) * 1024) / 1e6;
}
