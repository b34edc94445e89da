// A team's lead, who signs with the real commands, and the servers on which bundles are published.
import { once } from "node:events";
import { createServer } from "node:https";
import { stringify } from "smol-toml";
import { expect, onTestFinished } from "vitest";
import { sha256 } from "../../proto/canonical.ts";
import { loopbackIdentity } from "./certificate.ts";
import { runShiin } from "./cli.ts";
import { scratch } from "./scratch.ts";

export const ACME = { name: "Acme", contact: "security@acme.example" };

/** A team's policy that only restricts, unless `rest` grants a capability. Rules are numbered t0, t1... */
export function teamPolicy(rules = [], { team, ...rest } = {}) {
  const rule = rules.map((each, index) => ({ id: `t${index}`, ...each }));
  return stringify({ version: 1, ...rest, team: { ...ACME, ...team }, ...(rule.length > 0 && { rule }) });
}

export async function succeeds(machine, ...args) {
  const ran = await runShiin(machine, ...args);
  expect(ran.status, ran.stdout + ran.stderr).toBe(0);
  return ran.stdout;
}

export async function newLead(machine = scratch()) {
  await succeeds(machine, "team", "keygen", "keys");
  const lead = {
    machine,
    bundle: machine.path("team.bundle"),
    publicKey: machine.path("keys/team.pub"),
    /** Signs to `bundle`, and gives its text. */
    async sign(policy, { key = "keys/team.key", expires } = {}) {
      machine.write({ "team.toml": policy });
      const options = ["--key", key, "--out", lead.bundle, ...(expires ? ["--expires", expires] : [])];
      await succeeds(machine, "team", "sign", "team.toml", ...options);
      return machine.read("team.bundle");
    },
    admit: (member, source = lead.bundle) => succeeds(member, "team", "join", source, "--key", lead.publicKey, "--yes"),
    /** Commits a bundle to the lead's repository. */
    commit(text) {
      machine.write({ "team.bundle": text });
      machine.git("add", "team.bundle");
      machine.git("commit", "--allow-empty", "-qm", "Publish");
    },
  };
  return lead;
}

/** Joins a machine to a new team with this policy. */
export async function joined(member, policy, options = {}) {
  const lead = await newLead();
  lead.machine.write(options.files ?? {});
  await lead.sign(policy, options);
  await lead.admit(member);
  return lead;
}

/** HTTPS on loopback. It serves `body` with an ETag, unless `answer` is set. `statuses` are of its answers so far. */
export async function bundleServer() {
  const identity = loopbackIdentity();
  const site = { body: "", answer: undefined, statuses: [], paths: [], cert: identity.cert };
  const server = createServer(identity, (request, response) => {
    site.paths.push(request.url);
    if (site.answer) return site.answer(response);
    const etag = `"${sha256(site.body)}"`;
    const status = request.headers["if-none-match"] === etag ? 304 : 200;
    site.statuses.push(status);
    response.writeHead(status, { etag }).end(status === 200 ? site.body : undefined);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  return Object.assign(site, { url: `https://127.0.0.1:${server.address().port}/team.bundle`, close });
}

/** The bundle with its payload changed, and its signature as it was. */
export function altered(text, change) {
  const envelope = JSON.parse(text);
  const payload = change(JSON.parse(Buffer.from(envelope.payload, "base64").toString()));
  return JSON.stringify({ ...envelope, payload: Buffer.from(JSON.stringify(payload)).toString("base64") });
}
