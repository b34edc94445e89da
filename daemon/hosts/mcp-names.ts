// Some hosts glue an MCP server's name to its tool's, and a rule for the server must still find the call.
import { isSpelt, type ToolName, type ToolSpelling } from "../extensions/mcp/spelling.ts";
import type { ServerList, ToolOperations } from "./host.ts";
import { readSetting } from "./host-files.ts";
import { all, mcpCall, unknown } from "./operations.ts";

const LONGEST_NAME = 256;

/** The commonest spelling, which others vary. */
export const GLUED: ToolSpelling = { prefix: "mcp__", separator: "__", plain: (name) => name.replace(/[^\w-]/g, "_") };

export function serversIn(lists: ServerList[]): string[] {
  return lists.flatMap(({ file, key }) => Object.keys(readSetting(file, key) ?? {}));
}

/**
 * The call that a host's name for a tool stands for, if that is an MCP tool's. If the known servers leave the split
 * ambiguous, the result has every possible call and an unknown operation, so that any deny applies and no rule allows it.
 */
export function gluedMcpCall(
  name: string,
  spelling: ToolSpelling,
  input: unknown,
  servers: () => string[],
  scope?: string,
): ToolOperations | undefined {
  const splits = splitsOf(name, spelling);
  const known = splits.length > 0 ? [...new Set(servers())] : [];
  const settled = splits.flatMap(({ server, tool }) =>
    known.filter((each) => isSpelt(each, server, spelling)).map((each) => mcpCall(each, tool, input, scope)),
  );
  const [first, ...others] =
    settled.length > 0 ? settled : splits.map(({ server, tool }) => mcpCall(server, tool, input));
  if (!first || others.length === 0) return first;
  return all(first, ...others, unknown(first.actionType, "the tool's name does not say which MCP server it is on"));
}

function splitsOf(name: string, { prefix, separator, longest, suffix }: ToolSpelling): ToolName[] {
  if (!name.startsWith(prefix) || name.length > LONGEST_NAME) return [];
  const glued = name.slice(prefix.length);
  const parts = glued.split(separator);
  const splits = parts
    .map((_, index) => ({ server: parts.slice(0, index).join(separator), tool: parts.slice(index).join(separator) }))
    .filter(({ server, tool }) => server && tool);
  // A cut can take the separator too.
  const end = splits.length === 0 && name.length === longest ? suffix?.exec(glued) : undefined;
  return end ? [{ server: glued.slice(0, end.index), tool: end[0] }] : splits;
}
