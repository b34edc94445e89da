// A host's search that would meet a restricted file is not refused: it is told to skip that file, and decided again.
import { dirname, relative } from "node:path";
import { readConfig } from "../base/config.ts";
import type { Home } from "../base/home.ts";
import { ancestorsOf } from "../base/paths.ts";
import { THE_REST } from "../classify/files/skim.ts";
import { type Effect, isWithin } from "../engine/action.ts";
import { effectsOf, type Finding } from "../engine/verdict.ts";
import type { Judged } from "./decide.ts";
import type { NumberedProposal } from "./proposal.ts";

const MAX_GLOBS = 500;

/** Undefined where nothing needs skipping, where skipping would not be enough, and where the host cannot do it. */
export function narrowedSearch(proposal: NumberedProposal, judged: Judged, home: Home): NumberedProposal | undefined {
  const { verdict, action, monitored } = judged;
  if (!proposal.narrow || monitored || verdict.decision === "allow") return undefined;
  // What is only held is left to the person, who may want it searched.
  const denials = verdict.findings.filter(({ result }) => result === "deny");
  const isSkippable = (finding: Finding) =>
    finding.effects.length > 0 && effectsOf(finding, action).every(({ swept }) => swept);
  if (denials.length === 0 || !denials.every(isSkippable)) return undefined;

  // ripgrep matches a path from the folder that it runs in, if the path is under that.
  const searched = action.effects.filter(({ swept }) => !swept).map(({ value }) => value);
  const starts = [...searched, action.cwd ?? "/", action.places.root].sort((one, other) => other.length - one.length);
  // A verdict has one policy's findings, so a search of several projects is narrowed once for each.
  const earlier = proposal.skipped ?? { globs: [], hasFolders: false };
  const globs = new Set(earlier.globs);
  let { hasFolders } = earlier;
  for (const finding of denials) {
    for (const effect of effectsOf(finding, action)) {
      const start = starts.find((folder) => isWithin(dirname(effect.value), folder)) ?? "/";
      const path = widestDenied(effect, start, finding, judged);
      hasFolders ||= path !== effect.value;
      globs.add(`**/${globFor(relative(start, path) || "*")}`);
    }
  }
  if (globs.size === earlier.globs.length || globs.size > MAX_GLOBS) return undefined;
  const skipped = { globs: [...globs], hasFolders };
  const operations = proposal.narrow(skipped, readConfig(home).confine.harmless_hooks);
  return operations && { ...proposal, operations, skipped };
}

/** The file, or the highest folder below `start` whose files the same rule denies whatever they are called. */
function widestDenied(effect: Effect, start: string, { rule }: Finding, { policies, action }: Judged): string {
  const path = effect.value.endsWith(THE_REST) ? effect.value.slice(0, -THE_REST.length) : effect.value;
  const isDenied = (folder: string) =>
    policies.some(({ selectors }) =>
      selectors
        .byPath({ ...effect, value: folder + THE_REST, spelt: undefined }, action.places)
        .some(({ id, layer }) => id === rule?.id && layer === rule.layer),
    );
  const between = ancestorsOf(dirname(path)).filter((folder) => folder !== start && isWithin(folder, start));
  return between.findLast(isDenied) ?? path;
}

/** A host splits globs at spaces and commas, and the disk may spell an accent in another way. */
function globFor(path: string): string {
  return path
    .replace(/[^ -~]+/g, "\0")
    .replace(/[^\w./@+=~\0-]/g, "?")
    .replaceAll("\0", "*");
}
