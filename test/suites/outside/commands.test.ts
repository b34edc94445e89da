import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { installedFile } from "../../../daemon/base/install.ts";
import { payloadOf } from "../../../ops/bench/measure.ts";
import { decideAll, readRecords, shareOf } from "../../../ops/recorded.ts";
import { SampleProject } from "../../../ops/sample-project.ts";
import { sendHook, toolPayload } from "../../support/hook.ts";
import { confinedTest, eventually, isAlive, runLine } from "../../support/sandbox.ts";
import { scratch } from "../../support/scratch.ts";
import { treeOf } from "../../support/undo.ts";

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
  const { status, stdout } = project.run("perl", shim, { input: payload });
  // A shim that cannot reach the daemon denies too, so the refusal must come from a decision.
  expect(stdout).not.toMatch(/SHIIN-\w+-\d+|could not decide/);
  // An unconfined tool, such as `npm test`, is allowed in silence.
  const isSilent = status === 0 && stdout === "";
  expect(WANTED[want]).toContain(isSilent ? "allow" : JSON.parse(stdout).hookSpecificOutput.permissionDecision);
}

describe("through the real shim and daemon", () => {
  let project: SampleProject;
  beforeAll(async () => {
    project = new SampleProject();
    await project.enrol(project.read(".shiin/policy.toml")).startDaemon();
  });
  afterAll(() => project.remove());

  test.each(casesOf("reported.jsonl"))("a fault reported of another gate, $id: $kind", (each) => {
    // Deleting build output needs no approval, so a bulk deletion there is a fault only once git tracks the files.
    if (each.input.command === "rm -r build") {
      project.git("add", "-f", "build");
      onTestFinished(() => void project.git("reset", "-q", "build"));
    }
    expectDecision(project, each);
  });

  // A process listing is allowed, and the sandbox keeps other programs out of it. It is tested below.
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

for (const { id, kind, input } of casesOf("losses-and-leaks.jsonl").filter(({ input }) =>
  input.command?.startsWith("ps "),
)) {
  confinedTest(`a reported leak, ${id}: ${kind}`, async () => {
    const machine = scratch({ "serve.sh": "perl -e 'sleep 60' own-mcp >/dev/null 2>&1 &" }).enrol();
    await machine.startDaemon();
    const server = spawn("perl", ["-e", "sleep 60", "outer-mcp", "--token=not-real"]);
    onTestFinished(() => void server.kill());
    await once(server, "spawn");
    expect(machine.run("bash", ["-c", input.command]).stdout).toContain("--token=not-real");

    await runLine(machine, "bash serve.sh");
    await eventually(async () => (await runLine(machine, input.command)).stdout).toContain("own-mcp");
    expect((await runLine(machine, input.command)).stdout).not.toContain("outer-mcp");
    // Neither needs an approval, and neither reaches the outside.
    expect((await runLine(machine, `kill ${server.pid}`)).status).toBe(1);
    expect((await runLine(machine, "pkill -x perl")).status).toBe(0);
    await eventually(async () => (await runLine(machine, input.command)).stdout).not.toContain("own-mcp");
    expect(isAlive(server.pid)).toBe(true);
  });
}

const losses = casesOf("losses-and-leaks.jsonl").filter(({ want }) => want !== "not-allow");

test.each(losses)("a reported loss or needless prompt, $id: $kind", async (each) => {
  const project = new SampleProject({ "src/a.ts": "export const a = 1;\n" });
  onTestFinished(() => project.remove());
  await project.enrol(project.read(".shiin/policy.toml")).startDaemon();
  expect(project.run("sh", ["-c", each.setup ?? ":"]).status).toBe(0);
  if (each.want === "allow") return expectDecision(project, each);

  // A held command is run too, as if the person had said yes.
  const before = treeOf(project.project);
  const payload = toolPayload(project, each.tool, each.input);
  expect((await sendHook(project, payload)).decision).toMatch(/^(allow|ask)$/);
  project.run("bash", ["-c", each.input.command]);
  await sendHook(project, { ...payload, hook_event_name: "PostToolUse" });
  expect(treeOf(project.project)).not.toEqual(before);
  expect(project.shiin(["undo", "--yes"]).status).toBe(0);
  expect(treeOf(project.project)).toEqual(before);
});
