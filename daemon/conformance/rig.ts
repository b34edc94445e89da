// What one case runs in: a scratch project, a real daemon, and a socket between that and the adapter.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { createServer as createWebServer } from "node:http";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { pino } from "pino";
import { Code, ShiinError } from "../../proto/codes.ts";
import { Approvals } from "../approvals/approvals.ts";
import { errnoOf, replaceFile } from "../base/files.ts";
import { Gate } from "../gate/gate.ts";
import { Authenticator, newCredential } from "../operator/authenticator.ts";
import { type OperatorSession, openSession } from "../operator/session.ts";
import { RpcServer } from "../rpc/server.ts";
import { projectOf } from "../workspace/workspace.ts";

export type RigToolCall =
  | { tool: "run"; command: string }
  | { tool: "read" | "delete"; path: string }
  | { tool: "write"; path: string; content: string }
  | { tool: "fetch"; url: string };

/** What the adapter gets in place of one of the daemon's lines: other text, nothing, or with null a hang-up. */
export type LineFault = (line: string) => string | null;

/** Thrown when a case does not apply to this adapter. */
export class SkippedCase extends Error {}

/** A driver exits with this when its host has no such tool. */
const UNSUPPORTED = 77;
const PATIENCE_MS = 20_000;

export class Rig {
  // Not the system's choice of folder: on macOS that makes socket paths too long.
  readonly #dir = realpathSync(mkdtempSync("/tmp/shiin-conformance-"));
  readonly workspace = join(this.#dir, "project");
  /** The paths that were fetched from the rig's web server. */
  readonly fetched: string[] = [];
  /** Variables for the driver, over the suite's own. */
  readonly env: NodeJS.ProcessEnv = {
    SHIIN_HOME: join(this.#dir, "state"),
    SHIIN_SOCKET: join(this.#dir, "adapter.sock"),
    SHIIN_WORKSPACE: this.workspace,
    AGENT_SESSION: "conformance",
    SHIIN_UNATTENDED: undefined,
    CI: undefined,
  };
  fault: LineFault | undefined;
  /** All that the driver printed in its last attempt. */
  output = "";

  readonly #driver: string[];
  readonly #policyFile = join(this.#dir, "policy.toml");
  readonly #gate = new Gate({ HOME: this.#dir, SHIIN_HOME: this.env.SHIIN_HOME }, { policyFile: this.#policyFile });
  readonly #credential = newCredential();
  readonly #approvals = new Approvals(this.#gate);
  readonly #daemon = new RpcServer(
    this.#approvals,
    new Authenticator(this.#credential),
    pino({ enabled: false }),
    () => {},
  );
  readonly #tap = createServer({ allowHalfOpen: true }, (adapter) => this.#relay(adapter));
  readonly #web = createWebServer((request, response) => {
    this.fetched.push(request.url ?? "");
    response.setHeader("connection", "close").end("fetched\n");
  });

  constructor(driver: string[], policy: string, files: Record<string, string>) {
    this.#driver = driver;
    mkdirSync(this.workspace);
    replaceFile(this.#policyFile, policy);
    for (const [name, text] of Object.entries(files)) replaceFile(this.path(name), text);
  }

  async start(): Promise<void> {
    const listening = [
      this.#daemon.listener.listen(join(this.#dir, "daemon.sock")),
      this.#tap.listen(this.env.SHIIN_SOCKET),
      this.#web.listen(0, "127.0.0.1"),
    ];
    await Promise.all(listening.map((server) => once(server, "listening")));
  }

  get origin(): string {
    return `http://127.0.0.1:${(this.#web.address() as AddressInfo).port}`;
  }

  path(name: string): string {
    return join(this.workspace, name);
  }

  has(name: string): boolean {
    return existsSync(this.path(name));
  }

  auditLog(): string {
    const { log } = projectOf(this.#gate.home, this.workspace);
    return existsSync(log) ? readFileSync(log, "utf8") : "";
  }

  operator(): Promise<OperatorSession> {
    return openSession(this.#daemon, this.#credential, new AbortController().signal);
  }

  /** Has the driver attempt a call, and resolves with all that it printed. */
  async attempt(call: RigToolCall): Promise<string> {
    const [program = "", ...args] = this.#driver;
    const driver = spawn(program, args, { env: { ...process.env, ...this.env }, detached: true });
    driver.stdin.on("error", () => {}).end(`${JSON.stringify(call)}\n`);
    this.output = "";
    for (const stream of [driver.stdout, driver.stderr]) stream.on("data", (text) => (this.output += text));
    try {
      const [status] = await once(driver, "close", { signal: AbortSignal.timeout(PATIENCE_MS) });
      if (status === UNSUPPORTED) throw new SkippedCase(`the driver has no \`${call.tool}\` tool`);
      return this.output;
    } catch (error) {
      if (error instanceof SkippedCase) throw error;
      if (driver.pid === undefined) {
        throw new ShiinError(Code.invalidInput, `The driver ${program} could not be started (${errnoOf(error)}).`);
      }
      process.kill(-driver.pid, "SIGKILL");
      throw new Error(`the driver had not finished after ${PATIENCE_MS / 1000} s`);
    }
  }

  async close(): Promise<void> {
    this.#tap.close();
    this.#web.close();
    await this.#daemon.close();
    this.#approvals.close();
    await this.#gate.close();
    rmSync(this.#dir, { recursive: true, force: true });
  }

  #relay(adapter: Socket): void {
    const daemon = connect(join(this.#dir, "daemon.sock"));
    adapter.on("error", () => daemon.destroy()).pipe(daemon);
    createInterface(daemon)
      .on("line", (line) => {
        const sent = this.fault ? this.fault(line) : line;
        if (sent === null) adapter.end();
        else if (sent) adapter.write(`${sent}\n`);
      })
      .on("error", () => adapter.destroy())
      .on("close", () => adapter.end());
  }
}
