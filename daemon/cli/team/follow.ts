// `shiin team join`, `sync` and `leave`.
import { Code, ShiinError } from "../../../proto/codes.ts";
import { attempt } from "../../base/disk.ts";
import { locateHome } from "../../base/home.ts";
import { DOCUMENT_FORMAT } from "../../extensions/documents.ts";
import { describeTeam } from "../../gate/explanation.ts";
import { isExpired } from "../../policy/bundle.ts";
import { Policies } from "../../policy/load.ts";
import { readMembership, readTeam } from "../../policy/membership.ts";
import { takeExportNews } from "../../policy/team-export.ts";
import { enrolledRoots } from "../../store/trust.ts";
import { joinTeam, leaveTeam, requireOwnChoice } from "../../team/changes.ts";
import { checkTeam } from "../../team/findings.ts";
import { readTeamKey } from "../../team/keys.ts";
import { requireNewest } from "../../team/offer.ts";
import { connectionVariables, sourceAsShown, sourceAsStored } from "../../team/source.ts";
import { fetchOffer, syncTeam } from "../../team/sync.ts";
import { findWorkspace } from "../../workspace/workspace.ts";
import { askToConfirm } from "../ask.ts";
import { makeChange } from "../change.ts";
import { forTerminal, printFindings } from "../findings.ts";
import { type Here, openHere } from "../here.ts";
import { print, printFields, warn } from "../output.ts";
import { termsOf } from "./status.ts";

export async function joinFrom(
  typed: string,
  options: { key: string; yes?: boolean; allUsers?: boolean },
): Promise<void> {
  const { yes = false, allUsers: isMachineWide = false } = options;
  requireOwnChoice(isMachineWide);
  const { env } = process;
  const key = readTeamKey(options.key);
  // Every account can read the machine's file, and a proxy's URL may hold a password.
  const environment = isMachineWide ? {} : connectionVariables(env);
  const { home, store, workspace } = openHere();
  const membership = { source: sourceAsStored(typed), key, environment, isMachineWide };
  const offer = await untilInterrupted((signal) => fetchOffer(membership, { home, env, signal }));
  requireNewest(home, offer);
  printFields(termsOf(offer.team));
  const before = attempt(() => readMembership(home));
  if (before && !offer.team.keys.includes(before.key) && !attempt(() => readTeam(home))?.keys.includes(key)) {
    warn(forTerminal(`This replaces the team at ${sourceAsShown(before.source)}.`));
  }
  const whom = isMachineWide ? "every account on this machine" : "every project";
  if (!yes && !(await askToConfirm(`Follow this policy, and each that the team signs later, in ${whom}?`))) {
    throw new ShiinError(Code.invalidInput, "Declined; nothing was changed.");
  }
  await makeChange(store, joinTeam(workspace.project.root, offer));
  const hooks = isMachineWide
    ? "`shiin setup --managed` prints hooks for every account."
    : "`shiin status` shows whether agents have Shiin's hook.";
  print("", `The policy of ${describeTeam({ name: offer.team.settings.name })} is in force in ${whom}. ${hooks}`);
}

export async function syncNow(): Promise<void> {
  const home = locateHome();
  const { store } = openHere({ create: attempt(() => readMembership(home)) !== undefined });
  try {
    const { team, isNew } = await untilInterrupted((signal) =>
      syncTeam({ home, env: process.env, signal, make: (change) => makeChange(store, change) }),
    );
    print(isNew ? `Version ${team.bundle.version} is now in force.` : `Version ${team.bundle.version} is the newest.`);
    const news = takeExportNews(home, team);
    if (news) warn(news);
    if (!isExpired(team.bundle)) return;
    printFindings(...checkTeam(home).filter(({ status }) => status !== "ok"));
    process.exitCode = 1;
  } catch (thrown) {
    const kept = attempt(() => readTeam(home));
    if (kept) warn(`Version ${kept.bundle.version} stays in force.`);
    throw thrown;
  }
}

export async function leave({ allUsers = false }): Promise<void> {
  requireOwnChoice(allUsers);
  const here = openHere();
  if (!(await makeChange(here.store, leaveTeam(here.workspace.project.root, allUsers)))) {
    return print(`This ${allUsers ? "machine" : "account"} follows no team.`);
  }
  print("The team's policy no longer applies. A clone that only it governed needs `shiin setup`.");
  for (const root of await leftWithoutCapabilities(here)) {
    warn(
      forTerminal(
        `${root} has no policy that grants a capability, so every action there is denied. Run \`shiin init\` there.`,
      ),
    );
  }
}

/** Ctrl-C does not reach git, which runs in a session of its own and would wait for a silent server for ever. */
function untilInterrupted<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const stop = new AbortController();
  const interrupt = () => {
    stop.abort();
    process.kill(process.pid, "SIGINT");
  };
  process.once("SIGINT", interrupt);
  return work(stop.signal).finally(() => process.off("SIGINT", interrupt));
}

/** `shiin allow` enrols such a clone with an empty policy. */
async function leftWithoutCapabilities({ store }: Here): Promise<string[]> {
  const loader = new Policies(DOCUMENT_FORMAT);
  const roots: string[] = [];
  for (const root of enrolledRoots(store)) {
    const policies = await loader.inForce(store, findWorkspace(store, root)).catch(() => undefined);
    if (policies?.governs && Object.keys(policies.trusted.snapshot.capabilities ?? {}).length === 0) roots.push(root);
  }
  return roots;
}
