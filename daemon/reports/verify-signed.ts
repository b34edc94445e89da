// Verifies receipts, checkpoints and replay files.
import { existsSync } from "node:fs";
import { Code, ShiinError } from "../../proto/codes.ts";
import type { Checkpoint, Receipt } from "../../proto/evidence.ts";
import { checkpointFile, decisionFiles } from "../audit/evidence-files.ts";
import { keyListPath } from "../audit/keys.ts";
import { type LoggedDecision, readDecisions } from "../audit/read.ts";
import { openSigned, ownVerifiers, readVerifiers, unverified, type Verifier } from "../audit/signed.ts";
import { locateHome } from "../base/home.ts";
import type { ShowStatus } from "../base/slices.ts";
import { plural } from "../base/text.ts";
import { existingLog, type ProjectLog } from "./project.ts";
import { type Verified, type VerifyOptions, verifyChain } from "./verify-log.ts";

/** The named keys, or else the user's own. The keys beside the evidence could be replaced along with it. */
export function trustedKeys(file: string | undefined): Verifier[] {
  if (file !== undefined) return readVerifiers(file);
  const home = locateHome();
  if (existsSync(keyListPath(home))) return ownVerifiers(home);
  throw new ShiinError(Code.keysUnavailable, "You have no evidence keys, so there is no key to check it against.", {
    remedy: "Name the signer's public key after it. `shiin key public` prints that, on the signer's machine.",
  });
}

export async function verifyFile(file: string, trusted: Verifier[], options: VerifyOptions): Promise<Verified> {
  const { kind, payload, signer } = openSigned(file, trusted);
  if (kind === "receipt") return verifyReceipt(payload, options);
  if (kind === "checkpoint") return verifyCheckpoint(payload, options);
  return {
    facts: { kind, request_id: payload.request_id, key_id: signer },
    headline: "the replay file is authentic: signature verified",
    fields: [
      ["request", payload.request_id],
      ["key", signer],
    ],
  };
}

/** Every signed file in an evidence folder. With `log`, each receipt's decision must be in it too. */
export async function verifyFolder(folder: string, trusted: Verifier[], options: VerifyOptions): Promise<Verified> {
  const { log, show } = options;
  const [receipts, replays] = [decisionFiles(folder, "receipt"), decisionFiles(folder, "replay")];
  const hasCheckpoint = existsSync(checkpointFile(folder));
  if (receipts.length + replays.length === 0 && !hasCheckpoint) {
    throw new ShiinError(Code.invalidInput, `${folder} holds no receipts, replay files or checkpoint.`);
  }
  const unmatched = new Map<string, string>();
  const files = [...receipts, ...replays];
  for (const [index, file] of files.entries()) {
    show(() => `verifying ${plural(files.length, "file")}: ${Math.floor((100 * index) / files.length)}%`);
    const { kind, payload } = openSigned(file, trusted);
    if (kind === "receipt" && log !== undefined) unmatched.set(claimOf(payload), file);
  }
  const checkpoint = hasCheckpoint ? await verifyFile(checkpointFile(folder), trusted, options) : undefined;
  if (log !== undefined) {
    if (!checkpoint) await verifyChain(existingLog(log), [], show);
    for (const logged of readDecisions(log)) unmatched.delete(loggedClaim(logged));
    for (const file of unmatched.values()) throw unverified(file, `${log} does not hold the decision that it attests`);
  }
  const fields: [string, string][] = checkpoint ? [["checkpoint", "signed, and the log matches it"]] : [];
  if (log !== undefined) fields.push(["in the log", "every receipt's decision"]);
  return {
    facts: { kind: "folder", receipts: receipts.length, replays: replays.length, checkpoint: checkpoint?.facts },
    headline: `the evidence is valid: ${plural(receipts.length, "receipt")} and ${plural(replays.length, "replay file")}, signatures verified`,
    fields,
  };
}

async function verifyReceipt(receipt: Receipt, { log, show }: VerifyOptions): Promise<Verified> {
  const fields: [string, string][] = [
    ["request", receipt.request_id],
    ["decision", `${receipt.decision} (${receipt.reason})`],
    ["policy", receipt.policy_snapshot],
    ["signed", receipt.signed_at],
    ["key", receipt.key_id],
  ];
  const event = log === undefined ? undefined : await findInLog(receipt, existingLog(log), show);
  if (event) fields.push(["in the log", `event ${event}`]);
  return { facts: { kind: "receipt", receipt, event }, headline: "the receipt is valid: signature verified", fields };
}

async function findInLog(receipt: Receipt, log: string, show: ShowStatus): Promise<number> {
  await verifyChain(log, [], show);
  for (const logged of readDecisions(log)) if (loggedClaim(logged) === claimOf(receipt)) return logged.decision.seq;
  throw new ShiinError(
    Code.evidenceInvalid,
    `The receipt is genuine, but ${log} does not hold the decision that it attests.`,
  );
}

function claimOf({ request_digest, decision, reason }: Receipt): string {
  return `${request_digest} ${decision} ${reason}`;
}

function loggedClaim({ request, decision }: LoggedDecision): string {
  return `${request.payload.digest} ${decision.decision} ${decision.reason}`;
}

async function verifyCheckpoint(
  checkpoint: Checkpoint,
  { log: named, openProject, show }: VerifyOptions,
): Promise<Verified> {
  const log = named === undefined ? ownLog(openProject) : existingLog(named);
  const { head } = await verifyChain(
    log,
    [{ seq: checkpoint.seq, digest: checkpoint.head, source: "the checkpoint" }],
    show,
  );
  return {
    facts: { kind: "checkpoint", checkpoint, events: head.seq },
    headline: `the checkpoint is valid: signature verified, and the log matches it at event ${checkpoint.seq} of ${head.seq}`,
    fields: [
      ["head", checkpoint.head],
      ["signed", checkpoint.signed_at],
      ["key", checkpoint.key_id],
    ],
  };
}

/** What a person sees at .shiin/audit.jsonl, even when that is a copy. */
function ownLog(openProject: () => ProjectLog): string {
  try {
    const { project, stray } = openProject();
    return stray ?? project.log;
  } catch (cause) {
    throw new ShiinError(Code.invalidInput, "A checkpoint is checked against its log, and this folder has none.", {
      remedy: "Name the log with --log FILE.",
      cause,
    });
  }
}
