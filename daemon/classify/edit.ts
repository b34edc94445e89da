/** An edit as a diff. The lines that both texts start and end with only locate it: `context` of each are kept. */
export function diffOf(before: string, after: string, context = 0): string {
  const [removed, added] = [linesOf(before), linesOf(after)];
  const shortest = Math.min(removed.length, added.length);
  let start = 0;
  while (start < shortest && removed[start] === added[start]) start++;
  let end = 0;
  while (start + end < shortest && removed.at(-1 - end) === added.at(-1 - end)) end++;
  const signed = (sign: string, lines: string[]) => lines.slice(start, lines.length - end).map((line) => sign + line);
  const unchanged = (from: number, to: number) => removed.slice(Math.max(0, from), to).map((line) => ` ${line}`);
  const resume = removed.length - end;
  const [above, below] = [unchanged(start - context, start), unchanged(resume, resume + context)];
  return [...above, ...signed("-", removed), ...signed("+", added), ...below].join("\n");
}

function linesOf(text: string): string[] {
  return text === "" ? [] : text.split("\n");
}
