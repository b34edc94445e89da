// A tool's arguments, read as a mapping in the policy says.
import { isAbsolute, resolve } from "node:path";
import { foldKey } from "../../../proto/mcp.ts";
import type { ArgumentRole } from "../../../proto/policy.ts";
import { shellQuote } from "../../base/text.ts";
import type { Operation } from "../../classify/operation.ts";

const DIRECTORY_ARGUMENT = /^(cwd|dir|directory|work(ing)?[-_]?dir(ectory)?)$/;

/** One call's arguments. Whatever cannot be read for certain is noted in `doubts`, and makes the call unknown. */
export class Arguments {
  readonly doubts = new Set<string>();
  readonly #keys: string[];

  constructor(readonly values: Record<string, unknown>) {
    this.#keys = Object.keys(values);
  }

  get(name: string): unknown {
    const folded = foldKey(name);
    if (this.#keys.some((key) => key !== name && foldKey(key) === folded)) {
      this.doubts.add(`the argument \`${name}\` is also given in another case`);
    }
    return Object.hasOwn(this.values, name) ? this.values[name] : undefined;
  }

  /** A string, or a list of them. */
  strings(name: string): string[] {
    const given = [this.get(name)].flat();
    const strings = given.filter((value) => typeof value === "string");
    if (strings.length === 0 || strings.length < given.length) {
      this.doubts.add(`the argument \`${name}\` is missing, or is not text`);
    }
    return strings;
  }

  /** A relative path, taken from the workspace's root so that deny rules still see it. */
  guess(name: string, path: string, root: string): string {
    this.doubts.add(`the argument \`${name}\` is not an absolute path, and only the server knows where it leads`);
    return /^~(\/|$)/.test(path) ? path : resolve(root, path);
  }
}

/** `cwd` is where the server runs commands; undefined means the call's own directory. */
export function mapArguments(
  roles: Record<string, ArgumentRole>,
  args: Arguments,
  { root, cwd }: { root: string; cwd: string | undefined },
): Operation[] {
  const named = (role: ArgumentRole) => Object.keys(roles).filter((name) => roles[name] === role);
  const texts = (role: ArgumentRole) => named(role).flatMap((name) => args.strings(name));
  const paths = (role: ArgumentRole) =>
    named(role).flatMap((name) => args.strings(name).flatMap((path) => readings(args, name, path, root)));
  const content = named("content").length > 0 ? { content: texts("content").join("\n") } : {};
  const method = () => (args.get("method") === undefined ? {} : { method: args.strings("method").join() });

  return [
    ...(["read", "list", "mkdir", "delete"] as const).flatMap((op) => paths(op).map((path) => ({ op, path }))),
    ...paths("search").map((path) => ({ op: "search" as const, path, hidden: true, ignored: true })),
    ...paths("write").map((path) => ({ op: "write" as const, path, ...content })),
    ...moves(paths("move-from"), paths("move-to"), args),
    ...texts("url").map((url) => ({ op: "fetch" as const, url, ...method() })),
    ...texts("sql").map((text) => ({ op: "sql" as const, text })),
    ...named("command").flatMap((name) => commands(args, name, directory(args, root) ?? cwd)),
  ];
}

/** A server may remove `..` as text, or leave it to the system, which follows symlinks first. */
function readings(args: Arguments, name: string, path: string, root: string): string[] {
  if (!isAbsolute(path)) return [args.guess(name, path, root)];
  return path.split("/").includes("..") ? [path, resolve(path)] : [path];
}

/** Every source and every destination is in at least one move, without trying each pair. */
export function moves(sources: string[], destinations: string[], args: Arguments): Operation[] {
  const [source, destination] = [sources[0], destinations[0]];
  if (source !== undefined && destination !== undefined) {
    return [
      ...sources.map((from) => ({ op: "move" as const, from, to: destination })),
      ...destinations.slice(1).map((to) => ({ op: "move" as const, from: source, to })),
    ];
  }
  if (source !== destination) args.doubts.add("only one end of the move is known");
  return [
    ...sources.map((path) => ({ op: "delete" as const, path })),
    ...destinations.map((path) => ({ op: "write" as const, path })),
  ];
}

/** A string is a shell line, and a list is one program with its arguments. */
function commands(args: Arguments, name: string, cwd: string | undefined): Operation[] {
  const words = args.strings(name);
  if (words.length === 0) return [];
  const isList = Array.isArray(args.get(name));
  const command = isList ? words.map(shellQuote).join(" ") : words.join();
  if (isList && /\s/.test(words[0] ?? "")) args.doubts.add(`the argument \`${name}\` may be a list of shell lines`);
  return [{ op: "shell", command, ...(cwd && { cwd }) }];
}

function directory(args: Arguments, root: string): string | undefined {
  const names = Object.keys(args.values).filter((key) => DIRECTORY_ARGUMENT.test(foldKey(key)));
  const folders = names.flatMap((name) => args.strings(name).flatMap((path) => readings(args, name, path, root)));
  if (new Set(folders).size > 1) args.doubts.add("the command's folder can be read in more than one way");
  return folders[0];
}
