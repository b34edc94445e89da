import { appendFileSync } from "node:fs";
import { link } from "../../daemon/audit/chain.ts";
import { rotateLog } from "../../daemon/audit/log-file.ts";
import { readEvents } from "../../daemon/audit/read.ts";
import { compressSegments } from "../../daemon/audit/upkeep.ts";
import type { EventBody } from "../../proto/evidence.ts";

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
