import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { openHarness, running } from "../../support/gate.ts";

const POLICY =
  'version = 1\nextends = "standard"\n[[rule]]\nid = "vault"\neffect = "deny"\nresources = ["./vault/**"]\n';

async function withWorktree(policy = POLICY) {
  const harness = await openHarness({ "src/a.ts": "", "vault/b.ts": "", "../plain/a.ts": "" }, policy);
  const { machine } = harness;
  machine.git("add", "-A");
  machine.git("commit", "-qm", "First");
  machine.git("worktree", "add", "-q", "../other");
  machine.write({ "../other/.env": "KEY=1" });
  return { machine, decide: async (command) => (await harness.submit(running(command))).decision.decision };
}

test("another worktree is open as the workspace is, and restricted as it is", async () => {
  const { decide } = await withWorktree();
  const cases = {
    "cat ../other/src/a.ts": "allow",
    "echo x >> ../other/src/a.ts": "allow",
    "git -C ../other status": "allow",
    "cd ../other && npm test": "allow",
    "cat ../other/.env": "deny",
    "cat ../other/vault/b.ts": "deny",
    "echo {} > ../other/.mcp.json": "pending",
    "cat ../plain/a.ts": "pending",
    "cat ../other/src/a.ts ../plain/a.ts": "pending",
  };
  for (const [command, expected] of Object.entries(cases)) expect(await decide(command), command).toBe(expected);
  expect(await decide("echo x > ../other/.git")).not.toBe("allow");
});

test("a folder is no worktree because it says so, or because it once was", async () => {
  const { machine, decide } = await withWorktree();
  machine.write({ "../plain/.git": machine.read("../other/.git") });
  expect(await decide("cat ../plain/a.ts")).toBe("pending");
  rmSync(machine.path("../other/.git"));
  expect(await decide("cat ../other/src/a.ts")).toBe("pending");
});

test("the rule can be switched off", async () => {
  const { decide } = await withWorktree('version = 1\nextends = "standard"\ndisable = ["other-worktrees"]\n');
  expect(await decide("cat ../other/src/a.ts")).toBe("pending");
});
