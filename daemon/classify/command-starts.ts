// Matches the first words of a command, between which any options may stand. An option may have taken the next word or
// not, so one regular expression for the whole would take cubic time.

/** A pattern for each word. */
export type Start = RegExp[];

/** Each text is one regular expression for each word, with spaces between them. */
export function starts(...texts: string[]): Start[] {
  return texts.map((text) => text.split(" ").map((word) => new RegExp(`^(?:${word})$`, "s")));
}

/** What follows the first of these that the command starts with. Where that is in doubt, the most words. */
export function wordsAfter(starts: Start[], words: string[]): string[] | undefined {
  for (const start of starts) {
    let ends = [0];
    for (const [index, pattern] of start.entries()) {
      const places = index === 0 ? ends : pastOptions(ends, words);
      ends = places.filter((at) => at < words.length && pattern.test(words[at] as string)).map((at) => at + 1);
    }
    if (ends.length > 0) return words.slice(Math.min(...ends));
  }
  return undefined;
}

/** These places, and those that options lead to from them. */
function pastOptions(places: number[], words: string[]): number[] {
  const reached = new Set(places);
  for (const at of reached) {
    if (!words[at]?.startsWith("-")) continue;
    reached.add(at + 1);
    if (!words[at + 1]?.startsWith("-")) reached.add(at + 2);
  }
  return [...reached];
}
