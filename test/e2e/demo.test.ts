import { expect, test } from "vitest";
import { INSTALL_DIR } from "../../daemon/base/install.ts";
import { canConfine } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";

test("the demo's decisions are those that its headings promise, and it leaves the home folder alone", () => {
  const machine = scratch();
  const before = machine.run("find", [machine.home]).stdout;
  const ran = machine.run(process.execPath, ["--import", "tsx", "ops/demo.ts"], { cwd: INSTALL_DIR });
  expect(ran).toMatchObject({ status: 0, stderr: "" });
  expect(ran.stdout.match(/(?<=^ {2})(allow|pending|deny)(?= {2})/gm).join(" ")).toBe(
    "allow allow allow pending pending deny deny deny",
  );
  expect(ran.stdout).toMatch(
    canConfine
      ? /written inside\n.*API_KEY=\n.*No such file.*Read-only file system.*blocked the connection.*shiin allow/s
      : /Skipped: running commands in the sandbox\. \S/,
  );
  expect(ran.stdout).not.toContain("not-a-real-key");
  expect(ran.stdout).toContain("chain verified");
  expect(machine.run("find", [machine.home]).stdout).toBe(before);
  const [, pid] = /started as process (\d+)/.exec(ran.stdout);
  expect(machine.run("ps", ["-o", "args=", "-p", pid]).stdout).not.toContain("shiind");
});
