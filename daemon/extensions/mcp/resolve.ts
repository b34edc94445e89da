// From an MCP call to operations. The proxy's calls and those that a hook sees both come through here.
import { fileURLToPath } from "node:url";
import { digestOf, isRecord } from "../../../proto/canonical.ts";
import { type Proxied, resourceActionType, toolActionType } from "../../../proto/mcp.ts";
import type { McpMapping } from "../../../proto/policy.ts";
import type { Project } from "../../base/home.ts";
import type { McpOperation, Operation } from "../../classify/operation.ts";
import type { Objection } from "../../engine/action.ts";
import type { Policy } from "../../engine/policy.ts";
import { findPin, type Pin, pinnedTools, seeTool } from "../../store/mcp-tools.ts";
import type { Store } from "../../store/store.ts";
import { findTask } from "../../store/tasks.ts";
import { Arguments, mapArguments } from "./arguments.ts";
import { mapFilesystemTool } from "./filesystem.ts";
import { type HookCaller, leaveToProxy } from "./one-gate.ts";
import { foldersBehind, proxiesBehind } from "./proxies.ts";
import { namesBehind, type ToolName, type ToolPattern, type ToolSpelling, toolPatternOf } from "./spelling.ts";

export interface McpContext {
  store: Store;
  project: Project;
  root: string;
  mappings: Record<string, McpMapping>;
  policies: Policy[];
  /** A trusted policy governs the folder. Elsewhere no tool is pinned. */
  governs: boolean;
  proxied?: Proxied | undefined;
  /** The proposal's own fields. Without them no call is left to the proxy. */
  caller?: (HookCaller & { host: { tool?: string }; spelling?: ToolSpelling }) | undefined;
}

export interface ResolvedMcp {
  /** A tool's action type, with the server's own spelling where that is known. */
  actionType?: string | undefined;
  operations: Operation[];
  objections: Objection[];
  /** The call is certain to pass through the proxy, which decides it. */
  leftToProxy: boolean;
}

const CHANGED: Objection = {
  decision: "pending",
  cause: "mcp.changed",
  detail: "The tool's definition has changed since it was first seen. Review it with `shiin mcp accept`.",
};

export function resolveMcp(operation: McpOperation, context: McpContext): ResolvedMcp {
  const { store, root, proxied, caller } = context;
  const leftToProxy = !proxied && caller !== undefined && leaveToProxy(store, root, operation, caller);
  if (operation.op === "mcp-read") return { operations: resourceOperations(operation), objections: [], leftToProxy };

  const readings = ownNames(operation, context).map((name) => {
    if (!context.governs) return { ...name, pin: undefined };
    const key = { project: context.project.root, ...name };
    const pin = proxied?.definition === undefined ? findPin(store, key) : seeTool(store, key, proxied.definition);
    return { ...name, pin };
  });
  const [likeliest = operation] = readings;
  return {
    actionType: toolActionType(likeliest.server, likeliest.tool),
    operations: readings.flatMap(({ pin, ...name }) => toolOperations({ ...operation, ...name }, pin, context)),
    objections: readings.some(({ pin }) => pin?.changed) ? [CHANGED] : [],
    leftToProxy,
  };
}

/** The server's own names that a host's spelling can stand for. */
function ownNames({ server, tool }: ToolName, context: McpContext): ToolName[] {
  const { store, project, root, caller } = context;
  if (!caller?.spelling) return [{ server, tool }];
  return namesBehind({ server, tool }, caller.host.tool ?? "", caller.spelling, {
    listed: pinnedTools(store, project.root, server),
    isProxied: proxiesBehind(caller.pid, root, server).length > 0,
    patterns: patternsIn(context),
  });
}

/** Every tool that bears on a decision by its name. A mapping restricts, since it brings the rules on files to a tool. */
function patternsIn({ store, root, policies, mappings }: McpContext): ToolPattern[] {
  const ofRules = policies
    .flatMap(({ rules }) => rules)
    .flatMap(({ action_types = [], effect }) =>
      action_types.flatMap((type) => toolPatternOf(type, effect !== "allow")),
    );
  const forbidden = findTask(store, root)?.task.forbid?.action_types ?? [];
  const mapped = Object.entries(mappings).flatMap(([server, { tools = {} }]): ToolPattern[] => [
    ...Object.keys(tools).map((tool) => ({ server, tool, restricts: true })),
    { server, tool: "", open: "tool", restricts: true },
  ]);
  const ofDocuments = policies.flatMap(({ documents }) => documents?.tools ?? []);
  return [
    ...ofRules,
    ...forbidden.flatMap((type) => toolPatternOf(type, true)),
    ...mapped,
    ...ofDocuments.map((tool) => ({ tool, restricts: true })),
  ];
}

function toolOperations(
  call: McpOperation & { op: "mcp-call" },
  pin: Pin | undefined,
  context: McpContext,
): Operation[] {
  const { root, proxied } = context;
  const actionType = toolActionType(call.server, call.tool);
  const mapping = own(context.mappings, call.server);
  const roles = own(mapping?.tools, call.tool);
  const args = new Arguments(isRecord(call.arguments) ? call.arguments : {});

  const folders = proxied ? proxied.folders : mapping?.mapping && foldersBehind(context.caller?.pid, root, call.server);
  const ready = mapping?.mapping && mapFilesystemTool(call.tool, args, { root, folders });
  // A hook's directory follows the agent, while the server stays where the host started it.
  const mapped =
    roles && mapArguments(roles, args, { root, cwd: proxied ? undefined : (context.caller?.start ?? root) });
  const effects = [...(ready ?? []), ...(mapped ?? [])];
  return [
    {
      op: "tool",
      actionType,
      digest: digestOf(call.arguments ?? {}),
      described: effects.length > 0 && !mapping?.restricts_only,
      // A ready mapping says exactly what is destroyed, so the hint adds nothing to it.
      signals: (!ready || mapping?.restricts_only) && isDestructive(pin) ? ["destructive_tool"] : [],
    },
    ...effects,
    ...[...args.doubts].map((why): Operation => ({ op: "unknown", actionType, why })),
  ];
}

/** The only annotation that counts: a server's word can make a decision stricter, never looser. */
function isDestructive(pin: Pin | undefined): boolean {
  return [pin?.accepted, pin?.latest].some((definition) => {
    if (!definition?.includes('"destructiveHint":true')) return false;
    return (
      (JSON.parse(definition) as { annotations?: { destructiveHint?: unknown } }).annotations?.destructiveHint === true
    );
  });
}

/** A resource always needs a rule of its own. One that names a file is also a read of that file. */
function resourceOperations({ server, uri }: McpOperation & { op: "mcp-read" }): Operation[] {
  const actionType = resourceActionType(server);
  const resource: Operation = { op: "tool", actionType, digest: digestOf(uri) };
  const url = URL.parse(uri, "file:///");
  if (url && url.protocol !== "file:") return [resource];
  const path = url && pathOf(url);
  const read: Operation[] = path ? [{ op: "read", path }] : [];
  // Servers differ on anything else: `..`, a query, a host, or no scheme at all.
  if (path && /^file:\/\/\/[^?#\\\p{Cc}]*$/u.test(uri) && !/\/(\.|%2e){2}(\/|$)/i.test(uri)) return [resource, ...read];
  return [
    resource,
    ...read,
    { op: "unknown", actionType, why: "the resource may be a file, and its URI is not a plain one" },
  ];
}

function pathOf(url: URL): string | undefined {
  try {
    return fileURLToPath(url);
  } catch {
    return undefined;
  }
}

function own<T>(table: Record<string, T> | undefined, key: string): T | undefined {
  return table && Object.hasOwn(table, key) ? table[key] : undefined;
}
