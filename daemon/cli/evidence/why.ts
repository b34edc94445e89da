import { existsSync } from "node:fs";
import { Code, ShiinError } from "../../../proto/codes.ts";
import { decisionFile } from "../../audit/evidence-files.ts";
import { problemOf, wasTouched } from "../../audit/inspect.ts";
import type { LoggedDecision } from "../../audit/read.ts";
import { realDisk } from "../../base/disk.ts";
import { locateHome, type Project } from "../../base/home.ts";
import { printable } from "../../base/text.ts";
import { INSIDE } from "../../confine/mounts.ts";
import { OWN_REFUSAL } from "../../confine/notices.ts";
import { summarize, toSeconds } from "../../reports/events.ts";
import { nextSteps } from "../../reports/next-step.ts";
import { progressThrough } from "../../reports/project.ts";
import { describeSandbox, explainDecision, type FoundDecision, findDecision } from "../../reports/why.ts";
import { capitalized } from "../explanation.ts";
import { colour, colourDecision, print, printFields, printJson, warn } from "../output.ts";
import { describeStep } from "./describe.ts";
import { withStatus } from "./progress.ts";
import { projectHere } from "./project.ts";

export async function why(id: string | undefined, { json }: { json?: boolean }): Promise<void> {
  // The sandbox hides the log, so the gate has left there what the agent may know. A project's tests may have
  // a Shiin of their own there.
  if (existsSync(INSIDE) && !existsSync(locateHome().database)) {
    const message = realDisk.text(OWN_REFUSAL) ?? "Give `shiin why` to your shell tool as a command of its own.";
    return json ? printJson({ message }) : print(message);
  }
  const { store, project } = projectHere();
  // A broken log denies every action and cannot record those denials, so it is checked first.
  const problem =
    wasTouched(store, project) &&
    (await withStatus((show) => problemOf(store, project, progressThrough(project.log, show))));
  if (problem) {
    const broken = new ShiinError(Code.logBroken, `Actions are denied because of the audit log. ${problem}`, {
      remedy: "Run `shiin audit repair`. It keeps the file whole and starts a new log.",
    });
    if (id === undefined) throw broken;
    warn(printable(broken.message));
  }
  const found = findDecision(project.log, id);
  if (!found && id !== undefined) {
    throw new ShiinError(Code.invalidInput, `No decision in this project's log matches ${id}.`, {
      remedy: "Give an event's number from `shiin log`, a ticket, or the start of a request's id.",
    });
  }
  if (json) printJson(found ?? null);
  else if (found) printFields(fieldsOf(found, project).filter(([, value]) => value));
  else print("Nothing has been refused or held in this project.");
}

function fieldsOf(found: FoundDecision, project: Project): [string, string][] {
  const { request, decision, transitions, blocked, parent } = found;
  const named = (each: LoggedDecision) => `${summarize(each.request.payload)} (event ${each.decision.seq})`;
  const { agent, host, session, task, action_type } = request.payload;
  const { stage, monitored, ticket, grant } = decision.payload;
  const { rules, reasons, effects } = explainDecision({ request, decision });
  const replayable = existsSync(decisionFile(project.evidence, request.request_id, "replay"));
  const enforcement = monitored ? colour.cyan("  MONITORED, not enforced: the action went ahead") : "";
  return [
    ["decision", colourDecision(decision.decision, printable(capitalized(decision.decision))) + enforcement],
    ["reason", printable(decision.reason)],
    ["stage", printable(stage ?? "")],
    ["rules", rules.join(", ")],
    ["why", reasons.join("\n")],
    ["action", printable(`${action_type}, by ${agent.id}${host.tool ? ` with ${host.tool}` : ""}`)],
    ["effects", effects.join("\n")],
    ["sandbox", describeSandbox(found)],
    ["from", parent ? named(parent) : ""],
    ["blocked", blocked.map(named).join("\n")],
    ["time", printable(`${toSeconds(decision.timestamp)}, event ${decision.seq}`)],
    ["request", printable(request.request_id)],
    ["session", printable(session)],
    ["task", printable(task ?? "")],
    ["ticket", printable(ticket ?? "")],
    ["grant", printable(grant ?? "")],
    [
      "then",
      transitions
        .map((each) => `${colour.dim(printable(each.timestamp.slice(11, 19)))} ${describeStep(each)}`)
        .join("\n"),
    ],
    ["in full", replayable ? printable(`shiin replay ${request.request_id}`) : ""],
    ["next", nextSteps(found).join("\n")],
  ];
}
