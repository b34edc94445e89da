// No lower layer, grant, pause or expiry turns what a team denies or holds into an allow.
import fc from "fast-check";
import { stringify } from "smol-toml";
import { afterAll, expect } from "vitest";
import { replaceFile } from "../../../daemon/base/files.ts";
import { snapshotDigestOf } from "../../../daemon/engine/request.ts";
import { DOCUMENT_FORMAT } from "../../../daemon/extensions/documents.ts";
import { listOf, Policies, personalFileOf } from "../../../daemon/policy/load.ts";
import { teamFilesIn } from "../../../daemon/policy/membership.ts";
import { sourceFrom } from "../../../daemon/policy/source.ts";
import { Store } from "../../../daemon/store/store.ts";
import { generateTeamKey, readSigningKey } from "../../../daemon/team/keys.ts";
import { signBundle } from "../../../daemon/team/sign.ts";
import { findWorkspace } from "../../../daemon/workspace/workspace.ts";
import { Scratch } from "../../../ops/scratch.ts";
import { actionOf, fetching, PLACES, path, policyOf, policyText, running, verdictOf } from "../../support/engine.ts";
import { fuzz } from "../../support/fuzz.ts";

const STRICTNESS = ["allow", "pending", "deny"];
const SIGNALS = ["secret_path", "bulk_delete", "remote_write", "opaque_command", "outside_workspace"];

const ACTIONS = [
  actionOf(path("fs.read", "/h/w/.env")),
  actionOf(path("fs.write", "/h/w/src/a")),
  actionOf(path("fs.write", "/h/notes")),
  actionOf(...Array.from({ length: 25 }, (_, index) => path("fs.delete", `/h/w/src/${index}`))),
  actionOf(fetching("example.com", { signals: ["remote_write"] })),
  running("make deploy", "tool"),
  { ...running("make deploy", "tool"), confined: true },
  { ...running("./x", "unknown"), confined: true },
  running("cat .env", "plain", [path("fs.read", "/h/w/.env")]),
];

const oneOf = (...values) => fc.constantFrom(...values);
const selector = oneOf(
  { action_types: ["*"] },
  { resources: ["./src/**"] },
  { resources: ["**/.env"] },
  { resources: ["~/**"], except: ["./src/**"] },
  { commands: ["make *"] },
  { action_types: ["net.*"], hosts: ["example.com"] },
);
const allow = fc
  .tuple(
    selector,
    oneOf({}, { accepts: ["bulk_delete", "remote_write", "outside_workspace"] }, { overrides: ["r0", "r1"] }),
  )
  .map(([selected, lifts]) => ({ effect: "allow", ...selected, ...lifts }));
const restriction = fc.tuple(selector, oneOf("deny", "pending")).map(([selected, effect]) => ({ effect, ...selected }));
const settings = (decisions) =>
  fc.record(
    {
      risk: fc.dictionary(oneOf(...SIGNALS), decisions, { noNullPrototype: true }),
      defaults: fc.record({ decision: oneOf("deny", "pending") }),
      confine: fc.record({ opaque: oneOf("allow", "rules") }),
      not_secret: fc.constant(["./.env"]),
      identity: oneOf(
        { agents: { "claude-code": {} } },
        { agents: { codex: {} } },
        { require: { "fs.*": "attested-local" } },
      ),
    },
    { requiredKeys: [] },
  );
const layer = (rule, decisions) =>
  fc.record({ rules: fc.array(rule, { maxLength: 3 }), rest: settings(decisions), isSecretsRule: fc.boolean() });
/** Lower layers try to loosen. */
const lower = layer(fc.oneof({ arbitrary: allow, weight: 8 }, restriction), oneOf("allow", "allow", "pending"));
const textOf = ({ rules, rest, isSecretsRule }, more = {}) =>
  policyText(
    rules.map((rule, index) => (isSecretsRule && index === 0 ? { id: "no-secrets", ...rule } : rule)),
    { ...rest, ...more },
  );

const machine = new Scratch();
const store = new Store(machine.state);
const signer = readSigningKey(generateTeamKey(machine.path("keys")).files.secret);
const files = teamFilesIn(machine.state.dir);
replaceFile(files.membership, stringify({ source: "/absent", key: signer.key }));
const seen = { objections: 0, allows: 0 };
afterAll(() => {
  store.close();
  machine.remove();
  expect(Math.min(seen.objections, seen.allows)).toBeGreaterThan(50);
});

fuzz(
  "whatever the team alone denies or holds is at least as strict under any other layers",
  fc.record({
    team: layer(fc.oneof(allow, restriction), oneOf(...STRICTNESS)),
    exclusive: fc.boolean(),
    isExpired: oneOf(false, false, true),
    monitored: oneOf(undefined, true),
    lower: fc.tuple(lower, lower, lower),
  }),
  async ({ team, exclusive, isExpired, monitored, lower: [user, project, personal] }) => {
    const text = textOf(team, { team: { exclusive } });
    const expires = isExpired ? new Date(0) : undefined;
    replaceFile(files.bundle, signBundle(sourceFrom(text, "team.toml"), signer, { version: 1, expires }).text);
    replaceFile(machine.state.userPolicy, textOf(user));
    const workspace = findWorkspace(store, machine.project);
    const own = { ...sourceFrom(textOf(personal), "personal.toml"), name: "personal" };
    const draft = {
      trusted: sourceFrom(textOf(project), "policy.toml"),
      files: new Map([[personalFileOf(workspace.project), own]]),
    };
    const policies = listOf(await new Policies(DOCUMENT_FORMAT).inForce(store, workspace, { draft }));
    const scope = {
      agent: "claude-code",
      workspace: PLACES.root,
      resource: "*",
      action_types: ["fs.read", "fs.write", "fs.delete", "net.fetch", "shell.exec"],
    };
    const grants = [
      { id: "g", kind: "scoped", session: "s", task: null, policy_snapshot: snapshotDigestOf(policies), scope },
    ];

    // The judge is the same text as a project's only policy, which involves nothing of teams.
    const alone = policyOf(text);
    for (const action of ACTIONS) {
      const { decision, findings } = verdictOf(alone, action);
      const objects = findings.some(({ result }) => result === "deny" || result === "pending");
      const together = verdictOf(policies, action, { grants, monitored });
      if (together.decision === "allow") seen.allows++;
      if (decision === "allow" || !(objects || exclusive)) continue;
      seen.objections++;
      expect(STRICTNESS.indexOf(together.decision)).toBeGreaterThanOrEqual(STRICTNESS.indexOf(decision));
      // Only such a verdict is enforced during a pause.
      if (monitored) expect(together.findings.some((finding) => finding.team)).toBe(true);
    }
  },
  120,
);
