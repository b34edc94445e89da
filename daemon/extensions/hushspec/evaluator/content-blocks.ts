// secret_patterns, patch_integrity and shell_commands: the blocks that search text.
import { memoized, regexesOf } from "./matching.ts";
import { isSkipped } from "./path-blocks.ts";
import { compileRegex } from "./regex.ts";
import type { Rules } from "./rules.ts";
import { allowRuling, type BlockRulings, denyRuling, type Subject } from "./ruling.ts";

const SEVERITIES = ["critical", "error", "warn"];

const worstFirst = memoized((block: Rules["secret_patterns"]) =>
  block.patterns
    .toSorted((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity))
    .map((pattern) => ({ ...pattern, regex: compileRegex(pattern.pattern) })),
);

export function* secretPatterns(block: Rules["secret_patterns"], subject: Subject): BlockRulings {
  const { type, content } = subject;
  if ((type === "file_write" || type === "patch_apply") && isSkipped(block.skip_paths, subject)) {
    yield allowRuling("rules.secret_patterns.skip_paths", "path is excluded from secret scanning");
  }
  for (const { name, severity, regex } of content === undefined ? [] : worstFirst(block)) {
    yield regex.test(content ?? "")
      ? {
          decision: severity === "warn" ? "warn" : "deny",
          rule: `rules.secret_patterns.patterns.${name}`,
          reason: `content matched secret pattern '${name}'`,
          critical: severity === "critical",
        }
      : undefined;
  }
  yield allowRuling(undefined, "content did not match any secret pattern");
}

export function* patchIntegrity(block: Rules["patch_integrity"], { content = "" }: Subject): BlockRulings {
  const rule = "rules.patch_integrity";
  yield* forbiddenPatterns(rule, block.forbidden_patterns, content, "patch");
  const [added, removed] = [countLines(content, "+"), countLines(content, "-")];
  if (added > block.max_additions)
    yield denyRuling(`${rule}.max_additions`, `patch adds more than ${block.max_additions} lines`);
  if (removed > block.max_deletions) {
    yield denyRuling(`${rule}.max_deletions`, `patch removes more than ${block.max_deletions} lines`);
  }
  if (block.require_balance && Math.max(added, removed) / Math.min(added, removed) > block.max_imbalance_ratio) {
    yield denyRuling(`${rule}.max_imbalance_ratio`, "patch's additions and deletions are out of balance");
  }
  yield allowRuling(undefined, "patch passed its integrity checks");
}

export function* shellCommands(block: Rules["shell_commands"], { target }: Subject): BlockRulings {
  yield* forbiddenPatterns("rules.shell_commands", block.forbidden_patterns, target, "command");
  yield allowRuling(undefined, "command did not match any forbidden pattern");
}

function* forbiddenPatterns(block: string, patterns: string[], text: string, noun: string): BlockRulings {
  for (const [index, regex] of regexesOf(patterns).entries()) {
    const rule = `${block}.forbidden_patterns[${index}]`;
    yield regex.test(text) ? denyRuling(rule, `${noun} matched a forbidden pattern`) : undefined;
  }
}

/** Lines that start with the sign, other than a diff's file headers. */
function countLines(patch: string, sign: string): number {
  const header = sign.repeat(3);
  let count = 0;
  let start = 0;
  do {
    if (patch[start] === sign && !patch.startsWith(header, start)) count++;
    start = patch.indexOf("\n", start) + 1;
  } while (start > 0);
  return count;
}
