// Origins and posture, which decide before any rule block does.
import type { HushSpecOrigin } from "../../../../proto/hushspec.ts";
import type { OriginProfile, Posture } from "./extensions.ts";
import { allowRuling, type BlockRuling, denyRuling } from "./ruling.ts";

/** The first profile that matches by `space_id`, else the one that matches on the most fields. */
export function originProfileFor(
  profiles: OriginProfile[] = [],
  origin: HushSpecOrigin | undefined,
): OriginProfile | undefined {
  if (!origin) return undefined;
  const fits = ({ tags = [], ...fields }: HushSpecOrigin) =>
    tags.every((tag) => origin.tags?.includes(tag)) &&
    Object.entries(fields).every(([key, value]) => origin[key as keyof HushSpecOrigin] === value);
  const candidates = profiles.filter(({ match }) => match && fits(match));
  const fields = ({ match = {} }: OriginProfile) =>
    Object.values(match).filter((value) => !Array.isArray(value) || value.length).length;
  return (
    candidates.find(({ match }) => match?.space_id !== undefined) ?? candidates.sort((a, b) => fields(b) - fields(a))[0]
  );
}

export function stateOf(posture: Posture, name: string): Posture["states"][string] | undefined {
  return Object.hasOwn(posture.states, name) ? posture.states[name] : undefined;
}

export function postureGuard(
  posture: Posture,
  current: string,
  capability: string | undefined,
): BlockRuling | undefined {
  const state = stateOf(posture, current);
  const rule = `extensions.posture.states.${current}`;
  if (!state) return denyRuling(rule, `posture '${current}' is not defined`);
  if (capability === undefined) return undefined;
  return state.capabilities?.includes(capability)
    ? allowRuling(undefined, `posture '${current}' grants '${capability}'`)
    : denyRuling(`${rule}.capabilities`, `posture '${current}' does not grant '${capability}'`);
}

/** A transition from the named state beats one from `*`; after that, the first in the document. */
export function transitionOn(posture: Posture, current: string, signal: string | undefined) {
  const from = (state: string) => posture.transitions.find((each) => each.on === signal && each.from === state);
  return from(current) ?? from("*");
}
