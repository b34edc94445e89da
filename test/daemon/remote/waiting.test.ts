import { describe, expect, test } from "vitest";
import { findHold } from "../../../daemon/store/holds.ts";
import { enrolled, runShiin } from "../../support/cli.ts";
import { policyText } from "../../support/engine.ts";
import { openHarness, RULES, until, writing } from "../../support/gate.ts";
import { StandInRelay } from "../../support/relay.ts";
import { openOn, pairPhone, remoteHarness, sayAndWait, shownOn, withPhone } from "../../support/remote.ts";

const WAITING = writing("held/a", { waitMs: 60_000 });
const PROMPTING = { ...WAITING, hold: "host-prompt", callId: "call-1" };
const ONCE = { resolution: "allow_once" };
const SOON = "[remote]\naway_after_seconds = 0.3\n";

const waitedOn = (phone) => shownOn(phone, ({ open }) => open.waiting);
const secondsLeft = ({ expires_at }) => (Date.parse(expires_at) - Date.now()) / 1000;

test("where the host has no prompt, the agent waits for the phone and carries on", async () => {
  const { harness, phone } = await withPhone();
  const decided = harness.submit(WAITING);
  await phone.answer(await waitedOn(phone), ONCE);
  expect((await decided).decision.reason).toBe("allow.grant");

  const denied = harness.submit(writing("held/b", { waitMs: 60_000 }));
  const request = await shownOn(phone, ({ card }) => card.summary.includes("held/b"));
  await phone.answer(request, { resolution: "deny", reason: " Use notes/ 🙂 " });
  expect((await denied).decision.message).toBe("The person refused this action, and said: Use notes/ 🙂");
});

test("a host's own prompt asks first, unless the person is away. Coming back hands the wait to that prompt", async () => {
  const { harness, phone } = await withPhone();
  expect((await harness.submit(PROMPTING)).decision).toMatchObject({ decision: "pending", approval: null });

  await sayAndWait(phone, { kind: "away", away: true });
  const decided = harness.submit(PROMPTING);
  const request = await waitedOn(phone);
  expect((await runShiin(harness.machine, "remote", "back")).status).toBe(0);
  await harness.remote.refresh();
  expect((await decided).decision).toMatchObject({ decision: "pending", approval: null });
  await until(() => request.ended?.state === "withdrawn" && !phone.state.away);
});

test("an attached terminal is asked first, and the phone only if it does not answer", async () => {
  const { harness, relay, phone } = await withPhone();
  const terminal = await harness.attach();
  const sent = relay.cache.length;
  const first = harness.submit(WAITING);
  await harness.answer((await terminal.next()).approval.ticket);
  await first;

  harness.machine.write({ "../.shiin/config.toml": SOON });
  const second = harness.submit(writing("held/b", { waitMs: 60_000 }));
  const { ticket } = (await terminal.next()).approval;
  expect(relay.cache).toHaveLength(sent);
  const request = await waitedOn(phone);
  expect([...phone.requests.keys()]).toEqual([ticket]);
  await harness.answer(ticket, "deny");
  await second;
  expect(await until(() => request.ended)).toEqual({ ticket, state: "deny", here: false });
});

test("a request outlives the wait for as long as the setting says, and a late answer lets the retry through", async () => {
  const { harness, phone } = await withPhone("[remote]\nrequest_seconds = 7200\n");
  await sayAndWait(phone, { kind: "away", away: true });
  const ticket = await harness.ticket({ ...PROMPTING, waitMs: 50 });
  expect(secondsLeft(findHold(harness.store, ticket))).toBeCloseTo(7200, -2);
  const request = await shownOn(phone, ({ open }) => !open.waiting);
  await phone.answer(request, ONCE);
  await until(() => request.ended);
  expect(secondsLeft((await harness.operator()).grants()[0].grant)).toBeCloseTo(7200, -2);
  expect(await harness.reason(PROMPTING)).toBe("allow.grant");
});

test("a request is still answerable after the daemon restarts, even by an answer sent while it was down", async () => {
  const { harness, phone } = await withPhone();
  await sayAndWait(phone, { kind: "away", away: true });
  const action = { ...PROMPTING, operations: [{ op: "write", path: "held/a", content: "the text" }] };
  const decided = harness.submit(action);
  const request = await waitedOn(phone);
  harness.stop();
  expect((await decided).decision.approval.ticket).toBe(request.card.ticket);
  await harness.start();
  await until(() => !request.open.waiting);
  expect(request.card.preview).toBe("the text");

  harness.stop();
  await phone.answer(request, ONCE);
  await harness.start();
  await until(() => request.ended?.here);
  expect(await harness.reason(action)).toBe("allow.grant");
});

describe("another project's actions neither wait for nor reach", () => {
  async function otherProject({ machine }) {
    const other = Object.assign(Object.create(Object.getPrototypeOf(machine)), machine, {
      project: machine.path("../other"),
    });
    await enrolled(other, policyText(RULES));
    return { ...WAITING, start: other.project };
  }

  test("a terminal that is attached for one project", async () => {
    const harness = await openHarness();
    const elsewhere = await otherProject(harness);
    const updates = [];
    (await harness.operator()).attach((update) => updates.push(update), harness.machine.project);
    expect(await harness.reason(elsewhere)).toBe("pending.grantable");
    expect(updates).toEqual([]);
    const decided = harness.reason(WAITING);
    await harness.answer((await until(() => updates.find(({ request }) => request?.waiting))).ticket);
    expect(await decided).toBe("allow.grant");
  });

  test("a device that is paired for one project", async () => {
    const [harness, relay] = await Promise.all([remoteHarness(), StandInRelay.start()]);
    const elsewhere = await otherProject(harness);
    const phone = await pairPhone(harness, relay.url, { here: true });
    await sayAndWait(phone, { kind: "away", away: true });
    expect(await harness.reason(elsewhere)).toBe("pending.grantable");
    await sayAndWait(phone, { kind: "sync" });
    expect([phone.state.project, phone.state.open]).toEqual(["project", []]);
    const decided = harness.reason(WAITING);
    await phone.answer(await waitedOn(phone), ONCE);
    expect(await decided).toBe("allow.grant");
  });
});

describe("a host's prompt that nobody answers", () => {
  const ASKED = { agent: "agent", session: "s", host: { name: "test" } };

  async function prompting(config = SOON) {
    const { harness, phone } = await withPhone(config);
    await harness.startTask({ limits: { files_written: 1 } });
    await harness.submit(PROMPTING);
    const access = harness.approvals.accessFor({ signal: new AbortController().signal, keepAlive() {} });
    const answered = access.answerPrompt({ ...ASKED, start: harness.machine.project }, 60_000);
    return { harness, phone, answered };
  }

  test("goes to the phone, whose yes counts once", async () => {
    const { harness, phone, answered } = await prompting();
    await phone.answer(await waitedOn(phone), ONCE);
    expect(await answered).toMatchObject({ kind: "allow" });
    await harness.finish(PROMPTING);
    expect([(await harness.operator()).grants(), harness.spent().files_written]).toEqual([[], 1]);
  });

  test("is denied with the phone's reason", async () => {
    const { phone, answered } = await prompting();
    await phone.answer(await waitedOn(phone), { resolution: "deny", reason: "No" });
    expect((await answered).decision.message).toMatch(/said: No$/);
  });

  test("leaves the phone once the terminal has answered after all", async () => {
    const { harness, phone, answered } = await prompting();
    await waitedOn(phone);
    await harness.finish(PROMPTING);
    expect(await answered).toBeUndefined();
    await until(() => openOn(phone).length === 0);
  });

  test("is not allowed by a yes to an action that has changed since", async () => {
    const { harness, phone, answered } = await prompting("[remote]\naway_after_seconds = 60\n");
    await harness.trust(policyText([...RULES, { effect: "deny", resources: ["./other"] }]));
    await sayAndWait(phone, { kind: "away", away: true });
    await phone.answer(await waitedOn(phone), ONCE);
    expect(await answered).toBeUndefined();
  });
});
