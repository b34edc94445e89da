import { randomUUID } from "node:crypto";
import { isAbsolute, resolve } from "node:path";
import { Connection } from "../../client/connection.ts";
import { checkEnforcement } from "../../client/decision.ts";
import { Code, ShiinError } from "../../proto/codes.ts";
import type { Enforcement, ExecRequest } from "../../proto/enforcement.ts";
import { isUnattended, requiresDaemon } from "../base/home.ts";
import { enforcementOf, execProposal } from "../entrances/wrappers.ts";
import { warn } from "./output.ts";
import { runProgram } from "./run-program.ts";

interface ExecOptions {
  session: string;
  agent: string;
  wait?: boolean;
}

/** The daemon bounds it by the user's setting. */
const LONGEST_WAIT_MS = 24 * 60 * 60 * 1000;

export async function exec(program: string, args: string[], { session, agent, wait }: ExecOptions): Promise<void> {
  if (!isAbsolute(program)) {
    throw new ShiinError(Code.invalidInput, `The program must be an absolute path, and ${program} is not.`, {
      remedy: "`command -v NAME` prints a program's path.",
    });
  }
  if (!session || !agent) throw new ShiinError(Code.invalidInput, `--${session ? "agent" : "session"} is empty.`);
  const request: ExecRequest = {
    id: randomUUID(),
    agent,
    session,
    mode: isUnattended() ? "unattended" : "attended",
    workspace: resolve(process.env.SHIIN_WORKSPACE || "."),
    cwd: process.cwd(),
    argv: [program, ...args],
    confine: true,
    wait_ms: wait ? LONGEST_WAIT_MS : 0,
  };
  const { decision, monitored, notice, launcher } = await decide(request);
  if (decision.decision === "allow" || monitored) {
    const [first = program, ...rest] = launcher ?? [program, ...args];
    // The launcher reports a confined program's end itself.
    return runProgram(first, rest, launcher ? undefined : () => finish(request));
  }

  warn(decision.message);
  // An agent reads a pipe, and is told no rule. A failure names none, and is useless without its cause.
  if (notice && (process.stderr.isTTY || decision.reason === "deny.failure")) process.stderr.write(`${notice}\n`);
  const isPending = decision.decision === "pending";
  if (isPending && !decision.approval) warn("Only the daemon gives tickets: start it, and set SHIIN_DAEMON=1.");
  process.exitCode = isPending ? 2 : 1;
}

async function decide(request: ExecRequest): Promise<Enforcement> {
  if (requiresDaemon()) {
    const connection = new Connection();
    return checkEnforcement(await connection.call("shiin.exec", request).finally(() => connection.close()), request.id);
  }
  const gate = (await import("../entrances/local.ts")).openLocalGate(process.env);
  const outcome = await gate.submit({ ...execProposal(request), hold: "none", pid: process.pid });
  await gate.close();
  return enforcementOf(outcome);
}

/** If this fails, the program's changes can still be undone, and are marked as unconfirmed. */
async function finish({ id, workspace }: ExecRequest): Promise<void> {
  if (requiresDaemon()) {
    const connection = new Connection();
    await connection.call("shiin.finish", { id, workspace }).catch(() => {});
    return connection.close();
  }
  const gate = (await import("../entrances/local.ts")).openLocalGate(process.env);
  await gate.finishRequest(id, workspace);
  await gate.close();
}
