import type { Capability } from "../../../proto/policy.ts";
import { type Action, CONTROL, type Effect } from "../action.ts";
import { typesOf } from "../findings.ts";
import { SCHEMA_CHANGE } from "../migrations.ts";
import { impliedType, matchesType } from "../patterns/names.ts";
import type { Finding } from "../verdict.ts";

/** May this agent attempt these classes of action at all? Each needs a grant, and any refusal wins. */
export function capabilityStage(action: Action, capabilities: Record<string, Capability> = {}): Finding[] {
  const own = Object.values(capabilities).filter(({ agents }) => !agents?.length || agents.includes(action.agent.id));
  const declaring = (type: string) => own.filter((each) => each.action_types.some((name) => matchesType(name, type)));

  // A migration file needs no capability of its own, but one that refuses schema changes refuses it.
  const isMigration = ({ purpose }: Effect) => purpose === "migration";
  const refusesMigration = declaring(SCHEMA_CHANGE).some(({ deny }) => deny) && action.effects.some(isMigration);
  const types = new Set([...typesOf(action), ...(refusesMigration ? [SCHEMA_CHANGE] : [])]);

  return [...types].flatMap((type): Finding[] => {
    const refusal = [...declaring(type), ...declaring(impliedType(type))].find(({ deny }) => deny);
    const exempt = type === "agent.internal" || type === CONTROL;
    if (!refusal && (exempt || declaring(type).some(({ allow }) => allow))) return [];
    const first = action.effects.findIndex(
      (effect) => effect.action_type === type || (type === SCHEMA_CHANGE && isMigration(effect)),
    );
    return [
      {
        stage: "capability",
        result: "deny",
        cause: refusal ? `capability:${refusal.id}` : "capability.missing",
        detail: refusal ? `Capability ${refusal.id} refuses ${type}.` : `No capability grants ${type} to this agent.`,
        effects: first < 0 ? [] : [first],
      },
    ];
  });
}
