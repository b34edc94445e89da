// A project's stored receipts: one line of canonical JSON each, in a file for each day.
import { appendFileSync, existsSync, mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { canonicalJson } from "../../../proto/canonical.ts";
import { Code, messageOf, ShiinError } from "../../../proto/codes.ts";
import type { HushSpecReceipt } from "../../../proto/hushspec.ts";
import { readConfig } from "../../base/config.ts";
import type { Home, Project } from "../../base/home.ts";
import type { DecisionToRecord } from "../../policy/format.ts";
import { hostOf } from "./evaluator/matching.ts";
import { receiptsFor } from "./receipts.ts";

const DAY_FILE = /^\d{4}-\d\d-\d\d\.jsonl$/;
const DAY_MS = 86_400_000;

export async function storeReceipts(decision: DecisionToRecord): Promise<void> {
  const { home, project, policies, situation } = decision;
  const receipts = new Map<string, HushSpecReceipt>();
  // Another project's documents see only part of the action. A document that several policies have counts once.
  for (const { snapshot } of policies.filter(({ snapshot }) => snapshot.within === undefined)) {
    for (const receipt of await receiptsFor(snapshot.hushspec ?? [], situation, decision)) {
      const key = `${receipt.policy.content_hash} ${receipt.enforcement.outcome}`;
      if (!receipts.has(key)) receipts.set(key, withoutSecrets(receipt, decision));
    }
  }
  const [first] = receipts.values();
  if (!first) return;
  const file = join(receiptFolder(project), `${first.timestamp.slice(0, 10)}.jsonl`);
  try {
    if (!existsSync(file)) startDay(project, home);
    appendFileSync(file, [...receipts.values()].map((receipt) => `${canonicalJson(receipt)}\n`).join(""), {
      mode: 0o600,
    });
  } catch (cause) {
    throw new ShiinError(
      Code.logUnwritable,
      `A HushSpec receipt could not be written to ${file}: ${messageOf(cause)}.`,
      {
        remedy: "Make its folder writable, with room on the disk.",
        cause,
      },
    );
  }
}

export function receiptFolder({ dir }: Project): string {
  return join(dir, "hushspec-receipts");
}

/** Newest first. */
export function receiptFiles(project: Project): string[] {
  const folder = receiptFolder(project);
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => DAY_FILE.test(name)) : [];
  return names
    .sort()
    .reverse()
    .map((name) => join(folder, name));
}

/** A target keeps no more than the audit log does: a command's program, a URL's host, and a path less its tokens. */
function withoutSecrets(receipt: HushSpecReceipt, { maskName }: DecisionToRecord): HushSpecReceipt {
  const { type, target } = receipt.action;
  if (target === undefined) return receipt;
  const isAddress = type === "egress" || target.includes("://");
  const kept =
    type === "shell_command" ? /^[a-z][a-z.-]*(?= |$)/.exec(target)?.[0] : isAddress ? hostOf(target) : target;
  return { ...receipt, action: { ...receipt.action, target: kept && maskName(kept) } };
}

/** Removes the days that `[evidence]`'s limits no longer keep. */
function startDay(project: Project, home: Home): void {
  mkdirSync(receiptFolder(project), { recursive: true, mode: 0o700 });
  const { retention_days, max_megabytes } = readConfig(home).evidence;
  let bytes = 0;
  for (const file of receiptFiles(project)) {
    const { size = 0, mtimeMs = 0 } = statSync(file, { throwIfNoEntry: false }) ?? {};
    bytes += size;
    if (bytes > max_megabytes * 1_000_000 || Date.now() - mtimeMs > retention_days * DAY_MS)
      rmSync(file, { force: true });
  }
}
