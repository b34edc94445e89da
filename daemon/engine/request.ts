import { ACTION_REQUEST_SCHEMA, type ActionRequest, type RequestEffect } from "../../proto/action.ts";
import { type Digest, digestOf, sha256 } from "../../proto/canonical.ts";
import type { Action } from "./action.ts";

/**
 * The action in its wire form: what receipts attest and grants bind. The files that a walk reached become one `swept`
 * effect per action type, and written text becomes a digest, so its size does not grow with a tree or a file.
 */
export function requestOf(action: Action, snapshot: Digest): ActionRequest {
  const effects: RequestEffect[] = [];
  const swept = new Map<string, string[]>();
  for (const { kind, value, confidence, action_type, swept: isSwept } of action.effects) {
    if (!isSwept) effects.push({ kind, value, confidence, action_type });
    else if (!swept.get(action_type)?.push(value)) swept.set(action_type, [value]);
  }
  for (const [action_type, paths] of swept) {
    const value = `${paths.length} ${sha256(paths.join("\0"))}`;
    effects.push({ kind: "swept", value, confidence: "exact", action_type });
  }
  const { id, session, agent, action_type, task, cwd, line, context, confined } = action;
  const contents = action.contents?.map(({ text }) => sha256(text));
  // An approval to lose one file's changes is no approval to lose forty.
  const stakes = action.effects.flatMap(({ signals, note }) => (signals ? [[signals, note]] : []));
  // A URL's value holds its port, and a host's does not.
  const ports = action.effects.flatMap(({ kind, port }) => (kind === "host" ? (port ?? []) : []));
  // An approval to push one branch is no approval to push the next that is checked out.
  const branches = action.effects.flatMap((effect) => effect.branches ?? []).map(({ name }) => name ?? "");
  return {
    schema: ACTION_REQUEST_SCHEMA,
    id,
    session,
    agent,
    action_type,
    effects,
    task,
    workspace: { root: action.places.root },
    policy_snapshot: snapshot,
    host: {
      ...action.host,
      payload: {
        cwd,
        line,
        contents,
        context,
        confined,
        ports: ports.length > 0 ? ports : undefined,
        branches: branches.length > 0 ? branches : undefined,
        stakes: stakes.length > 0 ? digestOf(stakes) : undefined,
      },
    },
  };
}

/** What a single-use grant is bound to: all of the request but its id, which each retry makes anew. */
export function bindingOf(request: ActionRequest): Digest {
  return digestOf({ ...request, id: undefined });
}

/** The digest that requests record. It covers the working file too, when that is decided beside the trusted text. */
export function snapshotDigestOf(policies: readonly { digest: Digest }[]): Digest {
  const digests = policies.map(({ digest }) => digest);
  return digests.length === 1 ? (digests[0] as Digest) : digestOf(digests);
}
