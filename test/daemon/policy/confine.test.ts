import { expect, test } from "vitest";
import { parsePolicy } from "../../../daemon/policy/parse.ts";
import { snapshotOf } from "../../../daemon/policy/snapshot.ts";
import { runShiin } from "../../support/cli.ts";
import { scratch } from "../../support/scratch.ts";

const parsed = (body) => parsePolicy(`version = 1\n${body}\n`, "policy.toml");
const ALLOW = '[confine]\nopaque = "allow"';
const RULES = '[confine]\nopaque = "rules"';
const STANDARD = 'extends = "standard"';
const OBJECTS = '[risk]\nopaque_command = "pending"';
const WHOLE = `version = 1
[capabilities.net]
id = "net"
allow = true
action_types = ["net.*"]
[confine]  # the sandbox
opaque = "allow"
variables = ["DATABASE_URL", "TEST_*"]
[[rule]]
id = "registries"
effect = "allow"
action_types = ["net.connect"]
hosts = ["$REGISTRIES"]
`;

test.each([
  ['[confine]\nopaque = "deny"', 3, /"allow".*"rules"/],
  ["[confine]\nopaque = true", 3, /opaque/],
  ['[confine]\nopaqe = "allow"', 3, /Did you mean `opaque`/],
  ["[confine]\nenabled = false", 3, /enabled/],
  ['[confine]\nvariables = "HOME"', 3, /variables/],
  ['[confine]\nvariables = ["*"]', 3, /names of variables/],
  ['[confine]\nvariables = ["A=b"]', 3, /names of variables/],
  ['confine = "allow"', 2, /table/],
  ['[[rule]]\nid = "r"\neffect = "allow"\nhosts = ["$REGISTRY"]', 5, /\$REGISTRIES/],
])("%j is refused on line %i", (body, line, words) => {
  const errors = parsed(body).diagnostics.filter(({ severity }) => severity === "error");
  expect(errors).toMatchObject([{ line }]);
  expect(`${errors[0].message} ${errors[0].fix}`).toMatch(words);
});

test.each([
  [undefined, "", undefined],
  [undefined, OBJECTS, undefined],
  [undefined, STANDARD, "allow"],
  [undefined, 'extends = "strict"', undefined],
  [undefined, `${STANDARD}\n${RULES}`, undefined],
  [undefined, `${STANDARD}\n[confine]\nvariables = ["A"]`, "allow"],
  ["", STANDARD, "allow"],
  [ALLOW, "", "allow"],
  [RULES, STANDARD, undefined],
  [STANDARD, RULES, undefined],
  [OBJECTS, STANDARD, undefined],
  [STANDARD, OBJECTS, undefined],
  [`${OBJECTS}\n${ALLOW}`, STANDARD, "allow"],
])("the user's layer %j and the project's %j give opaque = %s", (user, workspace, opaque) => {
  const layers = Object.entries({ user, workspace }).filter(([, body]) => body !== undefined);
  const snapshot = snapshotOf(layers.map(([name, body]) => ({ name, policy: parsed(body), documents: [] })));
  expect(snapshot.confine?.opaque).toBe(opaque);
});

test("the layers' variables add up, and leave nothing to the sandbox", () => {
  const layer = (name, variable) => ({ name, policy: parsed(`[confine]\nvariables = ["${variable}"]`), documents: [] });
  expect(snapshotOf([layer("user", "A"), layer("workspace", "B_*")]).confine).toEqual({
    opaque: "rules",
    variables: ["A", "B_*"],
  });
});

test("validate and compile show the table and the set, with or without CRLF and a byte-order mark", async () => {
  const machine = scratch();
  const outputs = [];
  for (const text of [WHOLE, `\ufeff${WHOLE.replaceAll("\n", "\r\n")}`]) {
    machine.write({ "p.toml": text });
    outputs.push([
      await runShiin(machine, "policy", "validate", "p.toml"),
      await runShiin(machine, "policy", "compile", "p.toml"),
    ]);
  }
  const [validated, compiled] = outputs[0];
  expect(outputs[1]).toEqual(outputs[0]);
  expect(validated).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^p.toml is valid.*needs no rule.*DATABASE_URL, TEST_\*\n$/s),
  });
  expect(compiled.stdout).toMatch(
    /\[confine\] opaque = allow.*variables: DATABASE_URL, TEST_\*.*hosts: \$REGISTRIES\n.*permit/s,
  );
});
