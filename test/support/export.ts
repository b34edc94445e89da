import { once } from "node:events";
import { createServer } from "node:net";
import { createServer as createSecureServer } from "node:tls";
import { onTestFinished } from "vitest";
import { destinationsOf } from "../../daemon/audit/destinations.ts";
import { Exporter } from "../../daemon/export/exporter.ts";
import { OtlpReceiver, recordsIn } from "../../ops/collectors.ts";
import { entry, recording } from "./entries.ts";

/** `answers` are used up one a request. What is not accepted whole is not kept. */
export async function otlpReceiver(identity = undefined) {
  const receiver = await new OtlpReceiver(identity).start();
  onTestFinished(() => receiver.stop());
  const seen = { answers: [], tries: [], requests: [] };
  receiver.onRequest = (request, { headers }) => {
    const given = seen.answers.shift();
    const answer = typeof given === "function" ? given(request) : given;
    seen.tries.push({ headers, records: recordsIn(request).length });
    if (!answer) seen.requests.push(request);
    return answer;
  };
  const bodies = () => seen.requests.flatMap(recordsIn).map(({ body }) => body.stringValue);
  return Object.assign(receiver, seen, { bodies });
}

/** Splits what it reads into frames, by their stated lengths. */
export async function syslogReceiver(tls = undefined) {
  const receiver = { messages: [], isHangingUp: false, url: "" };
  const serve = (socket) => {
    if (receiver.isHangingUp) return setTimeout(() => socket.end(), 20, socket.resume());
    let text = "";
    socket.on("error", () => {});
    socket.on("data", (chunk) => {
      text += chunk.toString("latin1");
    });
    socket.on("end", () => {
      for (let at = 0; at < text.length; ) {
        const start = text.indexOf(" ", at) + 1;
        at = start + Number(text.slice(at, start));
        receiver.messages.push(text.slice(start, at));
      }
    });
  };
  const server = (tls ? createSecureServer(tls, serve) : createServer(serve)).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  receiver.url = `${tls ? "tls" : "tcp"}://127.0.0.1:${server.address().port}`;
  return receiver;
}

/** A recorder whose log is rotated every few decisions, and an exporter of it. */
export function exporting(settings) {
  const made = recording();
  const configure = (text) =>
    made.machine.write({ [made.machine.state.config]: `[log]\nsegment_megabytes = 0.004\n[export]\n${text}\n` });
  configure(settings);
  const decide = async (count, fields = {}, project = made.project) => {
    for (let done = 0; done < count; done++) await made.recorder.decision(project, entry(fields));
    await made.recorder.close();
  };
  const newExporter = async () => {
    const exporter = new Exporter(made.machine.state, (await destinationsOf(made.store))[0]);
    onTestFinished(() => exporter.close());
    return exporter;
  };
  const drain = async (since = undefined) => (await newExporter()).drain(made.store, since);
  return { ...made, configure, decide, newExporter, drain };
}
