import fc from "fast-check";
import { expect, test } from "vitest";
import { readServerEvents } from "../../../client/mcp/sse.ts";
import { damaged, fuzz } from "../../support/fuzz.ts";

const SAMPLES = [
  ': hi\n\nid: 1\nevent: message\ndata: {"a":\ndata:"é"}\n\n',
  "\uFEFFretry: 5\r\nevent: other\r\ndata: 1\r\n\r\n",
];

function read(bytes, size) {
  const [position, events] = [{}, []];
  const push = readServerEvents(position, (data) => events.push(data.toString()), expect.unreachable);
  for (let at = 0; at < bytes.length; at += size) push(bytes.subarray(at, at + size));
  return { position, events };
}

fuzz(
  "a stream gives the same events however it is cut, and nothing before an event spoils it",
  fc.tuple(damaged(SAMPLES, ["\n", "\r\n", "data:", "id:", ":", "retry: "]), fc.integer({ min: 1, max: 9 })),
  ([text, size]) => {
    const bytes = Buffer.from(`${text}\n\nid: last\ndata: {"é":\r\ndata: 1}\n\n`);
    const whole = read(bytes, bytes.length);
    expect(read(bytes, size)).toEqual(whole);
    expect([JSON.parse(whole.events.at(-1)), whole.position.lastEventId]).toEqual([{ é: 1 }, "last"]);
  },
  1000,
);

test.each([
  ["one line that never ends", `data: ${"x".repeat(200)}`],
  ["many lines of one event", "data: xxxxxxxxx\n".repeat(20)],
  ["few characters in many bytes", `data: ${"€".repeat(40)}\n\ndata: 2\n\n`],
])("reading stops at the limit, with %s", (_, text) => {
  const bytes = Buffer.from(`data: 1\n\n${text}`);
  for (const size of [7, bytes.length]) {
    const seen = [];
    const push = readServerEvents(
      {},
      (data) => seen.push(data.toString()),
      () => seen.push("overflow"),
      100,
    );
    for (let at = 0; at < bytes.length; at += size) push(bytes.subarray(at, at + size));
    expect(seen).toEqual(["1", "overflow"]);
  }
});
