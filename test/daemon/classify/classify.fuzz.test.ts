import { expect } from "vitest";
import { Generator } from "../../../ops/soundness/generate.ts";
import { fixture, PROJECT } from "../../support/classify.ts";
import { damaged, fuzz } from "../../support/fuzz.ts";

const { look } = fixture(PROJECT);
const generator = new Generator(1);
const LINES = Array.from({ length: 2000 }, () => generator.line());
const FRAGMENTS = [
  ..."'\"`\\\n;&|<>(){}[]*?~$#=!, \0\ufdd0\ufdd4\ufdd5\ufdd6",
  ...["$(", "${", "$((", "<(", "<<E\n", "[[ ", '"$@"', "$'\\", "${v:-", "${v[", "..", "f() ", "eval ", "bash -c "],
];

fuzz(
  "any line is classified, or refused for a stated limit",
  damaged(LINES, FRAGMENTS),
  async (line) => {
    const result = await look(line, { budget: 100_000 }).catch((error) => {
      if (error.code !== "SHIIN-GEN-0004") throw error;
    });
    if (!result) return;
    expect(result.effects.length).toBeGreaterThan(0);
    for (const { kind, value, command, confidence } of result.effects) {
      expect(value).not.toMatch(/[\ufdd0-\ufdd6]/);
      if (kind === "path") expect(value).toMatch(/^\//);
      if (kind === "command") expect(confidence === "exact").toBe(result.commands[command].kind === "plain");
    }
  },
  500,
);
