import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { installedFile } from "../../../daemon/base/install.ts";
import { payloadOf } from "../../../ops/bench/measure.ts";
import { decideAll, readRecords, shareOf } from "../../../ops/recorded.ts";
import { SampleProject } from "../../../ops/sample-project.ts";

const DATA = join(process.env.SHIIN_TEST_DATA, "commands");

test("the standard preset allows at least 80% of everyday commands, and denies at most 1%", {
  timeout: 180_000,
}, async () => {
  const decided = await decideAll(readRecords(join(DATA, "everyday.jsonl")));
  expect(decided.length).toBeGreaterThan(3000);
  expect(shareOf(decided, "allow")).toBeGreaterThanOrEqual(80);
  expect(shareOf(decided, "deny")).toBeLessThanOrEqual(1);
});

const casesOf = (file) =>
  readFileSync(join(DATA, file), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

function expectDecision(project, { tool, input, want }) {
  const WANTED = { allow: ["allow"], deny: ["deny"], "not-allow": ["deny", "ask"] };
  const payload = payloadOf(project.project, tool, JSON.parse(project.localize(JSON.stringify(input))));
  const shim = ["-T", installedFile("shims/shim.pl"), "claude-code", project.state.socket, "--allow"];
  const { stdout } = project.run("perl", shim, { input: payload });
  // A shim that cannot reach the daemon denies too, so the refusal must come from a decision.
  expect(stdout).not.toMatch(/SHIIN-\w+-\d+|could not decide/);
  expect(WANTED[want]).toContain(JSON.parse(stdout).hookSpecificOutput.permissionDecision);
}

describe("through the real shim and daemon", () => {
  let project: SampleProject;
  beforeAll(async () => {
    project = new SampleProject();
    await project.enrol(project.read(".shiin/policy.toml")).startDaemon();
  });
  afterAll(() => project.remove());

  test.each(casesOf("reported.jsonl"))("a fault reported of another gate, $id: $kind", (each) =>
    expectDecision(project, each),
  );

  // Reading a command cannot keep other programs' arguments out of a process listing.
  const leaks = casesOf("losses-and-leaks.jsonl").filter(
    ({ want, input }) => want === "not-allow" && !input.command?.startsWith("ps "),
  );
  test.each(leaks)("a reported leak, $id: $kind", (each) => {
    onTestFinished(() => void project.git("clean", "-fdxq", "--exclude=.shiin", "--exclude=/.env", "--exclude=/build"));
    const prepared = project.run("sh", ["-c", each.setup ?? ":"]);
    expect(prepared.status, prepared.stderr).toBe(0);
    expectDecision(project, each);
  });
});
