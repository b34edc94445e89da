import { readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { logIdOf } from "../../../daemon/audit/cursors.ts";
import { initKeys } from "../../../daemon/audit/key-changes.ts";
import { readEvents } from "../../../daemon/audit/read.ts";
import { repairLog } from "../../../daemon/audit/repair.ts";
import { readConfig } from "../../../daemon/base/config.ts";
import { checkExport } from "../../../daemon/install/doctor/export.ts";
import { recordsIn } from "../../../ops/collectors.ts";
import { canonicalJson } from "../../../proto/canonical.ts";
import { loopbackIdentity } from "../../support/certificate.ts";
import { exporting, otlpReceiver, syslogReceiver } from "../../support/export.ts";

const linesOf = (log) => [...readEvents(log)].map(canonicalJson);
const valuesOf = (attributes) => Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));
const findingsOf = ({ machine, store, project }) => checkExport({ home: machine.state, store, workspace: { project } });

async function withOtlp(decisions = 2, more = "") {
  const receiver = await otlpReceiver();
  const made = exporting(`otlp = "${receiver.url}/"\n${more}`);
  await made.decide(decisions);
  return { ...made, receiver };
}

describe("OTLP", () => {
  test("a record is the log's line, with its id and what a query would ask for", async () => {
    const { receiver, decide, drain, project } = await withOtlp(0, 'otlp_headers = ["Authorization: Bearer a:b"]');
    await decide(1, { decision: "deny", effects: [{ kind: "path", value: "/work/app/é😀", confidence: "exact" }] });
    await drain();
    const [, event] = readEvents(project.log);
    const record = recordsIn(receiver.requests[0])[1];
    expect(receiver.bodies()).toEqual(linesOf(project.log));
    expect(record).toMatchObject({
      timeUnixNano: `${Date.parse(event.timestamp)}000000`,
      severityNumber: "SEVERITY_NUMBER_WARN",
      eventName: "shiin.decision.made",
    });
    expect(valuesOf(record.attributes)).toMatchObject({
      "log.record.uid": event.id,
      "shiin.seq": "2",
      "shiin.decision": "deny",
      "shiin.agent": "claude-code",
      "gen_ai.tool.name": "Write",
    });
    expect(valuesOf(receiver.requests[0].resourceLogs[0].resource.attributes)).toMatchObject({
      "service.name": "shiin",
      "shiin.project": "/work/app",
      "shiin.log.id": logIdOf(project.log),
    });
    expect(receiver.tries[0].headers.authorization).toBe("Bearer a:b");
  });

  test("each event goes once and in order, across rotations, processes and a rename", async () => {
    const { receiver, decide, drain, project, projectNamed } = await withOtlp(2);
    await drain();
    await decide(9);
    await Promise.all([drain(), drain()]);
    expect(receiver.bodies()).toEqual(linesOf(project.log));
    renameSync(project.dir, projectNamed("renamed").dir);
    await drain();
    expect(receiver.bodies()).toHaveLength(22);
  });

  test.each([
    ["a 429 with seconds", { status: 429, headers: { "retry-after": "7" } }, [7000, 7500]],
    [
      "a 503 with a date",
      () => ({ status: 503, headers: { "retry-after": new Date(Date.now() + 9e4).toUTCString() } }),
      [85e3, 91e3],
    ],
    ["a 502", { status: 502 }, [500, 1000]],
    ["a 504", { status: 504 }, [500, 1000]],
    ["no answer", "hang up", [500, 1000]],
    ["a sign-in page", { headers: { "content-type": "text/html" }, body: "<p>Sign in" }, [500, 1000]],
    ["a 401", { status: 401 }, undefined],
    ["a 500", { status: 500 }, undefined],
    ["a redirect", { status: 307, headers: { location: "/v1/logs" } }, undefined],
  ])("after %s nothing is lost, and the wait is the protocol's", async (_, answer, wait) => {
    const made = await withOtlp();
    const { receiver, store, project } = made;
    const exporter = await made.newExporter();
    receiver.answers.push(answer);
    const delay = exporter.delayAfter(await exporter.drain(store).catch((error) => error));
    expect(wait ? delay >= wait[0] && delay <= wait[1] : delay).toBe(wait && true);
    expect(receiver.tries).toHaveLength(1);
    expect(await findingsOf(made)).toMatchObject([{ status: "warning" }]);
    await exporter.drain(store);
    expect(receiver.bodies()).toEqual(linesOf(project.log));
    expect(await findingsOf(made)).toMatchObject([{ status: "ok" }]);
  });

  test("the wait doubles with each failure, up to a minute", async () => {
    const { receiver, store, newExporter } = await withOtlp();
    receiver.stop();
    const exporter = await newExporter();
    for (const most of [1, 2, 4, 8, 16, 32, 60, 60]) {
      const share = exporter.delayAfter(await exporter.drain(store).catch((error) => error)) / (most * 1000);
      expect(Math.abs(share - 0.75)).toBeLessThanOrEqual(0.25);
    }
  });

  test.each([
    [
      "a partial success",
      { partialSuccess: { rejectedLogRecords: 3, errorMessage: "too old\u001b" } },
      "3 events: too old\\u{1b}",
    ],
    ["a 400", { status: 400 }, "4 events: it answered 400"],
  ])("%s is not retried, but is reported with the way to send it again", async (_, answer, said) => {
    const made = await withOtlp();
    const { receiver, drain, decide, project } = made;
    receiver.answers.push(answer);
    await drain();
    await decide(1);
    await drain();
    expect(receiver.tries.map(({ records }) => records)).toEqual([4, 2]);
    const [{ message, remedy }] = await findingsOf(made);
    expect(message).toContain(said);
    await drain(new Date(/--since (\S+)`/.exec(remedy)[1]));
    expect(receiver.bodies().slice(2)).toEqual(linesOf(project.log));
    expect(await findingsOf(made)).toMatchObject([{ status: "ok" }]);
  });

  test("a batch that is too large goes in halves", async () => {
    const { receiver, drain, project } = await withOtlp(5);
    receiver.answers.push(
      ...Array(20).fill((request) => (recordsIn(request).length > 3 ? { status: 413 } : undefined)),
    );
    await drain();
    expect(receiver.bodies()).toEqual(linesOf(project.log));
  });

  test("a certificate must be trusted", async () => {
    const identity = loopbackIdentity();
    const receiver = await otlpReceiver(identity);
    const { machine, decide, drain, configure } = exporting(`otlp = "${receiver.url}"`);
    await decide(1);
    await expect(drain()).rejects.toThrow("self-signed certificate");
    machine.write({ [join(machine.state.dir, "ca.pem")]: identity.cert });
    configure(`otlp = "${receiver.url}"\nca_file = "ca.pem"`);
    await drain();
    expect(receiver.bodies()).toHaveLength(2);
  });
});

describe("the cursor", () => {
  test("one that is damaged starts again", async () => {
    const { receiver, drain, project } = await withOtlp();
    await drain();
    const folder = join(project.dir, "cursors");
    writeFileSync(join(folder, readdirSync(folder)[0]), '{"sent":{"seq":4,"file":1,"offset":-');
    await drain();
    expect(receiver.bodies()).toEqual([...linesOf(project.log), ...linesOf(project.log)]);
  });

  test("a repair loses none of the old log, and an altered line is not sent", async () => {
    const { receiver, drain, decide, project, store } = await withOtlp(1);
    await drain();
    await decide(1);
    writeFileSync(project.log, readFileSync(project.log, "utf8").replace('"seq":3', '"seq": 9'));
    const { setAside } = await repairLog(store, project);
    await decide(1);
    await drain();
    expect(receiver.bodies().map((body) => JSON.parse(body).seq)).toEqual([1, 2, 4, 1, 2, 3]);
    expect(receiver.bodies()).toEqual([...linesOf(setAside), ...linesOf(project.log)]);
  });

  test("each new checkpoint follows the events that it signs", async () => {
    const { receiver, drain, decide, project, store } = await withOtlp(
      0,
      '[evidence]\nenabled = true\nkey_store = "file"',
    );
    await initKeys(store);
    await decide(1);
    await drain();
    await drain();
    expect(receiver.bodies()).toEqual([
      ...linesOf(project.log),
      readFileSync(join(project.evidence, "checkpoint.json"), "utf8"),
    ]);
  });
});

describe("syslog", () => {
  test("a message follows RFC 5424, over TLS with a client certificate", async () => {
    const [server, client] = [loopbackIdentity(), loopbackIdentity()];
    const receiver = await syslogReceiver({ ...server, ca: client.cert, requestCert: true, rejectUnauthorized: true });
    const settings = `syslog = "${receiver.url}"\nca_file = "ca.pem"`;
    const { machine, decide, drain, project, configure } = exporting(settings);
    const beside = (name) => join(machine.state.dir, name);
    machine.write({ [beside("ca.pem")]: server.cert, [beside("me.pem")]: client.cert + client.key });
    await decide(1, {
      decision: "deny",
      effects: [{ kind: "path", value: "/work/app/é\n<13>1 x", confidence: "exact" }],
    });
    await expect(drain()).rejects.toThrow();
    configure(`${settings}\nclient_file = "me.pem"`);
    await drain();
    const events = [...readEvents(project.log)];
    const parsed = receiver.messages.map((text) =>
      /^<(\d+)>1 (\S+) \S+ shiin (\S+) (\S+) (\[.*?\]) ([ -~]*)$/.exec(text),
    );
    expect(parsed.map((match) => JSON.parse(match[6]))).toEqual(events);
    expect(parsed[1].slice(1, 6)).toEqual([
      "108",
      events[1].timestamp,
      events[0].id,
      "decision.made",
      expect.stringContaining('[meta sequenceId="2"]'),
    ]);
  });

  test("a receiver that hangs up has taken nothing, and may have lost the batch before", async () => {
    const receiver = await syslogReceiver();
    const { decide, newExporter, store } = exporting(`syslog = "${receiver.url}"`);
    const exporter = await newExporter();
    const seqs = () => receiver.messages.splice(0).map((text) => Number(/"seq":(\d+)/.exec(text)[1]));
    for (const expected of [
      [1, 2],
      [3, 4],
    ]) {
      await decide(1);
      await exporter.drain(store);
      expect(seqs()).toEqual(expected);
    }
    await decide(1);
    receiver.isHangingUp = true;
    await expect(exporter.drain(store)).rejects.toThrow("closed the connection early");
    receiver.isHangingUp = false;
    await exporter.drain(store);
    expect(seqs()).toEqual([3, 4, 5, 6]);
  });
});

test.each([
  ['otlp = "http://collector.example.com"', "must start with https://"],
  ['otlp = "collector:4318"', "must be a URL"],
  ['otlp = "https://me:hunter2@example.com"', "Put a token in `otlp_headers`"],
  ['syslog = "tcp://logs.example.com:514"', "must start with tls://"],
  ['syslog = "udp://127.0.0.1:514"', "UDP loses events"],
  ['otlp_headers = ["Authorization: hunter2\\r\\nX: y"]', "must be a list of headers"],
])("%s is refused, and not quoted", (settings, why) => {
  const { machine } = exporting(settings);
  expect(() => readConfig(machine.state)).toThrow(why);
  expect(() => readConfig(machine.state)).not.toThrow("hunter2");
});
