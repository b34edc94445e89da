// Keeps secrets out of the store. A secret file is remembered by its inode and by its content's digest, so that it is
// still known once it has been renamed or copied.
import type { Stats } from "node:fs";
import { realDisk } from "../base/disk.ts";
import type { Work } from "../base/slices.ts";
import { hasSecretSetting, hasSecretVariable } from "../classify/secrets/content.ts";
import { SecretFinder } from "../classify/secrets/files.ts";
import { isTemplateName } from "../classify/secrets/names.ts";
import { countUses, digestsIn, dropUnused, hasChunk, readChunks } from "./chunks.ts";
import type { Coverage } from "./coverage.ts";
import type { UndoDatabase } from "./database.ts";
import { eachChange, eachSeenUnder, RECHECK, setSeen } from "./journal.ts";
import { decodePath, type RawPath, splitPath } from "./paths.ts";
import { contentOf, encodeState, type PathState } from "./state.ts";

export interface OpenFile {
  path: RawPath;
  fd: number;
  stats: Stats;
  /** Its text, if it has at most `maxBytes`. */
  text(maxBytes: number): string | undefined;
}

interface Mark {
  /** The file that was judged a secret. */
  source: RawPath;
  /** It gives no secret variable a value, so it may be an unchanged copy of a template. */
  harmless: number;
}

const MAX_TEXT_BYTES = 1 << 20;
/** Unrelated files can share a shorter text by chance. */
const MIN_TELLING_BYTES = 12;

/** Serves one look. */
export class Secrets {
  readonly #db: UndoDatabase;
  readonly #coverage: Coverage;
  readonly #finder: SecretFinder;
  #current: { path: string; file: OpenFile } | undefined;
  /** Whether something was taken out of the store. */
  hasPurged = false;

  constructor(db: UndoDatabase, coverage: Coverage) {
    this.#db = db;
    this.#coverage = coverage;
    // The file in hand is read through its descriptor, because a name that is not UTF-8 cannot be opened as text.
    this.#finder = new SecretFinder(coverage.places.root, {
      ...realDisk,
      text: (path, maxBytes = MAX_TEXT_BYTES) =>
        path === this.#current?.path ? this.#current.file.text(maxBytes) : realDisk.text(path, maxBytes),
    });
  }

  /** `wasSecret`: what lay at this path at the last look was. */
  *isSecret(file: OpenFile, wasSecret: boolean): Work<boolean> {
    const { path, fd, stats } = file;
    if (stats.size === 0) return false;
    const isOwn = this.#isSecretByItself(file);
    const marks = { inode: `inode ${stats.ino}:${stats.birthtimeMs}`, path: `path ${path}` };
    let found = isOwn ? undefined : (this.#find(marks.inode) ?? (wasSecret ? this.#find(marks.path) : undefined));
    // Reading a file twice is worth it only when a secret has its size.
    const ofSize = `content ${stats.size} `;
    const isRead = stats.size <= this.#coverage.maxFileBytes && (isOwn || found || this.#hasMarkStarting(ofSize));
    const content = isRead ? yield* readChunks(fd, stats.size) : undefined;
    if (!isOwn && !found) {
      found = content ? this.#find(ofSize + content) : undefined;
      if (!found || (found.harmless && isTemplate(path))) return false;
    }
    if (found?.source === path) {
      // The file has lost its secret, or the policy no longer makes it one.
      this.#db.change("DELETE FROM secrets WHERE source = ?", path);
      return false;
    }
    const text = file.text(MAX_TEXT_BYTES);
    const harmless = Number(text !== undefined && !hasSecretVariable(text));
    const telling = stats.size >= MIN_TELLING_BYTES || !harmless ? content : undefined;
    for (const mark of [marks.inode, marks.path, ...(telling ? [ofSize + telling] : [])]) {
      this.#db.change("REPLACE INTO secrets VALUES (?, ?, ?)", mark, found?.source ?? path, harmless);
    }
    if (telling && digestsIn(telling).every((digest) => hasChunk(this.#db, digest))) {
      yield* this.purge("", (other, saved) => saved === telling && !(harmless && isTemplate(other)));
    }
    return true;
  }

  /** Takes out of the store every saved version under `folder` that passes the test. */
  *purge(folder: RawPath, test: (path: RawPath, content: string) => boolean): Work<void> {
    const db = this.#db;
    const concealed = (path: RawPath, state: PathState | undefined): PathState | undefined =>
      state?.kind === "file" && state.content && path.startsWith(`${folder}/`) && test(path, state.content)
        ? { kind: "file", mode: state.mode, size: state.size, unsaved: "secret", version: state.content }
        : undefined;
    const drop = (state: PathState | undefined) => {
      dropUnused(db, digestsIn(contentOf(state) ?? ""));
      this.hasPurged = true;
    };
    yield* eachSeenUnder(db, folder, (path, seen) => {
      const state = concealed(path, seen.state);
      if (!state) return;
      setSeen(db, path, seen, { stamp: seen.stamp.replace(RECHECK, "") + RECHECK, state });
      drop(seen.state);
    });
    yield* eachChange(db, 0, (change) => {
      for (const side of ["before", "after"] as const) {
        const state = concealed(change.path, change[side]);
        if (!state) continue;
        db.change(`UPDATE changes SET ${side} = ? WHERE seq = ?`, encodeState(state), change.seq);
        countUses(db, contentOf(change[side]), -1);
        drop(change[side]);
      }
    });
  }

  #isSecretByItself(file: OpenFile): boolean {
    const path = decodePath(file.path);
    if (this.#coverage.isForbidden(path)) return true;
    // A nested repository's remote may have a password in its URL.
    if (path.endsWith("/.git/config")) return hasSecretSetting(file.text(MAX_TEXT_BYTES) ?? "");
    this.#current = { path, file };
    return this.#finder.isSecret(path);
  }

  #find(mark: string): Mark | undefined {
    return this.#db.get<Mark>("SELECT source, harmless FROM secrets WHERE mark = ?", mark);
  }

  #hasMarkStarting(prefix: string): boolean {
    return this.#db.get("SELECT 1 FROM secrets WHERE mark > ? AND mark < ?", prefix, `${prefix}~`) !== undefined;
  }
}

function isTemplate(path: RawPath): boolean {
  return isTemplateName(splitPath(path)[1]);
}
