// How much may be done with a path, and how two such answers combine.

/** Weakest first. To write is to make any change: a mount cannot allow one kind of change and refuse another. */
const ACCESS_LEVELS = ["none", "read", "write"] as const;
export type Access = (typeof ACCESS_LEVELS)[number];

export interface PathAccess {
  /** What the engine would allow. */
  allowed: Access;
  /** The most that nothing restricts: more than `allowed` where a rule is merely missing. */
  ceiling: Access;
  /** The most that a person could approve: nothing denies it. */
  approvable: Access;
  /** The engine would allow creating it. */
  isCreatable: boolean;
}

export const CLOSED: PathAccess = { allowed: "none", ceiling: "none", approvable: "none", isCreatable: false };

/** The actions that each level takes in. */
export const ACCESS_TYPES: Record<Exclude<Access, "none">, string[]> = {
  read: ["fs.read", "fs.list"],
  write: ["fs.write", "fs.create", "fs.delete", "fs.move", "fs.chmod"],
};

export function lesser(one: Access, other: Access): Access {
  return isLess(one, other) ? one : other;
}

export function greater(one: Access, other: Access): Access {
  return isLess(one, other) ? other : one;
}

export function isLess(one: Access, other: Access): boolean {
  return ACCESS_LEVELS.indexOf(one) < ACCESS_LEVELS.indexOf(other);
}

export function meet(one: PathAccess, other: PathAccess): PathAccess {
  const isCreatable = one.isCreatable && other.isCreatable;
  return {
    allowed: lesser(one.allowed, other.allowed),
    ceiling: lesser(one.ceiling, other.ceiling),
    approvable: lesser(one.approvable, other.approvable),
    isCreatable,
  };
}
