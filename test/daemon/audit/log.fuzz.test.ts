// The chain checker and the log's readers, on damaged logs.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, expect } from "vitest";
import { checkChain, GENESIS, link } from "../../../daemon/audit/chain.ts";
import { decisionEvent, requestEvent } from "../../../daemon/audit/events.ts";
import { readDecisions, readEvents, readEventsFromEnd } from "../../../daemon/audit/read.ts";
import { inSlices } from "../../../daemon/base/slices.ts";
import { describeEvent } from "../../../daemon/cli/evidence/describe.ts";
import { findLast, groupsFrom } from "../../../daemon/reports/select.ts";
import { entry } from "../../support/entries.ts";
import { damaged, fuzz } from "../../support/fuzz.ts";

const folder = mkdtempSync(join(tmpdir(), "shiin-"));
afterAll(() => rmSync(folder, { recursive: true }));
const log = join(folder, "audit.jsonl");

const effects = [{ kind: "path", value: '/work/app/\u001b[2J"é\n\u202e', confidence: "exact" }];
const entries = ["allow", "deny", "pending"].map((decision) => entry({ decision, effects }));
const { text, head } = link(
  GENESIS,
  entries.flatMap((each) => [requestEvent(each.request), decisionEvent(each)]),
);
const events = text
  .trimEnd()
  .split("\n")
  .map((line) => JSON.parse(line));

// The last two put line ends on either side of the readers' 64 KiB chunks.
const FRAGMENTS = [
  "\n",
  "\r\n",
  " ",
  '"',
  "\\",
  "[",
  "{",
  "}",
  ',"self":"',
  ',"seq":1',
  "\ufeff",
  "null\n",
  " ".repeat(935),
  `${"x".repeat(935)}\n`,
];

fuzz(
  "a log verifies only with its own events, and no other is ever read from it",
  fc.tuple(damaged([text], FRAGMENTS), fc.nat(7)),
  async ([given, count]) => {
    writeFileSync(log, given);
    const { fault } = await inSlices(checkChain(log, [{ ...head, source: "the head" }]));
    const read = [...readEvents(log)];
    if (fault) expect(read.slice(0, fault.seq - 1)).toEqual(events.slice(0, fault.seq - 1));
    else expect(read).toEqual(events);
    for (const event of read) {
      expect(event).toEqual(events[event.seq - 1]);
      expect(describeEvent(event)).not.toMatch(/[\p{Cc}\p{Cf}]/u);
    }

    const ended = [...readEventsFromEnd(log)].reverse();
    expect(ended).toEqual(read.slice(0, given.endsWith("\n") ? undefined : Math.max(ended.length, read.length - 1)));
    expect([...groupsFrom(log, findLast(log, count, {}), {})].flat()).toEqual(
      ended.slice(Math.max(0, ended.length - count)),
    );
    for (const { request, decision } of readDecisions(log)) expect(decision.seq).toBe(request.seq + 1);
  },
);
