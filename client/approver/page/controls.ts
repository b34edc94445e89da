// One paired machine: whether it can be reached, and its switches.
import type { DeviceSays } from "../../../proto/remote.ts";
import type { PairedMachine, Reach } from "../machine.ts";
import { announce, button, el, openSheet, setText } from "./dom.ts";

/** The worst first. */
export const REACH_LABELS: Record<Reach, string> = {
  offline: "No connection",
  silent: "Not replying",
  connecting: "Connecting…",
  connected: "Connected",
};

/** How long it is shown that a message was not sent. */
const UNSENT_MS = 15_000;

export class MachineView {
  readonly element: HTMLElement;
  /** What the person must know at once. It stands above the requests. */
  readonly banner = el("p", { role: "alert" });
  readonly #reach = el("p", { class: "reach" });
  readonly #about = el("p", { class: "aside" });
  readonly #away = el("input", { type: "checkbox", role: "switch" });
  readonly #panic = button("Panic", "plain deny", () => this.#askToPanic());
  /** What was said and has not been confirmed, with its sequence number. */
  #pending: { said: DeviceSays; sequence: number } | undefined;
  #unsent = { text: "", until: 0 };

  constructor(
    readonly machine: PairedMachine,
    readonly forget: () => void,
  ) {
    const { relay, alerts, machine: name } = machine.pairing;
    const { host, protocol, pathname } = new URL(relay.server);
    const app = `ntfy://${host}${pathname.replace(/\/$/, "")}/${alerts}${protocol === "http:" ? "?secure=false" : ""}`;
    const copy = button("Copy the topic", "plain", async () => {
      await navigator.clipboard.writeText(alerts);
      copy.textContent = "Copied";
      announce("Copied");
    });
    this.#away.addEventListener("change", () => this.#say({ kind: "away", away: this.#away.checked }));
    this.element = el(
      "li",
      { class: "card machine" },
      el("div", { class: "row" }, el("h3", {}, name), this.#reach),
      this.#about,
      el(
        "label",
        { class: "row switch" },
        el("span", {}, "I’m away", el("small", {}, "Ask here, before the terminal")),
        this.#away,
      ),
      el(
        "details",
        {},
        el("summary", {}, "Get notified"),
        el("p", {}, `In the ntfy app, subscribe to this topic on ${host}. A tap on a notification opens this page.`),
        el("pre", {}, el("span", {}, alerts)),
        el("div", { class: "actions" }, copy, el("a", { class: "plain", href: app }, "Open in ntfy")),
      ),
      el(
        "div",
        { class: "actions" },
        button("Unpair", "plain", () => this.#askToUnpair()),
        this.#panic,
      ),
    );
  }

  draw(): void {
    const { state, reach } = this.machine;
    if ((state?.heard ?? 0) >= (this.#pending?.sequence ?? Infinity)) this.#pending = undefined;
    const said = this.#pending?.said;
    setText(this.#reach, REACH_LABELS[reach]);
    this.#reach.dataset.reach = reach;
    setText(this.#about, state ? `As ${state.device}, for ${state.project ?? "every project"}` : "");
    this.#away.checked = said?.kind === "away" ? said.away : Boolean(state?.away);
    this.#panic.disabled = Boolean(state?.panic);
    const [kind, text] = this.#news();
    this.banner.className = `note ${kind}`;
    setText(this.banner, text);
  }

  #news(): [kind: string, text: string] {
    const { state, reach, fault, pairing } = this.machine;
    const name = pairing.machine;
    if (Date.now() < this.#unsent.until) return ["danger", this.#unsent.text];
    if (reach === "offline") return ["warning", `No connection. ${fault} Trying again.`];
    if (state?.panic)
      return ["danger", `${name} is in panic, and denies every action. Lift it there with “shiin panic --lift”.`];
    if (this.#pending?.said.kind === "panic") return ["danger", `Panic was sent. ${name} has not confirmed it yet.`];
    if (reach === "silent") return ["warning", `${name} is not replying. It may be asleep, or its daemon stopped.`];
    return state?.more ? ["warning", `${name} has ${state.more} more open than this page can list.`] : ["", ""];
  }

  async #say(said: DeviceSays): Promise<void> {
    const pending = { said, sequence: Infinity };
    [this.#pending, this.#unsent.until] = [pending, 0];
    try {
      await this.machine.say(said, (sequence) => Object.assign(pending, { sequence }));
    } catch (error) {
      const text = `${said.kind === "panic" ? "Panic" : "That"} was not sent. ${(error as Error).message}`;
      [this.#pending, this.#unsent] = [undefined, { text, until: Date.now() + UNSENT_MS }];
    }
    this.machine.keeper.changed();
    if (said.kind === "panic" || this.#unsent.until > 0) scrollTo(0, 0);
  }

  #askToPanic(): void {
    const text =
      "Every action of every agent there is denied, and all grants end. It can be lifted only at that machine.";
    openSheet({
      title: `Stop all agents on ${this.machine.pairing.machine}?`,
      body: [el("p", {}, text)],
      action: "Panic",
      kind: "danger",
      onAction: () => this.#say({ kind: "panic" }),
    });
  }

  #askToUnpair(): void {
    const text =
      "This device forgets its key. If the machine cannot be reached now, also run “shiin remote remove” there.";
    openSheet({
      title: `Unpair ${this.machine.pairing.machine}?`,
      body: [el("p", {}, text)],
      action: "Unpair",
      kind: "danger",
      onAction: () => this.machine.say({ kind: "unpair" }).then(this.forget, this.forget),
    });
  }
}
