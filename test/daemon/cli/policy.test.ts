import { existsSync, readdirSync, readlinkSync } from "node:fs";
import { checkParsePolicySet } from "@cedar-policy/cedar-wasm/nodejs";
import { expect, test } from "vitest";
import { installedFile, VERSION } from "../../../daemon/base/install.ts";
import { policyText } from "../../support/engine.ts";
import { requestFor } from "../../support/requests.ts";
import { scratch } from "../../support/scratch.ts";

const POLICY = policyText([
  { effect: "allow", action_types: ["fs.*"], resources: ["./**"] },
  { effect: "deny", resources: ["**/.env"], reason: "Keys live here." },
  { effect: "pending", hosts: ["*"] },
]);

test("--version and --help answer, and a mistyped command gets a suggestion", () => {
  const machine = scratch();
  expect(machine.shiin(["--version"]).stdout).toBe(`shiin ${VERSION}\n`);
  expect(machine.shiin(["--help"]).stdout).toContain("Start with `shiin setup`");
  expect(machine.shiin(["chekc"])).toMatchObject({ status: 1, stderr: expect.stringContaining("check") });
});

test("init writes and trusts a preset at the top level, keeps its links out of git, and never overwrites", () => {
  const machine = scratch({ "src/a.ts": "" });
  expect(machine.shiin(["init", "--preset", "strict"], { cwd: machine.path("src") }).status).toBe(0);
  expect(readlinkSync(machine.path(".shiin/audit.jsonl"))).toContain(machine.state.projects);
  expect(machine.git("status", "--porcelain", "-uall", ".shiin")).toBe("?? .shiin/.gitignore\n?? .shiin/policy.toml\n");
  expect(machine.shiin(["trust"]).stdout).toContain("already trusted");
  expect(machine.shiin(["init"])).toMatchObject({ status: 1, stderr: expect.stringContaining("already exists") });
  expect(machine.read(".shiin/policy.toml")).toContain('extends = "strict"');

  machine.git("clean", "-fdxq");
  const [, copy] = /is kept as (.*)\./.exec(machine.shiin(["init"]).stderr);
  expect(machine.read(copy)).toContain('extends = "strict"');
});

test("trust stores nothing without a yes, and nothing that is not valid", () => {
  const machine = scratch({ ".shiin/policy.toml": POLICY });
  expect(machine.shiin(["trust"])).toMatchObject({ status: 1, stderr: expect.stringContaining("--yes") });
  expect(machine.shiin(["check", "--read", "a"]).stderr).toContain("not trusted");
  machine.write({ ".shiin/policy.toml": `${POLICY}\nefect = 1` });
  expect(machine.shiin(["trust", "--yes"])).toMatchObject({ status: 1, stdout: expect.stringContaining("efect") });
});

test("check exits 0, 1 or 2, and leaves no trace", () => {
  const machine = scratch({ ".shiin/policy.toml": POLICY });
  const status = (args, env) => machine.shiin(["check", ...args], { env }).status;
  const fetching = ["--fetch", "https://example.com"];
  expect([status(["--write", "a.ts"]), status(["--read", ".env"]), status(fetching)]).toEqual([0, 1, 2]);
  expect(status(fetching, { SHIIN_UNATTENDED: "1" })).toBe(1);
  expect(machine.shiin(["check"]).stderr).toContain("exactly one action");
  expect(existsSync(machine.state.dir)).toBe(false);
});

test("explain shows the rule, its line and the effect, for a request file as people save it", () => {
  const machine = scratch().enrol(POLICY);
  const request = requestFor(machine.project, "fs.read", machine.path("\u001b[2J/.env"));
  machine.write({ "request.json": `\uFEFF// a note\r\n${JSON.stringify(request).replace(/}$/, ",\r\n}")}` });
  const { stdout, stderr } = machine.shiin(["explain", "request.json"]);
  expect(stdout).toMatch(/Keys live here\. \[rule r1, \.shiin\/policy\.toml:\d+\]\n +fs\.read \.\/.*\[2J\/\.env/);
  expect(stdout).not.toContain("\u001b");
  expect(stderr).toBe("");
  expect(JSON.parse(machine.shiin(["explain", "--json", "request.json"]).stdout)).toMatchObject({
    reason: "deny.policy",
    rules: ["r1"],
    trace: ["identity", "capability", "policy", "intent", "risk"].map((stage) => ({ stage })),
  });
});

test("validate reports every problem with its line, text and fix", () => {
  const text = 'version = 1\n[[rule]]\nid = "a"\neffect = "deny"\naction_types = ["fs.raed"]\nresource = ["./a"]\n';
  const { status, stdout } = scratch({ ".shiin/policy.toml": text }).shiin(["policy", "validate"]);
  expect(stdout).toMatch(/^\.shiin\/policy\.toml:5: error SHIIN-POL-0008.*\n +5 \| action_types.*\n +fix.*`fs\.read`/m);
  expect(stdout).toMatch(/^\.shiin\/policy\.toml:6: error SHIIN-POL-0003.*\n.*\n +fix.*`resources`/m);
  expect(status).toBe(1);
});

test("compile prints Cedar that Cedar itself accepts", () => {
  const { stdout } = scratch().enrol().shiin(["policy", "compile"]);
  expect(stdout).toMatch(/@id\("built-in\/protect-shiin"\)\nforbid/);
  expect(checkParsePolicySet({ staticPolicies: stdout })).toEqual({ type: "success" });
});

test("policy test fails on a wrong expectation and on a broken case, and says which", () => {
  const machine = scratch().enrol(POLICY);
  const vector = (id, name) =>
    JSON.stringify({
      schema: "shiin.test-vector/v1-draft.1",
      id,
      action_request: requestFor("/elsewhere", "fs.read", `/elsewhere/${name}`),
      expected: { decision: "allow", reason: "allow.policy" },
    });
  machine.write({
    ".shiin/tests/a.json": vector("source", "a.ts"),
    ".shiin/tests/b.json": vector("secret", ".env"),
    ".shiin/tests/c.json": "{",
  });
  const { status, stdout } = machine.shiin(["policy", "test"]);
  expect(stdout).toMatch(
    /ok +source.*\nFAILED +secret .*got deny\/deny\.policy\nFAILED +c\.json .*\n\n3 case\(s\), 2 failed/,
  );
  expect(status).toBe(1);
});

test("the project's own vectors pass", () => {
  const folder = installedFile("proto/vectors");
  const { cases } = JSON.parse(scratch().shiin(["policy", "test", "--json", folder]).stdout);
  expect(cases.filter(({ passed }) => !passed)).toEqual([]);
  expect(cases).toHaveLength(readdirSync(folder).length);
});
