import { printable } from "../../base/text.ts";
import { isLoopback } from "../../engine/patterns/names.ts";
import { describeSubject } from "../../gate/explanation.ts";
import { findHeld, proposeRules, wasBlocked } from "../../learn/allow.ts";
import { mentionsSecret } from "../../learn/commands.ts";
import { blockedConnectionsOf, proposeRegistries } from "../../learn/registries.ts";
import { addRegistries } from "../../operator/registries.ts";
import { amendPolicy } from "../../operator/trust.ts";
import type { HoldWithExcerpt } from "../../store/holds.ts";
import type { Store } from "../../store/store.ts";
import { askToConfirm } from "../ask.ts";
import { makeChange } from "../change.ts";
import { openHere } from "../here.ts";
import { colour, print, warn } from "../output.ts";

export async function allow(id: string | undefined, { similar = false, registry = false, yes = false }): Promise<void> {
  const { store, workspace } = openHere();
  const held = findHeld(store, workspace.project.root, id);
  const when = `${colour.bold(wasBlocked(held) ? "Blocked" : "Held")} at ${held.created_at.replace(/\.\d+/, "")}`;
  print(`${when}: ${describeSubject(held.action)}`, "");
  await (registry ? listRegistries(store, held, yes) : addRules(store, held, similar, yes));
}

async function addRules(store: Store, held: HoldWithExcerpt, similar: boolean, yes: boolean): Promise<void> {
  const proposed = await proposeRules(store, held, similar);
  if (!proposed) return print("The trusted policy already allows it.");
  const { toml, file, amendment, hasOtherEdits } = proposed;

  print(toml);
  if (mentionsSecret(toml)) warn("This rule may hold a secret, and policies are usually committed. Read it first.");
  if (blockedConnectionsOf(held).some(({ value }) => !isLoopback(value))) {
    print(
      "Any confined command could then send data there.",
      `If it is a package registry, \`shiin allow --registry ${held.ticket}\` opens it for all projects instead.`,
      "",
    );
  }
  if (!(await agrees(yes, `Add this to ${printable(file)}?`))) return;
  await makeChange(store, amendPolicy(amendment));
  print(
    `Saved${amendment.additions.length > 0 ? "" : " to the trusted text, since there is no policy file"}. It is in force now.`,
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
