// A host's call of its shell tool, and its way into the sandbox: from the line that the model wrote, to the line that the
// host is told to run, to what the launcher starts.
import { resolve } from "node:path";
import { isRecord } from "../../proto/canonical.ts";
import { canonicalPath } from "../base/paths.ts";
import { printable } from "../base/text.ts";
import type { Admission } from "../confine/confinement.ts";
import type { Opening } from "../confine/openings.ts";
import type { Launchable } from "../confine/terms.ts";
import type { Action } from "../engine/action.ts";
import { valueAt, withValueAt } from "../hosts/fields.ts";
import type { Answer, Fields, Host, ToolCall } from "../hosts/host.ts";
import { shellAbove } from "../hosts/shell/processes.ts";
import { originalLine, type Rewriter, rewrittenLine } from "../hosts/shell/rewrite.ts";

export interface ShellInput {
  /** The payload, with the original line in place of a rewritten one. */
  payload: Fields;
  /** The tool's arguments in that payload. */
  input: Fields;
  line: string;
  /** The host sent a rewritten line: in an after-event, or because the model copied the form. */
  wasRewritten: boolean;
}

const ASKS = "Your agent's own permissions ask about this command. It would run inside Shiin's sandbox.";
const MALFORMED = "Shiin did not run this command, because it is not valid Unicode. Write it again.";
/** Strict JSON parsers refuse one, and some hosts run the original when they cannot parse the answer. */
const LONE_SURROGATE = /(?<!\\)(?:\\\\)*\\ud[89a-f]/;

/** Undefined unless the payload is a call of a shell tool whose line the host lets a hook rewrite. */
export function shellInputOf({ shell }: Host, payload: Fields): ShellInput | undefined {
  const key = shell?.argumentsKey(payload);
  const given = key === undefined ? undefined : valueAt(payload, key);
  if (key === undefined || !isRecord(given) || typeof given.command !== "string") return undefined;
  const line = originalLine(given.command);
  if (line === given.command) return { payload, input: given, line, wasRewritten: false };
  const input = { ...given, command: line };
  return { payload: withValueAt(payload, key, input), input, line, wasRewritten: true };
}

/** Runs the line that was decided, whatever the launcher's words are, and only in the folder that it was decided for. */
export class HookLaunch implements Launchable {
  hasStarted = false;
  /** Its question was left to a later hook, which has not put it. It must not start. */
  isUnasked = false;
  #question: Answer | undefined;
  #files: Opening[] = [];

  constructor(
    readonly host: Host,
    readonly call: ToolCall,
    readonly shell: ShellInput,
    readonly rewriter: Rewriter,
  ) {}

  argvFor(_words: string[], _env: unknown, { cwd, pid }: { cwd: string; pid: number }): string[] | undefined {
    this.hasStarted = true;
    const { start, cwd: base, operations } = this.call;
    const folders = operations.flatMap((each) =>
      each.op === "shell" ? resolve(start, base ?? "", each.cwd ?? "") : [],
    );
    if (this.isUnasked || !folders.some((folder) => canonicalPath(folder) === cwd)) return undefined;
    const shell = shellAbove(pid);
    const { text = this.shell.line, files = [] } = (shell && this.host.shell?.inside?.(this.shell.line, shell)) ?? {};
    this.#files = files;
    return [shell?.program ?? "bash", "-c", "--", text];
  }

  filesFor(): Opening[] {
    return this.#files;
  }

  takeQuestion(): Answer | undefined {
    this.isUnasked = false;
    return this.#question;
  }

  /** The answer that has the host start the launcher in place of the line. */
  answer(answer: Answer, action: Action, { program, token }: Admission): Answer {
    const { form, hostWouldSay, refusal } = this.rewriter(action);
    if (refusal !== undefined) return { kind: "deny", message: refusal };
    if (LONE_SURROGATE.test(JSON.stringify(this.shell.input))) return { kind: "deny", message: MALFORMED };
    const { line } = this.shell;
    const longest = (form === "quoted" && this.host.shell?.longestQuoted) || line.length;
    const shown = line.length > longest ? `${line.slice(0, longest).toWellFormed()}...` : line;
    const input = { ...this.shell.input, command: rewrittenLine(shown, form, program, token) };
    if (answer.kind !== "ask" && hostWouldSay !== "ask") {
      return hostWouldSay === "allow" ? { kind: "allow", notice: answer.notice, input } : { ...answer, input };
    }
    const question: Answer = answer.kind === "ask" ? { ...answer } : { kind: "ask", message: ASKS };
    if (shown !== line) {
      const whole = line.split("\n").map((each) => printable(each, Number.POSITIVE_INFINITY));
      question.notice = [question.notice ?? ASKS, "The whole command:", ...whole].join("\n");
    }
    if (!this.host.wiring.events.some(({ asks }) => asks)) return { ...question, input };
    this.#question = question;
    this.isUnasked = true;
    return { kind: "pass", input };
  }
}
