// The launcher's methods. Like the shim it has no JSON parser, so each value is hex of words that end in a NUL.
// All three calls of one launch come over one connection.

import { isRecord } from "../../../proto/canonical.ts";
import { Code, ShiinError } from "../../../proto/codes.ts";
import { decodeWords } from "../../confine/bytes.ts";
import type { Confinement, Running } from "../../confine/confinement.ts";
import { encodeWords } from "../../confine/launcher.ts";
import { RUN_WORD } from "../../hosts/shell/rewrite.ts";
import type { Methods, RpcCaller } from "../method.ts";

const running = new WeakMap<RpcCaller, Running>();

export function confinementOf({ gate }: RpcCaller): Confinement {
  if (gate.sandbox) return gate.sandbox.confinement;
  throw new ShiinError(Code.internal, "This daemon confines nothing.");
}

export function wordsIn(params: unknown, name: string): string[] {
  const hex = isRecord(params) ? params[name] : undefined;
  return typeof hex === "string" ? decodeWords(hex) : [];
}

export const launchMethods: Methods = {
  async "shiin.launch"(params, call) {
    const args = wordsIn(params, "args");
    const [token = "", ...words] = args[0] === RUN_WORD ? args.slice(1) : args;
    const variables = wordsIn(params, "env").map((entry) => [
      entry.slice(0, entry.indexOf("=")),
      entry.slice(entry.indexOf("=") + 1),
    ]);
    const request = { words, cwd: wordsIn(params, "cwd")[0] || "/", env: Object.fromEntries(variables), pid: call.pid };
    // The first look at a large workspace can take longer than other work may.
    call.keepAlive();
    const launched = await confinementOf(call).launch(token, request);
    if (launched.running) {
      running.set(call, launched.running);
      if (call.signal.aborted) launched.running.abandon();
      else call.signal.addEventListener("abort", launched.running.abandon);
    }
    return encodeWords(launched.words);
  },

  async "shiin.launch.start"(params, call) {
    const [[tag = ""], [mounts]] = [wordsIn(params, "tag"), wordsIn(params, "mounts")];
    return encodeWords((await running.get(call)?.start(tag, mounts === "made")) ?? []);
  },

  async "shiin.launch.end"(params, call) {
    const line = await running.get(call)?.end(Number(wordsIn(params, "status")[0]));
    return encodeWords(line === undefined ? [] : ["ended", line]);
  },

  /** Runs the self-test again, unless `retest` is false. */
  async "shiin.confinement"(params, call) {
    call.keepAlive();
    const obstacle = await confinementOf(call).obstacle({ retest: !isRecord(params) || params.retest !== false });
    return { confines: obstacle === undefined, ...obstacle };
  },
};
