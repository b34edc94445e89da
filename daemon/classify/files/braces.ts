const MAX_ALTERNATIVES = 4096;
const MAX_TOTAL_LENGTH = 1 << 20;
const RANGE = /^(?:(-?\d{1,9})\.\.(-?\d{1,9})|([a-z])\.\.([a-z])|([A-Z])\.\.([A-Z]))$/;

/**
 * Expands `{a,b}` and `{1..3}` as bash does, leaving backslashes in place. Undefined when there are too many results,
 * or when braces are left over that shells read in different ways.
 */
export function expandShellBraces(text: string): string[] | undefined {
  const done: string[] = [];
  const waiting = [text];
  let length = 0;
  for (let next = waiting.pop(); next !== undefined; next = waiting.pop()) {
    const group = firstGroup(next);
    if (group === "odd") return undefined;
    if (!group) done.push(next);
    else {
      length += next.length * group.choices.length;
      if (done.length + waiting.length + group.choices.length > MAX_ALTERNATIVES || length > MAX_TOTAL_LENGTH) return;
      waiting.push(...group.choices.reverse().map((choice) => group.before + choice + group.after));
    }
  }
  return done;
}

function firstGroup(text: string): { before: string; choices: string[]; after: string } | "odd" | undefined {
  const open: number[][] = [];
  let first: number[] | undefined;
  let sawLiteral = false;
  for (const { 0: char, index } of text.matchAll(/\\.|[{,}]|\.\./gs)) {
    if (char === "{") open.push([index]);
    else if (char === "," || char === "..") {
      if (sawLiteral && open.length === 0 && text.includes("}", index) && !first) return "odd";
      if (char === ",") open.at(-1)?.push(index);
    } else if (char === "}") {
      const cuts = open.pop();
      if (!cuts) continue;
      if (cuts.length > 1 || text.slice(cuts[0], index).includes("..")) first = [...cuts, index];
      else sawLiteral = true;
      if (first && open.length === 0) break;
    }
  }
  if (!first) return undefined;
  const cuts = first;
  const parts = cuts.slice(1).map((end, index) => text.slice((cuts[index] ?? 0) + 1, end));
  const choices = parts.length > 1 ? parts : range(parts[0] ?? "");
  if (!choices || open.length > 0) return "odd";
  return { before: text.slice(0, cuts[0]), choices, after: text.slice((cuts.at(-1) ?? 0) + 1) };
}

function range(body: string): string[] | undefined {
  const [from, to] = RANGE.exec(body)?.slice(1).filter(Boolean) ?? [];
  if (!from || !to) return undefined;
  const numeric = /\d/.test(from);
  const [start, end] = numeric ? [Number(from), Number(to)] : [from.charCodeAt(0), to.charCodeAt(0)];
  const padded = /(?:^|\.)-?0\d/.test(body);
  if (Math.abs(end - start) >= MAX_ALTERNATIVES || (padded && body.includes("-"))) return undefined;
  const width = padded ? Math.max(from.length, to.length) : 0;
  return Array.from({ length: Math.abs(end - start) + 1 }, (_, index) => {
    const value = start + Math.sign(end - start) * index;
    return numeric ? String(value).padStart(width, "0") : String.fromCharCode(value);
  });
}
