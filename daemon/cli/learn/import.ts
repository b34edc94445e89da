import { plural, printable } from "../../base/text.ts";
import { shortPath } from "../../gate/explanation.ts";
import { importSettings } from "../../learn/import.ts";
import { tomlOf } from "../../learn/rules.ts";
import { openHere } from "../here.ts";
import { print, printJson } from "../output.ts";

export async function importCommand(named: string[], { json = false }): Promise<void> {
  const { root } = openHere({ create: false }).workspace;
  const { files, imported, rules, skipped } = importSettings(named, root, process.env);
  if (json) return printJson({ files, imported, rules, skipped });

  print(
    `# ${imported} of ${plural(imported + skipped.length, "permission")} carried over, from:`,
    ...files.map((file) => `#   ${printable(shortPath(file, root))}`),
    "# Review the rules, add them to .shiin/policy.toml, and run `shiin trust`.",
    "# An allowed command's files and hosts still need rules, and risk signals still hold it.",
    ...(rules.length > 0 ? ["", tomlOf(rules).trimEnd()] : []),
    ...(skipped.length > 0 ? ["", "# Not carried over:"] : []),
    ...skipped.map(
      ({ list, entry, why }) => `#   ${printable(`${list}: ${entry}`, 200)}\n#     ${printable(why, 300)}`,
    ),
  );
}
