// Holds that no allow rule lifts, each with exactly what the person can change instead.
import { Code, ShiinError } from "../../proto/codes.ts";
import { printable } from "../base/text.ts";
import type { Action } from "../engine/action.ts";
import { isFromDocument } from "../engine/documents.ts";
import type { Finding, Verdict } from "../engine/verdict.ts";
import { DOCUMENT_FORMAT } from "../extensions/documents.ts";
import { askTheTeam, decisiveFindings, describeFinding } from "../gate/explanation.ts";
import { personalFileOf, policyFileOf } from "../policy/load.ts";
import type { Store } from "../store/store.ts";
import { UNSAVED_WHY } from "../undo/state.ts";
import type { Workspace } from "../workspace/workspace.ts";

export const ONCE = "`shiin approvals` can allow it once.";

const LEAVING: Record<string, [message: string, remedy: string]> = {
  "confine.outside": [
    "`shiin outside` is always held, and no rule changes that: outside the sandbox, the command could do anything that you can.",
    `${ONCE} To stop the asking, give the command what it lacks inside: an allow rule for a path or a host, or its variable in [confine] variables. \`shiin explain --command\` shows what it gets now. An allow rule with \`outside = true\` lets one installed program out. None is offered for a program that may run the project's code.`,
  ],
  "confine.unfit": [
    "No rule lets this line pass, because one part of it needs to leave the sandbox and would take unread code along.",
    `${ONCE} Run as separate commands, only that part leaves. A tool that npx fetches can be installed instead, and then allowed. Code that sudo runs takes an answer each time.`,
  ],
};

/** By a finding's cause, or else by its stage. */
const REMEDIES: Record<string, string> = {
  intent: "`shiin task show` gives the task's terms, `shiin task widen` widens them, and `shiin task end` lifts them.",
  "intent.elsewhere": "In that workspace, `shiin task widen` widens the task's terms, and `shiin task end` lifts them.",
  identity: "List the agent's program in `executables` under [identity.agents], or lower [identity.require].",
  "mcp.changed": "`shiin mcp accept` shows how the tool changed, and accepts that.",
  "classify.unfinished": "Have the agent split it into smaller steps.",
  "undo.unfinished": "It passes once the workspace has been saved. Have the agent try again.",
  "undo.failed": "`shiin doctor` says what is wrong with the undo store.",
};

const UNDO_SETTINGS = "under [undo] in ~/.shiin/config.toml";
const UNSAVED_REMEDIES: Record<keyof typeof UNSAVED_WHY, string> = {
  secret: "Secrets are never saved. If the file holds none, name it in the policy's `not_secret`.",
  large: `To stop the asking, raise max_file_megabytes ${UNDO_SETTINGS}.`,
  full: `To stop the asking, raise max_megabytes ${UNDO_SETTINGS}.`,
  unreadable: "To stop the asking, make the file readable.",
  excluded: `To stop the asking, take the file out of \`exclude\` ${UNDO_SETTINGS}.`,
};

/** What lifts a hold that no rule does, by its cause or stage. */
export function remedyFor({ cause, stage, detail }: Pick<Finding, "cause" | "stage" | "detail">): string | undefined {
  if (cause !== "undo.unsaved") return REMEDIES[cause] ?? REMEDIES[stage];
  const reasons = Object.keys(UNSAVED_REMEDIES) as (keyof typeof UNSAVED_WHY)[];
  const reason = reasons.find((each) => detail.includes(`, because ${UNSAVED_WHY[each]}.`));
  return UNSAVED_REMEDIES[reason ?? "full"];
}

export function noRule(message: string, remedy = ONCE): ShiinError {
  return new ShiinError(Code.invalidInput, message, { remedy });
}

/** Neither the task nor the written text is kept with a hold, so this goes by what was found at the time. */
export function obstacleIn(findings: Finding[], action: Action): ShiinError | undefined {
  for (const finding of findings.filter(({ result }) => result !== "allow")) {
    if (finding.team) return heldByTeam(finding);
    const leaving = LEAVING[finding.cause];
    if (leaving) return noRule(...leaving);
    const remedy = isFromDocument(finding, action)
      ? `Change that ${DOCUMENT_FORMAT.title} document, and run \`shiin trust\`. ${ONCE}`
      : remedyFor(finding);
    const once = finding.cause === "undo.unsaved" ? `${ONCE} ` : "";
    if (remedy) return noRule(`No rule overrides this. ${describeFinding(finding)}`, once + remedy);
    if (finding.project !== undefined) {
      const file = printable(policyFileOf(finding.project), 300);
      return noRule(
        "Another project's policy held this.",
        `Add a rule to ${file}, and run \`shiin trust\` there. ${ONCE}`,
      );
    }
  }
  return undefined;
}

function heldByTeam(finding: Finding): ShiinError {
  const once = finding.result === "deny" ? "" : ` ${ONCE}`;
  return noRule(`No rule of yours overrides this. ${describeFinding(finding)}`, askTheTeam(finding.team ?? {}) + once);
}

/** For a verdict that an allow rule has not changed, or could not. */
export function stillRefused(verdict: Verdict, { home }: Store, { root, project }: Workspace): ShiinError {
  const [finding] = decisiveFindings(verdict);
  if (!finding) return noRule(`An allow rule would not be enough: ${verdict.reason}.`);
  const message = `An allow rule would not be enough. ${describeFinding(finding)}`;
  const { rule, stage, cause, result } = finding;
  if (rule?.layer === "built-in") return noRule(message, "Nothing overrides this. If it is needed, do it yourself.");
  if (finding.team || rule?.layer === "team") return heldByTeam(finding);

  const files = { user: home.userPolicy, workspace: policyFileOf(root), personal: personalFileOf(project) };
  if (rule) {
    const file = printable(files[rule.layer]);
    const id = printable(rule.id);
    const change = rule.preset
      ? `Add "${id}" to \`disable\` in ${file}`
      : `Narrow or remove the rule ${id} at ${file}${rule.line ? `:${rule.line}` : ""}`;
    return noRule(message, `${change}${rule.layer === "workspace" ? ", and run `shiin trust`" : ""}.`);
  }
  const where = `in ${printable(files.workspace)}, and run \`shiin trust\`. Do the same in ${printable(files.user)}, if that sets it`;
  if (stage === "risk") {
    const setting = `${cause.replace("risk.", "")} = "${result === "deny" ? "pending" : "allow"}"`;
    return noRule(message, `Set ${setting} under [risk] ${where}.`);
  }
  return noRule(message, stage === "capability" ? `Change the capabilities ${where}.` : ONCE);
}
