// `shiin setup`: protects the project that it is run in.
import { existsSync } from "node:fs";
import { ShiinError } from "../../../proto/codes.ts";
import type { Host } from "../../hosts/host.ts";
import { chooseManager } from "../../install/service/choose.ts";
import { describeStart, startDaemon } from "../../install/service/control.ts";
import { policyFileOf } from "../../policy/load.ts";
import { offerPassphrase } from "../approvals/passphrase.ts";
import { askToConfirm } from "../ask.ts";
import { type Here, openHere } from "../here.ts";
import { print, warn } from "../output.ts";
import { initPolicy } from "../policy/enrol.ts";
import { reviewAndTrust } from "../policy/trust.ts";
import { type Consent, connectHosts } from "./connect.ts";
import { hasProblem, ok, printFindings, shown } from "./findings.ts";
import { chooseHosts, installedCommand, planHooks } from "./hooks.ts";
import { type SetupOptions, userHooks } from "./options.ts";
import { copyShims } from "./shims.ts";

export async function setup({ host, yes = false, explicitAllow }: SetupOptions): Promise<void> {
  const consent: Consent = async (question) => yes || askToConfirm(question, { initial: true });
  const hosts = chooseHosts(host);
  const { home, workspace } = openHere({ create: false });
  const manager = chooseManager(home);
  const root = shown(workspace.root);
  const titles = new Intl.ListFormat("en").format(hosts.map(({ title }) => title));
  if (!(await consent(`Protect ${root}, with a hook in your user settings for ${titles}?`))) throw declined();
  const options = userHooks(home, manager, explicitAllow ?? (await wantsExplicitAllow(hosts, consent)));
  const edits = hosts.map((each) => planHooks(each, options));

  const here = openHere();
  printFindings(ok("policy", await enrolProject(here, yes)));
  copyShims(home);
  printFindings(ok("daemon", describeStart(await startDaemon(home, manager), manager)));
  const open = await connectHosts(here, edits, options, (question) => consent(question).catch(unfinished));
  if (!yes) await offerPassphrase(here).catch(() => warn("No passphrase is set. `shiin passphrase` sets one."));
  if (hasProblem(open)) {
    process.exitCode = 1;
    return print("", `${root} is not protected yet. Mend the problem above; \`shiin doctor\` checks again.`);
  }
  print(
    "",
    `${root} is protected. Restart any agent that is running in it.`,
    "`shiin why` explains a refusal, and `shiin doctor` checks that all is well.",
  );
}

/** Asks once: a hook that is already installed keeps the answer that it was given. */
async function wantsExplicitAllow(hosts: Host[], consent: Consent): Promise<boolean> {
  const host = hosts.find(({ wiring }) => wiring.replacesPrompts);
  if (!host) return false;
  const installed = installedCommand(host);
  if (installed !== undefined) return / --allow\b/.test(installed);
  return consent(`Skip ${host.title}'s own prompt when the policy allows an action?`);
}

async function enrolProject(here: Here, yes: boolean): Promise<string> {
  const file = policyFileOf(here.workspace.root);
  if (existsSync(file)) {
    const result = await reviewAndTrust(here, { yes });
    if (result === "declined") throw declined();
    return `${file} is ${result === "trusted" ? "now" : "already"} trusted`;
  }
  if (here.workspace.enrolled) return "there is no policy file here, so the trusted text stays in force";
  await initPolicy(here);
  return `standard preset written to ${file}, and trusted`;
}

function declined(): ShiinError {
  return new ShiinError("SHIIN-GEN-0003", "Declined; nothing was changed.");
}

function unfinished(cause: unknown): never {
  throw new ShiinError("SHIIN-GEN-0003", "Setup stopped part of the way.", {
    remedy: "Run it again to finish.",
    cause,
  });
}
