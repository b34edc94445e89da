// A wrapped server's call is decided once, whichever host makes it. This process stands for the host: it starts both
// the proxy and the hooks.
import { expect, test } from "vitest";
import { HOSTS } from "../../daemon/hosts/registry.ts";
import { runShiin } from "../support/cli.ts";
import { policyText } from "../support/engine.ts";
import { sendHook } from "../support/hook.ts";
import { DIALECTS, payloadOf } from "../support/hosts.ts";
import { plainProxy, sharedMachine, textOf } from "../support/mcp/proxy.ts";
import { connectTo } from "../support/requests.ts";

const POLICY = policyText([{ effect: "allow", action_types: ["mcp.tool.plain.echo", "mcp.tool.plain.get-sum*"] }], {
  defaults: { decision: "pending" },
});
const { machine, operator } = sharedMachine(POLICY);

const LONG = `get-sum${"m".repeat(60)}`;
const decisions = () => machine.read(".shiin/audit.jsonl").split('"request.received"').length - 1;
const hook = (host, tool, options) =>
  sendHook(machine, payloadOf(host, machine.project, DIALECTS[host].mcp("plain", tool)), { host, ...options });
const callOn = (proxy) => async (tool, input) => {
  const { result } = await proxy.call(tool, input);
  return result.isError ? (/ticket/.exec(textOf({ result }))?.[0] ?? "denied") : "ran";
};

test("on every host, one decision and one approval carry a call through the hook and the proxy", async () => {
  const call = callOn(plainProxy(machine));
  await call("echo");
  for (const { name: host } of HOSTS.filter(({ name }) => DIALECTS[name].mcp)) {
    const before = decisions();
    expect([(await hook(host, "echo")).decision, await call("echo"), decisions() - before], host).toEqual([
      "allow",
      "ran",
      1,
    ]);

    const held = await hook(host, "deploy");
    if (held.decision === "deny") {
      await operator("shiin.approve.resolve", {
        ticket: /t-[0-9a-f]+/.exec(held.stderr)[0],
        resolution: "allow_once",
      });
      expect((await hook(host, "deploy")).decision, host).toBe("allow");
    }
    expect([await call("deploy", { to: "prod" }), await call("deploy"), await call("deploy")], host).toEqual([
      "ticket",
      "ran",
      "ticket",
    ]);
  }
});

test.each([
  ["codex", "get_sum", "get-sum"],
  ["copilot", "get-sum-v2", "get-sum.v2"],
  ["qwen", "get-sum_v2_1wzv88t", "get-sum.v2"],
  ["codex", `${LONG.replace("-", "_").slice(0, 39)}_0123456789ab`, LONG],
])("%s's %s is decided once, under the name that its server listed", async (host, spelt, name) => {
  machine.write({ ".mcp.json": '{"mcpServers": {"plain": {}}}' });
  const observed = { server: "plain", workspace: machine.project, agent: "a", tools: [{ name }] };
  await connectTo(machine).call("shiin.mcp.observe", observed);
  const call = callOn(plainProxy(machine));
  await call("echo");
  const before = decisions();
  expect([(await hook(host, spelt)).decision, await call(name), decisions() - before]).toEqual(["allow", "ran", 1]);
});

test("the hook's decision does not outlast a later refusal, a new policy or a panic, or pass to another agent", async () => {
  const call = callOn(plainProxy(machine));
  const ask = async () => expect((await hook("claude-code", "publish")).decision).toBe("ask");
  await ask();
  await hook("claude-code", "publish", { headless: true });
  expect(await call("publish")).toBe("ticket");

  await ask();
  expect(await callOn(plainProxy(machine, { flags: ["--agent", "other"] }))("publish")).toBe("ticket");
  machine.write({
    ".shiin/policy.toml": `${POLICY}\n[[rule]]\nid = "no"\neffect = "deny"\naction_types = ["mcp.tool.plain.publish"]\n`,
  });
  expect(await call("publish")).toBe("denied");

  await hook("codex", "echo");
  await runShiin(machine, "panic");
  expect(await call("echo")).toBe("denied");
});
