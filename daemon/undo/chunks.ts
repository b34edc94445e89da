// Files' content, as chunks that are kept once each and counted by use. A file that changes in one place adds one chunk.
import { hash } from "node:crypto";
import { readSync } from "node:fs";
import { deflateRawSync, inflateRawSync } from "node:zlib";
import type { Work } from "../base/slices.ts";
import type { UndoDatabase } from "./database.ts";

export const CHUNK_BYTES = 256 << 10;
/** 162 bits of SHA-256. */
const DIGEST_LENGTH = 27;
/** A smaller chunk gains less than compressing it costs. */
const MIN_DEFLATED_BYTES = 4096;
const ROWS_PER_STEP = 64;

const buffer = Buffer.allocUnsafeSlow(CHUNK_BYTES);

function chunkDigestOf(bytes: Buffer): string {
  return hash("sha256", bytes, "base64url").slice(0, DIGEST_LENGTH);
}

export function digestsIn(content: string): string[] {
  return content.match(new RegExp(`.{${DIGEST_LENGTH}}`, "g")) ?? [];
}

/** Reads at most `size` bytes of an open file, and gives its content. With a database, it also stores the chunks. */
export function* readChunks(fd: number, size: number, db?: UndoDatabase): Work<string> {
  let content = "";
  for (let at = 0; at < size; at += CHUNK_BYTES) {
    if (at > 0) yield;
    const bytes = buffer.subarray(0, readSync(fd, buffer, 0, Math.min(CHUNK_BYTES, size - at), at));
    const digest = chunkDigestOf(bytes);
    content += digest;
    if (db && !hasChunk(db, digest)) insertChunk(db, digest, bytes);
  }
  return content;
}

export function hasChunk(db: UndoDatabase, digest: string): boolean {
  return db.get("SELECT 1 FROM chunks WHERE digest = ?", digest) !== undefined;
}

function insertChunk(db: UndoDatabase, digest: string, bytes: Buffer): void {
  const packed =
    bytes.length < MIN_DEFLATED_BYTES ? bytes : deflateRawSync(bytes, { level: 1, chunkSize: bytes.length >> 1 });
  const row = packed.length < bytes.length ? [1, packed] : [0, bytes];
  const { lastInsertRowid } = db.change("INSERT INTO chunk_data (deflated, data) VALUES (?, ?)", ...row);
  db.change("INSERT INTO chunks VALUES (?, ?, 0)", digest, lastInsertRowid);
}

/** Counts one more use of each chunk, or one fewer. */
export function countUses(db: UndoDatabase, content: string | undefined, by: 1 | -1): void {
  for (const digest of content ? digestsIn(content) : []) {
    const { changes } = db.change("UPDATE chunks SET uses = uses + ? WHERE digest = ?", by, digest);
    if (changes === 0 && by > 0) throw Object.assign(new Error("It was pruned meanwhile"), { code: "SQLITE_BUSY" });
  }
}

/** A saved file's bytes, in order. Throws if a chunk is missing or damaged. */
export function* savedBytes(db: UndoDatabase, content: string): Generator<Buffer> {
  for (const digest of digestsIn(content)) {
    const sql = "SELECT deflated, data FROM chunks JOIN chunk_data USING (id) WHERE digest = ?";
    const row = db.get<{ deflated: number; data: Buffer }>(sql, digest);
    const bytes = row?.deflated ? inflateRawSync(row.data) : row?.data;
    if (!bytes || chunkDigestOf(bytes) !== digest) throw new Error("its saved copy is damaged");
    yield bytes;
  }
}

/** Deletes those of the chunks that nothing uses. */
export function dropUnused(db: UndoDatabase, digests: string[]): void {
  for (const digest of digests) {
    const row = db.get<{ id: number }>("DELETE FROM chunks WHERE digest = ? AND uses <= 0 RETURNING id", digest);
    if (row) db.change("DELETE FROM chunk_data WHERE id = ?", row.id);
  }
}

export function* dropAllUnused(db: UndoDatabase): Work<void> {
  const unused = db.tuples<[string]>("SELECT digest FROM chunks WHERE uses <= 0").flat();
  for (let at = 0; at < unused.length; at += ROWS_PER_STEP) {
    dropUnused(db, unused.slice(at, at + ROWS_PER_STEP));
    yield;
  }
}
