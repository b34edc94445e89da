// The gate's side of doors. Each call is decided on its real arguments. One that the line itself spelt out is not
// counted again, and if the person approved it there, it goes through once.
import { digestOf } from "../../proto/canonical.ts";
import { printable } from "../base/text.ts";
import { isLess } from "../confine/access.ts";
import { SPARING } from "../confine/doors/git/stash.ts";
import type { DoorCall, DoorPass, DoorTerms } from "../confine/doors/terms.ts";
import { openingsOf } from "../confine/openings.ts";
import type { Profile } from "../confine/profile.ts";
import { type Action, type Command, type Effect, isChange, isWithin } from "../engine/action.ts";
import { effectsOf } from "../engine/verdict.ts";
import { listOf } from "../policy/load.ts";
import { type Classified, classifyProposal } from "./classify.ts";
import type { Context } from "./context.ts";
import type { Judged } from "./decide.ts";
import { effectsAtDoors, outsideProgramsOf, sentOutside, withRepositoryOf } from "./door-commands.ts";
import type { Gate } from "./gate.ts";
import type { Outcome } from "./outcome.ts";
import type { NumberedProposal, Proposal } from "./proposal.ts";

/** The person's own setting bounds it. */
const LONGEST_WAIT_MS = 24 * 60 * 60 * 1000;

/** A way to the gate on which a held call can wait for an approver. */
interface Waiting {
  submit(proposal: Proposal, waitMs: number): Promise<Outcome>;
}

/** A door command of the line, until a call has been taken for it. */
interface Expected {
  command: Command;
  effects: Effect[];
  isApproved: boolean;
  /** Its line has no other code, which could make the same call with another input. */
  isAlone: boolean;
}

export class LineDoors implements DoorTerms {
  readonly programs: string[];
  readonly #expected: Set<Expected>;
  readonly #caller: Pick<Proposal, "agent" | "session" | "start" | "mode" | "pid" | "host" | "parent">;

  constructor(
    readonly gate: Gate,
    { action, verdict }: Judged,
    { agent, session, start, mode, pid, host }: Proposal,
    { policies }: Context,
    readonly profile: Profile,
  ) {
    this.#caller = { agent, session, start, mode, pid, host, parent: action.id };
    const leaving = action.commands.filter(({ leaves }) => leaves);
    this.programs = [...new Set([...outsideProgramsOf(listOf(policies)), ...leaving.map(({ program }) => program)])];
    const wasHeld = verdict.reason === "allow.grant" || verdict.decision === "pending";
    const objections = verdict.findings.filter(({ result }) => wasHeld && result !== "allow");
    const held = new Set(objections.flatMap((finding) => effectsOf(finding, action)).map(({ command }) => command));
    const isAlone = action.commands.every(({ kind, program, why }) => kind === "plain" || (program === "git" && !why));
    const commands = action.commands.flatMap((command, index): Expected | [] => {
      if (command.needs !== "door" && !this.programs.includes(command.program)) return [];
      const effects = action.effects.filter((effect) => effect.command === index);
      return { command, effects, isApproved: held.has(index), isAlone };
    });
    this.#expected = new Set(commands);
  }

  async goesOutside(call: DoorCall): Promise<boolean> {
    const { action, context } = await this.#preview(call);
    return (
      (await sentOutside(action, context.policies.trusted)).size > 0 ||
      this.#expectedFor(action, call)?.command.leaves === true
    );
  }

  async isOnLine(call: DoorCall): Promise<boolean> {
    return this.#expected.size > 0 && this.#expectedFor((await this.#preview(call)).action, call) !== undefined;
  }

  async decide(call: DoorCall, asker?: object): Promise<DoorPass | { refusal: string }> {
    // A call that waits for an approver is classified again afterwards, and keeps what it has taken.
    let taken: Expected | undefined;
    const door = async (proposal: NumberedProposal, context: Context): Promise<Classified> => {
      const classified = await classifyCall(call, proposal, context);
      if (taken) this.#expected.add(taken);
      taken = this.#expectedFor(classified.action, call);
      if (taken) this.#expected.delete(taken);
      if (taken && readsPatchOf(taken, classified.action, call)) adopt(classified.action, taken);
      // The sandbox stops what it has not opened, so nobody need be asked. A hook that is held can lose work.
      if (call.isBounded && !taken)
        classified.action.effects = classified.action.effects.filter((effect) => !this.#isClosed(effect));
      classified.action.door = {
        isApproved: taken?.isApproved || undefined,
        isCounted: taken !== undefined || call.isPart || call.isBounded || undefined,
        isBounded: call.isBounded || undefined,
      };
      return classified;
    };
    const proposal = { ...this.#proposalOf(call), door };
    const outcome = await (asker
      ? (asker as Waiting).submit(proposal, LONGEST_WAIT_MS)
      : this.gate.decide({ ...proposal, hold: "none" }));
    const action = outcome.judged?.action;
    if (!action || outcome.kind === "deny" || outcome.kind === "hold") return { refusal: refusalOf(call, outcome) };
    // The door program is read whole, so what it is seen to change can be opened as for a plain command.
    const seen = { ...action, effects: action.effects.filter(({ confidence }) => confidence !== "opaque") };
    const command = commandOf(action)?.text ?? "";
    return { command, effects: action.effects, openings: openingsOf(seen, this.profile).paths };
  }

  #isClosed(effect: Effect): boolean {
    if (effect.kind !== "path" || effect.operand || effect.signals?.length) return false;
    return isLess(this.profile.of(effect.value).allowed, isChange(effect) ? "write" : "read");
  }

  #proposalOf({ argv, cwd, variables }: DoorCall): Proposal {
    const assignments = Object.entries(variables).map(([name, value]) => `${name}=${value}`);
    const words = assignments.length > 0 ? ["env", ...assignments, ...argv] : argv;
    const operations = [{ op: "exec" as const, argv: words }];
    return { ...this.#caller, cwd, actionType: "shell.exec", operations, context: digestOf(words), hold: "ticket" };
  }

  async #preview(call: DoorCall): Promise<{ action: Action; context: Context }> {
    const located = await this.gate.locate(this.#caller.start);
    if (located.kind !== "found") throw new Error("Shiin cannot decide anything in this project now");
    const { action } = await classifyCall(call, { ...this.#proposalOf(call), id: "preview" }, located.context);
    return { action, context: located.context };
  }

  /** The line's command that the call is: the same words in the same place, with nothing more at stake. */
  #expectedFor(action: Action, call: DoorCall): Expected | undefined {
    const made = commandOf(action);
    const isForeseen = (effect: Effect, { effects }: Expected) => {
      const { signals = [], kind, value, action_type: type } = effect;
      const isOrdinary = kind === "path" && this.profile.of(value).allowed === "write";
      const isSame = (each: Effect) => each.action_type === type && isSpeltBy(each.value, value);
      const shown = effects.flatMap(({ branches = [] }) => branches).map(({ name }) => name);
      return (
        (shown.includes(undefined) || (effect.branches ?? []).every(({ name }) => shown.includes(name))) &&
        signals.every((signal) => effects.some((each) => each.signals?.includes(signal))) &&
        (isOrdinary || !(isChange(effect) || type.startsWith("net.")) || kind === "count" || effects.some(isSame))
      );
    };
    return [...this.#expected].find((expected) => {
      const { text, program, folders, why, aliases = [] } = expected.command;
      if (
        !made ||
        made.program !== program ||
        ![made.text, made.text.replace(SPARING, "")].some((each) => isSpeltBy(text, each))
      )
        return false;
      // Rules see a command without its global options, and those may be why it is not understood.
      // git's variables are never the reason: only harmless ones reach its door, and the host may have set them.
      const spellings = (made.aliases ?? []).filter((typed) => program !== "git" || !typed.startsWith("env "));
      const isTypedAlike = spellings.every((typed) => [text, ...aliases].some((each) => isSpeltBy(each, typed)));
      return (
        (made.why === undefined || ((why !== undefined || readsPatchOf(expected, action, call)) && isTypedAlike)) &&
        (folders === undefined || folders.includes(made.folders?.[0] ?? "")) &&
        action.effects.every((effect) => isForeseen(effect, expected))
      );
    });
  }
}

/** A call that gets more than the sandbox has is classified as if there were no sandbox. */
async function classifyCall(call: DoorCall, proposal: NumberedProposal, context: Context): Promise<Classified> {
  const { isBounded = false, waived = [], copies } = call;
  const classified = await classifyProposal(proposal, withRepositoryOf(call, context), isBounded);
  const { action } = classified;
  const isReal = ({ kind, value }: Effect) => kind !== "path" || copies === undefined || !isWithin(value, copies);
  action.effects = effectsAtDoors(action)
    .filter(isReal)
    .map((effect) => {
      const signals = effect.signals?.filter((signal) => !waived.includes(signal));
      return signals && signals.length !== effect.signals?.length ? { ...effect, signals } : effect;
    });
  return classified;
}

/** Whether the call takes its patch from its input, which the door cannot see and the line showed. */
function readsPatchOf({ command, isAlone }: Expected, action: Action, { isPart }: DoorCall): boolean {
  const isUnseen = action.commands.length === 1 && /its patch changes/.test(action.commands[0]?.why ?? "");
  const namesNoFile = /^git (?:apply|am)(?: -\S*)*$/.test(command.text);
  return isAlone && !isPart && namesNoFile && isUnseen;
}

/** The call is decided on what its line showed of it. */
function adopt(action: Action, { command, effects }: Expected): void {
  action.commands = [command];
  action.effects = effects.map((effect) => ({ ...effect, command: 0 }));
}

function commandOf({ commands, line = "" }: Action): Command | undefined {
  return commands.find(({ program }) => line.startsWith(`${program} `)) ?? commands.at(-1);
}

/** `…` stands for what the line left to run time. That may be any text, but not an option. */
function isSpeltBy(written: string, actual: string): boolean {
  const [first = "", ...rest] = written.split("…");
  if (rest.length === 0 || !actual.startsWith(first)) return written === actual;
  let at = first.length;
  for (const [index, part] of rest.entries()) {
    const found = index === rest.length - 1 ? actual.length - part.length : actual.indexOf(part, at);
    if (found < at || !actual.startsWith(part, found)) return false;
    const isText = /(?:-m|--(?:message|body|title|notes))[ =]$/.test(actual.slice(0, at));
    if (!isText && /(?:^| )-/.test(actual.slice(at, found))) return false;
    at = found + part.length;
  }
  return true;
}

function refusalOf({ argv }: DoorCall, { kind, decision }: Outcome): string {
  const how = kind === "hold" ? " Or run it as a command of its own, which asks the person." : "";
  return `\`${printable(argv.join(" "), 120)}\` did not run. ${decision?.message ?? ""}${how}`;
}
