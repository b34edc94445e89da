// The network addresses that a development tool is given: where it would connect, and where it would listen.
// A rule that allows `pip list` or `esbuild` with any arguments must not thereby allow every host.
import type { Call } from "../../program.ts";

/** No preset's rule allows this action type, so it is held. */
const LISTEN = "x-shiin.listen";

/** As in `https://…`, `git+ssh://…` and `name=https://…`. */
const URL_WORD = /^(?:[\w.-]+ ?[=@] ?)?(?:\w+\+)?((?:https?|wss?|ftp):\S+|(?:ssh|git):\/\/\S+)$/i;

const LISTENS = /^--?(?:serve|listen|bind|http|liveserver|inspect(?:-brk|-wait|-port)?)$/;
const NAMES_HOST = /^--?(?:[\w.-]*[-.])?(?:host(?:name)?|addr(?:ess)?|proxy|registry)$/i;
const LOOPBACK = /^(?:localhost|127(?:\.\d{1,3}){3}|\[?::1\]?)(?::\d+)?$/i;
const EVERY_INTERFACE = /^(?:0(?:\.0){0,3}|\[?::0?\]?|\*|true)(?::\d+)?$|^:\d+$/;
const HOST_AND_PORT = /^(?:\S+@)?(?:[\w-]+(?:\.[\w-]+)+\.?(?::\d+)?|[\w-]+:\d+|\[[\da-f:]+\](?::\d+)?)\/?$/i;

/** A word that is a URL is taken for one that the tool fetches. */
export function reportUrl(call: Call, word: string): void {
  const url = URL_WORD.exec(word)?.[1];
  if (url === undefined) return;
  if (/^(ssh|git):/i.test(url)) call.connect(url);
  else call.fetch(url.replace(/^ws/i, "http"), "GET", { confidence: "inferred" });
}

/** Goes by the options' names alone, because a script hands them on to a tool that we cannot see. */
export function reportHostOptions(call: Call): void {
  for (const [at, word] of call.words.entries()) {
    const [name = "", attached] = word.split(/=(.*)/s);
    if (!LISTENS.test(name) && !NAMES_HOST.test(name)) continue;
    const value = attached ?? call.words[at + 1] ?? "";
    // A debugger's address is always attached.
    if (LOOPBACK.test(value) || (attached === undefined && (name.startsWith("--inspect") || call.kindOf(value))))
      continue;
    // Vite and its kin take `--host` with no value for every interface.
    const isBareHost = /^--(\S+\.)?host$/.test(word) && /^(-|$)/.test(value);
    if (isBareHost || EVERY_INTERFACE.test(value)) reportListening(call, isBareHost ? "" : value);
    else if (HOST_AND_PORT.test(value) && LISTENS.test(name)) reportListening(call, value);
    else if (HOST_AND_PORT.test(value)) call.connect(value);
  }
}

/** An empty address, or a port alone, is every interface. Listening on loopback needs no rule. */
export function reportListening(call: Call, address: string): void {
  if (LOOPBACK.test(address)) return;
  const note = "Other machines could connect to it.";
  call.effect({ kind: "address", value: address || "0.0.0.0", confidence: "exact", action_type: LISTEN, note });
}
