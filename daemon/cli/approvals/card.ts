// One request, laid out for a person. The agent chooses the command's text and length, so the command gets only the
// rows that its effects leave, and every line of it stands behind a margin that the agent cannot write in.
import type { PendingEffect, PendingRequest } from "../../../proto/approvals.ts";
import {
  effectSubject,
  effectsByKind,
  isRisky,
  reasonsOf,
  sessionLabel,
  tallyOfRest,
  warningsOf,
} from "../../approvals/wording.ts";
import { plural, printable } from "../../base/text.ts";
import { shortPath } from "../../gate/explanation.ts";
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

  const why = wrapWithin(reasonsOf(request).join(" "), { columns: width, rows: Math.max(1, Math.floor(room / 4)) });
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

function headingOf(request: PendingRequest, session: string, columns: number): string[] {
  const { agent, workspace, cwd, task } = request;
  const who = `${printable(agent.id, 40)}${agent.assurance === "asserted" ? "" : " (attested)"}`;
  const folder = cwd === undefined || cwd === workspace ? "" : `, from ${printable(shortPath(cwd, workspace))}`;
  const heading = `${who} in ${homeRelative(workspace)}${folder}${task ? `, task ${printable(task, 40)}` : ""}`;
  return [
    `${colour.bold(fit(heading, columns - session.length - 2))}, ${session}`,
    ...warningsOf(request).map((warning) => colour.yellow(fit(warning, columns))),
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
  const kinds = effectsByKind(request.effects);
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
  const rest = tallyOfRest(
    request,
    inTurn.filter((effect) => !shown.has(effect)),
  );
  const tally = rest === "" ? [] : wrapWithin(rest, { columns, rows: rows - lines.length });
  return [...lines, ...tally.map((line) => colour.yellow(line))];
}

function blockOf(effect: PendingEffect, request: PendingRequest, { columns, rows }: Size): string[] {
  const type = fit(printable(effect.action_type, 200), Math.floor(columns * 0.6)).padEnd(TYPE_COLUMNS - 1);
  const line = `${type} ${effectSubject(effect, request)}`;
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
