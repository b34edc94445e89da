// The page once a machine is paired: every machine's open requests, those that have ended, and the machines.
import type { KnownRequest, PairedMachine, Reach } from "../machine.ts";
import { MachineView, REACH_LABELS } from "./controls.ts";
import { announce, el, setChildren, setText } from "./dom.ts";
import { endingOf, RequestView } from "./request.ts";

/** A button counts only after the requests have stood still for this long. */
const SETTLE_MS = 750;
const MAX_EARLIER = 5;

export class RequestBoard {
  readonly element: HTMLElement;
  readonly #banners = el("div", { class: "stack" });
  readonly #open = el("div", { class: "stack" });
  readonly #emptyTitle = el("h2");
  readonly #emptyText = el("p");
  readonly #empty = el("div", { class: "empty" }, this.#emptyTitle, this.#emptyText);
  readonly #endings = el("ul", { class: "card endings" });
  readonly #earlier = el("section", {}, el("h2", { class: "label" }, "Earlier"), this.#endings);
  readonly #list = el("ul", { class: "stack" });
  readonly #machines = new Map<PairedMachine, MachineView>();
  /** In the order in which they came, so that a new one moves no other. */
  readonly #views = new Map<KnownRequest, RequestView>();
  readonly #ended = new Map<KnownRequest, { item: HTMLElement; badge: HTMLElement }>();
  #layout = "";
  #movedAt = 0;

  constructor(
    pairAnother: HTMLElement,
    readonly forget: (machine: PairedMachine) => void,
    readonly redraw: () => void,
  ) {
    this.element = el(
      "div",
      { class: "stack" },
      this.#banners,
      this.#open,
      this.#empty,
      this.#earlier,
      el("section", {}, el("h2", { class: "label" }, "Machines"), this.#list),
      el("details", { class: "card" }, el("summary", {}, "Pair another machine"), pairAnother),
    );
  }

  /** Gives how many requests are open, and the worst that can be said of a connection. */
  draw(machines: PairedMachine[]): { open: number; reach: Reach } {
    const views = machines.map((machine) => this.#viewOf(machine));
    for (const view of views) view.draw();
    setChildren(
      this.#list,
      views.map(({ element }) => element),
    );
    // Machines that share a server lose it together.
    const banners = new Map(views.map(({ banner }) => [banner.textContent, banner]));
    banners.delete("");
    setChildren(this.#banners, [...banners.values()]);
    this.#banners.hidden = this.#banners.childElementCount === 0;

    const known = machines.flatMap((machine) =>
      [...machine.requests.values()].map((request) => ({ machine, request })),
    );
    const open = known.filter(({ request }) => (request.open?.until ?? 0) > Date.now());
    this.#drawOpen(open);
    this.#drawEnded(known.filter((each) => !open.includes(each)).map(({ request }) => request));

    const order = Object.keys(REACH_LABELS) as Reach[];
    const reach = order.find((each) => machines.some((machine) => machine.reach === each)) ?? "connecting";
    const isSure = reach === "connected";
    this.#empty.hidden = open.length > 0;
    this.#empty.classList.toggle("sure", isSure && banners.size === 0);
    setText(this.#emptyTitle, isSure ? "Nothing is waiting" : reach === "connecting" ? "Looking…" : "Nothing to show");
    const doubt = reach === "connecting" ? "Asking for open requests." : "A request may be open that has not arrived.";
    setText(this.#emptyText, isSure ? "When an agent needs you, it appears here." : doubt);
    return { open: open.length, reach };
  }

  #viewOf(machine: PairedMachine): MachineView {
    const view = this.#machines.get(machine) ?? new MachineView(machine, () => this.forget(machine));
    this.#machines.set(machine, view);
    return view;
  }

  #drawOpen(open: { machine: PairedMachine; request: KnownRequest }[]): void {
    for (const [request, view] of this.#views) {
      if (open.some((each) => each.request === request)) continue;
      view.close();
      this.#views.delete(request);
      announce(`${endingOf(request).text}: ${request.card.summary}`);
    }
    for (const { machine, request } of open) {
      if (this.#views.has(request)) continue;
      this.#views.set(request, new RequestView(machine, request));
      announce(`${request.card.agent} in ${request.card.project} needs an answer.`);
    }
    const views = [...this.#views.values()];
    setChildren(
      this.#open,
      views.map(({ element }) => element),
    );
    this.#open.hidden = views.length === 0;
    const layout = [this.#banners.textContent, ...views.map(({ request }) => request.card.ticket)].join();
    if (layout !== this.#layout) {
      [this.#layout, this.#movedAt] = [layout, performance.now()];
      setTimeout(this.redraw, SETTLE_MS + 10);
    }
    for (const view of views) view.draw(performance.now() - this.#movedAt > SETTLE_MS);
  }

  #drawEnded(ended: KnownRequest[]): void {
    for (const request of this.#ended.keys()) if (!ended.includes(request)) this.#ended.delete(request);
    for (const request of ended) {
      const { item, badge } = this.#ended.get(request) ?? endedItem(request);
      const { text, kind } = endingOf(request);
      this.#ended.set(request, { item, badge });
      setText(badge, text);
      badge.className = `badge ${kind}`;
    }
    const newest = [...this.#ended.values()].slice(-MAX_EARLIER).reverse();
    setChildren(
      this.#endings,
      newest.map(({ item }) => item),
    );
    this.#earlier.hidden = newest.length === 0;
  }
}

function endedItem({ card }: KnownRequest): { item: HTMLElement; badge: HTMLElement } {
  const badge = el("span");
  const who = el("span", { class: "aside" }, `${card.agent} in ${card.project}`);
  return { item: el("li", {}, el("div", { class: "row" }, badge, who), el("code", {}, card.summary)), badge };
}
