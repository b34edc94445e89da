// `shiin approvals`: ties the board to the terminal and the daemon.
import { emitKeypressEvents, type Key } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import type { ApprovalUpdate, ResolveResult, RevokeResult } from "../../../proto/approvals.ts";
import { Code, ShiinError } from "../../../proto/codes.ts";
import { type Here, openHere } from "../here.ts";
import type { RuleOffer } from "./always.ts";
import { Board, type Intent, SETTLE_MS } from "./board.ts";
import { connectAsOperator, type OperatorLine, requireTerminal } from "./operator.ts";

// The alternate screen, with no cursor and no wrapping: nothing that is drawn can scroll anything else away.
const ENTER = "\x1b[?1049h\x1b[?25l\x1b[?7l";
const LEAVE = "\x1b[?7h\x1b[?25h\x1b[?1049l";
const BELL = "\x07";
const RETRY_MS = 1000;

export async function watchApprovals({ here = false }): Promise<void> {
  requireTerminal("approvals");
  const attachment = { workspace: here ? openHere().workspace.root : undefined };
  const screen = new Screen(attachment);
  const operator = await connectAsOperator({
    onNotification: (method, params) => method === "shiin.approve.update" && screen.update(params as ApprovalUpdate),
    onDrop: () => screen.reattach(),
  });
  try {
    await operator.call("shiin.approve.attach", attachment);
    await screen.run(operator);
  } finally {
    operator.close();
  }
}

class Screen {
  readonly #board = new Board(() => ({ columns: process.stdout.columns || 80, rows: process.stdout.rows || 24 }));
  #session: { operator: OperatorLine; end(error?: unknown): void } | undefined;
  #here: Here | undefined;
  /** The rules that are on the screen. */
  #offer: RuleOffer | undefined;
  #asked = 0;
  #isReattaching = false;
  #isDue = false;
  #rings = false;

  constructor(readonly attachment: { workspace: string | undefined }) {}

  async run(operator: OperatorLine): Promise<void> {
    const { stdin, stdout } = process;
    const onKey = (text: string | undefined, key: Key) => this.#press(key, text);
    const restore = () => stdout.write(LEAVE);
    emitKeypressEvents(stdin);
    stdin.setRawMode(true).on("keypress", onKey).resume();
    stdout.on("resize", () => this.#show()).write(ENTER);
    process.once("exit", restore);
    try {
      await new Promise<void>((resolve, reject) => {
        this.#session = { operator, end: (error) => (error ? reject(error) : resolve()) };
        for (const signal of ["SIGTERM", "SIGHUP", "SIGINT"]) process.once(signal, () => resolve());
        stdin.once("end", resolve);
        this.#show();
      });
    } finally {
      this.#session = undefined;
      process.off("exit", restore);
      restore();
      stdin.off("keypress", onKey).setRawMode(false).pause();
    }
  }

  update(update: ApprovalUpdate): void {
    if (this.#board.update(update, performance.now())) this.#rings = true;
    this.#drawNowAndOnceSettled();
  }

  /** The daemon stopped. Keeps trying, unless the one that comes back refuses the credential. */
  async reattach(): Promise<void> {
    if (this.#isReattaching) return;
    this.#isReattaching = true;
    this.#board.clear(performance.now());
    this.#board.notice = "The daemon has stopped. Waiting for it to come back.";
    this.#draw();
    do await sleep(RETRY_MS);
    while (this.#session && !(await this.#attaches(this.#session.operator)));
    this.#board.notice = "";
    this.#isReattaching = false;
    this.#draw();
  }

  async #attaches(operator: OperatorLine): Promise<boolean> {
    try {
      await operator.call("shiin.approve.attach", this.attachment);
      return true;
    } catch (error) {
      this.#endIfRefused(error);
      return false;
    }
  }

  #endIfRefused(error: unknown): void {
    if (ShiinError.from(error).code === Code.wrongCredential) this.#session?.end(error);
  }

  #press({ name = "", ctrl, meta, shift }: Key, text = ""): void {
    const key = ctrl || (meta && name !== "escape") || shift ? "" : name;
    const meant = ctrl && ["c", "d"].includes(name) ? "quit" : this.#board.press(key, performance.now(), text);
    if (meant === "quit") this.#session?.end();
    else if (meant) void this.#carryOut(meant);
    this.#drawNowAndOnceSettled();
  }

  async #carryOut(intent: Exclude<Intent, "quit">): Promise<void> {
    try {
      if ("propose" in intent) await this.#propose(intent.propose);
      else if ("save" in intent) await this.#save();
      else await this.#send("id" in intent ? "shiin.revoke" : "shiin.approve.resolve", intent);
    } catch (error) {
      this.#endIfRefused(error);
      this.#board.failed(ShiinError.from(error).message);
    }
    this.#drawNowAndOnceSettled();
  }

  async #send(method: string, params: object): Promise<void> {
    const result = await this.#session?.operator.call<ResolveResult | RevokeResult>(method, params);
    if (result?.unrecorded)
      this.#board.notice = "That stands, but the audit log could not take it. Run `shiin doctor`.";
  }

  async #propose(ticket: string): Promise<void> {
    const turn = ++this.#asked;
    this.#here ??= openHere();
    const offer = await (await import("./always.ts")).offerRules(this.#here, ticket);
    if (turn !== this.#asked) return;
    this.#offer = offer;
    this.#board.showRules(ticket, offer.lines, offer.save !== undefined, performance.now());
  }

  /** The daemon notices that the request has been withdrawn, and decides the waiting action again. */
  async #save(): Promise<void> {
    this.#board.notice = (await this.#offer?.save?.()) ?? "";
  }

  /** Restarts the time that a request must be on screen before a key answers it. */
  #show(): void {
    this.#board.reveal(performance.now());
    this.#drawNowAndOnceSettled();
  }

  #drawNowAndOnceSettled(): void {
    this.#draw();
    setTimeout(() => this.#draw(), SETTLE_MS + 5).unref();
  }

  /** Draws once for all the changes that arrive together. */
  #draw(): void {
    if (this.#isDue) return;
    this.#isDue = true;
    setImmediate(() => {
      this.#isDue = false;
      if (!this.#session) return;
      const rows = this.#board.lines(performance.now()).map((line, row) => `\x1b[${row + 1};1H\x1b[2K${line}`);
      process.stdout.write(`${rows.join("")}${this.#rings ? BELL : ""}`);
      this.#rings = false;
    });
  }
}
