import { existsSync } from "node:fs";
import { relative, resolve } from "node:path";
import type { Diagnostic } from "../../../proto/policy.ts";
import { locateHome } from "../../base/home.ts";
import { plural, printable } from "../../base/text.ts";
import { DOCUMENT_FORMAT } from "../../extensions/documents.ts";
import { policyFileOf } from "../../policy/load.ts";
import { readSource, validationOf } from "../../policy/source.ts";
import { futileRules } from "../../reports/futile-rules.ts";
import { capitalized } from "../explanation.ts";
import { openHere } from "../here.ts";
import { colour, print, printJson } from "../output.ts";

export async function validatePolicy(named: string | undefined, { json = false }): Promise<void> {
  const home = locateHome();
  const file = named === undefined ? defaultFile() : resolve(named);
  const source = await readSource(
    { name: file === home.userPolicy ? "user" : "workspace", file, home },
    DOCUMENT_FORMAT,
  );
  const checked = validationOf(source);
  const futile = checked.valid ? await futileRules(source, file, openHere({ create: false })) : [];
  const validation = { ...checked, diagnostics: [...checked.diagnostics, ...futile] };
  const { valid, diagnostics, rules, risk_signals: signals } = validation;
  process.exitCode = valid ? 0 : 1;
  if (json) return printJson(validation);

  printDiagnostics(diagnostics);
  const errors = diagnostics.filter(({ severity }) => severity === "error").length;
  print(
    valid
      ? `${asTyped(file)} is valid: ${rules} rule(s), ${signals} risk signal(s), default ${capitalized(validation.default)}`
      : `${asTyped(file)} is not valid: ${plural(errors, "error")}. Every action that it governs is denied until it is.`,
  );
  const { opaque, variables = [] } = source.policy.confine;
  if (valid && opaque === "allow") print("Inside the sandbox, what cannot be read needs no rule.");
  if (valid && variables.length > 0)
    print(`These variables go inside, even if they are secret: ${variables.join(", ")}`);
}

/** The workspace's policy, or the user's where only that governs. */
function defaultFile(): string {
  const { home, workspace } = openHere({ create: false });
  const file = policyFileOf(workspace.root);
  return !existsSync(file) && existsSync(home.userPolicy) ? home.userPolicy : file;
}

export function printDiagnostics(diagnostics: Diagnostic[]): void {
  for (const { severity, code, message, file, line, text, fix } of diagnostics) {
    const label = (severity === "error" ? colour.red : colour.yellow)(`${severity} ${code}`);
    print(`${asTyped(file)}:${line}: ${label}: ${printable(message)}`);
    if (text) print(`${colour.dim(`${String(line).padStart(5)} |`)} ${printable(text.replaceAll("\t", " "))}`);
    if (fix) print(`${colour.cyan("  fix")}   ${printable(fix)}`);
    print("");
  }
}

/** Relative to the current folder, where that is shorter. */
export function asTyped(file: string): string {
  const nearby = relative(".", file) || ".";
  return printable(nearby.length < file.length ? nearby : file);
}
