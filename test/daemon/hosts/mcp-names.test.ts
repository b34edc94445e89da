// A rule names an MCP tool as its server does, and a hook gets the host's spelling. These are the real hosts' spellings.
import { afterAll, expect, test } from "vitest";
import { seeTool } from "../../../daemon/store/mcp-tools.ts";
import { Store } from "../../../daemon/store/store.ts";
import { Scratch } from "../../../ops/scratch.ts";
import { enrolled, runShiin } from "../../support/cli.ts";
import { policyText } from "../../support/engine.ts";
import { hookPathOf, payloadOf } from "../../support/hosts.ts";

const LONG = "x".repeat(60);
const tools = (...names) => names.map((name) => `mcp.tool.${name}`);
const POLICY = policyText(
  [
    { effect: "allow", action_types: tools("db.*", "my_shop.*", "tool_box.*", "git_hub.*", "one.get-sum") },
    { effect: "allow", action_types: tools(`one.${LONG}_read`) },
    { effect: "allow", action_types: ["fs.*"], resources: ["./**"] },
    { effect: "deny", resources: ["**/.env"] },
    { effect: "deny", action_types: tools("db.drop-table", "db.drop.all", "db.purge-*", "db._reset", "db.a%2Fb") },
    { effect: "deny", action_types: tools(`db.${LONG}_drop`, "my-shop.*", "git.*", `${"s".repeat(60)}.drop`) },
    { effect: "pending", action_types: tools("db.run-migration") },
  ],
  {
    defaults: { decision: "pending" },
    hushspec: ["hush.yaml"],
    mcp: { "tool-box": { tools: { "open-file": { file: "read" } } } },
  },
);
const machine = await enrolled(
  new Scratch({
    ".mcp.json": '{"mcpServers": {"db": {}}}',
    "hush.yaml": 'hushspec: "1.0.0"\nrules:\n  tool_access:\n    block: [wipe-disk]\n',
  }),
  POLICY,
);
const hooks = hookPathOf(machine);
afterAll(() => hooks.close().finally(() => machine.remove()));

async function decisionOn(host, tool, input = {}) {
  const payload = payloadOf(host, machine.project, [tool, input, { servers: ["db", "git_hub"] }]);
  return (await hooks.send(host, payload)).reason.split(".")[0];
}

test.each([
  ["deny", "pi", "mcp__db__drop_table"],
  ["deny", "pi", "mcp__db__drop_table_0a1b2c3d"],
  ["deny", "pi", "mcp__db__purge_logs"],
  ["deny", "pi", "mcp__db__wipe_disk"],
  ["deny", "pi", "mcp__my_shop__refund"],
  ["deny", "pi", `mcp__db__${LONG.slice(14)}_0a1b2c3d`],
  ["deny", "codex", "mcp__db__drop_all"],
  ["deny", "codex", "mcp__db__reset"],
  ["deny", "codex", "mcp__my_shop_0123456789ab__refund"],
  ["deny", "codex", `mcp__db__${LONG.slice(18)}_0123456789ab`],
  ["deny", "qwen", "mcp__db__drop_all_16s6079"],
  ["deny", "qwen", `mcp__db__${LONG.slice(14)}_075uvoj`],
  ["deny", "qwen", `mcp__${"s".repeat(50)}_0cnf5fm`],
  ["deny", "claude-code", "mcp__db__drop_all"],
  ["deny", "opencode", "db_a_b"],
  ["deny", "copilot", "db-drop-all"],
  ["deny", "copilot", "db-drop-all2"],
  ["deny", "copilot", `db-${LONG}_`],
  ["pending", "pi", "mcp__db__run_migration"],
  // The name was cut before the part that an allow rule names.
  ["pending", "pi", `mcp__one__${LONG.slice(15)}_0a1b2c3d`],
  ["allow", "pi", "mcp__one__get_sum"],
  ["allow", "pi", "mcp__db__drop_tables"],
  ["allow", "qwen", "mcp__db__drop_table"],
  ["allow", "opencode", "git_hub_get_me"],
])("%s: %s calls %s", async (decision, host, tool) => {
  expect(await decisionOn(host, tool)).toBe(decision);
});

test("a mapping, a hash and a task's limits each find a respelt tool", async () => {
  expect(await decisionOn("pi", "mcp__tool_box__open_file", { file: machine.path(".env") })).toBe("deny");
  const cut = `mcp__db__${LONG.slice(14)}`;
  await runShiin(machine, "task", "start", "Read", "--forbid", "mcp.tool.db.add-row");
  expect([await decisionOn("codex", "mcp__db__add_row"), await decisionOn("codex", "mcp__db__get_row")]).toEqual([
    "deny",
    "allow",
  ]);
  const listed = { project: machine.project, server: "db", tool: `${LONG}_read` };
  const store = new Store(machine.state);
  seeTool(store, listed, {});
  store.close();
  expect([await decisionOn("pi", `${cut}_c0ca634b`), await decisionOn("qwen", `${cut}_1ixpj1y`)]).toEqual([
    "allow",
    "allow",
  ]);
});
