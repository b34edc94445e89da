// What a log store gives back is verified and reported on, in whatever form and order it comes.
import { cpSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { beforeEach, expect, test, vi } from "vitest";
import { GENESIS, link } from "../../../daemon/audit/chain.ts";
import { transitionEvent } from "../../../daemon/audit/events.ts";
import { initKeys } from "../../../daemon/audit/key-changes.ts";
import { Chains } from "../../../daemon/reports/collected/chains.ts";
import { DigestSet } from "../../../daemon/reports/collected/digest-set.ts";
import { ReportFigures } from "../../../daemon/reports/page/figures.ts";
import { reportPage } from "../../../daemon/reports/page/page.ts";
import { readCollected, readOwnProjects } from "../../../daemon/reports/page/sources.ts";
import { statsOfAll } from "../../../daemon/reports/stats.ts";
import { verifyEvidence } from "../../../daemon/reports/verify.ts";
import { sha256 } from "../../../proto/canonical.ts";
import { exporting, otlpReceiver, syslogReceiver } from "../../support/export.ts";
import { fuzz } from "../../support/fuzz.ts";

const quietly = () => {};
const HOSTILE = '</td><script>alert("x")</script>\u202e';
/** Long enough for several syslog messages. */
const MANY_PATHS = Array.from({ length: 32 }, (_, index) => ({
  kind: "path",
  value: `/work/app/${"é \\u00e9/".repeat(50)}${index}`,
  confidence: "exact",
}));

beforeEach(() => void vi.stubEnv("SHIIN_HOME", "/absent"));

/** Two projects with signed checkpoints, sent both ways: 10 events of `app`, and 4 of `web`. */
async function collected() {
  const [otlp, syslog] = [await otlpReceiver(), await syslogReceiver()];
  const evidence = '[evidence]\nenabled = true\nkey_store = "file"';
  const made = exporting(`otlp = "${otlp.url}"\n${evidence}`);
  const { key } = await initKeys(made.store);
  await made.decide(2);
  await made.decide(1, { action_type: "fs.create" });
  await made.decide(1, { effects: MANY_PATHS, action_type: "fs.read" });
  await made.decide(1, {
    decision: "deny",
    effects: [{ kind: "path", value: `/work/app/${HOSTILE}`, confidence: "exact" }],
  });
  await made.decide(2, { decision: "pending" }, made.projectNamed("web"));
  await made.drain();
  made.configure(`syslog = "${syslog.url}"\n${evidence}`);
  await made.drain();
  const save = (name, lines) => {
    const text = `${lines.join("\n")}\n`;
    writeFileSync(made.machine.path(name), name.endsWith(".gz") ? gzipSync(text) : text);
    return made.machine.path(name);
  };
  const keyFile = save("key.json", [JSON.stringify(key)]);
  const verify = (lines, options = {}) =>
    verifyEvidence(undefined, undefined, { collected: [save("collected", lines)], show: quietly, ...options });
  return { ...made, otlp, messages: syslog.messages, save, keyFile, verify };
}

test("every usual form verifies, with repeats and in any order", async () => {
  const { otlp, messages, save, keyFile, machine } = await collected();
  const asRsyslogWrites = (text) => text.replace(/^<\d+>1 (\S+ \S+) shiin (\S+) \S+ \[.*?\] /, "$1 shiin[$2] ");
  cpSync(machine.state.dir, machine.path("copies/laptop"), { recursive: true });
  const forms = [
    save("raw", messages),
    save("syslog.2.gz", [
      "Oct 12 13:00:00 host cron[1]: {",
      ...[...messages, ...messages].reverse().map(asRsyslogWrites),
    ]),
    save(
      "otlp.jsonl",
      otlp.requests.map((request) => JSON.stringify(request)),
    ),
    save("windows", [`\ufeff${otlp.bodies().join("\r\n")}`]),
    save(
      "rows",
      otlp.bodies().map((body) => JSON.stringify({ _source: { body: JSON.parse(body) } })),
    ),
    save(
      "wrapped",
      messages.map((line) => JSON.stringify({ timestamp: 1, line })),
    ),
    machine.path("copies"),
  ];
  expect(messages.filter((text) => text.includes("shiin-part ")).length).toBeGreaterThan(2);
  expect(Math.max(...messages.map(({ length }) => length))).toBeLessThan(8096);
  for (const paths of [...forms.map((form) => [form]), forms.slice(0, 3)]) {
    const { facts } = await verifyEvidence(undefined, undefined, { collected: paths, key: [keyFile], show: quietly });
    expect(facts, paths[0]).toMatchObject({ events: 14, logs: 2, checkpoints_verified: 2, faults: [] });
  }
  for (const named of [forms[0], forms[2]]) {
    expect((await verifyEvidence(named, keyFile, { show: quietly })).headline).toContain("14 events in 2 logs");
  }
});

test("a gap, a lost end, a late start, an altered event and a stranger's key each show", async () => {
  const { messages, verify, save, keyFile } = await collected();
  const app = /shiin (\S+)/.exec(messages[0])[1];
  const without = (...seqs) =>
    messages.filter((text) => !text.includes(app) || !seqs.includes(Number(/sequenceId="(\d+)"/.exec(text)?.[1])));
  const name = `/work/app on ${hostname()} (log ${app})`;
  await expect(verify(without(3, 4))).rejects.toThrow(`${name}: events 3 to 4 are missing.`);
  await expect(verify(without(10))).rejects.toThrow(`${name}: event 10 is missing.`);
  await expect(verify(without(1, 2))).rejects.toThrow("events 1 to 2 are missing");
  expect((await verify(without(1, 2), { partial: true })).facts.events).toBe(12);
  await expect(verify(without(1, 5), { partial: true })).rejects.toThrow("event 5 is missing");
  await expect(verify(messages.filter((text) => !/shiin-part \S+ 2\//.test(text)))).rejects.toThrow(
    "event 7 is missing",
  );
  for (const change of ['"decision":"allow"', '"decision":"allow","decision":"deny"']) {
    const edited = messages.map((text) => text.replace('"decision":"deny"', change));
    await expect(verify([...messages, ...edited])).rejects.toThrow("1 record altered");
  }
  const stranger = save("stranger.json", [JSON.stringify((await initKeys(withKeyFile().store)).key)]);
  await expect(verify(messages, { key: [stranger] })).rejects.toThrow("not one that it was checked against");
  const forged = messages.map((text) => text.replace(/"sig":".{4}/, '"sig":"AAAA'));
  await expect(verify(forged, { key: [keyFile] })).rejects.toThrow("the signature does not match");
  await expect(verify(["nothing of ours"])).rejects.toThrow("There are no audit events");
});

function withKeyFile() {
  return exporting('[evidence]\nkey_store = "file"');
}

function chainOf(length, from = GENESIS) {
  const bodies = Array.from({ length }, () => transitionEvent({ kind: "pause.ended", details: {} }));
  return link(from, bodies).text.trimEnd().split("\n").map(JSON.parse);
}

const chain = chainOf(12);

fuzz(
  "the faults are exactly the events that are absent",
  fc.array(fc.nat(11), { minLength: 1, maxLength: 40 }),
  (picks) => {
    const chains = new Chains();
    for (const index of picks) chains.add(chain[index], { log: "a" });
    const checkpoint = { seq: 12, head: chain[11].self };
    const faults = chains.faults([{ checkpoint, origin: chains.originOf({ log: "a" }) }]);
    const named = faults.flatMap(({ from, to }) => chain.slice(from - 1, to));
    expect(named).toEqual(chain.filter((_, index) => !picks.includes(index)));
    expect(faults.map(({ kind }) => kind)).not.toContain("fork");
  },
);

test.each([0, 1, 5])("a log that was rewritten after event %i is a fork, in either order", (kept) => {
  const other = chainOf(3, kept ? { seq: kept, digest: chain[kept - 1].self } : GENESIS);
  for (const events of [
    [...chain, ...other],
    [...chain, ...other].reverse(),
    [...chain.slice(0, kept), ...other.slice(0, 1), ...chain.slice(kept + 1)],
  ]) {
    const chains = new Chains();
    for (const event of events) chains.add(event, { log: "a" });
    expect(chains.faults([])).toMatchObject([{ kind: "fork", to: kept + 1 }]);
  }
});

test("a set of digests keeps each as it grows", () => {
  const set = new DigestSet();
  const digests = Array.from({ length: 40_000 }, (_, index) => sha256(String(index)));
  expect(digests.slice(1).every((digest) => set.add(digest))).toBe(true);
  expect(digests.filter((digest) => !set.has(digest))).toEqual([digests[0]]);
});

test("a report counts the same from the machine and from its export, and an agent's text stays text", async () => {
  const { store, messages, save, project, projectNamed } = await collected();
  const period = () => new ReportFigures(new Date(0), new Date());
  const [own, far] = [period(), period()];
  expect(readOwnProjects(store, own, quietly).faults).toEqual([]);
  const source = await readCollected([save("twice", [...messages, ...messages].reverse())], far, quietly);
  const { allow, pending, deny } = statsOfAll([project, projectNamed("web")], new Date(0));
  expect([allow, pending, deny]).toEqual([4, 2, 1]);
  for (const { agents, files } of [own, far]) {
    expect(agents.top(9)).toEqual([{ name: "claude-code", counts: [4, 2, 1], total: 7 }]);
    expect(files.top(9)).toEqual([{ name: "app/src/a.ts", counts: [3, 0, 0], total: 3 }]);
  }
  const page = reportPage(far, source);
  expect(page).toContain("&#60;script&#62;alert(&#34;x&#34;)");
  expect(page).not.toMatch(/<script|\u202e|incomplete/);

  const gapped = await readCollected([save("gapped", messages.toSpliced(2, 1))], period(), quietly);
  expect(reportPage(period(), gapped)).toMatch(/incomplete.*event 3 is missing/);
});

test("an invented event of the wrong shape is counted, and stops no report", async () => {
  const { machine } = withKeyFile();
  const odd = { toString: 1 };
  const { text } = link(GENESIS, [
    { kind: "pause.started", payload: { until: odd, workspace: odd } },
    { kind: "request.received", request_id: "a", payload: {} },
    { kind: "decision.made", request_id: "a", decision: "allow", payload: {} },
  ]);
  machine.write({ odd: text });
  const figures = new ReportFigures(new Date(0), new Date());
  const source = await readCollected([machine.path("odd")], figures, quietly);
  expect(reportPage(figures, source)).toContain("2 events could not be understood");
});
