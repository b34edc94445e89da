// Lines that are slow, large or read in two ways, through the installed hook.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Scratch } from "../../ops/scratch.ts";
import { callHook, setUp, withoutSandbox } from "../support/installed.ts";

const PATIENTLY = { timeout: 60_000 };
const LOOPS = "for a in {1..100}; do for b in {1..100}; do for c in {1..100}; do :; done; done; done";
const OVERWRITE = "echo {} > ~/.claude/settings.json";

const machine = new Scratch({ ".env": "KEY=1\n", "a.txt": "a\n" });
beforeAll(() => setUp(withoutSandbox(machine)), PATIENTLY.timeout);
afterAll(() => machine.remove());

test("slow loops do not weaken a built-in deny, here or in a folder that was never set up", PATIENTLY, () => {
  const elsewhere = join(machine.home, "elsewhere");
  mkdirSync(elsewhere);
  expect(callHook(machine, `${LOOPS}; ${OVERWRITE}`)).toBe("deny");
  expect(callHook(machine, `${LOOPS}; ${OVERWRITE}`, elsewhere)).toBe("deny");
  expect(callHook(machine, LOOPS)).toBe("ask");
});

test("a value that doubles is held, and hides no later command", PATIENTLY, () => {
  const doubling = `a=xxxxxxxx; ${"a=$a$a; ".repeat(40)}`;
  expect(callHook(machine, doubling)).toBe("ask");
  expect(callHook(machine, `${doubling} cat .env`)).toBe("deny");
});

test("an option after an operand is judged in BSD's order too", PATIENTLY, () => {
  expect(callHook(machine, "head a.txt -n .env")).toBe("deny");
  expect(callHook(machine, "touch a.txt -t .claude/settings.json")).toBe("deny");
  expect(callHook(machine, "head a.txt -n 5")).toBe("allow");
});

test("the log names zip's archive, and not its password", PATIENTLY, () => {
  callHook(machine, "zip -P swordfish packed.zip a.txt");
  const { stdout } = machine.shiin(["log", "--json"]);
  expect(stdout).toContain("packed.zip");
  expect(stdout).not.toContain("swordfish");
});
