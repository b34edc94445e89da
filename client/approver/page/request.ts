// One open request, with its answers.
import type { Choice, KnownRequest, PairedMachine } from "../machine.ts";
import { cardBody } from "./card.ts";
import { button, el, openSheet, setText } from "./dom.ts";

const MAX_REASON = 500;
const DURATIONS = { "5 min": 300, "30 min": 1800, "2 h": 7200, "8 h": 28_800 };
/** After this long with no reply, another answer may be sent. */
const PATIENCE_MS = 12_000;

export class RequestView {
  readonly element: HTMLElement;
  readonly #standing = el("p", { class: "standing" });
  readonly #progress = el("p", { role: "status" });
  readonly #buttons: HTMLButtonElement[];
  #card: KnownRequest["card"];
  #body: HTMLElement;
  #sheet: HTMLDialogElement | undefined;

  constructor(
    readonly machine: PairedMachine,
    readonly request: KnownRequest,
  ) {
    const { card } = request;
    this.#card = card;
    this.#body = cardBody(card);
    this.#buttons = [
      button("Deny", "plain deny", () => this.#askForReason()),
      button("Allow once", "primary", () => this.#allowOnce()),
      ...(card.scopes.length > 0 ? [button("Allow similar for a time…", "quiet", () => this.#askForScope())] : []),
    ];
    const id = `${card.ticket}-title`;
    this.element = el(
      "article",
      { class: "card", "aria-labelledby": id },
      this.#standing,
      el("h2", { id }, el("bdi", {}, card.agent), el("span", {}, " in "), el("bdi", {}, card.project)),
      el("p", { class: "aside" }, `${machine.pairing.machine} · ${card.context}`),
      this.#body,
      this.#progress,
      el("div", { class: "actions" }, ...this.#buttons),
    );
  }

  /** `isSettled`: the page has not moved lately, so a tap lands where it was meant to. */
  draw(isSettled: boolean): void {
    const { card, open, sent, problem } = this.request;
    if (card !== this.#card) {
      const body = cardBody(card);
      this.#body.replaceWith(body);
      [this.#card, this.#body] = [card, body];
    }
    const minutes = Math.ceil(((open?.until ?? 0) - Date.now()) / 60_000);
    const left = minutes > 90 ? `${Math.round(minutes / 60)} h` : `${minutes} min`;
    setText(this.#standing, open?.waiting ? "The agent is waiting" : `Open for ${left}, for the agent to retry`);
    this.#standing.classList.toggle("waiting", Boolean(open?.waiting));

    const isOverdue = sent !== undefined && Date.now() - sent.at > PATIENCE_MS;
    const silence = `${this.machine.pairing.machine} has not replied. Your answer counts if it arrives within 10 minutes.`;
    setText(this.#progress, problem ?? (isOverdue ? silence : sent ? "Sending your answer…" : ""));
    this.#progress.className = `note ${problem ? "danger" : isOverdue ? "warning" : ""}`;
    for (const each of this.#buttons) each.disabled = !isSettled || (sent !== undefined && !isOverdue);
  }

  /** The request has ended. */
  close(): void {
    this.#sheet?.close();
  }

  #answer(choice: Choice): void {
    void this.machine.answer(this.request, choice);
  }

  #allowOnce(): void {
    const onAction = () => this.#answer({ resolution: "allow_once" });
    const body = [this.#unseen()];
    if (this.#card.cut.length === 0) onAction();
    else this.#sheet = openSheet({ title: "Allow it unread?", body, action: "Allow once", kind: "danger", onAction });
  }

  #unseen(): HTMLElement | false {
    const { cut } = this.#card;
    return cut.length > 0 && el("p", { class: "note warning" }, `You have not seen ${cut.join(", or ")}.`);
  }

  #askForReason(): void {
    const placeholder = "Open a pull request instead";
    const reason = el("textarea", { rows: "3", maxlength: String(MAX_REASON), placeholder });
    this.#sheet = openSheet({
      title: "Deny this action",
      body: [el("label", { class: "field" }, "Tell the agent why, or what to do instead (optional)", reason)],
      action: "Deny",
      kind: "danger",
      onAction: () => this.#answer({ resolution: "deny", reason: reason.value }),
    });
  }

  #askForScope(): void {
    const radio = (name: string, value: string, checked: boolean, label: HTMLElement) =>
      el("label", {}, el("input", { type: "radio", name, value, checked }), label);
    const scopes = this.#card.scopes.map(({ digest, text }, at) =>
      radio("scope", digest, at === 0, el("code", {}, text)),
    );
    const times = Object.entries(DURATIONS).map(([label, seconds]) =>
      radio("seconds", String(seconds), seconds === 1800, el("span", {}, label)),
    );
    const form = el(
      "form",
      {},
      el("fieldset", { class: "choices" }, el("legend", {}, "This session may, without asking"), ...scopes),
      el("fieldset", { class: "segments" }, el("legend", {}, "For"), ...times),
    );
    const onAction = () => {
      const chosen = new FormData(form);
      const [scope, ttl_seconds] = [String(chosen.get("scope")), Number(chosen.get("seconds"))];
      this.#answer({ resolution: "allow_always", scope, ttl_seconds });
    };
    const body = [this.#unseen(), form];
    this.#sheet = openSheet({ title: "Allow similar actions", body, action: "Allow", kind: "primary", onAction });
  }
}

const ANSWERS: Record<string, string> = { allow_once: "Allowed once", allow_always: "Allowed similar", deny: "Denied" };
const ENDINGS: Record<string, string> = {
  expired: "Expired",
  withdrawn: "No longer needed",
  revoked: "Revoked",
};

/** How a request ended, in words, and as a class for its colour. */
export function endingOf({ ended, open }: KnownRequest): { text: string; kind: string } {
  const state = open ? "expired" : (ended?.state ?? "");
  const answer = ANSWERS[state];
  if (!answer) return { text: ENDINGS[state] ?? "No longer open", kind: "" };
  return { text: `${answer}${ended?.here ? "" : ", elsewhere"}`, kind: state === "deny" ? "denied" : "allowed" };
}
