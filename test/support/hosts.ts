// Each host's way of asking for the same things, and the hook path in this process.
import { onTestFinished } from "vitest";
import { Approvals } from "../../daemon/approvals/approvals.ts";
import { serveHook } from "../../daemon/entrances/hook.ts";
import { Gate } from "../../daemon/gate/gate.ts";
import { hostNamed } from "../../daemon/hosts/registry.ts";
import { Authenticator } from "../../daemon/operator/authenticator.ts";
import { openSession } from "../../daemon/operator/session.ts";
import { decisionOf } from "./hook.ts";

export const CREDENTIAL = "the operator's credential";

export const patchOf = (body) => `*** Begin Patch\n${body}\n*** End Patch\n`;

/** Each gives [tool, input, more fields]. */
export const DIALECTS = {
  "claude-code": {
    shell: (command) => ["Bash", { command }],
    read: (file_path) => ["Read", { file_path }],
    search: (path, glob) => ["Grep", { pattern: "KEY", path, glob }],
    write: (file_path) => ["Write", { file_path, content: "new\n" }],
    edit: (file_path) => ["Edit", { file_path, old_string: "old", new_string: "new" }],
    delete: (path) => ["Bash", { command: `rm ${path}` }],
    fetch: (url) => ["WebFetch", { url, prompt: "Summarise it" }],
    mcp: (name, tool) => [`mcp__${name}__${tool}`, {}, { mcp_server: { name, source: "user" } }],
    subagent: () => ["Agent", { prompt: "Look around" }],
  },
  codex: {
    shell: (command) => ["Bash", { command }],
    read: (path) => ["view_image", { path }],
    search: (path, glob) => ["Bash", { command: `rg --hidden ${glob ? `-g '${glob}'` : ""} KEY ${path}` }],
    write: (path) => ["apply_patch", { command: patchOf(`*** Add File: ${path}\n+new`) }],
    edit: (path) => ["apply_patch", { command: patchOf(`*** Update File: ${path}\n@@\n-old\n+new`) }],
    delete: (path) => ["apply_patch", { command: patchOf(`*** Delete File: ${path}`) }],
    fetch: (url) => ["Bash", { command: `curl ${url}` }],
    mcp: (server, tool) => [`mcp__${server}__${tool}`, {}],
    subagent: () => ["collaborationspawn_agent", { message: "Look around" }],
  },
  cursor: {
    shell: (command) => ["Shell", { command }],
    read: (file_path) => ["Read", { file_path }],
    search: (file_path, glob) => ["Grep", { pattern: "KEY", file_path, glob }],
    write: (file_path) => ["Write", { file_path, content: "new\n" }],
    edit: (file_path) => ["Write", { file_path, old_string: "old", new_string: "new" }],
    delete: (file_path) => ["Delete", { file_path }],
    fetch: (url) => ["WebFetch", { url }],
    mcp: (mcp_server_name, tool) => [tool, "{}", { hook_event_name: "beforeMCPExecution", mcp_server_name }],
    subagent: () => ["Task", { prompt: "Look around" }],
  },
  gemini: {
    shell: (command) => ["run_shell_command", { command }],
    read: (file_path) => ["read_file", { file_path }],
    search: (dir_path, include_pattern) => ["grep_search", { pattern: "KEY", dir_path, include_pattern }],
    write: (file_path) => ["write_file", { file_path, content: "new\n" }],
    edit: (file_path) => ["replace", { file_path, old_string: "old", new_string: "new" }],
    delete: (path) => ["run_shell_command", { command: `rm ${path}` }],
    fetch: (url) => ["web_fetch", { prompt: `Summarise ${url} briefly` }],
    mcp: (server_name, tool_name) => [
      `mcp_${server_name}_${tool_name}`,
      {},
      { mcp_context: { server_name, tool_name } },
    ],
    subagent: () => ["invoke_agent", { prompt: "Look around" }],
  },
  copilot: {
    shell: (command) => ["bash", { command }],
    read: (path) => ["view", { path }],
    search: (path, glob) => ["grep", { pattern: "KEY", paths: [path], glob }],
    write: (path) => ["create", { path, file_text: "new\n" }],
    edit: (path) => ["edit", { path, old_str: "old", new_str: "new" }],
    delete: (path) => ["apply_patch", patchOf(`*** Delete File: ${path}`)],
    fetch: (url) => ["web_fetch", { url }],
    mcp: (server, tool) => [`${server}-${tool}`, {}],
    subagent: () => ["task", { prompt: "Look around" }],
  },
  opencode: {
    shell: (command) => ["bash", { command }],
    read: (filePath) => ["read", { filePath }],
    search: (path, include) => ["grep", { pattern: "KEY", path, include }],
    write: (filePath) => ["write", { filePath, content: "new\n" }],
    edit: (filePath) => ["edit", { filePath, oldString: "old", newString: "new" }],
    delete: (path) => ["apply_patch", { patchText: patchOf(`*** Delete File: ${path}`) }],
    fetch: (url) => ["webfetch", { url }],
    mcp: (server, tool) => [`${server}_${tool}`, {}, { servers: [server] }],
    subagent: () => ["task", { prompt: "Look around" }],
  },
  pi: {
    shell: (command) => ["bash", { command }],
    read: (path) => ["read", { path }],
    search: (path, glob) => ["grep", { pattern: "KEY", path, glob }],
    write: (path) => ["write", { path, content: "new\n" }],
    edit: (path) => ["edit", { path, edits: [{ oldText: "old", newText: "new" }] }],
    delete: (path) => ["bash", { command: `rm ${path}` }],
    fetch: (url) => ["bash", { command: `curl ${url}` }],
    mcp: (server, tool) => [`mcp__${server}__${tool}`, {}],
    subagent: () => ["codemode", { code: "return 1" }],
  },
  qwen: {
    shell: (command) => ["run_shell_command", { command }],
    read: (file_path) => ["read_file", { file_path }],
    search: (path, glob) => ["grep_search", { pattern: "KEY", path, glob }],
    write: (file_path) => ["write_file", { file_path, content: "new\n" }],
    edit: (file_path) => ["edit", { file_path, old_string: "old", new_string: "new" }],
    delete: (path) => ["run_shell_command", { command: `rm ${path}` }],
    fetch: (url) => ["web_fetch", { url, prompt: "Summarise it" }],
    mcp: (server, tool) => [`mcp__${server}__${tool}`, {}],
    subagent: () => ["agent", { prompt: "Look around" }],
  },
};

/** The host's whole payload for a tool call. */
export function payloadOf(host, cwd, [tool, input, more]) {
  const { command, ...base } = hostNamed(host).protocol.sample("", cwd);
  if (host === "copilot") return { ...base, toolName: tool, toolArgs: input, ...more };
  if (host === "opencode") return { ...base, input: { ...base.input, tool }, output: { args: input }, ...more };
  if (host === "pi") return { ...base, event: { ...base.event, toolName: tool, input }, ...more };
  const event = host === "cursor" && { hook_event_name: "preToolUse" };
  return { ...base, ...event, tool_name: tool, tool_input: input, ...more };
}

/** The daemon's parts, without its socket. */
export function hookPathOf(machine) {
  const gate = new Gate(machine.env);
  const approvals = new Approvals(gate);
  const closed = new AbortController();
  const access = approvals.accessFor({ signal: closed.signal, keepAlive() {} });
  return {
    /** `hook` overrides what the shim would say. `outcome` is the gate's, if the call got that far. */
    async send(host, payload, hook = {}) {
      let outcome;
      const submit = async (...args) => (outcome = await access.submit(...args));
      const text = typeof payload === "string" ? payload : JSON.stringify(payload);
      const shim = { dir: machine.project, env: {}, pid: process.pid, timeoutSeconds: 900, tickets: true };
      const call = { host: hostNamed(host), payload: text, ...shim, ...hook };
      const reply = await serveHook(call, { submit, finish: access.finish });
      const output = reply.stdout ? JSON.parse(reply.stdout) : undefined;
      return { ...reply, output, outcome, decision: decisionOf(reply.exit, output), reason: outcome?.decision?.reason };
    },
    operator: () => openSession({ approvals, authenticator: new Authenticator(CREDENTIAL) }, CREDENTIAL, closed.signal),
    async close() {
      closed.abort();
      approvals.close();
      await gate.close();
    },
  };
}

/** The same, closed when the current test ends. */
export function hookPath(machine) {
  const path = hookPathOf(machine);
  onTestFinished(() => path.close());
  return path;
}
