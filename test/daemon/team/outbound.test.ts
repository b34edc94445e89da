// Shiin's own connections, through a company's proxy. The servers listen on loopback, which is never proxied, so they
// are named by its other address, 0.0.0.0.
import { statSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { saveOutbound } from "../../../daemon/base/outbound.ts";
import { loopbackIdentity } from "../../support/certificate.ts";
import { runShiin } from "../../support/cli.ts";
import { exporting, otlpReceiver, syslogReceiver } from "../../support/export.ts";
import { startRegistry, startUpstream } from "../../support/registry.ts";
import { scratch } from "../../support/scratch.ts";
import { newLead, succeeds, teamPolicy } from "../../support/team.ts";

const identity = loopbackIdentity("00000000");
const far = (url) => url.replace("127.0.0.1", "0.0.0.0");

async function proxyFor(server, machine) {
  const proxy = await startUpstream(server);
  machine.write({ "../ca.pem": identity.cert });
  const variables = { HTTPS_PROXY: `http://me:pw@${proxy.authority}`, SSL_CERT_FILE: machine.path("../ca.pem") };
  return { ...proxy, variables, tunnel: `CONNECT ${new URL(far(server.url)).host} me:pw` };
}

test("notifications, bundles and documents go through the proxy, unless NO_PROXY names the host", async () => {
  const machine = scratch();
  const site = await startRegistry({ address: "127.0.0.1", identity });
  const lead = await newLead();
  site.files["/team.bundle"] = await lead.sign(teamPolicy());
  Object.assign(site.files, { "/hook": "", "/doc.yaml": 'hushspec: "0.1.0"\nname: doc\n' });
  const { seen, variables, tunnel, authority } = await proxyFor(site, machine);
  Object.assign(machine.env, variables);
  machine.write({ [machine.state.config]: `[notify]\nwebhook = "${far(site.url)}/hook"\n` });

  await succeeds(machine, "remote", "test");
  await lead.admit(machine, `${far(site.url)}/team.bundle`);
  await succeeds(machine, "hushspec", "fetch", `${far(site.url)}/doc.yaml`);
  expect(seen).toEqual([tunnel, tunnel, tunnel]);

  machine.env.no_proxy = "0.0.0.0";
  await succeeds(machine, "remote", "test");
  expect([seen.length, site.requests.length]).toEqual([3, 4]);

  Object.assign(machine.env, { no_proxy: "", HTTPS_PROXY: `https://me:pw@${authority}` });
  const { stdout, stderr } = await runShiin(machine, "remote", "test");
  expect(stdout + stderr).toContain(`(the proxy ${authority} failed`);
  machine.env.HTTPS_PROXY = variables.HTTPS_PROXY;
  machine.env.SSL_CERT_FILE = "";
  expect((await runShiin(machine, "remote", "test")).stdout).toContain("SELF_SIGNED");
});

test.each([
  ["otlp", otlpReceiver],
  ["syslog", syslogReceiver],
])("%s export uses the proxy that was saved for the daemon", async (protocol, start) => {
  const receiver = await start(identity);
  const { machine, decide, drain } = exporting(`${protocol} = "${far(receiver.url)}"`);
  const { seen, variables, tunnel } = await proxyFor(receiver, machine);
  for (const name of Object.keys(process.env).filter((name) => /_proxy$|SSL_CERT_FILE/i.test(name)))
    vi.stubEnv(name, "");
  saveOutbound(machine.state, variables);
  await decide(1);
  await drain();
  expect(seen).toEqual([tunnel]);
  expect((receiver.messages ?? receiver.bodies()).length).toBeGreaterThan(0);
  expect(statSync(`${machine.state.dir}/outbound.json`).mode & 0o777).toBe(0o600);
});
