import { isRecord } from "../../../../proto/canonical.ts";

/** A valid document as it was written. Defaults are filled in only after merging, or they would override the base. */
export type Written = Record<string, unknown>;

/** The child on top of its resolved base, by the child's strategy. */
export function mergeDocuments(base: Written, child: Written): Written {
  const { extends: _base, merge_strategy: strategy = "deep_merge", ...own } = child;
  if (strategy === "replace") return own;
  return overlay(base, own, { rules: overlay, extensions: strategy === "merge" ? overlay : mergeExtensions });
}

type Merger = (base: unknown, child: unknown) => unknown;

/** The child's members replace the base's, except those that both have and that `deeper` merges. */
function overlay(base: unknown, child: unknown, deeper: Record<string, Merger> = {}): Written {
  const [under, over] = [base as Written, child as Written];
  const merged = { ...under, ...over };
  for (const [key, merger] of Object.entries(deeper)) {
    if (key in under && key in over) merged[key] = merger(under[key], over[key]);
  }
  return merged;
}

function mergeExtensions(base: unknown, child: unknown): Written {
  return overlay(base, child, {
    posture: (under, over) => overlay(under, over, { states: overlay }),
    origins: (under, over) => overlay(under, over, { profiles: mergeById }),
    detection: mergeFields,
  });
}

function mergeById(base: unknown, child: unknown): Written[] {
  const profiles = [base, child].flat() as Written[];
  return [...new Map(profiles.map((profile) => [profile.id, profile])).values()];
}

function mergeFields(base: unknown, child: unknown): unknown {
  if (!isRecord(child)) return child;
  return overlay(base, child, Object.fromEntries(Object.keys(child).map((key) => [key, mergeFields])));
}
