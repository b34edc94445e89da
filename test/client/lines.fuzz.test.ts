import fc from "fast-check";
import { expect } from "vitest";
import { LineSplitter } from "../../client/lines.ts";
import { fuzz } from "../support/fuzz.ts";

const texts = fc.array(fc.oneof(fc.string({ unit: "grapheme" }), fc.constant("\n"))).map((parts) => parts.join(""));

fuzz("a stream gives the same lines wherever it is cut", fc.tuple(texts, fc.array(fc.nat(40))), ([text, sizes]) => {
  const lines = [];
  const splitter = new LineSplitter({ maxBytes: 1 << 20, onLine: (line) => lines.push(line.toString()) });
  let rest = Buffer.from(text);
  for (const size of [...sizes, rest.length]) {
    splitter.push(rest.subarray(0, size));
    rest = rest.subarray(size);
  }
  const expected = text.split("\n");
  expect(splitter.unfinishedBytes).toBe(Buffer.byteLength(expected.pop()));
  expect(lines).toEqual(expected);
});
