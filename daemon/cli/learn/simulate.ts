import type { DecisionValue } from "../../../proto/action.ts";
import { plural, printable } from "../../base/text.ts";
import { effectsOf } from "../../engine/verdict.ts";
import { decisiveFindings, describeSubject } from "../../gate/explanation.ts";
import type { Simulated } from "../../learn/simulate.ts";
import { openHere } from "../here.ts";
import { colour, colourDecision, print, printJson } from "../output.ts";
import { forEachPastAction, type HistoryOptions, policyToTry } from "./history.ts";

const CAUSES_SHOWN = 10;

interface Interrupted {
  time: string | undefined;
  agent: string;
  decision: DecisionValue;
  reason: string;
  /** The rule or signal, and the program or action type that met it. */
  cause: string;
  action: string;
}

export async function simulateCommand(paths: string[], { policy, since, json }: HistoryOptions): Promise<void> {
  const { context, name } = await policyToTry(openHere({ create: false }), policy);
  const decisions = { allow: 0, pending: 0, deny: 0 };
  const interruptions: Interrupted[] = [];
  await forEachPastAction(paths, context, since, (simulated) => {
    const decision = simulated.judged?.verdict.decision ?? "deny";
    decisions[decision]++;
    if (decision !== "allow") interruptions.push(describe(simulated, decision));
  });
  const actions = decisions.allow + interruptions.length;
  if (json) return printJson({ policy: name, actions, decisions, interruptions });

  print(`${plural(actions, "action")}, decided by ${printable(name)} against today's files:`, "");
  for (const [decision, count] of Object.entries(decisions)) {
    const share = `${((100 * count) / actions).toFixed(1)}%`;
    print(`  ${colourDecision(decision, decision.padEnd(8))}${String(count).padStart(7)}${share.padStart(8)}`);
  }
  printCauses(
    "Denied",
    interruptions.filter(({ decision }) => decision === "deny"),
  );
  printCauses(
    "Held",
    interruptions.filter(({ decision }) => decision === "pending"),
  );
  if (interruptions.length > 0) print("", "`shiin policy suggest`, given the same paths, proposes rules.");
}

function describe({ call, judged }: Simulated, decision: DecisionValue): Interrupted {
  const about = { time: call.time, agent: call.host, decision };
  if (!judged) {
    const action = printable(String(call.payload.tool_name), 80);
    return { ...about, reason: "deny.failure", cause: "the call is malformed or too large", action };
  }
  const { action, verdict } = judged;
  const [finding] = decisiveFindings(verdict);
  const [effect] = finding ? effectsOf(finding, action) : [];
  const command = effect?.kind === "path" ? undefined : action.commands[effect?.command ?? -1];
  const what = command?.program ?? effect?.action_type ?? action.action_type;
  return { ...about, reason: verdict.reason, cause: `${finding?.cause}: ${what}`, action: describeSubject(action) };
}

function printCauses(title: string, interruptions: Interrupted[]): void {
  const byCause = new Map<string, Interrupted[]>();
  for (const each of interruptions) if (!byCause.get(each.cause)?.push(each)) byCause.set(each.cause, [each]);
  const ranked = [...byCause].sort(([, a], [, b]) => b.length - a.length);
  if (ranked.length > 0) print("", colour.bold(title));
  for (const [cause, all] of ranked.slice(0, CAUSES_SHOWN)) {
    const example = colour.dim(printable(all.at(-1)?.action ?? "", 70));
    print(`${String(all.length).padStart(7)}  ${printable(cause, 40).padEnd(40)}  ${example}`);
  }
  if (ranked.length > CAUSES_SHOWN) print(`         and ${plural(ranked.length - CAUSES_SHOWN, "rarer cause")}`);
}
