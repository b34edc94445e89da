import { ShiinError } from "../../../proto/codes.ts";
import { checkLength, checkPassphrase, hasPassphrase, MIN_LENGTH, setPassphrase } from "../../operator/passphrase.ts";
import type { Store } from "../../store/store.ts";
import { askForSecret, askToConfirm, isInteractive } from "../ask.ts";
import { openHere } from "../here.ts";
import { print, warn } from "../output.ts";

export async function changePassphrase(): Promise<void> {
  const { store } = openHere();
  const current = hasPassphrase(store)
    ? await checkPassphrase(store, await askForSecret("Current passphrase"))
    : undefined;
  await choosePassphrase(store, current);
  print("The passphrase is set. Never give it to an agent.");
}

/** For `setup`. Does nothing without a terminal or when one is set, and a slip does not stop the setup. */
export async function offerPassphrase(store: Store): Promise<void> {
  if (!isInteractive() || hasPassphrase(store)) return;
  const question = "Set a passphrase now? You need one to answer held actions with `shiin approvals`.";
  if (!(await askToConfirm(question, { initial: true }))) return;
  try {
    await choosePassphrase(store);
  } catch (error) {
    if (!(error instanceof ShiinError)) throw error;
    warn(`${error.message} Set one later with \`shiin passphrase\`.`);
  }
}

export async function choosePassphrase(store: Store, current?: string): Promise<string> {
  const chosen = await askForSecret(`New passphrase (at least ${MIN_LENGTH} characters)`);
  checkLength(chosen);
  if ((await askForSecret("The same again")) !== chosen) {
    throw new ShiinError("SHIIN-GEN-0003", "The two passphrases differ; nothing was changed.");
  }
  await setPassphrase(store, chosen, current);
  return chosen;
}
