// Reads logs that were collected from many machines, and works out whether they are whole.
import { isRecord } from "../../../proto/canonical.ts";
import { Code, ShiinError } from "../../../proto/codes.ts";
import type { AuditEvent, Checkpoint } from "../../../proto/evidence.ts";
import { LoggedAnswers } from "../../audit/answers.ts";
import type { ShowStatus } from "../../base/slices.ts";
import { plural, printable } from "../../base/text.ts";
import { type ChainFault, Chains } from "./chains.ts";
import { collectedFiles, eachLine } from "./files.ts";
import { type LogOrigin, RecordFinder } from "./records.ts";

const DIGEST = /^sha256:[\da-f]{64}$/;

export interface CollectedCheckpoint {
  /** What the envelope claims. Its signature has not been checked. */
  checkpoint: Checkpoint;
  envelope: unknown;
  origin: LogOrigin;
  where: string;
}

export interface Collection {
  events: number;
  repeats: number;
  logs: number;
  /** Each log's newest under each key. A chain that matches it matches those before it. */
  checkpoints: CollectedCheckpoint[];
  faults: ChainFault[];
  /** Records that do not match their digest, and the first one's file and line. */
  altered: { count: number; first?: string };
}

/** `onEvent` is given each sound event once, in the order in which the files have them. */
export async function readCollection(
  paths: string[],
  show: ShowStatus,
  onEvent?: (event: AuditEvent, origin: LogOrigin) => void,
): Promise<Collection> {
  const chains = new Chains();
  const newest = new Map<string, CollectedCheckpoint>();
  const altered: Collection["altered"] = { count: 0 };
  const at = { path: "", line: 0 };
  const onAltered = () => {
    altered.count++;
    altered.first ??= `${at.path}:${at.line}`;
  };
  const finder = new RecordFinder({
    onAltered,
    onEvent(event, stated) {
      const { seq, prev, timestamp } = event;
      if (!Number.isSafeInteger(seq) || typeof timestamp !== "string" || typeof prev !== "string" || !DIGEST.test(prev))
        return onAltered();
      // In no particular order, a device's answer can be checked only against its own signature.
      if (event.kind === "approval.resolved" && new LoggedAnswers().check(event)) return onAltered();
      const origin = chains.add(event, stated);
      if (origin) onEvent?.(event, origin);
    },
    onCheckpoint(envelope, stated) {
      const checkpoint = claimOf(envelope);
      if (!checkpoint) return onAltered();
      const key = `${stated.log ?? checkpoint.head} ${checkpoint.key_id}`;
      if (checkpoint.seq <= (newest.get(key)?.checkpoint.seq ?? -1)) return;
      newest.set(key, { checkpoint, envelope, origin: chains.originOf(stated), where: `${at.path}:${at.line}` });
    },
  });
  for (const { path, origin } of collectedFiles(paths)) {
    at.path = path;
    await eachLine(path, (bytes, line) => {
      at.line = line;
      finder.line(bytes, origin);
      if (line % 256 === 0) show(() => `read ${plural(chains.events, "event")}`);
    });
  }
  if (chains.events + altered.count === 0) {
    throw new ShiinError(Code.invalidInput, `There are no audit events in ${paths.join(", ")}.`, {
      remedy: "Name files of syslog messages, of JSON with one record or batch a line, or copies of audit logs.",
    });
  }
  const checkpoints = [...newest.values()];
  const { events, repeats, logs } = chains;
  return { events, repeats, logs, checkpoints, faults: chains.faults(checkpoints), altered };
}

function claimOf(envelope: unknown): Checkpoint | undefined {
  try {
    const claim = isRecord(envelope) && JSON.parse(Buffer.from(String(envelope.payload), "base64").toString());
    return Number.isSafeInteger(claim.seq) && DIGEST.test(claim.head) ? claim : undefined;
  } catch {
    return undefined;
  }
}

export function describeFault({ kind, origin: { machine, project, log }, from, to }: ChainFault): string {
  const name = [project, machine && `on ${machine}`, log && `(log ${log})`].filter(Boolean).join(" ") || "A log";
  const missing =
    from === to
      ? `event ${to} is missing`
      : `${from === undefined ? "some events up" : `events ${from}`} to ${to} are missing`;
  return printable(`${name}: ${kind === "fork" ? `event ${to} has two versions, so the log was rewritten` : missing}.`);
}

export function describeAltered({ count, first }: Collection["altered"]): string {
  return printable(`${plural(count, "record")} altered or cut short, the first at ${first}.`);
}
