import { plural } from "../../base/text.ts";
import { isTeamsVerdict } from "../../engine/ceiling.ts";
import { historyOf } from "../../learn/history.ts";
import { tomlOf } from "../../learn/rules.ts";
import { suggest, verdictUnder } from "../../learn/suggest.ts";
import { listOf } from "../../policy/load.ts";
import { openHere } from "../here.ts";
import { obstacleHere } from "../obstacle.ts";
import { print, printJson } from "../output.ts";
import { type HistoryOptions, policyToTry, withTranscripts } from "./history.ts";

const MAX_SUGGESTIONS = 10;

export async function suggestCommand(paths: string[], options: HistoryOptions): Promise<void> {
  const { policy, since, json } = options;
  const { context } = await policyToTry(openHere({ create: false }), policy);
  const confines = (await obstacleHere(context.store.home, options)) === undefined;
  const history = await withTranscripts({ paths, since, confines }, (transcripts) => historyOf(transcripts, context));

  // No rule that a member adds removes what the team holds.
  const { policies } = context;
  const own = history.filter(
    ({ action }) => !(policies.team && isTeamsVerdict(verdictUnder(listOf(policies), action))),
  );
  const { open, suggestions } = suggest(policies.trusted, own, MAX_SUGGESTIONS);
  const saved = suggestions.reduce((sum, { saves }) => sum + saves, 0);
  if (json) return printJson({ interruptions: open, saved, suggestions });
  if (saved === 0) {
    return print(`# Of ${plural(open, "interruption")}, none recurs in a way that a safe, narrow rule would remove.`);
  }
  print(
    `# These rules would have removed ${saved} of ${plural(open, "interruption")}.`,
    "# Add those that you want to .shiin/policy.toml, and run `shiin trust`.",
    ...suggestions.map(({ rules, saves }) => `\n# Saves ${saves}.\n${tomlOf(rules).trimEnd()}`),
  );
}
