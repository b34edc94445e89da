import { expect, test } from "vitest";
import { describeChange } from "../../../daemon/reports/events.ts";

test.each([
  [
    '{"scope":{"paths":["./src/**","./docs/**"]},"limits":{"files_written":9}}',
    "scope ./src/**, ./docs/**; at most 9 files written",
  ],
  ["{}", "without limits"],
  ["null", "null"],
])("a task that was widened to %s is described in words", (constraints, words) => {
  expect(describeChange({ kind: "task.widened", payload: { task: "fix", constraints } })).toBe(`fix: now ${words}`);
});
