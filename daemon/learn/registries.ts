// The hosts that `shiin allow --registry` would add to `$REGISTRIES` for one held action.
import { Code, ShiinError } from "../../proto/codes.ts";
import { isListedRegistry } from "../confine/network/listed-registries.ts";
import type { Action, Effect } from "../engine/action.ts";
import { unsettledEffects } from "../engine/grants.ts";
import { addressOf } from "../engine/patterns/names.ts";
import { DOCUMENT_FORMAT } from "../extensions/documents.ts";
import { decisiveFindings, describeFinding } from "../gate/explanation.ts";
import { Policies } from "../policy/load.ts";
import type { HoldWithExcerpt } from "../store/holds.ts";
import type { Store } from "../store/store.ts";
import { findWorkspace } from "../workspace/workspace.ts";
import { verdictUnder } from "./suggest.ts";

/** The connections that the sandbox blocked, among those that an action was held for. */
export function blockedConnectionsOf({ action, findings }: HoldWithExcerpt): Effect[] {
  const isBlocked = ({ kind, command, port }: Effect) => kind === "host" && command === undefined && port !== undefined;
  return action.confined ? unsettledEffects(action, findings).filter(isBlocked) : [];
}

/** Those that are not listed yet. Throws why if listing them would not let the connections pass. Writes nothing. */
export async function proposeRegistries(store: Store, held: HoldWithExcerpt): Promise<string[]> {
  const connections = blockedConnectionsOf(held);
  if (connections.length === 0) {
    throw new ShiinError(Code.invalidInput, "That is not a connection which the sandbox blocked.", {
      remedy: "Give the id of one, from `shiin why`, or leave out --registry.",
    });
  }
  const { trusted, restricting } = await new Policies(DOCUMENT_FORMAT).inForce(store, findWorkspace(store, held.root));
  const effects = connections.map((effect) => ({ ...effect, registry: true as const }));
  const asRegistries: Action = { ...held.action, action_type: "net.connect", effects, line: undefined, objections: [] };
  const verdict = verdictUnder([trusted, ...restricting.filter(({ snapshot }) => snapshot.ceiling)], asRegistries);
  const [finding] = verdict.decision === "allow" ? [] : decisiveFindings(verdict);
  if (finding?.result === "uncovered" && !finding.team) {
    throw new ShiinError(
      Code.invalidInput,
      "This project's policy does not allow $REGISTRIES, so it would stay blocked.",
      {
        remedy:
          'Leave out --registry, or allow `net.connect` with hosts = ["$REGISTRIES"], as the standard preset does.',
      },
    );
  }
  if (finding) throw new ShiinError(Code.invalidInput, `It would stay blocked. ${describeFinding(finding)}`);
  return connections
    .filter(({ value: host, port = 0 }) => !isListedRegistry(store.home, { host, port }))
    .map(({ value, port }) => addressOf(value, port));
}
