// What shim.pl does, for machines without Perl and for `shiin hook` when the daemon is required.
// It decides nothing, and whatever goes wrong is a denial.
import { connect } from "node:net";
import { LIMITS } from "../proto/limits.ts";

export interface Forwarding {
  host: string;
  socket: string;
  flags: string[];
  /** Overrides where the host was started. */
  start?: string;
}

/** What the guides' hand-written hooks allow. `setup` always passes its own. */
const DEFAULT_TIMEOUT_SECONDS = 10;

const SILENCE_MS = 3000;
const DOCTOR = "If it happens again, ask the person to run `shiin doctor`.";
const START = "Ask the person to run `shiin daemon start`, or `shiin uninstall --all` to remove Shiin.";
const FORWARDED = /_PROJECT_DIR$|_SESSION_ATTENDED$|^(CI|SHIIN_UNATTENDED)$/;
const HEARTBEAT = '{"jsonrpc":"2.0","method":"shiin.heartbeat"}\n';
const RESULT =
  /^\{"jsonrpc":"2\.0","id":1,"result":\{"exit":([02]),"stdout":"([0-9a-f]*)","stderr":"([0-9a-f]*)"\}\}\n/;

export interface Reply {
  exit: number;
  stdout: string;
  stderr: string;
}

/** The denial for a call that was never decided. `template` is the host's JSON, with WHY where the reason goes. */
function denial(template: string | undefined, cause: string, remedy: string): Reply {
  const why = `Shiin could not decide this action, so it was blocked. ${cause} ${remedy}`;
  return { exit: 2, stdout: template ? `${template.replaceAll("WHY", why)}\n` : "", stderr: `${why}\n` };
}

/** A hook's process: its payload, its deadline, and its one answer. */
export class HookProcess {
  readonly timeoutSeconds: number;
  readonly #denial: string | undefined;
  readonly #after: boolean;
  #timer: NodeJS.Timeout | undefined;
  #answered = false;

  constructor(flags: string[]) {
    const timeout = flags.map((flag) => /^--timeout=(\d+)$/.exec(flag)?.[1]).find(Boolean);
    this.timeoutSeconds = Number(timeout ?? DEFAULT_TIMEOUT_SECONDS);
    this.#denial = flags.map((flag) => /^--denial=(.+)$/s.exec(flag)?.[1]).find(Boolean);
    this.#after = flags.includes("--after");
    for (const event of ["SIGTERM", "SIGINT", "SIGHUP", "uncaughtException"]) {
      process.on(event, () => this.deny("The hook was interrupted."));
    }
  }

  /** How long there is to answer, with time to spare before the host gives up. */
  get millisecondsLeft(): number {
    return Math.max(1, (this.timeoutSeconds - 2 - process.uptime()) * 1000);
  }

  /** Denies unless the next step ends before the silence, or the host's timeout, runs out. */
  expect(cause: string, remedy = DOCTOR): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.deny(cause, remedy), Math.min(this.millisecondsLeft, SILENCE_MS));
  }

  /** Undefined when the call has been denied instead. */
  async readPayload(): Promise<string | undefined> {
    this.expect("The payload did not arrive in time.");
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size > LIMITS.payloadBytes) {
        this.deny("The payload is over the limit of 16 MiB.", "Do it in smaller steps.");
        return undefined;
      }
      chunks.push(chunk);
    }
    clearTimeout(this.#timer);
    return this.#answered ? undefined : Buffer.concat(chunks).toString();
  }

  deny(cause: string, remedy = DOCTOR): void {
    this.answer(denial(this.#denial, cause, remedy));
  }

  /** Prints the first answer given, and ends the process. After a tool has run there is nothing to say. */
  answer({ exit, stdout, stderr }: Reply): void {
    if (this.#answered) return;
    this.#answered = true;
    if (this.#after) process.exit(0);
    process.stdout.write(stdout, (failed) => process.stderr.write(stderr, () => process.exit(failed ? 2 : exit)));
  }
}

export async function forward({ host, socket, flags, start }: Forwarding): Promise<void> {
  const hook = new HookProcess(flags);
  const payload = await hook.readPayload();
  if (payload === undefined) return;
  if (!socket || Buffer.byteLength(socket) > LIMITS.socketPathBytes) {
    return hook.deny("The path of the socket is missing or too long.");
  }
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => FORWARDED.test(name)));
  const params = { host, timeout: hook.timeoutSeconds, flags, dir: process.cwd(), start, env, payload };
  const request = `${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "shiin.hook", params })}\n`;
  const expectReply = () => hook.expect("The daemon did not answer in time.", START);

  expectReply();
  let loss = "The daemon is not running.";
  let reply = "";
  const daemon = connect({ path: socket }, () => {
    loss = "The daemon hung up.";
    daemon.write(request, expectReply);
  });
  daemon.on("error", () => hook.deny(loss, START)).on("close", () => hook.deny(loss, START));
  daemon.setEncoding("latin1").on("data", (chunk) => {
    // Only a whole heartbeat buys more time, so a reply that drips in does not.
    for (reply += chunk; reply.startsWith(HEARTBEAT); reply = reply.slice(HEARTBEAT.length)) expectReply();
    if (!reply.includes("\n") && reply.length <= 2 ** 20) return;
    const [, exit, stdout = "", stderr = ""] = RESULT.exec(reply) ?? [];
    if (!exit) return hook.deny("The reply of the daemon made no sense.");
    const decode = (hex: string) => Buffer.from(hex, "hex").toString();
    hook.answer({ exit: Number(exit), stdout: decode(stdout), stderr: decode(stderr) });
  });
}
