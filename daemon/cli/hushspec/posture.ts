import { Code, ShiinError } from "../../../proto/codes.ts";
import { printable } from "../../base/text.ts";
import { DOCUMENT_FORMAT } from "../../extensions/documents.ts";
import { judgeFor, savedPosture } from "../../extensions/hushspec/evaluator/judge.ts";
import { postureAt } from "../../extensions/hushspec/evaluator/posture.ts";
import { changePosture } from "../../operator/extensions.ts";
import { Policies } from "../../policy/load.ts";
import { listSessions, readPosture } from "../../store/posture.ts";
import { makeChange } from "../change.ts";
import { openHere } from "../here.ts";
import { print, printFields, printJson } from "../output.ts";

interface Options {
  signal?: string;
  reset?: boolean;
  json?: boolean;
}

export async function posture(named: string | undefined, { signal, reset, json }: Options): Promise<void> {
  const { store, workspace } = openHere({ create: false });
  const { root } = workspace;
  if (named === undefined ? signal || reset : !readPosture(store, root, named)) {
    const problem = named === undefined ? "No session was named." : `Session ${printable(named)} has no posture here.`;
    throw new ShiinError(Code.invalidInput, problem, { remedy: "`shiin hushspec posture` lists those that have one." });
  }
  const policies = await new Policies(DOCUMENT_FORMAT).inForce(store, workspace);
  const judges = (policies.trusted.snapshot.hushspec ?? []).map(judgeFor).filter(({ key }) => key);
  if (named !== undefined && signal) await makeChange(store, changePosture(workspace, named, signal));
  if (named !== undefined && reset) await makeChange(store, changePosture(workspace, named, null));

  const rows = (named === undefined ? listSessions(store, root) : [named]).flatMap((session) =>
    judges.map((judge) => {
      const saved = savedPosture(judge, readPosture(store, root, session));
      const { state, since, spent, counters } = postureAt(judge.document, saved, Date.now());
      const budgets = judge.document.extensions?.posture?.states[state ?? ""]?.budgets ?? {};
      const document = judge.entry.reference;
      return { session, document, state, since: new Date(since).toISOString(), budgets, spent, counters };
    }),
  );
  if (json) return printJson(rows);
  if (rows.length === 0) return print("No agent session has a posture in this workspace.");
  for (const [index, { session, document, state, since, budgets, spent, counters }] of rows.entries()) {
    const limited = Object.entries(budgets).map(([key, limit]) => `${key} ${spent[key] ?? 0} of ${limit}`);
    const totals = Object.entries(counters).flatMap(([key, count]) => (count > 0 ? `${key} ${count}` : []));
    if (index > 0) print("");
    printFields([
      ["Session", printable(session)],
      ["Document", printable(document)],
      ["State", state === undefined ? "none" : `${printable(state)}, since ${since}`],
      ["Budgets", printable(limited.join(", ")) || "none"],
      ["In all", totals.join(", ") || "nothing"],
    ]);
  }
}
