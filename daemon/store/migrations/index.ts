import type Database from "better-sqlite3";
import type { Home } from "../../base/home.ts";
import trust from "./001-trust.ts";
import logHeads from "./002-log-heads.ts";
import approvals from "./003-approvals.ts";
import mcpTools from "./004-mcp-tools.ts";
import posture from "./005-posture.ts";
import encryption from "./006-encryption.ts";
import folderIds from "./007-folder-ids.ts";
import devices from "./008-devices.ts";

/** SQL, or a function for what SQL alone cannot do. All that are due run in one transaction. */
type Migration = string | ((db: Database.Database, home: Home) => void);

/** The database's `user_version` counts those applied. Add to the end; never change one that has been released. */
export const MIGRATIONS: readonly Migration[] = [
  trust,
  logHeads,
  approvals,
  mcpTools,
  posture,
  encryption,
  folderIds,
  devices,
];
