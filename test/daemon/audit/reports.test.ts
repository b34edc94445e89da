import { writeFileSync } from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { GENESIS, link } from "../../../daemon/audit/chain.ts";
import { decisionEvent, requestEvent, transitionEvent } from "../../../daemon/audit/events.ts";
import { readDecisions } from "../../../daemon/audit/read.ts";
import { redactEffect, surroundingsOf } from "../../../daemon/audit/redact.ts";
import { describeStep } from "../../../daemon/cli/evidence/describe.ts";
import { parseTime } from "../../../daemon/cli/evidence/time.ts";
import { findLast, groupsFrom } from "../../../daemon/reports/select.ts";
import { sumOf, tally } from "../../../daemon/reports/stats.ts";
import { entry } from "../../support/entries.ts";
import { scratch } from "../../support/scratch.ts";

const day = (number) => new Date(Date.UTC(2026, 0, number));

/** One decision a day from January 1, in events 1-2, 3-4, 5-7 and 8-9. */
function written() {
  const log = scratch().path("audit.jsonl");
  let [head, text] = [GENESIS, ""];
  const history = [
    ["allow", {}],
    ["deny", { agent: { id: "codex", assurance: "asserted" } }],
    ["pending", { task: "fix-login" }],
    ["allow", { session: "other" }],
  ];
  for (const [index, [decision, fields]] of history.entries()) {
    const made = entry({ decision });
    const held =
      decision === "pending" ? [{ kind: "approval.requested", requestId: made.request.id, details: {} }] : [];
    vi.setSystemTime(day(index + 1));
    const linked = link(head, [
      requestEvent({ ...made.request, ...fields }),
      decisionEvent(made),
      ...held.map(transitionEvent),
    ]);
    [head, text] = [linked.head, text + linked.text];
  }
  vi.useRealTimers();
  writeFileSync(log, text);
  return log;
}

test.each([
  [3, {}, [7, 8, 9]],
  [0, {}, []],
  [20, { agent: "codex" }, [3, 4]],
  [20, { session: "other" }, [8, 9]],
  [20, { task: "fix" }, [5, 6, 7]],
  [20, { decision: ["deny", "pending"] }, [3, 4, 5, 6, 7]],
  [3, { decision: ["allow"] }, [2, 8, 9]],
  [20, { since: day(3) }, [5, 6, 7, 8, 9]],
  [20, { since: day(2), until: day(3) }, [3, 4, 5, 6, 7]],
  [20, { since: day(9) }, []],
  [20, { agent: "codex", decision: ["allow"] }, []],
])("the last %i events that pass %j", (count, filter, expected) => {
  const log = written();
  expect([...groupsFrom(log, findLast(log, count, filter), filter)].flat().map(({ seq }) => seq)).toEqual(expected);
});

test.each([
  ["approval.requested", { ticket: "t-1", channel: "host-prompt" }, "t-1 waits at the host's own prompt"],
  ["approval.resolved", { ticket: "t-1", resolution: "allow_once", state: "allow_once" }, "t-1 was approved once"],
  ["approval.resolved", { ticket: "t-1", resolution: "deny", state: "revoked" }, "t-1 ended as deny (revoked)"],
  [
    "grant.created",
    { grant: "g-1", expires_at: day(2).toISOString() },
    "g-1 allows that action once, until 2026-01-02T00:00:00Z",
  ],
  ["grant.used", { grant: "g-1", spent: true }, "g-1 was spent"],
  ["grant.revoked", { grant: "g-1", cause: "panic" }, "g-1 ended (panic)"],
  ["task.started", { task: "a", description: "Fix\nit" }, "a: Fix\\nit"],
  [
    "task.ended",
    { task: "a", files_written: 2, files_deleted: 0, commands: 5 },
    "a: 2 written, 0 deleted, 5 command(s)",
  ],
])("%s %j in words", (kind, details, words) => {
  expect(describeStep(transitionEvent({ kind, details }))).toBe(words);
});

test("a tally counts from its start, in at most ten periods", () => {
  const counted = tally(readDecisions(written(), day(2)), day(2), ({ decision }) => [decision.reason, "a"]);
  expect(counted).toMatchObject({ decisions: 3, allow: 1, pending: 1, deny: 1, period_hours: 6 });
  expect(counted.periods.map(sumOf)).toEqual([1, 0, 0, 0, 1, 0, 0, 0, 1]);
  expect(counted.causes.map(({ cause }) => cause)).toEqual(["pending.policy", "deny.policy"]);
});

test.each([
  ["command", "git push origin main", { program: "git", subcommand: "push" }],
  ["command", "npm run build", { program: "npm", subcommand: "run build" }],
  ["command", "git commit -m fix", { program: "git", subcommand: "commit" }],
  ["command", "python -m pytest -x", { program: "python", subcommand: "-m pytest" }],
  ["command", "echo push", { program: "echo" }],
  ["command", "KEY=1 make", {}],
  ["command", "hunter2", {}],
  ["url", "https://me:pw@example.com:8443/a?b", { host: "example.com" }],
  ["path", "/work/app/src/utf8Decoder2.test.ts", { value: "/work/app/src/utf8Decoder2.test.ts" }],
  ["path", "/work/app/file?token=a", { value: "/work/app/file?…" }],
  ["path", "/work/app/me:pw@host", { value: "/work/app/me:…@host" }],
  ["command", "abc", {}],
  ["host", "def", {}],
  ["path", "/work/app/Def/a", { value: "/work/app/…/a" }],
  ["path", "/work/app/server.pem", { value: "/work/app/server.pem" }],
  ["path", "/work/app/server/ghi", { value: "/work/app/server/ghi" }],
  ["sql", "DROP TABLE a", {}],
])("of the %s %s, the log keeps %j", (kind, value, kept) => {
  const around = surroundingsOf("/work/app", "PASSWORD=abc x --api-token 'Def' --key server.pem key ghi");
  const { value_digest, ...logged } = redactEffect({ kind, value, confidence: "exact" }, "a.b", around);
  expect(logged).toEqual({ kind, action_type: "a.b", confidence: "exact", ...kept });
  expect(value_digest === undefined).toBe(kept.value === value);
});

describe("a time", () => {
  test.each([
    ["2026-10-12", "2026-10-12T00:00:00.000Z"],
    ["2026-10-12 13:30", "2026-10-12T13:30:00.000Z"],
    ["2026-10-12T13:30:05+02:00", "2026-10-12T11:30:05.000Z"],
    ["90m", "2026-01-09T22:30:00.000Z"],
    ["1w", "2026-01-03T00:00:00.000Z"],
    ["999999w", "1970-01-01T00:00:00.000Z"],
  ])("%s is %s", (text, time) => {
    vi.setSystemTime(day(10));
    const parsed = parseTime(text);
    vi.useRealTimers();
    expect(parsed.toISOString()).toBe(time);
  });

  test.each(["", "7", "-1d", "yesterday", "2026-02-30", "2026-13-01", "2026-10-12T25:00"])("%j is refused", (text) => {
    expect(() => parseTime(text)).toThrow("Give an age");
  });
});
