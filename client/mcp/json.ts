// What `JSON.parse` hides about a text, and another parser might read differently.

export interface JsonScan {
  hasDuplicateKey: boolean;
  /** The top-level `id` as it was written, if it is a number. */
  numericId: string | undefined;
  /** The text with `{"number": "<digits>"}` for each number that a double cannot hold; undefined when there is none. */
  exact: string | undefined;
}

const MAX_EXACT_DIGITS = 15;

/** `text` must be valid JSON. One pass, at any depth. */
export function scanJson(text: string): JsonScan {
  const token = /["{}]|-?\d[\d.eE+-]*/g;
  const colon = /\s*:/y;
  const objects: Set<string>[] = [];
  const found: JsonScan = { hasDuplicateKey: false, numericId: undefined, exact: undefined };
  let key = "";
  let copied = 0;

  for (let match = token.exec(text); match; match = token.exec(text)) {
    const [lexeme] = match;
    if (lexeme === "{") objects.push(new Set());
    else if (lexeme === "}") objects.pop();
    else if (lexeme === '"') {
      token.lastIndex = colon.lastIndex = endOfString(text, match.index);
      if (!colon.test(text)) continue;
      key = JSON.parse(text.slice(match.index, token.lastIndex)) as string;
      if (objects.at(-1)?.has(key)) found.hasDuplicateKey = true;
      objects.at(-1)?.add(key);
    } else {
      if (key === "id" && objects.length === 1) found.numericId ??= lexeme;
      if (lexeme.length <= MAX_EXACT_DIGITS) continue;
      found.exact = `${found.exact ?? ""}${text.slice(copied, match.index)}{"number":"${lexeme}"}`;
      copied = token.lastIndex;
    }
    if (lexeme === "}") key = "";
  }
  if (found.exact !== undefined) found.exact += text.slice(copied);
  return found;
}

function endOfString(text: string, start: number): number {
  for (let quote = text.indexOf('"', start + 1); ; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (text[quote - 1 - backslashes] === "\\") backslashes++;
    if (backslashes % 2 === 0) return quote + 1;
  }
}

/** JSON holds CR and LF only between its tokens, and a peer may take either for the end of a message. */
export function onOneLine(json: Buffer): Buffer {
  for (const lineEnd of [0x0d, 0x0a]) {
    for (let at = json.indexOf(lineEnd); at >= 0; at = json.indexOf(lineEnd, at)) json[at] = 0x20;
  }
  return json;
}
