import { expect, test } from "vitest";
import { anyPath } from "../../../../daemon/engine/patterns/paths.ts";
import { DOCUMENT_FORMAT } from "../../../../daemon/extensions/documents.ts";
import { PLACES } from "../../../support/engine.ts";

const RULES = {
  forbidden_paths: { patterns: ["**/.ssh/**", "app/[id]/{a,b}"], exceptions: ["~/.ssh/config"] },
  path_allowlist: { enabled: true, read: ["/usr/**"], write: ["./src/**"], when: { context: { environment: "prod" } } },
  egress: { allow: ["*.example.com"] },
};

async function limitsOf(rules, enforcement = {}) {
  const entry = { layer: "user", reference: "r", files: [], document: { hushspec: "1.0.0", rules }, enforcement };
  return (await DOCUMENT_FORMAT.compile([entry])).limits[0];
}

test("a document's paths and hosts are given as data, those with a condition too", async () => {
  const { forbidden, ...others } = await limitsOf(RULES);
  expect(others).toEqual({
    allowed: { read: ["/usr/**"], write: ["./src/**"] },
    egress: { allow: ["*.example.com"], block: [], default: "block" },
  });
  expect(forbidden.except).toEqual(["~/.ssh/config"]);
  const paths = ["/h/.ssh/k", "/h/w/app/[id]/{a,b}", "/h/w/app/i/a"];
  expect(paths.map((path) => anyPath(forbidden.paths)(path, PLACES))).toEqual([true, true, false]);
});

test("what is disabled or only monitored is no limit", async () => {
  expect(await limitsOf({ egress: { enabled: false }, path_allowlist: { read: ["/a"] } })).toEqual({});
  const limits = await limitsOf(RULES, { mode: "monitor", overrides: { "rules.egress.default": "enforce" } });
  expect(limits).toEqual({ egress: expect.anything() });
});
