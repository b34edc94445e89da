import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { chmodSync, existsSync } from "node:fs";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { DeliveryError } from "../../../client/approver/ntfy.ts";
import { readConfig } from "../../../daemon/base/config.ts";
import { Bell } from "../../../daemon/remote/bell.ts";
import { Pace } from "../../../daemon/remote/pace.ts";
import { setLatch } from "../../../daemon/state/panic.ts";
import { runShiin } from "../../support/cli.ts";
import { running, until, writing } from "../../support/gate.ts";
import { StandInRelay } from "../../support/relay.ts";
import { remoteHarness } from "../../support/remote.ts";
import { scratch } from "../../support/scratch.ts";

afterEach(() => vi.useRealTimers());

async function notifying(more = "", files = {}) {
  const relay = await StandInRelay.start();
  const config = `[notify]\nwebhook = "${relay.url}/hook"\nntfy = "${relay.url}/topic"\n${more}`;
  const posted = () => relay.on("hook").map(({ message }) => JSON.parse(message));
  const post = (event) => until(() => posted().find((each) => each.event === event));
  return { harness: await remoteHarness(config, files), relay, posted, post };
}

test("a hold is announced everywhere, and only the desktop hears of the action", async () => {
  const { harness, relay, post } = await notifying("desktop = true\n", {
    "../bin/notify-send": '#!/bin/sh\nprintf "%s\\n" "$@" > "$HOME/draft" && mv "$HOME/draft" "$HOME/shown"\n',
  });
  const { machine } = harness;
  chmodSync(machine.path("../bin/notify-send"), 0o755);
  machine.env.PATH = `${machine.path("../bin")}:${machine.env.PATH}`;
  await harness.submit(
    running("touch 'held/<b>zebra'", { agent: "<!channel> @everyone [x](//a.b)", hold: "host-prompt" }),
  );

  const agent = "--channel- -everyone -x----a-b-";
  const text = `Shiin: an action needs your answer. From ${agent} in project.`;
  const names = { projects: ["project"], agents: [agent] };
  expect(await post("hold")).toEqual({
    text,
    content: text,
    allowed_mentions: { parse: [] },
    event: "hold",
    count: 1,
    ...names,
  });
  expect(relay.on("hook")[0].headers["content-type"]).toBe("application/json");
  expect((await until(() => relay.on("topic")[0])).query.title).toBe("Shiin: an action needs your answer");
  expect(JSON.stringify(relay.cache)).not.toMatch(/zebra|touch|held\//);
  await until(() => existsSync(machine.path("../shown")));
  expect(machine.read("../shown")).toContain("touch: ./held/&lt;b&gt;zebra");
});

test("a panic and a lock-out are announced once, even when the settings are what broke. A rehearsal is not", async () => {
  const { harness, posted, post } = await notifying();
  const { machine } = harness;
  await harness.submit(writing("held/a", { session: "shiin-sample" }));
  await runShiin(machine, "check", "--write", "held/a");
  machine.write({ "../.shiin/config.toml": "[notify" });
  await harness.submit(writing("a", { session: "shiin-sample", agent: "doctor" }));
  for (const path of "abc") expect(await harness.reason(writing(path))).toBe("deny.failure");
  expect(await post("lock-out")).toMatchObject({ count: 1, projects: ["project"], agents: ["agent"] });

  setLatch(harness.gate.home);
  for (const path of "abc") await harness.submit(writing(path));
  expect(await post("panic")).toMatchObject({ count: 1 });
  expect(posted().map(({ event }) => event)).toEqual(["lock-out", "panic"]);
});

test("an endpoint that never answers holds up no decision, and one that redirects is not followed", async () => {
  const { harness, relay } = await notifying();
  relay.intercept = ({ url }, response) => url === "/hook" || response.writeHead(302, { location: "/moved" }).end();
  await harness.submit(writing("held/a"));
  await until(() => relay.requests.includes("POST /hook"));
  expect([await harness.reason(writing("held/b")), await harness.reason(writing("a"))]).toEqual([
    "pending.grantable",
    "allow.policy",
  ]);
  expect(await until(() => harness.remote.unreached()[0])).toEqual({
    name: "ntfy",
    fault: expect.stringMatching(/302/),
  });
  expect(relay.requests.join()).not.toContain("moved");
});

test("with nothing configured there is no connection, whatever a project's files say", async () => {
  const relay = await StandInRelay.start();
  const sockets = [];
  const note = (socket) => sockets.push(socket);
  subscribe("net.client.socket", note);
  onTestFinished(() => unsubscribe("net.client.socket", note));
  const harness = await remoteHarness("", { ".shiin/config.toml": `[notify]\nwebhook = "${relay.url}/hook"\n` });
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  await harness.submit(writing("held/a"));
  setLatch(harness.gate.home);
  await harness.submit(writing("a"));
  await harness.remote.refresh();
  await vi.advanceTimersByTimeAsync(60_000);
  vi.useRealTimers();
  await fetch(`${relay.url}/last`, { method: "POST" });
  expect([sockets.length, relay.requests]).toEqual([1, ["POST /last"]]);
});

test("`shiin remote test` says what was sent and what was not", async () => {
  const { harness, relay, posted } = await notifying();
  relay.intercept = ({ url }, response) => url.startsWith("/topic") && response.writeHead(403).end();
  const { status, stdout } = await runShiin(harness.machine, "remote", "test");
  expect([status, posted()[0].event]).toEqual([1, "test"]);
  expect(stdout).toMatch(/webhook +sent\nntfy +problem: .* 403: it needs an access token/);
});

test.each([
  "http://example.com/secret",
  "https://me:secret@example.com/",
  "secret",
  "http://127.0.0.1.example.com/secret",
])("the URL %s is refused, and not repeated", (url) => {
  const { state } = scratch({ "../.shiin/config.toml": `[notify]\nwebhook = "${url}"\n` });
  expect(() => readConfig(state)).toThrow(/^(?!.*secret).*`notify.webhook` must be an HTTPS URL/);
});

test("a burst is merged, what was answered meanwhile is left out, and a failure is tried again", async () => {
  vi.useFakeTimers();
  const sent = [];
  let failures = 0;
  const bell = new Bell(() => async ({ title, body }) => {
    if (failures-- > 0) throw new DeliveryError("down");
    sent.push(`${title}. ${body}`);
  });
  for (let n = 0; n < 100; n++) {
    bell.ring({ event: "hold", agent: "codex", project: `/p${n % 5}`, isCurrent: () => n < 90 });
    if (n === 50) bell.ring({ event: "panic" });
    await vi.advanceTimersByTimeAsync(n < 3 ? 0 : 100);
  }
  failures = 2;
  await vi.advanceTimersByTimeAsync(120_000);
  expect(sent).toEqual([
    "Shiin: 8 actions need your answer. From codex in p0, p1, p2 and 2 more.",
    expect.stringMatching(/^Shiin: panic/),
    "Shiin: 82 actions need your answer. From codex in p3, p4, p0 and 2 more.",
  ]);
  expect([bell.fault, vi.getTimerCount()]).toEqual([undefined, 0]);
});

test.each([
  ["ntfy.example", 1000, Infinity],
  ["ntfy.sh", 700, 250],
])(
  "a flood for %s keeps within 60 requests and one more each 5 s, and its limit for a day",
  async (host, count, daily) => {
    vi.useFakeTimers({ now: Date.UTC(2030, 0, 1, 9), toFake: ["Date", "performance"] });
    const pace = new Pace(host, async (ms) => void vi.advanceTimersByTime(Math.ceil(ms)));
    const days = new Map();
    for (let [sent, tokens, last] = [0, 60, Date.now()]; sent < count; sent++) {
      await pace.message();
      tokens = Math.min(60, tokens + (Date.now() - last) / 5000) - 1;
      last = Date.now();
      expect(tokens).toBeGreaterThanOrEqual(0);
      days.set(new Date().getUTCDate(), (days.get(new Date().getUTCDate()) ?? 0) + 1);
    }
    expect(days.get(1)).toBeGreaterThan(200);
    expect(Math.max(...days.values())).toBeLessThanOrEqual(daily);
  },
);
