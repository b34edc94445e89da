// Codex works out its hooks' trust hashes and edits its own config.toml, so Shiin asks it to: `codex app-server`.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { JSONRPCClient } from "json-rpc-2.0";
import { Code, messageOf, ShiinError } from "../../proto/codes.ts";
import { errnoOf } from "../base/files.ts";
import { VERSION } from "../base/install.ts";
import { isOurCommand } from "./command.ts";
import type { Host, Machine } from "./host.ts";

type Ask = <T>(method: string, params: object) => PromiseLike<T>;

interface ListedHook {
  key: string;
  command?: string;
  source: string;
  enabled: boolean;
  currentHash: string;
  trustStatus: string;
}

const DEADLINE_MS = 30_000;

export function hooksAreTrusted(host: Host, machine: Machine): Promise<boolean> {
  return withServer(machine, async (ask) => {
    const hooks = await ourHooks(ask, host, machine);
    return hooks.length > 0 && hooks.every((hook) => hook.enabled && hook.trustStatus === "trusted");
  });
}

/** Trusts Shiin's own user-level hooks, and nobody else's. */
export function trustHooks(host: Host, machine: Machine): Promise<void> {
  return withServer(machine, async (ask) => {
    const hooks = await ourHooks(ask, host, machine);
    if (hooks.length === 0) throw new Error("it does not list Shiin's hook");
    const states = hooks.map((hook) => [hook.key, { trusted_hash: hook.currentHash, enabled: true }]);
    await write(ask, "hooks.state", Object.fromEntries(states));
  });
}

export function writeSetting(machine: Machine, keyPath: string, value: unknown): Promise<void> {
  return withServer(machine, (ask) => write(ask, keyPath, value));
}

async function ourHooks(ask: Ask, host: Host, { root }: Machine): Promise<ListedHook[]> {
  const { data } = await ask<{ data: { hooks: ListedHook[] }[] }>("hooks/list", { cwds: [root] });
  return data
    .flatMap(({ hooks }) => hooks)
    .filter((hook) => hook.source === "user" && isOurCommand(hook.command ?? "", host));
}

async function write(ask: Ask, keyPath: string, value: unknown): Promise<void> {
  await ask("config/batchWrite", { edits: [{ keyPath, value, mergeStrategy: "upsert" }] });
}

async function withServer<T>({ env, root }: Machine, use: (ask: Ask) => Promise<T>): Promise<T> {
  const server = spawn("codex", ["app-server"], { env, cwd: root, stdio: ["pipe", "pipe", "ignore"] });
  const client = new JSONRPCClient((request) => void server.stdin.write(`${JSON.stringify(request)}\n`));
  const fail = (why: string) => client.rejectAllPendingRequests(why);
  server.on("error", (error) => fail(errnoOf(error) === "ENOENT" ? "`codex` is not on PATH" : error.message));
  server.on("close", () => fail("`codex app-server` stopped"));
  server.stdin.on("error", () => {});
  createInterface({ input: server.stdout }).on("line", (line) => {
    try {
      client.receive(JSON.parse(line));
    } catch {
      fail("`codex app-server` did not answer in JSON");
    }
  });
  const ask: Ask = (method, params) => client.timeout(DEADLINE_MS).request(method, params);
  try {
    await ask("initialize", { clientInfo: { name: "shiin", version: VERSION } });
    return await use(ask);
  } catch (cause) {
    throw new ShiinError(Code.hostSettings, `Codex could not be asked: ${messageOf(cause)}.`, {
      remedy: "Put `codex` on PATH and run `shiin setup --host codex` again.",
      cause,
    });
  } finally {
    server.stdin.end();
    server.kill();
  }
}
