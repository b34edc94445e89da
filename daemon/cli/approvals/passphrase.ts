import { Code, ShiinError } from "../../../proto/codes.ts";
import {
  checkLength,
  checkPassphrase,
  hasPassphrase,
  MIN_LENGTH,
  type Replacing,
  setPassphrase,
} from "../../operator/passphrase.ts";
import { askForSecret, askToConfirm, isInteractive } from "../ask.ts";
import { makeChange } from "../change.ts";
import { type Here, openHere } from "../here.ts";
import { print, warn } from "../output.ts";

export async function changePassphrase({ forgot = false }): Promise<void> {
  const here = openHere();
  await choosePassphrase(here, hasPassphrase(here.store) ? await askToReplace(here, forgot) : {});
  print("The passphrase is set. Never give it to an agent.");
}

async function askToReplace({ store }: Here, forgot: boolean): Promise<Replacing> {
  if (!forgot) return { current: await checkPassphrase(store, await askForSecret("Current passphrase")) };
  const question = "Replace the passphrase? Every open request and grant ends, and each project's log records it.";
  if (await askToConfirm(question, { remedy: "Run it yourself, in your own terminal." })) return { forgotten: true };
  throw new ShiinError(Code.invalidInput, "Declined; nothing was changed.");
}

/** For `setup`. Does nothing without a terminal or when one is set, and a mistyped one does not stop the setup. */
export async function offerPassphrase(here: Here): Promise<void> {
  if (!isInteractive() || hasPassphrase(here.store)) return;
  const question = "Set a passphrase now? You need one to answer held actions with `shiin approvals`.";
  if (!(await askToConfirm(question, { initial: true }))) return;
  try {
    await choosePassphrase(here);
  } catch (error) {
    if (!(error instanceof ShiinError)) throw error;
    warn(`${error.message} Set one later with \`shiin passphrase\`.`);
  }
}

export async function choosePassphrase({ store, workspace }: Here, replacing?: Replacing): Promise<string> {
  const chosen = await askForSecret(`New passphrase (at least ${MIN_LENGTH} characters)`);
  checkLength(chosen);
  if ((await askForSecret("The same again")) !== chosen) {
    throw new ShiinError(Code.invalidInput, "The two passphrases differ; nothing was changed.");
  }
  await makeChange(store, await setPassphrase(workspace.project.root, chosen, replacing));
  return chosen;
}
