// `shiin team status`.
import { attempt } from "../../base/disk.ts";
import { locateHome } from "../../base/home.ts";
import { plural, printable } from "../../base/text.ts";
import { describeTeam } from "../../gate/explanation.ts";
import { hasProblem } from "../../install/findings.ts";
import { isExpired, signerOf, teamKeyId } from "../../policy/bundle.ts";
import { MACHINE_FOLDER, readMembership, readTeam, type Team, teamFilesIn } from "../../policy/membership.ts";
import { endpointsOf } from "../../policy/team-export.ts";
import { checkTeam, toMinutes } from "../../team/findings.ts";
import { sourceAsShown } from "../../team/source.ts";
import { readSyncState } from "../../team/sync-state.ts";
import { printFindings } from "../findings.ts";
import { print, printFields, printJson } from "../output.ts";

type Field = [label: string, value: string];

export async function showTeam({ json = false, policy = false }): Promise<void> {
  const home = locateHome();
  const findings = checkTeam(home).filter(({ status }) => status !== "ok");
  const membership = attempt(() => readMembership(home));
  const team = attempt(() => readTeam(home));
  const confirmed = membership && readSyncState(home, membership).confirmed_at;
  if (hasProblem(findings)) process.exitCode = 1;
  if (json) {
    const { bundle, settings } = team ?? {};
    return printJson({
      joined: membership !== undefined || hasProblem(findings),
      source: membership ? sourceAsShown(membership.source) : null,
      machine_wide: membership?.isMachineWide ?? false,
      key: team ? teamKeyId(signerOf(team)) : null,
      version: bundle?.version ?? null,
      signed_at: bundle?.signed_at ?? null,
      expires_at: bundle?.expires_at ?? null,
      expired: bundle ? isExpired(bundle) : false,
      confirmed_at: confirmed ?? null,
      // The headers may hold a token.
      settings: settings ? { ...settings, export: { ...settings.export, otlp_headers: undefined } } : null,
      findings,
    });
  }
  if (!membership && findings.length === 0) return print("This account follows no team. `shiin team join` joins one.");
  if (team && policy)
    return print(
      ...team.layer.text
        .trimEnd()
        .split("\n")
        .map((line) => printable(line.replaceAll("\t", " "))),
    );
  if (team) printFields(termsOf(team));
  if (membership) {
    const every = team ? `; the daemon looks every ${plural(team.settings.refresh_minutes, "minute")}` : "";
    printFields([
      ["source", printable(sourceAsShown(membership.source))],
      [
        "joined by",
        membership.isMachineWide ? `an administrator, in ${teamFilesIn(MACHINE_FOLDER).membership}` : "you",
      ],
      ["refreshed", `${confirmed ? toMinutes(confirmed) : "never"}${every}`],
    ]);
  }
  printFindings(...findings);
}

/** What a bundle means for a member. */
export function termsOf(team: Team): Field[] {
  const { bundle, settings, layer } = team;
  const { rules, preset } = layer.policy;
  const count = (effect: string) => rules.filter((rule) => rule.effect === effect).length;
  const documents = layer.documents.length > 0 ? `, and ${plural(layer.documents.length, "document")}` : "";
  const endpoints = endpointsOf(team);
  const fields: [string, string | false | undefined][] = [
    ["team", describeTeam(settings)],
    ["key", teamKeyId(signerOf(team))],
    ["version", `${bundle.version}, signed ${toMinutes(bundle.signed_at)}`],
    ["expires", bundle.expires_at ? toMinutes(bundle.expires_at) : "never"],
    [
      "rules",
      `${count("deny")} deny, ${count("pending")} pending, ${count("allow")} allow${preset ? `, with the ${preset} preset's` : ""}${documents}`,
    ],
    ["allow rules", settings.exclusive && "only the team's count"],
    ["governs", settings.remotes.length > 0 && `clones of ${settings.remotes.join(", ")}, with no setup`],
    ["sandbox", settings.require_confinement && "required: a command that cannot run inside is denied"],
    [
      "export",
      endpoints.length > 0 && `the audit logs of all your projects, past and future, go to ${endpoints.join(" and ")}`,
    ],
  ];
  return fields.flatMap(([label, value]): Field[] => (value ? [[label, printable(value, 2000)]] : []));
}
