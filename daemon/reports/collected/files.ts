// The lines of collected files, plain or gzipped, and what their names say of where they came from.
import { createReadStream, existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { Code, messageOf, ShiinError } from "../../../proto/codes.ts";
import { openText, segmentFolder } from "../../audit/segments.ts";
import type { LogOrigin } from "./records.ts";

/** A collector writes a whole batch on one line. */
const MAX_LINE_BYTES = 64 * 1024 * 1024;
const SNIFFED_BYTES = 256 * 1024;
const NEWLINE = 0x0a;
/** What a copy of `~/.shiin` holds besides its logs and checkpoints. */
const NOT_EVIDENCE = /^(undo|cursors|caches|runtime|shims|export|state\..*|.*\.(receipt|replay|policy)\.json|.*\.tmp)$/;
const COPIED_LOG = /^(.*)\/(?:audit([.\w]*)\.(?:jsonl|segments\/[^/]+)|evidence\/checkpoint([.\w]*)\.json)$/;

export interface CollectedFile {
  path: string;
  origin: LogOrigin;
}

/** The files named, those under the folders named, and the segments of a log that is named. */
export function collectedFiles(paths: string[]): CollectedFile[] {
  return paths.flatMap((path) => {
    if (!existsSync(path)) throw new ShiinError(Code.invalidInput, `There is no file or folder ${path}.`);
    if (statSync(path).isDirectory())
      return filesUnder(path).map((file) => ({ path: file, origin: originOf(file, path) }));
    const segments = existsSync(segmentFolder(path)) ? filesUnder(segmentFolder(path)) : [];
    return [...segments, path].map((file) => ({ path: file, origin: originOf(path, dirname(path)) }));
  });
}

function filesUnder(folder: string): string[] {
  const entries = readdirSync(folder, { withFileTypes: true }).filter(({ name }) => !NOT_EVIDENCE.test(name));
  return entries
    .sort((a, b) => a.name.localeCompare(b.name))
    .flatMap((entry) => {
      const path = join(folder, entry.name);
      if (entry.isDirectory()) return filesUnder(path);
      return statSync(path, { throwIfNoEntry: false })?.isFile() ? [path] : [];
    });
}

/** A project's folder that was copied is one log. The first folder above it is taken for its machine. */
function originOf(file: string, top: string): LogOrigin {
  const [, folder, time, checkpointTime] = COPIED_LOG.exec(file.includes("/") ? file : `./${file}`) ?? [];
  if (folder === undefined) return {};
  const [first, ...below] = relative(top, folder).split("/");
  const machine = first === "projects" || below.length === 0 ? basename(resolve(top)) : first;
  return { log: join(folder, `audit${time ?? checkpointTime}.jsonl`), machine };
}

/** Whether a file is compressed, or its start shows events inside syslog messages or OTLP, as no signed file is. */
export function isFromLogStore(path: string): boolean {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
  if (path.endsWith(".gz")) return true;
  const text = openText(path);
  if (!text) return false;
  const start = Buffer.alloc(SNIFFED_BYTES);
  text.read(start, 0);
  text.close();
  return /^\{"resourceLogs"|^[^{\n]* shiin[[ ][\da-f-]{36}/m.test(start.toString());
}

/** `onLine` must not keep the bytes. */
export async function eachLine(path: string, onLine: (bytes: Buffer, number: number) => void): Promise<void> {
  const file = createReadStream(path, { highWaterMark: 256 * 1024 });
  const stream = path.endsWith(".gz") ? pipeline(file, createGunzip({ chunkSize: 256 * 1024 }), () => {}) : file;
  let held: Buffer[] = [];
  let heldBytes = 0;
  let number = 0;
  try {
    for await (const chunk of stream as AsyncIterable<Buffer>) {
      let from = 0;
      for (let to = chunk.indexOf(NEWLINE); to >= 0; to = chunk.indexOf(NEWLINE, from)) {
        const end = chunk.subarray(from, to);
        onLine(heldBytes > 0 ? Buffer.concat([...held, end]) : end, ++number);
        if (heldBytes > 0) [held, heldBytes] = [[], 0];
        from = to + 1;
      }
      if (from < chunk.length) held.push(chunk.subarray(from));
      heldBytes += chunk.length - from;
      if (heldBytes > MAX_LINE_BYTES) throw new Error(`line ${number + 1} is over 64 MiB`);
    }
    if (heldBytes > 0) onLine(Buffer.concat(held), ++number);
  } catch (cause) {
    throw new ShiinError(Code.invalidInput, `${path} could not be read: ${messageOf(cause)}.`, { cause });
  }
}
