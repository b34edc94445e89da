// Reads replay files back: verified, decrypted, and with the policies that decided.
import { existsSync, statSync } from "node:fs";
import { dirname } from "node:path";
import type { Digest } from "../../proto/canonical.ts";
import { Code, ShiinError } from "../../proto/codes.ts";
import type { PolicySnapshot } from "../../proto/policy.ts";
import { readJson } from "../base/files.ts";
import type { Home, Project } from "../base/home.ts";
import { decrypt, type Encrypted } from "./cipher.ts";
import { decisionFiles, snapshotFile } from "./evidence-files.ts";
import { type Keys, loadKeys } from "./keys.ts";
import { REPLAY_RECORD_SCHEMA, type ReplayRecord } from "./replay-record.ts";
import { openSigned, ownVerifiers, unverified, type Verifier } from "./signed.ts";

/** A file's time comes from a coarser clock than a record's. */
const FILE_TIME_SLACK_MS = 2000;

export interface Replay {
  file: string;
  record: ReplayRecord;
  /** In the order of `record.policies`. One snapshot is one object, however many replays share it. */
  snapshots: PolicySnapshot[];
}

export class ReplayReader {
  readonly #snapshots = new Map<Digest, PolicySnapshot>();

  private constructor(
    readonly keys: Keys[],
    readonly verifiers: Verifier[],
    readonly folders: string[],
  ) {}

  /** Snapshots are looked for beside the replay file, and then in the project's evidence. */
  static async open(home: Home, project?: Project): Promise<ReplayReader> {
    const { all } = await loadKeys(home);
    return new ReplayReader(all, ownVerifiers(home), project ? [project.evidence] : []);
  }

  read(file: string): Replay {
    const { kind, payload } = openSigned(file, this.verifiers);
    if (kind !== "encrypted-replay") {
      throw new ShiinError(Code.invalidInput, `${file} is a ${kind}, which holds nothing to replay.`, {
        remedy: "Name a .replay.json file. `shiin verify` checks this one.",
      });
    }
    const record = decrypt(payload, payload.request_id, this.keys, file) as ReplayRecord;
    if (record.schema !== REPLAY_RECORD_SCHEMA) {
      throw unverified(file, `Shiin ${record.engine} recorded it in a format that this version cannot read`);
    }
    return { file, record, snapshots: record.policies.map((digest) => this.#snapshot(digest, payload.key_id, file)) };
  }

  #snapshot(digest: Digest, replayKey: Digest, file: string): PolicySnapshot {
    const known = this.#snapshots.get(digest);
    if (known) return known;
    const places = [dirname(file), ...this.folders].map((folder) => snapshotFile(folder, digest, replayKey));
    const path = places.find((place) => existsSync(place));
    if (!path) {
      throw new ShiinError(
        Code.evidenceInvalid,
        `The policy that decided ${file} is missing: there is no ${places[0]}.`,
        {
          remedy: "Copy that file from the evidence folder too.",
        },
      );
    }
    const snapshot = decrypt(readJson(path) as Encrypted, digest, this.keys, path) as PolicySnapshot;
    this.#snapshots.set(digest, snapshot);
    return snapshot;
  }
}

/**
 * The project's replays, oldest first, one in memory at a time. With none there, no keys are needed.
 * A file that cannot be read ends it with that error, unless `onUnreadable` takes it.
 */
export async function* readReplays(
  home: Home,
  project: Project,
  since?: Date,
  onUnreadable?: (error: ShiinError) => void,
): AsyncGenerator<Replay> {
  const earliest = since?.getTime() ?? 0;
  const files = replayFiles(project.evidence, earliest - FILE_TIME_SLACK_MS);
  if (files.length === 0) return;
  const reader = await ReplayReader.open(home);
  for (const file of files) {
    try {
      const replay = reader.read(file);
      if (Date.parse(replay.record.recorded_at) >= earliest) yield replay;
    } catch (error) {
      // Retention may have removed it meanwhile.
      if (!existsSync(file)) continue;
      if (!onUnreadable) throw error;
      onUnreadable(ShiinError.from(error));
    }
  }
}

function replayFiles(folder: string, earliest: number): string[] {
  return decisionFiles(folder, "replay")
    .map((path) => ({ path, time: statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0 }))
    .filter(({ time }) => time >= earliest)
    .sort((a, b) => a.time - b.time)
    .map(({ path }) => path);
}
