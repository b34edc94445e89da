import { printable } from "../../base/text.ts";
import { describeSubject } from "../../gate/explanation.ts";
import { findHeld, proposeRules } from "../../learn/allow.ts";
import { mentionsSecret } from "../../learn/commands.ts";
import { amendPolicy } from "../../operator/trust.ts";
import { askToConfirm } from "../ask.ts";
import { makeChange } from "../change.ts";
import { openHere } from "../here.ts";
import { colour, print, warn } from "../output.ts";

export async function allow(id: string | undefined, { similar = false, yes = false }): Promise<void> {
  const here = openHere();
  const held = findHeld(here.store, here.workspace.project.root, id);
  print(`${colour.bold("Held")} at ${held.created_at.replace(/\.\d+/, "")}: ${describeSubject(held.action)}`, "");

  const proposed = await proposeRules(here.store, held, similar);
  if (!proposed) return print("The trusted policy already allows it.");
  const { toml, file, amendment, hasOtherEdits } = proposed;

  print(toml);
  if (mentionsSecret(toml)) warn("This rule may hold a secret, and policies are usually committed. Read it first.");
  if (!yes && !(await askToConfirm(`Add this to ${printable(file)}?`))) {
    process.exitCode = 1;
    return print("Nothing was changed.");
  }
  await makeChange(here.store, amendPolicy(amendment));
  print(
    `Saved${amendment.additions.length > 0 ? "" : " to the trusted text, since there is no policy file"}. It is in force now.`,
  );
  if (hasOtherEdits) warn("The file has other edits, which are still not trusted.");
}
