import type { ArithmeticFor, CompoundList, For, While } from "unbash";
import type { Steps } from "../steps.ts";
import { isSingle, NO_FILE, NUMBER, single, UNKNOWN } from "../words.ts";
import { evaluateArithmetic } from "./arithmetic.ts";
import type { Frame } from "./context.ts";
import { assign } from "./declare.ts";
import { Expander } from "./expand.ts";
import { reportConstruct } from "./report.ts";
import { type Branch, having, join, jumping, mergeBranches, type State, startBranch } from "./state.ts";

const MAX_PASSES = 8;
const LONG_RANGE = 10;

class Loop {
  /** The branches that have left by `break`, `return` or `exit`. */
  left: Branch[] = [];
  readonly #frame: Frame;
  readonly #began: number;

  constructor(frame: Frame) {
    this.#frame = { ...frame, loops: frame.loops + 1 };
    this.#began = frame.line.analysis.budget.spent;
  }

  /** Whether to leave out the round for a name that a pattern or a search found, because the loop has spent its budget. */
  mustSkip(word: string): boolean {
    const { matched, analysis } = this.#frame.line;
    return matched.has(word) && analysis.budget.mustHurry(this.#began);
  }

  /** The words that the budget allows. Past it, a long range of numbers becomes "any number" and its last. */
  *affordable(words: readonly string[]): Generator<string> {
    const { budget } = this.#frame.line.analysis;
    const isNumber = (word = "") => /^\d+$/.test(word);
    const hasRange = words.filter(isNumber).length >= LONG_RANGE;
    let wasCut = false;
    for (const [at, word] of words.entries()) {
      const isCut = hasRange && isNumber(word) && isNumber(words[at + 1]) && budget.mustHurry();
      if (isCut ? !wasCut : !this.mustSkip(word)) yield isCut ? NUMBER : word;
      wasCut = isCut;
    }
  }

  /** Runs part of the loop, and gives the branches that stay in it. */
  *run(list: CompoundList, branches: Branch[]): Steps<Branch[]> {
    const frame = this.#frame;
    const ended = yield* frame.shell.run(list, branches, frame);
    const staying = ended.filter((branch) => !branch.jump);
    for (const { jump, ...branch } of jumping(ended)) {
      if (jump?.levels !== 1)
        this.left.push({ ...branch, jump: jump && { ...jump, levels: Math.max(0, jump.levels - 1) } });
      else (jump.to === "continue" ? staying : this.left).push({ ...branch, status: "any" });
    }
    this.left = mergeBranches(this.left);
    return mergeBranches(staying);
  }

  /** Analyses rounds that may run any number of times, until the joined state at their start stops changing. */
  *repeat<Round>(state: State, rounds: () => Round[], round: (state: State, which: Round) => Steps<Branch[]>) {
    const { view, collector } = this.#frame.line.analysis;
    let joined = state;
    for (let pass = 0; pass < MAX_PASSES; pass++) {
      const [before, all, { version, links }] = [joined, rounds(), view];
      for (const which of all) for (const branch of yield* round(joined, which)) joined = join(joined, branch.state);
      const isDiskSettled = pass === 0 ? view.version === version : view.links === links;
      if (joined === before && isDiskSettled && rounds().length === all.length) return joined;
    }
    collector.markUnfinished("a loop could not be followed");
    return joined;
  }

  end(branches: Branch[]): Branch[] {
    return mergeBranches([...branches, ...this.left].map((branch) => ({ ...branch, status: "any", printed: UNKNOWN })));
  }
}

export function* runFor(node: For, state: State, frame: Frame): Steps<Branch[]> {
  const expander = new Expander(frame, state);
  const name = node.name.text;
  const lists = node.wordlist ? [] : [state.args];
  for (const word of node.wordlist ?? []) lists.push(yield* expander.fields(word));
  const words = lists.flat();
  const loop = new Loop(frame);
  const round = (states: State[], word: string) => {
    const assigned = states.map((each) => startBranch(assign(expander, each, { name, values: [single(word)] })));
    return loop.run(node.body, mergeBranches(assigned));
  };
  let branches = [startBranch(expander.state)];
  if (words.length > 0 && words.every(isSingle)) {
    for (const word of loop.affordable(words)) {
      const states = branches.map((branch) => branch.state);
      branches = yield* round(states, word);
    }
  } else {
    const choices = frame.line.each(words);
    // With no words the body is still analysed, with a placeholder for the name.
    const rounds = () => (choices.length > 0 ? choices : [NO_FILE]);
    const entry = assign(expander, expander.state, { name, values: [UNKNOWN] });
    branches = [
      startBranch(
        yield* loop.repeat(entry, rounds, function* (each, word) {
          return loop.mustSkip(word) ? [] : yield* round([each], word);
        }),
      ),
    ];
  }
  yield* reportConstruct(expander, `for ${name}`);
  return loop.end(branches);
}

export function* runWhile(node: While, state: State, frame: Frame): Steps<Branch[]> {
  const { stdin } = frame;
  const loop = new Loop(frame);
  const [first, ...others] = node.clause.commands;
  const reader = first?.command.type === "Command" && others.length === 0 ? first.command : undefined;
  const readsLines = node.kind === "while" && reader?.name?.text === "read" && reader.redirects.length === 0;
  const rounds = () => {
    const lines = readsLines ? stdin.lines : undefined;
    // The first line is offered twice. The extra round makes the count change if the body consumes the input.
    const [first = NO_FILE, ...rest] = lines?.candidates ?? [];
    return lines ? [first, ...rest, first].map((line) => ({ line, end: lines.end })) : [undefined];
  };
  let tested: Branch[] = [];
  yield* loop.repeat(state, rounds, function* (each, offered) {
    if (offered && loop.mustSkip(offered.line)) return [];
    stdin.offered = offered;
    const branches = yield* loop.run(node.clause, [startBranch(each)]);
    stdin.offered = undefined;
    tested = mergeBranches([...tested, ...branches]);
    const entering = having(node.kind === "while" ? "ok" : "failed", branches);
    return yield* loop.run(node.body, entering.length > 0 ? entering : branches);
  });
  // The last `read` finds no line.
  const last = readsLines ? yield* loop.run(node.clause, tested) : [];
  return loop.end([...tested, ...last]);
}

export function* runArithmeticFor(node: ArithmeticFor, state: State, frame: Frame): Steps<Branch[]> {
  const header = /\(\((.*)\)\)/s.exec(frame.source.slice(node.pos, node.body.pos))?.[1] ?? UNKNOWN;
  const [first = "", ...later] = header.split(";");
  const loop = new Loop(frame);
  function* step(from: State, isFirst: boolean): Steps<State> {
    const expander = new Expander(frame, from);
    if (isFirst) yield* evaluateArithmetic(expander, first, [node.initialize]);
    else yield* evaluateArithmetic(expander, `;${later.join(";")}`, [node.test, node.update]);
    yield* reportConstruct(expander, `for ((${header}))`);
    return expander.state;
  }
  const joined = yield* loop.repeat(
    yield* step(state, true),
    () => [0],
    function* (each) {
      const entry = startBranch(yield* step(each, false));
      return [entry, ...(yield* loop.run(node.body, [entry]))];
    },
  );
  return loop.end([startBranch(joined)]);
}
