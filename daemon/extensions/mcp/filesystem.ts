// The ready mapping for @modelcontextprotocol/server-filesystem, which finds a path in its own way.
import { existsSync, readdirSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import { isRecord } from "../../../proto/canonical.ts";
import type { Operation } from "../../classify/operation.ts";
import { type Arguments, moves } from "./arguments.ts";

interface Call {
  args: Arguments;
  root: string;
  /** Every file that the argument could mean to the server. */
  paths(name: string): string[];
}

const read = (name: string) => (call: Call) => call.paths(name).map((path): Operation => ({ op: "read", path }));
const list = (call: Call) => call.paths("path").map((path): Operation => ({ op: "list", path }));
// A search walks the whole tree, whatever its pattern, and returns only names.
const walk = (call: Call) => call.paths("path").map((path): Operation => ({ op: "list", path, pattern: "**" }));

const TOOLS: Record<string, (call: Call) => Operation[]> = {
  read_file: read("path"),
  read_text_file: read("path"),
  read_media_file: read("path"),
  read_multiple_files: read("paths"),
  get_file_info: list,
  list_directory: list,
  list_directory_with_sizes: list,
  directory_tree: walk,
  search_files: walk,
  list_allowed_directories: ({ root }) => [{ op: "list", path: root }],
  create_directory: ({ paths }) => paths("path").map((path) => ({ op: "mkdir", path })),
  write_file: ({ args, paths }) => {
    const content = args.strings("content").join("\n");
    return paths("path").map((path) => ({ op: "write", path, content }));
  },
  edit_file: (call) => {
    if (call.args.get("dryRun") === true) return read("path")(call);
    const edits = [call.args.get("edits")].flat();
    const textOf = (key: string) => {
      const texts = edits.map((edit) => isRecord(edit) && edit[key]).filter((text) => typeof text === "string");
      if (texts.length < edits.length) call.args.doubts.add("the argument `edits` is not a list of edits");
      return texts.join("\n");
    };
    const [content, replaced] = [textOf("newText"), textOf("oldText")];
    return call.paths("path").map((path) => ({ op: "write", path, content, edit: true, replaced }));
  },
  // Given a symlink, the server moves the file that it points to.
  move_file: ({ args, paths }) => moves([...new Set(paths("source").flatMap(withTarget))], paths("destination"), args),
};

/** Undefined for a tool that the server is not known to have. `folders` are those the server may start a relative path from. */
export function mapFilesystemTool(
  tool: string,
  args: Arguments,
  { root, folders }: { root: string; folders: string[] | undefined },
): Operation[] | undefined {
  const absolute = (name: string, path: string): string[] => {
    if (/^~(\/|$)/.test(path)) return [resolve(homedir(), `.${path.slice(1)}`)];
    if (isAbsolute(path)) return [resolve(path)];
    return folders?.length ? folders.map((folder) => resolve(folder, path)) : [args.guess(name, path, root)];
  };
  const paths = (name: string) => {
    const spelt = args.strings(name).flatMap((path) => absolute(name, path));
    return [...new Set(spelt.flatMap((path) => [path, equivalentOnDisk(path)]))];
  };
  return Object.hasOwn(TOOLS, tool) ? TOOLS[tool]?.({ args, root, paths }) : undefined;
}

function withTarget(path: string): string[] {
  return existsSync(path) ? [path, realpathSync(path)] : [path];
}

/** Where a name does not exist, the server takes one that is the same under Unicode normalization. */
function equivalentOnDisk(path: string): string {
  if (existsSync(path)) return path;
  const names = path.split("/");
  let found = "/";
  for (const [index, name] of names.entries()) {
    const match = existsSync(join(found, name)) ? name : equivalentName(found, name.normalize());
    if (match === undefined) return join(found, names.slice(index).join("/"));
    found = join(found, match);
  }
  return found;
}

function equivalentName(folder: string, normalized: string): string | undefined {
  try {
    return readdirSync(folder).find((entry) => entry.normalize() === normalized);
  } catch {
    // The server cannot look there either.
    return undefined;
  }
}
