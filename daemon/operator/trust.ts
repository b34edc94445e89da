// Which policy text governs a project.
import { appendFileSync, statSync, truncateSync } from "node:fs";
import type { Digest } from "../../proto/canonical.ts";
import { Code, messageOf, ShiinError } from "../../proto/codes.ts";
import type { Hold } from "../store/holds.ts";
import type { Store } from "../store/store.ts";
import { enrol, type Trusted, trustedDigest, unenrol } from "../store/trust.ts";
import type { Change } from "./operator.ts";

/** Enrols the project with exactly this text, which the operator has seen. */
export function trustText(project: string, policy: Trusted): Change<void> {
  return (store) => {
    const previous = trustedDigest(store, project) ?? null;
    const details = { workspace: project, policy: policy.digest, previous };
    return {
      result: undefined,
      events: previous === policy.digest ? [] : [{ project, kind: "policy.trusted", details }],
      loosen() {
        enrol(store, project, policy);
        return [];
      },
    };
  };
}

export interface Amendment {
  /** The held action that the rules are for. */
  hold: Hold;
  ruleIds: string[];
  /** The trusted text's digest when the operator was shown the rules. */
  previous: Digest | undefined;
  /** That text with the rules. Other edits to a working file do not become trusted. */
  amended: Trusted;
  /** What to append to each working file. */
  additions: { file: string; text: string }[];
}

/** Adds rules to the trusted text and the working files: to all of them, or to none. */
export function amendPolicy({ hold, ruleIds, previous, amended, additions }: Amendment): Change<void> {
  const { project, ticket, request_id } = hold;
  const details = { ticket, rules: ruleIds.join(","), policy: amended.digest, previous: previous ?? null };
  const sizesBefore = new Map<string, number>();
  return (store) => {
    requireUnchanged(store, project, previous);
    return {
      result: undefined,
      events: [{ project, kind: "policy.amended", requestId: request_id, details }],
      loosen() {
        requireUnchanged(store, project, previous);
        enrol(store, project, amended);
        for (const { file, text } of additions) {
          sizesBefore.set(file, statSync(file).size);
          appendRules(file, text);
        }
        return [];
      },
      rollBack() {
        for (const [file, size] of sizesBefore) if (statSync(file).size > size) truncateSync(file, size);
      },
    };
  };
}

/**
 * The result is those that were enrolled. This loosens, but does not wait for the log: uninstalling is the way out
 * when nothing else works.
 */
export function untrustProjects(projects: string[]): Change<string[]> {
  return (store) => {
    const result = projects.filter((project) => unenrol(store, project));
    return { result, events: result.map((project) => ({ project, kind: "policy.untrusted", details: {} })) };
  };
}

function requireUnchanged(store: Store, project: string, digest: Digest | undefined): void {
  if (trustedDigest(store, project) === digest) return;
  throw new ShiinError(Code.invalidInput, "The trusted policy changed meanwhile, so nothing was saved.", {
    remedy: "Run `shiin allow` again.",
  });
}

function appendRules(file: string, text: string): void {
  try {
    appendFileSync(file, text, { flush: true });
  } catch (cause) {
    throw new ShiinError(
      Code.invalidInput,
      `${file} could not be written, so nothing was saved: ${messageOf(cause)}.`,
      {
        remedy: "Make it writable, with room on its disk, and run `shiin allow` again.",
        cause,
      },
    );
  }
}
