// Some hosts glue an MCP server's name to its tool's, and a rule for the server must still find the call.

import type { ToolOperations } from "./host.ts";
import { all, mcpCall, unknown } from "./operations.ts";

const LONGEST_NAME = 256;

/** `spelt` is the server's name as it stands in its tools' names. */
export interface KnownServer {
  name: string;
  spelt: string;
  scope?: string;
}

/**
 * The call that `server<separator>tool` stands for. If the known servers leave the split ambiguous, the result has
 * every possible call and an unknown operation, so that any deny applies and no rule allows it.
 */
export function gluedMcpCall(
  name: string,
  separator: string,
  input: unknown,
  known: KnownServer[],
): ToolOperations | undefined {
  if (name.length > LONGEST_NAME) return undefined;
  const parts = name.split(separator);
  const splits = parts
    .map((_, index) => ({ server: parts.slice(0, index).join(separator), tool: parts.slice(index).join(separator) }))
    .filter(({ server, tool }) => server && tool);
  const settled = splits.flatMap(({ server, tool }) => {
    const matches = new Map(known.filter(({ spelt }) => spelt === server).map((each) => [each.name, each]));
    return [...matches.values()].map((each) => mcpCall(each.name, tool, input, each.scope));
  });
  const [first, ...others] =
    settled.length > 0 ? settled : splits.map(({ server, tool }) => mcpCall(server, tool, input));
  if (!first || others.length === 0) return first;
  return all(first, ...others, unknown(first.actionType, "the tool's name does not say which MCP server it is on"));
}
