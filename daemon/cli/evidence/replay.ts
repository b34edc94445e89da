import { Code, ShiinError } from "../../../proto/codes.ts";
import type { ReplayRecord } from "../../audit/replay-record.ts";
import { type Replay, ReplayReader } from "../../audit/replays.ts";
import type { ReplayRuling } from "../../audit/rerun.ts";
import type { Home, Project } from "../../base/home.ts";
import { VERSION } from "../../base/install.ts";
import { plural, printable } from "../../base/text.ts";
import type { Policy } from "../../engine/policy.ts";
import { DOCUMENT_FORMAT } from "../../extensions/documents.ts";
import { Policies } from "../../policy/load.ts";
import { toSeconds } from "../../reports/events.ts";
import { evidenceFile } from "../../reports/project.ts";
import { type ChangeGroup, decideAgain, isUnscanned, recordedAction, replayProject } from "../../reports/replay.ts";
import { openHere } from "../here.ts";
import { colour, colourDecision, print, printFields, printJson, warn } from "../output.ts";
import { withStatus } from "./progress.ts";
import { projectHere } from "./project.ts";

const MAX_EXAMPLES = 5;
const EXAMPLE_LENGTH = 100;
const HEADINGS = { allow: "Newly allowed", pending: "Now held for a person", deny: "Newly denied" };
const UNSCANNED = `wrote text that was not recorded, so the policy's ${DOCUMENT_FORMAT.title} documents could not scan it`;

interface ReplayOptions {
  since?: Date;
  policy?: string;
  json?: boolean;
}

export async function replay(
  file: string | undefined,
  { since, policy: policyFile, json }: ReplayOptions,
): Promise<void> {
  if (file === undefined ? !since && !policyFile : since) {
    throw new ShiinError(Code.invalidInput, "Name either one replay file or a time to replay from.", {
      remedy: "For example: shiin replay --since 7d --policy draft.toml",
    });
  }
  const { store, workspace } = openHere({ create: false });
  const { project } = workspace;
  const policy =
    policyFile === undefined
      ? undefined
      : await new Policies(DOCUMENT_FORMAT).fromFile(store, policyFile, workspace).then(({ trusted }) => trusted);
  if (file === undefined) return replayAll(store.home, project, since, policy, json);
  const named = evidenceFile(file, "replay", projectHere);
  const reader = await ReplayReader.open(store.home, project);
  return replayOne(reader.read(named), policy, json);
}

async function replayOne(replay: Replay, policy: Policy | undefined, json?: boolean): Promise<void> {
  const { record } = replay;
  const comparison = await decideAgain(replay, policy);
  const { before, after, changed } = comparison;
  if (changed && !policy) process.exitCode = 1;
  if (isUnscanned(record, policy)) warn(`This action ${UNSCANNED}.`);
  if (json)
    return printJson({
      request_id: record.request.id,
      recorded_at: record.recorded_at,
      action: recordedAction(record),
      ...comparison,
    });
  printFields([
    ["request", record.request.id],
    ["time", toSeconds(record.recorded_at)],
    ["action", printable(recordedAction(record))],
    ["recorded", describe(before) + afterwards(record, before)],
    ["replayed", describe(after)],
  ]);
  if (policy)
    print(
      changed ? `this policy would change the decision to ${after.decision}` : "this policy gives the same decision",
    );
  else
    print(
      changed
        ? `NOT reproduced: Shiin ${printable(record.engine)} recorded it, and this is ${VERSION}`
        : "the decision is reproduced",
    );
}

async function replayAll(
  home: Home,
  project: Project,
  since: Date | undefined,
  policy: Policy | undefined,
  json?: boolean,
): Promise<void> {
  const report = await withStatus((show) =>
    replayProject(home, project, {
      since,
      policy,
      onReplayed: (count, { recorded_at }) =>
        show(() => `replayed ${plural(count, "decision")}, up to ${toSeconds(recorded_at)}`),
      onFirstUnreadable: ({ message }) => warn(printable(message)),
    }),
  );
  if (report.replayed + report.unreadable === 0) {
    throw new ShiinError(
      Code.invalidInput,
      `${project.evidence} holds no replay files${since ? ` since ${toSeconds(since.toISOString())}` : ""}.`,
      {
        remedy: `They are recorded only with evidence on: run \`shiin key init\`, and set enabled = true under [evidence] in ${home.config}.`,
      },
    );
  }
  if (report.unreadable > 0)
    warn(`${plural(report.unreadable, "replay file")} could not be read, and had no part in this result.`);
  if (report.unscanned > 0) warn(`${plural(report.unscanned, "action")} ${UNSCANNED}.`);
  if (report.unreadable > 0 || (report.changed > 0 && !policy)) process.exitCode = 1;
  if (json) return printJson(report);
  const outcome = policy
    ? `${report.changed || "none"} would change`
    : report.changed
      ? `${report.changed} NOT reproduced`
      : "all reproduced";
  print(`${plural(report.replayed, "decision")} replayed: ${outcome}`, ...report.groups.flatMap(groupLines));
}

/** What a person made of the policy's verdict. */
function afterwards(record: ReplayRecord, { reason }: ReplayRuling): string {
  if (record.refused) return ", then denied by the operator";
  return record.decision.reason === "allow.grant" && reason !== "allow.grant" ? ", then allowed by a grant" : "";
}

function describe({ decision, reason, cause = "" }: ReplayRuling): string {
  return `${colourDecision(decision, `${decision} (${reason})`)}  ${printable(cause)}`.trimEnd();
}

function groupLines({ before, after, count, actions }: ChangeGroup, index: number, groups: ChangeGroup[]): string[] {
  const isFirst = groups[index - 1]?.after.decision !== after.decision;
  const was = colour.dim(`(was ${before.decision}: ${printable(before.cause ?? before.reason)})`);
  const others = actions.length - MAX_EXAMPLES;
  return [
    ...(isFirst ? ["", colour.bold(colourDecision(after.decision, HEADINGS[after.decision]))] : []),
    `${String(count).padStart(6)}  ${printable(after.cause ?? after.reason)}  ${was}`,
    ...actions
      .slice(0, MAX_EXAMPLES)
      .map((each) => `${`${each.count}×`.padStart(12)} ${printable(each.action, EXAMPLE_LENGTH)}`),
    ...(others > 0 ? [colour.dim(`             and ${others} more; --json lists them all`)] : []),
  ];
}
