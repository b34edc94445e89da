import { expect, test } from "vitest";
import { Board, SETTLE_MS } from "../../../../daemon/cli/approvals/board.ts";
import { pendingOf } from "../../../support/pending.ts";

const scopeOf = (resource) => ({ agent: "agent", workspace: "/w", action_types: ["fs.write"], resource });
const SCOPES = { similar: scopeOf("./notes/a"), wider: scopeOf("./notes/**") };

/** A board that shows these requests, and a person who reads before each key unless told to `rush`. */
function showing(requests, size = { columns: 80, rows: 24 }) {
  const board = new Board(() => size);
  let now = 10_000;
  const open = (request) => board.update({ ticket: request.approval.ticket, state: "open", request }, now);
  for (const request of requests) open(request);
  const after = (ms) => (key) => {
    now += ms;
    return board.press(key, now, key.length === 1 ? key : "");
  };
  return {
    open,
    showRules: (ticket, lines, isOffer = true) => board.showRules(ticket, lines, isOffer, now),
    end: (ticket, state) => board.update({ ticket, state }, now),
    press: after(SETTLE_MS),
    rush: after(100),
    screen: () => board.lines(now + SETTLE_MS).join("\n"),
  };
}

test.each([
  [["y"], { resolution: "allow_once" }],
  [["n"], { resolution: "deny" }],
  [["s"], { resolution: "allow_always", scope: SCOPES.similar, ttl_seconds: 1800 }],
  [["t", "w", "s"], { resolution: "allow_always", scope: SCOPES.wider, ttl_seconds: 7200 }],
  [["tab", "y"], { ticket: "b", resolution: "allow_once" }],
  [["w", "tab", "s"], { ticket: "b", resolution: "allow_always", scope: SCOPES.similar, ttl_seconds: 1800 }],
  [["v", "y", "v", "n"], { resolution: "deny" }],
  [["y", "n"], { resolution: "allow_once" }],
  [["r", ..."Say yq!x\x1b", "backspace", "return", "y"], { resolution: "deny", reason: "Say yq!" }],
  [["r", "y", "escape", "n"], { resolution: "deny" }],
])("the keys %j give one answer", (keys, answer) => {
  const { press } = showing([pendingOf("a", SCOPES), pendingOf("b", SCOPES)]);
  expect(keys.map(press).filter(Boolean)).toEqual([{ ticket: "a", ...answer }]);
});

test("typing, or a key held down, answers nothing", () => {
  const { rush, press } = showing([pendingOf("a", SCOPES)]);
  expect([..."yes sorry ", ..."y".repeat(50)].map(rush).filter(Boolean)).toEqual([]);
  expect(press("y")).toMatchObject({ ticket: "a" });
});

test("a reason that is still being typed cannot answer the next request", () => {
  const { press, end } = showing([pendingOf("a"), pendingOf("b")]);
  press("r");
  end("a", "withdrawn");
  expect(["y", "return"].map(press)).toEqual([undefined, { ticket: "a", resolution: "deny", reason: "y" }]);
});

test("always saves only rules that have been on the screen to their end", () => {
  const { press, rush, showRules, screen, end } = showing([pendingOf("a")]);
  expect(["a", "y"].map(press)).toEqual([{ propose: "a" }, undefined]);
  showRules("a", ["No rule is offered."], false);
  expect(["y", "escape", "a"].map(press)).toEqual([undefined, undefined, { propose: "a" }]);
  showRules("a", [...Array(30).fill("rule"), "the last line"]);
  expect([press("y"), press("space"), rush("y")]).toEqual([undefined, undefined, undefined]);
  expect(screen()).toContain("the last line");
  expect(press("y")).toEqual({ save: "a" });
  end("a", "withdrawn");
  expect(screen()).toContain("allowed always");
});

test("sessions are told apart, even where their ids look alike", () => {
  const sessions = ["0199aaaa-1-ffff", "0199aaaa-2-ffff", "0199aaaa-1-ffff"];
  const { press, screen } = showing(sessions.map((session, index) => pendingOf(`t${index}`, { session })));
  const shown = sessions.map(() => [/session .*/.exec(screen())[0], press("tab")][0]);
  expect(shown).toEqual([1, 2, 1].map((number) => `session ${number} (0199..ffff)`));
});

test("a key that was meant for one request cannot land on another", () => {
  const { open, end, press, rush, screen } = showing([pendingOf("first")]);
  press("x");
  expect([open(pendingOf("second")), open(pendingOf("second"))]).toEqual([true, false]);
  expect(screen()).toMatch(/! fs.write +\.\/first/);
  end("first", "withdrawn");
  expect(screen()).toMatch(/! fs.write +\.\/second.*Before: withdrawn +fs.write \.\/first/s);
  expect(rush("y")).toBeUndefined();
});

test.each([
  ["deny", [{ id: "a" }]],
  ["allow_always", [{ id: "a" }]],
  ["allow_once", []],
])("after %s, u takes back %j", (state, revoked) => {
  const { end, press } = showing([pendingOf("a")]);
  end("a", state);
  expect(["u", "u"].map(press).filter(Boolean)).toEqual(revoked);
});

test("what cannot be shown cannot be allowed", () => {
  expect(showing([pendingOf("a")], { columns: 40, rows: 10 }).press("y")).toBeUndefined();
  const { press, screen } = showing([pendingOf("a", { similar: scopeOf(`./${"x".repeat(500)}`) })]);
  expect(press("s")).toBeUndefined();
  expect(screen()).toContain("No narrow scope");
});

test("the whole of a long command can be read", () => {
  const command = Array.from({ length: 5000 }, (_, n) => `echo ${n}`).join("\n");
  const { press, screen } = showing([pendingOf("a", { command })]);
  expect(screen()).toMatch(/echo 0\n.*… 4,9\d\d lines not shown.*echo 4999\n/s);
  const seen = new Set();
  for (const key of ["v", ...Array(300).fill("space")]) {
    press(key);
    for (const [line] of screen().matchAll(/echo \d+/g)) seen.add(line);
  }
  expect(seen.size).toBe(5000);
});

test("the heading warns when the list of effects may be incomplete", () => {
  const whole = pendingOf("a");
  const effects = [...whole.effects, { ...whole.effects[0], kind: "unfinished", value: "out of time" }];
  expect(showing([whole]).screen()).not.toContain("Not fully examined");
  expect(showing([{ ...whole, effects }]).screen()).toContain("Not fully examined");
});
