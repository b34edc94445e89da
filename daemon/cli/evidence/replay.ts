import { ShiinError } from "../../../proto/codes.ts";
import type { ReplayRecord } from "../../audit/replay-record.ts";
import { type Replay, ReplayReader, readReplays } from "../../audit/replays.ts";
import { type Comparison, type Ruling, reproduce, whatIf } from "../../audit/rerun.ts";
import type { Home, Project } from "../../base/home.ts";
import { VERSION } from "../../base/install.ts";
import { plural, printable } from "../../base/text.ts";
import type { Policy } from "../../engine/policy.ts";
import { DOCUMENT_FORMAT } from "../../extensions/documents.ts";
import { shortPath } from "../../gate/explanation.ts";
import { Policies } from "../../policy/load.ts";
import { openHere } from "../here.ts";
import { colourDecision, print, printFields, printJson, warn } from "../output.ts";
import { Flips } from "./flips.ts";
import { withStatus } from "./progress.ts";
import { evidenceFile } from "./project.ts";
import { toSeconds } from "./time.ts";

const MAX_ACTION_LENGTH = 2000;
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
    throw new ShiinError("SHIIN-GEN-0003", "Name either one replay file or a time to replay from.", {
      remedy: "For example: shiin replay --since 7d --policy draft.toml",
    });
  }
  const { store, workspace } = openHere({ create: false });
  const { project } = workspace;
  const policy = policyFile === undefined ? undefined : await new Policies(DOCUMENT_FORMAT).fromFile(store, policyFile);
  if (file === undefined) return replayAll(store.home, project, since, policy, json);
  const named = evidenceFile(file, "replay");
  const reader = await ReplayReader.open(store.home, project);
  return replayOne(reader.read(named), policy, json);
}

async function replayOne(replay: Replay, policy: Policy | undefined, json?: boolean): Promise<void> {
  const { record } = replay;
  const comparison = await compare(replay, policy);
  const { before, after, changed } = comparison;
  if (changed && !policy) process.exitCode = 1;
  if (isUnscanned(record, policy)) warn(`This action ${UNSCANNED}.`);
  if (json)
    return printJson({
      request_id: record.request.id,
      recorded_at: record.recorded_at,
      action: actionOf(record),
      ...comparison,
    });
  printFields([
    ["request", record.request.id],
    ["time", toSeconds(record.recorded_at)],
    ["action", printable(actionOf(record))],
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
  const flips = new Flips();
  const counts = { replayed: 0, changed: 0, unreadable: 0, unscanned: 0 };
  const skip = (error: ShiinError) => {
    if (counts.unreadable++ === 0) warn(printable(error.message));
  };
  await withStatus(async (show) => {
    for await (const replay of readReplays(home, project, since, skip)) {
      const comparison = await compare(replay, policy);
      counts.replayed++;
      show(() => `replayed ${plural(counts.replayed, "decision")}, up to ${toSeconds(replay.record.recorded_at)}`);
      if (isUnscanned(replay.record, policy)) counts.unscanned++;
      if (!comparison.changed) continue;
      counts.changed++;
      flips.add(comparison, actionOf(replay.record), replay.record.request.id);
    }
  });
  if (counts.replayed + counts.unreadable === 0) {
    throw new ShiinError(
      "SHIIN-GEN-0003",
      `${project.evidence} holds no replay files${since ? ` since ${toSeconds(since.toISOString())}` : ""}.`,
      {
        remedy: `They are recorded only with evidence on: run \`shiin key init\`, and set enabled = true under [evidence] in ${home.config}.`,
      },
    );
  }
  if (counts.unreadable > 0)
    warn(`${plural(counts.unreadable, "replay file")} could not be read, and had no part in this result.`);
  if (counts.unscanned > 0) warn(`${plural(counts.unscanned, "action")} ${UNSCANNED}.`);
  if (counts.unreadable > 0 || (counts.changed > 0 && !policy)) process.exitCode = 1;
  if (json) return printJson({ ...counts, groups: flips.groups() });
  const outcome = policy
    ? `${counts.changed || "none"} would change`
    : counts.changed
      ? `${counts.changed} NOT reproduced`
      : "all reproduced";
  print(`${plural(counts.replayed, "decision")} replayed: ${outcome}`, ...flips.lines());
}

function compare(replay: Replay, policy: Policy | undefined): Promise<Comparison> {
  return policy ? whatIf(replay, policy) : reproduce(replay);
}

function isUnscanned(record: ReplayRecord, policy: Policy | undefined): boolean {
  return Boolean(record.contents_omitted && policy?.documents);
}

/** What a person made of the policy's verdict. */
function afterwards(record: ReplayRecord, { reason }: Ruling): string {
  if (record.refused) return ", then denied by the operator";
  return record.decision.reason === "allow.grant" && reason !== "allow.grant" ? ", then allowed by a grant" : "";
}

function describe({ decision, reason, cause = "" }: Ruling): string {
  return `${colourDecision(decision, `${decision} (${reason})`)}  ${printable(cause)}`.trimEnd();
}

/** The action as the agent gave it, unredacted. */
function actionOf({ situation: { action } }: ReplayRecord): string {
  const value = action.effects.find(({ kind }) => kind !== "tool")?.value ?? "";
  const subject = shortPath(value, action.places.root, action.places.home);
  return (action.line ?? `${action.action_type} ${subject}`.trimEnd()).slice(0, MAX_ACTION_LENGTH);
}
