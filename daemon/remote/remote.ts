// Notifications and paired devices, in the daemon. It watches outcomes and never delays one, and with nothing
// configured or paired it makes no connection and sets no timer.
import { channelsOf } from "../../client/approver/pairing.ts";
import { Code, ShiinError } from "../../proto/codes.ts";
import type { Unreached } from "../../proto/remote.ts";
import type { Approvals } from "../approvals/approvals.ts";
import { requestEvent } from "../audit/events.ts";
import { lastValidConfig } from "../base/config.ts";
import { attempt } from "../base/disk.ts";
import { Recent } from "../base/recent.ts";
import type { Held, Outcome } from "../gate/outcome.ts";
import type { Proposal } from "../gate/proposal.ts";
import { REHEARSAL } from "../gate/team-news.ts";
import { FREE_GUESSES } from "../operator/passphrase.ts";
import { summarize } from "../reports/events.ts";
import { isLatched } from "../state/panic.ts";
import { allDevices, readDeviceSecrets } from "../store/devices.ts";
import { findHold } from "../store/holds.ts";
import { readPassphrase } from "../store/passphrase.ts";
import { findWorkspace } from "../workspace/workspace.ts";
import { Bell } from "./bell.ts";
import { DeviceLink } from "./link.ts";
import type { Notice } from "./notice.ts";
import { configuredRecipients } from "./recipients.ts";

/** Faults of Shiin's own policy, settings, log, keys, database or team. They deny every action until a person mends them. */
const LASTING = /^SHIIN-(POL|CFG|AUD|EVD|STO|HSP|TEA)-/;
const REPEAT_MS = 30 * 60_000;

export class Remote {
  readonly #links = new Map<string, DeviceLink>();
  readonly #bells = new Map<string, Bell>();
  /** When each hold or fault was announced, by `performance.now()`. */
  readonly #announced = new Recent<number>(512);
  #isPanicked: boolean;
  #refreshing: Promise<void> = Promise.resolve();
  #isClosed = false;

  constructor(
    readonly approvals: Approvals,
    readonly onFailure: (error: ShiinError) => void,
  ) {
    this.#isPanicked = attempt(() => isLatched(approvals.gate.home)) ?? false;
    approvals.observe = (proposal, outcome) => {
      if (outcome.kind === "hold" || outcome.kind === "deny") attempt(() => this.#observe(proposal, outcome));
    };
    // From now on, settings that turn invalid can still be reported to where the valid ones said.
    lastValidConfig(approvals.gate.home);
  }

  /** Reads the devices and the panic latch again, which commands change without the daemon. Never rejects. */
  refresh(): Promise<void> {
    const read = () => this.#read().catch((thrown) => this.onFailure(ShiinError.from(thrown)));
    this.#refreshing = this.#refreshing.then(read);
    return this.#refreshing;
  }

  linkTo(device: string): DeviceLink | undefined {
    return this.#links.get(device);
  }

  unreached(): Unreached[] {
    const configured = this.#recipients();
    const bells = [...this.#bells].flatMap(([name, { fault }]) => (configured.has(name) ? { name, fault } : []));
    const links = [...this.#links.values()].map(({ device, fault }) => ({ name: device.name, fault }));
    return [...bells, ...links].flatMap(({ name, fault }) => (fault ? { name, fault } : []));
  }

  /** Says so once wrong passphrases have begun to delay further ones. */
  noteWrongCredential(): void {
    const failures = attempt(() => readPassphrase(this.approvals.gate.store()))?.failures ?? 0;
    if (failures >= FREE_GUESSES && this.#isNews("guessing")) this.#announce({ event: "guessing" });
  }

  close(): void {
    this.#isClosed = true;
    for (const link of this.#links.values()) link.close();
  }

  async #read(): Promise<void> {
    if (this.#isClosed) return;
    const { gate, queue } = this.approvals;
    const isPanicked = isLatched(gate.home);
    if (isPanicked !== this.#isPanicked) for (const link of this.#links.values()) link.tell();
    if (isPanicked && !this.#isPanicked) this.#announce({ event: "panic" });
    this.#isPanicked = isPanicked;

    const devices = allDevices(gate.store());
    for (const [id, link] of this.#links) {
      if (devices.some((device) => device.id === id)) continue;
      link.close();
      this.#links.delete(id);
    }
    for (const device of devices) {
      this.#links.get(device.id)?.update(device);
      const secrets = this.#links.has(device.id) ? undefined : readDeviceSecrets(gate.store(), device.id);
      const channels = secrets && (await channelsOf(secrets.secret));
      if (secrets && channels && !this.#isClosed)
        this.#links.set(device.id, new DeviceLink(device, secrets, channels, this));
    }
    queue.refresh();
  }

  #observe(proposal: Proposal, outcome: Outcome): void {
    if (REHEARSAL.test(proposal.session)) return;
    const failure = outcome.kind === "deny" ? outcome.failure : undefined;
    const isPanic = outcome.kind === "deny" && !outcome.judged && !failure;
    if (outcome.kind === "hold" || (isPanic && !this.#isPanicked)) void this.refresh();
    if (outcome.kind === "hold") this.#announceHold(proposal, outcome);
    if (!failure || !LASTING.test(failure.code) || failure.code === Code.staleSnapshot) return;
    const project = this.#projectOf(proposal);
    if (!this.#isNews(`${failure.code} ${project}`)) return;
    this.#announce({ event: "lock-out", project, agent: proposal.agent, detail: failure.code });
  }

  /** A device is told of a hold by its link, when it is asked. */
  #announceHold(proposal: Proposal, { decision, judged }: Held): void {
    const ticket = decision.approval?.ticket;
    if (this.#recipients().size === 0 || (ticket && !this.#isNews(ticket))) return;
    this.#ringBells({
      event: "hold",
      project: this.#projectOf(proposal),
      agent: proposal.agent,
      // As the log has it, with no secrets: other users can read a program's arguments.
      detail: summarize(requestEvent(judged.request).payload),
      isCurrent: () => !ticket || (!this.#isClosed && findHold(this.approvals.gate.store(), ticket)?.state === "open"),
    });
  }

  #announce(notice: Notice): void {
    this.#ringBells(notice);
    for (const { device, bell } of this.#links.values()) {
      if (device.project === null || (notice.project ?? device.project) === device.project) bell.ring(notice);
    }
  }

  #ringBells(notice: Notice): void {
    for (const name of this.#recipients().keys()) {
      const bell = this.#bells.get(name) ?? new Bell(() => (this.#isClosed ? undefined : this.#recipients().get(name)));
      this.#bells.set(name, bell);
      bell.ring(notice);
    }
  }

  #recipients() {
    const { home, env } = this.approvals.gate;
    return configuredRecipients(lastValidConfig(home), env);
  }

  #projectOf({ start }: Proposal): string {
    return attempt(() => findWorkspace(this.approvals.gate.store(), start).project.root) ?? start;
  }

  #isNews(key: string): boolean {
    const isNews = performance.now() - (this.#announced.get(key) ?? -Infinity) > REPEAT_MS;
    if (isNews) this.#announced.set(key, performance.now());
    return isNews;
  }
}
