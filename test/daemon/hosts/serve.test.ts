// From a payload to the host's answer, through the real gate.
import { describe, expect, test } from "vitest";
import { readEvents } from "../../../daemon/audit/read.ts";
import { HOSTS } from "../../../daemon/hosts/registry.ts";
import { projectOf } from "../../../daemon/workspace/workspace.ts";
import { LIMITS } from "../../../proto/limits.ts";
import { policyText } from "../../support/engine.ts";
import { enrolInProcess } from "../../support/enrol.ts";
import { DIALECTS, hookPath, patchOf, payloadOf } from "../../support/hosts.ts";
import { scratch } from "../../support/scratch.ts";

const NAMES = HOSTS.map(({ name }) => name);
const POLICY = policyText([
  { effect: "allow", action_types: ["fs.*"], resources: ["./**"] },
  { effect: "allow", action_types: ["shell.exec"], commands: ["$PLAIN"] },
  { effect: "deny", resources: ["**/.env"] },
  { effect: "pending", resources: ["./held*"] },
]);

function governed() {
  const machine = enrolInProcess(scratch({ ".env": "KEY=1" }), POLICY);
  const { send, operator } = hookPath(machine);
  const payload = (host, verb, word, more) => ({
    ...payloadOf(host, machine.project, DIALECTS[host][verb](word)),
    ...more,
  });
  const write = (host, path, hook) => send(host, payload(host, "write", path), hook);
  return { machine, send, operator, payload, write };
}

/** How each host was answered: "allow", "ask", "ticket" or "deny". */
async function waysOf(ask) {
  const ways = {};
  for (const host of NAMES) {
    const { decision, stderr } = await ask(host);
    ways[host] = stderr.includes("as ticket t-") ? "ticket" : decision;
  }
  return ways;
}

const everywhere = (way, except = {}) => ({ ...Object.fromEntries(NAMES.map((name) => [name, way])), ...except });

describe("an allow", () => {
  test("is silence, except to Cursor, to a plugin and to a Claude Code whose prompts it replaces", async () => {
    const { write } = governed();
    const outputs = async (hook) =>
      Object.fromEntries(await Promise.all(NAMES.map(async (host) => [host, (await write(host, "a", hook)).output])));
    const plugins = HOSTS.filter(({ wiring }) => wiring.plugin).map(({ name }) => [name, { decision: "allow" }]);
    const said = { cursor: { permission: "allow" }, ...Object.fromEntries(plugins) };
    expect(await outputs({})).toEqual(said);
    const claude = { hookSpecificOutput: expect.objectContaining({ permissionDecision: "allow" }) };
    expect(await outputs({ explicitAllow: true })).toEqual({ ...said, "claude-code": claude });
  });

  test.each([
    ["default", "1", "allow"],
    ["acceptEdits", "1", "allow"],
    ["dontAsk", "1", undefined],
    ["plan", "1", undefined],
    ["a mode of a later release", "1", undefined],
    ["default", "0", undefined],
    ["acceptEdits", "0", undefined],
  ])("in Claude Code's mode %s, attended %s, is said as %s", async (permission_mode, attended, said) => {
    const { send, payload } = governed();
    const hook = { explicitAllow: true, env: { CLAUDE_CODE_SESSION_ATTENDED: attended } };
    const { exit, output } = await send("claude-code", payload("claude-code", "write", "a", { permission_mode }), hook);
    expect([exit, output?.hookSpecificOutput.permissionDecision]).toEqual([0, said]);
  });

  test("never answers Claude Code's own questions, or for a folder that was never set up", async () => {
    const { machine, send, payload, write } = governed();
    const silence = { exit: 0, stdout: "" };
    expect(await send("claude-code", payload("claude-code", "subagent"), { explicitAllow: true })).toMatchObject(
      silence,
    );
    const elsewhere = { explicitAllow: true, dir: machine.dir };
    expect(await write("claude-code", "a", { ...elsewhere, ambient: true })).toMatchObject(silence);
    expect((await write("claude-code", "a", elsewhere)).output.systemMessage).toContain("No trusted policy");
  });
});

describe("a denial", () => {
  test.each([
    [
      "claude-code",
      (why) => ({ hookSpecificOutput: claudeDenial(why), systemMessage: expect.stringContaining("./.env") }),
    ],
    ["codex", (why) => ({ hookSpecificOutput: claudeDenial(why) })],
    ["cursor", (why) => ({ permission: "deny", agent_message: why, user_message: why })],
    ["gemini", (reason) => ({ decision: "deny", reason, systemMessage: expect.stringContaining("./.env") })],
    ["copilot", (why) => ({ permissionDecision: "deny", permissionDecisionReason: why })],
  ])("has %s's shape, and tells only the person what and why", async (host, shape) => {
    const { exit, stderr, output } = await governed().write(host, ".env");
    expect([exit, output]).toEqual([2, shape(stderr.trimEnd())]);
    expect(stderr).toMatch(/^Shiin denied this action\./);
    expect(stderr).not.toMatch(/\.env|r2|deny\./);
  });

  function claudeDenial(permissionDecisionReason) {
    return { hookEventName: "PreToolUse", permissionDecision: "deny", permissionDecisionReason };
  }

  test("follows the folder that the host was started in, wherever the agent has gone", async () => {
    const { machine, send, payload } = governed();
    const wandered = payload("claude-code", "read", machine.path(".env"), { cwd: machine.dir });
    const hook = { ambient: true, dir: machine.dir, env: { CLAUDE_PROJECT_DIR: machine.project } };
    expect((await send("claude-code", wandered, hook)).reason).toBe("deny.policy");
  });
});

describe("a pending action", () => {
  /** Attaches an approver who gives this answer to every request. */
  async function approverWho(operator, resolution) {
    const approver = await operator();
    const seen = new Set();
    approver.attach(() => {
      for (const { approval, waiting } of approver.pending()) {
        if (!waiting || seen.has(approval.ticket)) continue;
        seen.add(approval.ticket);
        if (resolution) approver.resolve({ ticket: approval.ticket, resolution });
      }
    });
    return seen;
  }

  test.each([{ CI: "true" }, { SHIIN_UNATTENDED: "1" }])(
    "with %j is denied, even with an approver there",
    async (env) => {
      const { operator, write } = governed();
      const seen = await approverWho(operator, "allow_once");
      expect(await waysOf((host) => write(host, "held", { env }))).toEqual(everywhere("deny"));
      expect(seen.size).toBe(0);
    },
  );

  test.each([
    ["allow_once", "allow"],
    ["deny", "deny"],
  ])("waits for an approver, whose %s is the answer", async (resolution, way) => {
    const { operator, write } = governed();
    const seen = await approverWho(operator, resolution);
    expect(await waysOf((host) => write(host, "held"))).toEqual(everywhere(way));
    expect(seen.size).toBe(NAMES.length);
  });

  const UNAIDED = everywhere("ticket", { "claude-code": "ask", copilot: "ask" });

  test("goes to the host's own prompt where that is safe, and else gets a ticket", async () => {
    const { write } = governed();
    expect(await waysOf((host) => write(host, "held"))).toEqual(UNAIDED);
    expect((await write("claude-code", "held")).output.hookSpecificOutput.permissionDecisionReason).toContain("./held");
  });

  test("does the same when the approver has not answered by the time the host would give up", async () => {
    const { operator, write } = governed();
    const seen = await approverWho(operator, undefined);
    expect(await waysOf((host) => write(host, "held", { timeoutSeconds: 6.2 }))).toEqual(UNAIDED);
    expect(seen.size).toBe(NAMES.length);
  });

  test("gets a ticket from a Claude Code that would not ask", async () => {
    const { send, payload, write } = governed();
    const headless = await write("claude-code", "held", { env: { CLAUDE_CODE_SESSION_ATTENDED: "0" } });
    const mute = await send("claude-code", payload("claude-code", "write", "held", { permission_mode: "dontAsk" }));
    for (const { stderr } of [headless, mute]) expect(stderr).toContain("as ticket");
  });

  test("gets no ticket where there is no daemon to take the answer", async () => {
    const { write } = governed();
    const ways = await waysOf((host) => write(host, "held", { tickets: false }));
    expect(ways).toEqual(everywhere("deny", { "claude-code": "ask", copilot: "ask" }));
  });

  test.each([
    ["claude-code", { tool_use_id: "call-1" }, { hook_event_name: "PostToolUse" }],
    ["copilot", {}, { toolResult: {} }],
  ])("that %s asked about is recorded as approved once the tool has run", async (host, id, after) => {
    const { machine, send, payload } = governed();
    const kinds = () => [...readEvents(projectOf(machine.state, machine.project).log)].map(({ kind }) => kind);
    await send(host, payload(host, "write", "held", id));
    expect(kinds()).not.toContain("approval.resolved");
    expect(await send(host, payload(host, "write", "held", { ...id, ...after }))).toMatchObject({
      exit: 0,
      stdout: "",
    });
    expect(kinds()).toContain("approval.resolved");
  });
});

describe("an action that a host announces twice", () => {
  const patch = (path) => patchOf(`*** Add File: ${path}\n+new`);
  const TWICE = {
    codex: (path) => [
      [["Bash", { command: `apply_patch <<'EOF'\n${patch(path)}EOF` }], {}],
      [["apply_patch", { command: patch(path).trim() }], {}],
    ],
    cursor: (path) => [
      [["Shell", { command: `touch ${path}` }], { paired: true }],
      [[undefined, undefined, { hook_event_name: "beforeShellExecution", command: `touch ${path}` }], {}],
    ],
  };

  test.each(Object.keys(TWICE))("by %s spends a task's limit and an approval once", async (host) => {
    const { machine, send, operator } = governed();
    const attempt = async (path) => {
      let answer;
      for (const [call, hook] of TWICE[host](path)) {
        answer = await send(host, payloadOf(host, machine.project, call), hook);
        if (answer.exit !== 0) break;
      }
      return answer;
    };
    machine.shiin(["task", "start", "Two files", "--max-writes", "2"]);
    expect((await attempt("a")).reason).toBe("allow.policy");
    const { ticket } = (await attempt("held")).outcome.decision.approval;
    await (await operator()).resolve({ ticket, resolution: "allow_once" });
    expect((await attempt("held")).reason).toBe("allow.grant");
    expect((await attempt("b")).reason).toBe("deny.intent");
  });
});

describe("a payload at another host's hook", () => {
  const PAIRS = NAMES.flatMap((sender) => NAMES.filter((hook) => hook !== sender).map((hook) => [sender, hook]));

  test("is decided as its sender's, and answered in its sender's way, with no question and no explicit allow", async () => {
    const { send, payload, write } = governed();
    for (const [sender, hook] of PAIRS) {
      const strayed = (path) => send(hook, payload(sender, "write", path), { explicitAllow: true });
      for (const path of ["a", ".env"]) expect((await strayed(path)).stdout).toBe((await write(sender, path)).stdout);
      const { decision, outcome } = await strayed("held");
      expect([decision, outcome.judged.action.agent.id]).toEqual(["deny", sender]);
    }
  });

  test("is never allowed by a misreading, even without its sender's marks", async () => {
    const { send, payload } = governed();
    for (const [sender, hook] of PAIRS) {
      for (const verb of ["read", "write", "edit", "delete", "search"]) {
        const { prompt_id, turn_id, workspace_roots, ...unmarked } = payload(sender, verb, ".env");
        expect((await send(hook, unmarked)).decision, `${sender}'s ${verb} at ${hook}`).not.toBe("allow");
      }
    }
  });

  test("from Copilot, in Claude Code's names but with its own arguments, is Copilot's", async () => {
    const { machine, send } = governed();
    const fields = { hook_event_name: "PreToolUse", session_id: "s", timestamp: "now", cwd: machine.project };
    const { output, reason } = await send("claude-code", {
      ...fields,
      tool_name: "Read",
      tool_input: { path: ".env" },
    });
    expect([output.permissionDecision, reason]).toEqual(["deny", "deny.policy"]);
  });
});

test("a payload that cannot be read is denied on every host, with its fault named and its text left out", async () => {
  const { send } = governed();
  const faults = [
    [" \n", "is empty"],
    ['{"hunter2', "is not valid JSON"],
    ['["hunter2"]', "is not a JSON object"],
    ['{"cwd":"hunter2"}', 'has no "tool'],
    ['{"hook_event_name":"Stop"}', /"Stop" event|has no "tool/],
    [`"${"é".repeat(LIMITS.payloadBytes / 2)}"`, "over the limit of 16 MiB"],
  ];
  for (const host of NAMES) {
    for (const [payload, fault] of faults) {
      const { decision, stderr, stdout } = await send(host, payload);
      expect([decision, stderr]).toEqual(["deny", expect.stringMatching(fault)]);
      expect(stdout + stderr).not.toContain("hunter2");
    }
  }
});

test("a payload with a byte-order mark and CRLF is read like a clean one", async () => {
  const { send, payload } = governed();
  const text = `\uFEFF${JSON.stringify(payload("cursor", "write", "a"), null, 2).replaceAll("\n", "\r\n")}\r\n`;
  expect((await send("cursor", text)).reason).toBe("allow.policy");
});
