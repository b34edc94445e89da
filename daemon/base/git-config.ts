// The syntax of one of git's configuration files.

/** A comment, a section's heading, or a key with its value. */
const PIECE = /[#;][^\n]*|\[([\w.-]*)(?:[ \t\r]+"((?:[^"\\\n]|\\[^\n])*)")?\]|([a-z][\w-]*)[ \t]*(=)?/gi;
const ESCAPES: Record<string, string> = { n: "\n", t: "\t", b: "\b", "\n": "" };

/** Each `section.subsection.key` with its value, in order. The section and the key are in lowercase. */
export function* gitConfigEntries(saved: string): Generator<[string, string]> {
  const text = saved.replaceAll("\r\n", "\n");
  const pieces = new RegExp(PIECE);
  let prefix = "";
  for (let piece = pieces.exec(text); piece; piece = pieces.exec(text)) {
    const [, section, subsection, key, equals] = piece;
    if (section !== undefined) {
      prefix = `${section.toLowerCase()}.${subsection === undefined ? "" : `${subsection.replace(/\\(.)/gs, "$1")}.`}`;
    }
    if (key === undefined) continue;
    const { value, end } = equals ? valueAt(text, pieces.lastIndex) : { value: "true", end: pieces.lastIndex };
    pieces.lastIndex = end;
    yield [prefix + key.toLowerCase(), value];
  }
}

/** Spaces count only inside quotes or between other characters. */
function valueAt(text: string, start: number): { value: string; end: number } {
  let value = "";
  let spaces = "";
  let inQuotes = false;
  let end = start;
  for (; end < text.length && text[end] !== "\n"; end++) {
    const char = text.charAt(end);
    if (!inQuotes && "#;".includes(char)) break;
    if (!inQuotes && " \t\r".includes(char)) {
      if (value !== "") spaces += char;
      continue;
    }
    value += spaces;
    spaces = "";
    if (char === '"') inQuotes = !inQuotes;
    else value += char === "\\" ? (ESCAPES[text.charAt(++end)] ?? text.charAt(end)) : char;
  }
  return { value, end };
}
