import type { Redirect, Redirection } from "unbash";
import { AMENDS, type Files } from "../files/files.ts";
import { atPort, connectEffect } from "../network.ts";
import type { Steps } from "../steps.ts";
import { type Output, SECRET, single, UNKNOWN } from "../words.ts";
import { type Frame, Input } from "./context.ts";
import type { Expander } from "./expand.ts";
import type { CommandReport } from "./report.ts";

const SOCKET = /^\/dev\/(?:tcp|udp)\/([^/]*)\/?(.*)/;

/** The redirections of one command. */
export class Redirects {
  /** One of them may fail, and then the command does not run. */
  mayFail = false;
  readonly #expander: Expander;
  readonly #reads: string[] = [];
  readonly #writes: string[] = [];
  /** Those of them that are emptied first. */
  readonly #truncated = new Set<string>();
  /** The files that standard output goes to. */
  readonly #outputs: string[] = [];
  #stdin: Input | undefined;
  #changesOutput = false;

  constructor(expander: Expander) {
    this.#expander = expander;
  }

  get changesInput(): boolean {
    return this.#stdin !== undefined;
  }

  *expand(redirections: readonly Redirection[]): Steps {
    const expander = this.#expander;
    for (const redirection of redirections) {
      const given = redirection.descriptor?.type === "FileDescriptor" ? redirection.descriptor.value : undefined;
      const descriptor = given ?? (redirection.operator.startsWith("<") ? 0 : 1);
      if (descriptor > 9) expander.complain("shells read a descriptor above 9 in different ways");
      if (redirection.type === "Redirect") yield* this.#expandFile(redirection, descriptor);
      else if (redirection.type === "HereDoc") this.#feed(descriptor, yield* expander.hereDocument(redirection));
      else {
        const text = yield* expander.text(redirection.target);
        const candidates = expander.frame.line.selection(text)?.candidates;
        this.#feed(descriptor, candidates ? { candidates, end: "\n" } : `${single(text)}\n`);
      }
    }
  }

  #feed(descriptor: number, content: Output, isStream = true): void {
    if (typeof content === "string" && content.includes(SECRET))
      this.#expander.complain("it is given a variable that looks like a secret");
    // `/dev/stdout` opens anew whatever file the descriptor holds, so that one must not be open for reading only.
    if (descriptor === 1 || descriptor === 2) this.#expander.complain("it opens an output for reading");
    if (descriptor !== 0) return;
    // zsh joins all the inputs, where bash takes the last.
    const { frame } = this.#expander;
    const isJoined = (this.#stdin !== undefined || frame.stdin.piped) && frame.dialect === "either";
    this.#stdin = new Input(isJoined ? UNKNOWN : content, isStream);
  }

  *#expandFile({ operator, target }: Redirect, descriptor: number): Steps {
    const expander = this.#expander;
    const [part, ...others] = target?.parts ?? [];
    if (operator === "<" && part?.type === "ProcessSubstitution" && part.operator === "<" && others.length === 0) {
      return this.#feed(descriptor, yield* expander.alongside(part.script, expander.frame.stdin));
    }
    const words = expander.frame.line.each(target ? yield* expander.fields(target) : []);
    if (operator.endsWith("&") && /^(?:\d+-?|-)$/.test(words.join(" "))) return this.#duplicate(descriptor, words[0]);
    // sh, and bash in POSIX mode, neither split the name nor match it as a pattern.
    const { dialect, line } = expander.frame;
    if (target && (dialect === "sh" || words.some((word) => line.matched.has(word)))) {
      for (const word of line.each([yield* expander.text(target)])) if (!words.includes(word)) words.push(word);
    }
    if (words.join() !== "/dev/null") this.mayFail = true;
    if (operator.startsWith("<")) {
      for (const word of words) this.#reads.push(word);
      this.#feed(descriptor, UNKNOWN, false);
      if (descriptor === 0 && this.#stdin && this.#reads.length === 1) this.#stdin.file = words[0];
    } else if (descriptor === 0) expander.complain("it opens its input for writing");
    if (operator === "<" || operator === "<&") return;
    for (const word of words) {
      this.#writes.push(word);
      if (!operator.endsWith(">>") && operator !== "<>") this.#truncated.add(word);
      if (descriptor === 1) this.#outputs.push(word);
    }
    if (descriptor === 1 || words.join() !== "/dev/null") this.#changesOutput = true;
  }

  #duplicate(descriptor: number, from: string | undefined): void {
    const isUsual = from === "-" || descriptor > 2 || (descriptor > 0 && (from === "1" || from === "2"));
    if (!isUsual) this.#expander.complain("it redirects to a descriptor that may hold any file");
    if (descriptor === 0) this.#stdin = new Input(UNKNOWN);
    if (descriptor > 2 || from === "-") this.mayFail = true;
    this.#changesOutput = true;
  }

  /** Reports the files, and gives the frame in which the command runs. */
  *open(report: CommandReport, files: Files): Steps<Frame> {
    const { frame } = this.#expander;
    for (const word of [...this.#reads, ...this.#writes]) {
      const [, host, port] = SOCKET.exec(word) ?? [];
      if (host !== undefined) report.effects.add(connectEffect(atPort(host, [port])));
    }
    for (const word of this.#reads) if (!SOCKET.test(word)) yield* files.read(word);
    for (const word of this.#writes) {
      if (!SOCKET.test(word)) yield* files.write(word, undefined, this.#truncated.has(word) ? {} : AMENDS);
    }
    if (this.#reads.some((word) => /stdin|fd\/0/.test(word))) frame.stdin.take();
    if (this.#stdin?.file) this.#stdin.file = files.peek(this.#stdin.file)[0]?.path;
    if (!this.#stdin && this.#outputs.length === 0) return frame;
    return { ...frame, stdin: this.#stdin ?? frame.stdin, captured: frame.captured || this.#outputs.length > 0 };
  }

  /** Reports the text that went into files, and gives what is left for the command's own reader. */
  close(files: Files, printed: Output): Output {
    if (typeof printed === "string") {
      for (const word of this.#outputs) for (const spot of files.peek(word)) files.wrote(spot, printed);
    }
    return this.#changesOutput ? UNKNOWN : printed;
  }
}
