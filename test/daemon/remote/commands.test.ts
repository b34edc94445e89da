import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { acceptInvitation, invitationIn, invitationLink, invite } from "../../../client/approver/pairing.ts";
import { checkRemote } from "../../../daemon/install/doctor/remote.ts";
import { setPassphrase } from "../../../daemon/operator/passphrase.ts";
import { awaitCandidate } from "../../../daemon/remote/pairing.ts";
import { remoteMethods } from "../../../daemon/rpc/methods/remote.ts";
import { allDevices } from "../../../daemon/store/devices.ts";
import { runShiin } from "../../support/cli.ts";
import { CREDENTIAL, running, until } from "../../support/gate.ts";
import { StandInRelay } from "../../support/relay.ts";
import { remoteHarness, withPhone } from "../../support/remote.ts";
import { scratch } from "../../support/scratch.ts";

test("an agent can run no `shiin remote` command, and read neither keys nor topics", async () => {
  const { harness } = await withPhone();
  const commands = ["pair", "list --json", "remove Phone", "away", "back", "test", "page site"];
  const files = ["state.db", "state.key", "config.toml"].map((name) => `cat ~/.shiin/${name}`);
  for (const line of [...commands.map((command) => `shiin remote ${command}`), ...files]) {
    expect(await harness.reason(running(line)), line).toBe("deny.builtin");
  }
  expect((await runShiin(harness.machine, "remote", "pair")).stderr).toContain("needs a terminal");
  expect(await checkRemote({ home: harness.gate.home, store: harness.store })).toMatchObject([{ message: "Phone" }]);
});

test("pairing needs the passphrase, and guessing at it is announced", async () => {
  const relay = await StandInRelay.start();
  const harness = await remoteHarness(`[notify]\nwebhook = "${relay.url}/hook"\n`);
  await harness.make(await setPassphrase(harness.machine.project, "the right passphrase"));
  const greet = (link) => acceptInvitation(invitationIn(link), "Phone\x1b[2J");
  const { name, secrets } = await awaitCandidate({ server: relay.url, token: "", page: relay.url }, greet);
  const call = { ...harness, signal: new AbortController().signal };
  const pair = (credential, changes) =>
    remoteMethods["shiin.remote.pair"](
      { credential, name, workspace: harness.machine.project, here: false, secrets: { ...secrets, ...changes } },
      call,
    );
  harness.store.run("UPDATE passphrase SET failures = 2");
  for (const credential of [undefined, "a wrong passphrase"])
    await expect(pair(credential)).rejects.toThrow(/passphrase/);
  await expect(pair(CREDENTIAL, { server: "ftp://127.0.0.1" })).rejects.toThrow(/HTTPS/);
  expect(allDevices(harness.store)).toEqual([]);
  expect(JSON.parse((await until(() => relay.on("hook")[0])).message).event).toBe("guessing");

  expect(await pair(CREDENTIAL)).toMatchObject({ name: "Phone\\u{1b}[2J", fault: undefined });
  await expect(pair(CREDENTIAL)).rejects.toThrow(/already paired/);
});

test("someone else who uses the link gets another code, and a link that was cut is refused", async () => {
  const relay = await StandInRelay.start();
  const link = invitationLink("https://page.example/", (await invite({ server: relay.url }, "laptop")).invitation);
  const [mine, theirs] = await Promise.all(
    ["Phone", "Phone"].map((name) => acceptInvitation(invitationIn(link), name)),
  );
  expect(mine.code).toMatch(/^\d{3} \d{3}$/);
  for (const field of ["code", "audience", "alerts"]) expect(mine[field]).not.toBe(theirs[field]);
  expect(invitationIn(` ${link}\r\n`)).toEqual(invitationIn(link));
  expect(
    [link.slice(0, -1), link.replace("127.0.0.1", "example.com"), ""].flatMap((each) => invitationIn(each) ?? []),
  ).toEqual([]);
});

test("`shiin remote page` replaces its own files, and nobody else's", async () => {
  const machine = scratch({ "blog/index.html": "mine" });
  for (const _ of [1, 2]) expect((await runShiin(machine, "remote", "page", "new/site")).status).toBe(0);
  const named = machine.read("new/site/index.html").matchAll(/(?:src|href)="(.*?)"/g);
  expect([...named].filter(([, file]) => !existsSync(machine.path(`new/site/${file}`)))).toEqual([]);
  expect((await runShiin(machine, "remote", "page", "blog")).stderr).toContain("it has another index.html");
  expect([machine.read("blog/index.html"), existsSync(machine.path("blog/main.js"))]).toEqual(["mine", false]);
});
