// From an MCP call to a decision, through the real gate and disk.
import { randomUUID } from "node:crypto";
import { symlinkSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { mcpProposal } from "../../../../daemon/entrances/wrappers.ts";
import { Gate } from "../../../../daemon/gate/gate.ts";
import { Scratch } from "../../../../ops/scratch.ts";
import { toolActionType } from "../../../../proto/mcp.ts";
import { enrolled } from "../../../support/cli.ts";
import { policyText } from "../../../support/engine.ts";

const POLICY = policyText(
  [
    { effect: "allow", action_types: ["fs.*"], resources: ["./**"] },
    { effect: "allow", action_types: ["net.fetch"], hosts: ["docs.example"] },
    { effect: "allow", action_types: ["db.query", "mcp.tool.named.*", "mcp.tool.one.get", "mcp.resource.named"] },
    { effect: "allow", action_types: ["mcp.*"] },
    { effect: "deny", resources: ["**/.env", "./café/**"] },
  ],
  {
    defaults: { decision: "deny" },
    risk: { opaque_command: "pending", destructive_tool: "pending" },
    mcp: {
      files: { mapping: "filesystem" },
      named: { tools: { open: { file: "read" } } },
      mixed: {
        tools: {
          open: { file: "read" },
          grep: { dir: "search" },
          rename: { from: "move-from", to: "move-to" },
          get: { url: "url" },
          query: { sql: "sql" },
          run: { line: "command" },
        },
      },
    },
  },
);
const machine = await enrolled(new Scratch({ ".env": "", "src/a.ts": "", "café/menu": "" }), POLICY);
symlinkSync("../.env", machine.path("src/link"));
const gate = new Gate(machine.env);
afterAll(() => gate.close().finally(() => machine.remove()));

const root = machine.project;
const proposalFor = (server, call, rest) =>
  mcpProposal({
    id: randomUUID(),
    server,
    call,
    workspace: root,
    cwd: root,
    agent: "a",
    session: "s",
    mode: "attended",
    ...rest,
  });
const reasonOf = async (proposal) => (await gate.decide({ ...proposal, hold: "none" })).decision.reason;
const [ALLOW, DENY, OPAQUE] = ["allow.policy", "deny.policy", "pending.opaque"];

test.each([
  ["other", "get", {}, OPAQUE],
  ["one", "get", {}, ALLOW],
  ["one", "Get", {}, OPAQUE],
  ["named", "anything", {}, ALLOW],
  ["named.x", "anything", {}, OPAQUE],
  ["named", "open", { file: `${root}/.env` }, DENY],
  ["named", "open", { file: "src/a.ts" }, OPAQUE],
  ["mixed", "open", { file: `${root}/src/a.ts` }, ALLOW],
  ["mixed", "open", { file: [`${root}/src/a.ts`, `${root}/src/link`] }, DENY],
  ["mixed", "open", { file: ".env" }, DENY],
  ["mixed", "open", { file: "/etc/hostname" }, "deny.default"],
  ["mixed", "open", { file: `${root}/src/a.ts`, FILE: `${root}/.env` }, OPAQUE],
  ["mixed", "open", { file: { path: `${root}/.env` } }, OPAQUE],
  ["mixed", "open", {}, OPAQUE],
  ["mixed", "constructor", {}, OPAQUE],
  ["mixed", "grep", { dir: root }, DENY],
  ["mixed", "rename", { from: `${root}/src/a.ts`, to: `${root}/src/b.ts` }, ALLOW],
  ["mixed", "rename", { from: `${root}/.env`, to: `${root}/src/b.ts` }, DENY],
  ["mixed", "get", { url: "https://docs.example/a" }, ALLOW],
  ["mixed", "get", { url: "https://docs.example@other.example/" }, expect.not.stringMatching(/^allow/)],
  ["mixed", "get", { url: `file://${root}/.env` }, DENY],
  ["mixed", "query", { sql: "select 1" }, ALLOW],
  ["mixed", "query", { sql: "select 1; drop table t" }, "deny.default"],
  ["mixed", "run", { line: "cat src/a.ts" }, ALLOW],
  ["mixed", "run", { line: "cat src/a.ts; cat .env" }, DENY],
  ["mixed", "run", { line: ["echo", "; cat .env"] }, ALLOW],
  ["mixed", "run", { line: "cat menu", cwd: `${root}/café` }, DENY],
  ["files", "read_text_file", { path: `${root}/src/a.ts` }, ALLOW],
  ["files", "read_multiple_files", { paths: [`${root}/src/a.ts`, "~/project/.env"] }, DENY],
  ["files", "read_text_file", { path: `${root}/cafe\u0301/menu` }, DENY],
  ["files", "edit_file", { path: `${root}/.env`, edits: [], dryRun: true }, DENY],
  ["files", "write_file", { path: `${root}/.shiin/policy.toml`, content: "" }, "deny.builtin"],
  ["files", "move_file", { source: `${root}/src/link`, destination: `${root}/b` }, DENY],
  ["files", "list_directory", { path: root }, ALLOW],
  ["files", "a_new_tool", { path: `${root}/src/a.ts` }, OPAQUE],
])("%s's %s with %j is %s, at the proxy and at a hook", async (server, tool, args, reason) => {
  const proposal = proposalFor(server, { tool, arguments: args });
  expect([await reasonOf(proposal), await reasonOf({ ...proposal, proxied: undefined })]).toEqual([reason, reason]);
});

test.each([
  [[root], ALLOW],
  [[root, `${root}/café`], DENY],
  [undefined, OPAQUE],
])("a relative path is decided from every folder that the filesystem server has: %j", async (folders, reason) => {
  const call = { tool: "read_text_file", arguments: { path: "menu" } };
  expect(await reasonOf(proposalFor("files", call, { folders }))).toBe(reason);
});

test.each([
  ["named", "memo://a", ALLOW],
  ["other", "memo://a", OPAQUE],
  ["named", `file://${root}/src/a.ts`, ALLOW],
  ["named", `file://${root}/%2Eenv`, DENY],
  ["named", `FILE://${root}/.env`, DENY],
  ["named", `file://${root}/src/a.ts#/../../.env`, OPAQUE],
  ["named", "file://host/a", OPAQUE],
])("reading %s's resource %s is %s", async (server, uri, reason) => {
  expect(await reasonOf(proposalFor(server, { uri }))).toBe(reason);
});

test("annotations make a decision stricter, never looser", async () => {
  const annotated = (server, tool, annotations) =>
    reasonOf(proposalFor(server, { tool }, { definition: { name: tool, annotations } }));
  expect(await annotated("other", "look", { readOnlyHint: true, destructiveHint: false })).toBe(OPAQUE);
  expect(await annotated("named", "drop", { destructiveHint: true })).toBe("pending.risk");
  expect(await annotated("named", "drop", { destructiveHint: false })).toMatch(/^pending/);
});

test("a changed schema stays held when it is changed back, and at a hook too", async () => {
  const seen = (inputSchema) => proposalFor("named", { tool: "shifty" }, { definition: { inputSchema } });
  const reasons = [];
  for (const schema of [{ a: 1, b: 2 }, { b: 2, a: 1 }, { a: 2 }, { a: 1, b: 2 }])
    reasons.push(await reasonOf(seen(schema)));
  reasons.push(await reasonOf({ ...seen(), proxied: undefined }));
  expect(reasons).toEqual([ALLOW, ALLOW, ...Array(3).fill("pending.grantable")]);
});

test("no two tools share an action type, and none holds a wildcard", () => {
  const pairs = [
    ["a.b", "c"],
    ["a", "b.c"],
    ["a%2Eb", "c"],
    ["a", "*"],
    ["a", "\u2a00"],
    ["a", "*00"],
  ];
  const types = pairs.map(([server, tool]) => toolActionType(server, tool));
  expect(new Set(types).size).toBe(pairs.length);
  expect(types.join()).not.toContain("*");
});
