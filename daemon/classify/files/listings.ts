// Folder listings that outlive an action, so that searching a large project again costs one `lstat` for each folder.
import { type Dirent, lstatSync, opendirSync } from "node:fs";
import { bytesOf, nameOf } from "../../base/bytes.ts";
import { attempt, type Kind, kindOf, settledStampOf } from "../../base/disk.ts";
import type { Steps } from "../steps.ts";

export interface Listing {
  /** All but the regular files. */
  others: { name: string; kind: Kind }[];
  /** The regular files' names, joined by slashes. One string takes far less memory than many. */
  files: string;
  size: number;
  /** The names that start with a dot, in lower case. */
  hidden: string[];
  /** The caller's own choice among the names, which lasts as long as the listing. */
  chosen?: { by: object; files: string[]; others: string[] };
}

const MAX_BYTES = 40 << 20;
const BYTES_A_FOLDER = 500;
const ENTRIES_PER_STEP = 256;
/** Sorting more would keep other callers waiting. */
const MAX_SORTED = 10_000;

const kept = new Map<string, { stamp: string; listing: Listing; bytes: number }>();
let keptBytes = 0;

/** Undefined for a folder that cannot be listed. A name that is not UTF-8 is spelt as `nameOf` spells it. */
export function* listingOf(folder: string): Steps<Listing | undefined> {
  const path = folder.isWellFormed() ? folder : bytesOf(folder);
  const stats = attempt(() => lstatSync(path, { throwIfNoEntry: false }));
  if (!stats?.isDirectory()) return undefined;
  const stamp = settledStampOf(folder, stats);
  const known = kept.get(folder);
  if (known && known.stamp === stamp) return known.listing;

  const listing = yield* read(path);
  // The kernel's own folders change without their times.
  if (listing && stamp && !/^\/(?:proc|sys|dev)(?:\/|$)/.test(folder)) keep(folder, stamp, listing);
  return listing;
}

function* read(path: string | Buffer): Steps<Listing | undefined> {
  const folder = attempt(() => opendirSync(path, { encoding: "latin1", bufferSize: ENTRIES_PER_STEP }));
  if (!folder) return undefined;
  const files: string[] = [];
  const listing: Listing = { others: [], files: "", size: 0, hidden: [] };
  try {
    for (let entry: Dirent | null = folder.readSync(); entry; entry = folder.readSync()) {
      const name = /[^\0-\x7f]/.test(entry.name) ? nameOf(Buffer.from(entry.name, "latin1")) : entry.name;
      if (entry.isFile()) files.push(name);
      else listing.others.push({ name, kind: kindOf(entry) });
      if (name.startsWith(".")) listing.hidden.push(name.toLowerCase());
      if (++listing.size % ENTRIES_PER_STEP === 0) yield;
    }
  } catch {
    return undefined;
  } finally {
    folder.closeSync();
  }
  listing.files = (files.length > MAX_SORTED ? files : files.sort()).join("/");
  return listing;
}

function keep(folder: string, stamp: string, listing: Listing): void {
  const bytes = BYTES_A_FOLDER + folder.length + listing.files.length;
  keptBytes += bytes - (kept.get(folder)?.bytes ?? 0);
  kept.set(folder, { stamp, listing, bytes });
  if (keptBytes <= MAX_BYTES) return;
  kept.clear();
  keptBytes = 0;
}
