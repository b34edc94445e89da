// Which policy text governs a project.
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
