// Sends a shell line through the hook that `setup` installed, and really runs what comes back, as the host would.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { readText } from "../../daemon/base/files.ts";
import { shellQuote } from "../../daemon/base/text.ts";
import { settingsFile } from "../../daemon/hosts/inspect.ts";
import { hostNamed } from "../../daemon/hosts/registry.ts";
import { findHooks } from "../../daemon/hosts/settings.ts";
import { decisionOf } from "./hook.ts";
import { DIALECTS, payloadOf } from "./hosts.ts";

const AFTER_EVENTS = {
  "claude-code": { hook_event_name: "PostToolUse" },
  codex: { hook_event_name: "PostToolUse" },
  gemini: { hook_event_name: "AfterTool" },
  copilot: { toolResult: {} },
};

/**
 * Only asks the hook. Options: `host`; `cwd`; `env`; `headless`; `tool` and `payload`, to change what is sent.
 * Resolves to {decision, said, notice, message, command, isConfined, run}. `decision` is "allow", "ask" or "deny", and
 * `said` is undefined where the host's own rules are left to decide. `run(options)` runs `command` and sends the after-event.
 */
export async function proposeHooked(machine, line, options = {}) {
  const { host = "claude-code", cwd = machine.project, headless } = options;
  const env = { ...machine.env, ...(headless && { CLAUDE_CODE_SESSION_ATTENDED: "0" }), ...options.env };
  const id = host === "claude-code" || host === "codex" ? { tool_use_id: randomUUID() } : {};
  const installed = findHooks(hostNamed(host), readText(settingsFile(hostNamed(host), machine.env)));
  const send = (hook, command, more) => {
    const [tool, input] = DIALECTS[host].shell(command);
    const payload = payloadOf(host, cwd, [options.tool ?? tool, input, { ...id, ...options.payload, ...more }]);
    const child = spawn("/bin/sh", ["-c", hook.command], { cwd: machine.project, env });
    child.stdin.end(JSON.stringify(payload));
    return finished(child);
  };

  // Copilot CLI hands each hook the rewrite of the one before, and drops a rewrite that comes with a question.
  let [command, reply, output, specific, decision] = [line, undefined, {}, {}, "allow"];
  for (const hook of installed.filter(({ role }) => role === "gate")) {
    const next = await send(hook, command);
    if (reply && !next.stdout) continue;
    reply = next;
    output = reply.stdout ? JSON.parse(reply.stdout) : {};
    specific = output.hookSpecificOutput ?? output;
    decision = decisionOf(reply.status, output);
    const rewrite =
      specific.updatedInput ?? specific.tool_input ?? (decision === "allow" ? specific.modifiedArgs : undefined);
    command = rewrite?.command ?? command;
    if (decision !== "allow") break;
  }
  return {
    decision,
    said: specific.permissionDecision ?? specific.decision,
    notice: output.systemMessage ?? (decision === "ask" ? specific.permissionDecisionReason : undefined),
    message: reply.stderr.trim(),
    command,
    isConfined: command.includes("/runtime/confine"),
    /** Options: `command` and `cwd`, to run something else; `shell`; `onSpawn(child)`. Resolves to {status, signal, stdout, stderr, cwd}. */
    async run({ shell = "bash", onSpawn, ...changed } = {}) {
      const [actual, folder] = [changed.command ?? command, changed.cwd ?? cwd];
      const folderFile = join(env.TMPDIR, `claude-${randomUUID().slice(0, 4)}-cwd`);
      const script = {
        "claude-code": `eval ${shellQuote(actual)} < /dev/null && pwd -P >| ${shellQuote(folderFile)}`,
        gemini: `(\n${actual}\n)\n__code=$?\nexit $__code`,
      }[host];
      const child = spawn(shell, ["-c", script ?? actual], {
        cwd: folder,
        env,
        detached: true,
        stdio: ["ignore", "pipe", "pipe"],
      });
      onSpawn?.(child);
      const ran = await finished(child);
      const next = existsSync(folderFile) && readFileSync(folderFile, "utf8").trim();
      rmSync(folderFile, { force: true });
      await send(
        installed.find(({ role }) => role === "after"),
        actual,
        AFTER_EVENTS[host],
      );
      return { ...ran, cwd: next || folder };
    },
  };
}

/** Asks the hook, and runs the line if it is allowed, or if it is asked about and `options.approve` is set. */
export async function runHooked(machine, line, options = {}) {
  const proposed = await proposeHooked(machine, line, options);
  const runs = proposed.decision === "allow" || (proposed.decision === "ask" && options.approve);
  return { ...proposed, ...(runs && (await proposed.run({ shell: options.shell, onSpawn: options.onSpawn }))) };
}

async function finished(child) {
  const [stdout, stderr, [status, signal]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, "exit"),
  ]);
  return { status, signal, stdout, stderr };
}
