import { expect, test } from "vitest";
import { readText } from "../../../daemon/base/files.ts";
import { parsePolicy } from "../../../daemon/policy/parse.ts";
import { LIMITS } from "../../../proto/limits.ts";

const RULE = 'version = 1\n[[rule]]\nid = "a"\neffect = "deny"\n';
const CAPABILITY = 'version = 1\n[capabilities.a]\nid = "a"\n';

// biome-ignore format: one case a line
const PROBLEMS = [
  ["", 1, "POL-0007", "version = 1"],
  ["version = 2", 1, "POL-0007", "version = 1"],
  ["version = 1\nid = “a”", 2, "POL-0002", "curly quotes"],
  ['version = 1\n[[rules]]\nid = "a"', 2, "POL-0003", "`rule`"],
  ['version = 1\n[rule]\nid = "a"', 2, "POL-0007", "[[rule]]"],
  ['version = 1\n[defaults]\ndecision = "allow"', 3, "POL-0007", '"deny" or "pending"'],
  [`${RULE}resorces = ["./a"]`, 5, "POL-0003", "`resources`"],
  [`${RULE}resources = "./a"`, 5, "POL-0007", 'resources = ["./a"]'],
  [`${RULE}resources = [\n  "./a",\n  "src/**",\n]`, 7, "POL-0008", "./src/**"],
  [`${RULE}resources = ["./a/../b"]`, 5, "POL-0008", "`..`"],
  [`${RULE}resources = ["$HOME/.ssh/**"]`, 5, "POL-0008", "~/.ssh/**"],
  [`${RULE}resources = ["./[a"]`, 5, "POL-0005", "unclosed"],
  [`${RULE}resources = ["./${"{a,b}".repeat(20)}"]`, 5, "POL-0005", "alternatives"],
  [`${RULE}commands = ["a${"{,}".repeat(1400)}"]`, 5, "POL-0005", "4096 characters"],
  [`${RULE}action_types = ["fs.raed"]`, 5, "POL-0008", "`fs.read`"],
  [`${RULE}action_types = ["Bash"]`, 5, "POL-0008", "`shell.exec`"],
  [`${RULE}action_types = ["mcp__a__b"]`, 5, "POL-0008", "`mcp.tool.a.b`"],
  [`${RULE}action_types = ["*.read"]`, 5, "POL-0005", "only come last"],
  [`${RULE}hosts = ["https://example.com/a"]`, 5, "POL-0008", "`example.com`"],
  [`${RULE}hosts = ["http://localhost:3000/a"]`, 5, "POL-0008", "`localhost:3000`"],
  [`${RULE}hosts = ["example.com:65536"]`, 5, "POL-0008", "1 to 65535"],
  [`${RULE}hosts = ["$LOOPBACK:0"]`, 5, "POL-0008", "1 to 65535"],
  [`${RULE}hosts = ["localhost:*"]`, 5, "POL-0008", "`localhost` for any port"],
  [`${RULE}hosts = ["localhost:3000-3010"]`, 5, "POL-0008", "one entry for each"],
  [`${RULE}hosts = [":3000"]`, 5, "POL-0008", "not a host name"],
  [`${RULE}action_types = ["net.fetch"]\nresources = ["./a"]`, 6, "POL-0008", "never match"],
  [`${RULE}except = ["./a"]`, 5, "POL-0007", "`resources`"],
  [`${RULE}reach = "named"`, 5, "POL-0003", "`reach`"],
  [`${RULE}reason = """\n[[rule]]\n"""\n[[rule]]\neffect = "deny"\nid = "a"`, 10, "POL-0004", "line 2"],
  ['version = 1\n[[rule]]\nid = "a"\neffect = "ask"', 4, "POL-0007", "`pending`"],
  ['version = 1\nrule = [\n{ id = "a", effect = "deny" },\n{ id = "b", effect = "ask" },\n]', 4, "POL-0007", "`pending`"],
  [`${RULE}resources = [\n# "a"\n"./b",\n"\\u0061",\n]`, 8, "POL-0008", "./a"],
  ['version = 1\n[[rule]]\nid = "a"', 2, "POL-0007", "no `effect`"],
  [`${CAPABILITY}allow = false\naction_types = ["*"]`, 4, "POL-0007", "allow = true"],
  [`${CAPABILITY}allow = true\ndeny = true\naction_types = ["*"]`, 4, "POL-0007", "exactly one"],
  [`${CAPABILITY}allow = true`, 2, "POL-0007", "`action_types`"],
  ['version = 1\n[risk]\nhushspec = ["a.yaml"]', 3, "POL-0003", "above the first table"],
  ['version = 1\n[hushspec_enforcement]\noverrides = { rules.egress = "monitor" }', 3, "POL-0007", "Quote the rule"],
  ['version = 1\n[risk]\nsecret_paths = "deny"', 3, "POL-0003", "`secret_path`"],
  ['version = 1\n[risk]\nbulk_delete = { decision = "deny", threshold = 0 }', 3, "POL-0007", "above zero"],
  ['version = 1\n[identity.require]\nshell.exec = "attested-local"', 3, "POL-0007", "Quote the action type"],
  ['version = 1\n[mcp.db.tools.query]\nsql = "sqll"', 3, "POL-0007", "`sql`"],
];

test.each(PROBLEMS)("%j has an error at line %i", (text, line, code, hint) => {
  const [error, ...others] = parsePolicy(text, "p.toml").diagnostics;
  expect(others).toEqual([]);
  expect(error).toMatchObject({
    severity: "error",
    file: "p.toml",
    line,
    code: `SHIIN-${code}`,
    text: text.split("\n")[line - 1].slice(0, 200),
  });
  expect(`${error.message} ${error.fix}`).toContain(hint);
});

test.each([
  [`${RULE}resources = ["./app/[id]/**"]`, "name in brackets"],
  [`${RULE}commands = ["Bash(rm *)"]`, "Claude Code"],
  [`${RULE}agents = ["claude", "my-agent", "codex"]`, "`claude` is no host's name"],
  [`${RULE}hosts = ["::1:5432"]`, "IPv6 address, with any port"],
  [`${RULE}commands = []`, "no constraint"],
  [`${RULE}commands = ["git push:*"]`, "colon"],
  [`${RULE}action_types = ["deploy.release"]`, "custom agent"],
  ['version = 1\n[[rule]]\nid = "a"\neffect = "allow"\naction_types = ["net.fetch"]', "no capability"],
])("%j gets a warning", (text, hint) => {
  expect(parsePolicy(text, "p").diagnostics).toMatchObject([
    { severity: "warning", message: expect.stringContaining(hint) },
  ]);
});

test("every problem is reported at once, in order", () => {
  const { diagnostics } = parsePolicy(`${RULE}comands = []\nresources = ["a"]\n[risk]\nbulk_delete = "maybe"`, "p");
  expect(diagnostics.map(({ line }) => line)).toEqual([5, 6, 8]);
});

test.each(["standard", "strict"])("the %s preset is clean, and the same with a BOM and CRLF", (name) => {
  const text = readText(`policies/${name}.toml`);
  const policy = parsePolicy(text, "p");
  expect(policy.diagnostics).toEqual([]);
  expect(parsePolicy(`\uFEFF${text.replaceAll("\n", "\r\n")}`, "p")).toEqual(policy);
});

test("a policy over the limit is refused unread", () => {
  const { diagnostics } = parsePolicy(`version = 1\n#${"x".repeat(LIMITS.policyBytes)}`, "p");
  expect(diagnostics).toMatchObject([{ code: "SHIIN-GEN-0004", message: expect.stringContaining("2 MiB") }]);
});

test("braces cannot make a small policy large", () => {
  const pattern = `"${"x".repeat(2000)}${"{a,b,c,d,e,f,g,h}".repeat(3)}",`;
  const { diagnostics } = parsePolicy(`${RULE}commands = [${pattern.repeat(900)}]`, "p");
  expect(diagnostics).toMatchObject([{ code: "SHIIN-GEN-0004", message: expect.stringContaining("braces") }]);
});

test("each item of a long list is reported on its own line", () => {
  const items = Array.from({ length: 20_000 }, (_, index) => `"src/${index}",\n`);
  const { diagnostics } = parsePolicy(`${RULE}resources = [\n${items.join("")}]`, "p");
  expect(diagnostics).toHaveLength(20_000);
  expect(diagnostics.find(({ message }) => message.includes("`src/19999`")).line).toBe(20_005);
});

test.each([
  ["version =\u00a01\n", "no-break"],
  ["```toml\nversion = 1\n```\n", "Markdown"],
])("%j, as pasted from a page, gets a fix that names the cause", (text, fix) => {
  expect(parsePolicy(text, "policy.toml").diagnostics).toMatchObject([{ line: 1, fix: expect.stringContaining(fix) }]);
});

test.each([
  [`${RULE}\n[[rule]] # b\nid = "b"\neffect = "deny"`, [2, 6]],
  [`${RULE}reason = """\n[[rule]]\n"""\n  [[ "rule" ]]\nid = "b"\neffect = "deny"`, [2, 8]],
  ['version = 1\nrule = [\n{ id = "a", effect = "deny" },\n\n{ id = "b", effect = "deny" }]', [3, 5]],
])("each rule of %j knows its line", (text, lines) => {
  expect(parsePolicy(text, "p").rules.map(({ line }) => line)).toEqual(lines);
});

test("old Mac line ends and an empty reason are accepted", () => {
  const text = '# a\rversion = 1\r[[rule]]\rid = "a"\reffect = "deny"\rreason = ""\r';
  expect(parsePolicy(text, "policy.toml")).toMatchObject({ diagnostics: [], rules: [{ id: "a", line: 3 }] });
});
