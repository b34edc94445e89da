// An approved call that the server answers with a question, through the real proxy.
import { expect, test } from "vitest";
import { installedFile } from "../../daemon/base/install.ts";
import { runShiin } from "../support/cli.ts";
import { policyText } from "../support/engine.ts";
import { newJournal, sharedMachine, startProxy, textOf, ticketIn, until } from "../support/mcp/proxy.ts";

const { machine, operator } = sharedMachine(policyText([{ effect: "pending", action_types: ["mcp.tool.modern.*"] }]));

const _meta = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientInfo": { name: "test", version: "1" },
  "io.modelcontextprotocol/clientCapabilities": { elicitation: { form: {} } },
};
const REPLY = { requestState: "asked", inputResponses: { where: { action: "accept", content: { region: "north" } } } };
const noGrantIsLeft = () => until(async () => (await operator("shiin.grants")).length === 0);

async function approvedCall(name) {
  const journal = newJournal(machine);
  const server = [process.execPath, installedFile("test/support/mcp/modern-server.mjs"), journal.path];
  const proxy = startProxy(machine, ["--name", "modern", "--", ...server]);
  const call = (more) => proxy.request("tools/call", { name, arguments: {}, _meta, ...more });
  const ticket = ticketIn(await call());
  await operator("shiin.approve.resolve", { ticket, resolution: "allow_once" });
  return { proxy, journal, ticket, result: (await call()).result, reply: () => call(REPLY) };
}

test("the next round is a listed grant, which lets one reply through", async () => {
  const { ticket, result, reply, journal } = await approvedCall("deploy");
  expect(result.resultType).toBe("input_required");
  expect(await operator("shiin.grants")).toMatchObject([{ grant: { ticket, kind: "single-use" } }]);
  expect(textOf(await reply())).toBe("deployed to north");
  expect(textOf(await reply())).toContain("holding");
  expect(journal.lines()).toEqual(["deploy"]);
  await noGrantIsLeft();
});

test.each([
  ["a panic", () => runShiin(machine, "panic").then(() => runShiin(machine, "panic", "--lift"))],
  ["revoking its ticket", (id) => operator("shiin.revoke", { id })],
  ["revoking its grant", async () => operator("shiin.revoke", { id: (await operator("shiin.grants"))[0].grant.id })],
])("after %s the reply is held", async (_, end) => {
  const { ticket, reply, journal } = await approvedCall("deploy");
  await end(ticket);
  expect(textOf(await reply())).toContain("holding");
  expect(journal.lines()).toEqual([]);
});

test("a call that asks nothing, or whose client leaves, keeps no grant", async () => {
  expect(textOf((await approvedCall("wipe")).result)).toBe("wiped");
  await noGrantIsLeft();
  (await approvedCall("deploy")).proxy.child.stdin.end();
  await noGrantIsLeft();
});
