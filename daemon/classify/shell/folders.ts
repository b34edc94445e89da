// The builtins that change the shell's folder.
import { resolve } from "node:path";
import { parseOptions } from "../options.ts";
import { isExact, UNKNOWN } from "../words.ts";
import type { Builtin, Invocation } from "./invocation.ts";
import { type Branch, type Folder, NOWHERE, type State } from "./state.ts";

function cd(invocation: Invocation): Branch[] {
  const { name, words, report, state, frame } = invocation;
  const args = parseOptions(words, { flags: name === "cd" ? "-LP" : "" });
  const home = state.variables.get("HOME")?.values.join("") ?? frame.line.analysis.places.home;
  const [given = name === "cd" ? home : UNKNOWN, ...more] = args.operands;
  // `+1` is a place in the stack, and zsh takes two operands for a replacement in the current path.
  const isOdd = args.problem !== undefined || more.length > 0 || given.startsWith("+");
  const target = isOdd ? UNKNOWN : given === "-" ? state.previous.pwd : given;
  const pushed = name === "pushd" ? [state.folder, ...state.pushed] : state.pushed;
  const branches = enter(invocation, target, args.last("-L", "-P") === "-P", { ...state, pushed });
  if (branches.some((branch) => branch.state.folder === NOWHERE)) report.unknown("its folder is decided at run time");
  return name === "cd" && given !== "-" ? branches : branches.map((branch) => ({ ...branch, printed: UNKNOWN }));
}

function popd(invocation: Invocation): Branch[] {
  const { words, report, state } = invocation;
  const [top = NOWHERE, ...pushed] = words.length === 0 ? state.pushed : [];
  if (top === NOWHERE) report.unknown("its folder is decided at run time");
  return enter(invocation, top.pwd, false, { ...state, pushed }).map((branch) => ({ ...branch, printed: UNKNOWN }));
}

/** Where the shell may be afterwards. It stays where it was unless the folder is sure to be there. */
function enter(
  { name, report, state, frame }: Invocation,
  target: string,
  isPhysical: boolean,
  moved: State,
): Branch[] {
  const { line } = frame;
  const { cwd, pwd } = state.folder;
  const arrive = (folder: Folder): Branch => ({
    state: { ...moved, folder, previous: state.folder },
    status: "ok",
    printed: "",
  });
  const stay: Branch = { state, status: "failed", printed: "" };
  if (target === "") return [{ ...stay, status: "any" }];
  if (!isExact(target) || (cwd === UNKNOWN && !target.startsWith("/"))) return [arrive(NOWHERE), stay];

  // The shell takes `..` off the path as spelt, and only if that fails goes by the disk.
  const files = report.files(cwd);
  const spelt = resolve(pwd, target);
  const logical = isPhysical ? [] : files.peek(spelt);
  const physical = isPhysical || target.includes("..") ? files.peek(target) : [];
  const folders = new Map<string, Folder>();
  const spots = [...logical, ...physical];
  const folderAt = (path: string, pwd: string): Folder =>
    spots.some((spot) => spot.path === path && spot.kind) ? { cwd: path, pwd } : { cwd: path, pwd, isMissing: true };
  for (const { path } of physical) folders.set(path, folderAt(path, path));
  for (const { path } of logical) folders.set(path, folderAt(path, spelt));
  if (spots.some((spot) => spot.unsure || spot.kind === "other")) return [arrive(NOWHERE), stay];
  // bash refuses `missing/..`, which leads somewhere all the same.
  const isDirect = !/(?:^|\/)(?!\.\.?\/)[^/]+\/+(?:\.\/+)*\.\.(?:\/|$)/.test(target);
  const isThere = spots.every(({ kind, path }) => kind === "folder" && line.analysis.view.canEnter(path));
  const isSure = isDirect && isThere && !line.hasUnseenChanges && (name === "cd" || frame.dialect !== "sh");
  return [...[...folders.values()].map(arrive), ...(isSure ? [] : [stay])];
}

export const MOVING: Record<string, Builtin> = { "cd pushd": cd, popd };
