import { expect } from "vitest";
import { importPermissions, rulesFrom } from "../../../daemon/learn/permissions.ts";
import { tomlOf } from "../../../daemon/learn/rules.ts";
import { policyOf, policyText } from "../../support/engine.ts";
import { damaged, fuzz } from "../../support/fuzz.ts";

const SAMPLES = ["Bash(npm run test:*)", "Read(./src/**/*.ts)", "Edit(//tmp/a)", "WebFetch(domain:a.b)", "mcp__a__b*"];

fuzz(
  "any permission is named as skipped, or becomes a valid rule",
  damaged(SAMPLES, [..."()*/!{}[]\\\"'\n ", "__"]),
  (entry) => {
    const { permissions, skipped } = importPermissions([{ permissions: { allow: [entry], deny: [entry] }, base: "." }]);
    const rules = rulesFrom(permissions);
    expect(permissions.length + skipped.length).toBe(2);
    const { layers } = policyOf(`${policyText()}\n${rules.length > 0 ? tomlOf(rules) : ""}`).snapshot;
    expect(layers[1].rules).toMatchObject(rules);
  },
);
