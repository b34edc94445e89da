import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { checkPassphrase, hasPassphrase, setPassphrase } from "../../../daemon/operator/passphrase.ts";
import { openSession } from "../../../daemon/operator/session.ts";
import { stopClocks } from "../../support/clock.ts";
import { openHarness } from "../../support/gate.ts";

const PASSPHRASE = "correct horse \u00e9";

async function choose(harness, passphrase, replacing) {
  await harness.make(await setPassphrase(harness.machine.project, passphrase, replacing));
}

async function locked() {
  const harness = await openHarness();
  await choose(harness, PASSPHRASE);
  const attempt = (guess, connection = new AbortController().signal) =>
    openSession(harness, guess, connection).then(
      () => "open",
      (error) => (error.message.includes("not tried") ? error.remedy : "wrong"),
    );
  return { harness, attempt };
}

describe("the passphrase", () => {
  test("is kept only as a hash, and opens however its accents are encoded", async () => {
    const { harness, attempt } = await locked();
    expect(await attempt(PASSPHRASE.normalize("NFD"))).toBe("open");
    const { dir } = harness.machine.state;
    const files = readdirSync(dir).filter((name) => name.startsWith("state.db"));
    expect(Buffer.concat(files.map((name) => readFileSync(join(dir, name)))).includes("correct horse")).toBe(false);
  });

  test("slows wrong guesses: sent together, across restarts, and even when the next one is right", async () => {
    const clocks = stopClocks();
    const { harness, attempt } = await locked();
    const guesses = await Promise.all(Array.from({ length: 20 }, (_, n) => attempt(`guess ${n}`)));
    expect(guesses).toEqual([...Array(3).fill("wrong"), ...Array(17).fill("Try again in 2 seconds.")]);
    clocks.pass(2);
    expect(await attempt("another")).toBe("wrong");
    await harness.restart();
    expect(await attempt(PASSPHRASE)).toBe("Try again in 4 seconds.");
    clocks.pass(4);
    expect([await attempt(PASSPHRASE), await attempt("slip"), await attempt(PASSPHRASE)]).toEqual([
      "open",
      "wrong",
      "open",
    ]);
  });

  test("does not lock out an approver who is already in, until it is changed", async () => {
    stopClocks();
    const { harness, attempt } = await locked();
    const approver = new AbortController().signal;
    await attempt(PASSPHRASE, approver);
    const current = await checkPassphrase(harness.store, PASSPHRASE);
    for (const guess of ["a", "b", "c"]) await attempt(guess);
    expect(await attempt(PASSPHRASE, approver)).toBe("open");

    await expect(choose(harness, "a new passphrase")).rejects.toThrow("needs the current one");
    await choose(harness, "a new passphrase", { current });
    expect(await attempt(PASSPHRASE, approver)).toBe("wrong");
  });

  test("is cleared by `shiin reset`", async () => {
    const { harness } = await locked();
    expect(harness.machine.shiin(["reset", "--yes"]).status).toBe(0);
    expect(hasPassphrase(harness.store)).toBe(false);
  });
});
