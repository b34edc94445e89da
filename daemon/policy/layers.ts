import type { LayerName } from "../../proto/policy.ts";

/**
 * Whether an allow rule of one layer may lift a hold that another sets. The personal layer is the person's lasting
 * answer to such holds. A project's file comes from others too, so it lifts only its own. No later layer lifts a
 * team's.
 */
export function mayLoosen(rule: LayerName, hold: LayerName): boolean {
  return rule === hold || (rule === "personal" && (hold === "user" || hold === "workspace"));
}
