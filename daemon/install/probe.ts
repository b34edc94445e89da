// Calls a hook as its host would. Of these commands only the harmless one is ever run, to test the sandbox.
import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { parse, visit } from "jsonc-parser";
import type { Home } from "../base/home.ts";
import { MESSAGES } from "../gate/messages.ts";
import type { Host } from "../hosts/host.ts";
import { HOSTS } from "../hosts/registry.ts";
import { type Hindrance, startsLauncher } from "../hosts/shell/rewrite.ts";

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
  /** The line that the host is told to run instead. */
  rewritten: string | undefined;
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

/** Runs what the hook answers, as a host would. The launcher prints the command's output only from inside. */
export function tryConfining(host: Host, hook: string, root: string): "confined" | "not enforced" | Hindrance {
  const { rewritten, toPerson, toAgent } = fire(host, hook, root, HARMLESS, `shiin-sample-${randomUUID()}`);
  if (rewritten === undefined) {
    const [, message] =
      /commands are not confined here\. (.*?)(?: Tell the person now|$)/m.exec(toPerson || toAgent) ?? [];
    // Monitor mode, a pause and a project that was never set up have findings of their own.
    return message === undefined ? "not enforced" : { message, remedy: "Then run `shiin doctor` again." };
  }
  const ran = spawnSync("/bin/sh", ["-c", rewritten], { cwd: root, encoding: "utf8", timeout: 60_000 });
  if (ran.status === 0 && ran.stdout === `${root}\n`) return "confined";
  return {
    message: `A test command failed in the sandbox, as each of the agent's will: ${ran.stderr.trim() || `exit ${ran.status}`}`,
    remedy: "Mend that, or set `enabled = false` under [confine] in config.toml.",
  };
}

function isVerdict(message: string): boolean {
  return Object.values(MESSAGES).includes(message);
}

function describeFailure({ exit, toAgent, toPerson }: ProbeAnswer): ProbeFault {
  const summary = `The hook reached no decision (exit ${exit}).`;
  return { summary, detail: `${summary} It said: ${toPerson || toAgent || "nothing"}` };
}

function fire(host: Host, hook: string, folder: string, command: string, session?: string): ProbeAnswer {
  // This may itself be running under a host, whose project is not the one in question.
  const inherited = Object.entries(process.env).filter(([name]) => !name.endsWith("_PROJECT_DIR"));
  const ran = spawnSync("/bin/sh", ["-c", hook], {
    cwd: folder,
    env: { ...Object.fromEntries(inherited), PWD: folder, SHIIN_UNATTENDED: "1" },
    input: JSON.stringify({ ...host.protocol.sample(command, folder), ...(session && { session_id: session }) }),
    encoding: "utf8",
    timeout: 20_000,
  });
  let rewritten: string | undefined;
  const onLiteralValue = (value: unknown) => {
    if (typeof value === "string" && startsLauncher(value)) rewritten = value;
  };
  visit(ran.stdout ?? "", { onLiteralValue });
  const notice: unknown = parse(ran.stdout ?? "")?.systemMessage;
  return {
    exit: ran.status,
    toAgent: ran.stderr?.trim() || (ran.error?.message ?? ""),
    toPerson: typeof notice === "string" ? notice : "",
    rewritten,
  };
}
