// Adds rules to a project's policy or to the person's own layer for it.
import { appendFileSync, mkdirSync, rmSync, statSync, truncateSync } from "node:fs";
import { dirname } from "node:path";
import type { Digest } from "../../proto/canonical.ts";
import { Code, messageOf, ShiinError } from "../../proto/codes.ts";
import { stampOf } from "../base/files.ts";
import { hasExpired } from "../engine/grants.ts";
import { endGrant, endHold, type ProjectEvent } from "../state/transitions.ts";
import { allGrants, carryGrant } from "../store/grants.ts";
import { type Hold, openHolds } from "../store/holds.ts";
import type { Store } from "../store/store.ts";
import { enrol, type Trusted, trustedDigest } from "../store/trust.ts";
import type { Change } from "./operator.ts";

export interface Addition {
  file: string;
  text: string;
  /** The file's, when the operator was shown the rules. Undefined if there was no file. */
  stamp: string | undefined;
}

export interface Amendment {
  project: string;
  layer: "personal" | "workspace";
  ruleIds: string[];
  /** The trusted text's digest when the operator was shown the rules. */
  previous: Digest | undefined;
  /** The text to trust in its place, if any. Other edits to a working file do not become trusted. */
  amended: Trusted | undefined;
  additions: Addition[];
  /** From each policy snapshot that grants are tied to, to the one that it becomes. */
  snapshots: Map<Digest, Digest>;
}

/** What the amendment did to the project's other answers and questions. */
export interface Aftermath {
  keptGrants: number;
  /** Ids. These were tied to a snapshot whose successor is not known, such as one with another project's policy. */
  endedGrants: string[];
  /** Tickets. An answer to one would be tied to the old snapshot, so the action is asked about again. */
  withdrawn: string[];
}

/** Adds the rules to every file and to the trusted text, or to none. `hold` is the action that they are for. */
export function amendPolicy(amendment: Amendment, hold?: Hold): Change<Aftermath> {
  const { project, layer, ruleIds, previous = null, amended, additions } = amendment;
  const policy = amended?.digest ?? previous;
  const details = { ticket: hold?.ticket ?? null, rules: ruleIds.join(","), layer, policy, previous };
  const sizesBefore = new Map<string, number | undefined>();
  return (store) => {
    requireUnchanged(store, amendment);
    const result: Aftermath = { keptGrants: 0, endedGrants: [], withdrawn: [] };
    return {
      result,
      events: [{ project, kind: "policy.amended", requestId: hold?.request_id, details }],
      loosen(now) {
        requireUnchanged(store, amendment);
        if (amended) enrol(store, project, amended);
        for (const { file, text } of additions) {
          sizesBefore.set(file, statSync(file, { throwIfNoEntry: false })?.size);
          appendRules(file, text);
        }
        return [...carryGrants(store, amendment, now, result), ...withdrawRequests(store, project, now, result)];
      },
      rollBack() {
        for (const [file, size] of sizesBefore) {
          if (size === undefined) rmSync(file, { force: true });
          else if (statSync(file).size > size) truncateSync(file, size);
        }
      },
    };
  };
}

/** The person who gave the grants is the one who adds the rules, so the grants stand under the new snapshot. */
function carryGrants(store: Store, { project, snapshots }: Amendment, now: string, result: Aftermath): ProjectEvent[] {
  const live = allGrants(store).filter((each) => each.project === project && !hasExpired(each.grant.expires_at, now));
  return live.flatMap((stored) => {
    const next = snapshots.get(stored.grant.policy_snapshot);
    if (next === undefined) {
      result.endedGrants.push(stored.grant.id);
      return endGrant(store, stored, "policy-changed");
    }
    carryGrant(store, stored.grant, next);
    result.keptGrants++;
    return [];
  });
}

function withdrawRequests(store: Store, project: string, now: string, result: Aftermath): ProjectEvent[] {
  const open = openHolds(store).filter(
    (hold) => hold.project === project && hold.channel === "ticket" && !hasExpired(hold.expires_at, now),
  );
  result.withdrawn = open.map(({ ticket }) => ticket);
  return open.map((hold) => endHold(store, hold, "withdrawn", now));
}

function requireUnchanged(store: Store, { project, previous, additions }: Amendment): void {
  if (trustedDigest(store, project) === previous && additions.every(({ file, stamp }) => stampOf(file) === stamp))
    return;
  throw new ShiinError(Code.invalidInput, "The policy changed meanwhile, so nothing was saved.", {
    remedy: "Try again.",
  });
}

function appendRules(file: string, text: string): void {
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    appendFileSync(file, text, { flush: true, mode: 0o600 });
  } catch (cause) {
    const message = `${file} could not be written, so nothing was saved: ${messageOf(cause)}.`;
    const remedy = "Make it writable, with room on its disk, and try again.";
    throw new ShiinError(Code.invalidInput, message, { remedy, cause });
  }
}
