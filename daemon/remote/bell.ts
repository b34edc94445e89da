// Sends notices to one recipient, in the background, and merges those that come in a burst.
import { DeliveryError } from "../../client/approver/ntfy.ts";
import { messageOf } from "../../proto/codes.ts";
import { attempt } from "../base/disk.ts";
import { type Notice, notificationOf } from "./notice.ts";
import type { Recipient } from "./recipients.ts";

const GATHER_MS = 500;
/** The least time between two notifications of the same event. A failed one is tried again as often. */
const QUIET_MS = 15_000;
const MAX_TRIES = 8;
const MAX_NOTICES = 1000;

interface Burst {
  notices: Notice[];
  failures: number;
}

export class Bell {
  /** Why the last notification was not delivered. */
  fault: string | undefined;
  /** An event has one from its first notice until its quiet time passes with no other. */
  readonly #bursts = new Map<Notice["event"], Burst>();

  /** `recipient` is asked each time, since the settings can change. */
  constructor(readonly recipient: () => Recipient | undefined) {}

  ring(notice: Notice): void {
    const burst = this.#bursts.get(notice.event);
    if (burst && burst.notices.length < MAX_NOTICES) burst.notices.push(notice);
    if (burst) return;
    const first = { notices: [notice], failures: 0 };
    this.#bursts.set(notice.event, first);
    setTimeout(() => this.#send(notice.event, first), GATHER_MS).unref();
  }

  async #send(event: Notice["event"], burst: Burst): Promise<void> {
    const [first, ...rest] = burst.notices.splice(0).filter((notice) => attempt(() => notice.isCurrent?.()) !== false);
    if (!first) return void this.#bursts.delete(event);
    try {
      await this.recipient()?.(notificationOf([first, ...rest]));
      [this.fault, burst.failures] = [undefined, 0];
    } catch (error) {
      this.fault = messageOf(error);
      const mayPass = error instanceof DeliveryError && error.isPassing;
      if (mayPass && ++burst.failures < MAX_TRIES) burst.notices.unshift(first, ...rest);
    }
    setTimeout(() => this.#send(event, burst), QUIET_MS).unref();
  }
}
