// What the approver's screen shows, and what each key means. It does no I/O, and is told the time.
import type { GrantScope, Resolution } from "../../../proto/action.ts";
import type { ApprovalUpdate, HoldState, PendingRequest } from "../../../proto/approvals.ts";
import { describeScope, sessionLabel, summaryOf } from "../../approvals/wording.ts";
import { printable } from "../../base/text.ts";
import type { RequestAnswer } from "../../operator/answers.ts";
import { colour } from "../output.ts";
import { cardOf, type Size } from "./card.ts";
import { fit, wrapText } from "./columns.ts";
import { type Dialogue, ReasonDialogue, RuleDialogue } from "./dialogues.ts";
import { duration } from "./wording.ts";

/**
 * An answer counts only after this long with the same request on screen and no stray key. It is longer than a keyboard
 * takes to start repeating, so neither typing nor a key held down can approve what nobody has read.
 */
export const SETTLE_MS = 750;

const DURATIONS = [1800, 7200, 28_800, 300];
const SMALLEST: Size = { columns: 50, rows: 16 };
const MAX_SCOPE_ROWS = 3;
const MAX_HISTORY = 50;
const ANSWERS: Record<string, Resolution> = { y: "allow_once", s: "allow_always", n: "deny" };

/** What a key asks for: to answer, take an answer back, work out the rules for a ticket, or save those. */
export type Intent = RequestAnswer | { id: string } | { propose: string } | { save: string } | "quit";

type Ending = HoldState | "saved";

const OUTCOMES: Partial<Record<Ending, [string, (text: string) => string]>> = {
  allow_once: ["allowed once", colour.green],
  allow_always: ["allowed similar", colour.green],
  saved: ["allowed always", colour.green],
  deny: ["denied", colour.red],
};

interface Past {
  ticket: string;
  state: Ending;
  summary: string;
}

export class Board {
  /** In the order of arrival, and the first is on screen: a new request never displaces the one being read. */
  readonly #queue = new Map<string, PendingRequest>();
  readonly #history: Past[] = [];
  /** Each session's number, in the order in which they were first seen. */
  readonly #sessions = new Map<string, number>();
  #dialogue: Dialogue | undefined;
  /** The request for which rules are being saved. That withdraws it, since it needs no answer any more. */
  #saving: string | undefined;
  #shownAt = 0;
  #strayAt = 0;
  #duration = 0;
  #isWide = false;
  /** The request on screen followed another with no pause. */
  #isBusy = false;
  #answered: string | undefined;
  /** The first row on screen, while the whole request is being viewed. */
  #scroll: number | undefined;
  #whole: { key: string; lines: string[] } | undefined;
  /** One line about the last thing that went wrong. */
  notice = "";

  constructor(readonly size: () => Size) {}

  /** True when the request is a new one. */
  update({ ticket, state, request }: ApprovalUpdate, now: number): boolean {
    const known = this.#queue.get(ticket);
    this.#rearranging(now, () => (request ? this.#queue.set(ticket, request) : this.#queue.delete(ticket)));
    if (request && !known) this.notice = "";
    if (request) this.#numberOf(request);
    if (known && !request) {
      const ending = state === "withdrawn" && ticket === this.#saving ? "saved" : state;
      const session = this.#sessions.size > 1 ? `  (session ${this.#numberOf(known)})` : "";
      this.#history.unshift({ ticket, state: ending, summary: `${summaryOf(known)}${session}` });
      this.#history.length = Math.min(this.#history.length, MAX_HISTORY);
      this.#isBusy = this.#queue.size > 0;
    }
    return request !== undefined && known === undefined;
  }

  /** The daemon has gone, and will list the open requests again when it is back. */
  clear(now: number): void {
    this.#rearranging(now, () => this.#queue.clear());
  }

  /** The screen was opened or resized, so what it shows must be read afresh. */
  reveal(now: number): void {
    this.#shownAt = now;
  }

  /** The daemon did not take the answer. */
  failed(message: string): void {
    this.#answered = undefined;
    this.#saving = undefined;
    this.notice = message;
  }

  /** The reply to a `propose`: the rules, or else why there are none. */
  showRules(ticket: string, text: string[], isOffer: boolean, now: number): void {
    if (!(this.#dialogue instanceof RuleDialogue) || this.#dialogue.ticket !== ticket) return;
    Object.assign(this.#dialogue, { text, isOffer });
    this.#shownAt = now;
  }

  /** `text` is the character that the key types, if any. */
  press(key: string, now: number, text = ""): Intent | undefined {
    if (this.#dialogue) return this.#continue(this.#dialogue, key, text, now);
    const request = this.#current();
    if (this.#scroll !== undefined) return void this.#page(key, now);
    if (key === "q") return "quit";
    if (!request) return key === "u" ? this.#takeBack() : undefined;
    this.notice = "";
    const resolution = Object.hasOwn(ANSWERS, key) ? ANSWERS[key] : undefined;
    if (resolution) return this.#answer(request, resolution, now);
    if (key === "a" || key === "r") return this.#begin(key, request, now);
    if (key === "tab") this.#rearranging(now, () => this.#sendToBack(request));
    else if (key === "t") this.#duration = (this.#duration + 1) % DURATIONS.length;
    else if (key === "w") this.#isWide = !this.#isWide;
    else if (key === "v") this.#scroll = 0;
    this.#strayAt = now;
    return undefined;
  }

  /** One line for each row of the screen. */
  lines(now: number): string[] {
    const { columns, rows } = this.size();
    const request = this.#dialogue ? this.#queue.get(this.#dialogue.ticket) : this.#current();
    const count = this.#queue.size > 1 ? `, ${this.#queue.size} requests` : "";
    const status = request
      ? `${request.approval.ticket}, ${request.waiting ? "the agent is waiting" : "the agent must retry"}${count}`
      : "";
    const title = colour.inverse(fit(` Shiin approvals   ${status}`, columns).padEnd(columns));
    const filled = (lines: string[], length: number) => Array.from({ length }, (_, row) => lines[row] ?? "");
    if (request && this.#isTooSmall()) {
      return filled([title, ...wrapText("A request is open. Enlarge this window to see it.", columns)], rows);
    }

    if (this.#dialogue) {
      const room = this.#dialogueRoom();
      const keys = this.#keys(...this.#dialogue.keys(room));
      return [title, "", ...filled(this.#dialogue.body(room), room.rows), this.#statusLine(true), keys];
    }

    const foot = [this.#statusLine(request !== undefined), ...this.#keyLines(request, now)];
    const room = rows - foot.length - 2;
    const body = request ? this.#body(request, room) : this.#idle();
    return [title, "", ...filled(body, room), ...foot];
  }

  #current(): PendingRequest | undefined {
    return this.#queue.values().next().value;
  }

  #sendToBack(request: PendingRequest): void {
    this.#queue.delete(request.approval.ticket);
    this.#queue.set(request.approval.ticket, request);
  }

  #rearranging(now: number, change: () => void): void {
    const before = this.#current()?.approval.ticket;
    change();
    this.#whole = undefined;
    if (this.#current()?.approval.ticket === before) return;
    this.#shownAt = now;
    this.#scroll = undefined;
    this.#isWide = false;
    this.#answered = undefined;
  }

  #numberOf({ agent, session }: PendingRequest): number {
    const key = JSON.stringify([agent.id, session]);
    const number = this.#sessions.get(key) ?? this.#sessions.size + 1;
    this.#sessions.set(key, number);
    return number;
  }

  #mayAnswer(ticket: string, now: number): boolean {
    if (this.#answered === ticket || this.#isTooSmall()) return false;
    if (this.#isSettled(now)) return true;
    this.#strayAt = now;
    this.notice = "That key came too soon to be an answer. Read the request, then press it again.";
    return false;
  }

  #begin(key: "a" | "r", request: PendingRequest, now: number): Intent | undefined {
    const { ticket } = request.approval;
    if (!this.#mayAnswer(ticket, now)) return undefined;
    this.#dialogue = key === "a" ? new RuleDialogue(ticket) : new ReasonDialogue(ticket, summaryOf(request));
    return key === "a" ? { propose: ticket } : undefined;
  }

  #continue(dialogue: Dialogue, key: string, text: string, now: number): Intent | undefined {
    const { ticket } = dialogue;
    this.notice = "";
    const step = dialogue.press(key, text, this.#dialogueRoom());
    if (step === undefined) this.#strayAt = now;
    const saves = step === "confirm" && dialogue instanceof RuleDialogue;
    if (step === undefined || (saves && !this.#mayAnswer(ticket, now))) return undefined;
    this.#dialogue = undefined;
    this.#shownAt = now;
    if (step === "cancel") return undefined;
    this.#answered = ticket;
    if (dialogue instanceof ReasonDialogue)
      return { ticket, resolution: "deny", reason: dialogue.reason.trim() || undefined };
    this.#saving = ticket;
    return { save: ticket };
  }

  #dialogueRoom(): Size {
    const { columns, rows } = this.size();
    return { columns, rows: Math.max(1, rows - 4) };
  }

  #answer(request: PendingRequest, resolution: Resolution, now: number): RequestAnswer | undefined {
    const { ticket } = request.approval;
    if (!this.#mayAnswer(ticket, now)) return undefined;
    const scope = resolution === "allow_always" ? this.#offer(request)?.scope : undefined;
    if (resolution === "allow_always" && !scope) {
      this.notice = "No narrow scope covers this action. Allow it once, or deny it.";
      return undefined;
    }
    this.#answered = ticket;
    return { ticket, resolution, ...(scope && { scope, ttl_seconds: DURATIONS[this.#duration] }) };
  }

  /** The latest answer, if it still has a bearing on actions to come. */
  #standing(): Past | undefined {
    const [last] = this.#history;
    return last?.state === "deny" || last?.state === "allow_always" ? last : undefined;
  }

  #takeBack(): { id: string } | undefined {
    const last = this.#standing();
    if (last) last.state = "revoked";
    return last && { id: last.ticket };
  }

  #isSettled(now: number): boolean {
    return now - Math.max(this.#shownAt, this.#strayAt) >= SETTLE_MS;
  }

  #isTooSmall(): boolean {
    const { columns, rows } = this.size();
    return columns < SMALLEST.columns || rows < SMALLEST.rows;
  }

  /** A scope is offered only if all of it can be shown. */
  #offer({ similar, wider }: PendingRequest): { scope: GrantScope; lines: string[] } | undefined {
    const scope = (this.#isWide && wider) || similar;
    if (!scope) return undefined;
    const lines = wrapText(`Similar: ${describeScope(scope)}`, this.size().columns);
    return lines.length <= MAX_SCOPE_ROWS ? { scope, lines } : undefined;
  }

  #page(key: string, now: number): void {
    const page = this.size().rows - 5;
    const moves = {
      down: 1,
      j: 1,
      up: -1,
      k: -1,
      space: page,
      pagedown: page,
      b: -page,
      pageup: -page,
      end: Infinity,
      home: -Infinity,
    };
    const move = new Map(Object.entries(moves)).get(key);
    if (move !== undefined) this.#scroll = Math.max(0, (this.#scroll ?? 0) + move);
    else if (["v", "q", "escape"].includes(key)) [this.#scroll, this.#shownAt] = [undefined, now];
  }

  #body(request: PendingRequest, rows: number): string[] {
    const { columns } = this.size();
    const session = sessionLabel(request, this.#numberOf(request));
    if (this.#scroll === undefined) return cardOf(request, { columns, rows }, session);
    const key = `${request.approval.ticket} ${columns}`;
    if (this.#whole?.key !== key) this.#whole = { key, lines: cardOf(request, { columns, rows: Infinity }, session) };
    this.#scroll = Math.min(this.#scroll, Math.max(0, this.#whole.lines.length - rows));
    return this.#whole.lines.slice(this.#scroll, this.#scroll + rows);
  }

  #idle(): string[] {
    const waiting = wrapText(
      "Nothing is held. Requests from every agent and project will appear here.",
      this.size().columns,
    );
    return [...waiting, "", ...this.#history.map((past) => this.#pastLine(past))];
  }

  #pastLine({ state, summary }: Past, lead = ""): string {
    const [label, paint] = OUTCOMES[state] ?? [state, colour.dim];
    return `${colour.dim(lead)}${paint(label.padEnd(16))}${colour.dim(fit(summary, this.size().columns - 16 - lead.length))}`;
  }

  #statusLine(hasRequest: boolean): string {
    const { columns } = this.size();
    if (this.notice) return colour.yellow(fit(printable(this.notice), columns));
    if (!hasRequest) return "";
    const [last] = this.#history;
    // In a queue the next request takes the place of the last at once, so say what became of that one.
    return last && this.#isBusy ? this.#pastLine(last, "Before: ") : colour.dim("─".repeat(columns));
  }

  readonly #keys = (...pairs: (string[] | false | undefined)[]): string =>
    pairs
      .flatMap((pair) => (pair ? `${colour.bold(pair[0])} ${pair[1]}` : []))
      .join(this.size().columns < 60 ? "  " : "   ");

  #keyLines(request: PendingRequest | undefined, now: number): string[] {
    const keys = this.#keys;
    if (!request) return [keys(this.#standing() && ["u", "take back the last answer"], ["q", "quit"])];
    if (this.#scroll !== undefined) return [keys(["j k", "line"], ["space b", "page"], ["end", "last"], ["v", "back"])];
    const offer = this.#offer(request);
    const time = duration(DURATIONS[this.#duration] ?? 0);
    const widen = request.wider && ["w", this.#isWide ? "file" : "folder"];
    const lines = [
      keys(["y", "allow once"], offer && ["s", `similar for ${time}`], ["n", "deny"]),
      keys(["a", "always, with a rule"], ["r", "deny with a reason"]),
      keys(["v", "view all"], offer && ["t", "time"], widen, this.#queue.size > 1 && ["tab", "next"], ["q", "quit"]),
    ];
    // The keys appear when they start to work.
    const isReady = now - this.#shownAt >= SETTLE_MS;
    return [...(offer?.lines ?? []).map((line) => colour.dim(line)), ...lines.map((line) => (isReady ? line : ""))];
  }
}
