// The YAML profile, validation, and `extends`.
import { describe, expect, test } from "vitest";
import { contentHash } from "../../../../daemon/extensions/hushspec/evaluator/document.ts";
import { parseDocument, Resolver } from "../../../../daemon/extensions/hushspec/resolve.ts";
import { BUILT_INS, locateDocument } from "../../../../daemon/extensions/hushspec/sources.ts";
import { refusalOf, yamlOf } from "../../../support/hushspec.ts";
import { scratch } from "../../../support/scratch.ts";

const HEAD = 'hushspec: "1.0.0"\n';
const when = (condition) => `rules:\n  egress:\n    when: ${condition}`;
const parse = (text) => parseDocument(text, "a.yaml");

describe("a document", () => {
  test.each([
    ["name: a\nname: b", 3, "appears twice"],
    ["name: &a x", 2, "Anchors"],
    ["rules:\n  <<: {}", 3, "Merge keys"],
    ["rules:\n  1: {}", 3, "must be a string"],
    ["rules:\n\tegress: {}", 3, "Tabs"],
    ["---\nname: b", 2, "only one YAML document"],
    ["name: !!binary aGk=", 2, "Not valid YAML"],
    ["name: !custom x", 2, "Not valid YAML"],
    ['name: "\\ud800"', 2, "surrogate"],
    ["metadata:\n  policy_version: 9007199254740992", 3, "2^53"],
    ["metadata:\n  policy_version: .nan", 3, "finite"],
    [`name: ${"[".repeat(33)}${"]".repeat(33)}`, 2, "32 deep"],
    [`name: ${"[".repeat(50_000)}`, 2, ""],
    [`name: [${"a,".repeat(100_000)}]`, 2, "100,000 nodes"],
    ["name:", 2, "`name`"],
    ["rules:\n  egres: {}", 3, "egres"],
    ["rules:\n  egress:\n    enabled: yes", 4, "`rules.egress.enabled`"],
    ["rules:\n  egress:\n    __proto__: {}", 4, "__proto__"],
    ["rules:\n  shell_commands:\n    forbidden_patterns:\n      - a\n      - (?=a)", 6, "lookaround"],
    [when('{ time_window: { start: "09:00", end: "10:00", timezone: Mars/Olympus } }'), 4, "time zone"],
    [when(`${"{ not: ".repeat(9)}{}${" }".repeat(9)}`), 4, "8 deep"],
    ["extensions:\n  posture:\n    initial: b\n    states: { a: {} }\n    transitions: []", 4, "not a posture state"],
    ["extensions:\n  origins:\n    profiles:\n      - id: a\n      - id: a", 6, "id"],
    ["metadata:\n  expiry_date: 2026-02-30", 3, "not a real date"],
    ['metadata: { policy_version: 2, supersedes: "2" }', 2, "supersedes itself"],
  ])("is refused at the line of its fault, with either line ending (%#)", (body, line, message) => {
    const text = HEAD + body;
    for (const saved of new Set([text, body.length < 1000 ? `\uFEFF${text.replaceAll("\n", "\r\n")}` : text])) {
      expect(refusalOf(() => parse(saved))).toMatchObject({ line, message: expect.stringContaining(message) });
    }
  });

  test.each([
    "",
    "# nothing",
    "[]",
    "hushspec: 1.0",
    'hushspec: "1.1.0"',
    `%YAML 1.1\n---\n${HEAD}rules: { egress: { enabled: no } }`,
  ])("%j is refused", (text) => expect(refusalOf(() => parse(text)).code).toBe("SHIIN-HSP-0001"));

  test("has one hash, whatever its line endings, BOM, comments, key order or spelt-out defaults", () => {
    const text = `${HEAD}description: |\n  two\n  lines\nrules:\n  egress:\n    allow: [a.test]\n`;
    const alike = [
      `\uFEFF${text.replaceAll("\n", "\r\n")}`,
      text.replaceAll("\n", "\r"),
      `# A comment.\n${text}    default: block # Another.\n`,
      `rules: { egress: { enabled: true, allow: [a.test] } }\ndescription: "two\\nlines\\n"\n${HEAD}`,
    ];
    for (const other of alike) expect(parse(other).hash).toBe(parse(text).hash);
    expect(parse(text.replace("a.test", "b.test")).hash).not.toBe(parse(text).hash);
  });
});

describe("extends", () => {
  const BASE = { rules: { egress: { block: ["a.test"] }, shell_commands: { forbidden_patterns: ["x"] } } };
  function resolverOf(documents) {
    const machine = scratch(
      Object.fromEntries(Object.entries(documents).map(([name, parts]) => [name, yamlOf(parts)])),
    );
    return (reference) => new Resolver(machine.state).resolve(locateDocument(reference, machine.project));
  }

  test("every built-in resolves", () => {
    const resolve = resolverOf({});
    for (const name of BUILT_INS) expect(resolve(`builtin:${name}`).document.name).toBe(name);
  });

  test("a path is relative to the file that holds it, and a pin is that one document's hash", () => {
    const middle = { extends: "../base.yaml", name: "middle" };
    const pin = parse(yamlOf(middle)).hash;
    const { document, chain } = resolverOf({
      "base.yaml": BASE,
      "x/middle.yaml": middle,
      "leaf.yaml": { extends: `x/middle.yaml#${pin}` },
    })("leaf.yaml");
    expect(contentHash(document)).toBe(parse(yamlOf({ ...BASE, name: "middle" })).hash);
    expect(chain.slice(0, 2)).toEqual([
      { source: "../base.yaml", content_hash: parse(yamlOf(BASE)).hash },
      { source: "x/middle.yaml", content_hash: pin },
    ]);
  });

  test.each([
    [`base.yaml#sha256:${"0".repeat(64)}`, "digest_mismatch"],
    [`builtin:default#sha256:${"0".repeat(64)}`, "digest_mismatch"],
    ["base.yaml#sha256:ABC", "malformed"],
    ["missing.yaml", "does not exist"],
    [".", "is not a file"],
    ["leaf.yaml", "cycle"],
    ["loop.yaml", "cycle"],
    ["builtin:builtin:default", "no built-in"],
    ["builtin:../standard", "no built-in"],
    ["http://127.0.0.1/a.yaml", "not a plain https"],
    ["https://user:word@127.0.0.1/a.yaml", "password"],
    ["https://127.0.0.1/a.yaml", "has not been fetched"],
    ["large.yaml", "1 MiB"],
  ])("%s refuses the child too, even one that replaces it", (reference, message) => {
    const resolve = resolverOf({
      "base.yaml": BASE,
      "loop.yaml": { extends: "leaf.yaml" },
      "large.yaml": { name: reference === "large.yaml" ? "a".repeat(1 << 20) : "a" },
      "leaf.yaml": { extends: reference, merge_strategy: "replace" },
    });
    expect(refusalOf(() => resolve("leaf.yaml"))).toMatchObject({ line: 2, message: expect.stringContaining(message) });
  });

  test("32 hops resolve, and 33 do not", () => {
    const links = Array.from({ length: 34 }, (_, n) => [`${n}.yaml`, n === 0 ? BASE : { extends: `${n - 1}.yaml` }]);
    const resolve = resolverOf(Object.fromEntries(links));
    expect(resolve("32.yaml").chain).toHaveLength(33);
    expect(refusalOf(() => resolve("33.yaml")).message).toContain("32 hops");
  });

  test("warns of a list that a child wipes out, and of a block that is off by default", () => {
    const child = { extends: "base.yaml", rules: { egress: { block: ["b.test"] }, path_allowlist: { read: ["a"] } } };
    const { warnings } = resolverOf({ "base.yaml": BASE, "leaf.yaml": child })("leaf.yaml");
    expect(warnings.map(({ line, message }) => `${line} ${message}`)).toEqual([
      expect.stringMatching(/^4 .*drops 1 of its `block`/),
      expect.stringMatching(/^7 .*off by default/),
    ]);
  });
});
