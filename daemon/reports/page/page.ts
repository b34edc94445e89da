// The report as one page. It has no script and loads nothing, and its content security policy forbids both.
import { VERSION } from "../../base/install.ts";
import { plural } from "../../base/text.ts";
import { barTable, columnChart, columnSpanOf, figure, legend, minuteOf, type Series, timelineOf } from "./charts.ts";
import { type Latest, projectNameOf, type ReportFigures } from "./figures.ts";
import { html, Markup } from "./markup.ts";
import type { Ranked } from "./ranking.ts";
import { REPORT_STYLE } from "./style.ts";

const MAX_FAULTS = 12;
const MAX_ACTIONS = 3;
const BY_DECISION: Series[] = [
  ["allowed", "allow"],
  ["held", "pending"],
  ["denied", "deny"],
];
const BY_CHANGE: Series[] = [
  ["written", "plain"],
  ["deleted", "deny"],
  ["by a command", "other"],
];

export interface ReportSource {
  /** What was read, as in "this machine's 4 projects". */
  scope: string;
  /** What is missing from the logs, or was altered. */
  faults: string[];
}

export function reportPage(figures: ReportFigures, { scope, faults }: ReportSource): string {
  const period = `${minuteOf(figures.since)} to ${minuteOf(figures.until)} UTC`;
  const { malformed } = figures.counts;
  const all = malformed > 0 ? [...faults, `${plural(malformed, "event")} could not be understood.`] : faults;
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>What agents did, ${period}</title><style>${new Markup(REPORT_STYLE)}</style></head>
<body><header><h1>What agents did</h1><p>${period}, in ${scope}</p></header>
${all.length > 0 && warnings(all)}${tiles(figures)}
<main>${overTime(figures)}${shares(figures)}${interruptions(figures)}${files(figures)}${sandbox(figures)}${approvals(figures)}${changes(figures)}</main>
<footer><p>Made by Shiin ${VERSION} from its audit logs, which leave out arguments and contents.</p></footer>
</body></html>
`.source;
}

function warnings(faults: string[]): Markup {
  const more = faults.length > MAX_FAULTS && html`<li>And ${figure(faults.length - MAX_FAULTS)} more.</li>`;
  const listed = faults.slice(0, MAX_FAULTS).map((fault) => html`<li>${fault}</li>`);
  return html`<aside role="alert"><h2>These figures are incomplete</h2><ul>${listed}${more}</ul></aside>`;
}

function tiles({ projects, agents, blocked, files, counts, setAside }: ReportFigures): Markup {
  const [allowed = 0, held = 0, denied = 0] = projects.totals;
  const share = (count: number) => `${((100 * count) / (projects.total || 1)).toFixed(1)}% of decisions`;
  const tile = (label: string, count: number, note: string) =>
    html`<div><dt>${label}</dt><dd>${figure(count)}<small>${note}</small></dd></div>`;
  return html`<dl>${[
    tile("Decisions", projects.total, `${plural(projects.size, "project")}, ${plural(agents.size, "agent")}`),
    tile("Allowed", allowed, share(allowed)),
    tile("Held", held, share(held)),
    tile("Denied", denied, share(denied)),
    tile("Blocked inside", blocked.total + setAside.count, `in ${plural(counts.confined, "confined command")}`),
    tile("File changes", files.total + counts.unlisted, "written or deleted"),
  ]}</dl>`;
}

function section(title: string, summary: string, content: Markup | false, isWide = false): Markup {
  return html`<section class="${isWide && "wide"}"><h2>${title}</h2>${summary && html`<p>${summary}</p>`}${content}</section>\n`;
}

function overTime({ slots, causes }: ReportFigures): Markup {
  if (slots.size === 0) return section("Decisions over time", "No decision was recorded in this period.", false, true);
  const timeline = timelineOf(slots);
  const stopped = causes.total > 0 && html`<h3>Held and denied alone</h3>${columnChart(timeline, BY_DECISION, 1)}`;
  const charts = html`${legend(BY_DECISION)}${columnChart(timeline, BY_DECISION)}${stopped}`;
  return section("Decisions over time", `A column for each ${columnSpanOf(timeline)}, in UTC.`, charts, true);
}

function shares({ projects, agents, machines }: ReportFigures): Markup | false {
  const byMachine = machines.size > 0 && section("By machine", "", barTable("Machine", machines, BY_DECISION), true);
  const byProject = section("By project", "", barTable("Project", projects, BY_DECISION));
  const byAgent = section("By agent", "", barTable("Agent", agents, BY_DECISION));
  return projects.total > 0 && html`${byProject}${byAgent}${byMachine}`;
}

function interruptions({ causes, interrupted, counts }: ReportFigures): Markup {
  const note = ({ name }: Ranked) =>
    (interrupted.get(name)?.top(MAX_ACTIONS) ?? []).map((each) => `${each.name} ×${figure(each.total)}`).join(" · ");
  const summary = [
    causes.total > 0 ? `${plural(causes.total, "action")} held or denied, by cause.` : "Nothing was held or denied.",
    counts.failures > 0 && `${figure(counts.failures)} denied by a failure of Shiin's own.`,
    counts.monitored > 0 && `${plural(counts.monitored, "decision")} only recorded, in monitor mode or a pause.`,
  ];
  const series: Series[] = [["", "allow"], ...BY_DECISION.slice(1)];
  const table = causes.total > 0 && barTable("Cause, and what it met most", causes, series, { note });
  return section("Interruptions", summary.filter(Boolean).join(" "), table, true);
}

function files({ files, counts }: ReportFigures): Markup {
  const unlisted = counts.unlisted > 0 ? ` The logs do not name ${figure(counts.unlisted)} more.` : "";
  const summary = `What allowed actions named, and what commands were seen to change besides.${unlisted}`;
  const table = files.total > 0 && barTable("File", files, BY_CHANGE, { rows: 15 });
  return section("Files changed", table ? summary : "No file was changed.", table, true);
}

function sandbox({ blocked, setAside, counts }: ReportFigures): Markup {
  const ran = `${plural(counts.confined, "command")} ran in the sandbox, and made ${plural(counts.connections, "allowed connection")}.`;
  const stopped = blocked.total > 0 && barTable("Connection or call", blocked, [["blocked", "deny"]]);
  const moved = setAside.count > 0 && html`<h3>Files set aside</h3>${eventTable(setAside)}`;
  return section("Blocked inside", stopped || moved ? ran : `${ran} Nothing was blocked.`, html`${stopped}${moved}`);
}

function approvals({ outcomes, approvers, waits, counts }: ReportFigures): Markup {
  const median = waits.sort((a, b) => a - b)[waits.length >> 1];
  const waited = median === undefined ? "" : ` An approver's answer took ${durationOf(median)}, at the median.`;
  const ended = outcomes.total > 0 && barTable("A request that", outcomes, [["requests", "plain"]]);
  const who = approvers.total > 0 && barTable("Answered by", approvers, [["answers", "plain"]]);
  const summary = counts.asked > 0 ? `${plural(counts.asked, "request")} for approval.${waited}` : "Nobody was asked.";
  return section("Approvals", summary, html`${ended}${who && html`<br>${who}`}`);
}

function durationOf(milliseconds: number): string {
  return milliseconds < 120_000 ? `${Math.round(milliseconds / 1000)} s` : `${Math.round(milliseconds / 60_000)} min`;
}

function changes({ changes }: ReportFigures): Markup {
  const shown = changes.list().length;
  const summary = `${plural(changes.count, "change")} to policies, tasks, switches and the log itself.`;
  const rest = shown < changes.count ? ` The last ${shown} are listed.` : "";
  return section("Operator changes", summary + rest, shown > 0 && eventTable(changes, true), true);
}

function eventTable(latest: Latest, isFull = false): Markup {
  const rows = latest.list().map(({ timestamp, kind, detail, actor, origin }) => {
    const where = html`${projectNameOf(origin)}${origin.machine && html`<small>${origin.machine}</small>`}`;
    const change = isFull && html`<td class="short">${kind}</td>`;
    const by = isFull && html`<td class="short">${actor}</td>`;
    return html`<tr><td class="when">${minuteOf(timestamp)}</td><td class="short">${where}</td>${change}<td class="detail">${detail}</td>${by}</tr>`;
  });
  const headings = isFull ? ["Time", "Project", "Change", "Detail", "By"] : ["Time", "Project", "Detail"];
  return html`<table><thead><tr>${headings.map((name) => html`<th>${name}</th>`)}</tr></thead><tbody>${rows}</tbody></table>`;
}
