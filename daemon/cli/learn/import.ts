import { existsSync } from "node:fs";
import { join } from "node:path";
import { Code, ShiinError } from "../../../proto/codes.ts";
import { plural, printable } from "../../base/text.ts";
import { shortPath } from "../../gate/explanation.ts";
import { type InstallFinding, ok } from "../../install/findings.ts";
import { Amender } from "../../learn/amend.ts";
import { IGNORE_FILES } from "../../learn/ignore-files.ts";
import { type Imported, Importer, usualSettings } from "../../learn/import.ts";
import { tomlOf } from "../../learn/rules.ts";
import { amendPolicy } from "../../operator/amend.ts";
import { askToConfirm } from "../ask.ts";
import { makeChange } from "../change.ts";
import { type Here, openHere } from "../here.ts";
import { obstacleHere } from "../obstacle.ts";
import { print, printJson } from "../output.ts";
import { describeAftermath } from "./wording.ts";

const SAVE = "`shiin policy import --save`";

export async function importCommand(
  named: string[],
  { json = false, save = false, yes = false, sandbox = true },
): Promise<void> {
  const here = openHere({ create: save });
  const { root } = here.workspace;
  const importer = await importerFor(here, named, { save, sandbox });
  if (save && named.length > 0 && importer.ignoreFiles.length > 0) {
    const remedy = "Leave out --save, and add the rules that are printed to .shiin/policy.toml.";
    throw new ShiinError(Code.invalidInput, "--save keeps only what you allowed, and an ignore file denies.", {
      remedy,
    });
  }
  if (save) return saveCommand(importer, yes);
  const result = await importer.all();
  const { files, imported, skipped } = result;
  if (imported + skipped.length === 0) {
    const searched = files.length > 0 ? files : usualSettings(root, process.env);
    throw new ShiinError(Code.invalidInput, `No permissions were found in ${searched.join(", ")}.`);
  }
  if (json) return printJson(result);
  print(
    `# ${imported} of ${plural(imported + skipped.length, "permission")} carried over, from:`,
    ...files.map((file) => `#   ${printable(shortPath(file, root))}`),
    "# Review the rules, add them to .shiin/policy.toml, and run `shiin trust`.",
    `# Or keep what you allowed for yourself, with ${SAVE}.`,
    ...linesOf(result),
  );
}

/**
 * For `setup`: offers to save what the person has allowed in Claude Code and Shiin would ask about. Without `consent`
 * it only mentions that. Gives a line that says what came of it, or nothing if there is nothing to offer.
 */
export async function offerImport(consent?: (question: string) => Promise<boolean>): Promise<string | undefined> {
  const importer = await importerFor(openHere(), [], { save: true, sandbox: true });
  const result = await importer.unanswered().catch(ShiinError.from);
  if (result instanceof ShiinError) return `nothing was imported: ${printable(result.message)}`;
  const { rules, skipped } = result;
  const names = rules
    .filter(({ effect }) => effect === "allow")
    .flatMap(({ commands, resources, hosts, action_types = [] }) => commands ?? resources ?? hosts ?? action_types);
  if (names.length === 0) return undefined;
  const distinct = [...new Set(names.map((name) => printable(name.replace("{, *}", " *"), 80)))];
  const what = `${plural(distinct.length, "thing")} that Claude Code already allows`;
  if (!(await consent?.(`Stop asking about ${what}: ${distinct.join(", ")}?`)))
    return `Shiin asks about ${what}; ${SAVE} stops that`;
  const aftermath = await saveRules(importer, result);
  const rest = skipped.length > 0 ? `, and left out ${skipped.length}` : "";
  return [`imported ${what}${rest}; \`shiin allow --list\` shows them.`, ...aftermath].join(" ");
}

/** For `setup`, which imports none by itself: a deny rule also hides the files from the project's own tools. */
export function mentionIgnoreFiles(root: string): InstallFinding[] {
  const names = IGNORE_FILES.filter((name) => existsSync(join(root, name)));
  return names.length > 0 ? [ok("ignored", `\`shiin policy import\` makes deny rules of ${names.join(", ")}`)] : [];
}

async function saveCommand(importer: Importer, yes: boolean): Promise<void> {
  if (!(await importer.amender.inForce()).governs) {
    throw new ShiinError(Code.noPolicy, "No policy is trusted here, so no rule can allow anything.", {
      remedy: "Run `shiin setup` first.",
    });
  }
  const result = await importer.unanswered();
  const isEmpty = result.rules.length === 0;
  const heading = isEmpty
    ? "There is nothing to save."
    : `These rules stop the asking for ${plural(result.imported, "permission")}.`;
  print(`# ${heading}`, ...linesOf(result));
  if (isEmpty) return;
  if (!yes && !(await askToConfirm("Add them to your own rules for this project?"))) {
    process.exitCode = 1;
    return print("Nothing was changed.");
  }
  const aftermath = await saveRules(importer, result);
  print("", `Saved to ${printable(importer.amender.file)}, and in force now.`, ...aftermath);
}

async function saveRules({ amender }: Importer, { rules }: Imported): Promise<string[]> {
  const { amendment } = await amender.withRules(rules);
  return describeAftermath(await makeChange(amender.store, amendPolicy(amendment)));
}

async function importerFor(
  { home, store, workspace }: Here,
  named: string[],
  options: { save: boolean; sandbox: boolean },
) {
  const amender = new Amender(store, workspace, options.save ? "personal" : "workspace");
  return new Importer(amender, named, (await obstacleHere(home, options)) === undefined);
}

function linesOf({ rules, skipped }: Imported): string[] {
  return [
    ...(rules.length > 0 ? ["", tomlOf(rules).trimEnd()] : []),
    ...(skipped.length > 0 ? ["", "# Not carried over:"] : []),
    ...skipped.map(
      ({ list, entry, why }) => `#   ${printable(`${list}: ${entry}`, 200)}\n#     ${printable(why, 300)}`,
    ),
  ];
}
