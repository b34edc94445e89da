import { plural, printable } from "../../base/text.ts";
import { toSeconds } from "../../reports/events.ts";
import { shortNames } from "../../reports/projects.ts";
import { type Counts, statsOf, statsOfAll, sumOf, type Tally } from "../../reports/stats.ts";
import { colour, colourDecision, print, printJson } from "../output.ts";
import { logToRead, projectsToRead } from "./project.ts";

const BAR_WIDTH = 36;
const MAX_CAUSES = 5;
const MAX_AGENTS = 4;
const MAX_PROJECTS = 15;
/** Shapes as well as colours, so that the picture reads without them. */
const MARKS = [
  ["allow", "░"],
  ["pending", "▒"],
  ["deny", "█"],
] as const;

interface StatsOptions {
  since: Date;
  log?: string;
  all?: boolean;
  json?: boolean;
}

export function showStats({ since, log, all, json }: StatsOptions): void {
  const everywhere = all ? statsOfAll(projectsToRead()(), since) : undefined;
  const counted = everywhere ?? statsOf(logToRead(log), since);
  const projects = byProject(everywhere?.projects ?? []);
  if (json) printJson(counted);
  else if (counted.decisions === 0) print(`No decisions were recorded since ${toSeconds(counted.since)}.`);
  else print(...overview(counted), "", ...chart(counted), ...projects, ...sandbox(counted), ...interruptions(counted));
}

function overview(counted: Tally): string[] {
  const share = (count: number) => `${number(count)} (${((100 * count) / counted.decisions).toFixed(1)}%)`;
  const agents = counted.agents
    .slice(0, MAX_AGENTS)
    .map((each) => `${printable(each.agent, 24)} (${number(sumOf(each))})`);
  const others = counted.agents.length > MAX_AGENTS ? ` and ${counted.agents.length - MAX_AGENTS} more` : "";
  const notes = [
    counted.granted && `${number(counted.granted)} allowed by a grant`,
    counted.failures && `${number(counted.failures)} denied by a failure`,
    counted.monitored && `${number(counted.monitored)} monitored, not enforced`,
  ].filter(Boolean);
  return [
    `${colour.bold(plural(counted.decisions, "decision"))} since ${toSeconds(counted.since)}, for ${agents.join(", ")}${others}`,
    MARKS.map(([decision, mark]) => `${colourDecision(decision, mark)} ${decision} ${share(counted[decision])}`).join(
      "   ",
    ),
    ...(notes.length > 0 ? [notes.join(", ")] : []),
  ];
}

type Row = [label: string, counts: Counts];

function chart({ periods, period_hours }: Tally): string[] {
  const labelLength = period_hours < 24 ? "2026-10-12 13:00".length : "2026-10-12".length;
  return bars(
    "from (UTC)",
    periods.map((period) => [period.start.slice(0, labelLength).replace("T", " "), period]),
  );
}

function bars(heading: string, rows: Row[]): string[] {
  const scale = BAR_WIDTH / Math.max(...rows.map(([, counts]) => sumOf(counts)));
  const width = Math.max(heading.length, ...rows.map(([label]) => label.length));
  const columns = (cells: string[]) => cells.map((cell) => cell.padStart(8)).join("");
  const bar = (counts: Counts) =>
    MARKS.map(([decision, mark]) => colourDecision(decision, mark.repeat(Math.ceil(counts[decision] * scale)))).join(
      "",
    );
  const lines = rows.map(([label, counts]) =>
    `${label.padEnd(width)}${columns(MARKS.map(([decision]) => number(counts[decision])))}  ${bar(counts)}`.trimEnd(),
  );
  return [colour.dim(`${heading.padEnd(width)}${columns(MARKS.map(([decision]) => decision))}`), ...lines];
}

function byProject(projects: ({ project: string } & Counts)[]): string[] {
  if (projects.length === 0) return [];
  const names = shortNames(projects.map(({ project }) => project));
  const rows = projects
    .slice(0, MAX_PROJECTS)
    .map((each): Row => [printable(names.get(each.project) ?? each.project, 32), each]);
  const more = projects.length > MAX_PROJECTS ? [`and ${projects.length - MAX_PROJECTS} more`] : [];
  return ["", ...bars("project", rows), ...more];
}

function sandbox({ confined, left_to_sandbox, connections: { allowed, blocked, blocked_hosts } }: Tally): string[] {
  const hosts = blocked_hosts.map(({ action, count }) => `${printable(action, 40)} ×${count}`).join(", ");
  const lines = [
    confined > 0 &&
      `${plural(confined, "command")} ran inside the sandbox, ${number(left_to_sandbox)} of them with no rule`,
    allowed + blocked > 0 &&
      `${plural(allowed, "connection")} from there allowed, ${number(blocked)} blocked${hosts && `: ${hosts}`}`,
  ].filter((line) => line !== false);
  return lines.length > 0 ? ["", ...lines] : [];
}

function interruptions({ causes }: Tally): string[] {
  if (causes.length === 0) return ["", "Nothing was held or denied."];
  const top = causes.slice(0, MAX_CAUSES);
  const width = Math.max(...top.map(({ cause }) => cause.length));
  const rows = top.map(({ cause, count, actions }) => {
    const met = actions.map(({ action, count }) => `${printable(action, 28)} ×${count}`).join(", ");
    return `${number(count).padStart(7)}  ${cause.padEnd(width)}  ${colour.dim(met)}`;
  });
  return [
    "",
    colour.bold("Top causes of interruption"),
    ...rows,
    "",
    "`shiin policy suggest` proposes rules for the ones you would allow.",
  ];
}

function number(count: number): string {
  return count.toLocaleString("en-US");
}
