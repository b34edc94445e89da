import { printable } from "../../base/text.ts";
import { policyText } from "../../policy/cedar.ts";
import { PATTERN_SELECTORS, toCedar } from "../../policy/translate.ts";
import { openHere } from "../here.ts";
import { print } from "../output.ts";
import { contextAsWritten } from "./setting.ts";

export async function compilePolicy(file: string | undefined): Promise<void> {
  const policy = (await contextAsWritten(openHere({ create: false }), file)).policies.trusted;
  print(
    `// Policy snapshot ${policy.digest}`,
    "// Cedar is asked about each effect. Patterns are matched first, and arrive as rule ids in context.matched_*.",
  );
  const texts = policy.rules.map((rule) => {
    const patterns = [...PATTERN_SELECTORS, ...(["except", "accepts"] as const)].flatMap((key) =>
      (rule[key] ?? []).map((pattern) => `// ${key}: ${printable(pattern)}`),
    );
    return ["", ...patterns, policyText(toCedar(rule))].join("\n");
  });
  print(texts.join("\n"));
}
