import { existsSync } from "node:fs";
import { ShiinError } from "../../../proto/codes.ts";
import { readText } from "../../base/files.ts";
import { printable } from "../../base/text.ts";
import type { Action } from "../../engine/action.ts";
import { isFromDocument } from "../../engine/documents.ts";
import { isSecret } from "../../engine/secrets.ts";
import type { Verdict } from "../../engine/verdict.ts";
import { DOCUMENT_FORMAT } from "../../extensions/documents.ts";
import { decisiveFindings, describeEffect, describeFinding, describeSubject } from "../../gate/explanation.ts";
import { mentionsSecret } from "../../learn/commands.ts";
import { needsOf, rulesOf, type Selection, tomlOf } from "../../learn/rules.ts";
import { verdictUnder } from "../../learn/suggest.ts";
import { amendPolicy } from "../../operator/trust.ts";
import { Policies, policyFileOf } from "../../policy/load.ts";
import { readSource, requireValid, sourceFrom } from "../../policy/source.ts";
import { type Held, listHeld, readHeld } from "../../store/holds.ts";
import { trustedPolicy } from "../../store/trust.ts";
import { askToConfirm } from "../ask.ts";
import { makeChange } from "../change.ts";
import { type Here, openHere } from "../here.ts";
import { colour, print, warn } from "../output.ts";

const ONCE = "`shiin approvals` can allow it once.";

export async function allow(id: string | undefined, { similar = false, yes = false }): Promise<void> {
  const here = openHere();
  const held = findHeld(here, id);
  const { action, project } = held;
  print(`${colour.bold("Held")} at ${held.created_at.replace(/\.\d+/, "")}: ${describeSubject(action)}`, "");

  const trusted = trustedPolicy(here.store, project);
  const file = policyFileOf(project);
  const policies = new Policies(DOCUMENT_FORMAT);
  const user = await policies.user(here.store);
  const amended = (added: string) =>
    requireValid(sourceFrom((trusted?.text ?? "version = 1\n") + added, file, trusted?.documents));
  const verdictWith = async (added: string) => verdictUnder(await policies.merged(user, amended(added)), action);

  // Neither the task nor the written text is kept with a hold, so deciding it again would miss these.
  const beyondRules = held.findings.find((finding) => finding.stage === "intent" || isFromDocument(finding, action));
  if (beyondRules) throw noRule(`No rule overrides this. ${describeFinding(beyondRules)}`);
  const before = await verdictWith("");
  if (before.decision === "allow") return print("The trusted policy already allows it.");
  if (before.decision === "deny" && before.reason !== "deny.default") throw stillRefused(before);
  if (held.partial) throw noRule("The action is too large for a rule to describe.");

  const files = [...new Set([held.root, project])].map(policyFileOf).filter((each) => existsSync(each));
  const working = await Promise.all(
    files.map((each) => readSource({ name: "workspace", file: each, home: here.home }, DOCUMENT_FORMAT)),
  );
  const taken = [amended(""), ...working].flatMap(({ policy }) => policy.rules.map((rule) => rule.id));
  const rules = rulesOf(selectionsFor(action, before, similar), taken);
  const toml = tomlOf(rules);
  const added = `\n${toml}`;
  const after = await verdictWith(added);
  if (after.decision !== "allow") throw stillRefused(after);
  const additions = files.map((each) => ({ file: each, text: additionTo(each, added) }));

  print(toml);
  if (mentionsSecret(toml)) warn("This rule may hold a secret, and policies are usually committed. Read it first.");
  if (!yes && !(await askToConfirm(`Add this to ${printable(file)}?`))) {
    process.exitCode = 1;
    return print("Nothing was changed.");
  }
  const ruleIds = rules.map((rule) => rule.id);
  const previous = trusted?.digest;
  await makeChange(here.store, amendPolicy({ hold: held, ruleIds, previous, amended: amended(added), additions }));
  print(`Saved${files.length > 0 ? "" : " to the trusted text, since there is no policy file"}. It is in force now.`);
  if (working.some(({ digest }) => digest !== trusted?.digest))
    warn("The file has other edits, which are still not trusted.");
}

function findHeld({ store, workspace }: Here, id: string | undefined): Held {
  if (id === "") throw new ShiinError("SHIIN-GEN-0003", "The id is empty.");
  const held = id ? readHeld(store, id) : listHeld(store, workspace.project.root, { limit: 1 })[0];
  if (held) return held;
  const message = id ? `No held action has the id ${printable(id, 80)}.` : "Nothing has been held in this project.";
  throw new ShiinError("SHIIN-APR-0002", message, { remedy: "`shiin log --decision pending` lists the holds." });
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
  return new ShiinError("SHIIN-GEN-0003", message, { remedy });
}
