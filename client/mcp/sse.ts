import { createParser } from "eventsource-parser";
import { MAX_SERVER_MESSAGE_BYTES } from "./upstream.ts";

/** Where a stream of server-sent events had got to, and how soon its server wants it resumed. */
export interface StreamPosition {
  lastEventId?: string;
  retryMs?: number;
}

/** A timer fires at once when its delay does not fit 32 bits. */
const MAX_RETRY_MS = 10_000_000;
const ENDPOINT_WITHIN_BYTES = 64 * 1024;

/**
 * A `data` listener that hands on the data of each `message` event, and keeps `position` current. After an event of
 * over `maxBytes` it calls `onOverflow`, and reads no more.
 */
export function readServerEvents(
  position: StreamPosition,
  onData: (data: Buffer) => void,
  onOverflow: () => void,
  maxBytes = MAX_SERVER_MESSAGE_BYTES,
): (chunk: Buffer) => void {
  const decoder = new TextDecoder();
  let hasOverflowed = false;
  const overflow = () => {
    if (!hasOverflowed) onOverflow();
    hasOverflowed = true;
  };
  const parser = createParser({
    maxBufferSize: maxBytes,
    onEvent({ id, event = "message", data }) {
      // The parser counts characters, and only between chunks.
      if (hasOverflowed || Buffer.byteLength(data) > maxBytes) return overflow();
      // The id goes back in a header, whose value Node writes as Latin-1.
      if (id !== undefined) position.lastEventId = Buffer.from(id).toString("latin1");
      if (data !== "" && event === "message") onData(Buffer.from(data));
    },
    onRetry(ms) {
      position.retryMs = Math.min(ms, MAX_RETRY_MS);
    },
    onError({ type }) {
      if (type === "max-buffer-size-exceeded") overflow();
    },
  });
  return (chunk) => {
    if (!hasOverflowed) parser.feed(decoder.decode(chunk, { stream: true }));
  };
}

/**
 * A `data` listener for the start of an HTTP+SSE stream. It gives, once, the address that the server names for
 * messages, or undefined if that has another origin than `server`: credentials must not follow it there.
 */
export function readEndpointEvent(server: URL, onTarget: (target: URL | undefined) => void): (chunk: Buffer) => void {
  let left = ENDPOINT_WITHIN_BYTES;
  const parser = createParser({
    onEvent({ event, data }) {
      if (event !== "endpoint" || left <= 0) return;
      left = 0;
      const target = URL.parse(data, server.href);
      onTarget(target?.origin === server.origin ? target : undefined);
    },
  });
  return (chunk) => {
    if (left > 0) parser.feed(chunk.toString());
    left -= chunk.length;
  };
}
