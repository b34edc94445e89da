import { plural } from "../../base/text.ts";
import { historyOf } from "../../learn/history.ts";
import { tomlOf } from "../../learn/rules.ts";
import { suggest } from "../../learn/suggest.ts";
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

  const { open, suggestions } = suggest(context.policies.trusted, history, MAX_SUGGESTIONS);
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
