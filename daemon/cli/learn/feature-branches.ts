// `setup`'s offer of the rule for feature branches.
import type { Rule } from "../../../proto/policy.ts";
import { readGitConfig } from "../../base/git-config.ts";
import { printable } from "../../base/text.ts";
import { configFilesOf, findRepository } from "../../classify/git/repository.ts";
import { DEFAULT_BRANCH } from "../../engine/patterns/branches.ts";
import { settingOf } from "../../engine/stages/risk.ts";
import { type InstallFinding, ok } from "../../install/findings.ts";
import { Amender } from "../../learn/amend.ts";
import { FEATURE_BRANCH_RULE, rulesOf } from "../../learn/rules.ts";
import { amendPolicy } from "../../operator/amend.ts";
import { findWorkspace } from "../../workspace/workspace.ts";
import { askToConfirm } from "../ask.ts";
import { makeChange } from "../change.ts";
import type { Here } from "../here.ts";

const WHAT = "push and open pull requests for feature branches, never the default one";

/** Keeps that promise beside a rule that lets every push through, such as an imported `Bash(git push:*)`. */
const HOLD_DEFAULT: Rule = {
  id: "hold-default-branch",
  effect: "pending",
  branches: [DEFAULT_BRANCH],
  reason: "You allowed pushes of feature branches only.",
};

/** `--yes` does not accept it, since it lets work leave the machine. A policy that speaks of branches gets no offer. */
export async function offerFeatureBranches(
  { store, workspace: { root } }: Here,
  { yes, featureBranches }: { yes?: boolean; featureBranches?: boolean },
): Promise<InstallFinding[]> {
  const amender = new Amender(store, findWorkspace(store, root), "personal");
  const { trusted, team } = await amender.inForce();
  const { rules, snapshot } = trusted;
  if (featureBranches === false || rules.some(({ effect, branches }) => effect === "allow" && branches)) return [];
  if (team && (team.settings.exclusive || settingOf(team.layer.policy.risk.remote_write).decision !== "allow"))
    return featureBranches ? [ok("pushes", "are for the team's policy to allow")] : [];
  if (settingOf(snapshot.risk?.remote_write).decision === "deny")
    return featureBranches ? [ok("pushes", "stay denied, because the policy denies remote_write")] : [];
  const byName = rules.filter(allowsPushByName).map(({ id }) => printable(id));
  if (!featureBranches) {
    if (!hasRemote(root)) return [];
    const today = byName.length > 0 ? `of the default branch too pass by the rule ${byName[0]}` : "are held";
    if (yes) return [ok("pushes", `${today}; \`shiin setup --feature-branches\` allows all but the default branch`)];
    if (!(await askToConfirm(`Let agents ${WHAT}?`, { initial: false }))) return [];
  }
  const taken = await amender.takenIds();
  const needsHold = byName.length > 0 && !taken.includes(HOLD_DEFAULT.id);
  const added = [...rulesOf([FEATURE_BRANCH_RULE], taken), ...(needsHold ? [HOLD_DEFAULT] : [])];
  const { amendment } = await amender.withRules(added);
  await makeChange(store, amendPolicy(amendment));
  return [ok("pushes", `agents may ${WHAT}`)];
}

function allowsPushByName({ effect, accepts, commands }: Pick<Rule, "effect" | "accepts" | "commands">): boolean {
  const namesPush = commands?.some((pattern) => /^git(?: push|\{| ?\*)/.test(pattern));
  return effect === "allow" && Boolean(namesPush && accepts?.includes("remote_write"));
}

function hasRemote(root: string): boolean {
  const keys = readGitConfig("/dev/null", configFilesOf(findRepository(root))).keys();
  return [...keys].some((key) => /^remote\..+\.url$/.test(key));
}
