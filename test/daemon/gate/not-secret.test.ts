// The ways past a secret's name: the policy's `not_secret`, and a new env file made from its template.
import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { openHarness, running, writing } from "../../support/gate.ts";

const FILES = {
  ".env": "KEY=1",
  ".env.test": "KEY=2",
  ".env.example": "KEY=",
  "dev.pfx": "x",
  "web/.env.test": "KEY=3",
};
const policy = (line = "") => `version = 1\nextends = "standard"\n${line}\n`;
const DECLARED = policy('not_secret = ["./.env.test", "./dev.pfx"]');
const decisions = (harness, commands) =>
  Promise.all(commands.map(async (command) => (await harness.submit(running(command))).decision.decision));

test("one line opens a file to the rule and the signal alike, and no other file", async () => {
  const harness = await openHarness(FILES, DECLARED);
  const commands = [
    "cat .env.test",
    "cat dev.pfx",
    "echo A=1 >> .env.test",
    "cat .env",
    "cat web/.env.test",
    "cp .env .env.test",
  ];
  expect(await decisions(harness, commands)).toEqual(["allow", "allow", "allow", "deny", "deny", "deny"]);
});

test("a link in the declared file's place does not open its target", async () => {
  const harness = await openHarness({ ".env": "KEY=1" }, DECLARED);
  symlinkSync(".env", harness.machine.path(".env.test"));
  expect(await decisions(harness, ["cat .env.test"])).toEqual(["deny"]);
});

test("a project cannot open what the user's policy guards, and a deny rule of its own still counts", async () => {
  const guarded = await openHarness(
    { ...FILES, "../.shiin/policy.toml": 'version = 1\n[risk]\nsecret_path = "deny"\n' },
    DECLARED,
  );
  const ruled = await openHarness(
    FILES,
    `${DECLARED}[[rule]]\nid = "own"\neffect = "deny"\nresources = ["./.env.test"]\n`,
  );
  for (const harness of [guarded, ruled]) expect(await decisions(harness, ["cat .env.test"])).toEqual(["deny"]);
});

test("a new env file may be made from its template, and from nothing else", async () => {
  const harness = await openHarness(FILES, policy());
  const allowed = [
    "cp .env.example .env.local",
    "cp .env.example web/.env",
    "[ -f web/.env ] || cp .env.example web/.env",
  ];
  const denied = [
    "cp .env.example .env",
    "cp .env.test .env.local",
    "cp .env.example .env.local; cat .env.local",
    "cp .env.example ~/.env",
  ];
  expect(await decisions(harness, allowed)).toEqual(allowed.map(() => "allow"));
  expect(await decisions(harness, denied)).toEqual(denied.map(() => "deny"));
  const written = async (content) =>
    (await harness.submit(writing("", { operations: [{ op: "write", path: ".env.local", content }] }))).decision;
  expect((await written("# Mine\r\nKEY=local\r\n")).decision).toBe("allow");
  for (const content of [undefined, "KEY=1\nOTHER=1\n"])
    expect(await written(content)).toMatchObject({ decision: "deny", message: expect.stringContaining("template") });
});
