// The [team] table of a policy file. It counts only in a team's signed bundle.
import { Code, messageOf } from "../../proto/codes.ts";
import type { Capability, TeamRef } from "../../proto/policy.ts";
import { checkExportSettings, type ExportSettings, PROTOCOLS } from "../base/export-settings.ts";
import type { Reader } from "./reader.ts";

export interface TeamSettings extends TeamRef {
  /** Patterns for git remotes. The team's policy governs a repository that has one, with no setup. */
  remotes: string[];
  /** Only the team's own allow rules count. */
  exclusive: boolean;
  /** Later layers may vouch for programs and map MCP tools, although the team objects to what is opaque. */
  members_vouch: boolean;
  require_confinement: boolean;
  refresh_minutes: number;
  /** Where every member's audit logs are sent. */
  export: ExportSettings;
}

const DEFAULT_REFRESH_MINUTES = 15;
const MAX_REFRESH_MINUTES = 24 * 60;
/** The name and the contact are logged with each of the team's objections. */
const MAX_LABEL_LENGTH = 200;
const KEYS = [
  "name",
  "contact",
  "remotes",
  "exclusive",
  "members_vouch",
  "require_confinement",
  "refresh_minutes",
  "export",
];

export function readTeamSettings(reader: Reader, value: unknown): TeamSettings {
  const table = reader.table(value, ["team"], KEYS);
  const flag = (key: string) => {
    if (table[key] !== undefined && typeof table[key] !== "boolean") reader.invalid(["team", key], "true or false");
    return table[key] === true;
  };
  const label = (key: string) => {
    const text = reader.text(table[key], ["team", key]);
    return text && text.length > MAX_LABEL_LENGTH
      ? reader.invalid(["team", key], `at most ${MAX_LABEL_LENGTH} characters`)
      : text;
  };
  const { refresh_minutes: minutes = DEFAULT_REFRESH_MINUTES } = table;
  if (!Number.isInteger(minutes) || Number(minutes) < 1 || Number(minutes) > MAX_REFRESH_MINUTES) {
    reader.invalid(["team", "refresh_minutes"], `a whole number from 1 to ${MAX_REFRESH_MINUTES}`);
  }
  return {
    name: label("name"),
    contact: label("contact"),
    remotes: reader.patterns(table.remotes, ["team", "remotes"], checkRemote) ?? [],
    exclusive: flag("exclusive"),
    members_vouch: flag("members_vouch") && table.exclusive !== true,
    require_confinement: flag("require_confinement"),
    refresh_minutes: Number(minutes),
    export: readExport(reader, table.export),
  };
}

function readExport(reader: Reader, value: unknown): ExportSettings {
  const path = ["team", "export"];
  const settings: ExportSettings = reader.table(value, path, [...PROTOCOLS, "otlp_headers"]);
  try {
    checkExportSettings(settings);
  } catch (thrown) {
    reader.report(path, { code: Code.policyValue, message: messageOf(thrown) });
  }
  return settings;
}

/** For a file that has the table. */
export function checkTeamSettings(
  reader: Reader,
  { team, capabilities }: { team: TeamSettings; capabilities: Record<string, Capability> },
): void {
  if (/\/(\.shiin\/policy|personal)\.toml$/.test(reader.file)) {
    const message = "[team] counts only in a bundle that `shiin team sign` made, and does nothing here.";
    reader.report(["team"], { code: Code.policyValue, severity: "warning", message });
  }
  const key = team.exclusive ? "exclusive" : team.remotes.length > 0 ? "remotes" : undefined;
  if (key === undefined || Object.values(capabilities).some(({ allow }) => allow)) return;
  reader.report(["team", key], {
    code: Code.policyValue,
    message: `With \`${key}\` this policy must allow by itself, and it grants no capability, so every action would be denied.`,
    fix: 'Add extends = "standard", or a capability with allow = true.',
  });
}

function checkRemote(pattern: string) {
  if (pattern.includes("/") && !/[:@]|\.git$|\/$/.test(pattern)) return undefined;
  return {
    code: Code.policyValue,
    message: `\`${pattern}\` is not a host followed by a repository's path.`,
    fix: 'Leave out the scheme, user, port and .git, as in "github.com/acme/*".',
  };
}
