// Arithmetic always gives some number. The danger is in its variables: the shell evaluates their text, which can run
// commands, as in `a[$(rm x)]`.
import { type ArithmeticExpression, forEachChild, type SyntaxNode } from "unbash";
import type { Steps } from "../steps.ts";
import { isNumeric, NUMBER, UNKNOWN } from "../words.ts";
import type { Expansion } from "./expansion.ts";
import { lookUp } from "./expansion.ts";
import { withVariable } from "./state.ts";
import { steersLater } from "./variables.ts";

const SAFE = new RegExp(`^[\\w\\s+\\-*/%<>=!&|^~?:,;()#${NUMBER}]*$`);
const TERM = new RegExp(`[\\w#${NUMBER}]+`, "g");
/** A leading zero makes a number octal, and `08` an error. */
const DECIMAL = new RegExp(`^-?(?:[0${NUMBER}]|[1-9][\\d${NUMBER}]*)$`);
const MAX_LENGTH = 1024;
const ASSIGNS = /[^=!<>]=(?!=)|<<=|>>=|\+\+|--/;

/** `text` is the source of `expressions`. */
export function* evaluateArithmetic(
  expander: Expansion,
  text: string,
  expressions: (ArithmeticExpression | undefined)[],
): Steps {
  if (text.length > MAX_LENGTH) expander.complain("its arithmetic is too long");
  const waiting: SyntaxNode[] = expressions.filter((expression) => expression !== undefined).reverse();
  let [done, rest] = ["", text];
  for (let node = waiting.pop(); node; node = waiting.pop()) {
    let value: string;
    if (node.type === "ArithmeticCommandExpansion") value = yield* expander.substitute(node.script);
    else if (isExpansion(node)) value = (yield* expander.part(node, true)).map((piece) => piece.text).join("");
    else {
      const children: SyntaxNode[] = [];
      forEachChild(node, (child) => children.push(child));
      for (const child of children.reverse()) waiting.push(child);
      continue;
    }
    const at = rest.indexOf(node.text);
    done += at < 0 ? UNKNOWN : rest.slice(0, at) + value;
    rest = rest.slice(at + node.text.length);
  }
  checkArithmetic(expander, done + rest);
}

function isExpansion(node: SyntaxNode) {
  const { type } = node;
  return (
    type === "SimpleExpansion" ||
    type === "ParameterExpansion" ||
    type === "CommandExpansion" ||
    type === "ArithmeticExpansion"
  );
}

/** For text whose expansions are done. It may be several expressions, with `;` between them. */
export function checkArithmetic(expander: Expansion, text: string): void {
  const problem = "its arithmetic evaluates text that is decided at run time";
  if (!SAFE.test(text) || text.length > MAX_LENGTH) return void expander.complain(problem);
  const assign = (name: string) => {
    const { state, frame } = expander;
    if (steersLater(name, frame.dialect) || state.variables.get(name)?.readonly) expander.complain(`it sets ${name}`);
    expander.state = withVariable(state, name, { values: [NUMBER] });
  };
  for (const whole of text.split(";")) {
    const [, target, expression = whole] = /^\s*([A-Za-z_]\w*)\s*=(?!=)(.*)/s.exec(whole) ?? [];
    if (!cannotFail(expression)) expander.mayAbort();
    for (const name of expression.match(TERM)?.filter((term) => /^[A-Za-z_]/.test(term)) ?? []) {
      const values = lookUp(expander, name);
      if (!values.every((value) => value === "" || isNumeric(value))) expander.complain(problem);
      else if (!values.every((value) => value === "" || DECIMAL.test(value))) expander.mayAbort();
      if (ASSIGNS.test(expression) && expander.state.variables.has(name)) assign(name);
    }
    if (target) assign(target);
  }
}

/** Whether it is well formed and divides only by constants. The rarer operators count as fallible. */
function cannotFail(expression: string): boolean {
  let outline = expression
    .replace(/\b([A-Za-z_]\w*)(?:\+\+|--)|^\s*(?:\+\+|--)(?=[A-Za-z_])/g, "$1")
    .replace(/^\s*[A-Za-z_]\w*\s*[-+*]=|[/%]\s*(?=[1-9])/g, (operator) => (operator.endsWith("=") ? "" : "+"))
    .replace(TERM, (term) => (DECIMAL.test(term) || /^[A-Za-z_]\w*$/.test(term) ? "n" : "?"))
    .replace(/[<>=!]=|&&|\|\||[-+*<>]/g, (operator) => (operator === "-" ? "-" : "+"))
    .replace(/\s/g, "")
    .replace(/(?<=^|\()-n/g, "n");
  for (let shorter = ""; shorter !== outline; ) [shorter, outline] = [outline, outline.replace(/n[-+]n|\(n\)/g, "n")];
  return outline === "n" || expression.trim() === "";
}
