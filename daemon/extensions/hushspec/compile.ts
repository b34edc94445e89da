import type { PolicyDocument } from "../../../proto/policy.ts";
import type { DocumentLimits, Documents } from "../../engine/documents.ts";
import { checkerOf } from "./enforce.ts";
import { type BlockJudge, judgeFor } from "./evaluator/judge.ts";
import { isRelative } from "./evaluator/path-blocks.ts";
import type { Rules } from "./evaluator/rules.ts";
import { keepSteps } from "./receipts.ts";
import { hasLongText, inThread } from "./thread.ts";

export function compileDocuments(entries: PolicyDocument[]): Documents {
  const judges = entries.map(judgeFor);
  const blocks = judges.map(({ document }) => document.rules ?? {});
  const check = checkerOf(entries);
  return {
    files: entries.flatMap(({ files }) => files),
    globs: {
      restricting: globsOf(blocks.flatMap(({ forbidden_paths }) => forbidden_paths?.patterns ?? [])),
      allowing: globsOf(blocks.flatMap(allowingPatternsOf)),
    },
    tools: judges
      .flatMap(({ document }) => [document.rules, ...(document.extensions?.origins?.profiles ?? [])])
      .flatMap((each) => [each?.tool_access?.block ?? [], each?.tool_access?.require_confirmation ?? []].flat()),
    limits: judges.map(limitsOf),
    *check(situation) {
      return keepSteps(entries, situation, yield* check(situation));
    },
    checkInThread: (situation) =>
      hasLongText(situation.action)
        ? inThread(entries, situation).then((checked) => keepSteps(entries, situation, checked))
        : undefined,
  };
}

function allowingPatternsOf({ forbidden_paths, path_allowlist, secret_patterns }: Partial<Rules>): string[] {
  const { read = [], write = [], patch = [] } = path_allowlist ?? {};
  return [forbidden_paths?.exceptions ?? [], read, write, patch, secret_patterns?.skip_paths ?? []].flat();
}

function limitsOf({ document, modeOf }: BlockJudge): DocumentLimits {
  function enforced<Name extends keyof Rules>(name: Name, ...parts: string[]) {
    const block = document.rules?.[name];
    const rules = parts.length > 0 ? parts.map((part) => `rules.${name}.${part}`) : [`rules.${name}`];
    return block?.enabled && rules.some((rule) => modeOf(rule) === "enforce") ? block : undefined;
  }
  const forbidden = enforced("forbidden_paths", "patterns");
  const allowed = enforced("path_allowlist");
  const egress = enforced("egress", "block", "default");
  return {
    forbidden: forbidden && { paths: globsOf(forbidden.patterns), except: globsOf(forbidden.exceptions) },
    allowed: allowed && { read: globsOf(allowed.read), write: globsOf(allowed.write) },
    egress: egress && { allow: egress.allow, block: egress.block, default: egress.default },
  };
}

/** In the policy's syntax, where a glob says where it starts, and brackets and braces are not literal. */
function globsOf(patterns: string[]): string[] {
  return patterns.map((pattern) => {
    const glob = pattern.replace(/[[\]{}\\]/g, "\\$&");
    return isRelative(pattern) ? `./${glob.replace(/^\.\//, "")}` : glob;
  });
}
