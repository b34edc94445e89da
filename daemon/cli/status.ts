// `shiin status`: this project at a glance. It reads state and starts no test, so it is quick.
import { readDecisions } from "../audit/read.ts";
import { plural, printable } from "../base/text.ts";
import { hasExpired } from "../engine/grants.ts";
import { checkExport } from "../install/doctor/export.ts";
import { hookedHosts } from "../install/doctor/hosts.ts";
import { checkRemote } from "../install/doctor/remote.ts";
import { checkDaemon } from "../install/doctor/service.ts";
import { checkMode, checkPolicy } from "../install/doctor/state.ts";
import { hasProblem, type InstallFinding, ok, problem, thrownProblem } from "../install/findings.ts";
import { summarize } from "../reports/events.ts";
import { statsOf } from "../reports/stats.ts";
import { syncClock } from "../store/clock.ts";
import { usableGrants } from "../store/grants.ts";
import { openHolds } from "../store/holds.ts";
import { activeTask } from "../store/tasks.ts";
import { checkRequiredSandbox, checkTeam } from "../team/findings.ts";
import { printFindings } from "./findings.ts";
import { type Here, openHere } from "./here.ts";
import { obstacleForAgent, obstacleHere } from "./obstacle.ts";
import { printJson } from "./output.ts";

const DAY_MS = 24 * 60 * 60 * 1000;

export async function showStatus({ json }: { json?: boolean }): Promise<void> {
  const here = openHere({ create: false });
  const findings = await protectionOf(here);
  const activity = activityOf(here);
  const workspace = here.workspace.root;
  if (json) return printJson({ workspace, protected: !hasProblem(findings), findings, ...activity });

  const { task, waiting, grants, last_day: day, last_refusal: last } = activity;
  printFindings(
    ok("workspace", workspace),
    ...findings,
    ...(await checkRemote(here)),
    ok("task", task ? `${task.id}: ${task.description ?? ""}` : "none"),
    ok("waiting", waiting.length > 0 ? `${plural(waiting.length, "request")}; \`shiin approvals\` answers` : "nothing"),
    ...(grants > 0 ? [ok("grants", `${grants} in force; \`shiin grants\` lists them`)] : []),
    ok("last day", `${day.allow} allowed, ${day.pending} held, ${day.deny} denied`),
    ...(last ? [ok("last refusal", `${last.reason}  ${last.action}; \`shiin why ${last.event}\` explains`)] : []),
  );
}

async function protectionOf(here: Here): Promise<InstallFinding[]> {
  const { home, workspace } = here;
  const hooked = await hookedHosts();
  const policy = await checkPolicy(here, hooked).catch((thrown) => [
    thrownProblem("policy", thrown, "Run `shiin doctor`."),
  ]);
  const names = hooked.map(({ host }) => host.name);
  const common = [...policy, ...checkTeam(home), ...checkMode(here), ...(await checkExport(here).catch(() => []))];
  if (hooked.length === 0)
    return [...common, problem("hooks", "No coding agent has Shiin's hook.", "Run `shiin setup`.")];
  const hooks = ok("hooks", names.join(", "));
  if (!hooked.some(({ usesShim }) => usesShim)) return [...common, hooks, ...checkRequiredSandbox(home, names)];
  const obstacle = await obstacleHere(home, {});
  const hindrances = await Promise.all(names.map((name) => obstacle ?? obstacleForAgent(name, home, workspace.root)));
  const confined = names.filter((_, index) => !hindrances[index]);
  const sandbox =
    confined.length > 0 ? `on for ${confined.join(", ")}` : `off. ${obstacle ?? "`shiin doctor` says why."}`;
  return [
    ...common,
    hooks,
    ...(await checkDaemon(home, hooked)),
    ok("sandbox", sandbox),
    ...checkRequiredSandbox(
      home,
      names.filter((name) => !confined.includes(name)),
    ),
  ];
}

function activityOf({ store, workspace: { root, project } }: Here) {
  const now = syncClock(store);
  const since = new Date(Date.now() - DAY_MS);
  const { allow, pending, deny } = statsOf(project.log, since);
  const waiting = openHolds(store).filter(
    (hold) => hold.project === project.root && hold.channel === "ticket" && !hasExpired(hold.expires_at, now),
  );
  return {
    task: activeTask(store, root, now)?.task ?? null,
    waiting: waiting.map(({ ticket }) => ticket),
    grants: usableGrants(store, now).filter((grant) => grant.project === project.root).length,
    last_day: { allow, pending, deny },
    last_refusal: pending + deny > 0 ? lastRefusal(project.log, since) : null,
  };
}

function lastRefusal(log: string, since: Date) {
  for (const { request, decision } of readDecisions(log, since)) {
    if (decision.decision === "allow") continue;
    // A panic or a failure is refused before its effects are known.
    const action = summarize(request.payload) || printable(request.payload.action_type);
    return { event: decision.seq, reason: decision.reason, action };
  }
  return null;
}
