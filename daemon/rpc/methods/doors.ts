// The methods of the doors' keeper. They speak as the launcher's do, and each call to a door has its own connection.
import { setImmediate } from "node:timers/promises";
import { attempt } from "../../base/disk.ts";
import type { KeeperAnswer } from "../../confine/doors/answers.ts";
import type { Visit } from "../../confine/doors/visit.ts";
import { encodeWords } from "../../confine/launcher.ts";
import type { Methods, RpcCaller } from "../method.ts";
import { confinementOf, wordsIn } from "./launch.ts";

const visits = new WeakMap<RpcCaller, Visit>();
const answers = new WeakMap<RpcCaller, Promise<KeeperAnswer>>();
const UNKNOWN: KeeperAnswer = [
  "refuse",
  "This call is not from a confined command that has such a door, so nothing ran.",
];

export const doorMethods: Methods = {
  /** `pid` is the stand-in's, as the kernel told the keeper. */
  async "shiin.door"(params, call) {
    call.keepAlive();
    const pid = Number(wordsIn(params, "pid")[0]);
    const visit = await confinementOf(call).visit(pid, wordsIn(params, "call"), call.access);
    if (!visit) return encodeWords(UNKNOWN);
    visits.set(call, visit);
    const guess = attempt(() => visit.doors.guess(visit));
    // A guess is sent first, and the keeper then asks for the answer.
    const answering = guess ? setImmediate().then(() => answer(visit, call)) : answer(visit, call);
    answers.set(call, answering);
    return encodeWords(guess ?? (await answering));
  },

  async "shiin.door.answer"(_, call) {
    call.keepAlive();
    return encodeWords((await answers.get(call)) ?? UNKNOWN);
  },

  "shiin.door.exec": aboutProcess((visit, pid) => visit.onExec(pid)),
  "shiin.door.return": aboutProcess((visit, pid) => visit.onReturn(pid)),

  async "shiin.door.end"(_, call) {
    call.keepAlive();
    await visits.get(call)?.end();
    return encodeWords(["ended"]);
  },
};

function aboutProcess(ask: (visit: Visit, pid: number) => Promise<KeeperAnswer>): Methods[string] {
  return async (params, call) => {
    call.keepAlive();
    const visit = visits.get(call);
    const answer = visit && ask(visit, Number(wordsIn(params, "pid")[0])).catch(visit.doors.refusalOf);
    return encodeWords((await answer) ?? UNKNOWN);
  };
}

async function answer(visit: Visit, call: RpcCaller): Promise<KeeperAnswer> {
  const answered = await visit.doors.answer(visit).catch(visit.doors.refusalOf);
  if (call.signal.aborted) await visit.end();
  else call.signal.addEventListener("abort", () => visit.end());
  return answered;
}
