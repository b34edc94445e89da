// The narrowest rules that would have let one held action through, for `shiin allow`.
import { existsSync } from "node:fs";
import { Code, ShiinError } from "../../proto/codes.ts";
import { readText } from "../base/files.ts";
import { printable } from "../base/text.ts";
import type { Action } from "../engine/action.ts";
import { isFromDocument } from "../engine/documents.ts";
import { isSecret } from "../engine/secrets.ts";
import type { Verdict } from "../engine/verdict.ts";
import { DOCUMENT_FORMAT } from "../extensions/documents.ts";
import { decisiveFindings, describeEffect, describeFinding } from "../gate/explanation.ts";
import type { Amendment } from "../operator/trust.ts";
import { Policies, policyFileOf } from "../policy/load.ts";
import { readSource, requireValid, sourceFrom } from "../policy/source.ts";
import { type HoldWithExcerpt, listHeld, readHeld } from "../store/holds.ts";
import type { Store } from "../store/store.ts";
import { trustedPolicy } from "../store/trust.ts";
import { needsOf, rulesOf, type Selection, tomlOf } from "./rules.ts";
import { verdictUnder } from "./suggest.ts";

const ONCE = "`shiin approvals` can allow it once.";

/** The holds that are about leaving the sandbox, each with its remedy. No rule lifts one. */
const LEAVING: Record<string, [message: string, remedy: string]> = {
  "confine.outside": [
    "`shiin outside` is always held, and no rule changes that: outside the sandbox, the command could do anything that you can.",
    `${ONCE} To stop the asking, give the command what it lacks inside: an allow rule for a path or a host, or its variable in [confine] variables. \`shiin explain --command\` shows what it gets now.`,
  ],
  "confine.unfit": [
    "No rule lets this line pass, because one part of it needs to leave the sandbox and would take unread code along.",
    `${ONCE} Run as separate commands, only that part leaves.`,
  ],
};

export interface ProposedRules {
  toml: string;
  /** The project's policy file. */
  file: string;
  amendment: Amendment;
  /** A policy file differs from the trusted text already. Those edits stay untrusted. */
  hasOtherEdits: boolean;
}

/** Undefined when the trusted policy already allows the action. Throws why when no rule should. Writes nothing. */
export async function proposeRules(
  store: Store,
  held: HoldWithExcerpt,
  similar: boolean,
): Promise<ProposedRules | undefined> {
  const { action, project } = held;
  const trusted = trustedPolicy(store, project);
  const file = policyFileOf(project);
  const policies = new Policies(DOCUMENT_FORMAT);
  const user = await policies.user(store);
  const amended = (added: string) =>
    requireValid(sourceFrom((trusted?.text ?? "version = 1\n") + added, file, trusted?.documents));
  const verdictWith = async (added: string) => verdictUnder(await policies.merged(user, amended(added)), action);

  // Neither the task nor the written text is kept with a hold, so deciding it again would miss these.
  const beyondRules = held.findings.find((finding) => finding.stage === "intent" || isFromDocument(finding, action));
  if (beyondRules) throw noRule(`No rule overrides this. ${describeFinding(beyondRules)}`);
  const leaving = held.findings.find(({ cause }) => Object.hasOwn(LEAVING, cause));
  if (leaving) throw noRule(...(LEAVING[leaving.cause] as [string, string]));
  const other = held.findings.find((finding) => finding.project !== undefined)?.project;
  if (other !== undefined) {
    const remedy = `Add a rule to ${printable(policyFileOf(other), 300)}, and run \`shiin trust\` there. ${ONCE}`;
    throw noRule("Another project's policy held this.", remedy);
  }
  const before = await verdictWith("");
  if (!trusted && before.reason === "deny.capability") {
    throw noRule("No policy is trusted here, so no rule can allow anything.", "Run `shiin setup` first.");
  }
  if (before.decision === "allow") return undefined;
  if (before.decision === "deny" && before.reason !== "deny.default") throw stillRefused(before);
  if (held.partial) throw noRule("The action is too large for a rule to describe.");

  const files = [...new Set([held.root, project])].map(policyFileOf).filter((each) => existsSync(each));
  const working = await Promise.all(
    files.map((each) => readSource({ name: "workspace", file: each, home: store.home }, DOCUMENT_FORMAT)),
  );
  const taken = [amended(""), ...working].flatMap(({ policy }) => policy.rules.map((rule) => rule.id));
  const rules = rulesOf(selectionsFor(action, before, similar), taken);
  const toml = tomlOf(rules);
  const added = `\n${toml}`;
  const after = await verdictWith(added);
  if (after.decision !== "allow") throw stillRefused(after);
  const additions = files.map((each) => ({ file: each, text: additionTo(each, added) }));
  const ruleIds = rules.map((rule) => rule.id);
  return {
    toml,
    file,
    amendment: { hold: held, ruleIds, previous: trusted?.digest, amended: amended(added), additions },
    hasOtherEdits: working.some(({ digest }) => digest !== trusted?.digest),
  };
}

/** A connection that the sandbox blocked without asking anyone. */
export function wasBlocked({ action, channel }: HoldWithExcerpt): boolean {
  return channel === "none" && action.confined === true && action.action_type === "net.connect";
}

/** The hold with this ticket or request id, or else the project's last. */
export function findHeld(store: Store, project: string, id: string | undefined): HoldWithExcerpt {
  if (id === "") throw new ShiinError(Code.invalidInput, "The id is empty.");
  const held = id ? readHeld(store, id) : listHeld(store, project, { limit: 1 })[0];
  if (held) return held;
  const message = id ? `No held action has the id ${printable(id, 80)}.` : "Nothing has been held in this project.";
  throw new ShiinError(Code.noSuchApproval, message, { remedy: "`shiin log --decision pending` lists the holds." });
}

function selectionsFor(action: Action, { findings }: Verdict, similar: boolean): Selection[] {
  return needsOf(action, findings).map((need) => {
    const selection = similar ? need.similar : need.exact;
    const effect = describeEffect(need.effect, action);
    if (isSecret(need.effect, action.places)) throw noRule(`No rule is offered for a secret: ${effect}.`);
    if (selection) return selection;
    if (need.secrecy) throw noRule(`No rule is offered. ${need.secrecy}`, `${ONCE} You can also write a rule by hand.`);
    throw noRule(`No narrow rule can cover ${effect}.`, need.similar ? "Try `shiin allow --similar`." : ONCE);
  });
}

/** The text to append, in the file's own line ends. Throws if the file would not be valid with it. */
function additionTo(file: string, added: string): string {
  const text = readText(file);
  const whole = /[\r\n]$/.test(text) ? added : `\n${added}`;
  requireValid(sourceFrom(text + whole, file));
  return text.includes("\r\n") ? whole.replaceAll("\n", "\r\n") : whole;
}

function stillRefused(verdict: Verdict): ShiinError {
  const [finding] = decisiveFindings(verdict);
  const cause = finding ? describeFinding(finding) : verdict.reason;
  const source = finding?.stage === "risk" ? "that signal, which your user policy may also set" : "that";
  return noRule(`An allow rule would not be enough. ${cause}`, `Change ${source}, and run \`shiin trust\`.`);
}

function noRule(message: string, remedy = ONCE): ShiinError {
  return new ShiinError(Code.invalidInput, message, { remedy });
}
