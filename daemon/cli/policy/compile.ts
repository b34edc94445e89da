import { printable } from "../../base/text.ts";
import { policyText } from "../../policy/cedar.ts";
import { PATTERN_SELECTORS, toCedar } from "../../policy/translate.ts";
import { openHere } from "../here.ts";
import { print } from "../output.ts";
import { contextAsWritten } from "./context.ts";

export async function compilePolicy(file: string | undefined): Promise<void> {
  const policy = (await contextAsWritten(openHere({ create: false }), file)).policies.trusted;
  const { opaque, variables = [] } = policy.snapshot.confine ?? {};
  print(
    `// Policy snapshot ${policy.digest}`,
    "// Cedar is asked about each effect. Patterns are matched first, and arrive as rule ids in context.matched_*.",
    opaque === "allow"
      ? "// [confine] opaque = allow: inside the sandbox, what cannot be read needs no permit. A forbid still applies."
      : "// [confine] opaque = rules: what cannot be read needs a permit inside the sandbox too.",
    ...(variables.length > 0 ? [`// [confine] variables: ${variables.join(", ")}`] : []),
  );
  const texts = policy.rules.map((rule) => {
    const patterns = [...PATTERN_SELECTORS, ...(["except", "accepts", "overrides"] as const)].flatMap((key) =>
      (rule[key] ?? []).map((pattern) => `// ${key}: ${printable(pattern)}`),
    );
    return ["", ...patterns, policyText(toCedar(rule))].join("\n");
  });
  print(texts.join("\n"));
}
