import { existsSync } from "node:fs";
import type { ActionRequest } from "../../../proto/action.ts";
import { Code, ShiinError } from "../../../proto/codes.ts";
import { validate } from "../../../proto/validate.ts";
import { isUnattended } from "../../base/home.ts";
import { readHandwrittenJson } from "../../base/json.ts";
import { printable } from "../../base/text.ts";
import type { Operation } from "../../classify/operation.ts";
import type { Policy } from "../../engine/policy.ts";
import type { Context } from "../../gate/context.ts";
import { decisionFor } from "../../gate/messages.ts";
import { describePlacement, placementOf } from "../../gate/placement.ts";
import type { Previewed } from "../../gate/preview.ts";
import { checkOperations, checkRequest } from "../../reports/check.ts";
import { type ProfileReport, reportProfile } from "../../reports/profile.ts";
import { isMonitoring } from "../../state/monitor.ts";
import { syncClock } from "../../store/clock.ts";
import { capitalized, decisiveRules, printExplanation } from "../explanation.ts";
import { openHere } from "../here.ts";
import { obstacleForAgent, obstacleHere } from "../obstacle.ts";
import { colourDecision, printFields, printJson, warn } from "../output.ts";
import { contextAsWritten } from "./context.ts";
import { profileFields } from "./profile.ts";

export interface CheckOptions {
  command?: string;
  read?: string;
  write?: string;
  fetch?: string;
  agent: string;
  sandbox?: boolean;
  json?: boolean;
  explain?: boolean;
}

const EXIT_CODES = { allow: 0, deny: 1, pending: 2 };

export async function check(file: string | undefined, options: CheckOptions): Promise<void> {
  const flagged = flaggedOperations(options);
  const [first] = flagged;
  if (flagged.length + Number(file !== undefined) !== 1) {
    throw new ShiinError(Code.invalidInput, "Name exactly one action to decide.", {
      remedy: "Give a request file, or one of --command, --read, --write and --fetch.",
    });
  }
  const mode = isUnattended() ? "unattended" : "attended";
  const request =
    file === undefined ? undefined : validate<ActionRequest>("action-request", readHandwrittenJson(file), file);
  const here = openHere({ create: false });
  const own = await contextAsWritten(here);
  const isLine = options.command !== undefined;
  const obstacle = isLine ? await obstacleToCheck(own, options) : undefined;
  const previewed = request
    ? await checkRequest(request, own, mode)
    : await checkOperations(
        { ...(first as Flagged), agent: options.agent, cwd: process.cwd(), mode },
        own,
        obstacle === undefined,
      );
  if (existsSync(here.home.panic)) warn("Shiin is in panic, and denies every action. This shows what the policy says.");
  report(
    previewed,
    options.explain && isLine ? await sandboxOf(previewed, own, obstacle) : undefined,
    options,
    own.policies.trusted,
  );
  process.exitCode = EXIT_CODES[previewed.verdict.decision];
}

async function obstacleToCheck(
  { store, workspace, policies }: Context,
  options: CheckOptions,
): Promise<string | undefined> {
  if (isMonitoring(store, syncClock(store)) && !policies.team?.settings.require_confinement)
    return "Monitor mode and a pause confine nothing.";
  return (await obstacleHere(store.home, options)) ?? obstacleForAgent(options.agent, store.home, workspace.root);
}

/** Where a line would run. Only one that could run inside has a profile. */
interface SandboxReport {
  inside: boolean;
  summary: string;
  profile?: ProfileReport;
}

async function sandboxOf(previewed: Previewed, context: Context, obstacle = ""): Promise<SandboxReport> {
  const { containment, verdict, situation } = previewed;
  if (!containment) return { inside: false, summary: `None. ${obstacle}` };
  const placement = placementOf(containment, situation.action, verdict);
  if (containment.kind === "outside") return { inside: false, summary: describePlacement(placement) };
  if (verdict.decision === "deny") return { inside: false, summary: "It would not run." };
  const summary = verdict.decision === "allow" ? "Inside the sandbox." : describePlacement(placement);
  return { inside: true, summary, profile: await reportProfile(containment, situation.action, context, process.env) };
}

interface Flagged {
  actionType: string;
  operations: Operation[];
}

function flaggedOperations({ command, read, write, fetch }: CheckOptions): Flagged[] {
  const flagged: Flagged[] = [];
  if (command !== undefined) flagged.push({ actionType: "shell.exec", operations: [{ op: "shell", command }] });
  if (read !== undefined) flagged.push({ actionType: "fs.read", operations: [{ op: "read", path: read }] });
  if (write !== undefined) flagged.push({ actionType: "fs.write", operations: [{ op: "write", path: write }] });
  if (fetch !== undefined) flagged.push({ actionType: "net.fetch", operations: [{ op: "fetch", url: fetch }] });
  return flagged;
}

function report(
  { situation: { action }, verdict }: Previewed,
  sandbox: SandboxReport | undefined,
  { json, explain }: CheckOptions,
  policy: Policy,
): void {
  const { decision, reason, stage, trace, findings } = verdict;
  if (json) {
    const wire = decisionFor(verdict, action, policy);
    const { effects, commands } = action;
    printJson(
      explain ? { ...wire, trace, stage, rules: decisiveRules(verdict), findings, effects, commands, sandbox } : wire,
    );
  } else if (explain) {
    printExplanation(verdict, action);
    if (sandbox) {
      const profile = sandbox.profile ? profileFields(sandbox.profile, action.places) : [];
      printFields([["sandbox", printable(sandbox.summary)], ...profile]);
    }
  } else {
    printFields([
      ["decision", colourDecision(decision, capitalized(decision))],
      ["reason", reason],
    ]);
  }
}
