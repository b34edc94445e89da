import { isKnown } from "../../words.ts";

const TOKEN = /"(?:[^"\\\n\r]|\\.)*"|\w+|[^\s,]/g;
/** Block strings and comments, which servers may end differently, and the places that gh fills in. */
const UNCERTAIN = /"""|\{(?:owner|repo|branch)\}|:(?:owner|repo|branch)\b/;

/** The fields that a document of one mutation calls, sorted and joined by spaces. Undefined for any other document. */
export function mutationsIn(document: string): string | undefined {
  const tokens = document.match(TOKEN) ?? [];
  if (!isKnown(document) || UNCERTAIN.test(document) || tokens[0] !== "mutation") return undefined;
  const names = new Set<string>();
  let [braces, parentheses] = [0, 0];
  for (const [at, token] of tokens.entries()) {
    if (token === '"' || token === "#") return undefined;
    if (token === "(" || token === ")") parentheses += token === "(" ? 1 : -1;
    else if (parentheses !== 0) continue;
    else if (token === "{") braces++;
    else if (token === "}" && --braces === 0) return at === tokens.length - 1 ? [...names].sort().join(" ") : undefined;
    else if (braces !== 1 || token === "}" || token === ":" || tokens[at + 1] === ":") continue;
    else if (/^\w+$/.test(token)) names.add(token);
    else return undefined;
  }
  return undefined;
}
