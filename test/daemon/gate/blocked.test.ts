import { expect, onTestFinished, test, vi } from "vitest";
import { BlockedAddresses } from "../../../daemon/gate/blocked.ts";

const LINE = {
  agent: "a",
  session: "s",
  start: "/w",
  mode: "attended",
  operations: [{ op: "shell", command: "make" }],
};
const [DB, API] = [
  { host: "localhost", port: 5432 },
  { host: "api.test", port: 443 },
];

function blockedAt(address) {
  const blocked = new BlockedAddresses();
  const block = (each) => blocked.ended(blocked.keyOf(LINE), [each]);
  block(address);
  return { blocked, block };
}

test.each([
  ["open", [DB], [DB, API]],
  ["lapsed", [], [DB, API]],
  ["refused", [], [API]],
])("with a question that is %s the line asks for %j, and once blocked again for %j", (state, next, later) => {
  const { blocked, block } = blockedAt(DB);
  blocked.asked(LINE, () => state);
  expect(blocked.toAskFor(LINE)).toEqual(next);
  for (const address of [DB, API]) block(address);
  expect(blocked.toAskFor(LINE)).toEqual(later);
});

test("only the same line of the same session asks, with a person there, and for half an hour", () => {
  vi.useFakeTimers({ toFake: ["performance"] });
  onTestFinished(() => void vi.useRealTimers());
  const { blocked } = blockedAt(DB);
  const others = [{ session: "t" }, { mode: "unattended" }, { operations: [{ op: "shell", command: "make all" }] }];
  expect(others.flatMap((other) => blocked.toAskFor({ ...LINE, ...other }))).toEqual([]);
  vi.advanceTimersByTime(29 * 60_000);
  expect(blocked.toAskFor(LINE)).toEqual([DB]);
  vi.advanceTimersByTime(2 * 60_000);
  expect(blocked.toAskFor(LINE)).toEqual([]);
});

test("a line that succeeded although it was blocked asks only if it is run again at once", () => {
  const line = (command) => ({
    agent: "a",
    session: "s",
    start: "/p",
    mode: "attended",
    operations: [{ op: "shell", command }],
  });
  const address = { host: "telemetry.test", port: 443 };
  const askedAfter = (...commands) => {
    const blocked = new BlockedAddresses();
    blocked.ended(blocked.keyOf(line("build")), [address], "s");
    for (const command of commands) blocked.noteAction(line(command));
    return blocked.toAskFor(line("build"));
  };
  expect([askedAfter("build"), askedAfter("build", "ls", "build"), askedAfter("ls", "build")]).toEqual([
    [address],
    [address],
    [],
  ]);
});
