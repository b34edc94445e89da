// The shim's method. The shim has no JSON parser, so it matches the reply as text: the result's keys keep this order,
// and its output is in hex.
import { isRecord } from "../../../proto/canonical.ts";
import { Confiner } from "../../entrances/confiner.ts";
import { serveHook } from "../../entrances/hook.ts";
import { rememberingMcpCalls } from "../../entrances/hooked-calls.ts";
import type { Gate } from "../../gate/gate.ts";
import { optionalText, recordAt, text, texts } from "../../hosts/fields.ts";
import { hostNamed } from "../../hosts/registry.ts";
import type { Methods } from "../method.ts";

const hex = (output: string) => Buffer.from(output).toString("hex");

const confiners = new WeakMap<Gate, Confiner>();

function confinerOf(gate: Gate): Confiner | undefined {
  if (gate.sandbox && !confiners.has(gate)) confiners.set(gate, new Confiner(gate.home, gate.sandbox.confinement));
  return confiners.get(gate);
}

export const hookMethods: Methods = {
  async "shiin.hook"(params, { access, pid, gate }) {
    const given = isRecord(params) ? params : {};
    const flags = texts(given, "flags");
    const env = recordAt(given, "env");
    const hook = {
      host: hostNamed(text(given, "host")),
      payload: optionalText(given, "payload") ?? "",
      dir: optionalText(given, "dir") ?? "",
      start: optionalText(given, "start"),
      env: Object.fromEntries(Object.keys(env).map((name) => [name, optionalText(env, name)])),
      pid,
      timeoutSeconds: Number(given.timeout) || 0,
      ambient: flags.includes("--ambient"),
      explicitAllow: flags.includes("--allow"),
      paired: flags.includes("--paired"),
      managed: flags.includes("--managed"),
      tickets: true,
      confiner: confinerOf(gate),
      asks: flags.includes("--ask"),
      confines: flags.includes("--confine"),
    };
    const { exit, stdout, stderr } = await serveHook(hook, rememberingMcpCalls(access, gate));
    return { exit, stdout: hex(stdout), stderr: hex(stderr) };
  },
};
