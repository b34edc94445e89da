// A daemon that is refused a folder which the person and the agent can read.
import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { installedFile } from "../../daemon/base/install.ts";
import { callHook, SETUP, setUp, troubles, withoutSandbox } from "../support/installed.ts";
import { canConfine, runLine } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";

function withhold(machine, folder) {
  const NODE_OPTIONS = `--require ${JSON.stringify(installedFile("test/support/stand-ins/withhold.cjs"))}`;
  return machine.startDaemon([], { NODE_OPTIONS, WITHHELD: machine.path(folder) });
}

test("setup and doctor say why the project is not protected, and its actions are denied", async () => {
  const machine = scratch({ ".env": "KEY=1" });
  await withhold(machine, ".");
  const unprotected = { status: 1, stdout: expect.stringMatching(/may not read.*Full Disk Access.*is not protected/s) };
  expect(machine.shiin(SETUP)).toMatchObject(unprotected);
  expect(troubles(machine.shiin(["doctor", "--json"]))).toMatchObject([
    { status: "problem", message: expect.stringContaining("SHIIN-GEN-0006") },
  ]);
  // Copilot CLI's own answer has no place for the cause.
  expect(machine.shiin(["setup", "--host", "copilot", "--yes"])).toMatchObject(unprotected);
  // With no policy file to fail on, the trusted text would decide on a folder that looks empty.
  rmSync(machine.path(".shiin"), { recursive: true });
  expect(callHook(machine, "grep -r KEY .")).toBe("failure");
});

test("a folder that cannot be listed does not pass for an empty one, and other work goes on", async () => {
  const machine = scratch({ "private/.env": "KEY=made-up", "src/a.js": "" });
  await withhold(machine, "private");
  setUp(machine);
  if (canConfine) expect((await runLine(machine, "grep -r KEY .")).stdout).not.toContain("made-up");
  withoutSandbox(machine);
  const lines = ["grep -r KEY .", "cat private/.e*", "grep -r KEY src"];
  expect(lines.map((line) => callHook(machine, line))).toEqual(["ask", "ask", "allow"]);
});

test("a folder that was never set up is left alone, unless it may be a project's worktree", async () => {
  const machine = scratch({ "../Documents/notes/a.txt": "", "a.txt": "" });
  await withhold(machine, "../Documents");
  setUp(machine);
  machine.git("add", "a.txt");
  machine.git("commit", "-qm", "Start");
  machine.git("worktree", "add", "-q", "../Documents/tree");
  expect(callHook(machine, "pwd", machine.path("../Documents/notes"))).toBe("silence");
  expect(callHook(machine, "pwd", machine.path("../Documents/tree"))).toBe("failure");
});
