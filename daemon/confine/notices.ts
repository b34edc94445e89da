// The one line that ends a confined command's stderr. The agent reads it, so it names no rule.
import { relative } from "node:path";
import { printable } from "../base/text.ts";
import type { Action } from "../engine/action.ts";
import type { Launch } from "./launch.ts";
import { INSIDE } from "./mounts.ts";

/** Holds what `shiin why` prints, for a line that runs it. */
export const OWN_REFUSAL = `${INSIDE}/why`;

const MAX_NAMED = 4;
const MAX_SERVERS = 12;
const OUTSIDE = "`shiin outside -- COMMAND` asks the person to run it unconfined.";

/** Whether the line asks which process has a port. A command cannot see another's sockets, so it would find none. */
export function seeksServers({ line = "" }: Action): boolean {
  return /\b(?:lsof|fuser|kill-port|(?:ss|netstat) (?:-\w+ )*-\w*p)/.test(line);
}

/** `servers` has the processes on each port, if the line sought them. */
export function closingLine(launch: Launch, status: number, servers: Map<number, number[]>): string {
  const { stoppedBecause, blocked, denied, setAside, terms } = launch;
  if (stoppedBecause !== undefined) return stoppedBecause;
  const sentences = [];
  if (setAside.length > 0) {
    const names = listed(setAside.map((path) => relative(terms.profile.places.root, path)));
    sentences.push(`Confined commands may not create ${names}, so Shiin moved that away and told the person.`);
  }
  if (blocked.size > 0) {
    const ask = status === 0 ? "If that was needed, run" : "Run";
    sentences.push(
      `The sandbox blocked the connection to ${listed([...blocked.keys()])}. ${ask} exactly the same command again to ask the person for it.`,
    );
  }
  if (denied.size > 0) {
    sentences.push(
      `The sandbox blocked the connection to ${listed([...denied])}, which cannot be asked for here. Carry on without it, or tell the person.`,
    );
  }
  const withoutLogin = status === 0 ? [] : launch.withoutLogin;
  if (withoutLogin.length > 0) {
    sentences.push(
      `The sandbox keeps out the person's login for ${listed(withoutLogin)}. If an install failed for want of it, ${OUTSIDE}`,
    );
  }
  if (servers.size > 0) {
    const named = [...servers]
      .slice(0, MAX_SERVERS)
      .map(([port, pids]) => `\`kill ${pids.join(" ")}\` frees port ${port}`);
    sentences.push(
      `In the sandbox, lsof, fuser and ss cannot see which process of another command has a port. ${named.join("; ")}.`,
    );
  }
  if (sentences.length === 0 && status !== 0 && terms.runsUnreadCode) {
    sentences.push(
      `This ran in a sandbox that hides secrets, the home folder and other processes, and keeps what is outside the project read-only. If that is why it failed, ${OUTSIDE}`,
    );
  }
  return sentences.join(" ");
}

function listed(names: string[]): string {
  const shown = [...new Set(names)].slice(0, MAX_NAMED).map((name) => printable(name, 120));
  return names.length > MAX_NAMED ? `${shown.join(", ")} and ${names.length - MAX_NAMED} more` : shown.join(", ");
}
