import { plural, printable, shellQuote } from "../../base/text.ts";
import { type Interrupted, simulate } from "../../learn/simulate.ts";
import { transcriptFolders } from "../../learn/transcripts.ts";
import { forTerminal } from "../findings.ts";
import { openHere } from "../here.ts";
import { obstacleHere } from "../obstacle.ts";
import { colour, colourDecision, print, printJson } from "../output.ts";
import { type HistoryOptions, policyToTry, withTranscripts } from "./history.ts";

const CAUSES_SHOWN = 10;

export async function simulateCommand(named: string[], options: HistoryOptions): Promise<void> {
  const { policy, since, json } = options;
  const paths = named.length > 0 ? named : transcriptFolders(process.env);
  const { context, name } = await policyToTry(openHere({ create: false }), policy);
  const obstacle = await obstacleHere(context.store.home, options);
  const confines = obstacle === undefined;
  const { actions, decisions, interruptions } = await withTranscripts({ paths, since, confines }, (each) =>
    simulate(each, context),
  );
  if (json) return printJson({ policy: name, confines, actions, decisions, interruptions });

  print(
    `${plural(actions, "action")}${named.length > 0 ? "" : ` in ${forTerminal(paths.join(" and "))}`}, decided by ${printable(name)} against today's files:`,
    "",
  );
  for (const [decision, count] of Object.entries(decisions)) {
    const share = `${((100 * count) / actions).toFixed(1)}%`;
    print(`  ${colourDecision(decision, decision.padEnd(8))}${String(count).padStart(7)}${share.padStart(8)}`);
  }
  print(
    "",
    confines
      ? "Commands were decided for the sandbox."
      : printable(`Commands were decided with no sandbox. ${obstacle}`),
  );
  printCauses(
    "Denied",
    interruptions.filter(({ decision }) => decision === "deny"),
  );
  printCauses(
    "Held",
    interruptions.filter(({ decision }) => decision === "pending"),
  );
  if (interruptions.length > 0)
    print("", `\`shiin policy suggest ${printable(paths.map(shellQuote).join(" "), 300)}\` proposes rules.`);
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
