import { expect } from "vitest";
import { readText } from "../../../../daemon/base/files.ts";
import { canonicalForm } from "../../../../daemon/extensions/hushspec/evaluator/document.ts";
import { parseDocument } from "../../../../daemon/extensions/hushspec/resolve.ts";
import { Refusal } from "../../../../daemon/extensions/hushspec/yaml.ts";
import { damaged, fuzz } from "../../../support/fuzz.ts";
import { yamlOf } from "../../../support/hushspec.ts";

const EXTENDED = yamlOf({
  rules: {
    egress: { when: { any_of: [{ context: { a: [1, null] } }, { time_window: { start: "09:00", end: "10:00" } }] } },
  },
  extensions: {
    posture: {
      initial: "a",
      states: { a: { budgets: { patches: 1 } } },
      transitions: [{ from: "*", to: "a", on: "timeout", after: "1m" }],
    },
    origins: { profiles: [{ id: "p", match: {}, posture: "a" }] },
  },
  metadata: { expiry_date: "2026-01-31" },
});
const SAMPLES = [
  EXTENDED,
  ...["ai-agent", "panic", "remote-desktop"].map((name) => readText(`policies/hushspec/${name}.yaml`)),
];
const FRAGMENTS = [
  ..."[]{}:,#'\"|>?~\t\r\n",
  "&a ",
  "*a",
  "<<: ",
  "!!set ",
  "!!omap ",
  "!!int ",
  "\n---\n",
  "- ",
  "__proto__",
  "1e999",
  "-0",
];

fuzz(
  "any text is refused at one of its lines, or is a document whose canonical form has the same hash",
  damaged(SAMPLES, FRAGMENTS),
  (text) => {
    let parsed: ReturnType<typeof parseDocument>;
    try {
      parsed = parseDocument(text, "a.yaml");
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      expect(error.diagnostics[0].line).toBeLessThanOrEqual(text.split(/\r\n?|\n/).length);
      return;
    }
    expect(canonicalForm(JSON.parse(canonicalForm(parsed.written)))).toBe(canonicalForm(parsed.document));
  },
);
