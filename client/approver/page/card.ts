// What a request would do. The agent chooses the command's text and length, so that stands in a box of its own, and the
// buttons come only after the effects that Shiin worked out.
import type { Card } from "../../../proto/remote.ts";
import { button, type Child, el } from "./dom.ts";

const [SHORT_LINES, SHORT_CHARACTERS] = [14, 700];

export function cardBody(card: Card): HTMLElement {
  const { command, preview, effects, omitted, reasons, runs, warnings, cut } = card;
  const previewLabel = command !== undefined ? "Other arguments" : card.isDiff ? "Change" : "Input";
  const missing = cut.length > 0 && `Too long for this page, which leaves out ${cut.join(", and ")}.`;
  return el(
    "div",
    { class: "body" },
    ...warnings.map((text) => el("p", { class: "note warning" }, text)),
    command !== undefined && section("Command", ...textBox(command, false)),
    preview !== undefined && section(previewLabel, ...textBox(preview, card.isDiff)),
    missing && el("p", { class: "note warning" }, missing),
    section(
      "Effects",
      el("ul", { class: "effects" }, ...effects.map(effectItem)),
      omitted && el("p", { class: "omitted" }, omitted),
    ),
    section("Held because", ...reasons.map((text) => el("p", {}, text))),
    runs && section("Runs", el("p", { class: runs.outside && "risky" }, runs.text)),
  );
}

function section(label: string, ...children: Child[]): HTMLElement {
  return el("div", {}, el("h3", {}, label), ...children);
}

function effectItem({ type, subject, held, risky, note }: Card["effects"][number]): HTMLElement {
  return el(
    "li",
    { class: held && "held" },
    el("span", { class: "type" }, type, held && el("span", { class: "unseen" }, ", held")),
    el("code", {}, subject),
    note && el("p", { class: risky ? "note danger" : "aside" }, note),
  );
}

/** A long text shows its start, and a button that says how much follows. */
function textBox(text: string, isDiff: boolean): Child[] {
  const lineOf = (line: string) => {
    const kind = isDiff && { "+": "added", "-": "removed" }[line.charAt(0)];
    return el("span", { class: kind }, `${line}\n`);
  };
  const lines = text.split("\n");
  const start = lines.slice(0, SHORT_LINES).join("\n").slice(0, SHORT_CHARACTERS);
  const box = el("pre", {}, ...start.split("\n").map(lineOf));
  if (start === text) return [box];
  const rest =
    lines.length > SHORT_LINES
      ? `${lines.length.toLocaleString("en-US")} lines`
      : `${text.length.toLocaleString("en-US")} characters`;
  const more = button(`Show all ${rest}`, "more", () => {
    box.replaceChildren(...lines.map(lineOf));
    box.tabIndex = -1;
    box.focus({ preventScroll: true });
    more.remove();
  });
  return [box, more];
}
