import { randomUUID } from "node:crypto";
import { realpathSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import { ACTION_REQUEST_SCHEMA, type ActionRequest, type Decision, type RequestEffect } from "../proto/action.ts";
import { ZERO_DIGEST } from "../proto/canonical.ts";
import { Code, messageOf, ShiinError } from "../proto/codes.ts";
import type { HushSpecAction, HushSpecResponse } from "../proto/hushspec.ts";
import type { PolicyValidation } from "../proto/policy.ts";
import { type CallOptions, Connection } from "./connection.ts";
import { checkDecision, NotAllowedError } from "./decision.ts";

export interface ClientOptions {
  /** The name that policy knows this agent by. */
  agent: string;
  /** Approvals are bound to it. Default: a new one for this client. */
  session?: string | undefined;
  /** The project's folder. Default: `SHIIN_WORKSPACE`, else the current directory. */
  workspace?: string | undefined;
  /** The application that runs the agent, for the audit log. Default: `shiin-client`. */
  host?: string | undefined;
  /** Default: `SHIIN_SOCKET`, else the socket in the user's Shiin folder. */
  socket?: string | undefined;
  /** No approver can be reached, so pending is a deny. Default: whether `SHIIN_UNATTENDED` or `CI` is set. */
  unattended?: boolean | undefined;
  /** How long the daemon may say nothing about a call. Default 3000. */
  silenceMs?: number | undefined;
}

export interface EvaluateOptions extends CallOptions {
  /** While an approver is attached, wait for the answer to a pending decision. */
  wait?: boolean | undefined;
}

export interface RequestOptions {
  /** Resolves relative paths. Default: the current directory. */
  cwd?: string | undefined;
  /** The agent's name for its tool, for the audit log. */
  tool?: string | undefined;
}

export type FileAccess = "read" | "list" | "write" | "create" | "delete" | "chmod";

/** One agent's session with the daemon. Every failure is thrown, so none can be taken for an allow. */
export class ShiinClient {
  readonly session: string;
  readonly workspace: string;
  readonly #agent: string;
  readonly #host: string;
  readonly #unattended: boolean;
  readonly #connection: Connection;

  constructor(options: ClientOptions) {
    const { env } = process;
    this.session = options.session ?? randomUUID();
    this.workspace = realFolder(options.workspace ?? (env.SHIIN_WORKSPACE || "."));
    this.#agent = options.agent;
    this.#host = options.host ?? "shiin-client";
    this.#unattended = options.unattended ?? Boolean(env.SHIIN_UNATTENDED || env.CI);
    this.#connection = new Connection(options.socket, { silenceMs: options.silenceMs });
  }

  /** A request to run a shell line, or a program with a list of arguments and no shell. */
  command(command: string | readonly string[], options: RequestOptions = {}): ActionRequest {
    const value = typeof command === "string" ? command : command.map(quoted).join(" ");
    return this.request("shell.exec", [{ kind: "command", value, confidence: "exact" }], options);
  }

  /** A request to use a file. The path means what it means to `node:fs`: `~` is not expanded. */
  file(access: FileAccess, path: string, options: RequestOptions = {}): ActionRequest {
    // Not `resolve`, which would remove `..` before the daemon has followed the symlinks ahead of it.
    const value = isAbsolute(path) ? path : `${resolve(options.cwd ?? ".")}/${path}`;
    return this.request(`fs.${access}`, [{ kind: "path", value, confidence: "exact" }], options);
  }

  /** A request to fetch a URL. */
  url(url: string | URL, options: RequestOptions = {}): ActionRequest {
    return this.request("net.fetch", [{ kind: "url", value: String(url), confidence: "exact" }], options);
  }

  /** A request with any effects. The daemon adds those that follow from them. */
  request(actionType: string, effects: RequestEffect[], { cwd = ".", tool }: RequestOptions = {}): ActionRequest {
    return {
      schema: ACTION_REQUEST_SCHEMA,
      id: randomUUID(),
      session: this.session,
      agent: { id: this.#agent, assurance: "asserted" },
      action_type: actionType,
      effects,
      workspace: { root: this.workspace },
      policy_snapshot: ZERO_DIGEST,
      host: { name: this.#host, ...(tool && { tool }), payload: { cwd: resolve(cwd) } },
    };
  }

  /** An allow is for one use, now: it is logged, and spends any approval and task budget. */
  async evaluate(request: ActionRequest, options: EvaluateOptions = {}): Promise<Decision> {
    const variant = this.#unattended ? ".unattended" : options.wait ? ".wait" : "";
    return checkDecision(await this.#connection.call(`shiin.evaluate${variant}`, request, options), request.id);
  }

  /**
   * Runs `action` only on allow, and otherwise throws NotAllowedError, or ShiinError when there was no decision.
   * Each attempt gets a new id, so the same request can be retried once its ticket is approved.
   */
  async guard<T>(request: ActionRequest, action: () => T, options: EvaluateOptions = {}): Promise<Awaited<T>> {
    const decision = await this.evaluate({ ...request, id: randomUUID() }, options);
    if (decision.decision !== "allow") throw new NotAllowedError(decision);
    options.signal?.throwIfAborted();
    return await action();
  }

  /** Decides a native HushSpec action by the whole policy. Act only on `decision`; the receipts are a record. */
  async evaluateHushSpec(action: HushSpecAction, options: EvaluateOptions = {}): Promise<HushSpecResponse> {
    const id = randomUUID();
    const caller = { workspace: this.workspace, agent: this.#agent, session: this.session };
    const params = { id, ...caller, action, unattended: this.#unattended, wait: options.wait };
    const answer = await this.call<Partial<HushSpecResponse> | null>("shiin.hushspec.evaluate", params, options);
    return { decision: checkDecision(answer?.decision, id), receipts: answer?.receipts ?? [] };
  }

  /** Checks a policy's text as `shiin policy validate` does. It changes nothing. */
  validatePolicy(source: string, options?: CallOptions): Promise<PolicyValidation> {
    return this.call("shiin.policy.validate", { source, workspace: this.workspace }, options);
  }

  /** Any method of the local API. Its result is not checked. */
  call<Result = unknown>(method: string, params?: unknown, options?: CallOptions): Promise<Result> {
    return this.#connection.call(method, params, options);
  }

  /** Hangs up. It is not needed for the process to exit. */
  close(): void {
    this.#connection.close();
  }
}

function realFolder(path: string): string {
  try {
    return realpathSync(path);
  } catch (cause) {
    throw new ShiinError(Code.invalidInput, `The workspace cannot be found: ${messageOf(cause)}`, { cause });
  }
}

function quoted(word: string): string {
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
