import { expect, onTestFinished, test, vi } from "vitest";
import { opencode } from "../../../daemon/hosts/opencode.ts";
import plugin from "../../../shims/plugins/opencode.ts";
import { operationsOf } from "../../support/host-tools.ts";
import { scratch } from "../../support/scratch.ts";

test("each tool is decided for what OpenCode really does with it", () => {
  const machine = scratch({ "src/a.ts": "", "keys/id_rsa": "", ".env": "" });
  machine.run("ln", ["-s", "../keys/id_rsa", "src/link"]);
  const cases = [
    ["bash", { command: "ls", workdir: "src/link/.." }, ["shell ls /p/src"]],
    ["read", { filePath: "src" }, ["list src"]],
    ["write", { filePath: "~/../a" }, ["write ~/../a", "write ./~/../a"]],
    ["grep", { pattern: "x", path: "src" }, ["search src"]],
    ["grep", { pattern: "x", path: "src/link" }, ["search src/link", "search /p/keys"]],
    ["grep", { pattern: "x", path: "absent", include: "*.a" }, ["search absent *.a", "search /p *.a"]],
    ["apply_patch", { patchText: "*** Delete File:src/link/../b \r" }, ["patch *** Delete File: /p/src/b"]],
    [
      "task",
      { prompt: "See @.env, (@src and @src/a.ts... @.env." },
      ["read /p/.env", "list /p/src", "read /p/src/a.ts", "internal"],
    ],
    ["task", { prompt: "Mail me@.env about @types/node and `@.env`" }, ["internal"]],
    ["my_db_run_query", {}, ["mcp-call my.db run_query"], { servers: ["my.db"] }],
    ["a_b_c", {}, ["mcp-call a b_c", "mcp-call a_b c", "unknown"], { servers: ["a", "a_b"] }],
    ["my_own_tool", {}, ["tool x-opencode.my_own_tool"], { servers: ["demo"] }],
  ];
  for (const [tool, input, expected, more] of cases) {
    const operations = operationsOf("opencode", [tool, input, more], { cwd: machine.project });
    expect(operations.map((each) => each.replaceAll(machine.project, "/p"))).toEqual(expected);
  }
});

test.each([
  [{ bash: { "*": "ask", "git *": "allow" }, "*": "ask" }, true],
  [{ bash: { "*": "deny", "git *": "allow" } }, true],
  [{ bash: "deny" }, false],
  [{ bash: "allow", "*": "deny" }, false],
  [{ edit: "ask" }, false],
])("after the person's rules %j, the launcher gets one of its own: %s", async (given, isAdded) => {
  vi.stubGlobal("SHIIN", { hooks: {}, launch: "/s/runtime/confine run" });
  onTestFinished(() => void vi.unstubAllGlobals());
  const permission = structuredClone(given);
  await (await plugin({})).config({ permission });
  const added = isAdded && { "bash*": { "/s/runtime/confine run *": "allow", exit: "allow" } };
  expect(JSON.stringify(permission)).toBe(JSON.stringify({ ...given, ...added }));
});

test("doctor finds the variable that turns plugins off", async () => {
  const problemsWith = (env) => opencode.wiring.inspect({}, { env, root: "/p" });
  expect([await problemsWith({ OPENCODE_PURE: "1" }), await problemsWith({})]).toMatchObject([
    [{ severity: "off" }],
    [],
  ]);
});
