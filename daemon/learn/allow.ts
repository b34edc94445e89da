// The rules that would have let one held action through, for `shiin allow`.
import { Code, ShiinError } from "../../proto/codes.ts";
import type { Rule } from "../../proto/policy.ts";
import { printable } from "../base/text.ts";
import type { Action } from "../engine/action.ts";
import { isSecret } from "../engine/secrets.ts";
import type { Finding, Verdict } from "../engine/verdict.ts";
import { isOnHiddenRepository, sentOutside } from "../gate/door-commands.ts";
import { describeEffect } from "../gate/explanation.ts";
import { listOf } from "../policy/load.ts";
import { CLIP_MARK } from "../state/excerpt.ts";
import { type HoldWithExcerpt, lastHeld, listHeld, readHeld } from "../store/holds.ts";
import type { Store } from "../store/store.ts";
import { findWorkspace, type Workspace } from "../workspace/workspace.ts";
import { type Amended, Amender } from "./amend.ts";
import { doorRequestOf } from "./doors.ts";
import { noRule, ONCE, obstacleIn, stillRefused } from "./obstacles.ts";
import { type Need, needsOf, rulesOf, type Selection, tomlOf, type Width } from "./rules.ts";
import { verdictUnder } from "./suggest.ts";

export interface ProposedRules extends Amended {
  toml: string;
  /** The file that the rules are for. */
  file: string;
  /** The signals and the preset's rules that will no longer hold what the rules cover. */
  lifted: Finding[];
  /** They let a program run outside the sandbox. */
  isDoor: boolean;
}

export interface RuleOptions {
  width?: Width;
  /** For the project's policy file, and not for the person's own layer. */
  shared?: boolean;
}

/** Undefined when the policy already allows the action. Throws why when no rule should. Writes nothing. */
export async function proposeRules(
  store: Store,
  asked: HoldWithExcerpt,
  { width = "general", shared = false }: RuleOptions = {},
): Promise<ProposedRules | undefined> {
  const door = doorRequestOf(asked, width === "exact");
  const held = door?.held ?? asked;
  const { action } = held;
  const obstacle = obstacleIn(held.findings, action);
  if (obstacle) throw obstacle;
  const workspace = workspaceOf(store, held);
  const amender = new Amender(store, workspace, shared ? "workspace" : "personal");
  const current = await amender.inForce();
  if (!current.governs)
    throw noRule("No policy is trusted here, so no rule can allow anything.", "Run `shiin setup` first.");

  const policies = listOf(current);
  const before = verdictUnder(policies, action);
  const isSentOutside = async () => (await sentOutside(action, current.trusted)).size === door?.patterns.size;
  if (before.decision === "allow" && (!door || (await isSentOutside()))) return undefined;
  if (before.decision === "deny" && before.reason !== "deny.default") throw stillRefused(before, store, workspace);
  // Whoever wrote such a rule by hand asked to be asked.
  const written = before.findings.filter(({ result, rule }) => result === "pending" && rule && !rule.preset);
  if (written.length > 0) throw stillRefused({ ...before, findings: written }, store, workspace);

  const findings = policies
    .filter(({ snapshot }) => !snapshot.ceiling)
    .flatMap((policy) => verdictUnder(policy, action).findings);
  const rules = rulesFor(held, findings, width, await amender.takenIds(), door?.patterns);
  const amended = await amender.withRules(rules);
  const after = verdictUnder(listOf(amended.policies), action);
  if (after.decision !== "allow")
    throw shared ? notShareable(after, store, workspace) : stillRefused(after, store, workspace);
  const lifted = before.findings.filter(({ result, cause }) => result === "pending" && cause !== "risk.opaque_command");
  return { ...amended, toml: tomlOf(rules), file: amender.file, lifted, isDoor: door !== undefined };
}

/** The rules for an action that `findings` hold, with ids that are not `taken`. Throws why when none is offered. */
export function rulesFor(
  { action, partial, omitted }: Pick<HoldWithExcerpt, "action" | "partial" | "omitted">,
  findings: Finding[],
  width: Width,
  taken: string[],
  doors = new Map<number, string>(),
): Rule[] {
  const tooLarge = () => noRule("The action is too large for a rule to describe.");
  if (partial && Object.keys(omitted).length > 0) throw tooLarge();
  const selections = selectionsFor(action, findings, width, doors);
  // A long body is cut when its hold is stored, which does no harm to a rule that leaves the body out.
  if (partial && JSON.stringify(selections).includes(CLIP_MARK)) throw tooLarge();
  return rulesOf(selections, taken);
}

/** Reads the policies from the disk again, and throws unless they now allow the action. */
export async function requirePasses(store: Store, held: HoldWithExcerpt): Promise<void> {
  const workspace = workspaceOf(store, held);
  const policies = listOf(await new Amender(store, workspace, "personal").inForce());
  const verdict = verdictUnder(policies, (doorRequestOf(held, false)?.held ?? held).action);
  if (verdict.decision === "allow") return;
  const { message, remedy } = stillRefused(verdict, store, workspace);
  throw noRule(`The rules are saved, but the action is still not allowed. ${message}`, remedy);
}

/** A connection that the sandbox blocked without asking anyone. */
export function wasBlocked({ action, channel }: HoldWithExcerpt): boolean {
  return channel === "none" && action.confined === true && action.action_type === "net.connect";
}

/** The hold with this ticket or request id, or else the last in this very worktree. */
export function findHeld(store: Store, { root, project }: Workspace, id: string | undefined): HoldWithExcerpt {
  if (id === "") throw new ShiinError(Code.invalidInput, "The id is empty.");
  const held = id ? readHeld(store, id) : lastHeld(store, root);
  if (held) return held;
  const [elsewhere] = id ? [] : listHeld(store, project.root, { limit: 1 });
  if (elsewhere) {
    throw new ShiinError(Code.noSuchApproval, "Nothing has been held in this worktree.", {
      remedy: `For the last hold in ${printable(elsewhere.root, 300)}, run \`shiin allow ${elsewhere.ticket}\`.`,
    });
  }
  const message = id ? `No held action has the id ${printable(id, 80)}.` : "Nothing has been held in this project.";
  throw new ShiinError(Code.noSuchApproval, message, { remedy: "`shiin log --decision pending` lists the holds." });
}

/** The hold's own worktree, or the project's folder once that is gone. */
function workspaceOf(store: Store, { root, project }: HoldWithExcerpt): Workspace {
  const found = [root, project].map((each) => findWorkspace(store, each)).find((each) => each.project.root === project);
  if (found) return found;
  throw noRule(
    `${printable(project, 300)} is no longer the project that this was held in.`,
    "Have the agent try again.",
  );
}

function selectionsFor(action: Action, findings: Finding[], width: Width, doors: Map<number, string>): Selection[] {
  const needs = needsOf(action, findings);
  const isDoors = ({ effect }: Need) => effect.kind === "command" && doors.has(effect.command ?? -1);
  const leaving = [...doors].map(([index, pattern]): Selection => {
    const own = needs.find((need) => isDoors(need) && need.effect.command === index)?.[width];
    return { action_types: ["shell.exec"], commands: [pattern], ...(own?.accepts && own), outside: true };
  });
  const others = needs
    .filter((need) => !isDoors(need))
    .map((need) => {
      const effect = describeEffect(need.effect, action);
      if (isSecret(need.effect, action.places)) throw noRule(`No rule is offered for a secret: ${effect}.`);
      const selection = need[width];
      if (selection) return selection;
      if (need.secrecy)
        throw noRule(`No rule is offered. ${need.secrecy}`, `${ONCE} You can also write a rule by hand.`);
      throw noRule(
        `No narrow rule can cover ${effect}.`,
        need.similar ? "Try `shiin allow --similar`." : wayOut(need, action),
      );
    });
  return [...leaving, ...others];
}

function wayOut({ effect, command }: Need, { confined, places }: Action): string {
  // With a rule for that folder, confined code could write what git then runs outside.
  if (command && isOnHiddenRepository(command, places))
    return `${ONCE} For work in that repository, run \`shiin setup\` there and start an agent in it.`;
  if (effect.confidence !== "opaque")
    return `${ONCE} For a wider rule, write one in your own file, which \`shiin allow --list\` names.`;
  const inside = confined ? "" : " Inside the sandbox it needs no rule, and `shiin doctor` says whether there is one.";
  return `${ONCE} A rule can cover it once the agent spells it out, with no variable and from inside the workspace.${inside}`;
}

/** A project's file cannot loosen the user's policy. */
function notShareable(verdict: Verdict, store: Store, workspace: Workspace): ShiinError {
  const { message, remedy } = stillRefused(verdict, store, workspace);
  return noRule(message, `Leave out --shared, to allow it for yourself. Or: ${remedy}`);
}
