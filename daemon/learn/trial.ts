// Tries an imported permission on sample actions, to tell whether it takes effect. The samples are decided, never run.
import type { Operation } from "../classify/operation.ts";
import type { Action } from "../engine/action.ts";
import { CommandIndex } from "../engine/patterns/commands.ts";
import type { Verdict } from "../engine/verdict.ts";
import type { Context } from "../gate/context.ts";
import { preview } from "../gate/preview.ts";
import type { Proposal } from "../gate/proposal.ts";
import { needsOf, type Selection } from "./rules.ts";

export interface Tried {
  /** For the person: the command, path, URL or tool. */
  sample: string;
  action: Action;
  verdict: Verdict;
}

export interface TrialResult {
  /** What the permission spells out: with a wildcard, both with and without an argument. */
  named: Tried[];
  /** Common commands that its wildcard also matches. */
  implied: Tried[];
}

/** Everyday commands that need more than a rule for their name. */
const OFTEN_HELD = [
  ...["git push", "git clone https://example.com/x", "gh pr create --fill", "gh pr merge 1", "gh issue comment 1 -b x"],
  ...["gh api -X POST x", "gh release create x", "curl https://example.com/", "wget https://example.com/"],
  ...["ssh example.com", "npm publish", "pnpm publish", "cargo publish", "docker push x", "kubectl apply -f x"],
  "terraform apply",
];

export async function tryPermission(selection: Selection, context: Context, confines: boolean): Promise<TrialResult> {
  const decide = async (sample: string, actionType: string, operation: Operation): Promise<Tried> => {
    const caller = {
      agent: "claude-code",
      session: "import",
      host: { name: "claude-code" },
      start: context.workspace.root,
    };
    const proposal: Proposal = { ...caller, actionType, operations: [operation], mode: "attended", hold: "none" };
    const { situation, verdict } = await preview(proposal, context, { confines });
    return { sample, action: situation.action, verdict };
  };
  const run = (commands: string[]) =>
    Promise.all(commands.map((command) => decide(command, "shell.exec", { op: "shell", command })));

  const [pattern] = selection.commands ?? [];
  if (pattern === undefined) return { named: [await decide(...sampleOf(selection))], implied: [] };
  const stem = pattern.replace(/(\{, \*\}|\*)$/, "").replaceAll("*", "x");
  const index = new CommandIndex<true>().add(pattern, true);
  const matching = (commands: string[]) => commands.filter((command) => index.match(command).length > 0);
  const named = [stem, ...matching([`${stem} x`])];
  return { named: await run(named), implied: await run(matching(OFTEN_HELD)) };
}

function sampleOf({ action_types: [type = ""] = [], resources, hosts }: Selection): [string, string, Operation] {
  const filled = (pattern = "") => pattern.replace(/\*+/g, "x");
  if (hosts) {
    const url = `https://${hosts[0] === "*" ? "example.com" : filled(hosts[0])}/`;
    return [url, type, { op: "fetch", url }];
  }
  if (!resources) return [filled(type), filled(type), { op: "tool", actionType: filled(type), digest: "" }];
  const path = filled(resources[0]);
  return [path, type, { op: type === "fs.read" ? "read" : type === "fs.list" ? "list" : "write", path }];
}

/**
 * What a command that the permission spells out needs beyond its name: the hosts that it reaches, its migration, and
 * `remote_write`. Whoever allowed `git push` meant those. No other signal is accepted, so a force-push stays held.
 */
export function impliedBy({ commands }: Selection, { action, verdict }: Tried): Selection[] {
  if (!commands || verdict.decision === "allow") return [];
  return needsOf(action, verdict.findings).flatMap(({ effect, exact, similar }): Selection[] => {
    const hosts = effect.remote ? ["$REMOTES"] : (exact ?? similar)?.hosts;
    const accepts: Selection["accepts"] = effect.signals?.includes("remote_write") ? ["remote_write"] : undefined;
    if (!hosts && effect.kind !== "migration" && !(accepts && effect.kind === "command")) return [];
    return [{ action_types: [effect.action_type], commands, hosts, accepts }];
  });
}
