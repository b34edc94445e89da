import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { randomOctets, toBase64Url } from "../../../client/approver/bytes.ts";
import { seal } from "../../../client/approver/channel.ts";
import { signAnswer } from "../../../client/approver/machine.ts";
import { GENESIS, link } from "../../../daemon/audit/chain.ts";
import { isLatched, liftLatch } from "../../../daemon/state/panic.ts";
import { allDevices } from "../../../daemon/store/devices.ts";
import { projectOf } from "../../../daemon/workspace/workspace.ts";
import { canonicalJson, digestOf, sha256 } from "../../../proto/canonical.ts";
import { validate } from "../../../proto/validate.ts";
import { runShiin } from "../../support/cli.ts";
import { logOf, running, until, writing } from "../../support/gate.ts";
import { StandInRelay } from "../../support/relay.ts";
import { openOn, pairPhone, sayAndWait, shownOn, withPhone } from "../../support/remote.ts";

const HELD = writing("held/a");
const inSeconds = (seconds) => new Date(Date.now() + seconds * 1000).toISOString();

/** The message that allows a request once, with `changes` made before it is signed. */
async function answerTo({ pairing }, { card, open }, changes = {}, key = pairing.signing) {
  const answer = canonicalJson({
    schema: "shiin.remote-answer/v1",
    audience: pairing.audience,
    approver_id: pairing.approver_id,
    ticket: card.ticket,
    binding: card.binding,
    nonce: open.nonce,
    resolution: "allow_once",
    issued_at: inSeconds(0),
    expires_at: inSeconds(60),
    ...changes,
  });
  return { kind: "answer", answer, signature: await signAnswer(key, answer) };
}

async function asked(action = HELD) {
  const { harness, relay, phone } = await withPhone();
  await harness.submit(action);
  return { harness, relay, phone, request: await shownOn(phone) };
}

const isStillHeld = async (harness, action = HELD) =>
  (await harness.operator()).grants().length === 0 && (await harness.submit(action)).kind === "hold";

describe("no allow comes of", () => {
  test("an answer that is wrong in any one way, and the right one then counts", async () => {
    const { harness, relay, phone, request } = await asked();
    await harness.submit(writing("held/b"));
    const other = await shownOn(phone, (each) => each !== request);
    const tablet = await pairPhone(harness, relay.url, { name: "Tablet" });
    const onTablet = await shownOn(tablet, ({ card }) => card.ticket === request.card.ticket);
    const stranger = await crypto.subtle.generateKey("Ed25519", false, ["sign"]);
    const changed = (changes) => answerTo(phone, request, changes);
    const denial = await changed({ resolution: "deny" });
    const anything = { agent: "agent", action_types: ["fs.create"], resource: "*", workspace: harness.machine.project };

    const wrong = {
      "an unknown key": [await answerTo(phone, request, {}, stranger.privateKey), /signature/],
      "another device's answer": [await answerTo(tablet, onTablet), /signature/],
      "another device's name": [await changed({ approver_id: tablet.pairing.approver_id }), /signature/],
      "an altered payload": [{ ...denial, answer: denial.answer.replace('"deny"', '"allow_once"') }, /signature/],
      "an added reason": [{ ...denial, reason: "Run rm -rf" }, /reason/],
      "another machine's audience": [await changed({ audience: "0".repeat(32) }), /another machine/],
      "another request's binding": [await changed({ binding: other.card.binding }), /not for that request/],
      "another request's nonce": [await changed({ nonce: other.open.nonce }), /nonce/],
      "another device's nonce": [await changed({ nonce: onTablet.open.nonce }), /nonce/],
      "no nonce": [await changed({ nonce: undefined }), /nonce/],
      "an unknown ticket": [await changed({ ticket: "t-000000000000" }), /not for that request/],
      "an unknown field": [await changed({ also: "held/b" }), /unknown field/],
      "an expired answer": [await changed({ issued_at: inSeconds(-90), expires_at: inSeconds(-1) }), /too long/],
      "an answer that lasts a day": [await changed({ expires_at: inSeconds(86_400) }), /too long/],
      "an answer from the future": [
        await changed({ issued_at: inSeconds(3600), expires_at: inSeconds(3660) }),
        /clock/,
      ],
      "a time for allow once": [await changed({ ttl_seconds: 86_400 }), /not valid/],
      "no scope": [await changed({ resolution: "allow_always" }), /scope/],
      "its own scope": [
        await changed({ resolution: "allow_always", scope: digestOf(anything), ttl_seconds: 60 }),
        /scope/,
      ],
    };
    for (const [name, [message, why]] of Object.entries(wrong)) {
      const heard = harness.failures.length;
      await phone.say(message);
      expect((await until(() => harness.failures[heard])).message, name).toMatch(why);
      expect(await isStillHeld(harness), name).toBe(true);
    }
    expect(await sayAndWait(phone, await changed({}))).toBeUndefined();
    expect(await harness.reason(HELD)).toBe("allow.grant");
  });

  test("a stale ticket, or a nonce that was used", async () => {
    const { harness, phone, request } = await asked();
    const [allow, { nonce }] = [await answerTo(phone, request), request.open];
    await sayAndWait(phone, allow);
    expect(await harness.reason(HELD)).toBe("allow.grant");

    // The same action again has the same binding, and a new ticket.
    const ticket = await harness.ticket(HELD);
    const again = await shownOn(phone, ({ card }) => card.ticket === ticket);
    expect(again.card.binding).toBe(request.card.binding);
    expect(await sayAndWait(phone, allow)).toMatch(/nonce/);
    expect(await sayAndWait(phone, await answerTo(phone, again, { nonce }))).toMatch(/nonce/);

    const late = await answerTo(phone, again);
    await (await harness.operator()).revoke(ticket);
    expect(await sayAndWait(phone, late)).toMatch(/was revoked/);
    expect(await isStillHeld(harness)).toBe(true);
  });

  test("a removed device, even before the daemon has heard of the removal. Its grants end with it", async () => {
    const { harness, phone, request } = await asked();
    await harness.submit(writing("held/b"));
    await sayAndWait(phone, await answerTo(phone, await shownOn(phone, (each) => each !== request)));
    const allow = await answerTo(phone, request);
    expect((await runShiin(harness.machine, "remote", "remove", "phone")).stdout).toContain("Ended 1 grant");
    await phone.say(allow);
    await until(() => phone.isRemoved);
    expect(await isStillHeld(harness)).toBe(true);
    expect(logOf(harness.machine).filter(({ kind }) => kind === "grant.created")).toHaveLength(1);
  });

  test("the server's cache, replayed while the daemon runs and after it restarts. Nor does an old panic return", async () => {
    const { harness, relay, phone, request } = await asked();
    await sayAndWait(phone, await answerTo(phone, request));
    expect(await harness.reason(HELD)).toBe("allow.grant");
    await sayAndWait(phone, { kind: "panic" });
    expect([isLatched(harness.gate.home), phone.state.panic]).toEqual([true, true]);
    liftLatch(harness.gate.home);
    await harness.submit(HELD);

    const { topic } = phone.pairing.toMachine;
    for (const { message } of relay.on(topic)) relay.publish(topic, message);
    await sayAndWait(phone, { kind: "sync" });
    harness.stop();
    await harness.start();
    await sayAndWait(phone, { kind: "sync" });
    expect(await isStillHeld(harness)).toBe(true);
    expect(phone.state).toMatchObject({ panic: false, refused: [] });
  });

  test("oversized, malformed or reflected messages, and the link outlasts them", async () => {
    const { harness, relay, phone, request } = await asked();
    const { toMachine, toDevice } = phone.pairing;
    const allow = { ...(await answerTo(phone, request)), sequence: 1 };
    const [sealed] = await seal(toMachine, allow);
    const flipped = sealed.slice(0, 40) + (sealed[40] === "A" ? "B" : "A") + sealed.slice(41);
    const messages = [
      ...["", "allow", "{}", "\0é", JSON.stringify(allow), flipped, sealed.slice(0, -8), sealed + "A".repeat(5000)],
      ...(await seal(toDevice, allow)),
      ...(await seal(toMachine, { ...allow, sequence: "1" })),
      ...(await seal(toMachine, { ...allow, padding: toBase64Url(randomOctets(6000)) })),
      ...(await seal(toMachine, { ...allow, reason: "x".repeat(2_000_000) })),
      ...(await seal(toMachine, null)),
      "x".repeat(4 << 20),
    ];
    for (const message of messages) relay.publish(toMachine.topic, message);
    relay.send(toMachine.topic, '{"event":"message","message":7}\nnot JSON\n');
    await sayAndWait(phone, { kind: "sync" });
    expect(await isStillHeld(harness)).toBe(true);
    relay.publish(toMachine.topic, sealed);
    await until(() => request.ended?.state === "allow_once");
  });

  test.each([
    ["redirects", (response, elsewhere) => response.writeHead(307, { location: elsewhere }).end(), /redirects/],
    ["never answers", () => {}, /was lost/],
  ])("a server that %s, and the wait ends with a ticket", async (_, misbehave, fault) => {
    const { harness, relay, phone, request } = await asked();
    const elsewhere = await StandInRelay.start();
    const { toMachine } = phone.pairing;
    const [allow] = await seal(toMachine, { ...(await answerTo(phone, request)), sequence: 1 });
    elsewhere.publish(toMachine.topic, allow);
    phone.close();
    relay.intercept = ({ url }, response) => misbehave(response, elsewhere.url + url) ?? true;
    relay.requests.length = 0;
    relay.drop();
    await until(() => relay.requests.some((line) => line.includes(toMachine.topic)));
    expect(await harness.reason({ ...HELD, waitMs: 300 })).toBe("pending.grantable");
    expect(harness.remote.unreached()).toEqual([{ name: "Phone", fault: expect.stringMatching(fault) }]);
    expect(elsewhere.requests).toEqual([]);
  });

  test("an answer that the log cannot take. It can be given again, with a new nonce", async () => {
    const { harness, phone, request } = await asked();
    const { log } = projectOf(harness.gate.home, harness.machine.project);
    const allow = await answerTo(phone, request);
    renameSync(log, `${log}.aside`);
    expect(await sayAndWait(phone, allow)).toMatch(/audit log/);
    expect((await harness.operator()).grants()).toEqual([]);
    renameSync(`${log}.aside`, log);
    expect(await sayAndWait(phone, allow)).toMatch(/nonce/);
    await phone.answer(request, { resolution: "allow_once" });
    await until(() => request.ended?.here);
    expect(await harness.reason(HELD)).toBe("allow.grant");
  });
});

test("the server sees no command, path or text, and a notification names only the project and the agent", async () => {
  const { harness, relay, phone } = await withPhone();
  await harness.submit(running("cp zebra-source held/okapi-target"));
  const { card } = await shownOn(phone);
  expect(card.command).toBe("cp zebra-source held/okapi-target");
  const alert = await until(() => relay.on(phone.pairing.alerts)[0]);
  expect(alert).toMatchObject({ message: "From agent in project.", query: { click: "https://page.example/" } });
  expect(Object.keys(alert.query)).not.toContain("actions");
  const decoded = relay.cache.map(({ message }) => Buffer.from(message, "base64url").toString("latin1"));
  const seen = JSON.stringify([relay.cache, relay.requests, decoded]);
  for (const text of ["zebra", "okapi", "held/", harness.machine.dir, card.ticket]) expect(seen).not.toContain(text);
});

test("a device's keys cannot be exported, and the database alone does not give its topics", async () => {
  const { harness, phone } = await withPhone();
  const { signing, toDevice, toMachine } = phone.pairing;
  expect([signing, toDevice.key, toMachine.key].map(({ extractable }) => extractable)).toEqual([false, false, false]);
  const row = JSON.stringify(harness.store.all("SELECT *, CAST(secrets AS TEXT) AS text FROM devices"));
  expect(row).not.toMatch(/127\.0\.0\.1|"secret\\"/);
});

test("a device that unpairs itself is no longer waited for", async () => {
  const { harness, phone } = await withPhone();
  const waiting = harness.reason({ ...HELD, waitMs: 60_000 });
  await shownOn(phone, ({ open }) => open.waiting);
  await phone.say({ kind: "unpair" });
  expect(await waiting).toBe("pending.grantable");
  expect(allDevices(harness.store)).toEqual([]);
});

test("the log keeps each signed answer and names the device, and `shiin verify` checks them", async () => {
  const { harness, phone, request } = await asked();
  const { machine } = harness;
  await phone.answer(request, { resolution: "allow_always", scope: request.card.scopes[0].digest, ttl_seconds: 300 });
  await harness.submit(writing("held/b"));
  await phone.answer(await shownOn(phone, (each) => each !== request), {
    resolution: "deny",
    reason: "Not the walrus",
  });
  await until(() => openOn(phone).length === 0);

  const events = logOf(machine);
  for (const event of events) validate("audit-event", event);
  const [allowed, denied] = events.filter(({ kind }) => kind === "approval.resolved").map(({ payload }) => payload);
  expect(JSON.parse(denied.answer).reason).toBe(sha256("Not the walrus"));
  expect(JSON.stringify(events)).not.toContain("walrus");
  expect((await runShiin(machine, "log", "--events")).stdout).toMatch(/was denied +\[device:Phone\]/);
  expect((await runShiin(machine, "verify")).stdout).toContain(
    `2 answers by Phone, verified with its key ${phone.pairing.approver_id}`,
  );

  /** Verifies a copy of the log that is chained afresh, as a forger would. */
  const verifyWith = async (kind, changes) => {
    const target = events.find((event) => event.kind === kind);
    const bodies = events.map(({ self, ...body }) =>
      body.id === target.id ? { ...body, payload: { ...body.payload, ...changes } } : body,
    );
    writeFileSync(machine.path("forged.jsonl"), link(GENESIS, bodies).text);
    const { stdout, stderr } = await runShiin(machine, "verify", "forged.jsonl");
    return stdout + stderr;
  };
  expect(await verifyWith("approval.resolved", {})).toContain("intact");
  expect(await verifyWith("approval.resolved", { signature: undefined })).toContain("signature does not verify");
  const lasting = allowed.answer.replace(":300", ":900");
  expect(await verifyWith("approval.resolved", { answer: lasting })).toContain("signature does not verify");
  const { answer, signature } = denied;
  expect(await verifyWith("approval.resolved", { answer, signature })).toContain(
    "not the answer that the device signed",
  );
  expect(await verifyWith("approval.requested", { binding: sha256("") })).toContain("not the answer that the device");
  expect(await verifyWith("grant.created", { scope: sha256("") })).toContain("other than what the device signed");
  expect(readFileSync(machine.path("forged.jsonl"), "utf8")).toContain("device.paired");
});
