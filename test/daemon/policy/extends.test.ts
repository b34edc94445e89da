import { describe, expect, test } from "vitest";
import { readText } from "../../../daemon/base/files.ts";
import { parsePolicy } from "../../../daemon/policy/parse.ts";
import { PRESETS, presetFile, shortFormOf, starterPolicy } from "../../../daemon/policy/presets.ts";
import { validate } from "../../../proto/validate.ts";
import { actionOf, fetching, path, policyOf, verdictOf } from "../../support/engine.ts";

const extending = (rest = "", preset = "standard") => `version = 1\nextends = "${preset}"\n${rest}`;
const reasonOf = (texts, effect) => verdictOf(policyOf(...[texts].flat()), actionOf(effect)).reason;
const OWN_RULE = '\n[[rule]]\nid = "mine"\neffect = "allow"\nresources = ["~/notes/**"]\n';

describe.each(PRESETS)("the %s preset", (preset) => {
  test("gives the short file the snapshot of a whole copy, but for where each rule comes from", () => {
    const [short, copy] = [starterPolicy(preset), readText(presetFile(preset))].map((text) => policyOf(text).snapshot);
    const bare = ({ layers, ...rest }) => ({
      ...rest,
      rules: layers.map(({ rules }) => rules.map(({ line: _, preset: __, ...rule }) => rule)),
    });
    expect(bare(short)).toEqual(bare(copy));
    expect(short.layers[1].rules.map((rule) => [rule.preset, rule.line])).toContainEqual([preset, undefined]);
    validate("policy", JSON.parse(JSON.stringify(short)));
  });

  test("has a short file that is clean, with its examples switched on too", () => {
    const text = starterPolicy(preset);
    expect(parsePolicy(text, "p").diagnostics).toEqual([]);
    const examples = parsePolicy(text.replace(/^# (?=\[|\w+ = )/gm, ""), "p");
    expect(examples).toMatchObject({ diagnostics: [], risk: { bulk_delete: { threshold: 50 } } });
    expect(examples.rules.at(-1).id).toBe("review-workflows");
  });
});

test("a layer switches off its preset's rules, and replaces its default, signals and capabilities", () => {
  const [local, outside] = [fetching("localhost"), path("fs.read", "/h/notes/a")];
  expect(reasonOf(extending(), local)).toBe("allow.policy");
  expect(reasonOf(extending('disable = ["local-servers"]'), local)).toBe("pending.grantable");
  expect(reasonOf(extending(), outside)).toBe("pending.grantable");
  expect(reasonOf(extending(OWN_RULE), outside)).toBe("allow.policy");
  expect(reasonOf(extending('[defaults]\ndecision = "deny"'), outside)).toBe("deny.default");
  expect(reasonOf(extending('[defaults]\ndecision = "pending"', "strict"), outside)).toBe("pending.grantable");

  const key = path("fs.read", "/h/w/id_rsa");
  expect(reasonOf(extending('[risk]\nremote_write = "deny"'), key)).toBe("deny.risk");
  expect(reasonOf(extending('[risk]\nsecret_path = "pending"'), key)).toBe("pending.risk");
  const narrowed = '[capabilities.workspace]\nid = "workspace"\nallow = true\naction_types = ["fs.*"]';
  expect(reasonOf(extending(narrowed), local)).toBe("deny.capability");
});

test("what one layer switches off or loosens stays in force from the other", () => {
  const loose = extending('disable = ["no-secrets"]\n[risk]\nsecret_path = "allow"');
  const env = path("fs.read", "/h/w/.env");
  expect(reasonOf(loose, env)).toBe("allow.policy");
  expect(reasonOf([extending(), loose], env)).toBe("deny.policy");
  expect(reasonOf([loose, extending()], env)).toBe("deny.policy");
});

test("a rule with a preset rule's id replaces it only when that is switched off", () => {
  const own = '[[rule]]\nid = "no-secrets"\neffect = "deny"\nresources = ["./vault"]\n[risk]\nsecret_path = "allow"';
  const reasons = (text) => ["/h/w/.env", "/h/w/vault"].map((file) => reasonOf(text, path("fs.read", file)));
  expect(reasons(extending(own))).toEqual(["deny.policy", "deny.policy"]);
  expect(reasons(extending(`disable = ["no-secrets"]\n${own}`))).toEqual(["allow.policy", "deny.policy"]);
  expect(parsePolicy(extending(`disable = ["no-secrets"]\n${own}`), "p").diagnostics).toEqual([]);
});

test.each([
  [extending("", "standrad"), "error", 2, "`standard`"],
  [extending("", "../builtin"), "error", 2, '"standard" or "strict"'],
  ['version = 1\nextends = ["standard"]', "error", 2, '"standard" or "strict"'],
  ['version = 1\ndisable = ["a"]', "error", 2, "extends none"],
  ['version = 1\n[risk]\nextends = "standard"', "error", 3, "above the first table"],
  [extending('disable = "no-secrets"'), "error", 3, 'disable = ["no-secrets"]'],
  [extending('disable = [\n"no-secrets",\n"local-server",\n]'), "warning", 5, "`local-servers`"],
  [extending('disable = ["protect-shiin"]'), "warning", 3, "switches nothing off"],
  [extending('[[rule]]\nid = "no-secrets"\neffect = "deny"'), "warning", 4, "both apply"],
  [
    extending('[[rule]]\nid = "a"\neffect = "allow"\naction_types = ["net.fetch"]', "strict"),
    "warning",
    6,
    "no capability",
  ],
  [extending('[[rule]]\nid = "a"\neffect = "deny"\npreset = "standard"'), "error", 6, "Unknown key"],
])("%j has one %s, at line %i", (text, severity, line, hint) => {
  const [problem, ...others] = parsePolicy(text, "p").diagnostics;
  expect([problem.severity, problem.line, others]).toEqual([severity, line, []]);
  expect(`${problem.message} ${problem.fix}`).toContain(hint);
});

test("a copy of a preset has a short form, unless it was edited", () => {
  const copy = readText(presetFile("strict"));
  expect(shortFormOf(copy)).toEqual({ preset: "strict", text: starterPolicy("strict") });
  expect(shortFormOf(`${copy}# why\n${OWN_RULE}`).text).toBe(`${starterPolicy("strict")}# why\n${OWN_RULE}`);
  expect(shortFormOf(`${copy}\nhost_commands = "deny"\n${OWN_RULE}`)).toBeUndefined();
  expect(shortFormOf(copy.replace("threshold = 20", "threshold = 21"))).toBeUndefined();
  expect(shortFormOf(starterPolicy("strict"))).toBeUndefined();
});
