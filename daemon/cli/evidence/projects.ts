import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute } from "node:path";
import { messageOf } from "../../../proto/codes.ts";
import { type Destination, destinationsOf } from "../../audit/destinations.ts";
import { unsentEvents } from "../../audit/export-state.ts";
import { readEventsFromEnd } from "../../audit/read.ts";
import { logBytes } from "../../audit/segments.ts";
import { attempt } from "../../base/disk.ts";
import { printable } from "../../base/text.ts";
import { isWithin } from "../../engine/action.ts";
import { DOCUMENT_FORMAT } from "../../extensions/documents.ts";
import { Policies } from "../../policy/load.ts";
import type { KnownProject } from "../../reports/projects.ts";
import { statsOf } from "../../reports/stats.ts";
import type { Store } from "../../store/store.ts";
import { findWorkspace } from "../../workspace/workspace.ts";
import { colour, print, printJson, warn } from "../output.ts";
import { everyProject } from "./project.ts";

export async function showProjects({ since, json }: { since: Date; json?: boolean }): Promise<void> {
  const { store, projects } = everyProject();
  const destinations = await destinationsOf(store);
  const loader = new Policies(DOCUMENT_FORMAT);
  // Finding a workspace can move an enrolment to it, so that comes before the list is read.
  for (const { root, enrolled } of projects())
    if (!enrolled && existsSync(root)) attempt(() => findWorkspace(store, root));
  const rows = [];
  for (const project of projects()) {
    rows.push(summaryOf(project, await stateOf(project, store, loader), since, destinations));
  }
  rows.sort((a, b) => (b.last_event_at ?? "").localeCompare(a.last_event_at ?? ""));
  if (json) return printJson(rows);
  if (rows.length === 0) return print("No project is set up. Run `shiin setup` in one.");
  const exported = destinations.length > 0;
  const table = [
    ["project", "state", "last event (UTC)", "allow", "pending", "deny", "log", ...(exported ? ["unsent"] : [])],
    ...rows.map((row) => [
      printable(isWithin(row.root, homedir()) ? `~${row.root.slice(homedir().length)}` : row.root),
      row.state,
      printable(row.last_event_at?.slice(0, 16).replace("T", " ") ?? "none"),
      ...[row.allow, row.pending, row.deny].map((count) => count.toLocaleString("en-US")),
      `${(row.log_bytes / 1e6).toFixed(1)} MB`,
      ...(exported ? [row.unsent.toLocaleString("en-US")] : []),
    ]),
  ];
  const widthOf = (column: number) => Math.max(...table.map((cells) => cells[column]?.length ?? 0));
  const widths = table[0]?.map((_, column) => widthOf(column)) ?? [];
  const [heading = "", ...lines] = table.map((cells) =>
    cells.map((cell, column) => cell[column < 3 ? "padEnd" : "padStart"](widths[column] ?? 0)).join("  "),
  );
  print(colour.dim(heading), ...lines, "", colour.dim(`Decisions since ${since.toISOString().slice(0, 16)}Z.`));
}

async function stateOf({ root, enrolled }: KnownProject, store: Store, loader: Policies): Promise<string> {
  // A log with no decision in it does not name its folder.
  if (!isAbsolute(root)) return "not set up";
  if (!existsSync(root)) return "folder gone";
  if (enrolled) return "set up";
  const workspace = attempt(() => findWorkspace(store, root));
  if (workspace?.enrolled) return "earlier log";
  const policies = workspace && (await loader.inForce(store, workspace).catch(() => undefined));
  return policies?.remote === undefined ? "not set up" : "team's";
}

function summaryOf({ root, dir, log }: KnownProject, state: string, since: Date, destinations: Destination[]) {
  const known = { root, state, log, log_bytes: logBytes(log) };
  try {
    const [last] = readEventsFromEnd(log);
    const { allow, pending, deny } = statsOf(log, since);
    const unsent = Math.max(0, ...destinations.map((each) => unsentEvents(dir, each)));
    return { ...known, last_event_at: last?.timestamp ?? null, allow, pending, deny, unsent };
  } catch (error) {
    warn(printable(`${log} could not be read: ${messageOf(error)}.`));
    return { ...known, state: "log unreadable", last_event_at: null, allow: 0, pending: 0, deny: 0, unsent: 0 };
  }
}
