import fc from "fast-check";
import { expect } from "vitest";
import { compileRegex } from "../../../../daemon/extensions/hushspec/evaluator/regex.ts";
import { fuzz } from "../../../support/fuzz.ts";

const TOKENS = String.raw`a a b B 1 - . \. \d \w \W \s \S \b \B \n \x41 ^ $ | ( ) (a|b) (?:a*) (?: [ [^ ] [a-b] [^B\d] [\W-] * + ? *? {2} {1,} { } \ é`;
const joined = (pieces, maxLength) => fc.array(fc.constantFrom(...pieces), { maxLength }).map((list) => list.join(""));
// On these characters, the profile and JavaScript agree about case, blanks and line ends.
const texts = fc.array(joined("aabAB1-. \n\v{é", 6), { minLength: 12, maxLength: 12 });

fuzz(
  "a pattern is refused with a reason, or matches what JavaScript's own engine matches",
  fc.tuple(fc.constantFrom("", "i", "m", "s", "ims"), joined(TOKENS.split(" "), 7), texts),
  ([flags, body, samples]) => {
    let regex: ReturnType<typeof compileRegex>;
    try {
      regex = compileRegex(flags ? `(?${flags})${body}` : body);
    } catch (error) {
      expect(error.constructor).toBe(Error);
      return;
    }
    const reference = new RegExp(body, flags);
    expect(samples.filter((text) => regex.test(text))).toEqual(samples.filter((text) => reference.test(text)));
  },
  2000,
);
