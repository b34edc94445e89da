// The vocabulary that every host's tools are put into, so that one action is the same on all of them.
import { digestOf } from "../../proto/canonical.ts";
import { resourceActionType, toolActionType } from "../../proto/mcp.ts";
import type { Operation } from "../classify/operation.ts";
import type { Fields, ToolOperations } from "./host.ts";

/** A host's tools by name. `undefined` from one means that this use of it is not understood. */
export type Tools = Record<string, (input: Fields, context: ToolContext) => ToolOperations | undefined>;

export interface ToolContext {
  host: string;
  tool: string;
  /** Where the host was started. */
  start: string;
  session?: string;
}

export function describe(tools: Tools, input: Fields, context: ToolContext): ToolOperations {
  const known = Object.hasOwn(tools, context.tool) ? tools[context.tool]?.(input, context) : undefined;
  return known ?? opaque(input, context);
}

/** A tool that is known only by its name. */
export function opaque(input: Fields, { host, tool }: ToolContext): ToolOperations {
  const actionType = `x-${host}.${tool}`;
  return { actionType, operations: [{ op: "tool", actionType, digest: digestOf(input) }] };
}

/** One call that does all of these. It has the first one's action type. */
export function all(first: ToolOperations, ...others: ToolOperations[]): ToolOperations {
  return { actionType: first.actionType, operations: [first, ...others].flatMap(({ operations }) => operations) };
}

export function unknown(actionType: string, why: string): ToolOperations {
  return { actionType, operations: [{ op: "unknown", actionType, why }] };
}

export function shell(command: string, cwd?: string): ToolOperations {
  return { actionType: "shell.exec", operations: [{ op: "shell", command, ...(cwd ? { cwd } : {}) }] };
}

export function read(...paths: string[]): ToolOperations {
  return { actionType: "fs.read", operations: paths.map((path) => ({ op: "read", path })) };
}

export function listPaths(paths: string[], pattern?: string): ToolOperations {
  const operations = orHere(paths).map((path): Operation => ({ op: "list", path, ...(pattern ? { pattern } : {}) }));
  return { actionType: "fs.list", operations };
}

/** Every host's search looks into hidden files. */
export function search(
  paths: string[],
  filters: { globs: string[]; type?: string; ignored?: boolean },
): ToolOperations {
  const { globs, type, ignored } = filters;
  const given = { ...(globs.length > 0 && { globs }), ...(type && { type }), ...(ignored && { ignored }) };
  const operations = orHere(paths).map((path): Operation => ({ op: "search", path, hidden: true, ...given }));
  return { actionType: "fs.read", operations };
}

export function write(paths: string[], content: string | undefined): ToolOperations {
  return { actionType: "fs.write", operations: paths.map((path) => ({ op: "write", path, content })) };
}

/** `content` is the text that goes in, and `replaced` the text that comes out. */
export function edit(paths: string[], content: string | undefined, replaced?: string): ToolOperations {
  return {
    actionType: "fs.write",
    operations: paths.map((path) => ({ op: "write", path, content, edit: true, replaced })),
  };
}

export function patch(text: string): ToolOperations {
  return { actionType: "fs.write", operations: [{ op: "patch", text: text.trim() }] };
}

export function fetchUrls(...urls: string[]): ToolOperations {
  return { actionType: "net.fetch", operations: urls.map((url) => ({ op: "fetch", url })) };
}

/** The provider picks the engine, so a reserved name stands in for it, which a policy can allow or deny. */
export function webSearch(query: string): ToolOperations {
  return fetchUrls(`https://web-search.invalid/?${new URLSearchParams({ q: query })}`);
}

export function mcpCall(server: string, tool: string, input: unknown, scope?: string): ToolOperations {
  const call = { op: "mcp-call", server, tool, arguments: input, ...(scope && { scope }) } as const;
  return { actionType: toolActionType(server, tool), operations: [call] };
}

export function mcpRead(server: string, uri: string): ToolOperations {
  return { actionType: resourceActionType(server), operations: [{ op: "mcp-read", server, uri }] };
}

export function internal(name: string): ToolOperations {
  return { actionType: "agent.internal", operations: [{ op: "internal", name }] };
}

/** Tools with no effect outside the host, or that only start more agent work, which is hooked in its turn. */
export function internalTools(names: string): Tools {
  return Object.fromEntries(names.split(/\s+/).map((name) => [name, () => internal(name)]));
}

function orHere(paths: string[]): string[] {
  return paths.length > 0 ? paths.map((path) => path || ".") : ["."];
}
