// What became of the last attempts to fetch the team's bundle. No decision reads it.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { attempt } from "../base/disk.ts";
import { readJson, replaceFile } from "../base/files.ts";
import type { Home } from "../base/home.ts";
import type { BundleStanding, TeamKey } from "../policy/bundle.ts";
import type { Membership } from "../policy/membership.ts";

export interface SyncState {
  source: string;
  key: TeamKey;
  /** When the source last had the bundle in force. */
  confirmed_at?: string;
  /** Why the last attempt failed, if it did. */
  failure?: { at: string; message: string; remedy?: string };
  /** The newest bundle that was taken, so that losing the copy does not let an older one in. */
  taken?: BundleStanding & { tag?: string };
}

/** Starts afresh for another key. A tag means nothing to another source. */
export function readSyncState(home: Home, { source, key }: Membership): SyncState {
  const state = attempt(() => readJson(fileOf(home)) as SyncState | null);
  if (state?.key !== key) return { source, key };
  return state.source === source ? state : { source, key, taken: state.taken && { ...state.taken, tag: undefined } };
}

export function writeSyncState(home: Home, state: SyncState): void {
  replaceFile(fileOf(home), `${JSON.stringify(state, null, 2)}\n`, 0o600);
}

export function removeSyncState(home: Home): void {
  rmSync(fileOf(home), { force: true });
}

function fileOf({ dir }: Home): string {
  return join(dir, "team-sync.json");
}
