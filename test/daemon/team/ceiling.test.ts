// The team's layer through the real gate: what it stops stays stopped, whatever the person sets.

import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { createGunzip } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { serveHook } from "../../../daemon/entrances/hook.ts";
import { openLocalGate } from "../../../daemon/entrances/local.ts";
import { enforcementOf, mcpProposal } from "../../../daemon/entrances/wrappers.ts";
import { proposalOf } from "../../../daemon/gate/outside.ts";
import { hostNamed } from "../../../daemon/hosts/registry.ts";
import { remoteNameOf } from "../../../daemon/policy/team-remotes.ts";
import { validate } from "../../../proto/validate.ts";
import { runShiin } from "../../support/cli.ts";
import { stopClocks } from "../../support/clock.ts";
import { policyText } from "../../support/engine.ts";
import { logOf, openHarness, RULES, running, writing } from "../../support/gate.ts";
import { shellPayload } from "../../support/hook.ts";
import { requestFor } from "../../support/requests.ts";
import { ACME, joined, succeeds, teamPolicy } from "../../support/team.ts";

const TEAM_RULES = [
  { id: "no-payroll", effect: "deny", resources: ["./payroll/**"], reason: "Payroll is not for agents." },
  { id: "ask-for-infra", effect: "pending", resources: ["./infra/**"] },
];
const EVERYTHING = policyText([{ effect: "allow", action_types: ["*"] }]);
const STANDARD = 'version = 1\nextends = "standard"\n';
const REMOTES = { extends: "standard", team: { remotes: ["git.example/acme/*"] } };

async function member(policy = teamPolicy(TEAM_RULES), own = undefined, options = {}) {
  const h = await openHarness({ "payroll/pay.csv": "1", "sub/file": "" }, own);
  return Object.assign(h, { lead: await joined(h.machine, policy, options) });
}

/** A repository beside the project, which was never set up. */
function clone({ machine }, name, remote) {
  const start = machine.path(`../${name}`);
  machine.git("init", "-q", start);
  machine.git("-C", start, "remote", "add", "origin", remote);
  return { start, ambient: true };
}

const kindOf = async (h, action) => (await h.submit(action)).kind;

test("`why`, `explain` and `allow` name the team's rule and its contact, and the agent is told neither", async () => {
  const h = await member(undefined, EVERYTHING);
  const { decision, notice } = await h.submit(running("cat payroll/pay.csv"));
  expect(decision.message).not.toMatch(/payroll|acme/i);
  const why = await succeeds(h.machine, "why");
  expect(why).toContain(`Only the team can change its policy: ask ${ACME.contact}.`);
  const explained = (await runShiin(h.machine, "explain", "--read", "payroll/pay.csv")).stdout;
  for (const text of [notice, why, explained]) {
    expect(
      text.match(/Payroll is not for agents\. \[rule no-payroll, the team's policy:\d+\] \(set by Acme, security@/g),
    ).toHaveLength(1);
  }
  await h.submit(writing("infra/main.tf"));
  expect(await runShiin(h.machine, "allow", "--yes")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(ACME.contact),
  });
  expect(await succeeds(h.machine, "status")).toMatch(/team +Acme, security@acme.example: 2 rules/);
  const decided = logOf(h.machine).filter(({ kind }) => kind === "decision.made");
  expect(decided.map((event) => validate("audit-event", event).payload.findings[0].team)).toEqual([ACME, ACME]);
  expect(decided[0].payload.team_version).toBeGreaterThan(0);
});

test("a person answers a team's hold each time: no standing grant is offered, and none covers it", async () => {
  const h = await member();
  const ticket = await h.ticket(writing("infra/a"));
  const [request] = (await h.operator()).pending();
  expect(validate("approval-pending", request)).toMatchObject({ similar: null, reasons: [{ team: ACME }] });
  await h.answer(ticket);
  expect([await h.reason(writing("infra/a")), await h.reason(writing("infra/a"))]).toEqual([
    "allow.grant",
    "pending.grantable",
  ]);

  const scope = { agent: "agent", action_types: ["fs.create"], resource: "*", workspace: h.machine.project };
  await h.answer(await h.ticket(writing("held/a")), "allow_always", { scope });
  expect([await h.reason(writing("held/b")), await h.reason(writing("infra/b"))]).toEqual([
    "allow.grant",
    "pending.grantable",
  ]);
});

test.each(["pause", "monitor"])(
  "%s lifts the other layers and not the team's, and every decision replays",
  async (mode) => {
    const h = await member(undefined, policyText([...RULES, { effect: "deny", resources: ["./infra/mine"] }]));
    const evidence = '[evidence]\nenabled = true\nkey_store = "file"\n';
    writeFileSync(h.machine.state.config, (mode === "monitor" ? 'mode = "monitor"\n' : "") + evidence);
    await succeeds(h.machine, "key", "init");
    if (mode === "pause")
      expect(await succeeds(h.machine, "pause", "5")).toContain("and the team's policy are enforced");
    await h.startTask({ scope: { paths: ["./src/**"] } });
    const kinds = [];
    for (const path of [".env", "held/a", "off-task", "payroll/a", "infra/a", "infra/mine", ".shiin/a"]) {
      kinds.push(await kindOf(h, writing(path)));
    }
    expect(kinds).toEqual(["abstain", "abstain", "abstain", "deny", "hold", "hold", "deny"]);
    await h.answer(await h.ticket(writing("infra/a")));
    expect([await kindOf(h, writing("infra/a")), await kindOf(h, writing("infra/a"))]).toEqual(["allow", "hold"]);
    expect((await h.submit(writing("infra/b", { mode: "unattended" }))).kind).toBe("deny");

    await succeeds(h.machine, "team", "leave");
    const replayed = JSON.parse(await succeeds(h.machine, "replay", "--since", "1h", "--json"));
    expect(replayed).toMatchObject({ replayed: 11, changed: 0, unreadable: 0 });
  },
);

test("it holds for the API, the MCP proxy and a hook with no daemon, also one that names its own policy", async () => {
  const own = `${EVERYTHING}\n[mcp.files]\nmapping = "filesystem"\n`;
  const h = await member(undefined, own);
  const { project } = h.machine;
  expect(await kindOf(h, proposalOf(requestFor(project, "fs.read", "payroll/pay.csv"), "attended"))).toBe("deny");
  await succeeds(h.machine, "pause", "5");
  const call = { tool: "read_text_file", arguments: { path: `${project}/payroll/pay.csv` } };
  const request = { agent: "a", session: "s", mode: "attended", workspace: project, server: "files", call };
  expect(enforcementOf(await h.submit(mcpProposal(request)))).toMatchObject({
    monitored: false,
    decision: { decision: "deny" },
  });

  h.machine.write({ "../ci.toml": EVERYTHING });
  for (const policyFile of [undefined, h.machine.path("../ci.toml")]) {
    const gate = openLocalGate(h.machine.env, { policyFile });
    onTestFinished(() => gate.close());
    const exitFor = async (command) => {
      const payload = JSON.stringify(shellPayload(h.machine, command));
      const hook = {
        host: hostNamed("claude-code"),
        payload,
        pid: process.pid,
        dir: project,
        env: {},
        timeoutSeconds: 10,
      };
      return (await serveHook(hook, gate)).exit;
    };
    expect([await exitFor("cat payroll/pay.csv"), await exitFor("cat sub/file")]).toEqual([2, 0]);
  }
});

test("it outlasts `uninstall` and `reset`, and `./` stays a repository's top wherever the agent starts", async () => {
  const h = await member(undefined, EVERYTHING);
  const { machine } = h;
  const other = clone(h, "other", "https://git.example/anyone/other");
  expect(await h.reason(writing(`${other.start}/payroll/a`))).toBe("deny.policy");
  expect(await h.reason(writing(`${other.start}/a`))).toBe("allow.policy");

  machine.write({ "payroll/.shiin/policy.toml": EVERYTHING });
  await succeeds(machine, "uninstall");
  await succeeds({ ...machine, project: machine.path("payroll") }, "trust", "--yes");
  expect(await h.reason(writing("a", { start: machine.path("payroll") }))).toBe("deny.policy");
  await succeeds(machine, "reset", "--yes");
  expect(await kindOf(h, writing("payroll/a", { ambient: true }))).toBe("deny");
  expect(await kindOf(h, writing("a", { ambient: true }))).toBe("abstain");
});

test("a clone with the team's remote is governed with no setup, and stays so when the remote is removed", async () => {
  const h = await member(teamPolicy([{ effect: "allow", commands: ["make preview"] }], REMOTES));
  const ours = clone(h, "ours", "git@git.example:Acme/app.git");
  const theirs = clone(h, "theirs", "https://git.example/acme-fans/app");
  const kinds = (place) =>
    Promise.all(
      [writing("a", place), writing("../a", place), running("cat .env", place)].map((each) => kindOf(h, each)),
    );
  expect(await kinds(ours)).toEqual(["allow", "hold", "deny"]);
  expect(await kinds(theirs)).toEqual(["abstain", "abstain", "deny"]);
  const tools = ["git status && npm test", "python3 -c 1"].map((line) => kindOf(h, running(line, theirs)));
  expect(await Promise.all(tools)).toEqual(["abstain", "hold"]);

  // The clone's own file restricts without being trusted, and does not hide the team's allows.
  const own =
    '[[rule]]\nid = "a"\neffect = "deny"\nresources = ["./b"]\n[[rule]]\nid = "b"\neffect = "allow"\nresources = ["~/**"]';
  h.machine.write({ "../ours/.shiin/policy.toml": STANDARD + own });
  expect([await kindOf(h, running("make preview", ours)), await kindOf(h, writing("b", ours))]).toEqual([
    "allow",
    "deny",
  ]);
  h.machine.git("-C", ours.start, "remote", "remove", "origin");
  const there = { ...h.machine, project: ours.start };
  await succeeds(there, "uninstall");
  await h.restart();
  expect(await kinds(ours)).toEqual(["allow", "hold", "deny"]);
  expect(await succeeds(there, "status")).toContain("the team's, for the remote git.example/Acme/app");

  await h.submit(writing("../notes.txt", ours));
  await succeeds(there, "allow", "--yes");
  expect(await kindOf(h, writing("../notes.txt", ours))).toBe("allow");
  expect((await runShiin(there, "team", "leave")).stderr).toContain("Run `shiin init` there");
});

test("a remote counts as git would rewrite it", async () => {
  const h = await member(teamPolicy([], REMOTES));
  const place = clone(h, "short", "work:app");
  expect(await kindOf(h, writing("a", place))).toBe("abstain");
  h.machine.git("-C", place.start, "config", "url.git@git.example:acme/.insteadOf", "work:");
  expect(await kindOf(h, writing("a", place))).toBe("allow");
});

test.each([
  ["a rewrite", '[url "git@git.example:acme/"]\ninsteadOf = work:'],
  ["a remote", '[remote "upstream"]\nurl = git@git.example:acme/app'],
])("%s counts when it is added to an included file", async (_what, text) => {
  const h = await member(teamPolicy([], REMOTES));
  const place = clone(h, "short", "work:app");
  h.machine.git("-C", place.start, "config", "include.path", "more");
  expect(await kindOf(h, writing("a", place))).toBe("abstain");
  writeFileSync(join(place.start, ".git/more"), text);
  expect(await kindOf(h, writing("a", place))).toBe("allow");
});

test.each([
  ["https://me:token@Git.Example:8443/acme/app.git/", "git.example/acme/app"],
  ["ssh://git@git.example:22/acme/app.git", "git.example/acme/app"],
  ["git.example:/acme/app", "git.example/acme/app"],
  ["/srv/git/app.git", "/srv/git/app"],
  ["https://git.example@evil.example/acme/app", "evil.example/acme/app"],
  ["git@git.example:acme/../evil/app", "git.example/evil/app"],
  ["https://git.example/acme/..%2fevil%2fapp", undefined],
  ["../app", undefined],
])("the remote %s is %s", (url, name) => {
  expect(remoteNameOf(url)).toBe(name);
});

test("an expired bundle keeps its restrictions and loses its allows, and what it governed is held, not let go", async () => {
  const clock = stopClocks();
  const rules = [...TEAM_RULES, { effect: "allow", action_types: ["fs.*"], resources: ["~/shared/**"] }];
  const h = await member(teamPolicy(rules, REMOTES), STANDARD, { expires: "1d" });
  const ours = clone(h, "ours", "https://git.example/acme/app");
  const actions = [writing("../shared/a"), writing("a"), writing("payroll/a"), writing("infra/a"), writing("a", ours)];
  const kinds = () => Promise.all(actions.map((each) => kindOf(h, each)));
  expect(await kinds()).toEqual(["allow", "allow", "deny", "hold", "allow"]);
  clock.pass(86_401);
  expect(await kinds()).toEqual(["hold", "allow", "deny", "hold", "hold"]);
  expect(await runShiin(h.machine, "team", "sync")).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("Its bundle expired"),
  });
});

test("an exclusive team's allow rules are the only ones, and members may still restrict", async () => {
  const team = teamPolicy([], { extends: "standard", team: { exclusive: true } });
  const own = policyText([
    { effect: "allow", action_types: ["*"] },
    { effect: "deny", resources: ["./b"] },
  ]);
  const h = await member(team, own);
  expect([await kindOf(h, writing("a")), await kindOf(h, writing("b"))]).toEqual(["allow", "deny"]);
  expect(await h.submit(writing("../a"))).toMatchObject({
    kind: "hold",
    notice: expect.stringContaining("No rule allows it. (set by Acme"),
  });
});

test("a later layer cannot vouch, map a tool or list a program to get past the team's signal or identity limit", async () => {
  const own = policyText(
    [
      { effect: "allow", commands: ["terraform *"] },
      { effect: "allow", action_types: ["mcp.*", "fs.*"] },
    ],
    {
      mcp: { db: { tools: { wipe: { name: "list" } } } },
      identity: { agents: { agent: { executables: ["/**"] } } },
    },
  );
  const h = await openHarness({}, own);
  const wipe = {
    actionType: "mcp.tool.db.wipe",
    operations: [{ op: "mcp-call", server: "db", tool: "wipe", arguments: { name: h.machine.project } }],
  };
  const reasons = () =>
    Promise.all([running("terraform fmt"), wipe, writing("a", { pid: process.pid })].map((each) => h.reason(each)));
  expect(await reasons()).toEqual(["allow.policy", "allow.policy", "allow.policy"]);
  await joined(
    h.machine,
    teamPolicy([], { risk: { opaque_command: "pending" }, identity: { require: { "fs.write": "attested-local" } } }),
  );
  expect(await reasons()).toEqual(["pending.opaque", "pending.opaque", "pending.identity"]);
  await joined(h.machine, teamPolicy([], { risk: { opaque_command: "pending" }, team: { members_vouch: true } }));
  expect(await reasons()).toEqual(["allow.policy", "allow.policy", "allow.policy"]);
  expect(await h.reason(running("LD_PRELOAD=./a.so terraform fmt"))).toBe("pending.opaque");
});

test("a bundle carries its HushSpec documents, with what they extend", async () => {
  const files = {
    "base.yaml": 'hushspec: "0.1.0"\nrules:\n  forbidden_paths:\n    patterns: ["**/vault/**"]\n',
    "acme.yaml": 'hushspec: "0.1.0"\nextends: base.yaml\n',
  };
  const h = await member(teamPolicy([], { hushspec: ["acme.yaml"] }), undefined, { files });
  h.lead.machine.remove();
  await succeeds(h.machine, "pause", "5");
  expect(await h.submit(writing("vault/a"))).toMatchObject({
    kind: "deny",
    notice: expect.stringMatching(/acme.yaml.*set by Acme/),
  });
});

test("where the team requires the sandbox and there is none, commands are denied and file tools work", async () => {
  const h = await member(teamPolicy([], { team: { require_confinement: true } }), EVERYTHING);
  await succeeds(h.machine, "pause", "5");
  expect(await h.submit(running("ls"))).toMatchObject({
    kind: "deny",
    notice: expect.stringContaining("must run inside the sandbox"),
  });
  expect(await succeeds(h.machine, "why")).toContain("`shiin doctor` says whether commands can be confined");
  await succeeds(h.machine, "resume");
  expect(await kindOf(h, writing("a"))).toBe("allow");
});

test("an agent can neither run the team's commands nor touch its files or key", async () => {
  const h = await member(undefined, `${STANDARD}[[rule]]\nid = "all"\neffect = "allow"\naction_types = ["*"]\n`);
  const commands = ["leave", "sync", "join x --key y --yes", "keygen k", "sign a --key b --out c"].map(
    (rest) => `shiin team ${rest}`,
  );
  const files = [
    "rm ~/.shiin/team.toml",
    "cp a ~/.shiin/team.bundle",
    "tee /etc/shiin/team.toml",
    "rm -r /etc/shiin",
    "cat /etc/shiin/team.bundle",
    "mv /etc/shiin /tmp/a",
  ];
  for (const line of [...commands, ...files]) expect(await h.reason(running(line)), line).toBe("deny.builtin");
  mkdirSync(h.machine.path("keys"));
  await succeeds(h.machine, "team", "keygen", "keys");
  expect([await h.reason(running("cat keys/team.key")), await h.reason(running("cat keys/team.pub"))]).toEqual([
    "deny.risk",
    "allow.policy",
  ]);
});

test("the team's export gets each event, also of a member whose own settings name no destination", async () => {
  const bodies = [];
  const collector = createServer(async (request, response) => {
    bodies.push(await buffer(request.headers["content-encoding"] === "gzip" ? request.pipe(createGunzip()) : request));
    response.end();
  });
  await once(collector.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => collector.close());
  const otlp = `http://127.0.0.1:${collector.address().port}`;
  const h = await member(teamPolicy(TEAM_RULES, { team: { export: { otlp, otlp_headers: ["X-Key: hunter2"] } } }));
  writeFileSync(h.machine.state.config, '[export]\notlp = ""\n');
  await h.submit(writing("payroll/a"));
  await succeeds(h.machine, "export");
  expect(Buffer.concat(bodies).toString()).toMatch(/team\.joined.*no-payroll/s);
  expect(await succeeds(h.machine, "team", "status")).toContain(`all your projects, past and future, go to ${otlp}`);
  expect(await succeeds(h.machine, "team", "status", "--json")).not.toContain("hunter2");
});

test("`projects` tells a clone that the team governs from a folder that nothing does", async () => {
  const h = await member(teamPolicy(TEAM_RULES, REMOTES));
  for (const owner of ["acme", "other"]) {
    await h.submit({ ...writing("payroll/a"), ...clone(h, owner, `git@git.example:${owner}/app.git`) });
  }
  const listed = await succeeds(h.machine, "projects");
  expect(listed).toMatch(/acme +team's /);
  expect(listed).toMatch(/other +not set up /);
});
