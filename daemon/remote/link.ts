// The daemon's side of one pairing: an approver that tells the device what is open, and carries out what it says.
import { type SealedChannel, seal, Unsealer } from "../../client/approver/channel.ts";
import type { Channels } from "../../client/approver/pairing.ts";
import { Code, messageOf, ShiinError } from "../../proto/codes.ts";
import type { DeviceSecrets, FromDevice, FromMachine } from "../../proto/remote.ts";
import { validate } from "../../proto/validate.ts";
import type { Approvals } from "../approvals/approvals.ts";
import type { Seat } from "../approvals/queue.ts";
import { attempt } from "../base/disk.ts";
import { printable } from "../base/text.ts";
import { removeDevice, setAway } from "../operator/devices.ts";
import { type Change, Operator } from "../operator/operator.ts";
import { answerThrough } from "../operator/session.ts";
import { startPanic } from "../operator/switches.ts";
import { setLatch } from "../state/panic.ts";
import { type Device, findDevice, nextSequence, takeSequence } from "../store/devices.ts";
import { findHold } from "../store/holds.ts";
import { enrolledRoots } from "../store/trust.ts";
import { authenticAnswer, resolveSigned } from "./answer.ts";
import { Bell } from "./bell.ts";
import { publishSealed, Subscription } from "./ntfy.ts";
import { Offers } from "./offers.ts";
import { paceOf } from "./pace.ts";
import { topicRecipient } from "./recipients.ts";

/** Changes that come together go in one message. */
const GATHER_MS = 100;
const [FIRST_RETRY_MS, LAST_RETRY_MS] = [2000, 300_000];
const MAX_REFUSALS = 5;

export interface LinkOwner {
  approvals: Approvals;
  /** The device changed something that the other links may have to know. */
  refresh(): void;
  onFailure(error: ShiinError): void;
}

export class DeviceLink {
  readonly bell: Bell;
  #device: Device;
  readonly #seat: Seat = {};
  readonly #offers: Offers;
  readonly #subscription: Subscription;
  readonly #closing = new AbortController();
  #heard: number;
  #refused: FromMachine["refused"] = [];
  #faults: { subscribing?: string; publishing?: string } = {};
  /** The device has not been told everything. */
  #isStale = false;
  #isPublishing = false;
  #retryMs = FIRST_RETRY_MS;
  #publication: NodeJS.Timeout | undefined;
  #review: NodeJS.Timeout | undefined;

  constructor(
    device: Device,
    readonly secrets: DeviceSecrets,
    readonly channels: Channels,
    readonly owner: LinkOwner,
  ) {
    const { queue } = owner.approvals;
    this.#device = device;
    this.#heard = Math.max(0, ...Object.values(device.heard));
    this.#offers = new Offers(queue);
    this.bell = new Bell(() => (this.#isClosed ? undefined : topicRecipient(secrets, channels.alerts, secrets.page)));
    this.update(device);
    queue.attach(
      (update) => {
        if (this.#offers.update(this.#device, update)) this.tell();
        this.#reviewIn(0);
      },
      this.#closing.signal,
      this.#seat,
    );
    this.#subscription = this.#subscribe(channels.toMachine);
  }

  get device(): Device {
    return this.#device;
  }

  /** Why the device cannot be reached. */
  get fault(): string | undefined {
    return this.#faults.subscribing ?? this.#faults.publishing ?? this.bell.fault;
  }

  get #isClosed(): boolean {
    return this.#closing.signal.aborted;
  }

  /** Takes the device as the database now has it. */
  update(device: Device): void {
    if (device.away !== this.#device.away) this.tell();
    this.#device = device;
    Object.assign(this.#seat, { project: device.project ?? undefined, device: { away: device.away } });
    this.#reviewIn(0);
  }

  /** Sends the device the state, soon. */
  tell(): void {
    this.#isStale = true;
    if (!this.#isPublishing && !this.#publication) this.#publishIn(GATHER_MS);
  }

  close(): void {
    this.#closing.abort();
    this.#subscription.close();
    clearTimeout(this.#publication);
    clearTimeout(this.#review);
  }

  #subscribe(channel: SealedChannel): Subscription {
    const unsealer = new Unsealer(channel, 1);
    return new Subscription(this.secrets, channel.topic, {
      // An answer or a panic may have been sent while the daemon was down. Sequence numbers drop the rest.
      since: "all",
      pace: () => paceOf(this.secrets.server).request(),
      opened: () => {
        this.#faults.subscribing = undefined;
        // A server that has restarted may have lost its cache.
        const hasCards = attempt(() => this.#offers.markLost(this.#device));
        if (!hasCards && !this.#isStale) return;
        this.#isStale = true;
        if (!this.#isPublishing) this.#publishIn(GATHER_MS);
      },
      received: async (message) => {
        const value = await unsealer.take(message);
        if (value !== undefined) await this.#receive(value).catch((error) => this.#report(error));
      },
      dropped: ({ message }) => {
        this.#faults.subscribing = message;
      },
    });
  }

  async #receive(value: unknown): Promise<void> {
    const message = validate<FromDevice>("remote-message", value);
    const { kind, sequence } = message;
    const { gate } = this.owner.approvals;
    let isNew: boolean;
    try {
      await gate.store().waitUntilUnlocked();
      isNew = takeSequence(gate.store(), this.#device.id, kind, sequence);
    } catch (error) {
      // A panic needs no database.
      if (kind === "panic" && sequence > this.#heard) setLatch(gate.home);
      throw error;
    }
    if (!isNew) return;
    try {
      await this.#carryOut(message);
    } catch (thrown) {
      const { code, message: why } = ShiinError.from(thrown);
      this.#refused = [...this.#refused, { sequence, why: printable(why, 200) }].slice(-MAX_REFUSALS);
      if (code !== Code.noSuchApproval) this.#report(thrown);
    }
    this.#heard = Math.max(this.#heard, sequence);
    this.owner.refresh();
    this.tell();
  }

  async #carryOut(message: FromDevice): Promise<unknown> {
    const { approvals } = this.owner;
    switch (message.kind) {
      case "answer": {
        const { answer, signature, reason } = message;
        const proof = { answer, signature, public_key: this.secrets.public_key };
        const signed = authenticAnswer(proof, this.channels.audience);
        const change = resolveSigned(signed, proof, { reason, isAwaited: approvals.queue.isAwaited(signed.ticket) });
        return answerThrough(approvals, signed.ticket, () => this.#make(change));
      }
      case "sync":
        this.#offers.markLost(this.#device);
        return this.#offers.offerDue(this.#device, true);
      case "away":
        return this.#make(setAway([this.#device], message.away));
      case "unpair":
        return this.#make(removeDevice(this.#device));
      case "panic": {
        setLatch(approvals.gate.home);
        const project = this.#device.project ?? enrolledRoots(approvals.gate.store())[0];
        return project && this.#make(startPanic(project));
      }
    }
  }

  async #make<Result>(change: Change<Result>): Promise<Result> {
    const operator = new Operator(this.owner.approvals.gate.recorder(), `device:${this.#device.name}`);
    const { result, unrecorded } = await operator.make(change);
    if (unrecorded) this.owner.onFailure(unrecorded);
    return result;
  }

  #reviewIn(ms: number): void {
    clearTimeout(this.#review);
    if (ms === Infinity || this.#isClosed) return;
    this.#review = setTimeout(() => this.#offerDue().catch((error) => this.#report(error)), ms).unref();
  }

  async #offerDue(): Promise<void> {
    const { gate } = this.owner.approvals;
    await gate.store().waitUntilUnlocked();
    if (this.#isClosed) return;
    const { offered, nextMs } = this.#offers.offerDue(this.#device, false);
    for (const { ticket, project, agent } of offered) {
      const isCurrent = () => !this.#isClosed && findHold(gate.store(), ticket)?.state === "open";
      this.bell.ring({ event: "hold", project, agent, isCurrent });
      this.tell();
    }
    this.#reviewIn(nextMs);
  }

  #publishIn(ms: number): void {
    clearTimeout(this.#publication);
    if (this.#isClosed) return;
    this.#publication = setTimeout(() => this.publish().catch(() => {}), ms).unref();
  }

  /** Sends the state now. If that fails it rejects, and tries again later. */
  async publish(): Promise<void> {
    clearTimeout(this.#publication);
    [this.#publication, this.#isPublishing] = [undefined, true];
    try {
      await paceOf(this.secrets.server).message();
      await this.#sendState();
      [this.#faults.publishing, this.#retryMs] = [undefined, FIRST_RETRY_MS];
      this.#subscription.revive();
      if (this.#isStale) this.#publishIn(GATHER_MS);
    } catch (error) {
      [this.#faults.publishing, this.#isStale] = [messageOf(error), true];
      this.#publishIn(this.#retryMs);
      this.#retryMs = Math.min(this.#retryMs * 2, LAST_RETRY_MS);
      throw error;
    } finally {
      this.#isPublishing = false;
    }
  }

  async #sendState(): Promise<void> {
    if (this.#isClosed) return;
    const store = this.owner.approvals.gate.store();
    await store.waitUntilUnlocked();
    const [device, sequence] = [findDevice(store, this.#device.id), nextSequence(store, this.#device.id)];
    if (!device || sequence === undefined) return this.owner.refresh();
    const { isWhole, ...state } = this.#offers.stateFor(device);
    this.#isStale = !isWhole;
    this.#offers.markDelivered(state.cards);
    try {
      const whole: FromMachine = { ...state, sequence, heard: this.#heard, refused: this.#refused };
      for (const [index, message] of (await seal(this.channels.toDevice, whole)).entries()) {
        if (index > 0) await paceOf(this.secrets.server).message();
        await publishSealed(this.secrets, this.channels.toDevice.topic, message);
      }
    } catch (error) {
      if (!this.#isClosed) this.#offers.markLost(device);
      throw error;
    }
  }

  #report(thrown: unknown): void {
    if (!this.#isClosed) this.owner.onFailure(ShiinError.from(thrown));
  }
}
