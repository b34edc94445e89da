// What every plugin shares. A host with no command hooks loads a plugin, and that runs the hook lines that `setup` wrote
// into it, as another host would by itself. It decides nothing, and whatever goes wrong is a denial.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";

export type PluginEvent = "before" | "after" | "session";

/** `setup` puts this in front of the built plugin. */
declare const SHIIN: { hooks: Partial<Record<PluginEvent, { command: string; timeout: number }[]>>; launch?: string };

export interface PluginReply {
  decision: "allow" | "ask" | "deny";
  /** For the model. */
  reason?: string;
  /** For the person only. */
  systemMessage?: string;
  /** The arguments that the tool is to get. */
  updatedInput?: object;
}

/** Never rejects. Only a hook that exits 0 and says so allows a call, or has the host ask. */
export async function askHook(payload: object, signal?: AbortSignal): Promise<PluginReply> {
  let said = "";
  try {
    const { exit, stdout, stderr } = await runHook("before", payload, signal);
    said = stderr.trim();
    const reply = JSON.parse(stdout) as PluginReply;
    if (reply.decision === "deny" || (exit === 0 && ["allow", "ask"].includes(reply.decision))) return reply;
  } catch {
    // The denial below covers a hook that could not start, ran out of time, or printed no answer.
  }
  const reason = "The Shiin hook could not run, so this action was blocked. Ask the person to run: shiin doctor";
  return { decision: "deny", reason: said || reason };
}

/** For an event that blocks nothing. Never rejects. */
export async function tellHook(event: Exclude<PluginEvent, "before">, payload: object = {}): Promise<void> {
  if (SHIIN.hooks[event]) await runHook(event, payload).catch(() => {});
}

/** The words that begin each confined command. */
export const launchWords = (): string | undefined => SHIIN.launch;

async function runHook(event: PluginEvent, payload: object, signal?: AbortSignal) {
  const [hook] = SHIIN.hooks[event] ?? [];
  if (!hook) throw new Error(`No hook is set for ${event}.`);
  signal?.throwIfAborted();
  const input = JSON.stringify(payload);
  // In a group of its own, so that the shim ends with its shell and gives up its place in the queue for an approver.
  const child = spawn("/bin/sh", ["-c", hook.command], { cwd: "/", detached: true });
  const stop = () => {
    try {
      if (child.pid) process.kill(-child.pid, "SIGKILL");
    } catch {
      // It has just ended.
    }
  };
  const timer = setTimeout(stop, hook.timeout * 1000);
  signal?.addEventListener("abort", stop);
  try {
    // A hook that refuses a payload stops reading it.
    child.stdin.on("error", () => {}).end(input);
    const [stdout, stderr, [exit]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
    return { exit: exit as number | null, stdout, stderr };
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", stop);
  }
}
