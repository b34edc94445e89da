import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { running, until, writing } from "../../support/gate.ts";
import { openOn, shownOn, withPhone } from "../../support/remote.ts";

/** Text that does not compress. */
const noise = (seed, bytes) => createHash("shake256", { outputLength: bytes }).update(`${seed}`).digest("base64url");

test("a card has the diff of an edit, with controls and reordering characters escaped", async () => {
  const { harness, phone } = await withPhone("", { "held/a": "one\ntwo\n" });
  const edit = { op: "write", path: "held/a", replaced: "one\ntwo", content: "one\n\t2\u202e\x1b\r" };
  await harness.submit({ actionType: "fs.write", operations: [edit] });
  expect((await shownOn(phone)).card).toMatchObject({
    preview: " one\n-two\n+\t2\\u{202e}\\u{1b}\\r",
    isDiff: true,
    effects: expect.arrayContaining([expect.objectContaining({ type: "fs.write", subject: "./held/a", held: true })]),
    reasons: [expect.stringContaining("rule")],
    scopes: [{ text: "fs.write on ./held/a" }, { text: "fs.write on ./held/**" }],
    cut: [],
  });
});

test("a card says when the text to be written was cut before it", async () => {
  const { harness, phone } = await withPhone();
  await harness.submit({
    ...writing(""),
    operations: [{ op: "write", path: "held/a", content: "line\n".repeat(5000) }],
  });
  expect((await shownOn(phone)).card.cut).toEqual(["the end of a long text"]);
});

test("what is too large for ntfy is cut and says so, and a flood arrives as far as it can be listed", async () => {
  const { harness, relay, phone } = await withPhone();
  const files = Array.from({ length: 300 }, (_, n) => `held/x${noise(n, 100)}`);
  await harness.submit(running(`touch ${files.join(" ")}; touch held/the-end`));
  const { card } = await shownOn(phone);
  expect(card.command).toMatch(/^touch held.*characters not shown.*held\/the-end$/s);
  expect([card.cut, card.omitted]).toEqual([
    [expect.stringMatching(/characters of the command/)],
    expect.stringMatching(/more fs.create/),
  ]);

  const write = (n) => ({ ...writing(""), operations: [{ op: "write", path: `held/${n}`, content: noise(n, 1000) }] });
  await Promise.all(Array.from({ length: 24 }, (_, n) => harness.submit(write(n))));
  await until(() => openOn(phone).length === 20 && phone.state.more === 5);
  expect(Math.max(...relay.cache.map(({ message }) => message.length))).toBeLessThan(4096);
});
