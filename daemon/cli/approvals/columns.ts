// Fitting text that is already printable into a terminal's columns.

/** A character that may be wide counts as wide, so a line can come out short but cannot overflow. */
function widthOf(char: string): number {
  return char < "\u1100" || char === "…" ? 1 : 2;
}

/** Lines of at most `columns`, broken after a space where one is near. No character is lost. */
export function wrapText(text: string, columns: number): string[] {
  const lines: string[] = [];
  let rest = text;
  do {
    const line = take(rest, columns) || ([...rest.slice(0, 2)][0] ?? "");
    const afterSpace = line.lastIndexOf(" ") + 1;
    const end = line.length < rest.length && afterSpace > line.length * 0.7 ? afterSpace : line.length;
    lines.push(rest.slice(0, end));
    rest = rest.slice(end);
  } while (rest !== "");
  return lines;
}

/** One line. What does not fit is cut from the middle, because the end of a path or command matters too. */
export function fit(text: string, columns: number): string {
  if (take(text, columns) === text) return text;
  const reversed = (part: string) => [...part].reverse().join("");
  const tail = Math.floor(columns / 3);
  return `${take(text, columns - tail - 1)}…${reversed(take(reversed(text.slice(-2 * tail - 2)), tail))}`;
}

function take(text: string, columns: number): string {
  let [width, length] = [0, 0];
  for (const char of text) {
    width += widthOf(char);
    if (width > columns) break;
    length += char.length;
  }
  return text.slice(0, length);
}
