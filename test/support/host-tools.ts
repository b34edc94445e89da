// What a host's module makes of one call, with no gate behind it.
import { hostNamed } from "../../daemon/hosts/registry.ts";
import { payloadOf } from "./hosts.ts";

export function read(host, call, { cwd = "/p", ...origin } = {}) {
  return hostNamed(host).protocol.read(payloadOf(host, cwd, call), { pid: 0, dir: cwd, env: {}, ...origin });
}

/** The operations in brief: each one's kind, then what it acts on. */
export function operationsOf(...args) {
  const subjects = ["path", "command", "url", "server", "tool", "cwd", "pattern", "globs", "text"];
  return read(...args).operations.map((operation) => {
    const words = operation.op === "tool" ? [operation.actionType] : subjects.flatMap((key) => operation[key] ?? []);
    return [operation.op, ...words].join(" ");
  });
}
