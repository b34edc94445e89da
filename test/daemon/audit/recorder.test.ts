import { appendFileSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { checkChain, checkCurrentFile, GENESIS, link } from "../../../daemon/audit/chain.ts";
import { requestEvent } from "../../../daemon/audit/events.ts";
import { syncLog } from "../../../daemon/audit/log-file.ts";
import { readEvents } from "../../../daemon/audit/read.ts";
import { inSlices } from "../../../daemon/base/slices.ts";
import { readHead, saveHead } from "../../../daemon/store/log-heads.ts";
import { canonicalJson } from "../../../proto/canonical.ts";
import { entry, recording } from "../../support/entries.ts";

vi.mock("../../../daemon/audit/chain.ts", { spy: true });
vi.mock("../../../daemon/audit/log-file.ts", { spy: true });

const check = (log) => inSlices(checkChain(log, []));
const rewrite = (log, change) => writeFileSync(log, change(readFileSync(log, "utf8")));
const withoutLastLines = (count) => (text) =>
  `${text
    .split("\n")
    .slice(0, -1 - count)
    .join("\n")}\n`;
const requests = (count) => Array.from({ length: count }, () => requestEvent(entry().request));

async function started(decisions = 3) {
  const made = recording();
  for (let count = 0; count < decisions; count++) await made.recorder.decision(made.project, entry());
  await made.recorder.close();
  vi.mocked(syncLog).mockClear();
  return made;
}

test("a decision is its request, its answer and its transitions, in canonical lines", async () => {
  const { recorder, project } = recording();
  await recorder.decision(project, entry({ transitions: [{ kind: "grant.used", details: { grant: "g1" } }] }));
  await recorder.transitions(project, [{ kind: "grant.revoked", details: { grant: "g1" } }]);
  const events = [...readEvents(project.log)];
  expect(events.map((event) => event.kind)).toEqual([
    "request.received",
    "decision.made",
    "grant.used",
    "grant.revoked",
  ]);
  expect(readFileSync(project.log, "utf8")).toBe(events.map((event) => `${canonicalJson(event)}\n`).join(""));
});

test("decisions that arrive together share one transaction and one sync", async () => {
  const { recorder, project, store } = await started(1);
  const transactions = vi.spyOn(store, "exclusively");
  await Promise.all(Array.from({ length: 32 }, () => recorder.decision(project, entry())));
  expect(transactions).toHaveBeenCalledTimes(1);
  expect(syncLog).toHaveBeenCalledTimes(1);
  expect((await check(project.log)).head.seq).toBe(66);
});

test("two writers keep one chain, and neither reads the log again", async () => {
  const { recorder, project, open, store } = await started(1);
  const other = open().recorder;
  const reads = vi.mocked(checkCurrentFile).mockClear();
  for (let round = 0; round < 10; round++)
    await Promise.all([recorder, other].map((each) => each.decision(project, entry())));
  expect(reads).not.toHaveBeenCalled();
  expect(await check(project.log)).toEqual({ head: readHead(store, project.log).written, end: expect.any(Number) });
});

test.each([
  ["an allowed write", true, {}],
  ["a held write", true, { decision: "pending" }],
  ["a denial that is only monitored", true, { decision: "deny", monitored: true }],
  [
    "a read with a write among its effects",
    true,
    { action_type: "fs.read", effects: [{ kind: "path", value: "/a", confidence: "exact", action_type: "fs.write" }] },
  ],
  ["an allowed read", false, { action_type: "fs.read" }],
  ["a denial", false, { decision: "deny" }],
])("%s is synced before its answer: %s", async (_, waits, fields) => {
  const { recorder, project, store } = await started(1);
  await recorder.decision(project, entry(fields));
  expect(vi.mocked(syncLog).mock.settledResults.map(({ type }) => type)).toEqual(waits ? ["fulfilled"] : []);
  await expect.poll(() => readHead(store, project.log).synced.seq, { timeout: 30_000 }).toBe(4);
  expect(syncLog).toHaveBeenCalledTimes(1);
});

test("a write whose sync fails is refused", async () => {
  const { recorder, project } = await started(1);
  vi.mocked(syncLog).mockRejectedValueOnce(new Error("EIO"));
  await expect(recorder.decision(project, entry())).rejects.toMatchObject({ code: "SHIIN-AUD-0001" });
  await recorder.decision(project, entry());
});

test("lines whose head cannot be committed are taken back", async () => {
  const { recorder, project, store } = await started(1);
  const before = readFileSync(project.log, "utf8");
  const run = store.run.bind(store);
  const failing = vi.spyOn(store, "run").mockImplementation((sql, ...values) => {
    if (sql !== "COMMIT") return run(sql, ...values);
    failing.mockRestore();
    throw new Error("the disk is full");
  });
  await expect(recorder.decision(project, entry())).rejects.toThrow("the disk is full");
  expect(readFileSync(project.log, "utf8")).toBe(before);
  await recorder.decision(project, entry());
  expect((await check(project.log)).head.seq).toBe(4);
});

test("hundreds of projects leave no descriptor and no timer", async () => {
  const { recorder, projectNamed } = await started(1);
  const held = () => [
    readdirSync("/dev/fd").length,
    process.getActiveResourcesInfo().filter((kind) => kind === "Timeout").length,
  ];
  const [descriptors, timers] = held();
  for (let index = 0; index < 200; index++)
    await recorder.decision(projectNamed(`p${index}`), entry({ decision: "deny" }));
  await recorder.close();
  expect(held()[0]).toBeLessThanOrEqual(descriptors);
  expect(held()[1]).toBeLessThanOrEqual(timers);
});

describe("after a crash", () => {
  test("valid lines past the saved head are adopted", async () => {
    const { recorder, project, store } = await started();
    appendFileSync(project.log, link(readHead(store, project.log).written, requests(2)).text);
    await recorder.decision(project, entry());
    expect(await check(project.log)).toEqual({
      head: { seq: 10, digest: expect.any(String) },
      end: expect.any(Number),
    });
  });

  test("a torn last line is dropped and noted", async () => {
    const { recorder, project } = await started();
    appendFileSync(project.log, '{"id":"12');
    await recorder.decision(project, entry());
    expect([...readEvents(project.log)][6].payload).toMatchObject({
      action_type: "shiin.audit.recover",
      torn_bytes: 9,
    });
    expect((await check(project.log)).head.seq).toBe(9);
  });

  test("unsynced events may be lost with the machine, but not while it stayed up", async () => {
    const { recorder, project, store, open } = await started();
    await recorder.decision(project, entry({ decision: "deny" }));
    rewrite(project.log, withoutLastLines(2));
    await expect(recorder.decision(project, entry())).rejects.toThrow("event 7 is missing");
    saveHead(store, project.log, { ...readHead(store, project.log), writtenAt: 0 });
    await open().recorder.decision(project, entry());
    expect((await check(project.log)).head.seq).toBe(8);
  });
});

test.each([
  ["saved again unchanged", (text) => text],
  ["saved without its last newline", (text) => text.trimEnd()],
  ["saved with a byte-order mark and CRLF", (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`],
])("a log %s goes on", async (_, change) => {
  const { recorder, project } = await started();
  rewrite(project.log, change);
  await recorder.decision(project, entry());
  expect(await check(project.log)).toEqual({ head: { seq: 8, digest: expect.any(String) }, end: expect.any(Number) });
});

test.each([
  ["altered in place", (log) => rewrite(log, (text) => text.replace("src/a.ts", "src/b.ts")), "event 1 was altered"],
  ["cut at a line", (log) => rewrite(log, withoutLastLines(1)), "event 6 is missing: the log was cut short"],
  ["cut inside a line", (log) => rewrite(log, (text) => text.slice(0, -20)), "event 6 is missing"],
  ["emptied", (log) => writeFileSync(log, ""), "event 1 is missing"],
  ["removed", (log) => rmSync(log), "the log was removed"],
  [
    "replaced by another valid chain",
    (log) => writeFileSync(log, link(GENESIS, requests(9)).text),
    "event 6 is not the one",
  ],
  ["given a line of something else", (log) => appendFileSync(log, "hello\n"), "event 7 is not valid JSON"],
])("a log that was %s refuses every event, and other projects go on", async (_, damage, problem) => {
  const { recorder, project, projectNamed, open } = await started();
  damage(project.log);
  const refusal = {
    code: "SHIIN-AUD-0002",
    message: expect.stringContaining(problem),
    remedy: expect.stringContaining("shiin audit repair"),
  };
  for (const each of [recorder, recorder, open().recorder]) {
    await expect(each.decision(project, entry({ action_type: "fs.read" }))).rejects.toMatchObject(refusal);
  }
  await recorder.decision(projectNamed("other"), entry());
});

test.each([
  ["a folder", (log) => mkdirSync(log)],
  ["a device", (log) => symlinkSync("/dev/null", log)],
])("%s in the log's place cannot be written", async (_, replace) => {
  const { recorder, project } = await started();
  rmSync(project.log);
  replace(project.log);
  await expect(recorder.decision(project, entry())).rejects.toMatchObject({
    code: "SHIIN-AUD-0001",
    message: expect.stringContaining(project.log),
  });
});

test("checking one project's long log does not hold up another", async () => {
  const { recorder, project, projectNamed, store } = await started(1);
  await recorder.decision(projectNamed("other"), entry());
  appendFileSync(project.log, link(readHead(store, project.log).written, Array(20_000).fill(requests(1)[0])).text);
  const order = [];
  await Promise.all(
    [project, projectNamed("other")].map((each) => recorder.decision(each, entry()).then(() => order.push(each))),
  );
  expect(order[1]).toBe(project);
});
