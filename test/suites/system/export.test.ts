// The daemon's export, to a real rsyslog and to a receiver that decodes with OpenTelemetry's own definitions.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { expect, onTestFinished, test, vi } from "vitest";
import { readEvents } from "../../../daemon/audit/read.ts";
import { segmentsOf } from "../../../daemon/audit/segments.ts";
import { evidenceConfig, withEvidence } from "../../support/evidence.ts";
import { otlpReceiver } from "../../support/export.ts";
import { sendHook, toolPayload } from "../../support/hook.ts";
import { calls, inNames, TOKENS, WORD } from "../../support/planted.ts";

const PATIENCE = { timeout: 40_000, interval: 100 };

/** With its default limits and its default format, which drops a message's structured data. */
async function rsyslogOn(machine) {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  probe.close();
  const [config, file] = ["../rsyslog.conf", "../messages"].map((name) => machine.path(name));
  const input = `module(load="imtcp")\ninput(type="imtcp" address="127.0.0.1" port="${port}")`;
  machine.write({ [config]: `${input}\n*.* action(type="omfile" file="${file}")\n` });
  let running;
  const start = async () => {
    running = spawn("/usr/sbin/rsyslogd", ["-n", "-f", config, "-iNONE"], { stdio: "ignore" });
    await vi.waitFor(async () => (await once(connect(port, "127.0.0.1").end(), "connect")) && true, PATIENCE);
  };
  const kill = () => running.kill("SIGKILL") && once(running, "exit");
  onTestFinished(() => void running.kill("SIGKILL"));
  await start();
  const text = () => (existsSync(file) ? readFileSync(file, "utf8") : "");
  return { url: `tcp://127.0.0.1:${port}`, file, start, kill, text };
}

const childrenOf = ({ pid }) => readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean);
const isRunning = (pid) => existsSync(`/proc/${pid}`) && !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));

test("every event arrives across a kill -9, an outage and rotations, and no planted secret does", async () => {
  const { machine, project } = await withEvidence({ ".env": `KEY=${WORD}\n`, "src/a.ts": WORD });
  const [otlp, rsyslog] = [await otlpReceiver(), await rsyslogOn(machine)];
  const base = `${evidenceConfig()}[confine]\nenabled = false\n[log]\nsegment_megabytes = 0.03\n`;
  machine.write({ [machine.state.config]: base });
  let daemon = await machine.startDaemon();
  const long = `cat ${Array.from({ length: 32 }, (_, index) => `src/${"é/".repeat(120)}${index}`).join(" ")}`;
  const unsent = [
    ...calls(machine, WORD),
    ...[...TOKENS.flatMap(inNames), long].map((command) => ["Bash", { command }]),
  ];
  const act = async (count) => {
    for (const [tool, input] of unsent.splice(0, count)) {
      await sendHook(machine, toolPayload(machine, tool, input), { headless: true });
    }
  };
  const allArrive = () =>
    vi.waitFor(() => {
      const [sent, written] = [otlp.bodies().join("\n"), rsyslog.text()];
      const absent = [...readEvents(project.log)].filter(({ id }) => !sent.includes(id) || !written.includes(id));
      expect(absent.map(({ seq }) => seq)).toEqual([]);
    }, PATIENCE);

  // Export is switched on while the daemon runs, and sends what came before too.
  await act(5);
  const settings = `[export]\notlp = "${otlp.url}"\nsyslog = "${rsyslog.url}"\notlp_headers = ["X-Key: ${WORD}"]\n`;
  machine.write({ [machine.state.config]: base + settings });
  await act(5);
  await allArrive();

  // The daemon dies while the receiver holds a batch that it has not answered for.
  const { onRequest } = otlp;
  const isHeld = new Promise((resolve) => {
    otlp.onRequest = () => new Promise(() => resolve());
  });
  await act(5);
  await isHeld;
  await act(5);
  const exporters = childrenOf(daemon);
  daemon.kill("SIGKILL");
  expect(exporters).toHaveLength(1);
  await vi.waitFor(() => expect(exporters.filter(isRunning)).toEqual([]), PATIENCE);
  otlp.onRequest = onRequest;
  daemon = await machine.startDaemon();
  await allArrive();

  // Both receivers are down while the log rotates.
  otlp.stop();
  await rsyslog.kill();
  const segments = segmentsOf(project.log).length;
  await act(Number.POSITIVE_INFINITY);
  await vi.waitFor(() => expect(machine.shiin(["status"]).stdout).toMatch(/has failed.*has failed/s), PATIENCE);
  expect(segmentsOf(project.log).length).toBeGreaterThan(segments);
  await Promise.all([otlp.start(), rsyslog.start()]);
  await allArrive();

  // What another process records goes too, with no action of an agent's after it.
  expect(machine.shiin(["panic"]).status).toBe(0);
  await allArrive();
  const events = [...readEvents(project.log)];
  expect(events.map(({ kind }) => kind)).toContain("panic.started");
  const firstArrivals = [...new Set(otlp.bodies().flatMap((body) => JSON.parse(body).id ?? []))];
  expect(firstArrivals).toEqual(events.map(({ id }) => id));
  expect(rsyslog.text()).toContain("shiin-part ");

  machine.write({ "../otlp.jsonl": otlp.requests.map((request) => `${JSON.stringify(request)}\n`).join("") });
  for (const file of [rsyslog.file, machine.path("../otlp.jsonl")]) {
    const verified = JSON.parse(machine.shiin(["verify", file, "--json"]).stdout);
    expect(verified).toMatchObject({ ok: true, events: events.length, logs: 1, checkpoints_verified: 1 });
    const text = readFileSync(file, "utf8");
    const decoded = text + text.replace(/payload\\?":\\?"([\w+/=]{40,})/g, (_, base64) => atob(base64));
    expect(decoded.match(new RegExp([WORD, ...TOKENS].join("|"), "gi"))).toBeNull();
  }
  const gapped = rsyslog
    .text()
    .split("\n")
    .filter((line) => !line.includes(events[6].id));
  machine.write({ "../gapped": gapped.join("\n") });
  expect(machine.shiin(["verify", "--collected", "../gapped"])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("event 7 is missing"),
  });
}, 180_000);
