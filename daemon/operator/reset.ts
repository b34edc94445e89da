// Starting again with an empty database. It must work when the old one cannot be opened.
import { existsSync, mkdirSync, readdirSync, renameSync } from "node:fs";
import { basename, join } from "node:path";
import { Code, ShiinError } from "../../proto/codes.ts";
import { readEventsFromEnd } from "../audit/read.ts";
import type { Home } from "../base/home.ts";
import { policyFileOf } from "../policy/load.ts";
import type { ProjectEvent } from "../state/transitions.ts";
import { filesOfDatabase, SET_ASIDE_PREFIX } from "../store/migrate.ts";
import { explainStoreError, Store } from "../store/store.ts";
import { enrolledRoots } from "../store/trust.ts";
import { type Made, makeLocally } from "./operator.ts";

/** The projects that a reset would forget. If the database cannot say, they are those that the audit logs name. */
export async function projectsToForget(home: Home): Promise<string[]> {
  return (await withOldDatabase(home, enrolledRoots)) ?? projectsInLogs(home);
}

/**
 * Records the reset in each project's log: beforehand, or if the database is unusable, which denies every action, as
 * soon as the new one exists. A broken log does not stop it. The result is where the old database is now.
 */
export async function resetDatabase(home: Home, projects: string[]): Promise<Made<string | undefined>> {
  const events = projects.map((project): ProjectEvent => ({ project, kind: "database.reset", details: {} }));
  const record = (store: Store) => makeLocally(store, () => ({ result: undefined, events }));
  const before = await withOldDatabase(home, record);

  const files = filesOfDatabase(home.database);
  const aside = join(home.dir, SET_ASIDE_PREFIX + new Date().toISOString().replaceAll(":", ""));
  if (files.length > 0) mkdirSync(aside, { mode: 0o700 });
  for (const file of files) renameSync(file, join(aside, basename(file)));
  const store = new Store(home, { afresh: true });
  try {
    const isRecorded = before && before.unrecorded?.code !== Code.databaseDamaged;
    const { unrecorded } = isRecorded ? before : await record(store);
    return { result: files.length > 0 ? aside : undefined, unrecorded };
  } finally {
    store.close();
  }
}

/** Undefined if the database is missing, damaged or locked. */
async function withOldDatabase<T>(home: Home, work: (store: Store) => T | Promise<T>): Promise<T | undefined> {
  let store: Store | undefined;
  try {
    store = new Store(home, { create: false });
    return await work(store);
  } catch (thrown) {
    if (ShiinError.from(explainStoreError(home, thrown)).code !== Code.databaseDamaged) throw thrown;
    return undefined;
  } finally {
    store?.close();
  }
}

function projectsInLogs(home: Home): string[] {
  const folders = existsSync(home.projects) ? readdirSync(home.projects) : [];
  const roots = folders.flatMap((folder) => lastWorkspaceIn(join(home.projects, folder, "audit.jsonl")) ?? []);
  return [...new Set(roots)].filter((root) => existsSync(policyFileOf(root)) && root !== join(home.dir, "..")).sort();
}

function lastWorkspaceIn(log: string): string | undefined {
  try {
    for (const { kind, payload } of readEventsFromEnd(log)) {
      if (kind === "policy.untrusted") break;
      if ("workspace" in payload) return String(payload.workspace);
    }
  } catch {
    // A log that cannot be read names no project.
  }
  return undefined;
}
