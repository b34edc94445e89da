// A server may answer a call with a question, and the client then repeats the call with the reply. Each round is
// decided afresh, but a person who allowed the call once is not asked again: the spent grant is issued for the next.

import { Recent } from "../base/recent.ts";
import { bindingOf } from "../engine/request.ts";
import type { Gate } from "../gate/gate.ts";
import type { Outcome } from "../gate/outcome.ts";
import { created, grantFor } from "../operator/registry.ts";
import { secondsAfter } from "../state/transitions.ts";
import { nowOf } from "../store/clock.ts";
import { activateGrant, draftGrant } from "../store/grants.ts";
import { findRequest, type Hold } from "../store/holds.ts";
import type { Store } from "../store/store.ts";
import { projectOf } from "../workspace/workspace.ts";

/** How long a person may take over the server's question. */
const QUESTION_SECONDS = 600;
/** The round is decided at once, so its grant need not last. */
const GRANT_SECONDS = 10;

export class Rounds {
  readonly #approved = new Recent<{ hold: Hold; until: string }>(1000);

  /** Remembers a call that was allowed by a person's single approval. */
  note(store: Store, call: string, { judged }: Outcome): void {
    const hold = judged && findRequest(store, bindingOf(judged.request), "allow_once", "");
    if (hold) this.#approved.set(call, { hold, until: secondsAfter(nowOf(store), QUESTION_SECONDS) });
  }

  /** Issues that call's grant again, at most once. It is bound as before, so it allows only the same call. */
  async renew(gate: Gate, call: string): Promise<void> {
    const now = nowOf(gate.store());
    const approved = this.#approved.get(call);
    if (!approved || approved.until <= now) return;
    approved.until = now;
    const { hold } = approved;
    const grant = grantFor(
      hold,
      { ticket: hold.ticket, resolution: "allow_once" },
      now,
      secondsAfter(now, GRANT_SECONDS),
    );
    draftGrant(gate.store(), { ...hold, grant });
    await gate.record(projectOf(gate.home, hold.project), [created(hold, grant)]);
    activateGrant(gate.store(), grant.id);
  }
}
