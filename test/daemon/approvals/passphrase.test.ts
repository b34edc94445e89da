import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { checkPassphrase, hasPassphrase, setPassphrase } from "../../../daemon/operator/passphrase.ts";
import { openSession } from "../../../daemon/operator/session.ts";
import { stopClocks } from "../../support/clock.ts";
import { openOffice } from "../../support/desk.ts";

const PASSPHRASE = "correct horse \u00e9";

async function choose(office, passphrase, replacing) {
  await office.make(await setPassphrase(office.machine.project, passphrase, replacing));
}

async function locked() {
  const office = await openOffice();
  await choose(office, PASSPHRASE);
  const attempt = (guess, connection = new AbortController().signal) =>
    openSession(office, guess, connection).then(
      () => "open",
      (error) => (error.message.includes("not tried") ? error.remedy : "wrong"),
    );
  return { office, attempt };
}

describe("the passphrase", () => {
  test("is kept only as a hash, and opens however its accents are encoded", async () => {
    const { office, attempt } = await locked();
    expect(await attempt(PASSPHRASE.normalize("NFD"))).toBe("open");
    const { dir } = office.machine.state;
    const files = readdirSync(dir).filter((name) => name.startsWith("state.db"));
    expect(Buffer.concat(files.map((name) => readFileSync(join(dir, name)))).includes("correct horse")).toBe(false);
  });

  test("slows wrong guesses: sent together, across restarts, and even when the next one is right", async () => {
    const clocks = stopClocks();
    const { office, attempt } = await locked();
    const guesses = await Promise.all(Array.from({ length: 20 }, (_, n) => attempt(`guess ${n}`)));
    expect(guesses).toEqual([...Array(3).fill("wrong"), ...Array(17).fill("Try again in 2 seconds.")]);
    clocks.pass(2);
    expect(await attempt("another")).toBe("wrong");
    await office.restart();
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
    const { office, attempt } = await locked();
    const approver = new AbortController().signal;
    await attempt(PASSPHRASE, approver);
    const current = await checkPassphrase(office.store, PASSPHRASE);
    for (const guess of ["a", "b", "c"]) await attempt(guess);
    expect(await attempt(PASSPHRASE, approver)).toBe("open");

    await expect(choose(office, "a new passphrase")).rejects.toThrow("needs the current one");
    await choose(office, "a new passphrase", { current });
    expect(await attempt(PASSPHRASE, approver)).toBe("wrong");
  });

  test("is cleared by `shiin reset`", async () => {
    const { office } = await locked();
    expect(office.machine.shiin(["reset", "--yes"]).status).toBe(0);
    expect(hasPassphrase(office.store)).toBe(false);
  });
});
