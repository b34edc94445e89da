// RFC 5424 messages, framed by their length, over TLS (RFC 5425) or TCP (RFC 6587).
import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import type { Destination } from "../audit/destinations.ts";
import { syslogTexts } from "../audit/syslog-text.ts";
import { VERSION } from "../base/install.ts";
import { connectSecurely, type Outbound } from "../base/outbound.ts";
import { type Delivery, type Outgoing, SEND_TIMEOUT_MS, type Sender, SendFailure, type SentLog } from "./sender.ts";

const LOG_AUDIT = 13;
const SEVERITIES = { allow: 6, pending: 5, deny: 4 };
const MAX_SEQUENCE_ID = 2 ** 31 - 1;
/** A tunnel or a balancer with nothing behind it takes a connection, and hangs up a moment later. */
const HANG_UP_MS = 250;
const LONG_BATCH = 100;

/**
 * Syslog has no acknowledgement. So each batch has a connection of its own, and counts as sent once the receiver
 * answers its end by closing: it has then read it all.
 */
export class SyslogSender implements Sender {
  readonly isAcknowledged = false;
  readonly #url: URL;
  #socket: Socket | undefined;
  #succeededAt = Number.NEGATIVE_INFINITY;

  constructor(
    { url }: Destination,
    readonly outbound: Outbound,
  ) {
    this.#url = new URL(url);
  }

  async send(batch: Outgoing[], log: SentLog): Promise<Delivery> {
    const host = headerField(hostname(), 255);
    const frames = batch.flatMap((each) => messagesOf(each, host, log)).map((text) => `${text.length} ${text}`);
    const socket = await this.#connect();
    const timer = setTimeout(() => socket.destroy(new SendFailure("it did not answer in time")), SEND_TIMEOUT_MS);
    const isFollowing = batch.length > LONG_BATCH && performance.now() - this.#succeededAt < HANG_UP_MS;
    let isDone = false;
    const write = async () => {
      await once(socket, this.#url.protocol === "tls:" ? "secureConnect" : "connect");
      await new Promise((resolve) => socket.write(frames.join(""), "latin1", resolve));
      // While a backlog drains, the batch before has shown that someone is there.
      if (!isFollowing) await sleep(HANG_UP_MS);
      isDone = true;
      socket.end();
    };
    const closed = async () => {
      await once(socket.on("error", () => {}).resume(), "end");
      if (!isDone) throw new SendFailure("it closed the connection early");
    };
    try {
      await Promise.all([write(), closed()]);
      this.#succeededAt = performance.now();
      return { kind: "accepted" };
    } finally {
      clearTimeout(timer);
      socket.destroy();
    }
  }

  close(): void {
    this.#socket?.destroy(new SendFailure("the export was stopped"));
  }

  async #connect(): Promise<Socket> {
    const { protocol, hostname, port } = this.#url;
    this.#socket =
      protocol === "tls:"
        ? await connectSecurely(this.#url, Number(port || 6514), this.outbound)
        : connect({ host: hostname.replace(/^\[|\]$/g, ""), port: Number(port || 514) });
    return this.#socket;
  }
}

/** The log's id is the PROCID, which a receiver keeps even when it drops the structured data. */
function messagesOf({ id, seq, kind, timestamp, text, event }: Outgoing, host: string, log: SentLog): string[] {
  const severity = (event?.kind === "decision.made" && SEVERITIES[event.decision]) || SEVERITIES.allow;
  const fields = [headerField(timestamp, 32), host, "shiin", log.id, headerField(kind, 32)].join(" ");
  const position = event ? `[meta sequenceId="${((seq - 1) % MAX_SEQUENCE_ID) + 1}"]` : "";
  const header = `<${LOG_AUDIT * 8 + severity}>1 ${fields} [origin software="shiin" swVersion="${VERSION}"]${position}`;
  return syslogTexts(id, text).map((message) => `${header} ${message}`);
}

function headerField(text: string, maxLength: number): string {
  return (
    String(text)
      .replace(/[^!-~]/g, "_")
      .slice(0, maxLength) || "-"
  );
}
