// The published HushSpec vectors that are in the data folder: a subset of the official corpus.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Ajv2020 } from "ajv/dist/2020.js";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { locateHome } from "../../../daemon/base/home.ts";
import { inSlices } from "../../../daemon/base/slices.ts";
import { runCases } from "../../../daemon/extensions/hushspec/cases.ts";
import { canonicalForm, contentHash, readDocument } from "../../../daemon/extensions/hushspec/evaluator/document.ts";
import { evaluateAction } from "../../../daemon/extensions/hushspec/evaluator/evaluate.ts";
import { mergeDocuments } from "../../../daemon/extensions/hushspec/evaluator/merge.ts";
import { receiptFor } from "../../../daemon/extensions/hushspec/evaluator/receipt.ts";
import { parseDocument } from "../../../daemon/extensions/hushspec/resolve.ts";
import { BUILT_INS } from "../../../daemon/extensions/hushspec/sources.ts";
import { Refusal } from "../../../daemon/extensions/hushspec/yaml.ts";

const data = join(process.env.SHIIN_TEST_DATA ?? "", "hushspec");
const all = readdirSync(data, { recursive: true, encoding: "utf8" }).sort();
const read = (file) => readFileSync(join(data, file), "utf8");
const parsed = (file) => parseDocument(read(file), file);
const named = (pattern) => all.filter((file) => pattern.test(file));
const home = locateHome({ HOME: "/nonexistent" });

const valid = named(/\/valid\/.*yaml$|^rulesets\/.*yaml$/);
const invalid = named(/\/invalid\/.*yaml$/);
const merges = named(/\/merge\/.*yaml$/);
const evaluations = named(/\/evaluation\/.*yaml$/);
const hashes = named(/\/hash\/.*yaml$/);
const receipts = named(/\/receipts\/.*json$/);

test("every fixture is of a kind that is run here", () => {
  const run = new Set([valid, invalid, merges, evaluations, hashes, receipts].flat());
  expect(named(/^fixtures\/.*\.(yaml|json)$/).filter((file) => !run.has(file))).toEqual([]);
  expect(evaluations.length).toBeGreaterThan(0);
});

test.each(valid)("%s is valid", (file) => {
  expect(parsed(file).hash).toMatch(/^sha256:/);
});

test.each(invalid)("%s is refused", (file) => {
  expect(() => parsed(file)).toThrow(Refusal);
});

test.each(merges.filter((file) => file.includes("/child-")))("%s merges", (file) => {
  const merged = mergeDocuments(parsed(join(dirname(file), "base.yaml")).written, parsed(file).written);
  expect(readDocument(merged).problems).toEqual([]);
  expect(canonicalForm(merged)).toBe(canonicalForm(parsed(file.replace("child-", "expected-")).written));
});

test.each(evaluations)("%s evaluates", async (file) => {
  const results = await runCases(join(data, file), home);
  expect(results).toHaveLength(parse(read(file)).cases.length);
  for (const { actual, expected } of results) expect(actual).toMatchObject(expected);
  expect(results.filter(({ passed }) => !passed)).toEqual([]);
});

test.each(hashes)("%s hashes", (file) => {
  const vector = parse(read(file));
  expect(canonicalForm(vector.policy)).toBe(vector.canonical);
  expect(contentHash(vector.policy)).toBe(vector.content_hash);
});

test.each(receipts)("%s is reproduced", async (file) => {
  const [, module, name, index] = /expected\/(\w+)\/([\w-]+)\/(\d+)\.json/.exec(file) ?? [];
  const { policy, cases } = parse(read(`fixtures/${module}/evaluation/${name}.test.yaml`));
  const expected = JSON.parse(read(file));
  const { receipt_id, timestamp, time_source, actor } = expected;
  const { document } = readDocument(policy);
  const { action } = cases[index];
  const evaluation = await inSlices(evaluateAction(document, action));
  expect(receiptFor({ document, action, evaluation }, { receipt_id, timestamp, time_source, actor })).toEqual(expected);
});

describe("against the JSON Schema", () => {
  const schema = JSON.parse(read("schemas/hushspec-core.v1.reconstructed.schema.json"));
  const accepts = new Ajv2020({ strict: false, validateFormats: false }).compile(schema);

  test.each(BUILT_INS)("the built-in %s is a document that another engine reads", (name) => {
    expect(accepts(parse(readFileSync(`policies/hushspec/${name}.yaml`, "utf8")))).toBe(true);
  });

  function* mutations(value) {
    yield* [null, -1, 0.5, "?", true, [], {}];
    if (typeof value !== "object") return;
    if (!Array.isArray(value)) yield { ...value, surprise: 1 };
    for (const [key, member] of Object.entries(value)) {
      if (!Array.isArray(value)) yield { ...value, [key]: undefined };
      for (const changed of mutations(member)) {
        yield Object.assign(Array.isArray(value) ? [...value] : { ...value }, { [key]: changed });
      }
    }
  }

  test.each([...valid, ...merges].filter((file) => file.startsWith("fixtures")))(
    "no change to %s that the schema refuses is accepted",
    (file) => {
      const refused = [...mutations(parse(read(file)))]
        .map((each) => JSON.parse(JSON.stringify(each)))
        .filter((each) => !accepts(each));
      expect(refused.length).toBeGreaterThan(0);
      expect(refused.filter((each) => readDocument(each).problems.length === 0)).toEqual([]);
    },
  );
});
