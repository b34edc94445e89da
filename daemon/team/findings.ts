// How things stand with the team, for `shiin status`, `doctor` and `team status`.
import { attempt } from "../base/disk.ts";
import type { Home } from "../base/home.ts";
import { plural } from "../base/text.ts";
import { describeTeam } from "../gate/explanation.ts";
import { type InstallFinding, ok, problem, thrownProblem, warning } from "../install/findings.ts";
import { isExpired } from "../policy/bundle.ts";
import { readMembership, readTeam, type Team } from "../policy/membership.ts";
import { recentExportNews } from "../policy/team-export.ts";
import { readSyncState } from "./sync-state.ts";

const TOPIC = "team";

/** Nothing for an account in no team. */
export function checkTeam(home: Home): InstallFinding[] {
  const findings: InstallFinding[] = [];
  let team: Team | undefined;
  try {
    team = readTeam(home);
  } catch (thrown) {
    findings.push(thrownProblem(TOPIC, thrown, "Run `shiin team sync`."));
  }
  if (team) findings.push(...teamFindings(team));
  const news = team && recentExportNews(home, team);
  if (news) findings.push(warning(TOPIC, news, "If you did not expect that, ask the team."));
  const membership = team?.membership ?? attempt(() => readMembership(home));
  const failure = membership && readSyncState(home, membership).failure;
  if (!failure) return findings;
  const kept = team ? " The last good bundle stays in force." : "";
  const message = `The last refresh, at ${toMinutes(failure.at)}, failed. ${failure.message}${kept}`;
  return [...findings, warning(TOPIC, message, `${failure.remedy ?? ""} \`shiin team sync\` tries again.`.trim())];
}

function teamFindings({ bundle, settings, layer }: Team): InstallFinding[] {
  const rules = plural(layer.policy.rules.length, "rule");
  const findings = [ok(TOPIC, `${describeTeam(settings)}: ${rules}, signed ${toMinutes(bundle.signed_at)}`)];
  if (isExpired(bundle)) {
    const message = `Its bundle expired at ${toMinutes(bundle.expires_at ?? "")}. Its restrictions stay, and its allow rules do not count.`;
    findings.push(warning(TOPIC, message, "Run `shiin team sync`. If that finds no newer one, tell the team."));
  }
  return findings;
}

/** `unconfined` are the hooked hosts whose commands do not run in the sandbox. */
export function checkRequiredSandbox(home: Home, unconfined: string[]): InstallFinding[] {
  if (unconfined.length === 0 || !attempt(() => readTeam(home))?.settings.require_confinement) return [];
  const message = `It requires the sandbox, so every command of ${unconfined.join(", ")} is denied.`;
  return [
    problem(
      TOPIC,
      message,
      "Run `shiin setup`, with [confine] enabled in config.toml. If the sandbox cannot work here, ask the team.",
    ),
  ];
}

export function toMinutes(time: string): string {
  return `${time.slice(0, 16).replace("T", " ")} UTC`;
}
