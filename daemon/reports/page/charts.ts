// The report's charts, in HTML and CSS alone, so that they fit any width and their text can be selected.
import { html, type Markup } from "./markup.ts";
import type { Ranked, Ranking } from "./ranking.ts";

/** A series' name, and the class that colours it. */
export type Series = readonly [label: string, colour: string];

const MINUTE_MS = 60_000;
const DAY = 24 * 60;
const STEP_MINUTES = [10, 30, 60, 180, 360, 720, DAY, 2 * DAY, 7 * DAY];
const COLUMNS = { least: 12, most: 62, labelled: 7 };

export interface Timeline {
  minutes: number;
  columns: { start: Date; counts: number[] }[];
}

export function figure(count: number): string {
  return count.toLocaleString("en-US");
}

export function minuteOf(time: Date | string): string {
  return (typeof time === "string" ? time : time.toISOString()).slice(0, 16).replace("T", " ");
}

/** The shortest round step that fits the span from the first decision to the last. */
export function timelineOf(slots: Map<string, number[]>): Timeline {
  const all = [...slots].map(([slot, counts]) => ({ minute: Date.parse(`${slot}0Z`) / MINUTE_MS, counts }));
  const sorted = all.filter(({ minute }) => !Number.isNaN(minute)).sort((a, b) => a.minute - b.minute);
  const [first, last] = [sorted[0]?.minute ?? 0, sorted.at(-1)?.minute ?? 0];
  const needed = (last - first) / (COLUMNS.most - 2);
  const minutes = STEP_MINUTES.find((step) => step >= needed) ?? 7 * DAY * Math.ceil(needed / (7 * DAY));
  const end = Math.floor(last / minutes);
  const start = Math.min(Math.floor(first / minutes), end - COLUMNS.least + 1);
  const columns = Array.from({ length: end - start + 1 }, (_, index) => ({
    start: new Date((start + index) * minutes * MINUTE_MS),
    counts: [0, 0, 0],
  }));
  for (const { minute, counts } of sorted) {
    const column = columns[Math.floor(minute / minutes) - start];
    if (column) column.counts = column.counts.map((count, series) => count + (counts[series] ?? 0));
  }
  return { minutes, columns };
}

export function columnSpanOf({ minutes }: Timeline): string {
  const [count, unit] =
    minutes < 60 ? [minutes, "minute"] : minutes < DAY ? [minutes / 60, "hour"] : [minutes / DAY, "day"];
  return count === 1 ? unit : `${count} ${unit}s`;
}

export function legend(series: readonly Series[]): Markup {
  return html`<p class="legend">${series.map(([label, colour]) => html`<span><i class="${colour}"></i>${label}</span>`)}</p>`;
}

/** Stacked columns of the series from `firstSeries` on. */
export function columnChart({ minutes, columns }: Timeline, all: readonly Series[], firstSeries = 0): Markup {
  const series = all.slice(firstSeries);
  const shown = columns.map(({ start, counts }) => ({ start, counts: counts.slice(firstSeries) }));
  const top = roundedUp(Math.max(1, ...shown.map(({ counts }) => counts.reduce((sum, count) => sum + count, 0))));
  const every = [1, 2, 3, 4, 6, 8, 12].find((step) => shown.length / step <= COLUMNS.labelled) ?? 12;
  const bars = shown.map(({ start, counts }) => {
    const said = `${minuteOf(start)}: ${series.map(([label], index) => `${figure(counts[index] ?? 0)} ${label}`).join(", ")}`;
    const parts = series.map(([, colour], index) => part(colour, "height", counts[index], top));
    const isLabelled = Math.round(start.getTime() / MINUTE_MS / minutes) % every === 0;
    const label = minuteOf(start).slice(5, minutes * every < DAY ? 16 : 10);
    return html`<div title="${said}">${parts}${isLabelled && html`<time>${label}</time>`}</div>`;
  });
  const name = `Chart of ${series.map(([label]) => label).join(", ")} over time`;
  return html`<div class="plot"><div class="scale"><span>${figure(top)}</span><span>${figure(top / 2)}</span><span>0</span></div>
<div class="columns" role="img" aria-label="${name}">${bars}</div></div>`;
}

/** A row for each of the commonest names: its bar, and its count in each series that has a label. */
export function barTable(
  heading: string,
  ranking: Ranking,
  series: readonly Series[],
  { rows = 12, note }: { rows?: number; note?: (row: Ranked) => string } = {},
): Markup {
  const top = ranking.top(rows);
  const most = top[0]?.total ?? 1;
  const cells = (counts: number[]) =>
    series.map(
      ([label], index) => label && html`<td class="count">${counts[index] ? figure(counts[index]) : "·"}</td>`,
    );
  const lines = top.map((row) => {
    const bar = series.map(([, colour], index) => part(colour, "width", row.counts[index], most));
    return html`<tr><th scope="row">${row.name}${note && html`<small>${note(row)}</small>`}</th>
<td class="bar"><div>${bar}</div></td>${cells(row.counts)}</tr>`;
  });
  const rest = ranking.totals.map((total, index) => top.reduce((left, row) => left - (row.counts[index] ?? 0), total));
  const others =
    ranking.size > rows && html`<tr class="rest"><th scope="row">All others</th><td></td>${cells(rest)}</tr>`;
  const headings = series.map(
    ([label, colour]) => label && html`<th class="count"><i class="${colour}"></i>${label}</th>`,
  );
  return html`<table><thead><tr><th>${heading}</th><td></td>${headings}</tr></thead><tbody>${lines}${others}</tbody></table>`;
}

function part(colour: string, dimension: "width" | "height", count: number | undefined, whole: number) {
  return (
    Boolean(count) && html`<i class="${colour}" style="${dimension}:${((100 * (count ?? 0)) / whole).toFixed(2)}%"></i>`
  );
}

/** To a number whose half is round too. */
function roundedUp(count: number): number {
  const power = 10 ** Math.floor(Math.log10(count));
  const steps = power === 1 ? [2, 4, 6, 8, 10] : [1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10];
  return Math.round(power * (steps.find((step) => step * power >= count) ?? 10));
}
