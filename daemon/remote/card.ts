// A request as a device shows it. It must fit in a few of ntfy's messages, and says what did not.
import { homedir } from "node:os";
import { basename } from "node:path";
import { deflateSync } from "node:zlib";
import { PART_BYTES } from "../../client/approver/channel.ts";
import type { PendingRequest } from "../../proto/approvals.ts";
import { digestOf } from "../../proto/canonical.ts";
import type { Card } from "../../proto/remote.ts";
import {
  describeScope,
  effectSubject,
  effectsByKind,
  isRisky,
  reasonsOf,
  sessionLabel,
  summaryOf,
  tallyOfRest,
  warningsOf,
} from "../approvals/wording.ts";
import { plural, printable } from "../base/text.ts";
import { shortPath } from "../gate/explanation.ts";
import { describePlacement } from "../gate/placement.ts";
import type { Hold } from "../store/holds.ts";

/** For all the cards of one message, compressed. */
export const CARD_BYTES = 3 * PART_BYTES;

/** The most characters of the command and of the preview, effects, and characters of any other text. */
interface Limits {
  text: number;
  effects: number;
  phrase: number;
}

const WIDER: Limits[] = [
  { text: 40_000, effects: 60, phrase: 1000 },
  { text: 12_000, effects: 30, phrase: 500 },
  { text: 4000, effects: 16, phrase: 300 },
];
/** It fits whatever the characters are. */
const NARROWEST: Limits = { text: 500, effects: 4, phrase: 100 };

/** The fullest card that fits, and its size. */
export function fittedCard(request: PendingRequest, hold: Hold): { card: Card; bytes: number } {
  const sized = (limits: Limits) => {
    const card = cardWithin(request, hold, limits);
    return { card, bytes: deflateSync(JSON.stringify(card)).length };
  };
  for (const limits of WIDER) {
    const fitted = sized(limits);
    if (fitted.bytes <= CARD_BYTES) return fitted;
  }
  return sized(NARROWEST);
}

function cardWithin(request: PendingRequest, { binding, project }: Hold, limits: Limits): Card {
  const { agent, workspace, cwd, task, sandbox, command, preview, action_type } = request;
  const cut = new Set<string>();
  const phrase = (text: string) => {
    if (text.length > limits.phrase) cut.add("parts of some long names and notes");
    return withoutMiddle(text, limits.phrase, "…");
  };
  const block = (name: string, given: string | undefined) => {
    if (given === undefined) return undefined;
    // A tab is kept, since it shows as what it is.
    const text = given.replace(/\n$/, "").replace(/[^\n\t]+/g, (run) => printable(run));
    const lost = plural(text.length - limits.text, "character");
    if (text.length > limits.text) cut.add(`${lost} of the ${name}`);
    return withoutMiddle(text, limits.text, `\n⋯ ${lost} not shown ⋯\n`);
  };

  // The preview has limits of its own, and ends each part that it cut like this.
  if (/\u2026 and [\d,]+ more characters?$/m.test(preview ?? "")) cut.add("the end of a long text");

  // Every kind of effect gets a place before any kind gets a second.
  const kinds = effectsByKind(request.effects);
  const inTurn = kinds
    .flatMap((kind) => kind.map((effect, turn) => ({ effect, turn })))
    .sort((a, b) => a.turn - b.turn);
  const left = inTurn.slice(limits.effects).map(({ effect }) => effect);
  const effects = kinds
    .flat()
    .filter((effect) => !left.includes(effect))
    .map((effect) => ({
      type: phrase(printable(effect.action_type)),
      // A command is in the line itself.
      subject: effect.kind === "command" ? printable(effect.value, 100) : phrase(effectSubject(effect, request)),
      held: effect.held,
      risky: isRisky(effect),
      note: effect.note && phrase(printable(effect.note)),
    }));
  const folder = cwd === undefined || cwd === workspace ? "" : `from ${shortPath(cwd, workspace)}`;
  const context = [
    shortPath(workspace, homedir()).replace(/^\./, "~"),
    folder,
    task && `task ${task}`,
    sessionLabel(request),
  ];
  const lacksText = (command ?? preview) === undefined && /^(mcp\.tool\.|fs\.(write|create)$)/.test(action_type);
  const scopes = [request.similar ?? [], request.wider ?? []].flat();
  return {
    ticket: request.approval.ticket,
    binding,
    agent: `${printable(agent.id, 40)}${agent.assurance === "asserted" ? "" : " (attested)"}`,
    project: printable(basename(project), 40),
    context: phrase(printable(context.filter(Boolean).join(" · "))),
    summary: withoutMiddle(summaryOf(request), 100, "…"),
    command: block("command", command),
    preview: block(command === undefined ? "text" : "other arguments", preview),
    isDiff: action_type.startsWith("fs.") && isDiff(request),
    effects,
    omitted: withoutMiddle(tallyOfRest(request, left), limits.phrase, "…") || undefined,
    reasons: reasonsOf(request).slice(0, limits.effects).map(phrase),
    runs: sandbox && { text: phrase(printable(describePlacement(sandbox))), outside: !sandbox.inside },
    warnings: [
      ...warningsOf(request),
      ...(lacksText ? ["Its text is empty, or was lost when the daemon restarted."] : []),
    ],
    // A scope is offered only if all of it can be read.
    scopes: scopes
      .map((scope) => ({ digest: digestOf(scope), text: describeScope(scope) }))
      .filter(({ text }) => text.length <= limits.phrase),
    cut: [...cut],
  };
}

/** Only colours depend on it: each line keeps its sign. */
function isDiff({ preview = "" }: PendingRequest): boolean {
  const lines = preview.split("\n");
  const isSigned = (line: string) => /^([-+ ]|@@|\*\*\* |\w+: |$)/.test(line);
  return lines.every(isSigned) && lines.some((line) => /^[-+]/.test(line));
}

function withoutMiddle(text: string, most: number, mark: string): string {
  if (text.length <= most) return text;
  const tail = Math.floor(most / 3);
  return (text.slice(0, most - tail) + mark + text.slice(-tail)).toWellFormed();
}
