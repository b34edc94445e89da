// What one line gets beyond its profile: the paths of its own visible effects, which a rule or a person has allowed.
import { dirname } from "node:path";
import { ancestorsOf } from "../base/paths.ts";
import { type Action, type Effect, isChange, isWithin } from "../engine/action.ts";
import { type Access, isLess, meet } from "./access.ts";
import type { Profile } from "./profile.ts";
import { kindAt } from "./scan.ts";

export interface Opening {
  path: string;
  access: Access;
  /**
   * For a folder. names: its entries, but not what its folders hold. deep: all under it that nothing restricts.
   * whole: all under it, since each file there has been decided.
   */
  reach: "names" | "deep" | "whole";
  /** A mount needs something to stand on, so this is made first. */
  creates?: "file" | "folder";
}

export interface Openings {
  paths: Opening[];
  /** Set when an effect cannot be opened without also opening more to the line's unread code. */
  unfit?: Effect;
}

/** These write into a file that exists already, so an empty one can be made for them beforehand. */
const WRITES_IN_PLACE = /^(?:|echo|printf|cat|tee|touch|cp|dd|head|tail|sort|grep|rg|jq|awk|curl|wget)$/;
const REPLACES_FILES = /^(?:sed|yq|mv|ln|install)$/;

/** Whether the action runs code whose effects were not listed. */
export function runsUnreadCode({ effects }: Action): boolean {
  return effects.some(({ confidence }) => confidence === "opaque");
}

/** The files that the line's tools name. No rule has allowed reading them, so they are opened only by an approval. */
export function operandsOf({ effects }: Action): Opening[] {
  return effects.filter(({ operand }) => operand).map(({ value }) => ({ path: value, access: "read", reach: "names" }));
}

export function openingsOf(action: Action, profile: Profile): Openings {
  const isUnread = runsUnreadCode(action);
  const paths = new Map<string, Opening>();
  const open = (opening: Opening) => {
    const key = `${opening.access} ${opening.reach} ${opening.path}`;
    // A later change to a new file does not make it exist beforehand.
    paths.set(key, { ...paths.get(key), ...opening });
  };
  let whole: string | undefined;
  for (const effect of action.effects) {
    const { kind, value: path, confidence, action_type: type, operand, swept, tree } = effect;
    if (kind !== "path" || confidence === "opaque" || isWithin(path, "/dev") || isWithin(path, "/proc")) continue;
    if (!isChange(effect)) {
      if (!operand) open({ path, access: "read", reach: effect.deep ? "deep" : "names" });
      continue;
    }
    if (swept && whole !== undefined && isWithin(path, whole)) continue;
    if (tree) whole = path;
    const command = action.commands[effect.command ?? -1];
    const program = command?.kind === "plain" ? command.program : "";
    const needsFolder = (type !== "fs.write" && type !== "fs.chmod") || REPLACES_FILES.test(program);
    const folder = dirname(path);
    const isOpenAlready =
      isWithin(path, action.places.root) &&
      meet(profile.below(folder), profile.of(folder, { isFolder: true })).allowed === "write";
    // A folder is opened whole only where each file in it was decided.
    const reach = tree || kindAt(path) !== "folder" ? "whole" : "deep";
    if (!isOpenAlready || tree || profile.of(path).allowed !== "write") open({ path, access: "write", reach });
    if (!needsFolder || (isOpenAlready && !profile.isScoped)) continue;

    const general = ancestorsOf(folder).filter((each) => !isLess(profile.below(each).allowed, "write"));
    const existing = ancestorsOf(folder).find((each) => kindAt(each)) ?? "/";
    if (general.includes(existing)) open({ path: existing, access: "write", reach: "deep" });
    else if (!isUnread) open({ path: existing, access: "write", reach: "names" });
    else if (general[0] === folder)
      open({ path: general.at(-1) as string, access: "write", reach: "deep", creates: "folder" });
    else if (type === "fs.create" && !effect.deep && existing === folder && WRITES_IN_PLACE.test(program)) {
      open({ path, access: "write", reach: "whole", creates: "file" });
    } else return { paths: [], unfit: effect };
  }
  return { paths: [...paths.values()] };
}
