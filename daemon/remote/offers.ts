// Which of the open requests one device is asked, and the state that it is sent.
import { randomBytes } from "node:crypto";
import { basename } from "node:path";
import type { ApprovalUpdate, PendingRequest } from "../../proto/approvals.ts";
import { MAX_GRANT_SECONDS } from "../../proto/approvals.ts";
import type { Card, EndedEntry, FromMachine, OpenEntry } from "../../proto/remote.ts";
import type { ApprovalQueue } from "../approvals/queue.ts";
import { lastValidConfig } from "../base/config.ts";
import { printable } from "../base/text.ts";
import { isLatched } from "../state/panic.ts";
import { secondsAfter } from "../state/transitions.ts";
import { type Device, offersTo, pruneOffers, saveOffer } from "../store/devices.ts";
import { findHold, type Hold } from "../store/holds.ts";
import { CARD_BYTES, fittedCard } from "./card.ts";

const MAX_LISTED = 20;
const MAX_ENDED = 10;
const ANSWERS = ["allow_once", "allow_always", "deny"];

export class Offers {
  /** Oldest first. `since` is by `performance.now()`. */
  readonly #open = new Map<string, { request: PendingRequest; since: number }>();
  /** The tickets whose cards the server has taken. */
  readonly #delivered = new Set<string>();

  constructor(readonly queue: ApprovalQueue) {}

  /** Whether the device has been offered that request, and so must be told. */
  update({ id }: Device, { ticket, request }: ApprovalUpdate): boolean {
    if (request) this.#open.set(ticket, { request, since: this.#open.get(ticket)?.since ?? performance.now() });
    else this.#open.delete(ticket);
    this.#delivered.delete(ticket);
    return offersTo(this.queue.store(), id).has(ticket);
  }

  /**
   * Offers the requests that are due, or with `all` every one, and gives their holds. A terminal gets the first
   * minute, so that what is answered there costs no message. `nextMs` is when another will be due.
   */
  offerDue(device: Device, all: boolean): { offered: Hold[]; nextMs: number } {
    const store = this.queue.store();
    const offers = offersTo(store, device.id);
    const delay = lastValidConfig(store.home).remote.away_after_seconds * 1000;
    const offered: Hold[] = [];
    let nextMs = Infinity;
    for (const [ticket, { since }] of this.#open) {
      // A spent nonce of a request that is open again: the answer could not be recorded.
      const hold = offers.get(ticket) ? undefined : findHold(store, ticket);
      if (hold?.state !== "open") continue;
      const hasTerminal = this.queue.attendanceOf(() => hold.project).terminal;
      const left = all || device.away || !hasTerminal ? 0 : since + delay - performance.now();
      if (left > 0) {
        nextMs = Math.min(nextMs, left);
        continue;
      }
      saveOffer(store, device.id, ticket, randomBytes(16).toString("hex"));
      offered.push(hold);
    }
    // A device's grants are found through its offers, so those are kept for as long as a grant can last.
    if (offered.length > 0) pruneOffers(store, secondsAfter(new Date().toISOString(), -MAX_GRANT_SECONDS));
    return { offered, nextMs };
  }

  /** `isWhole`: no card is left for another message. */
  stateFor(device: Device): Omit<FromMachine, "sequence" | "heard" | "refused"> & { isWhole: boolean } {
    const store = this.queue.store();
    const offers = [...offersTo(store, device.id)].flatMap(([ticket, nonce]) => {
      const hold = findHold(store, ticket);
      return hold ? { hold, nonce, request: this.#open.get(ticket)?.request } : [];
    });
    const open = offers
      .flatMap(({ request, ...offer }) => (request ? { request, ...offer } : []))
      .sort((a, b) => a.hold.created_at.localeCompare(b.hold.created_at));
    const listed = open.toSorted((a, b) => Number(a.request.waiting) - Number(b.request.waiting)).slice(-MAX_LISTED);

    const cards: Card[] = [];
    const unsent = open.filter((offer) => listed.includes(offer) && !this.#delivered.has(offer.hold.ticket));
    let room = CARD_BYTES;
    for (const { request, hold } of unsent) {
      const { card, bytes } = fittedCard(request, hold);
      room -= bytes;
      if (room < 0 && cards.length > 0) break;
      cards.push(card);
    }
    const entryOf = ({ request, hold, nonce }: (typeof open)[number]): OpenEntry => {
      const seconds = Math.floor((Date.parse(hold.expires_at) - Date.now()) / 1000);
      return { ticket: hold.ticket, nonce: nonce ?? "", waiting: request.waiting, seconds };
    };
    const endedOf = ({ hold: { ticket, state }, nonce }: (typeof offers)[number]): EndedEntry => {
      return { ticket, state: state === "open" ? "expired" : state, here: nonce === null && ANSWERS.includes(state) };
    };
    const endOf = ({ ended_at, expires_at }: Hold) => ended_at ?? expires_at;
    const ended = offers.filter(({ request }) => !request).sort((a, b) => endOf(a.hold).localeCompare(endOf(b.hold)));
    return {
      device: device.name,
      project: device.project === null ? undefined : printable(basename(device.project), 40),
      away: device.away,
      panic: isLatched(store.home),
      open: listed.map(entryOf),
      more: open.length - listed.length,
      ended: ended.slice(-MAX_ENDED).map(endedOf),
      cards,
      isWhole: cards.length === unsent.length,
    };
  }

  markDelivered(cards: Card[]): void {
    for (const { ticket } of cards) if (this.#open.has(ticket)) this.#delivered.add(ticket);
  }

  /** The device or the server may have lost the cards. Gives whether there are any. */
  markLost({ id }: Device): boolean {
    this.#delivered.clear();
    return [...offersTo(this.queue.store(), id).keys()].some((ticket) => this.#open.has(ticket));
  }
}
