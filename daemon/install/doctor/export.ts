// Whether the audit logs reach the places that they are exported to.
import { destinationsOf } from "../../audit/destinations.ts";
import { type ExportState, readExportState, unsentEvents } from "../../audit/export-state.ts";
import { plural } from "../../base/text.ts";
import type { Here } from "../../workspace/workspace.ts";
import { type InstallFinding, ok, warning } from "../findings.ts";

/** Events that a receiver will never take would otherwise be warned of for ever. */
const REFUSAL_SHOWN_MS = 7 * 86_400_000;

/** Nothing where no export is set up. */
export async function checkExport({ home, store, workspace }: Here): Promise<InstallFinding[]> {
  return (await destinationsOf(store)).flatMap((destination) => {
    const { url, by } = destination;
    const { failure, refused } = readExportState(home, destination);
    const unsent = unsentEvents(workspace.project.dir, destination);
    const backlog = unsent > 0 ? `${plural(unsent, "event")} of this project still to send` : "this project is sent";
    const findings: InstallFinding[] = [];
    if (failure) {
      const message = `Sending to ${url} has failed since ${failure.since.slice(0, 16)}Z: ${failure.why}. Nothing is lost.`;
      findings.push(warning("export", message, "Check the receiver and [export], then run `shiin export`."));
    }
    if (refused && Date.now() - Date.parse(refused.at) < REFUSAL_SHOWN_MS) {
      findings.push(warning("export", ...describeRefusal(url, refused)));
    }
    return findings.length > 0
      ? findings
      : [ok("export", `${url}${by === "team" ? ", for your team" : ""}; ${backlog}`)];
  });
}

export function describeRefusal(url: string, { count, why, from }: NonNullable<ExportState["refused"]>) {
  return [
    `${url} refused ${plural(count, "event")}: ${why}.`,
    `Once it will take them, run \`shiin export --since ${from}\`.`,
  ] as const;
}
