import { existsSync } from "node:fs";
import { readText } from "../../base/files.ts";
import { printable } from "../../base/text.ts";
import { describeSubject } from "../../gate/explanation.ts";
import { findHeld, proposeRules, type RuleOptions, requirePasses, wasBlocked } from "../../learn/allow.ts";
import { mentionsSecret } from "../../learn/commands.ts";
import { proposeRegistries } from "../../learn/registries.ts";
import { amendPolicy } from "../../operator/amend.ts";
import { addRegistries } from "../../operator/registries.ts";
import { personalFileOf } from "../../policy/load.ts";
import type { HoldWithExcerpt } from "../../store/holds.ts";
import type { Store } from "../../store/store.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { askToConfirm } from "../ask.ts";
import { makeChange } from "../change.ts";
import { openHere } from "../here.ts";
import { colour, print, warn } from "../output.ts";
import { cautionsOf, describeAftermath } from "./wording.ts";

interface AllowOptions {
  similar?: boolean;
  exact?: boolean;
  shared?: boolean;
  registry?: boolean;
  list?: boolean;
  yes?: boolean;
}

export async function allow(id: string | undefined, options: AllowOptions): Promise<void> {
  const { similar, exact, shared, registry, list, yes = false } = options;
  const { store, workspace } = openHere();
  if (list) return printPersonal(workspace);
  const held = findHeld(store, workspace, id);
  const when = `${colour.bold(wasBlocked(held) ? "Blocked" : "Held")} at ${held.created_at.replace(/\.\d+/, "")}`;
  const where = held.root === workspace.root ? "" : ` in ${printable(held.root, 300)}`;
  print(`${when}${where}: ${describeSubject(held.action)}`, "");
  const width = similar ? "similar" : exact ? "exact" : "general";
  await (registry ? listRegistries(store, held, yes) : addRules(store, held, { width, shared }, yes));
}

function printPersonal({ project }: Workspace): void {
  const file = personalFileOf(project);
  const lines = existsSync(file)
    ? ["# To take a rule back, delete it there.", ...readText(file).trimEnd().split(/\r?\n/)]
    : ["# You have no rules of your own for this project yet."];
  print(...[`# ${file}`, ...lines].map((line) => printable(line)));
}

async function addRules(store: Store, held: HoldWithExcerpt, options: RuleOptions, yes: boolean): Promise<void> {
  const proposed = await proposeRules(store, held, options);
  if (!proposed) return print("The policy already allows it.");
  const { toml, file, amendment, hasOtherEdits } = proposed;
  const { shared } = options;

  const cautions = cautionsOf(proposed, held);
  print(toml, ...(cautions.length > 0 ? [...cautions, ""] : []));
  if (shared && mentionsSecret(toml))
    warn("This rule may hold a secret, and policies are usually committed. Read it first.");
  if (!(await agrees(yes, `Add this to ${shared ? printable(file) : "your own rules for this project"}?`))) return;
  const aftermath = await makeChange(store, amendPolicy(amendment, held));
  await requirePasses(store, held);
  const place = amendment.additions.length > 0 ? printable(file) : "the trusted text, since there is no policy file";
  print(
    `Saved to ${place}.`,
    shared
      ? "The action now passes. Commit the change: a branch whose file lacks the rule holds it again."
      : "The action now passes, in every worktree of this project. To take that back, delete the rule from the file.",
    ...describeAftermath(aftermath, held),
  );
  if (hasOtherEdits) warn("The file has other edits, which are still not trusted.");
}

async function listRegistries(store: Store, held: HoldWithExcerpt, yes: boolean): Promise<void> {
  const addresses = await proposeRegistries(store, held);
  if (addresses.length === 0) return print("It is listed as a registry already.");
  print(
    ...addresses.map((address) => `  ${printable(address)}`),
    "",
    "Confined commands could then connect there, and send data, in every project that allows $REGISTRIES.",
  );
  if (!(await agrees(yes, `Add this to ${printable(store.home.registries)}?`))) return;
  await makeChange(store, addRegistries(held, addresses));
  print(`Saved to ${printable(store.home.registries)}. It is in force now.`);
}

async function agrees(yes: boolean, question: string): Promise<boolean> {
  if (yes || (await askToConfirm(question))) return true;
  process.exitCode = 1;
  print("Nothing was changed.");
  return false;
}
