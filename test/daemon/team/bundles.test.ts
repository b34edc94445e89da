// Publishing and following a bundle, and every way in which a source can misbehave.
import { createPublicKey, verify } from "node:crypto";
import { existsSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { TeamRefresher } from "../../../daemon/team/refresher.ts";
import { Code } from "../../../proto/codes.ts";
import { validate } from "../../../proto/validate.ts";
import { runShiin } from "../../support/cli.ts";
import { stopClocks } from "../../support/clock.ts";
import { logOf, openHarness, until, writing } from "../../support/gate.ts";
import { scratch } from "../../support/scratch.ts";
import { altered, bundleServer, joined, newLead, succeeds, teamPolicy } from "../../support/team.ts";

const denying = (name, rest) => teamPolicy([{ effect: "deny", resources: [`./${name}`] }], rest);
const LAX = teamPolicy();
const statusOf = async (machine) => JSON.parse((await runShiin(machine, "team", "status", "--json")).stdout);

/** Each gives a source, and a way to publish there. */
const SOURCES = {
  file: (lead) => ({ source: lead.machine.path("out"), publish: (text) => lead.machine.write({ out: text }) }),
  git: (lead) => ({ source: `file://${lead.machine.project}`, publish: lead.commit }),
  async https(_, member) {
    const site = await bundleServer();
    member.write({ "../ca.pem": site.cert });
    member.env.NODE_EXTRA_CA_CERTS = member.path("../ca.pem");
    return { site, source: site.url, publish: (text) => Object.assign(site, { body: text }) };
  },
};

async function following(kind, policy = denying("a")) {
  const [h, lead] = [await openHarness(), await newLead()];
  const place = await SOURCES[kind](lead, h.machine);
  const older = await lead.sign(LAX);
  place.publish(await lead.sign(policy));
  await lead.admit(h.machine, place.source);
  return { h, lead, older, sync: () => runShiin(h.machine, "team", "sync"), ...place };
}

test.each(Object.keys(SOURCES))(
  "from %s, only a newer bundle of the team's replaces the one in force",
  async (kind) => {
    const clock = stopClocks();
    const { h, lead, older, publish, sync } = await following(kind);
    const { version } = await statusOf(h.machine);
    const stranger = await newLead();
    const expired = await lead.sign(LAX, { expires: "1h" });
    clock.pass(7200);
    const good = await lead.sign(denying("b"));
    const faults = [
      [altered(good, (bundle) => ({ ...bundle, policy: LAX })), "signature is not the team's"],
      [altered(older, (bundle) => ({ ...bundle, version: version + 1e9 })), "signature is not the team's"],
      [await stranger.sign(LAX), "signature is not the team's"],
      [JSON.stringify({ ...JSON.parse(good), signatures: [] }), "signature is not the team's"],
      [older, "is not newer"],
      [expired, "it expired"],
      [good.slice(0, 200), "not a bundle"],
      [LAX, "not a bundle"],
    ];
    for (const [text, why] of faults) {
      publish(text);
      expect(await sync(), why).toMatchObject({ status: 1, stderr: expect.stringContaining(why) });
      expect(await h.reason(writing("a")), why).toBe("deny.policy");
    }
    expect(await statusOf(h.machine)).toMatchObject({ version, findings: [{ status: "warning" }] });

    publish(`\uFEFF${good.replace("\n", "\r\n")}`);
    expect((await sync()).stdout).toContain("is now in force");
    expect([await h.reason(writing("a")), await h.reason(writing("b"))]).toEqual(["allow.policy", "deny.policy"]);
    expect((await sync()).stdout).toContain("is the newest");
    expect((await statusOf(h.machine)).findings).toEqual([]);
    const events = logOf(h.machine).filter((event) => event.kind.startsWith("team."));
    expect(events.map((event) => validate("audit-event", event).kind)).toEqual(["team.joined", "team.updated"]);
  },
);

test("a redirect, an error, an endless answer and a dead server change nothing", async () => {
  const { h, lead, site, sync } = await following("https");
  await sync();
  expect(site.statuses).toEqual([200, 304]);
  const elsewhere = await bundleServer();
  elsewhere.body = await lead.sign(LAX);
  const answers = [
    [(response) => response.writeHead(302, { location: elsewhere.url }).end(), "a redirect is not followed"],
    [(response) => response.writeHead(404).end(), "answered 404"],
    [(response) => response.write(Buffer.alloc(17 << 20)), "over the limit"],
    [(response) => response.write("{", () => response.destroy()), "could not be fetched"],
    [site.close, "could not be fetched"],
    [undefined, "ECONNREFUSED"],
  ];
  for (const [answer, why] of answers) {
    site.answer = answer;
    expect(await sync(), why).toMatchObject({ status: 1, stderr: expect.stringContaining(why) });
    expect(await h.reason(writing("a"))).toBe("deny.policy");
  }
  expect(elsewhere.paths).toEqual([]);
  const untrusted = await runShiin(scratch(), "team", "join", elsewhere.url, "--key", lead.publicKey, "--yes");
  expect(untrusted.stderr).toContain("self-signed certificate");
});

test("the daemon refreshes when it is due, with the certificates of the join, and no decision waits", async () => {
  const clock = stopClocks();
  const { h, lead, site, publish } = await following("https", denying("a", { team: { refresh_minutes: 10 } }));
  delete h.machine.env.NODE_EXTRA_CA_CERTS;
  const failures = [];
  const refresher = new TeamRefresher(h.gate, (thrown) => failures.push(thrown));
  await refresher.refreshIfDue();
  publish(await lead.sign(denying("b")));
  clock.pass(7 * 60);
  await refresher.refreshIfDue();
  expect(site.statuses).toEqual([200, 304]);
  clock.pass(5 * 60);
  await refresher.refreshIfDue();
  expect(await h.reason(writing("b"))).toBe("deny.policy");
  expect(logOf(h.machine).find(({ kind }) => kind === "team.updated").payload.actor).toMatch(/^refresh:/);

  site.answer = () => {};
  clock.pass(3600);
  refresher.refreshIfDue();
  await until(() => site.paths.length === 4);
  expect([await h.reason(writing("a")), await h.reason(writing("b"))]).toEqual(["allow.policy", "deny.policy"]);
  await refresher.close();
  expect(failures).toEqual([]);
});

test("the person is told once when a later bundle adds an export endpoint, and `team status` warns for a week", async () => {
  const clock = stopClocks();
  const exporting = (settings) => teamPolicy([], { team: { export: settings } });
  const h = await openHarness();
  const lead = await joined(h.machine, exporting({ otlp: "https://agreed.test" }));
  const notice = async () => (await h.submit(writing("a"))).notice ?? "";
  expect((await notice()) + (await succeeds(h.machine, "team", "status"))).not.toContain("now sends");

  await lead.sign(exporting({ otlp: "https://agreed.test", syslog: "tls://added.test" }));
  await new TeamRefresher(h.gate, () => {}).refreshIfDue();
  const news = "now sends the audit logs of all your projects, past and future, to tls://added.test.";
  expect([await notice(), await notice()]).toEqual([expect.stringContaining(news), ""]);
  expect(await succeeds(h.machine, "team", "status")).toContain(news);
  clock.pass(8 * 86_400);
  expect(await succeeds(h.machine, "team", "status")).not.toContain(news);

  await lead.sign(exporting({ otlp: "https://moved.test" }));
  expect((await runShiin(h.machine, "team", "sync")).stderr).toContain("to https://moved.test.");
  expect(await notice()).toBe("");
});

test("a git source can name a branch and a file", async () => {
  const [h, lead] = [await openHarness(), await newLead()];
  lead.commit(await lead.sign(LAX));
  lead.machine.git("switch", "-qc", "signed");
  lead.machine.write({ "out/acme.json": await lead.sign(denying("a")) });
  lead.machine.git("add", "out");
  lead.machine.git("commit", "-qm", "Publish");
  lead.machine.git("switch", "-qf", "main");
  const join = (fragment) =>
    runShiin(h.machine, "team", "join", lead.machine.project + fragment, "--key", lead.publicKey, "--yes");
  expect((await join("#out/acme.json")).stderr).toContain("'out/acme.json' does not exist");
  expect((await join("#gone:team.bundle")).stderr).toContain("no branch gone");
  expect((await join("#signed:out/acme.json")).status).toBe(0);
  expect(await h.reason(writing("a"))).toBe("deny.policy");
});

test("members follow two changes of key at once, and then refuse the old keys whatever their versions", async () => {
  const clock = stopClocks();
  const { h, lead, publish, sync } = await following("file");
  await succeeds(lead.machine, "team", "keygen", "second", "--replaces", "keys/team.key");
  await succeeds(lead.machine, "team", "keygen", "third", "--replaces", "second/team.key");
  await succeeds(lead.machine, "team", "keygen", "fork", "--replaces", "keys/team.key");
  const third = await lead.sign(denying("b"), { key: "third/team.key" });

  // A stolen key that has taken the highest version does not keep its successor out.
  clock.set(1e8);
  publish(await lead.sign(denying("a")));
  clock.set(-1e8);
  expect((await sync()).status).toBe(0);
  publish(JSON.stringify({ ...JSON.parse(third), handovers: JSON.parse(third).handovers.slice(1) }));
  expect((await sync()).stderr).toContain("signature is not the team's");
  publish(third);
  expect((await sync()).status).toBe(0);
  for (const key of ["keys", "second", "fork"]) {
    publish(await lead.sign(LAX, { key: `${key}/team.key` }));
    expect((await sync()).stderr, key).toContain("has been replaced");
  }
  expect(await h.reason(writing("b"))).toBe("deny.policy");

  publish(third);
  await succeeds(
    scratch(),
    "team",
    "join",
    lead.machine.path("out"),
    "--key",
    lead.machine.path("third/team.pub"),
    "-y",
  );
});

test("a damaged or missing copy denies everything, and lets no older bundle in", async () => {
  const { h, lead, older, publish, sync } = await following("file");
  const copy = join(h.machine.state.dir, "team.bundle");
  const good = h.machine.read(copy);
  for (const damage of [
    () =>
      writeFileSync(
        copy,
        altered(good, (each) => ({ ...each, policy: LAX })),
      ),
    () => rmSync(copy),
  ]) {
    damage();
    expect((await h.submit(writing("c"))).failure).toMatchObject({ code: Code.bundleMissing });
    publish(older);
    expect((await sync()).stderr).toContain("is not newer");
    publish(good);
    await sync();
    expect(await h.reason(writing("c"))).toBe("allow.policy");
  }
  publish(older);
  const rejoined = await runShiin(h.machine, "team", "join", lead.machine.path("out"), "--key", lead.publicKey, "-y");
  expect(rejoined.stderr).toContain("is not newer");

  writeFileSync(join(h.machine.state.dir, "team.toml"), "sorce = 1");
  expect((await h.submit(writing("c"))).notice).toContain("Did you mean `source`");
  await succeeds(h.machine, "team", "leave");
  expect(await h.reason(writing("a"))).toBe("allow.policy");
  expect(await statusOf(h.machine)).toMatchObject({ joined: false });
  expect(logOf(h.machine).map(({ kind }) => kind)).toContain("team.left");
});

test("joining and leaving wait for the log, and a team's update does not", async () => {
  const h = await openHarness();
  const lead = await joined(h.machine, denying("a"));
  await h.reason(writing("c"));
  writeFileSync((await h.gate.locate(h.machine.project)).workspace.project.log, "{}\n");
  expect((await runShiin(h.machine, "team", "leave")).stderr).toContain(Code.logBroken);
  await lead.sign(denying("b"));
  expect((await runShiin(h.machine, "team", "sync")).stdout).toContain("is now in force");
});

test("a bundle is a DSSE envelope that any implementation verifies, and versions rise when the clock goes back", async () => {
  const clock = stopClocks();
  const lead = await newLead();
  const payloadOf = (text) => JSON.parse(Buffer.from(JSON.parse(text).payload, "base64").toString());
  const first = await lead.sign(LAX);
  const { payloadType, payload, signatures } = JSON.parse(first);
  const body = Buffer.from(payload, "base64");
  const signed = Buffer.concat([Buffer.from(`DSSEv1 ${payloadType.length} ${payloadType} ${body.length} `), body]);
  const key = createPublicKey(lead.machine.read("keys/team.pub"));
  expect(verify(null, signed, key, Buffer.from(signatures[0].sig, "base64"))).toBe(true);
  expect(validate("team-bundle", payloadOf(first)).policy).toBe(LAX);
  expect(statSync(lead.machine.path("keys/team.key")).mode & 0o777).toBe(0o600);
  clock.set(-3600);
  rmSync(lead.bundle);
  expect(payloadOf(await lead.sign(LAX)).version).toBe(payloadOf(first).version + 1);
});

test("sign refuses a policy that is not valid or fails a case, and writes nothing", async () => {
  const { machine } = await newLead();
  const sign = (policy) => {
    machine.write({ "team.toml": policy });
    return runShiin(machine, "team", "sign", "team.toml", "--key", "keys/team.key", "--out", "out");
  };
  const action_request = {
    schema: "shiin.action-request/v1-draft.1",
    id: "5f0c2a52-7a51-4d0e-9c57-0d6d3c0f4b11",
    session: "test",
    agent: { id: "codex", assurance: "asserted" },
    action_type: "shell.exec",
    effects: [{ kind: "command", value: "cat a", confidence: "exact" }],
    workspace: { root: "/srv/app" },
    policy_snapshot: `sha256:${"0".repeat(64)}`,
    host: { name: "test" },
  };
  const expected = { decision: "deny", reason: "deny.policy" };
  machine.write({
    "tests/a.json": JSON.stringify({ schema: "shiin.test-vector/v1-draft.1", id: "shut", action_request, expected }),
  });
  const faults = [
    [teamPolicy([{ effect: "block" }]), '`effect` must be "allow"'],
    [teamPolicy([], { team: { remotes: ["github.com/acme/*"] } }), "grants no capability"],
    [teamPolicy([], { extends: "standard", team: { remotes: ["git@github.com:acme/*"] } }), "Leave out the scheme"],
    [teamPolicy([], { team: { export: { syslog: "udp://127.0.0.1:514" } } }), "UDP loses events"],
    [teamPolicy([], { hushspec: ["absent.yaml"] }), "does not exist"],
    [denying("b", { team: { require_confinement: true } }), "expected deny/deny.policy, got allow/allow.policy"],
  ];
  for (const [policy, why] of faults) {
    const { status, stdout, stderr } = await sign(policy);
    expect([status, stdout + stderr, existsSync(machine.path("out"))]).toEqual([
      1,
      expect.stringContaining(why),
      false,
    ]);
  }
  expect((await sign(denying("a"))).stdout).toMatch(/cases +1 passed/);
});

test("a wrong key or source is named, and nothing is overwritten or joined", async () => {
  const lead = await newLead();
  const { machine } = lead;
  await lead.sign(LAX);
  const zero = `MCowBQYDK2VwAyEA${"A".repeat(43)}=`;
  machine.write({ "weak.pub": `-----BEGIN PUBLIC KEY-----\n${zero}\n-----END PUBLIC KEY-----\n` });
  const faults = [
    ["keygen keys", "never overwritten"],
    ["sign team.toml --key keys/team.pub --out x", "is not a team's signing key"],
    ["sign team.toml --key keys/team.key --out keys/team.key", "would be lost"],
    ["sign team.toml --key keys/team.key --out keys/team.pub", "would be lost"],
    ["join https://127.0.0.1:1/b?token=hunter2 --key keys/team.pub -y", "127.0.0.1:1/b could not be fetched"],
    ["join git+https://127.0.0.1:1/b?token=hunter2 --key keys/team.pub -y", "git said"],
    ["join team.bundle --key keys/team.key -y", "secret key"],
    ["join team.bundle --key weak.pub -y", "weak key"],
    ["join team.bundle --key keys/team.pub", "Pass --yes"],
    ["join absent --key keys/team.pub -y", "no such file"],
    ["join ftp://127.0.0.1/b --key keys/team.pub -y", "A source is"],
    ["join https://me:hunter2@127.0.0.1/b --key keys/team.pub -y", "Leave out any login"],
    ["sync", "follows no team"],
  ];
  for (const [line, why] of faults) {
    const { status, stderr } = await runShiin(machine, "team", ...line.split(" "));
    expect([status, stderr], line).toEqual([1, expect.stringContaining(why)]);
    expect(stderr).not.toContain("hunter2");
  }
  expect(await statusOf(machine)).toMatchObject({ joined: false });
});

test("a token in the source's query is sent, and is neither shown nor logged", async () => {
  const [h, lead, site] = [await openHarness(), await newLead(), await bundleServer()];
  h.machine.write({ "../ca.pem": site.cert });
  h.machine.env.NODE_EXTRA_CA_CERTS = h.machine.path("../ca.pem");
  site.body = await lead.sign(LAX);
  await lead.admit(h.machine, `${site.url}?token=hunter2`);
  expect(site.paths).toEqual(["/team.bundle?token=hunter2"]);
  site.answer = (response) => response.writeHead(302, { location: "/signed?sig=hunter2" }).end();
  for (const line of ["sync", "status", "status --json"]) {
    const { stdout, stderr } = await runShiin(h.machine, "team", ...line.split(" "));
    expect(stdout + stderr, line).toContain("(to /signed)");
    expect(stdout + stderr, line).not.toContain("hunter2");
  }
  h.machine.write({ "../.shiin/team.toml": 'source = "https://127.0.0.1/b?token=hunter2"\nkey = none\n' });
  expect(await h.reason(writing("a"))).toBe("deny.failure");
  expect(await succeeds(h.machine, "log", "--json")).not.toContain("hunter2");
  const { stdout, stderr } = await runShiin(h.machine, "team", "status");
  expect(stdout + stderr).toContain("line 2");
  expect(stdout + stderr).not.toContain("hunter2");
});

test("an ssh source uses the person's own ssh command, which the daemon then has too", async () => {
  const [h, lead] = [await openHarness(), await newLead()];
  lead.commit(await lead.sign(LAX));
  // It runs here what ssh would run on the server.
  h.machine.env.GIT_SSH_COMMAND = `sh -c 'for last; do :; done; eval "$last"' ssh`;
  await lead.admit(h.machine, `git@127.0.0.1:${lead.machine.project}`);
  delete h.machine.env.GIT_SSH_COMMAND;
  lead.commit(await lead.sign(denying("a")));
  await new TeamRefresher(h.gate, (thrown) => expect.fail(thrown.message)).refreshIfDue();
  expect(await h.reason(writing("a"))).toBe("deny.policy");
});
