import { existsSync } from "node:fs";
import type { ActionRequest } from "../../../proto/action.ts";
import { Code, ShiinError } from "../../../proto/codes.ts";
import { validate } from "../../../proto/validate.ts";
import { isUnattended } from "../../base/home.ts";
import { readHandwrittenJson } from "../../base/json.ts";
import type { Operation } from "../../classify/operation.ts";
import { decisionOf, messageFor } from "../../gate/messages.ts";
import type { Previewed } from "../../gate/preview.ts";
import { checkOperations, checkRequest } from "../../reports/check.ts";
import { capitalized, decisiveRules, printExplanation } from "../explanation.ts";
import { openHere } from "../here.ts";
import { colourDecision, printFields, printJson, warn } from "../output.ts";
import { contextAsWritten } from "./setting.ts";

export interface CheckOptions {
  command?: string;
  read?: string;
  write?: string;
  fetch?: string;
  agent: string;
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
  const previewed = request
    ? await checkRequest(request, own, mode)
    : await checkOperations({ ...(first as Flagged), agent: options.agent, cwd: process.cwd(), mode }, own);
  if (existsSync(here.home.panic)) warn("Shiin is in panic, and denies every action. This shows what the policy says.");
  report(previewed, options);
  process.exitCode = EXIT_CODES[previewed.verdict.decision];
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

function report({ situation: { action }, verdict }: Previewed, { json, explain }: CheckOptions): void {
  const { decision, reason, stage, trace, findings } = verdict;
  if (json) {
    const wire = decisionOf(action.id, reason, messageFor(verdict, action));
    const { effects, commands } = action;
    printJson(explain ? { ...wire, trace, stage, rules: decisiveRules(verdict), findings, effects, commands } : wire);
  } else if (explain) printExplanation(verdict, action);
  else {
    printFields([
      ["decision", colourDecision(decision, capitalized(decision))],
      ["reason", reason],
    ]);
  }
}
