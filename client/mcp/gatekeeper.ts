// Asks the daemon about each call that the proxy relays.
import { randomUUID } from "node:crypto";
import { digestOf, isRecord } from "../../proto/canonical.ts";
import { Code, ShiinError } from "../../proto/codes.ts";
import type { McpCaller, McpRequest, Proxied, ToolDefinition } from "../../proto/mcp.ts";
import { Connection } from "../connection.ts";
import { checkEnforcement, refusalText } from "../decision.ts";
import type { ProxyOptions } from "./options.ts";
import { log } from "./upstream.ts";

const UNREACHABLE =
  "Denied: the Shiin daemon is not running or not answering. Stop, and ask the person to run `shiin daemon start`.";
const FAILED = "Denied: Shiin could not decide this call. Stop, and ask the person to run `shiin doctor`.";

export interface GateQuestion extends Proxied {
  call: McpRequest["call"];
  /** The server's own state, in a further round of a call. */
  requestState: unknown;
}

export interface AllowedCall {
  /** The daemon's id for the call. */
  id: string;
  /** A person allowed it, rather than policy alone. */
  isApproved: boolean;
}

export type GateAnswer = ({ allowed: true } & AllowedCall) | { allowed: false; text: string };

export class Gatekeeper {
  readonly #connection = new Connection();
  readonly #caller: McpCaller;
  readonly #context: Pick<McpRequest, "session" | "mode" | "cwd" | "wait_ms" | "ambient">;
  /** The approvals of calls that the server answered with a question, by call and the server's state. */
  readonly #rounds = new Map<string, string>();
  #reported: Promise<unknown> = Promise.resolve();
  #told: Promise<unknown> = Promise.resolve();

  constructor({ name, workspace, ambient, agent, session = randomUUID(), waitMs, server }: ProxyOptions) {
    const mode = process.env.SHIIN_UNATTENDED || process.env.CI ? "unattended" : "attended";
    this.#caller = { server: name, workspace, agent };
    this.#context = { session, mode, cwd: Array.isArray(server) ? process.cwd() : workspace, wait_ms: waitMs };
    if (ambient) this.#context.ambient = true;
  }

  /** Never throws: a failure is a refusal. `stopWaiting` ends a wait for an approver, and nothing else. */
  async decide({ requestState, ...question }: GateQuestion, stopWaiting: AbortSignal): Promise<GateAnswer> {
    const id = randomUUID();
    const cancel = () => this.#cancel(id);
    stopWaiting.addEventListener("abort", cancel);
    try {
      const continues = this.#takeRound(question.call, requestState);
      const request: McpRequest = { id, ...this.#caller, ...this.#context, ...question, continues };
      if (stopWaiting.aborted) request.wait_ms = 0;
      const answer = await this.#connection.call("shiin.mcp.evaluate", request);
      const { decision, monitored, notice } = checkEnforcement(answer, id);
      if (notice) log(notice);
      if (decision.decision !== "allow" && !monitored) return { allowed: false, text: refusalText(decision) };
      return { allowed: true, id, isApproved: decision.reason === "allow.grant" };
    } catch (thrown) {
      const error = ShiinError.from(thrown);
      log(error.describe());
      return {
        allowed: false,
        text: error.code === Code.timedOut || error.code === Code.daemonUnavailable ? UNREACHABLE : FAILED,
      };
    } finally {
      stopWaiting.removeEventListener("abort", cancel);
    }
  }

  /**
   * A call has ended. If it was approved and its result asks for input, the one retry that supplies it needs no second
   * approval. Otherwise the daemon is told to drop the grant that it reserved for that retry.
   */
  finish({ id, isApproved }: AllowedCall, call: McpRequest["call"] | undefined, result?: unknown): void {
    if (call && "tool" in call) this.#tell("shiin.finish", { id, workspace: this.#caller.workspace });
    if (!isApproved) return;
    if (!isRecord(result) || result.resultType !== "input_required") this.#cancel(id);
    else this.#rounds.set(digestOf([call, result.requestState]), id);
  }

  /** Has the daemon pin the definitions. If that fails, each call still carries its own. */
  report(tools: ToolDefinition[], folders: string[] | undefined): void {
    this.#reported = this.#connection
      .call<{ changed: string[] }>("shiin.mcp.observe", { ...this.#caller, tools, folders })
      .then(({ changed }) => {
        if (changed.length > 0) log(`Changed, so held until \`shiin mcp accept\`: ${changed.join(", ")}`);
      })
      .catch((error) => log(ShiinError.from(error).describe()));
  }

  async close(): Promise<void> {
    for (const approval of this.#rounds.values()) this.#cancel(approval);
    await Promise.all([this.#reported, this.#told]);
    this.#connection.close();
  }

  /** Ends a call's wait for an approver, and its right to a further round. */
  #cancel(id: string): void {
    this.#tell("shiin.mcp.cancel", { id });
  }

  /** For a call whose answer does not matter. */
  #tell(method: string, params: object): void {
    const sent = this.#connection.call(method, params).catch(() => {});
    this.#told = this.#told.then(() => sent);
  }

  #takeRound(call: McpRequest["call"], requestState: unknown): string | undefined {
    if (this.#rounds.size === 0) return undefined;
    const key = digestOf([call, requestState]);
    const approval = this.#rounds.get(key);
    this.#rounds.delete(key);
    return approval;
  }
}
