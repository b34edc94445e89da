import { expect, test } from "vitest";
import { importPermissions, rulesFrom } from "../../../daemon/learn/permissions.ts";
import { tomlOf } from "../../../daemon/learn/rules.ts";
import { actionOf, fetching, path, policyOf, policyText, running, verdictOf } from "../../support/engine.ts";

function imported(lists, base = ".") {
  const { permissions, skipped } = importPermissions([{ permissions: lists, base }]);
  return { rules: rulesFrom(permissions), skipped };
}
const tool = (text) => running(text, "tool");
const read = (file) => actionOf(path("fs.read", file));
const mcp = (name) => actionOf({ kind: "tool", value: "", confidence: "opaque", action_type: `mcp.tool.${name}` });

test.each([
  ["allow", "Bash(npm run test:*)", [tool("npm run test"), tool("npm run test a")], [tool("npm run testx")]],
  ["allow", "Bash(git log *)", [tool("git log"), tool("git log -5")], [tool("git logs")]],
  ["allow", 'Bash(git commit -m "a b")', [tool("git commit -m a b")], [tool("git commit -m a b --amend")]],
  ["ask", "Bash(git * main)", [tool("git push origin main")], [tool("git push")]],
  ["deny", "Bash(curl * | sh)", [{ ...tool("curl x"), line: "curl x | sh" }], [tool("curl x")]],
  ["deny", "Read(.env)", [read("/h/w/.env"), read("/h/w/a/.env")], [read("/h/w/.envrc")]],
  ["deny", "Read(./secrets)", [read("/h/w/secrets/a"), read("/h/w/a/secrets")], [read("/h/w/b")]],
  ["deny", "Read(/etc/**)", [read("/h/w/etc/a"), read("/etc/a")], [read("/h/etc/a")]],
  ["deny", "Edit(*.lock)", [actionOf(path("fs.delete", "/h/w/a/b.lock"))], [read("/h/w/b.lock")]],
  ["allow", "Read(/etc/**)", [read("/h/w/etc/a")], [read("/etc/a")]],
  ["allow", "Read(//etc/hosts)", [read("/etc/hosts")], [read("/h/w/etc/hosts")]],
  ["allow", "Read(~/notes/**)", [read("/h/notes/a")], [read("/h/a")]],
  ["allow", "Read(src/**)", [read("/h/w/src/a")], [read("/h/w/lib/src/a")]],
  ["allow", "Read", [read("/h/w/a")], [read("/h/a")]],
  ["allow", "WebFetch(domain:docs.rs)", [actionOf(fetching("docs.rs"))], [actionOf(fetching("docs.rs.example"))]],
  ["allow", "mcp__git", [mcp("git.log")], [mcp("github.log")]],
  ["deny", "mcp__git__push_*", [mcp("git.push_all")], [mcp("git.log")]],
])("%s %s matches what it did in Claude Code", (list, entry, matched, others) => {
  const policy = policyOf(`${policyText()}\n${tomlOf(imported({ [list]: [entry] }).rules)}`);
  const reason = { allow: "allow.policy", ask: "pending.grantable", deny: "deny.policy" }[list];
  expect([...matched, ...others].map((action) => verdictOf(policy, action).reason)).toEqual([
    ...matched.map(() => reason),
    ...others.map(() => "deny.default"),
  ]);
});

test("no credential reaches a rule or the list of skipped entries", () => {
  const entries = [
    "Bash(docker login -u me -p hunter2:*)",
    "Bash(PGPASSWORD=hunter2 psql:*)",
    'Bash(curl -H "Authorization: Bearer hunter2" https://example.com)',
    "Bash(mysql -uroot -phunter2 app)",
    'Bash(curl -d \'{"password":"hunter2"}\' https://example.com)',
  ];
  const piped = "Bash(echo hunter2 | docker login --password-stdin)";
  const result = imported({
    allow: [...entries, piped, "Bash(echo hunter2 | sudo -S ls)"],
    ask: entries,
    deny: entries,
  });
  expect(JSON.stringify(result)).not.toContain("hunter2");
  expect(result.rules.map(({ effect }) => effect)).toEqual(["pending", "deny"]);
  const policy = policyOf(`${policyText()}\n${tomlOf(result.rules)}`);
  expect(verdictOf(policy, tool("mysql -uroot -phunter2 app")).reason).toBe("deny.policy");
});

test.each([
  ["Bash(gh auth token)", "gh auth token"],
  ["Bash(terraform output:*)", "terraform output -json"],
  ["Bash(kubectl get:*)", "kubectl get secret/db", "kubectl get pods"],
  ["Bash(kubectl -n prod *)", "kubectl -n prod get secrets", "kubectl -n prod get pods"],
  ["Bash(docker:*)", "docker compose -f a.yml config", "docker compose up"],
  ["Bash(terra*)", "terraform state pull", "terraform plan"],
])("an imported %s does not allow %s", (entry, printing, ordinary) => {
  const { rules } = imported({ allow: [entry] });
  const policy = policyOf(`${policyText()}\n${rules.length > 0 ? tomlOf(rules) : ""}`);
  expect(verdictOf(policy, tool(printing)).decision).not.toBe("allow");
  if (ordinary) expect(verdictOf(policy, tool(ordinary)).decision).toBe("allow");
});

test("what cannot be carried over is named, with the reason", () => {
  const allow = [
    "Bash",
    'Bash("*")',
    "Bash(')",
    "Bash(a && b)",
    "Bash(echo {a,b})",
    "Agent(Explore)",
    "Read(../x)",
    "WebFetch(x)",
    "(",
    7,
  ];
  const { rules, skipped } = imported({ allow, defaultMode: "acceptEdits", additionalDirectories: ["../docs"] });
  expect(rules).toEqual([]);
  expect(skipped.map(({ entry }) => entry)).toEqual([...allow.map(String), "acceptEdits", "../docs"]);
  expect(skipped[0].why).toBe("Shiin allows a tool only by its name.");
});
