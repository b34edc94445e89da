// HushSpec through the real shim, daemon, client and commands.

import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:https";
import { describe, expect, onTestFinished, test } from "vitest";
import { ShiinClient } from "../../client/index.ts";
import { installedFile } from "../../daemon/base/install.ts";
import { projectOf } from "../../daemon/workspace/moves.ts";
import { validate } from "../../proto/validate.ts";
import { loopbackIdentity } from "../support/certificate.ts";
import { policyText } from "../support/engine.ts";
import { withEvidence } from "../support/evidence.ts";
import { sendHook, shellPayload, toolPayload } from "../support/hook.ts";
import { AWS_KEY, governedBy, yamlOf } from "../support/hushspec.ts";
import { connectTo } from "../support/requests.ts";
import { scratch } from "../support/scratch.ts";

const WARNS = { secret_patterns: { patterns: [{ name: "draft", severity: "warn", pattern: "DRAFT" }] } };

async function serve(machine) {
  const daemon = await machine.startDaemon(["--operator"]);
  const [, credential] = /credential: (\w+)/.exec(String(await once(daemon.stdout, "data")));
  const operator = (method, params = {}) => connectTo(machine).call(method, { credential, ...params });
  const client = new ShiinClient({
    agent: "runtime",
    workspace: machine.project,
    socket: machine.state.socket,
    unattended: false,
    silenceMs: 20_000,
  });
  onTestFinished(() => client.close());
  return {
    client,
    hook: (tool, input, options = {}) => sendHook(machine, toolPayload(machine, tool, input), options),
    async answer(resolution) {
      const [{ approval }] = await operator("shiin.pending");
      await operator("shiin.approve.resolve", { ticket: approval.ticket, resolution });
    },
  };
}

/** The files under Shiin's folder that hold this text. */
const holding = (machine, text) => machine.run("grep", ["-rlF", text, machine.state.dir]).stdout;

describe("through the shim", () => {
  test("the default ruleset stops a secret by every route, and what it scanned is kept nowhere", async () => {
    const machine = governedBy({ extends: "builtin:default" }, {}, { "../.ssh/id_rsa": "", "a.ts": "a\n" });
    const { hook } = await serve(machine);
    const patch = (text) => {
      const tool_input = { command: `*** Begin Patch\n*** Update File: a.ts\n@@\n-a\n+${text}\n*** End Patch` };
      return sendHook(
        machine,
        { ...shellPayload(machine, "", "codex"), tool_name: "apply_patch", tool_input },
        { host: "codex" },
      );
    };
    const bash = (command) => hook("Bash", { command });
    const { log } = projectOf(machine.state, machine.project);
    const leak = "secret_patterns.patterns.aws_access_key";
    const routes = [
      [(path) => hook("Read", { file_path: machine.path(path) }), "a.ts", "../.ssh/id_rsa", "forbidden_paths.patterns"],
      [(path) => bash(`cat ${path}`), "a.ts", "~/.ssh/id_rsa", "forbidden_paths.patterns"],
      [(content) => hook("Write", { file_path: machine.path("b.ts"), content }), "innocuous", AWS_KEY, leak],
      [
        (new_string) => hook("Edit", { file_path: machine.path("a.ts"), old_string: "a", new_string }),
        "innocuous",
        "chmod 777",
        "patch_integrity.forbidden_patterns[3]",
      ],
      [patch, "innocuous", AWS_KEY, leak],
      [(text) => bash(`cat > b.ts <<'END'\n${text}\nEND`), "innocuous", AWS_KEY, leak],
      [(text) => hook("mcp__notes__add", { text }), "innocuous", AWS_KEY, leak],
      [(host) => bash(`curl -s https://${host}/a`), "github.com", "a.test", "egress.default"],
      [(host) => hook("WebFetch", { url: `https://${host}/a` }), "github.com", "a.test", "egress.default"],
    ];
    for (const [send, good, bad, rule] of routes) {
      expect.soft((await send(good)).decision, `${send}`).toBe("allow");
      expect.soft((await send(bad)).decision, `${send}`).toBe("deny");
      // A denial is answered before it is on the disk.
      const last = () => JSON.parse(machine.read(log).trimEnd().split("\n").at(-1));
      await expect
        .poll(() => [last().reason, last().payload.findings[0].cause], { message: `${send}`, timeout: 10_000 })
        .toEqual(["deny.policy", `hushspec:rules.${rule}`]);
    }
    expect([holding(machine, AWS_KEY), holding(machine, "innocuous")]).toEqual(["", ""]);
    expect(holding(machine, leak)).toContain("audit.jsonl");
  });

  test("a warn is held, runs once when approved, and moves the posture by the person's answers", async () => {
    const state = { capabilities: ["file_write"] };
    const transitions = [
      { from: "*", to: "trusted", on: "user_approval" },
      { from: "*", to: "doubted", on: "user_denial" },
    ];
    const posture = { initial: "new", states: { new: state, trusted: state, doubted: state }, transitions };
    const rule = [
      { id: "all", effect: "allow", action_types: ["*"] },
      { id: "held", effect: "pending", resources: ["./held"] },
    ];
    const machine = governedBy({ rules: WARNS, extensions: { posture } }, { rule });
    const { hook, answer } = await serve(machine);
    const write = (path, content) => hook("Write", { file_path: machine.path(path), content }, { headless: true });
    const stateNow = () => JSON.parse(machine.shiin(["hushspec", "posture", "--json"]).stdout)[0].state;

    await write("held", "");
    await answer("allow_once");
    expect(stateNow()).toBe("new");
    expect(await write("a", "DRAFT one")).toMatchObject({
      decision: "deny",
      stderr: expect.stringContaining("ticket"),
    });
    await answer("allow_once");
    expect((await write("a", "DRAFT one")).decision).toBe("allow");
    expect(stateNow()).toBe("trusted");
    expect((await write("a", "DRAFT one")).decision).toBe("deny");
    await answer("deny");
    expect(stateNow()).toBe("doubted");
    expect((await hook("Write", { file_path: machine.path("a"), content: "DRAFT two" })).decision).toBe("ask");
    expect(holding(machine, "DRAFT one")).toBe("");
  });
});

describe("a native action", () => {
  const browser_automation = { enabled: true, allowed_domains: ["a.test"] };

  test("is decided by its block and by Shiin's own rules, and gets a receipt", async () => {
    const rules = { browser_automation, forbidden_paths: { patterns: ["**/key"] }, code_execution: { enabled: true } };
    const rule = [{ id: "r", effect: "allow", action_types: ["x-hushspec.browser_action", "fs.*"] }];
    const machine = governedBy({ rules }, { rule }, { key: "" });
    const { client } = await serve(machine);
    const browse = (url, more = {}) => ({ type: "browser_action", target: "navigate", url, ...more });
    for (const [action, reason, said] of [
      [browse("https://a.test/"), "allow.policy", "allow"],
      [browse("https://b.test/"), "deny.policy", "deny"],
      [browse("https://a.test/", { content: AWS_KEY }), "deny.policy", "deny"],
      [browse("https://a.test/", { content: "a ".repeat(200_000) + AWS_KEY }), "deny.policy", "deny"],
      [{ type: "code_exec", target: "python" }, "deny.default", "allow"],
      [{ type: "teleport" }, "deny.policy", "deny"],
      [{ type: "shell_command", target: "cat key" }, "deny.policy", "allow"],
      [{ type: "file_write", target: ".shiin/policy.toml" }, "deny.builtin", "allow"],
    ]) {
      const response = validate("hushspec-response", await client.evaluateHushSpec(action));
      expect
        .soft(response, JSON.stringify(action).slice(0, 99))
        .toMatchObject({ decision: { reason }, receipts: [{ decision: said, actor: { agent_id: "runtime" } }] });
      expect(JSON.stringify(response)).not.toContain(AWS_KEY);
    }
    expect(holding(machine, AWS_KEY)).toBe("");
    await expect(client.evaluateHushSpec({ type: "egress", host: "a.test" })).rejects.toThrow("unknown field `host`");
    await expect(client.evaluateHushSpec({ type: "custom", posture: { signal: "user_approval" } })).rejects.toThrow(
      "only",
    );
  });

  test("cannot set what the daemon or the policy knows, and an approval covers only what was sent", async () => {
    const when = {
      context: { environment: "production" },
      rate: { counter: "tool_calls", threshold: 9, comparison: "lt" },
    };
    const rules = { secret_patterns: { ...WARNS.secret_patterns, when } };
    const machine = governedBy({ rules }, { hushspec_enforcement: { context: { environment: "production" } } });
    const { client, answer } = await serve(machine);
    const context = { environment: "test", counters: { tool_calls: 9 } };
    const send = async (content) => {
      const { decision, receipts } = await client.evaluateHushSpec({
        type: "tool_call",
        target: "t",
        content,
        context,
      });
      return `${decision.reason} ${receipts[0].enforcement.outcome}`;
    };
    expect(await send("DRAFT one")).toBe("pending.grantable blocked");
    await answer("allow_once");
    expect(await send("DRAFT two")).toBe("pending.grantable blocked");
    expect(await send("DRAFT one")).toBe("allow.grant confirmed");
    expect(holding(machine, "DRAFT one")).toBe("");
  });
});

test("replay repeats a document's decisions, and shows what a draft without it would allow", async () => {
  const rules = [{ effect: "allow" }];
  const { machine, decide, settle } = await withEvidence({
    ".shiin/policy.toml": policyText(rules, { hushspec: ["team.yaml"] }),
    ".shiin/team.yaml": yamlOf({ extends: "builtin:default" }),
    "draft.toml": policyText(rules),
  });
  for (const text of ["innocuous", AWS_KEY]) await decide(`echo ${text} > a`);
  await settle();
  machine.git("clean", "-fdq", ".shiin/team.yaml");
  const replay = (...args) => machine.shiin(["replay", "--since", "1d", ...args]).stdout;
  expect(replay()).toContain("2 decisions replayed: all reproduced");
  expect(replay("--policy", "draft.toml")).toMatch(
    /1 would change.*Newly allowed.*was deny: hushspec:.*aws_access_key/s,
  );
});

test("validate, resolve, eval and test", () => {
  const cases = ["a.test", "github.com"].map(
    (target) => `  - { action: { type: egress, target: ${target} }, expect: { decision: deny } }\n`,
  );
  const machine = scratch({
    "good.yaml": yamlOf({ extends: "builtin:default", name: "mine" }),
    "bad.yaml": `${yamlOf({})}rules:\n  egres: {}\n`,
    "cases/a.test.yaml": `hushspec_test: "0.1.0"\npolicy: { hushspec: "1.0.0", extends: ../good.yaml }\ncases:\n${cases.join("")}`,
  });
  const run = (...args) => machine.shiin(["hushspec", ...args]);
  const bad = run("validate", "good.yaml", "bad.yaml");
  expect([bad.status, bad.stdout + bad.stderr]).toEqual([
    1,
    expect.stringMatching(/good.yaml is valid.*bad.yaml:3.*egress/s),
  ]);

  machine.write({ "flat.yaml": run("resolve", "good.yaml").stdout });
  const [good, flat] = JSON.parse(run("validate", "good.yaml", "flat.yaml", "--json").stdout);
  expect(flat).toMatchObject({ valid: true, content_hash: good.content_hash });

  const denied = run("eval", "good.yaml", "--type", "file_write", "--target", "a", "--content", AWS_KEY, "--json");
  expect(denied.status).toBe(1);
  expect(validate("hushspec-receipt", JSON.parse(denied.stdout))).toMatchObject({
    policy: { content_hash: good.content_hash },
    action: { content_size: 20 },
  });
  expect(run("eval", "good.yaml", "--type", "tool_call", "--target", "git_push")).toMatchObject({
    status: 2,
    stdout: expect.stringContaining("require_confirmation"),
  });
  expect(run("test", "cases")).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/a.test.yaml:5: failed.*1 passed, 1 failed/s),
  });
});

test("fetch stores a pinned copy, and nothing else touches the server", async () => {
  const machine = scratch();
  const identity = loopbackIdentity();
  machine.write({ "ca.pem": identity.cert });
  const forbidding = (name) => yamlOf({ rules: { forbidden_paths: { patterns: [`**/${name}`] } } });
  const pages = {
    "/team.yaml": yamlOf({ extends: "base.yaml" }),
    "/base.yaml": `\uFEFF${forbidding("a").replaceAll("\n", "\r\n")}`,
    "/large.yaml": "#".repeat((1 << 20) + 1),
    "/invalid.yaml": "<html>",
  };
  const asked = [];
  const server = createServer(identity, ({ url }, response) => {
    asked.push(url);
    response.writeHead(url in pages ? 200 : 302, { location: "/base.yaml" }).end(pages[url]);
  });
  onTestFinished(() => server.close().closeAllConnections());
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  const site = `https://127.0.0.1:${port}`;
  pages["/foreign.yaml"] = yamlOf({ extends: `https://localhost:${port}/base.yaml` });
  const shiin = (args, NODE_EXTRA_CA_CERTS = machine.path("ca.pem")) =>
    new Promise((resolve) => {
      const options = { cwd: machine.project, env: { ...machine.env, NODE_EXTRA_CA_CERTS } };
      execFile(process.execPath, [installedFile("dist/shiin.js"), ...args], options, (_, out, err) =>
        resolve(out + err),
      );
    });
  const fetch = (...args) => shiin(["hushspec", "fetch", ...args]);
  const check = () => shiin(["check", "--read", "a"]);

  machine.write({
    ".shiin/policy.toml": policyText([{ effect: "allow", action_types: ["*"] }], { hushspec: [`${site}/team.yaml`] }),
  });
  expect(await check()).toContain("has not been fetched");
  expect(await shiin(["hushspec", "fetch"], "")).toContain("certificate");
  expect(await fetch()).toMatch(/^stored .*team.yaml#sha256:.*\nstored .*base.yaml#sha256:/);
  pages["/base.yaml"] = forbidding("b");
  expect(await check()).toContain("deny.policy");
  expect(asked).toEqual(["/team.yaml", "/base.yaml"]);

  expect(await fetch()).toContain("has changed since it was fetched");
  expect(await fetch("--update")).toMatch(/^unchanged .*\nupdated /);
  expect(await check()).toContain("allow.policy");
  for (const [page, message] of [
    [`base.yaml#sha256:${"0".repeat(64)}`, "digest_mismatch"],
    ["moved.yaml", "Redirects are not followed"],
    ["large.yaml", "1 MiB"],
    ["invalid.yaml", "line 1"],
    ["foreign.yaml", "another server"],
  ]) {
    expect(await fetch(`${site}/${page}`)).toContain(message);
  }
});
