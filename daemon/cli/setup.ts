// `shiin setup`, in its three forms.

import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { Code, ShiinError } from "../../proto/codes.ts";
import { findRepository } from "../classify/git/repository.ts";
import { DOCUMENT_FORMAT } from "../extensions/documents.ts";
import type { HookOptions } from "../hosts/command.ts";
import type { Host } from "../hosts/host.ts";
import { managedFile } from "../hosts/inspect.ts";
import { enforcementLevel, testConfinement } from "../install/confinement.ts";
import { connectHosts, type SetupDialogue } from "../install/connect.ts";
import { checkMode } from "../install/doctor/state.ts";
import { hasProblem, ok } from "../install/findings.ts";
import { chooseHosts, installedCommand, planHooks } from "../install/hooks.ts";
import { chooseManager } from "../install/service/choose.ts";
import { describeStart, startDaemon } from "../install/service/control.ts";
import { copyShims, managedHooks, outOfOthersReach, SHIIN, userHooks } from "../install/shims.ts";
import { outsidePolicy } from "../install/unattended.ts";
import { Policies, policyFileOf } from "../policy/load.ts";
import { offerPassphrase } from "./approvals/passphrase.ts";
import { askToConfirm } from "./ask.ts";
import { forTerminal, printFindings } from "./findings.ts";
import { type Here, openHere } from "./here.ts";
import { offerFeatureBranches } from "./learn/feature-branches.ts";
import { mentionIgnoreFiles, offerImport } from "./learn/import.ts";
import { print, warn } from "./output.ts";
import { offerNotSecret } from "./policy/committed-secrets.ts";
import { initPolicy } from "./policy/enrol.ts";
import { offerToExtend } from "./policy/preset-copy.ts";
import { reviewAndTrust } from "./policy/trust.ts";

export interface SetupOptions {
  host?: string[];
  yes?: boolean;
  /** Undefined unless `--explicit-allow` or its opposite was given. */
  explicitAllow?: boolean;
  /** Likewise for `--feature-branches`. */
  featureBranches?: boolean;
}

type Consent = SetupDialogue["consent"];

/** Protects the project that it is run in. */
export async function setup({ host, yes = false, explicitAllow, featureBranches }: SetupOptions): Promise<void> {
  const consent: Consent = async (question) => yes || askToConfirm(question, { initial: true });
  const hosts = chooseHosts(host);
  const { home, workspace } = openHere({ create: false });
  const manager = chooseManager(home);
  const root = forTerminal(workspace.root);
  const titles = new Intl.ListFormat("en").format(hosts.map(({ title }) => title));
  if (!(await consent(`Protect ${root}, with a hook in your user settings for ${titles}?`))) throw declined();
  const options = userHooks(home, manager, explicitAllow ?? (await wantsExplicitAllow(hosts, consent)));
  const edits = hosts.map((each) => planHooks(each, options));

  const here = openHere();
  const isFirst = !here.workspace.enrolled && !existsSync(policyFileOf(here.workspace.root));
  printFindings(ok("policy", await enrolProject(here, yes, consent)));
  copyShims(home);
  printFindings(ok("daemon", describeStart(await startDaemon(home, manager), manager)));
  const open = await connectHosts(
    here,
    edits,
    options,
    dialogueWith((question) => consent(question).catch(unfinished)),
  );
  const confinement = await testConfinement(hosts, open, home, workspace.root);
  printFindings(...open, ...confinement.findings, ok("enforcement", enforcementLevel(confinement)));
  // A later `--yes` renews the hooks, and should not bring back rules that the person has deleted.
  const imported = await offerImport(yes && !isFirst ? undefined : consent).catch(unfinished);
  if (imported) printFindings(ok("permissions", imported));
  if (isFirst) printFindings(...mentionIgnoreFiles(workspace.root));
  printFindings(...(await offerFeatureBranches(here, { yes, featureBranches }).catch(unfinished)));
  if (!yes) await offerPassphrase(here).catch(() => warn("No passphrase is set. `shiin passphrase` sets one."));
  const suspended = checkMode(here).filter(({ status }) => status !== "ok");
  printFindings(...suspended);
  if (hasProblem(open)) {
    process.exitCode = 1;
    return print("", `${root} is not protected yet. Mend the problem above; \`shiin doctor\` checks again.`);
  }
  const state = suspended.length > 0 ? "set up, and its policy decides once the mode above ends" : "protected";
  print(
    "",
    `${root} is ${state}. Restart any agent that is running in it.`,
    ...whatToCommit(workspace.root),
    "`shiin status` shows where things stand, and `shiin why` explains a refusal.",
    "`shiin doctor` checks that all is well, and lists the limits that remain.",
  );
}

function whatToCommit(root: string): string[] {
  const files = [".shiin/policy.toml", ".shiin/.gitignore"].filter((name) => existsSync(resolve(root, name)));
  if (files.length === 0 || !findRepository(root)) return [];
  return [`To share the policy, commit ${files.join(" and ")}.`];
}

/** `--ci`: a hook with no daemon, which trusts one policy file and nothing in the checkout. */
export async function setupUnattended(file: string, { host, explicitAllow = true }: SetupOptions): Promise<void> {
  const hosts = chooseHosts(host);
  const policy = await outsidePolicy(openHere({ create: false }), resolve(file));
  const options: HookOptions = { runner: { kind: "daemonless", shiin: SHIIN, policy }, explicitAllow };
  const edits = hosts.map((each) => planHooks(each, options));

  printFindings(ok("policy", `${policy}, and no other`));
  const open = await connectHosts(
    openHere(),
    edits,
    options,
    dialogueWith(async () => true),
  );
  printFindings(...open);
  if (hasProblem(open)) process.exitCode = 1;
  print(
    "",
    process.exitCode ? "Do not run the agent: its hook would be off." : "Whatever needs approval will be denied.",
  );
}

/** `--managed`: changes nothing. Only the files' text goes to stdout, so that one host's can be piped into place. */
export async function printManaged({ host, explicitAllow = true }: SetupOptions): Promise<void> {
  const options = managedHooks(explicitAllow);
  for (const each of chooseHosts(host)) {
    const managed = await managedFile(each, options);
    if (!managed) {
      warn(`${each.title} has no administrator's setting that would keep Shiin's plugin on.`);
      continue;
    }
    const { path, text, note } = managed;
    warn(`For ${each.title}, merge this into ${path}. ${note}`);
    process.stdout.write(`${text.trimEnd()}\n`);
  }
  warn("The hooks serve every account. For the sandbox, each person also runs `shiin setup` once.");
  for (const program of outOfOthersReach()) {
    warn(
      `Other accounts cannot reach ${program}, and would be denied. Install it where all can read and none can write.`,
    );
  }
}

function dialogueWith(consent: Consent): SetupDialogue {
  return { consent, report: printFindings, introduce };
}

function introduce({ name, title, versionTested }: Host): void {
  if (!versionTested) printFindings(ok(name, `Shiin was built from ${title}'s documentation, and never run with it`));
}

/** Asks once: a hook that is already installed keeps the answer that it was given. */
async function wantsExplicitAllow(hosts: Host[], consent: Consent): Promise<boolean> {
  const prompting = hosts.filter(({ wiring }) => wiring.replacesPrompts);
  if (prompting.length === 0) return false;
  const installed = prompting.map((host) => installedCommand(host)).find((command) => command !== undefined);
  if (installed !== undefined) return / --allow\b/.test(installed);
  const whose = prompting.map(({ title }) => `${title}'s`).join(" and ");
  return consent(`Skip ${whose} own prompt when the policy allows an action?`);
}

async function enrolProject(here: Here, yes: boolean, consent: Consent): Promise<string> {
  const file = policyFileOf(here.workspace.root);
  if (existsSync(file)) {
    const result = await reviewAndTrust(here, { yes });
    if (result === "declined") throw declined();
    const preset = await offerToExtend(here, consent);
    if (preset) return `${file} now extends the ${preset} preset, and is trusted`;
    return `${file} is ${result === "trusted" ? "now" : "already"} trusted`;
  }
  if (here.workspace.enrolled) return "there is no policy file here, so the trusted text stays in force";
  const { remote } = await new Policies(DOCUMENT_FORMAT).inForce(here.store, here.workspace);
  if (remote) return `the team's, for the remote ${remote}; \`shiin init\` adds one of the project's own`;
  await initPolicy(here, "standard", await offerNotSecret(here.workspace.root, yes));
  return `wrote ${file}, which extends the standard preset, and trusted it`;
}

function declined(): ShiinError {
  return new ShiinError(Code.invalidInput, "Declined; nothing was changed.");
}

function unfinished(cause: unknown): never {
  throw new ShiinError(Code.invalidInput, "Setup stopped part of the way.", {
    remedy: "Run it again to finish.",
    cause,
  });
}
