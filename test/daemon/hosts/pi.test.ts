import { expect, test } from "vitest";
import { findProblems } from "../../../daemon/hosts/inspect.ts";
import { pi } from "../../../daemon/hosts/pi.ts";
import { addHooks } from "../../../daemon/hosts/settings.ts";
import { operationsOf, read } from "../../support/host-tools.ts";
import { scratch } from "../../support/scratch.ts";

test("each tool is decided for what pi really does with it", () => {
  const mcp = JSON.stringify({ mcpServers: { "my-db": {} } });
  const { project } = scratch({ "it\u2019s": "", "a b": "", ".pi/mcp.json": mcp });
  const cases = [
    ["read", { path: "it's" }, ["read it's", "read it\u2019s"]],
    ["read", { path: "he's" }, ["read he's"]],
    ["edit", { path: "a\u00A0b", edits: [] }, ["write a\u00A0b", "write a b"]],
    ["write", { path: "file:///p/%2Eenv" }, ["write /p/.env"]],
    ["grep", { pattern: "x", glob: "./.env" }, ["search . .env"]],
    ["mcp__my_db__query", {}, ["mcp-call my-db query"]],
    ["powershell", { command: "ls" }, ["tool x-pi.powershell"]],
  ];
  for (const [tool, input, expected] of cases)
    expect(operationsOf("pi", [tool, input], { cwd: project })).toEqual(expected);
});

test("it is told to ask only where it has a screen", () => {
  expect([true, false].map((hasUI) => read("pi", ["bash", { command: "ls" }, { hasUI }]).canAsk)).toEqual([
    true,
    false,
  ]);
});

test.each([
  ["../.pi/agent/settings.json", '{"extensions": ["-extensions/shiin.js"]}', 1],
  ["../.pi/agent/settings.json", '{"extensions": ["!*.js"]}', 1],
  ["../.pi/agent/settings.json", '{"extensions": ["-builtin:mcp", "!other.js"]}', 0],
  [".pi/settings.json", '{"extensions": ["-~/.pi/agent/extensions/shiin.js"]}', 1],
  ["../.pi/agent/extensions/.gitignore", "\uFEFF/*.js\r\n", 1],
  ["../.pi/agent/extensions/.gitignore", "*\n!shiin.js\n", 0],
  ["../.pi/agent/extensions/.gitignore", "# Mine\nnode_modules/\n", 0],
  ["../.pi/agent/extensions/package.json", '{"pi": {"extensions": ["a.js"]}}', 1],
  ["../.pi/agent/extensions/package.json", '{"dependencies": {}}', 0],
])("with %s as %j, doctor finds %i problems", async (file, text, count) => {
  const runner = { kind: "perl", interpreter: "perl", script: "/shim.pl", socket: "/s" };
  const { home, project } = scratch({ "../.pi/agent/extensions/shiin.js": addHooks(pi, "", { runner }), [file]: text });
  expect(await findProblems(pi, { env: { HOME: home }, root: project })).toHaveLength(count);
});
