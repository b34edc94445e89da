// Writes receipts, replay inputs and checkpoints. Loaded only when evidence is on.
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { rename, writeFile } from "node:fs/promises";
import type { Digest } from "../../proto/canonical.ts";
import { Code, messageOf, ShiinError } from "../../proto/codes.ts";
import { CHECKPOINT_SCHEMA, ENCRYPTED_REPLAY_SCHEMA, RECEIPT_SCHEMA } from "../../proto/evidence.ts";
import { readConfig } from "../base/config.ts";
import { errnoOf, replaceFile, stampOf } from "../base/files.ts";
import type { Project } from "../base/home.ts";
import type { Head } from "../store/log-heads.ts";
import type { Store } from "../store/store.ts";
import { encrypt } from "./cipher.ts";
import type { DecisionEntry } from "./entry.ts";
import { signEnvelope } from "./envelope.ts";
import { checkpointFile, decisionFile, publicKeyFile, snapshotFile } from "./evidence-files.ts";
import { type Keys, keyListPath, loadKeys } from "./keys.ts";
import { replayRecord } from "./replay-record.ts";
import { Retention } from "./retention.ts";

/** The format's limit: 8 MiB, in base64. A larger input leaves a receipt but no replay file. */
const MAX_CIPHERTEXT_LENGTH = 11_184_832;

export class Evidence {
  readonly #retention: Retention;
  #loaded: { stamp: string; keys: Keys } | undefined;

  constructor(readonly store: Store) {
    this.#retention = new Retention(store);
  }

  /** The key store is read once, and again after `shiin key rotate`. */
  async keys(): Promise<Keys> {
    const { home } = this.store;
    const stamp = `${readConfig(home).evidence.key_store} ${stampOf(keyListPath(home))}`;
    if (this.#loaded?.stamp !== stamp) this.#loaded = { stamp, keys: (await loadKeys(home)).current };
    return this.#loaded.keys;
  }

  /** Writes a decision's receipt and replay input, all or nothing. Returns the files. */
  async record({ evidence: folder }: Project, entry: DecisionEntry, requestDigest: Digest): Promise<string[]> {
    const keys = await this.keys();
    const files: string[] = [];
    const write = (path: string, text: string) => {
      files.push(path);
      writeFileSync(path, text, { mode: 0o600 });
      this.#retention.count(folder, text.length);
    };
    try {
      publish(folder, keys);
      const replay = await this.#replayOf(folder, entry, keys);
      const { id } = entry.request;
      let attempt = 1;
      while (existsSync(decisionFile(folder, id, "receipt", attempt))) attempt++;
      write(decisionFile(folder, id, "receipt", attempt), receiptOf(entry, requestDigest, keys));
      if (replay) write(decisionFile(folder, id, "replay", attempt), replay);
      return files;
    } catch (cause) {
      for (const file of files) rmSync(file, { force: true });
      throw new ShiinError(Code.logUnwritable, `Evidence could not be written to ${folder}: ${messageOf(cause)}.`, {
        remedy: "Make it a writable folder, with room on the disk, or turn evidence off.",
        cause,
      });
    }
  }

  /** Signs a head that is on the disk, and applies the retention settings. */
  async settle({ evidence: folder }: Project, { seq, digest }: Head): Promise<void> {
    const keys = await this.keys();
    const signed_at = new Date().toISOString();
    const checkpoint = { schema: CHECKPOINT_SCHEMA, key_id: keys.public.key_id, seq, head: digest, signed_at } as const;
    publish(folder, keys);
    // Not `replaceFile`, whose sync would hold up the actions that arrive meanwhile.
    const draft = `${checkpointFile(folder)}.${randomUUID()}.tmp`;
    try {
      await writeFile(draft, signEnvelope("checkpoint", checkpoint, keys), { mode: 0o600, flush: true });
      await rename(draft, checkpointFile(folder));
    } finally {
      rmSync(draft, { force: true });
    }
    await this.#retention.enforce(folder);
  }

  async #replayOf(folder: string, entry: DecisionEntry, keys: Keys): Promise<string | undefined> {
    if (!entry.evaluation) return undefined;
    for (const { digest, snapshot } of entry.evaluation.policies) {
      const path = snapshotFile(folder, digest, keys.replay.id);
      if (touch(path)) continue;
      const text = JSON.stringify(await encrypt(snapshot, digest, keys));
      replaceFile(path, text, 0o600);
      this.#retention.count(folder, text.length);
    }
    const request_id = entry.request.id;
    const encrypted = await encrypt(replayRecord(entry, entry.evaluation), request_id, keys);
    if (encrypted.ciphertext.length > MAX_CIPHERTEXT_LENGTH) return undefined;
    return signEnvelope("encrypted-replay", { schema: ENCRYPTED_REPLAY_SCHEMA, request_id, ...encrypted }, keys);
  }
}

function receiptOf({ request, decision }: DecisionEntry, requestDigest: Digest, keys: Keys): string {
  const receipt = {
    schema: RECEIPT_SCHEMA,
    key_id: keys.public.key_id,
    request_id: request.id,
    decision: decision.decision,
    reason: decision.reason,
    policy_snapshot: request.policy_snapshot,
    request_digest: requestDigest,
    signed_at: new Date().toISOString(),
  } as const;
  return signEnvelope("receipt", receipt, keys);
}

/** Makes the folder, with the public key of what is about to be signed in it. */
function publish(folder: string, keys: Keys): void {
  const path = publicKeyFile(folder, keys.public.key_id);
  if (existsSync(path)) return;
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  replaceFile(path, `${JSON.stringify(keys.public, null, 2)}\n`);
}

/** Marks a snapshot as in use, for retention. False when it is not stored. */
function touch(path: string): boolean {
  try {
    const now = new Date();
    utimesSync(path, now, now);
    return true;
  } catch (error) {
    if (errnoOf(error) === "ENOENT") return false;
    throw error;
  }
}
