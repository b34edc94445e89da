import { expect, test } from "vitest";
import { Selectors } from "../../../daemon/engine/selectors.ts";
import { importIgnoreFile } from "../../../daemon/learn/ignore-files.ts";
import { tomlOf } from "../../../daemon/learn/rules.ts";
import { parsePolicy } from "../../../daemon/policy/parse.ts";
import { scratch } from "../../support/scratch.ts";

const PATHS = `a.csv data/a.csv data/keep.csv data/keep/x.md private/a.md private/keep.csv src/private/a.md src/a.ts
  src/private.ts docs/x/y.md docs/a.md #odd`.split(/\s+/);

test.each([
  "*.csv\n!keep.csv\n",
  "\uFEFF# note\r\nprivate/\r\n/a.csv  \r\n",
  "private/\n!keep.csv\n",
  "data/*\n!data/keep\n",
  "docs/**\n\\#odd\n",
  "/private\n*.md\n!docs/a.md\n",
])("%j denies what git would ignore", (text) => {
  const machine = scratch({ ...Object.fromEntries(PATHS.map((path) => [path, ""])), ".gitignore": text });
  const { rules } = importIgnoreFile(".cursorignore", text, ".");
  expect(parsePolicy(`version = 1\n${tomlOf(rules)}`, "policy.toml").diagnostics).toEqual([]);
  const selectors = new Selectors(rules);
  const places = { root: "/project", home: "/home", temp: [], state: "/state", install: "/install" };
  const denied = PATHS.filter(
    (path) => selectors.byPath({ kind: "path", value: `/project/${path}` }, places).length > 0,
  );
  expect(denied).toEqual(
    machine
      .git("check-ignore", "--", ...PATHS)
      .trim()
      .split("\n"),
  );
});

test("what builds need is not carried over", () => {
  const { rules, skipped } = importIgnoreFile(".aiexclude", "node_modules/\ndist/**\n*.lock\n", ".");
  expect([rules, skipped.map(({ entry }) => entry)]).toEqual([[], ["node_modules/", "dist/**", "*.lock"]]);
});
