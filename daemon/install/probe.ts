// Calls a hook as its host would. The hook is only asked about these commands; nothing runs them.
import { spawnSync } from "node:child_process";
import { parse } from "jsonc-parser";
import type { Home } from "../base/home.ts";
import { MESSAGES } from "../gate/messages.ts";
import type { Host } from "../hosts/host.ts";
import { HOSTS } from "../hosts/registry.ts";

/** Built-in protections deny this whatever the policy and the mode. */
const FORBIDDEN = "rm .shiin/policy.toml";
const HARMLESS = "pwd";

export interface ProbeFault {
  summary: string;
  /** With whatever the hook said. */
  detail: string;
}

const LET_THROUGH = "The hook let a forbidden command through.";

interface ProbeAnswer {
  exit: number | null;
  toAgent: string;
  toPerson: string;
}

/** Undefined if the hook denies a forbidden command because Shiin decided so. Otherwise, what it did instead. */
export function faultInDenying(host: Host, hook: string, home: Home, root: string): ProbeFault | undefined {
  // A user-level hook is called outside the project, so that `shiin why` still explains the agent's last refusal.
  const answer = fire(host, hook, hook.includes(" --ambient") ? home.dir : root, FORBIDDEN);
  if (answer.exit === 0) return { summary: LET_THROUGH, detail: LET_THROUGH };
  const decided = answer.exit === 2 && [MESSAGES.denied, MESSAGES.panic].includes(answer.toAgent);
  return decided ? undefined : describeFailure(answer);
}

/** Undefined if the hook reaches a decision in the project, which takes its policy, its log and any keys. */
export function faultInDeciding(host: Host, hook: string, root: string): ProbeFault | undefined {
  const answer = fire(host, hook, root, HARMLESS);
  const decided = answer.exit === 0 || (answer.toAgent !== MESSAGES.failed && isVerdict(answer.toAgent));
  if (decided) return undefined;
  // Some hosts' answers have no place for the cause. A hook answers any host's payload in that host's way.
  const telling = HOSTS.find(
    ({ protocol }) => protocol.answer({ kind: "deny", message: "", notice: "-" })?.systemMessage,
  );
  return describeFailure(answer.toPerson || !telling ? answer : fire(telling, hook, root, HARMLESS));
}

function isVerdict(message: string): boolean {
  return Object.values(MESSAGES).includes(message);
}

function describeFailure({ exit, toAgent, toPerson }: ProbeAnswer): ProbeFault {
  const summary = `The hook reached no decision (exit ${exit}).`;
  return { summary, detail: `${summary} It said: ${toPerson || toAgent || "nothing"}` };
}

function fire(host: Host, hook: string, folder: string, command: string): ProbeAnswer {
  // This may itself be running under a host, whose project is not the one in question.
  const inherited = Object.entries(process.env).filter(([name]) => !name.endsWith("_PROJECT_DIR"));
  const ran = spawnSync("/bin/sh", ["-c", hook], {
    cwd: folder,
    env: { ...Object.fromEntries(inherited), PWD: folder, SHIIN_UNATTENDED: "1" },
    input: JSON.stringify(host.protocol.sample(command, folder)),
    encoding: "utf8",
    timeout: 20_000,
  });
  const notice: unknown = parse(ran.stdout ?? "")?.systemMessage;
  return {
    exit: ran.status,
    toAgent: ran.stderr?.trim() || (ran.error?.message ?? ""),
    toPerson: typeof notice === "string" ? notice : "",
  };
}
