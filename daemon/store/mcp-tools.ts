// The definitions of MCP tools, pinned when first seen.
import { canonicalJson, isRecord } from "../../proto/canonical.ts";
import type { Store } from "./store.ts";

export interface ToolKey {
  /** The enrolled folder. */
  project: string;
  server: string;
  tool: string;
}

/** Each definition is the canonical JSON of its pinned fields. */
export interface Pin extends ToolKey {
  accepted: string;
  latest: string;
  /** The last definition that differed from the accepted one. It stays if the server changes back: a model has read it. */
  changed: string | null;
}

const KEY = "project = @project AND server = @server AND tool = @tool";

export function findPin(store: Store, key: ToolKey): Pin | undefined {
  return store.get<Pin>(`SELECT * FROM mcp_tools WHERE ${KEY}`, key);
}

export function listPins(store: Store, project: string): Pin[] {
  return store.all<Pin>("SELECT * FROM mcp_tools WHERE project = ? ORDER BY server, tool", project);
}

export function pinnedTools(store: Store, project: string, server: string): string[] {
  const rows = store.all<ToolKey>("SELECT tool FROM mcp_tools WHERE project = ? AND server = ?", project, server);
  return rows.map(({ tool }) => tool);
}

/** Notes a definition that a server listed. The first is accepted as it is. */
export function seeTool(store: Store, key: ToolKey, definition: unknown): Pin | undefined {
  const { title, description, inputSchema, outputSchema, annotations } = isRecord(definition) ? definition : {};
  const seen = canonicalJson({ title, description, inputSchema, outputSchema, annotations });
  const pin = findPin(store, key);
  if (pin?.latest === seen) return pin;
  store.run(
    `INSERT INTO mcp_tools VALUES (@project, @server, @tool, @seen, @seen, NULL)
     ON CONFLICT DO UPDATE SET latest = @seen, changed = iif(accepted = @seen, changed, @seen)`,
    { ...key, seen },
  );
  return findPin(store, key);
}

/** Accepts the definition that the operator was shown. False if the tool has changed again since. */
export function acceptPin(store: Store, pin: Pin): boolean {
  const unchanged = `${KEY} AND latest = @latest AND changed = @changed`;
  return store.run(`UPDATE mcp_tools SET accepted = latest, changed = NULL WHERE ${unchanged}`, pin) === 1;
}
