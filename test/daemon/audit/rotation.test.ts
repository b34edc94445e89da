import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { afterEach, expect, test, vi } from "vitest";
import { logIdOf, saveCursor } from "../../../daemon/audit/cursors.ts";
import { destinationsOf } from "../../../daemon/audit/destinations.ts";
import { inspectLog } from "../../../daemon/audit/inspect.ts";
import { rotateLog } from "../../../daemon/audit/log-file.ts";
import { readDecisions, readEvents, readEventsFromEnd } from "../../../daemon/audit/read.ts";
import { repairLog } from "../../../daemon/audit/repair.ts";
import { segmentFolder, segmentsOf } from "../../../daemon/audit/segments.ts";
import { tailLogs } from "../../../daemon/reports/log.ts";
import { readHead } from "../../../daemon/store/log-heads.ts";
import { entry, recording } from "../../support/entries.ts";

afterEach(() => vi.useRealTimers());

const upTo = (last, first = 1) => Array.from({ length: last - first + 1 }, (_, index) => first + index);
const seqsOf = (events) => [...events].map(({ seq }) => seq);

/** A log whose files each take three decisions, or six events. */
async function rotated(decisions, settings = "segment_megabytes = 0.003") {
  const made = recording();
  const configure = (text) => made.machine.write({ [made.machine.state.config]: `[log]\n${text}\n` });
  const decide = async (count) => {
    for (let done = 0; done < count; done++) await made.recorder.decision(made.project, entry());
    await made.recorder.close();
  };
  configure(settings);
  await decide(decisions);
  const { log } = made.project;
  const stored = (index) => `${segmentsOf(log)[index].path}.gz`;
  return { ...made, log, configure, decide, stored, inspect: () => inspectLog(made.store, made.project) };
}

test("the chain goes on through compressed segments, which gzip reads", async () => {
  const { log, inspect, machine, stored } = await rotated(10);
  expect(readdirSync(segmentFolder(log))).toEqual([
    "000000000001-000000000006.jsonl.gz",
    "000000000007-000000000012.jsonl.gz",
    "000000000013-000000000018.jsonl.gz",
  ]);
  expect(await inspect()).toEqual({ head: { seq: 20, digest: expect.any(String) }, end: readFileSync(log).length });
  const link = machine.path("link.jsonl");
  symlinkSync(log, link);
  expect(seqsOf(readEvents(link))).toEqual(upTo(20));
  expect(seqsOf(readEventsFromEnd(log))).toEqual(upTo(20).reverse());
  expect([...readDecisions(log)]).toHaveLength(10);
  const whole = spawnSync("gzip", ["-dcf", stored(0), stored(1), stored(2), log], { encoding: "utf8" }).stdout;
  expect(whole.trimEnd().split("\n").map(JSON.parse)).toEqual([...readEvents(log)]);
});

test("a segment of many blocks is read from either end", async () => {
  const { recorder, project, log, decide, stored, inspect } = await rotated(0, "segment_megabytes = 0.6");
  await Promise.all(Array.from({ length: 700 }, () => recorder.decision(project, entry())));
  await decide(1);
  expect(readFileSync(stored(0)).length).toBeLessThan(gunzipSync(readFileSync(stored(0))).length / 3);
  expect(seqsOf(readEventsFromEnd(log)).reverse()).toEqual(upTo(1402));
  expect((await inspect()).head.seq).toBe(1402);
});

test("two writers rotate one log, while a reader misses and repeats nothing", async () => {
  const { recorder, open, project, log, inspect } = await rotated(4);
  const other = open().recorder;
  const reader = readEvents(log);
  const first = reader.next().value;
  for (let round = 0; round < 12; round++) {
    await Promise.all([recorder, other].map((each) => each.decision(project, entry())));
  }
  await Promise.all([recorder.close(), other.close()]);
  expect(seqsOf([first, ...reader])).toEqual(upTo(8));
  expect(await inspect()).toMatchObject({ head: { seq: 56 } });
  expect(readdirSync(segmentFolder(log)).filter((name) => !name.endsWith(".gz"))).toEqual([]);
});

test("following goes on across a rotation", async () => {
  const { log, decide } = await rotated(4);
  const batches = tailLogs(() => [log], { count: 3, follow: true, onAltered: () => expect.unreachable() });
  const next = async () => seqsOf([...(await batches.next()).value].flatMap(({ events }) => events));
  expect(await next()).toEqual([6, 7, 8]);
  await decide(7);
  expect(await next()).toEqual(upTo(22, 9));
});

test("a crash between moving the file and starting the next loses nothing", async () => {
  const { log, store, decide, inspect } = await rotated(5);
  rotateLog(log, readHead(store, log).written, 1);
  expect(existsSync(log)).toBe(false);
  expect(await inspect()).toEqual({ head: readHead(store, log).written, end: 0 });
  await decide(4);
  expect(seqsOf(readEvents(log))).toEqual(upTo(18));
  expect((await inspect()).fault).toBeUndefined();
});

const edit = (file, change) => writeFileSync(file, gzipSync(change(gunzipSync(readFileSync(file)).toString())));

test.each([
  ["altered", 8, /was altered/, (at) => edit(at(1), (text) => text.replace('"allow"', '"deny"'))],
  ["cut by a line", 12, /out of place/, (at) => edit(at(1), (text) => text.replace(/.*\n$/, ""))],
  ["cut in its bytes", 7, /cannot be decompressed/, (at) => writeFileSync(at(1), readFileSync(at(1)).subarray(0, 99))],
  ["removed", 7, /out of place/, (at) => rmSync(at(1))],
  ["removed, and the oldest", 1, /Shiin did not delete/, (at) => rmSync(at(0))],
  ["put in another's place", 1, /out of place/, (at) => renameSync(at(1), at(0))],
])("a segment that was %s is found, and the rest is still read", async (_, seq, problem, tamper) => {
  const { log, stored, inspect } = await rotated(10);
  tamper(stored);
  expect((await inspect()).fault).toEqual({ seq, problem: expect.stringMatching(problem) });
  expect(seqsOf(readEvents(log)).slice(-8)).toEqual(upTo(20, 13));
});

test("a segment that was only decompressed, or compressed again, verifies", async () => {
  const { stored, inspect } = await rotated(10);
  edit(stored(0), (text) => text);
  spawnSync("gzip", ["-d", stored(1)]);
  expect(await inspect()).not.toHaveProperty("fault");
});

test("without its current file a log takes no more, and repair sets its segments aside with it", async () => {
  const { log, recorder, project, store, decide, inspect } = await rotated(8);
  writeFileSync(log, "");
  await expect(recorder.decision(project, entry())).rejects.toThrow("event 13 is missing");
  const { setAside } = await repairLog(store, project);
  await decide(1);
  expect(seqsOf(readEvents(setAside))).toEqual(upTo(12));
  expect(await inspect()).toMatchObject({ head: { seq: 3 } });
});

test("nothing is deleted by default; with retention, only what is old and exported, and the log says so", async () => {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() - 4000 * 86_400_000 });
  const { log, decide, configure, store, project, inspect, stored } = await rotated(9);
  vi.useRealTimers();
  const id = logIdOf(log);
  await decide(4);
  expect(segmentsOf(log)[0].first).toBe(1);

  const retention = "segment_megabytes = 0.003\nretention_days = 30";
  configure(`${retention}\n[export]\nsyslog = "tcp://127.0.0.1:1"`);
  saveCursor(project.dir, (await destinationsOf(store))[0], id, { sent: { seq: 8, file: 7, offset: 0 } });
  await decide(3);
  expect(await inspect()).toMatchObject({ pruned: 6 });

  configure(retention);
  await decide(3);
  expect(await inspect()).toMatchObject({ pruned: 18 });
  expect(logIdOf(log)).toBe(id);
  expect(readdirSync(join(project.dir, "audit.segments"))[0]).toMatch(/^0+19-/);

  rmSync(stored(0));
  expect((await inspect()).fault.problem).toContain("Shiin did not delete");
});
