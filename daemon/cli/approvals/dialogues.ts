// The two answers that take a second step. While one is open it gets every key, even after its request has gone, so
// that what is typed for it cannot answer the next request.
import { MAX_REASON_LENGTH } from "../../../proto/approvals.ts";
import { printable } from "../../base/text.ts";
import { colour } from "../output.ts";
import type { Size } from "./card.ts";
import { wrapText } from "./columns.ts";

export interface Dialogue {
  ticket: string;
  /** `text` is the character that the key types, if any. */
  press(key: string, text: string, size: Size): "confirm" | "cancel" | undefined;
  body(size: Size): string[];
  keys(size: Size): string[][];
}

/** What the agent is told with a denial. */
export class ReasonDialogue implements Dialogue {
  reason = "";

  constructor(
    readonly ticket: string,
    readonly summary: string,
  ) {}

  press(key: string, text: string) {
    if (key === "return" || key === "enter") return "confirm";
    if (key === "escape") return "cancel";
    if (key === "backspace") this.reason = [...this.reason].slice(0, -1).join("");
    else if (printable(text) === text && this.reason.length + text.length <= MAX_REASON_LENGTH) this.reason += text;
    return undefined;
  }

  body({ columns, rows }: Size): string[] {
    const typed = wrapText(`> ${this.reason}_`, columns).slice(-Math.max(1, rows - 4));
    return [
      ...wrapText(`Deny ${this.summary}`, columns).slice(0, 2),
      "",
      colour.bold("Tell the agent why, or what to do instead:"),
      ...typed,
    ];
  }

  keys(): string[][] {
    return [
      ["enter", "deny"],
      ["esc", "back"],
    ];
  }
}

/** The rules that would be saved. They can be confirmed only once their last line has been on the screen. */
export class RuleDialogue implements Dialogue {
  /** Printable. Undefined while they are being worked out. */
  text: string[] | undefined;
  /** `text` holds rules, and not the reason why there are none. */
  isOffer = false;
  #page = 0;

  constructor(readonly ticket: string) {}

  press(key: string, _: string, size: Size) {
    if (key === "escape" || key === "q" || key === "n") return "cancel";
    if (key === "space") this.#page = this.#hasMore(size) ? this.#page + 1 : 0;
    return key === "y" && this.isOffer && !this.#hasMore(size) ? "confirm" : undefined;
  }

  body(size: Size): string[] {
    return this.#wrapped(size).slice(this.#page * size.rows, (this.#page + 1) * size.rows);
  }

  keys(size: Size): string[][] {
    const onwards = this.#hasMore(size) ? [["space", "more"]] : this.isOffer ? [["y", "save and allow"]] : [];
    return [...onwards, ["esc", "back"]];
  }

  #hasMore(size: Size): boolean {
    return (this.#page + 1) * size.rows < this.#wrapped(size).length;
  }

  #wrapped({ columns }: Size): string[] {
    return (this.text ?? ["Working out a rule…"]).flatMap((line) => wrapText(line, columns));
  }
}
