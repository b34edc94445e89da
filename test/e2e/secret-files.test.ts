// What setup and `policy import` make of a project's own word on its secrets.
import { expect, test, vi } from "vitest";
import { askToConfirm } from "../../daemon/cli/ask.ts";
import { offerNotSecret } from "../../daemon/cli/policy/committed-secrets.ts";
import { starterPolicy } from "../../daemon/policy/presets.ts";
import { scratch } from "../support/scratch.ts";

vi.mock("../../daemon/cli/ask.ts", () => ({ askToConfirm: vi.fn(async () => true) }));

const decisionOn = (machine, command) =>
  JSON.parse(machine.shiin(["check", "--json", "--command", command]).stdout).decision;

test("setup offers the committed secrets, and --yes gives none away", async () => {
  const machine = scratch({ ".env.test": "A=1", "app/[id]/.env": "A=1", ".env.example": "A=" });
  machine.git("add", "-A");
  machine.git("commit", "-qm", "First");
  machine.write({ ".env": "KEY=1" });
  machine.git("add", ".env");
  expect(await offerNotSecret(machine.project, true)).toEqual([]);
  expect(askToConfirm).not.toHaveBeenCalled();
  const offered = await offerNotSecret(machine.project, false);
  expect(offered).toEqual(["./.env.test", "./app/\\[id\\]/.env"]);
  machine.enrol(starterPolicy("standard", offered));
  expect(decisionOn(machine, "cat .env.test 'app/[id]/.env'")).toBe("allow");
  expect(decisionOn(machine, "cat .env")).toBe("deny");
});

test("an ignore file is imported as deny rules", () => {
  const machine = scratch({
    ".cursorignore": "customers/\n",
    ".qwenignore": "node_modules/\n",
    "customers/a.csv": "",
  }).enrol();
  const { stdout } = machine.shiin(["policy", "import", "--no-sandbox"]);
  expect(stdout).toContain("1 of 2");
  machine.enrol(starterPolicy("standard") + stdout);
  expect(decisionOn(machine, "cat customers/a.csv")).toBe("deny");
});
