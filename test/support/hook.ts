// Sends a host's payload through a real hook process, and reads the answer as the host would.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { installedFile } from "../../daemon/base/install.ts";
import { denialFlag } from "../../daemon/hosts/command.ts";
import { HOSTS, hostNamed } from "../../daemon/hosts/registry.ts";

const denialOf = (name) => denialFlag(HOSTS.find((host) => host.name === name) ?? HOSTS[0]);

const PROGRAMS = {
  perl: (host, socket) => ["perl", "-T", installedFile("shims/shim.pl"), host, socket, denialOf(host)],
  node: (host, socket) => [process.execPath, installedFile("dist/shim.mjs"), host, socket, denialOf(host)],
  cli: (host) => [process.execPath, installedFile("dist/shiin.js"), "hook", host],
};

/** Claude Code's payload for one tool call. */
export function toolPayload(machine, tool, input, more = {}) {
  const base = hostNamed("claude-code").protocol.sample("", machine.project);
  return { ...base, session_id: "session-1", tool_name: tool, tool_input: input, ...more };
}

/** A host's payload for a shell command. */
export function shellPayload(machine, command, host = "claude-code") {
  return hostNamed(host).protocol.sample(command, machine.project);
}

/**
 * Runs the hook in the scratch project. `payload` is an object, or the exact text; null leaves stdin open.
 * Options: `host`; `via` ("perl", "node", or "cli" for `shiin hook`); `flags`; `env`; `cwd`; `socket`; `onSpawn(child)`;
 * `headless`, which gets Claude Code a ticket instead of its own prompt.
 * Resolves to {status, stdout, stderr, output, decision}, where `decision` is "allow", "ask" or "deny".
 */
export async function sendHook(machine, payload, options = {}) {
  const { host = "claude-code", via = "perl", flags = ["--timeout=900"], socket = machine.state.socket } = options;
  const [program, ...args] = PROGRAMS[via](host, socket);
  const env = { ...machine.env, ...(options.headless && { CLAUDE_CODE_SESSION_ATTENDED: "0" }), ...options.env };
  const child = spawn(program, [...args, ...flags], { cwd: options.cwd ?? machine.project, env });
  options.onSpawn?.(child);
  // A hook that refuses a payload stops reading it.
  child.stdin.on("error", () => {});
  if (payload !== null) child.stdin.end(typeof payload === "string" ? payload : JSON.stringify(payload));
  const [stdout, stderr, [status]] = await Promise.all([
    textOf(child.stdout),
    textOf(child.stderr),
    once(child, "exit"),
  ]);
  child.stdin.destroy();
  const output = stdout ? JSON.parse(stdout) : undefined;
  return { status, stdout, stderr, output, decision: decisionOf(status, output) };
}

async function textOf(stream) {
  return Buffer.concat(await stream.toArray()).toString();
}

/** What a host would make of a hook's exit code and JSON. */
export function decisionOf(status, output) {
  const said = (output?.hookSpecificOutput ?? output)?.permissionDecision ?? output?.permission ?? output?.decision;
  if (status === (said === "deny" ? 2 : 0)) return said ?? "allow";
  return `exit ${status} with ${said}`;
}
