// The evidence commands as a person runs them.
import { spawn } from "node:child_process";
import { appendFileSync, cpSync, readFileSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { installedFile } from "../../daemon/base/install.ts";
import { policyText } from "../support/engine.ts";
import { withEvidence } from "../support/evidence.ts";
import { scratch } from "../support/scratch.ts";

const RULES = [
  { id: "work", effect: "allow", action_types: ["fs.*"], resources: ["./**"] },
  { id: "no-secrets", effect: "deny", resources: ["**/.env"], reason: "Secrets stay shut." },
];
const FETCH = { actionType: "net.fetch", operations: [{ op: "fetch", url: "https://docs.example.com/guide" }] };
const policyWith = (...more) => policyText([...RULES, ...more], { defaults: { decision: "pending" } });

async function history() {
  const made = await withEvidence({ ".shiin/policy.toml": policyWith(), ".env": "", "src/a.ts": "", "docs/a.md": "" });
  const { decide } = made;
  const denied = await decide("cat .env");
  await decide("cat src/a.ts");
  await decide("echo a > docs/a.md", { agent: "codex" });
  await decide("", FETCH);
  const held = await decide("", { ...FETCH, hold: "ticket" });
  await made.settle();
  return { ...made, denied, held, shiin: (...args) => made.machine.shiin(args) };
}

/** Without what differs from run to run. */
const steady = (text) =>
  text
    .replace(/\d{4}-\d\d-\d\dT[\d:.]+Z|\d\d:\d\d:\d\d/g, "TIME")
    .replace(/[\da-f-]{36}|(?<=t-)[\da-f]{12}|(?<=allow )[\da-f]{8}/g, "ID")
    .replace(/toml:\d+/g, "toml:N");

test("log, why and stats say what happened", async () => {
  const { shiin, held, denied } = await history();
  expect(steady(shiin("log").stdout)).toMatchInlineSnapshot(`
    "   2  TIME  deny.policy        cat: ./.env  rule:no-secrets  [claude-code]
       4  TIME  allow.policy       cat: ./src/a.ts  [claude-code]
       6  TIME  allow.policy       echo: ./docs/a.md  [codex]
       8  TIME  pending.grantable  net.fetch  docs.example.com  policy.no_rule  [claude-code]
      10  TIME  pending.grantable  net.fetch  docs.example.com  policy.no_rule  t-ID  [claude-code]
    "
  `);
  expect(steady(shiin("why").stdout)).toMatchInlineSnapshot(`
    "decision      Pending
    reason        pending.grantable
    stage         policy
    why           No rule allows it.
                    net.fetch docs.example.com
    action        net.fetch, by claude-code
    effects       net.fetch docs.example.com
    time          TIME, event 10
    request       ID
    session       s
    ticket        t-ID
    then          TIME t-ID waits for an approver
    in full       shiin replay ID
    next          \`shiin approvals\` answers it. \`shiin allow ID\` offers a rule, so that it is not held again.
    "
  `);
  expect(steady(shiin("why", "2").stdout)).toMatchInlineSnapshot(`
    "decision      Deny
    reason        deny.policy
    stage         policy
    rules         no-secrets
    why           Secrets stay shut. [rule no-secrets, .shiin/policy.toml:N]
                    fs.read ./.env (by cat)
    action        shell.exec, by claude-code
    effects       shell.exec cat
                  fs.read ./.env
    time          TIME, event 2
    request       ID
    session       s
    in full       shiin replay ID
    next          To allow it, narrow the rule no-secrets in .shiin/policy.toml, and run \`shiin trust\`. \`shiin explain\` tries the change first.
    "
  `);
  const explained = (id) => JSON.parse(shiin("why", "--json", id).stdout).decision.seq;
  expect([held.decision.approval.ticket, denied.decision.request_id.slice(0, 13)].map(explained)).toEqual([10, 2]);
  expect(shiin("why", "99")).toMatchObject({ status: 1, stderr: expect.stringContaining("No decision") });

  const { stdout } = shiin("stats");
  expect(stdout).toContain("░ allow 2 (40.0%)   ▒ pending 2 (40.0%)   █ deny 1 (20.0%)");
  expect(stdout).toMatch(/interruption\n +2 .* docs\.example\.com ×2\n +1 +rule:no-secrets +cat \.\/\.env ×1\n/);
});

test("log filters, and follows into the file that a repair starts", async () => {
  const { machine, project, shiin, decide } = await history();
  const filtered = shiin("log", "--json", "--since", "1h", "--agent", "claude-code", "--decision", "allow,deny");
  const lines = readFileSync(project.log, "utf8").split("\n");
  expect(filtered.stdout).toBe(`${lines.slice(0, 4).join("\n")}\n`);

  const options = { cwd: machine.project, env: machine.env };
  const follower = spawn(process.execPath, [installedFile("dist/shiin.js"), "log", "1", "--follow"], options);
  onTestFinished(() => void follower.kill());
  let shown = "";
  follower.stdout.on("data", (chunk) => {
    shown += chunk;
  });
  const shows = (text) => expect.poll(() => shown, { timeout: 30_000 }).toContain(text);
  await shows("pending.grantable");
  await decide("cat 'src/\u001b[2J.ts'");
  await shows("./src/\\u{1b}[2J.ts");
  appendFileSync(project.log, "broken\n");
  shiin("audit", "repair");
  await shows("shiin.audit.repair");
});

test("replay shows what a draft policy would change, newly allowed first", async () => {
  const { machine, shiin, denied, fileOf, held } = await history();
  const draft = policyWith(
    { id: "frozen-docs", effect: "deny", action_types: ["fs.write"], resources: ["./docs/**"] },
    { id: "docs-site", effect: "allow", action_types: ["net.fetch"], hosts: ["docs.example.com"] },
  );
  machine.write({ "draft.toml": draft });
  expect(shiin("replay", "--since", "7d", "--policy", "draft.toml").stdout).toMatchInlineSnapshot(`
    "5 decisions replayed: 3 would change

    Newly allowed
         2  rule:docs-site  (was pending: policy.no_rule)
              2× net.fetch https://docs.example.com/guide

    Newly denied
         1  rule:frozen-docs  (was allow: rule:work)
              1× echo a > docs/a.md
    "
  `);
  expect(steady(shiin("replay", denied.decision.request_id.slice(0, 8)).stdout)).toMatchInlineSnapshot(`
    "request       ID
    time          TIME
    action        cat .env
    recorded      deny (deny.policy)  rule:no-secrets
    replayed      deny (deny.policy)  rule:no-secrets
    the decision is reproduced
    "
  `);
  expect(shiin("replay", fileOf(held, "replay"), "draft.toml").stdout).toContain("would change the decision to allow");

  cpSync(fileOf(denied, "replay"), fileOf(held, "replay"));
  expect(shiin("replay", "--since", "7d")).toMatchObject({
    status: 1,
    stdout: "4 decisions replayed: all reproduced\n",
    stderr: expect.stringContaining("not to the one in its name"),
  });
});

test("someone with only copies and the public key can verify them, and sees a removed tail", async () => {
  const { project, shiin, denied, fileOf } = await history();
  const auditor = scratch({ "key.json": shiin("key", "public").stdout });
  cpSync(project.dir, auditor.project, { recursive: true });
  const verify = (...args) => auditor.shiin(["verify", ...args]);
  const receipt = join("evidence", basename(fileOf(denied, "receipt")));
  expect(verify(receipt).stderr).toContain("Name the signer's public key");
  expect(verify(receipt, "key.json", "--log", "audit.jsonl").stdout).toMatch(/deny \(deny.policy\).*event 2\n$/s);
  expect(verify("evidence", "key.json", "--log", "audit.jsonl").stdout).toContain("5 receipts and 5 replay files");

  auditor.write({ "audit.jsonl": auditor.read("audit.jsonl").replace(/(.*\n){3}$/, "") });
  expect(verify("audit.jsonl").stdout).toContain("cannot show that its end is missing");
  const cut = verify("evidence/checkpoint.json", "key.json", "--log", "audit.jsonl");
  expect(cut).toMatchObject({ status: 1, stderr: expect.stringContaining("event 9 is missing") });
  rmSync(auditor.path("evidence/checkpoint.json"));
  expect(verify("evidence", "key.json", "--log", "audit.jsonl").stderr).toContain("does not hold the decision");
});

test("an edited copy in the place of the workspace's link is not called intact", async () => {
  const { machine, shiin } = await history();
  const edited = machine.read(".shiin/audit.jsonl").replace('"decision":"deny"', '"decision":"allow"');
  rmSync(machine.path(".shiin/audit.jsonl"));
  machine.write({ ".shiin/audit.jsonl": edited });
  expect(shiin("verify")).toMatchObject({ status: 1, stderr: expect.stringContaining("event 2 was altered") });
  rmSync(machine.path(".shiin/audit.jsonl"));
  shiin("trust");
  expect(shiin("verify", ".shiin/audit.jsonl").stdout).toContain("signed at event 11, and matches");
});
