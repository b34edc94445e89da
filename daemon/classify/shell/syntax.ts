// Parses a script, and finds whatever makes its tree untrustworthy.
import { forEachChild, type ParsedScript, parse, type SyntaxNode } from "unbash";
import { Code, ShiinError } from "../../../proto/codes.ts";
import { LIMITS } from "../../../proto/limits.ts";
import type { Steps } from "../steps.ts";

/** `either` is a host's own shell, which may be bash or zsh. `sh` may be dash. */
export type ShellDialect = "bash" | "either" | "sh";

const NESTING = new Set("Script Subshell BraceGroup If For ArithmeticFor Select While Case".split(" "));
const WORD_NESTING = new Set(["ParameterExpansion", "ArithmeticExpansion", "TestGroup"]);
const NOT_IN_SH = new Set(
  "TestCommand ArithmeticCommand ArithmeticFor AnsiCQuoted BraceExpansion ArrayValue Time".split(" "),
);
const NODES_PER_STEP = 512;

export function checkNesting(depth: number): void {
  if (depth <= LIMITS.shellNesting) return;
  throw new ShiinError(Code.tooLarge, `The command nests deeper than the limit of ${LIMITS.shellNesting}.`, {
    remedy: "Split it into simpler commands.",
  });
}

/** With a `problem`, the tree is a best guess: good for finding a reason to deny, and for nothing else. */
export function* parseScript(
  source: string,
  dialect: ShellDialect,
  depth: number,
): Steps<{ script: ParsedScript; problem?: string }> {
  const script = parse(source);
  let problem = source.includes("\0") ? "it holds a NUL character" : undefined;
  const waiting: [SyntaxNode, number][] = [[script, depth - 1]];
  for (let next = waiting.pop(), seen = 1; next; next = waiting.pop(), seen++) {
    const [node, above] = next;
    const level = above + Number(NESTING.has(node.type) || WORD_NESTING.has(node.type));
    checkNesting(level);
    problem ??= problemOf(node, dialect);
    forEachChild(node, (child) => waiting.push([child, level]));
    if (seen % NODES_PER_STEP === 0) yield;
  }
  return { script, problem };
}

function problemOf(node: SyntaxNode, dialect: ShellDialect): string | undefined {
  if (node.type === "Script" && node.errors?.length) return `it is not valid shell: ${node.errors[0]?.message}`;
  if (node.type === "ExtendedGlob") return "shells read a pattern with parentheses in different ways";
  if (node.type === "Coproc" || node.type === "Select") return `${node.type.toLowerCase()} is not understood`;
  if (node.type === "FileDescriptorVariable") return "a descriptor is decided at run time";
  if (node.type === "CommandExpansion" && node.text.startsWith("${")) return "shells read ${ …; } in different ways";
  if (dialect === "sh" && differsInSh(node)) return "sh may read it differently from bash";
  if (dialect === "either" && differsInZsh(node)) return "zsh would read it differently from bash";
  return undefined;
}

function differsInSh(node: SyntaxNode): boolean {
  if (NOT_IN_SH.has(node.type) || node.type === "LocaleString") return true;
  if (node.type === "Assignment") return node.append === true || node.index !== undefined;
  if (node.type === "ArithmeticExpansion") return node.text.startsWith("$[");
  if (node.type !== "Command") return false;
  // To dash, `a &>file b` is `a &` and then the command `b`.
  const both = node.redirects.find(({ operator }) => operator.startsWith("&"));
  return both !== undefined && [node.name, ...node.args].some((word) => word && word.pos > both.pos);
}

function differsInZsh(node: SyntaxNode): boolean {
  if (node.type === "LocaleString") return true;
  // `>!file` overwrites, and `<1-9>` is a pattern.
  if (node.type === "Redirect") return (node.operator === "<" ? /^\d*-\d*$/ : /^!/).test(node.target?.text ?? "");
  if (node.type !== "Word" && node.type !== "DoubleQuoted" && node.type !== "HereDocBody") return false;
  // `=ls` is the path of ls.
  if (node.type === "Word" && /^=[^=~]/.test(node.text)) return true;
  if (!node.text.includes("$")) return false;
  if (!node.parts) return node.type === "Word" && hasZshFlag(node.text);
  return node.parts.some((part, at, parts) => {
    if (part.type === "Literal") return hasZshFlag(part.text);
    if (part.type !== "SimpleExpansion") return false;
    // `$a[1]` is a subscript, `$a:h` a modifier, and `$#a` a length.
    const next = parts[at + 1]?.text ?? "";
    return /^(?:\[|:[gwfF]*[aAcehlPqQrstu&])/.test(next) || (part.text === "$#" && /^\w/.test(next));
  });
}

/** `$=a`, `$~a`, `$^a` and `$+a` are expansions. */
function hasZshFlag(text: string): boolean {
  return /\$[=~^+]+[\w{@*]/.test(text.replace(/\\./gs, "-"));
}
