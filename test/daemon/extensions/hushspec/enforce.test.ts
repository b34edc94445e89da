// Documents in the policy stage, through the gate.

import { existsSync, rmSync, symlinkSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { replayRecord } from "../../../../daemon/audit/replay-record.ts";
import { reproduce } from "../../../../daemon/audit/rerun.ts";
import { projectOf } from "../../../../daemon/workspace/workspace.ts";
import { validate } from "../../../../proto/validate.ts";
import { policyText } from "../../../support/engine.ts";
import { AWS_KEY, governedBy, yamlOf } from "../../../support/hushspec.ts";
import { gateOf } from "../../../support/requests.ts";

const DEFAULT = { extends: "builtin:default" };
const TYPES = {
  read: "fs.read",
  search: "fs.read",
  list: "fs.list",
  fetch: "net.fetch",
  delete: "fs.delete",
  shell: "shell.exec",
  "mcp-call": "mcp.tool.s.t",
};
const read = (path) => ({ op: "read", path });
const write = (path, content = "x", more = {}) => ({ op: "write", path, content, ...more });
const edit = (replaced, content) => write("src/a.ts", content, { edit: true, replaced });
const shell = (command) => ({ op: "shell", command });
const call = (tool, args = {}) => ({ op: "mcp-call", server: "s", tool, arguments: args });

/** `ask` answers with the reason, then any HushSpec rule that decided. */
function gateOn(machine) {
  const decide = gateOf(machine);
  const outcome = (operation, rest = {}) => {
    const actionType =
      operation.op === "mcp-call" ? `mcp.tool.s.${operation.tool}` : (TYPES[operation.op] ?? "fs.write");
    return decide("", { actionType, operations: [operation], ...rest });
  };
  const ask = async (operation, rest = {}) => {
    const { decision, judged } = await outcome(operation, rest);
    const [, rule = ""] = /^hushspec:(.*)/.exec(judged?.verdict.findings[0]?.cause) ?? [];
    return `${decision.reason} ${rule}`.trim();
  };
  return { outcome, ask };
}

async function expectAll(machine, cases) {
  const { ask } = gateOn(machine);
  for (const [operation, expected] of cases)
    expect.soft(await ask(operation), JSON.stringify(operation).slice(0, 200)).toBe(expected);
}

const ALLOWED = "allow.policy";
const FORBIDDEN = "deny.policy rules.forbidden_paths.patterns";
const LEAK = "deny.policy rules.secret_patterns.patterns.aws_access_key";

test("the default ruleset meets what an action really does", async () => {
  const machine = governedBy(DEFAULT, {}, { "../.ssh/config": "", "src/a.ts": "", "app/.env": "", ".env.example": "" });
  symlinkSync(machine.path("../.ssh/config"), machine.path("innocent"));
  await expectAll(machine, [
    [read("src/a.ts"), ALLOWED],
    [read(".env.example"), ALLOWED],
    [read("innocent"), FORBIDDEN],
    [{ op: "list", path: "~/.ssh" }, FORBIDDEN],
    [{ op: "list", path: "app" }, ALLOWED],
    [{ op: "search", path: "app", hidden: true }, FORBIDDEN],
    [{ op: "delete", path: "app" }, FORBIDDEN],
    [{ op: "move", from: "app/.env", to: "src/b" }, FORBIDDEN],
    [write("src/a.ts", AWS_KEY), LEAK],
    [write("test/a.ts", AWS_KEY), ALLOWED],
    [write("test/../src/a.ts", AWS_KEY), LEAK],
    [edit("a", AWS_KEY), LEAK],
    [edit(AWS_KEY, "process.env.KEY"), ALLOWED],
    [edit("a", "b\n".repeat(1001)), "deny.policy rules.patch_integrity.max_additions"],
    [edit("b\n".repeat(501), ""), "deny.policy rules.patch_integrity.max_deletions"],
    [edit("b\n".repeat(1001), `${"b\n".repeat(1001)}c`), ALLOWED],
    [{ op: "fetch", url: "https://github.com/a" }, ALLOWED],
    [{ op: "fetch", url: "https://github.com@a.test/" }, "deny.policy rules.egress.default"],
    [{ op: "fetch", url: `https://github.com/?k=${AWS_KEY}` }, LEAK],
    [call("t", { a: "b" }), ALLOWED],
    [call("t", { a: [{ b: AWS_KEY }] }), LEAK],
    [call("t", { a: "b".repeat(1 << 20) }), "deny.policy rules.tool_access.max_args_size"],
    [call("shell_exec"), "deny.policy rules.tool_access.block"],
    [call("git_push"), "pending.grantable rules.tool_access.require_confirmation"],
  ]);
});

test("a shell line meets every block that its effects do", async () => {
  const machine = governedBy(
    { extends: "builtin:ai-agent" },
    {},
    { "../.ssh/config": "", "src/a.ts": "", "app/.env": "" },
  );
  await expectAll(machine, [
    [shell("cat src/a.ts | wc -l"), ALLOWED],
    [shell("cd ~ && head .s*/config"), FORBIDDEN],
    [shell("grep -r KEY app"), FORBIDDEN],
    [shell("some-tool app/.env"), FORBIDDEN],
    [shell(`grep ${AWS_KEY} src/a.ts`), ALLOWED],
    [shell(`echo ${AWS_KEY} > test/key`), ALLOWED],
    [shell(`echo ${AWS_KEY} | tee src/key`), LEAK],
    [shell(`echo ${AWS_KEY.slice(0, 9)}''${AWS_KEY.slice(9)} > src/key`), LEAK],
    [shell(`sed -i s/a/${AWS_KEY}/ src/a.ts`), LEAK],
    [shell(`some-tool --key ${AWS_KEY}`), LEAK],
    [shell("r''m -rf /no-such-folder"), "deny.policy rules.shell_commands.forbidden_patterns[0]"],
  ]);
});

test("patterns may be relative to the workspace or the home", () => {
  const path_allowlist = { enabled: true, read: ["./**", "~/notes/**"], write: ["src/**"] };
  const outside = "deny.policy rules.path_allowlist";
  return expectAll(governedBy({ rules: { path_allowlist } }), [
    [read("~/notes/a"), ALLOWED],
    [read("~/other/a"), outside],
    [write("src/a"), ALLOWED],
    [write("lib/a"), outside],
    [write("../src/a"), outside],
  ]);
});

test("an allow grants nothing, and nor does a monitored deny", async () => {
  const rule = [{ id: "r", effect: "allow", action_types: ["fs.write"] }];
  await expectAll(governedBy(DEFAULT, { rule, hushspec_enforcement: { mode: "monitor" } }), [
    [{ op: "fetch", url: "https://github.com/" }, "deny.default"],
    [{ op: "fetch", url: "https://a.test/" }, "deny.default"],
  ]);
});

test("a monitored rule is logged and lets the action through, while the others are enforced", async () => {
  const machine = governedBy(DEFAULT, { hushspec_enforcement: { overrides: { "rules.forbidden_paths": "monitor" } } });
  await expectAll(machine, [
    [write(".npmrc"), ALLOWED],
    [write(".npmrc", AWS_KEY), LEAK],
  ]);
  expect(machine.read(projectOf(machine.state, machine.project).log)).toContain(
    "hushspec.monitor:rules.forbidden_paths.patterns",
  );
});

test("the user's documents apply beside the workspace's, whose monitor mode does not reach them", () => {
  const user = {
    "../.shiin/policy.toml": policyText([], { hushspec: ["mine.yaml"] }),
    "../.shiin/mine.yaml": yamlOf(DEFAULT),
  };
  return expectAll(governedBy({}, { hushspec_enforcement: { mode: "monitor" } }, user), [[read(".npmrc"), FORBIDDEN]]);
});

test("the policy supplies the context and the origin", () => {
  const forbidden_paths = {
    patterns: ["**/a"],
    when: { context: { environment: "production", "agent.id": "test-agent" } },
  };
  const origins = { profiles: [{ id: "ci", match: { provider: "github" }, egress: { block: ["a.test"] } }] };
  const hushspec_enforcement = { context: { environment: "production" }, origin: { provider: "github" } };
  return expectAll(governedBy({ rules: { forbidden_paths }, extensions: { origins } }, { hushspec_enforcement }), [
    [read("a"), FORBIDDEN],
    [read("b"), ALLOWED],
    [{ op: "fetch", url: "https://a.test/" }, "deny.policy extensions.origins.profiles.ci.egress.block"],
  ]);
});

describe("documents", () => {
  const CHILD = { extends: "../shared/base.yaml" };
  const BASE = { "shared/base.yaml": yamlOf({ rules: { forbidden_paths: { patterns: ["**/a"] } } }) };

  test("are protected, with all that they extend and the folders that hold them", () =>
    expectAll(governedBy(CHILD, {}, BASE), [
      [write("rules/team.yaml"), "deny.builtin"],
      [write("shared/base.yaml"), "deny.builtin"],
      [{ op: "move", from: "shared", to: "elsewhere" }, "deny.builtin"],
      [write("shared/other.yaml"), ALLOWED],
    ]));

  test("are in the snapshot and the trace; a change restricts at once, and loosens only when trusted", async () => {
    const machine = governedBy(CHILD, {}, BASE);
    const { ask, outcome } = gateOn(machine);
    const { snapshot, verdict, request } = (await outcome(read("a"))).judged;
    expect(validate("policy", JSON.parse(JSON.stringify(snapshot))).hushspec).toHaveLength(1);
    expect(verdict.trace[2]).toEqual({
      stage: "policy",
      result: "deny",
      reason: "hushspec:rules.forbidden_paths.patterns",
    });

    machine.write({
      "shared/base.yaml": `\uFEFF${BASE["shared/base.yaml"].replace("**/a", "**/b").replaceAll("\n", "\r\n")}`,
    });
    expect([await ask(read("a")), await ask(read("b"))]).toEqual([FORBIDDEN, FORBIDDEN]);
    expect(machine.shiin(["trust", "--yes"]).stdout).toContain("**/b");
    expect([await ask(read("a")), await ask(read("b"))]).toEqual([ALLOWED, FORBIDDEN]);
    expect((await outcome(read("a"))).judged.request.policy_snapshot).not.toBe(request.policy_snapshot);
  });

  test("that cannot be loaded deny everything, naming the line, until they are mended", async () => {
    const machine = governedBy(CHILD, {}, BASE);
    const { ask, outcome } = gateOn(machine);
    const policy = machine.read(".shiin/policy.toml");
    const good = { ...BASE, "rules/team.yaml": yamlOf(CHILD), ".shiin/policy.toml": policy };
    const set = (table) => ({ ".shiin/policy.toml": `${policy}\n[hushspec_enforcement]\n${table}\n` });
    const faults = [
      [() => rmSync(machine.path("shared/base.yaml")), /team.yaml, line 2: .*does not exist/],
      [() => rmSync(machine.path("rules/team.yaml")), /policy.toml, line 2: .*does not exist/],
      [() => machine.write({ "shared/base.yaml": `${yamlOf({})}rule: {}` }), /base.yaml, line 2/],
      [() => machine.write({ "shared/base.yaml": "" }), /is empty/],
      [() => machine.write(set('overrides = { "rules.egres" = "monitor" }')), /policy.toml, line \d\d: .*rules.egress/],
      [() => machine.write(set('context = { current_time = "now" }')), /policy.toml, line \d\d: .*current_time/],
    ];
    for (const [damage, notice] of faults) {
      expect(await ask(read("b"))).toBe(ALLOWED);
      damage();
      expect(await outcome(read("b"))).toMatchObject({
        decision: { reason: "deny.failure" },
        notice: expect.stringMatching(notice),
      });
      machine.write(good);
    }
  });
});

test("the sentinel file sets Shiin's latch, and removing it does not lift that", async () => {
  const machine = governedBy({}, { hushspec_enforcement: { mode: "monitor" } });
  const { ask } = gateOn(machine);
  machine.write({ ".hushspec_panic": "" });
  expect(await ask(read("a"))).toBe("deny.builtin");
  rmSync(machine.path(".hushspec_panic"));
  expect([await ask(read("a")), existsSync(machine.state.panic)]).toEqual(["deny.builtin", true]);
  machine.shiin(["panic", "--lift"]);
  expect(await ask(read("a"))).toBe(ALLOWED);
});

test("the sentinel also works in a folder that only the user's documents govern", async () => {
  const machine = governedBy({}, {}, { "../other/a": "" });
  const { ask } = gateOn(machine);
  const there = { start: machine.path("../other") };
  machine.write({
    [machine.state.userPolicy]: policyText([{ effect: "allow" }], { hushspec: ["builtin:permissive"] }),
  });
  expect(await ask(read("a"), there)).toBe(ALLOWED);
  machine.write({ "../other/.hushspec_panic": "" });
  expect(await ask(read("a"), there)).toBe("deny.builtin");
});

test("a long text is scanned to its end, while others are served", async () => {
  const { ask } = gateOn(governedBy(DEFAULT));
  const long = "sk-ant-almost ".repeat(20_000);
  const scan = ask(write("a", long));
  expect(await Promise.race([scan, ask(read(".env"))])).toBe("deny.policy rules.forbidden_paths.patterns");
  expect([await scan, await ask(write("a", long + AWS_KEY))]).toEqual([ALLOWED, LEAK]);
});

describe("posture", () => {
  const posture = {
    initial: "open",
    states: {
      open: { capabilities: ["file_access", "file_write"], budgets: { file_writes: 3 } },
      locked: { capabilities: ["file_access"] },
    },
    transitions: [
      { from: "open", to: "locked", on: "critical_violation" },
      { from: "locked", to: "open", on: "user_approval" },
    ],
  };
  const parts = { ...DEFAULT, extensions: { posture } };

  test("a budget is each session's own, is not overspent in a race, and outlasts the process", async () => {
    const machine = governedBy(parts);
    const gates = [gateOn(machine), gateOn(machine)];
    expect(await gates[0].ask(write(".env"))).toBe(FORBIDDEN);
    const answers = await Promise.all([0, 1, 2, 3, 4, 5, 6, 7].map((n) => gates[n % 2].ask(write(`f${n}`))));
    expect(answers.filter((answer) => answer === ALLOWED)).toHaveLength(3);
    const { ask } = gateOn(machine);
    expect(await ask(write("g"))).toBe("deny.policy extensions.posture.states.open.budgets.file_writes");
    expect(await ask(write("g"), { session: "other" })).toBe(ALLOWED);
    expect(machine.shiin(["hushspec", "posture", "s"]).stdout).toContain("file_writes 3 of 3");
    machine.shiin(["hushspec", "posture", "s", "--reset"]);
    expect(await ask(write("g"))).toBe(ALLOWED);
  });

  test("replay repeats each decision from its record, with the documents gone", async () => {
    const machine = governedBy(parts);
    const { outcome } = gateOn(machine);
    const outcomes = [await outcome(write("a")), await outcome(write("a", AWS_KEY)), await outcome(write("a"))];
    rmSync(machine.path("rules"), { recursive: true });
    const causes = [];
    for (const { decision, judged } of outcomes) {
      const { request, situation, snapshot, verdict } = judged;
      const policies = [{ digest: request.policy_snapshot, snapshot }];
      const record = replayRecord({ request, decision }, { situation, verdict, policies });
      const { changed, after } = await reproduce(JSON.parse(JSON.stringify({ record, snapshots: [snapshot] })));
      expect(changed).toBe(false);
      causes.push(after.cause.split(".").at(-1));
    }
    expect(causes).toEqual(["rule:r0", "aws_access_key", "capabilities"]);
  });

  test("a critical finding locks the session until a person signals", async () => {
    const machine = governedBy(parts);
    const { ask } = gateOn(machine);
    expect(await ask(write("a", AWS_KEY))).toBe(LEAK);
    expect([await ask(write("a")), await ask(read("a"))]).toEqual([
      "deny.policy extensions.posture.states.locked.capabilities",
      ALLOWED,
    ]);
    expect(machine.shiin(["hushspec", "posture", "typo", "--reset"]).stderr).toContain("typo has no posture");
    const { stdout } = machine.shiin(["hushspec", "posture", "s", "--signal", "user_approval", "--json"]);
    expect(JSON.parse(stdout)).toMatchObject([{ session: "s", state: "open" }]);
    expect(await ask(write("a"))).toBe(ALLOWED);
  });
});
