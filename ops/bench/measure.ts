// What the benchmarks share: interleaved timing, one way to print a figure, and a whole hook call.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { installedFile } from "../../daemon/base/install.ts";
import type { Scratch } from "../scratch.ts";

export interface Timing {
  /** In milliseconds, as is `p99`. */
  median: number;
  p99: number;
}

/** Runs every subject once a round, in a new order each time, so that a busy moment falls on all alike. */
export async function interleave<Name extends string>(
  subjects: Record<Name, (round: number) => unknown>,
  rounds: number,
  warmUpRounds = Math.ceil(rounds / 10),
): Promise<Record<Name, Timing>> {
  const runs = (Object.keys(subjects) as Name[]).map((name) => ({ name, times: [] as number[], place: 0 }));
  for (let round = 0; round < warmUpRounds + rounds; round++) {
    for (const run of runs) run.place = Math.random();
    for (const { name, times } of runs.sort((a, b) => a.place - b.place)) {
      const started = performance.now();
      await subjects[name](round);
      if (round >= warmUpRounds) times.push(performance.now() - started);
    }
  }
  return Object.fromEntries(runs.map(({ name, times }) => [name, timingOf(times)])) as Record<Name, Timing>;
}

export function timingOf(times: number[]): Timing {
  const sorted = times.toSorted((a, b) => a - b);
  const at = (share: number) => sorted[Math.ceil(sorted.length * share) - 1] ?? Number.NaN;
  return { median: at(0.5), p99: at(0.99) };
}

/** Prints one figure, and whether it meets its target. */
export function report(label: string, figure: number, unit: string, target?: { atMost: number } | { atLeast: number }) {
  const shown = `${label.padEnd(58)}${figure.toFixed(Math.abs(figure) < 100 ? 2 : 0).padStart(9)} ${unit.padEnd(4)}`;
  if (!target) return console.log(shown.trimEnd());
  const [bound, met] =
    "atMost" in target
      ? [`at most ${target.atMost}`, figure <= target.atMost]
      : [`at least ${target.atLeast}`, figure >= target.atLeast];
  console.log(`${shown} ${bound.padEnd(15)}${met ? "met" : "MISSED"}`);
}

/** Claude Code's payload for one tool call. */
export function payloadOf(cwd: string, tool: string, input: object): string {
  const event = { hook_event_name: "PreToolUse", session_id: "bench", transcript_path: "/dev/null", cwd };
  return JSON.stringify({ ...event, permission_mode: "default", tool_name: tool, tool_input: input });
}

/** One whole call of the Perl shim. Throws unless it is allowed, since a refusal would be quicker. */
export function callShim(machine: Scratch, input: string, cwd = machine.project, socket = machine.state.socket): void {
  const args = ["-T", installedFile("shims/shim.pl"), "claude-code", socket, "--allow"];
  const { stdout, status } = spawnSync("/usr/bin/perl", args, { cwd, env: machine.env, input, encoding: "utf8" });
  // Shiin allows an unconfined tool, such as `npm test`, in silence, which leaves the host's own prompt in place.
  const isSilentAllow = status === 0 && stdout === "";
  if (!stdout.includes('"allow"') && !isSilentAllow) throw new Error(`The call was not allowed: ${stdout}`);
}

/** A process's resident memory in megabytes. Linux only. */
export function residentMegabytes(pid: number | undefined): number {
  return (Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) * 1024) / 1e6;
}
