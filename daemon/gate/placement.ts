// Where a line runs, as the person is told it.
import type { Placement } from "../../proto/approvals.ts";
import { type Action, type Effect, isChange } from "../engine/action.ts";
import { addressOf } from "../engine/patterns/names.ts";
import type { Verdict } from "../engine/verdict.ts";
import { causesByEffect } from "../state/excerpt.ts";
import type { Containment } from "./classify.ts";
import { shortPath } from "./explanation.ts";

const MAX_OPENED = 8;
const MAX_NAME = 200;

/** For a held line: inside, it says what an approval would open beyond the profile. */
export function placementOf(containment: Containment, action: Action, { findings }: Verdict): Placement {
  if (containment.kind === "outside") return { inside: false, why: containment.why };
  const held = causesByEffect(findings);
  // An approval also lets a tool read the files that it names.
  const isOpened = (effect: Effect, index: number) =>
    effect.operand ? containment.profile.of(effect.value).allowed === "none" : held.has(index) && !effect.swept;
  const names = action.effects.filter(isOpened).flatMap((effect) => nameOf(effect, action)?.slice(0, MAX_NAME) ?? []);
  const leaving = action.commands.filter(({ leaves }) => leaves).map(({ program }) => `${program} (outside, once)`);
  const opens = [...new Set([...leaving, ...names])];
  const more = opens.length > MAX_OPENED ? [`${opens.length - MAX_OPENED} more`] : [];
  return { inside: true, opens: [...opens.slice(0, MAX_OPENED), ...more] };
}

function nameOf(effect: Effect, { places }: Action): string | undefined {
  const { kind, value, confidence, host, port } = effect;
  if (confidence === "opaque") return undefined;
  if (kind !== "path") return host === undefined ? undefined : addressOf(host, port);
  return `${shortPath(value, places.root, places.home)} (${isChange(effect) ? "write" : "read"})`;
}

/** One sentence. It may quote the agent, so it is to be escaped. */
export function describePlacement(placement: Placement): string {
  if (!placement.inside) return `Outside the sandbox, the whole line: ${placement.why}.`;
  const { opens } = placement;
  return `Inside the sandbox, with ${opens.length > 0 ? opens.join(", ") : "nothing more"} opened.`;
}
