// A paired machine as a device knows it: what it last said, and how to answer it. The page only draws this.
import {
  ANSWER_SECONDS,
  type Card,
  type DeviceSays,
  type EndedEntry,
  type FromMachine,
  type OpenEntry,
  REMOTE_ANSWER_SCHEMA,
  REMOTE_ANSWER_TYPE,
  type SignedAnswer,
} from "../../proto/remote.ts";
import { digestOfBytes, toBase64Url, utf8 } from "./bytes.ts";
import { seal, Unsealer } from "./channel.ts";
import { publishSealed, Subscription } from "./ntfy.ts";
import type { Pairing } from "./pairing.ts";

/** How long a machine may take to reply before it is said to be silent. */
const REPLY_MS = 12_000;
/** Every sync costs the machine a message, of which a server allows only so many. */
const SYNC_MS = 20_000;

export type Choice =
  | { resolution: "allow_once" }
  | { resolution: "allow_always"; scope: string; ttl_seconds: number }
  | { resolution: "deny"; reason?: string };

export interface KnownRequest {
  card: Card;
  /** While it is open. `until` is by this device's clock. */
  open?: OpenEntry & { until: number };
  /** Absent when it is open, or when the machine did not say how it ended. */
  ended?: EndedEntry;
  /** An answer that the machine has not replied to yet. */
  sent?: { sequence: number; at: number; resolution: Choice["resolution"] };
  /** Why the last answer did not count. */
  problem?: string;
}

/** offline: the server cannot be reached. silent: it can, but the machine has not replied. */
export type Reach = "connecting" | "connected" | "silent" | "offline";

export interface PairingKeeper {
  save(pairing: Pairing): Promise<void>;
  changed(): void;
}

export class PairedMachine {
  /** By ticket, in the order in which they came. */
  readonly requests = new Map<string, KnownRequest>();
  state: FromMachine | undefined;
  isRemoved = false;
  /** Why the server cannot be reached. */
  fault: string | undefined;
  readonly #subscription: Subscription;
  /** When `state` was sent. */
  #stateAt = 0;
  /** The oldest message that the machine has not replied to. */
  #unheard: { sequence: number; at: number } | undefined;
  #syncedAt = 0;
  #hasReplied = false;
  #sending: Promise<unknown> = Promise.resolve();

  constructor(
    readonly pairing: Pairing,
    readonly keeper: PairingKeeper,
  ) {
    const unsealer = new Unsealer(pairing.toDevice);
    this.#subscription = new Subscription(pairing.relay, pairing.toDevice.topic, {
      since: "2h",
      opened: () => {
        this.fault = undefined;
        this.#hasReplied = false;
        if (!pairing.code) this.#sync();
        keeper.changed();
      },
      received: async (message, age) => {
        const state = (await unsealer.take(message)) as FromMachine | undefined;
        if (state) await this.#take(state, Date.now() - age * 1000);
      },
      dropped: ({ message }) => {
        this.fault = message;
        keeper.changed();
      },
    });
  }

  get reach(): Reach {
    if (this.fault) return "offline";
    if (this.#unheard && Date.now() - this.#unheard.at > REPLY_MS) return "silent";
    return this.#hasReplied ? "connected" : "connecting";
  }

  /** The page is in view again. */
  revive(): void {
    this.#subscription.revive();
    if (!this.fault && !this.pairing.code && Date.now() - this.#syncedAt > SYNC_MS) this.#sync();
  }

  close(): void {
    this.#subscription.close();
  }

  async answer(request: KnownRequest, choice: Choice): Promise<void> {
    const { card, open } = request;
    if (!open) return;
    const { audience, approver_id, signing } = this.pairing;
    const reason = choice.resolution === "deny" ? choice.reason?.trim() || undefined : undefined;
    const sent = { sequence: Infinity, at: Date.now(), resolution: choice.resolution };
    Object.assign(request, { sent, problem: undefined });
    this.keeper.changed();
    try {
      const signed: SignedAnswer = {
        schema: REMOTE_ANSWER_SCHEMA,
        audience,
        approver_id,
        ticket: card.ticket,
        binding: card.binding,
        nonce: open.nonce,
        ...choice,
        reason: reason && (await digestOfBytes(utf8(reason))),
        issued_at: new Date(sent.at).toISOString(),
        expires_at: new Date(sent.at + ANSWER_SECONDS * 1000).toISOString(),
      };
      const answer = JSON.stringify(signed, Object.keys(signed).sort());
      const signature = await signAnswer(signing, answer);
      await this.say({ kind: "answer", answer, signature, reason }, (sequence) => Object.assign(sent, { sequence }));
    } catch (error) {
      Object.assign(request, { sent: undefined, problem: `Not sent. ${(error as Error).message}` });
    }
    this.keeper.changed();
  }

  /** Messages go one at a time, since the machine drops one that a later one has overtaken. */
  say(said: DeviceSays, onNumbered?: (sequence: number) => void): Promise<void> {
    const { pairing } = this;
    const send = async () => {
      const sequence = Math.max(pairing.sequence + 1, Date.now());
      pairing.sequence = sequence;
      onNumbered?.(sequence);
      await this.keeper.save(pairing);
      this.#unheard ??= { sequence, at: Date.now() };
      for (const message of await seal(pairing.toMachine, { ...said, sequence })) {
        await publishSealed(pairing.relay, pairing.toMachine.topic, message);
      }
    };
    const sending = this.#sending.then(send);
    this.#sending = sending.catch(() => {});
    return sending;
  }

  #sync(): void {
    this.#syncedAt = Date.now();
    // If it is not sent, the machine is shown as silent.
    this.say({ kind: "sync" }).catch(() => {});
  }

  async #take(state: FromMachine, sentAt: number): Promise<void> {
    if (state.removed) {
      this.isRemoved = true;
      this.requests.clear();
      this.close();
      return this.keeper.changed();
    }
    for (const card of state.cards) {
      // A daemon that has restarted no longer has the preview.
      const known = this.requests.get(card.ticket);
      if (!known) this.requests.set(card.ticket, { card });
      else if (known.card.preview === undefined && card.preview !== undefined) known.card = card;
    }
    if (state.sequence > (this.state?.sequence ?? 0)) [this.state, this.#stateAt] = [state, sentAt];
    if (state.heard >= (this.#unheard?.sequence ?? Infinity) || this.pairing.code) {
      this.#unheard = undefined;
      this.#hasReplied = true;
    }
    for (const request of this.requests.values()) this.#update(request);
    if (this.pairing.code) {
      this.pairing.code = undefined;
      await this.keeper.save(this.pairing);
    }
    this.keeper.changed();
  }

  #update(request: KnownRequest): void {
    if (!this.state) return;
    const { open, ended, refused, heard } = this.state;
    const isIt = ({ ticket }: { ticket: string }) => ticket === request.card.ticket;
    const entry = open.find(isIt);
    request.open = entry && { ...entry, until: this.#stateAt + entry.seconds * 1000 };
    request.ended = entry ? undefined : (ended.find(isIt) ?? request.ended);
    const { sent } = request;
    if (!sent || (entry && heard < sent.sequence)) return;
    request.sent = undefined;
    const why = refused.find(({ sequence }) => sequence === sent.sequence)?.why;
    if (entry) request.problem = `That answer did not count. ${why ?? "It did not arrive."}`;
  }
}

/** A DSSE signature over the answer's text, which is ASCII. */
export async function signAnswer(key: Pairing["signing"], answer: string): Promise<string> {
  const encoded = `DSSEv1 ${REMOTE_ANSWER_TYPE.length} ${REMOTE_ANSWER_TYPE} ${answer.length} ${answer}`;
  return toBase64Url(new Uint8Array(await crypto.subtle.sign("Ed25519", key, utf8(encoded))));
}
