// The operator's commands that do one thing and exit.
import { isCancel, text } from "@clack/prompts";
import type { GrantScope, Resolution } from "../../../proto/action.ts";
import {
  type ListedGrant,
  MAX_REASON_LENGTH,
  type PendingRequest,
  type ResolveResult,
  type RevokeResult,
} from "../../../proto/approvals.ts";
import { Code, ShiinError } from "../../../proto/codes.ts";
import { validate } from "../../../proto/validate.ts";
import { checkScope } from "../../approvals/constraints.ts";
import { describeScope } from "../../approvals/wording.ts";
import { readHandwrittenJson } from "../../base/json.ts";
import { printable } from "../../base/text.ts";
import { defaultSecondsOf } from "../../operator/answers.ts";
import { colour, print, printJson, warnIfUnrecorded } from "../output.ts";
import { cardOf } from "./card.ts";
import { connectAsOperator, requireTerminal } from "./operator.ts";
import { duration, homeRelative, timeLeft } from "./wording.ts";

interface Answer {
  ticket: string;
  resolution: Resolution;
  seconds: number | undefined;
  scopeFile: string | undefined;
  reason: string | undefined;
}

export async function listPending({ json }: { json?: boolean }): Promise<void> {
  const requests = await (await connectAsOperator()).call<PendingRequest[]>("shiin.pending");
  if (json) return printJson(requests);
  if (requests.length === 0) return print("No request is open.");
  for (const request of requests) printRequest(request, 20);
  print("Answer one with `shiin approve TICKET`, or all with `shiin approvals`.");
}

export async function approve({
  ticket,
  resolution,
  reason,
  seconds = defaultSecondsOf({ resolution, reason }),
  scopeFile,
}: Answer) {
  if (reason !== undefined && (resolution !== "deny" || reason === "" || reason.length > MAX_REASON_LENGTH)) {
    throw new ShiinError(
      Code.invalidInput,
      `A reason goes with deny only, and has 1 to ${MAX_REASON_LENGTH} characters.`,
    );
  }
  const given = scopeFile === undefined ? undefined : readScope(scopeFile, resolution);
  requireTerminal("approve");
  const operator = await connectAsOperator();
  const request = (await operator.call<PendingRequest[]>("shiin.pending")).find((r) => r.approval.ticket === ticket);
  if (!request) {
    throw new ShiinError(Code.noSuchApproval, `There is no open request ${ticket}.`, {
      remedy: "`shiin pending` lists the open ones. When the agent retries, it gets a new ticket.",
    });
  }
  const scope = resolution === "allow_always" ? (given ?? narrowestScope(request)) : undefined;
  printRequest(request, (process.stdout.rows || 40) - 8);
  if (scope) print(`The grant will cover ${describeScope(scope)}.`, "");
  const acts = {
    allow_once: "allow this once",
    allow_always: `allow that for ${duration(seconds)}`,
    deny: "deny this",
  };
  await confirmByTyping(acts[resolution]);

  const answer = { ticket, resolution, ttl_seconds: seconds, scope, reason };
  const { grant, covers, unrecorded } = await operator.call<ResolveResult>("shiin.approve.resolve", answer);
  warnIfUnrecorded(unrecorded);
  if (!grant) return print(`Denied. For ${duration(seconds)}, a retry is denied without asking.`);
  const next = request.waiting ? "The agent carries on." : "Tell the agent to retry.";
  const gap = "It does not cover every held effect of this action, which will be held again.";
  print(`Grant ${grant.id} lasts ${timeLeft(grant.expires_at)}. ${covers ? next : gap}`);
}

export async function listGrants({ json }: { json?: boolean }): Promise<void> {
  const grants = await (await connectAsOperator()).call<ListedGrant[]>("shiin.grants");
  if (json) return printJson(grants);
  if (grants.length === 0) return print("No grant is live.");
  for (const { grant, workspace, uses } of grants) {
    const what =
      grant.kind === "scoped"
        ? `${printable(grant.scope.agent, 80)}: ${describeScope(grant.scope)}; used ${uses === 1 ? "once" : `${uses} times`}`
        : `the action of ${grant.ticket}, once`;
    const where = `${homeRelative(workspace)}, session ${printable(grant.session, 40)}`;
    print(`${colour.bold(grant.id)}  ${timeLeft(grant.expires_at)} left  ${colour.dim(where)}`, `  ${what}`);
  }
}

export async function revoke(id: string): Promise<void> {
  const result = await (await connectAsOperator()).call<RevokeResult>("shiin.revoke", { id });
  print(`Revoked ${result.revoked === "denial" ? "the denial of" : result.revoked} ${result.id}.`);
  warnIfUnrecorded(result.unrecorded);
}

function printRequest(request: PendingRequest, rows: number): void {
  const { ticket, expires_at } = request.approval;
  const card = cardOf(request, { columns: process.stdout.columns || 100, rows: Math.max(rows, 14) });
  print(`${colour.bold(ticket)}  ${colour.dim(`open for ${timeLeft(expires_at)} more`)}`, ...card, "");
}

function readScope(file: string, resolution: Resolution): GrantScope {
  if (resolution !== "allow_always")
    throw new ShiinError(Code.invalidInput, "A scope file goes with allow_always only.");
  const scope = validate<GrantScope>("grant-scope", readHandwrittenJson(file), file);
  checkScope(scope);
  return scope;
}

function narrowestScope({ similar }: PendingRequest): GrantScope {
  if (similar) return similar;
  throw new ShiinError(Code.invalidInput, "No narrow scope covers this action.", {
    remedy: "Use allow_once, or name a scope file: `shiin approve --help` shows how.",
  });
}

async function confirmByTyping(act: string): Promise<void> {
  const typed = await text({ message: `Type yes to ${act}` });
  if (isCancel(typed) || typed?.trim().toLowerCase() !== "yes") {
    throw new ShiinError(Code.invalidInput, "Not confirmed; the request is still open.");
  }
}
