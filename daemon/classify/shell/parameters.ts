// `$name` and `${name…}`. A value is a list of words, which has one word unless it is `$@` or an array.
import type { ParameterExpansionPart, ParameterOperation, Word } from "unbash";
import { escapeWildcards, hasWildcard, unescaped, wildcard } from "../files/wildcard.ts";
import type { Steps } from "../steps.ts";
import { isExact, isKnown, isSingle, NUMBER, single, UNKNOWN, unknownFrom, WORDS } from "../words.ts";
import { checkArithmetic } from "./arithmetic.ts";
import { type Expansion, subscripted } from "./expansion.ts";
import { withVariable } from "./state.ts";
import { IDENTIFIER, steersLater } from "./variables.ts";

const MAX_TRIMMED_LENGTH = 1024;

export function* expandParameter(expander: Expansion, part: ParameterExpansionPart): Steps<readonly string[]> {
  const { parameter, prefix, operation } = part;
  const index = part.index && (yield* expander.text(part.index));
  const isList = parameter === "@" || index === "@";
  if (index !== undefined && index !== "@" && index !== "*") checkArithmetic(expander, index);
  if (prefix === "!") expander.complain("a variable's name is decided at run time");
  const values = subscripted(expander, parameter, index);
  const changed = operation ? yield* operate(expander, part, operation, values) : values;
  if (prefix) return [prefix === "#" ? NUMBER : WORDS];
  if (operation && (isList || parameter === "*" || index === "*")) return [unknownFrom(values.join("")) + WORDS];
  return changed.length > 0 || isList ? changed : [""];
}

function* operate(
  expander: Expansion,
  part: ParameterExpansionPart,
  operation: ParameterOperation,
  values: readonly string[],
): Steps<readonly string[]> {
  const [value = ""] = values;
  const unknown = unknownFrom(value);
  switch (operation.type) {
    case "Default":
      return yield* withDefault(expander, part, operation.operator, operation.operand, values);
    case "Remove": {
      const pattern = yield* patternOf(expander, operation.operand);
      const isSimple = isExact(value + pattern) && value.length + pattern.length <= MAX_TRIMMED_LENGTH;
      return [isSimple ? trimmed(value, pattern, operation.operator) : unknown];
    }
    case "Replace": {
      const pattern = yield* patternOf(expander, operation.pattern);
      const replacement = yield* expander.text(operation.replacement);
      const isSimple =
        pattern !== "" && !hasWildcard(pattern) && !/[&\\~'"]/.test(operation.replacement.text + replacement);
      if (!isSimple || !isExact(value + pattern + replacement) || value.length * replacement.length > 1 << 16) {
        return [unknownFrom(value + replacement)];
      }
      return [replaced(value, unescaped(pattern), replacement, operation.operator)];
    }
    case "Slice": {
      const bounds = [yield* expander.text(operation.offset), yield* expander.text(operation.length)];
      for (const bound of bounds) if (bound) checkArithmetic(expander, bound);
      if (bounds[1] && !/^\d+$/.test(bounds[1])) expander.mayAbort();
      if (!/^[ -~]*$/.test(value) || !/^(?:0|[1-9]\d*),(?:[1-9]\d*)?$/.test(bounds.join())) return [unknown];
      return [value.slice(Number(bounds[0])).slice(0, operation.length ? Number(bounds[1]) : undefined)];
    }
    case "CaseModification":
      yield* expander.text(operation.operand);
      return [unknown];
    case "Transform":
      return [/^[QUuL]$/.test(operation.operand.text) ? unknown : expander.complain("it evaluates a variable")];
    default:
      return [expander.complain("an expansion is not understood")];
  }
}

function* withDefault(
  expander: Expansion,
  { parameter, index }: ParameterExpansionPart,
  operator: string,
  operand: Word,
  values: readonly string[],
): Steps<readonly string[]> {
  const [value] = values;
  const before = expander.state;
  const typed = yield* expander.text(operand);
  if (expander.state !== before) expander.complain("an expansion may assign a variable");
  // What quotes and spaces mean here depends on the quotes around the whole.
  const other = /["'\\\s~]/.test(operand.text) ? unknownFrom(typed) + (operand.text.includes("@") ? WORDS : "") : typed;
  // Wherever the variable points, it is a temporary folder.
  const isTemp = parameter === "TMPDIR" && operator === ":-" && other === "/tmp" && !before.variables.has(parameter);
  if (isTemp) return [other];
  const isSet = value !== undefined && (value !== "" || !operator.startsWith(":"));
  const isSure = value === undefined || isKnown(value);
  if (operator.endsWith("+")) return isSure ? [isSet ? other : ""] : [unknownFrom(other)];
  if (isSure && isSet) return values;
  if (operator.endsWith("?")) expander.mayAbort();
  const result =
    isSure && !operator.endsWith("?") ? other : unknownFrom(value + other) + (isSingle(other) ? "" : WORDS);
  if (operator.endsWith("=")) {
    if (index || !IDENTIFIER.test(parameter) || steersLater(parameter, expander.frame.dialect)) {
      expander.complain(`it sets ${parameter}`);
    }
    if (before.variables.get(parameter)?.readonly) expander.mayAbort();
    expander.state = withVariable(before, parameter, { values: [single(result)] });
  }
  return [result];
}

/** Unknown where a variable gives the wildcards, since zsh takes those as they are. */
function* patternOf(expander: Expansion, word: Word): Steps<string> {
  const pieces = yield* expander.pieces(word);
  if (pieces.some(({ text, how }) => (how === "loose" ? /[*?[\\]/ : /[()|<~]/).test(text))) return UNKNOWN;
  return pieces.map(({ text, how }) => (how === "typed" ? text : escapeWildcards(text))).join("");
}

function trimmed(value: string, pattern: string, operator: string): string {
  const matches = wildcard(pattern);
  const cuts = Array.from({ length: value.length + 1 }, (_, at) => at);
  if (operator === "##" || operator === "%") cuts.reverse();
  if (operator.startsWith("#")) return value.slice(cuts.find((at) => matches(value.slice(0, at))));
  return value.slice(
    0,
    cuts.find((at) => matches(value.slice(at))),
  );
}

function replaced(value: string, old: string, replacement: string, operator: string): string {
  if (operator === "//") return value.split(old).join(replacement);
  const at = operator === "/" ? value.indexOf(old) : operator === "/#" ? 0 : value.length - old.length;
  return at >= 0 && value.startsWith(old, at) ? value.slice(0, at) + replacement + value.slice(at + old.length) : value;
}
