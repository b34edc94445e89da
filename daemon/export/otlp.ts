// OTLP logs over HTTP, in protobuf. OpenTelemetry's own package encodes them. Its exporter is not used, because that
// drops a batch after a few tries and does not tell of a partial success, so no cursor could follow it.
import { once } from "node:events";
import * as http from "node:http";
import * as https from "node:https";
import { hostname } from "node:os";
import { gzipSync } from "node:zlib";
import { JsonLogsSerializer, ProtobufLogsSerializer } from "@opentelemetry/otlp-transformer";
import type { Destination } from "../audit/destinations.ts";
import { VERSION } from "../base/install.ts";
import { agentFor, type Outbound } from "../base/outbound.ts";
import { type Delivery, type Outgoing, SEND_TIMEOUT_MS, type Sender, SendFailure, type SentLog } from "./sender.ts";

type LogRecord = Parameters<typeof ProtobufLogsSerializer.serializeRequest>[0][number];

const PROTOBUF = "application/x-protobuf";
const RETRYABLE = [429, 502, 503, 504];
const MAX_ANSWER_BYTES = 64 * 1024;
const SCOPE = { name: "shiin", version: VERSION };
const SEVERITIES = { allow: [9, "INFO"], pending: [10, "INFO2"], deny: [13, "WARN"] } as const;

export class OtlpSender implements Sender {
  readonly isAcknowledged = true;
  readonly #url: URL;
  readonly #client: typeof http | typeof https;
  readonly #agent: http.Agent;
  readonly #headers: Record<string, string> = { "user-agent": `shiin/${VERSION}` };

  constructor(
    { url, headers }: Destination,
    outbound: Outbound,
    readonly user: string,
  ) {
    this.#url = new URL(`${url.replace(/\/v1\/logs$/, "")}/v1/logs`);
    this.#client = this.#url.protocol === "https:" ? https : http;
    this.#agent = agentFor(this.#url, () => outbound, { keepAlive: true });
    for (const header of headers) {
      const colon = header.indexOf(":");
      this.#headers[header.slice(0, colon).toLowerCase()] = header.slice(colon + 1).trim();
    }
    Object.assign(this.#headers, { "content-type": PROTOBUF, "content-encoding": "gzip" });
  }

  async send(batch: Outgoing[], log: SentLog): Promise<Delivery> {
    const { response, body } = await this.#post(gzipSync(this.#encode(batch, log), { level: 3 }));
    const status = response.statusCode ?? 0;
    if (status >= 200 && status < 300) return deliveryOf(response, body);
    const answer = `it answered ${status} ${http.STATUS_CODES[status] ?? ""}`.trimEnd();
    if (status === 400) return { kind: "refused", count: batch.length, why: answer };
    if (status === 413) return { kind: "too-large" };
    // A redirect is not followed: it would take the events and the headers to a host that nobody named.
    throw new SendFailure(answer, RETRYABLE.includes(status) ? waitOf(response.headers["retry-after"]) : "never");
  }

  close(): void {
    this.#agent.destroy();
  }

  #encode(batch: Outgoing[], log: SentLog): Uint8Array {
    const attributes = {
      "service.name": "shiin",
      "service.version": VERSION,
      "host.name": hostname(),
      "user.name": this.user,
      "shiin.project": log.project,
      "shiin.log.id": log.id,
    };
    // The encoder reads nothing else of a resource.
    const resource = { attributes } as unknown as LogRecord["resource"];
    const now = timeOf(Date.now());
    return ProtobufLogsSerializer.serializeRequest(batch.map((each) => recordOf(each, resource, now))) as Uint8Array;
  }

  async #post(bytes: Buffer): Promise<{ response: http.IncomingMessage; body: Buffer }> {
    const options = { method: "POST", agent: this.#agent, headers: this.#headers };
    const request = this.#client.request(this.#url, options);
    const timer = setTimeout(() => request.destroy(new SendFailure("it did not answer in time")), SEND_TIMEOUT_MS);
    try {
      // An error after the answer has begun reaches its reader too.
      request.on("error", () => {}).end(bytes);
      const [response] = (await once(request, "response")) as [http.IncomingMessage];
      let body = Buffer.alloc(0);
      for await (const chunk of response) {
        body = Buffer.concat([body, chunk]);
        if (body.length > MAX_ANSWER_BYTES) break;
      }
      return { response, body };
    } finally {
      clearTimeout(timer);
    }
  }
}

function recordOf(outgoing: Outgoing, resource: LogRecord["resource"], now: LogRecord["hrTime"]): LogRecord {
  const { id, seq, kind, timestamp, text, event, request } = outgoing;
  const decided = event?.kind === "decision.made" ? event : undefined;
  const [severityNumber, severityText] = SEVERITIES[decided?.decision ?? "allow"] ?? SEVERITIES.allow;
  const all = {
    "log.record.uid": id,
    "shiin.seq": seq,
    "shiin.kind": kind,
    "shiin.request.id": event?.request_id,
    "shiin.decision": decided?.decision,
    "shiin.reason": decided?.reason,
    "shiin.agent": request?.agent?.id,
    "shiin.action_type": request?.action_type,
    "session.id": request?.session,
    "gen_ai.tool.name": request?.host?.tool,
  };
  const attributes: Record<string, string | number> = {};
  for (const [name, value] of Object.entries(all)) if (value !== undefined) attributes[name] = value;
  return {
    resource,
    instrumentationScope: SCOPE,
    eventName: `shiin.${kind}`,
    hrTime: timeOf(Date.parse(timestamp) || 0),
    hrTimeObserved: now,
    severityNumber,
    severityText,
    body: text,
    attributes,
    droppedAttributesCount: 0,
  };
}

function timeOf(milliseconds: number): LogRecord["hrTime"] {
  return [Math.floor(milliseconds / 1000), (milliseconds % 1000) * 1e6];
}

/** A sign-in page also answers 200, and must not move the cursor. */
function deliveryOf(response: http.IncomingMessage, body: Buffer): Delivery {
  const type = response.headers["content-type"] ?? "";
  try {
    if (type.includes("html")) throw new Error("It is a page.");
    const serializer = type.includes("json") ? JsonLogsSerializer : ProtobufLogsSerializer;
    const { rejectedLogRecords, errorMessage } = serializer.deserializeResponse(body).partialSuccess ?? {};
    const count = Number(rejectedLogRecords ?? 0);
    return count > 0 ? { kind: "refused", count, why: errorMessage || "it gave no reason" } : { kind: "accepted" };
  } catch {
    throw new SendFailure("its answer is not OTLP, so it may not be a collector");
  }
}

/** `Retry-After` is a number of seconds or a date. */
function waitOf(header = ""): number | undefined {
  const wait = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return wait > 0 ? wait : undefined;
}
