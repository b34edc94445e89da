// An event as the text of syslog messages, and back.

/** With the longest header, a message stays under the 8,096 bytes at which rsyslog cuts one by default. */
const MAX_TEXT = 7400;
const PART = /shiin-part (\S{1,80}) (\d{1,3})\/(\d{1,3}) (.*)\|/;

/** ASCII, so that no receiver changes it. An event that is too long for one message is sent in numbered parts. */
export function syslogTexts(id: string, json: string): string[] {
  const text = json.replace(/[^ -~]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
  if (text.length <= MAX_TEXT) return [text];
  const count = Math.ceil(text.length / MAX_TEXT);
  const partAt = (index: number) => text.slice(index * MAX_TEXT, (index + 1) * MAX_TEXT);
  // The bar keeps a receiver from trimming a space at the end.
  return Array.from({ length: count }, (_, index) => `shiin-part ${id} ${index + 1}/${count} ${partAt(index)}|`);
}

/** Undoes only those escapes that canonical JSON does not have. */
export function withoutAsciiEscapes(json: string): string {
  return json.replace(/\\\\|\\u([\da-f]{4})/g, (whole, hex = "0") => {
    const code = Number.parseInt(hex, 16);
    return code >= 0x7f ? String.fromCharCode(code) : whole;
  });
}

/** Puts events together from their parts, in whatever order those come. */
export class SyslogParts {
  readonly #waiting = new Map<string, Map<number, string>>();

  /** The whole text, if this line was its last missing part. */
  add(line: string): string | undefined {
    const [, id, number, count, text = ""] = PART.exec(line) ?? [];
    if (id === undefined) return undefined;
    const parts = (this.#waiting.get(id) ?? new Map<number, string>()).set(Number(number), text);
    this.#waiting.set(id, parts);
    if (parts.size < Number(count)) return undefined;
    this.#waiting.delete(id);
    return Array.from({ length: parts.size }, (_, index) => parts.get(index + 1)).join("");
  }
}
