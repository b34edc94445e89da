// Drains a long backlog through the daemon, as OTLP and as syslog, and times the report against `shiin verify`.
// The part `load` is the daemon's load benchmark with export on, and gives the size of real events.
// Usage: npm run build && npx tsx ops/bench/export.ts [events] [otlp,syslog,report,load]
import { once } from "node:events";
import { readFileSync, realpathSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { setTimeout } from "node:timers/promises";
import { readEventsFromEnd } from "../../daemon/audit/read.ts";
import { openSegment, segmentsOf, storedBytes } from "../../daemon/audit/segments.ts";
import { OtlpReceiver, recordsIn } from "../collectors.ts";
import { Scratch } from "../scratch.ts";
import { measureLoad } from "./load.ts";
import { fillLog, peakMegabytes, succeeded } from "./long-log.ts";
import { interleave, report } from "./measure.ts";
import { FILES } from "./workload.ts";

const EVENTS = Number(process.argv[2] ?? 1_000_000);
const LOAD_DECISIONS = 60_000;
const PARTS = (process.argv[3] ?? "otlp,syslog,report,load").split(",");

const machine = new Scratch({ "README.md": "", ".env": "" });
const megabytesOf = (pid: unknown, field: string) =>
  (Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) * 1024) / 1e6;

/** Starts the daemon, and waits until the receiver has every event. */
async function drain(name: string, setting: string, received: () => number): Promise<void> {
  machine.write({ [machine.state.config]: `[export]\n${setting}\n` });
  const daemon = await machine.startDaemon();
  const started = performance.now();
  const [last] = readEventsFromEnd(realpathSync(machine.path(".shiin/audit.jsonl")));
  const peaks = { exporter: 0, both: 0 };
  while (received() < (last?.seq ?? 0)) {
    await setTimeout(100);
    const [child] = readFileSync(`/proc/${daemon.pid}/task/${daemon.pid}/children`, "utf8").split(" ");
    if (!child) continue;
    peaks.exporter = megabytesOf(child, "VmHWM");
    // The pages of Node's own program are shared, so they count once.
    peaks.both = Math.max(peaks.both, megabytesOf(daemon.pid, "VmRSS") + megabytesOf(child, "RssAnon"));
  }
  report(`${name}: events a second`, (1000 * received()) / (performance.now() - started), "");
  report("  the exporting process, peak memory", peaks.exporter, "MB", { atMost: 200 });
  report("  with the daemon", peaks.both, "MB", { atMost: 200 });
  daemon.kill();
  await once(daemon, "exit");
}

async function drainOtlp(): Promise<void> {
  const receiver = await new OtlpReceiver().start();
  let events = 0;
  receiver.onRequest = (request) => {
    events += recordsIn(request).length;
    return undefined;
  };
  await drain("OTLP", `otlp = "${receiver.url}"`, () => events);
  receiver.stop();
}

async function drainSyslog(): Promise<void> {
  const received = { events: 0, bytes: 0 };
  const server = createServer(async (socket) => {
    const text = Buffer.concat(await socket.toArray()).toString("latin1");
    received.bytes += text.length;
    received.events += text.split("[meta sequenceId=").length - 1;
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  await drain("syslog", `syslog = "tcp://127.0.0.1:${(server.address() as AddressInfo).port}"`, () => received.events);
  report("  bytes an event on the wire", received.bytes / received.events, "B");
  server.close();
}

/** A backlog made of copies compresses too well, so sizes come from decisions that were really made. */
async function underLoad(): Promise<void> {
  const busy = new Scratch(FILES).enrol();
  const receiver = await new OtlpReceiver().start();
  const sizes: { events: number; bytes: number }[] = [];
  receiver.onRequest = (request, { headers }) => {
    sizes.push({ events: recordsIn(request).length, bytes: Number(headers["content-length"]) });
    return undefined;
  };
  try {
    busy.write({ [busy.state.config]: `[export]\notlp = "${receiver.url}"\n` });
    await measureLoad(busy, LOAD_DECISIONS);
    const log = realpathSync(busy.path(".shiin/audit.jsonl"));
    const [segment] = segmentsOf(log);
    if (!segment) throw new Error("The log was not rotated.");
    const events = sizes.reduce((sum, each) => sum + each.events, 0);
    report("Events exported", events, "", { atLeast: 2 * LOAD_DECISIONS });
    report("Bytes an event in the log", (openSegment(segment.path)?.size ?? 0) / segment.last, "B");
    report("  in a compressed segment", storedBytes(segment.path) / segment.last, "B");
    report("  as OTLP, in batches", receiver.wireBytes / events, "B");
    report(
      `  as OTLP, in the last request, of ${sizes.at(-1)?.events}`,
      (sizes.at(-1)?.bytes ?? 0) / (sizes.at(-1)?.events ?? 1),
      "B",
    );
  } finally {
    receiver.stop();
    busy.remove();
  }
}

try {
  if (PARTS.includes("load")) await underLoad();
  if (PARTS.some((part) => part !== "load")) await fillLog(machine, EVENTS);
  if (PARTS.includes("otlp")) await drainOtlp();
  if (PARTS.includes("syslog")) await drainSyslog();
  if (PARTS.includes("report")) {
    const page = ["report", "--html", "report.html"];
    const peaks = { own: 0, collected: 0 };
    const run = (name: keyof typeof peaks, args: string[]) => () => {
      peaks[name] = peakMegabytes(machine, args);
    };
    const { verify, own, collected } = await interleave(
      {
        verify: () => succeeded(machine.shiin(["verify"])),
        own: run("own", page),
        collected: run("collected", [...page, "--collected", machine.state.projects]),
      },
      1,
      0,
    );
    report("shiin verify", verify.median, "ms");
    report("shiin report, against it", own.median / verify.median, "x", { atMost: 2 });
    report("  peak memory", peaks.own, "MB");
    report("shiin report --collected, against it", collected.median / verify.median, "x", { atMost: 2 });
    report("  peak memory", peaks.collected, "MB");
  }
} finally {
  machine.remove();
}
