// One request, laid out for a person. The agent chooses the command's text and length, so the command gets only the
// rows that its effects leave, and every line of it stands behind a margin that the agent cannot write in.
import type { PendingEffect, PendingRequest } from "../../../proto/approvals.ts";
import { plural, printable } from "../../base/text.ts";
import { describeRule, describeTeam, shortPath } from "../../gate/explanation.ts";
import { describePlacement } from "../../gate/placement.ts";
import { colour } from "../output.ts";
import { fit, wrapText } from "./columns.ts";
import { homeRelative } from "./wording.ts";

export interface Size {
  columns: number;
  /** Infinity shows everything. */
  rows: number;
}

const LABEL_COLUMNS = 9;
const TYPE_COLUMNS = 12;

/** At most `rows` lines, none wider than `columns`. */
export function cardOf(request: PendingRequest, { columns, rows }: Size, session = sessionLabel(request)): string[] {
  const width = columns - LABEL_COLUMNS;
  const heading = headingOf(request, session, columns);
  const source = sourceLines(request, width);
  const gaps = rows >= 16 ? 1 : 0;
  const place = placeLines(request, { columns: width, rows: rows === Infinity ? rows : 1 + gaps });
  const fixed = heading.length + place.length + gaps * (source.length > 0 ? 3 : 2);
  const room = Math.min(rows, Number.MAX_SAFE_INTEGER) - fixed;

  const why = reasonLines(request, { columns: width, rows: Math.max(1, Math.floor(room / 4)) });
  const leastSource = Math.min(source.length, Math.max(2, Math.floor(room / 5)));
  const effects = effectLines(request, {
    columns: width,
    rows: rows === Infinity ? rows : room - why.length - leastSource,
  });
  const text = shorten(source, room - why.length - effects.length);

  const section = (label: string, lines: string[]) => [
    ...(lines.length > 0 && gaps ? [""] : []),
    ...labelled(label, lines),
  ];
  const command = section(request.command === undefined ? "Input" : "Command", text);
  const findings = [...section("Effects", effects), ...section("Held", why), ...labelled("Runs", place)];
  return rows === Infinity && text.length > 10
    ? [...heading, ...findings, ...command]
    : [...heading, ...command, ...findings];
}

function labelled(label: string, lines: string[]): string[] {
  return lines.map((line, index) => colour.dim((index === 0 ? label : "").padEnd(LABEL_COLUMNS)) + line);
}

function placeLines({ sandbox }: PendingRequest, size: Size): string[] {
  const lines = sandbox ? wrapWithin(printable(describePlacement(sandbox)), size) : [];
  return sandbox?.inside ? lines : lines.map((line) => colour.red(line));
}

/** The request in a few words, for a list. */
export function summaryOf(request: PendingRequest): string {
  const effect = request.effects.find(({ held }) => held) ?? request.effects[0];
  if (request.command !== undefined) return printable(request.command, 400);
  return `${printable(request.action_type, 200)} ${effect ? subjectOf(effect, request) : ""}`;
}

/** ASCII. Hosts' ids may start alike, so it has both ends. A `number` tells apart even those that an agent made alike. */
export function sessionLabel({ session }: PendingRequest, number?: number): string {
  const id = session.replace(/[^!-~]/g, "?");
  const short = id.length > 10 ? `${id.slice(0, 4)}..${id.slice(-4)}` : id;
  return number === undefined ? `session ${short}` : `session ${number} (${short})`;
}

function headingOf(
  { agent, workspace, cwd, task, again, effects }: PendingRequest,
  session: string,
  columns: number,
): string[] {
  const who = `${printable(agent.id, 40)}${agent.assurance === "asserted" ? "" : " (attested)"}`;
  const folder = cwd === undefined || cwd === workspace ? "" : `, from ${printable(shortPath(cwd, workspace))}`;
  const heading = `${who} in ${homeRelative(workspace)}${folder}${task ? `, task ${printable(task, 40)}` : ""}`;
  const warnings = [
    ...(again ? ["Not run: it or the policy changed after your yes."] : []),
    ...(effects.some(({ kind }) => kind === "unfinished")
      ? ["Not fully examined: it may do more than is listed."]
      : []),
  ];
  return [
    `${colour.bold(fit(heading, columns - session.length - 2))}, ${session}`,
    ...warnings.map((warning) => colour.yellow(fit(warning, columns))),
  ];
}

function sourceLines({ command, preview, action_type }: PendingRequest, width: number): string[] {
  if ((command ?? preview) === undefined && action_type.startsWith("mcp.tool.")) {
    return wrapText("None, or not kept since the daemon restarted.", width).map((line) => colour.yellow(line));
  }
  const behind = (margin: string, text: string | undefined) =>
    (text?.replace(/\n$/, "").split("\n") ?? [])
      .flatMap((line) => wrapText(printable(line), width - 2))
      .map((line) => `${colour.dim(margin)} ${colour.cyan(line)}`);
  // A shell tool's other arguments get a margin of their own, so that they are not read as part of the command.
  return command === undefined ? behind("│", preview) : [...behind("│", command), ...behind("·", preview)];
}

function reasonLines({ reasons }: PendingRequest, size: Size): string[] {
  const sentences = reasons.map(
    ({ detail, rule }) => printable(detail, 400) + (rule ? ` (${describeRule(rule)})` : ""),
  );
  const team = reasons.find((reason) => reason.team)?.team;
  if (team) sentences.push(`Set by ${describeTeam(team)}.`);
  return wrapWithin([...new Set(sentences)].join(" "), size);
}

function wrapWithin(text: string, { columns, rows }: Size): string[] {
  const lines = wrapText(text, columns);
  return lines.length <= rows ? lines : [...lines.slice(0, rows - 1), fit(lines.slice(rows - 1).join(""), columns)];
}

function shorten(lines: string[], rows: number): string[] {
  if (lines.length <= rows) return lines;
  const tail = Math.floor((rows - 1) / 3);
  const gap = colour.yellow(`… ${plural(lines.length - rows + 1, "line")} not shown`);
  return [...lines.slice(0, rows - 1 - tail), gap, ...lines.slice(lines.length - tail)];
}

/** Every kind of effect gets a row before any kind gets a second, and whatever is left out is counted by type. */
function effectLines(request: PendingRequest, { columns, rows }: Size): string[] {
  const kinds = kindsOf(request.effects);
  const inTurn = kinds
    .flatMap((kind) => kind.map((effect, turn) => ({ effect, turn })))
    .sort((a, b) => a.turn - b.turn)
    .map(({ effect }) => effect);
  const blocks = new Map(inTurn.map((effect) => [effect, blockOf(effect, request, { columns, rows })]));
  const everything = kinds.flat().flatMap((effect) => blocks.get(effect) ?? []);
  if (everything.length <= rows && Object.keys(request.omitted).length === 0) return everything;

  const shown = new Map<PendingEffect, string[]>();
  let room = rows - (rows > 6 ? 2 : 1);
  const show = (effect: PendingEffect, most: number) => {
    const had = shown.get(effect)?.length ?? 0;
    const lines = (blocks.get(effect) ?? []).slice(0, Math.min(most, had + room));
    room -= lines.length - had;
    if (lines.length > 0) shown.set(effect, lines);
  };
  for (const effect of inTurn.slice(0, kinds.length)) show(effect, 1);
  for (const effect of inTurn) show(effect, Infinity);
  const lines = kinds.flat().flatMap((effect) => shown.get(effect) ?? []);
  const rest = restOf(
    request,
    inTurn.filter((effect) => !shown.has(effect)),
  );
  const tally = rest === "" ? [] : wrapWithin(rest, { columns, rows: rows - lines.length });
  return [...lines, ...tally.map((line) => colour.yellow(line))];
}

/** Effects that differ only in their subject, the gravest kind first. */
function kindsOf(effects: PendingEffect[]): PendingEffect[][] {
  const kinds = new Map<string, PendingEffect[]>();
  for (const effect of effects) {
    const key = `${effect.action_type} ${effect.kind} ${effect.held} ${effect.signals} ${effect.swept}`;
    if (!kinds.get(key)?.push(effect)) kinds.set(key, [effect]);
  }
  return [...kinds.values()].sort(([a], [b]) => gravityOf(b as PendingEffect) - gravityOf(a as PendingEffect));
}

function isRisky({ signals }: PendingEffect): boolean {
  return signals.some((signal) => signal !== "opaque_command");
}

function gravityOf(effect: PendingEffect): number {
  const { held, action_type, swept } = effect;
  const isHarmless = ["fs.read", "fs.list", "shell.exec"].includes(action_type);
  return Number(held) * 8 + Number(isRisky(effect)) * 4 + Number(!isHarmless) * 2 + Number(!swept);
}

function blockOf(effect: PendingEffect, request: PendingRequest, { columns, rows }: Size): string[] {
  const type = fit(printable(effect.action_type, 200), Math.floor(columns * 0.6)).padEnd(TYPE_COLUMNS - 1);
  const line = `${type} ${subjectOf(effect, request)}`;
  const indent = " ".repeat(2 + TYPE_COLUMNS);
  const paint = effect.held ? colour.bold : colour.dim;
  // A command is in the line itself, which the whole view has in full.
  const [first, ...more] =
    rows === Infinity && effect.kind !== "command" ? wrapText(line, columns - 4) : [fit(line, columns - 2)];
  const noteSize = { columns: columns - indent.length, rows: rows === Infinity ? rows : 3 };
  const noted = effect.note === undefined ? [] : wrapWithin(printable(effect.note), noteSize);
  const paintNote = isRisky(effect) ? colour.red : colour.dim;
  return [
    `${effect.held ? colour.yellow("!") : " "} ${paint(first)}`,
    ...more.map((part) => `    ${paint(part)}`),
    ...noted.map((part) => indent + paintNote(part)),
  ];
}

function subjectOf({ kind, value }: PendingEffect, { workspace }: PendingRequest): string {
  if (kind === "count" && /^\d+$/.test(value)) return `${plural(Number(value), "file")} in all`;
  if (kind === "tool" && value.startsWith("sha256:")) return "";
  return printable(kind === "path" ? shortPath(value, workspace) : value);
}

function restOf({ omitted }: PendingRequest, unshown: PendingEffect[]): string {
  const counts = new Map<string, number>();
  const add = (type: string, count: number) => counts.set(type, (counts.get(type) ?? 0) + count);
  for (const { action_type } of unshown.toSorted((a, b) => gravityOf(b) - gravityOf(a))) add(action_type, 1);
  for (const [type, count] of Object.entries(omitted)) add(type, count);
  const parts = [...counts].map(([type, count]) => `${count.toLocaleString("en-US")} more ${printable(type, 60)}`);
  return parts.length > 0 ? `… and ${parts.join(", ")}` : "";
}
