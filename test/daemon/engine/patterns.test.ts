import fc from "fast-check";
import { minimatch } from "minimatch";
import { describe, expect, test } from "vitest";
import { CommandIndex, expandBraces } from "../../../daemon/engine/patterns/commands.ts";
import { matchesHost } from "../../../daemon/engine/patterns/names.ts";
import { anyPath, PathIndex } from "../../../daemon/engine/patterns/paths.ts";
import { PLACES } from "../../support/engine.ts";

describe("path globs", () => {
  test.each([
    ["./src/**", "/h/w/src/a/b.ts", true],
    ["./src/**", "/h/w/src", true],
    ["./src/", "/h/w/src/a.ts", true],
    ["./src/**", "/h/w/srcs/a.ts", false],
    ["./**", "/h/w", true],
    ["./**", "/h/w2/a", false],
    ["./*", "/h/w", false],
    ["./*.md", "/h/w/docs/a.md", false],
    ["./*/gen/**", "/h/w/a/gen", true],
    ["**/.env", "/.env", true],
    ["**/.env", "/h/w/a\nb/.env", true],
    ["**/.env", "/h/w/.hidden/.env", true],
    ["**/*.{pem,key}", "/x/a.key", true],
    ["{./a,~/b}/**", "/h/b/c", true],
    ["./app/\\[id\\]/**", "/h/w/app/[id]/page.ts", true],
    ["./cafe\u0301/**", "/h/w/caf\u00e9/x", true],
    ["~/.ssh/**", "/h/.ssh/id", true],
    ["/**", "/", true],
    ["$TMPDIR/**", "/tmp/x", true],
    ["$TMPDIR/**", "/tmpx/x", false],
  ])("%j on %j is %s", (glob, path, expected) => {
    expect(anyPath([glob])(path, PLACES)).toBe(expected);
  });

  test.each(["/w (1)", "/[id]", "/{a,b}", "/a*"])("a workspace named %s is not read as a pattern", (root) => {
    const matches = anyPath(["./src/*.ts"]);
    expect(matches(`${root}/src/a.ts`, { ...PLACES, root })).toBe(true);
    for (const other of ["/w 1", "/i", "/a", "/ab"])
      expect(matches(`${other}/src/a.ts`, { ...PLACES, root })).toBe(false);
  });

  test("a home or workspace inside the temporary folder is not scratch space", () => {
    const places = { ...PLACES, home: "/tmp/ci/home", root: "/tmp/ci/work" };
    const paths = ["/tmp/ci/home/.profile", "/tmp/ci/work/a", "/tmp/ci/other"];
    expect(paths.map((path) => anyPath(["$TMPDIR/**"])(path, places))).toEqual([false, false, true]);
  });

  test("the index finds exactly what matching each glob would", () => {
    const name = fc.constantFrom("a", "b", "ab", ".a", "a.b");
    const segment = fc.oneof(name, fc.constantFrom("*", "**", "a*", "*.b", "?", "[ab]", "{a,b}"));
    const glob = fc.array(segment, { minLength: 1, maxLength: 4 }).map((parts) => `/${parts.join("/")}/${"a*"}`);
    const path = fc.array(name, { minLength: 1, maxLength: 5 }).map((parts) => `/${parts.join("/")}`);
    const property = fc.property(fc.array(glob, { maxLength: 8 }), path, (globs, candidate) => {
      const index = new PathIndex();
      for (const each of globs) index.add(each, each);
      const expected = globs.filter((each) => minimatch(candidate, each, { dot: true }));
      expect(new Set(index.match(candidate, PLACES))).toEqual(new Set(expected));
    });
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });
});

describe("command patterns", () => {
  test.each([
    ["cargo test*", "cargo test --all", "names"],
    ["cargo test", "cargo test --all", "no"],
    ["pytest*", "pytest -x", "names"],
    ["py*", "pytest -x", "matches"],
    ["*", "pytest", "matches"],
    ["* --force*", "git push --force origin", "matches"],
    ["git * main", "git push a/b\nc main", "names"],
    ["ab*ba", "aba", "no"],
    ["{npm,yarn} {run ,}test{, *}", "yarn test", "names"],
    ["{npm,yarn} {run ,}test{, *}", "npm run tests", "no"],
    ["find . -exec ls {} +", "find . -exec ls {} +", "names"],
    ["ls ?", "ls a", "no"],
    ["gh api a.b/$NUMBER/c{, *}", "gh api a.b/12/c -f d", "names"],
    ["gh api a.b/$NUMBER/c{, *}", "gh api a.b/12/merge -f /1/c", "no"],
    ["gh api a.b/$NUMBER/c{, *}", "gh api axb/12/c", "no"],
    ["kill $NUMBER", "kill 12", "names"],
    ["kill $NUMBER", "kill 1 2", "no"],
    ["kill $NUMBER", "kill ", "no"],
    ["x $NUMBER*2 *-$NUMBER", "x 12 a-b-34", "names"],
  ])("%j on %j: %s", (pattern, text, expected) => {
    const [match] = new CommandIndex().add(pattern, true).match(text, text.split(" ")[0]);
    expect(match ? (match.names ? "names" : "matches") : "no").toBe(expected);
  });

  test("braces nest, and too many are refused", () => {
    expect(expandBraces("a{b,{c,d}e}").sort()).toEqual(["ab", "ace", "ade"]);
    expect(expandBraces("{a,b}".repeat(40))).toBeUndefined();
  });
});

test.each([
  ["docs.example.com", { host: "docs.example.com" }, true],
  ["Docs.Example.com.", { host: "docs.example.com" }, true],
  ["*.example.com", { host: "a.b.example.com" }, true],
  ["*.example.com", { host: "example.com" }, false],
  ["*.example.com", { host: "badexample.com" }, false],
  ["$LOOPBACK", { host: "127.0.0.2" }, true],
  ["$LOOPBACK", { host: "127.0.0.1.example.com" }, false],
  ["$LOOPBACK", { host: "$loopback" }, false],
  ["[::1]", { host: "::1" }, true],
  ["$REMOTES", { host: "example.com" }, false],
  ["$REMOTES", { host: "$remotes" }, false],
  ["$REMOTES", { remote: true }, true],
  ["*", {}, false],
])("host pattern %s on %j is %s", (pattern, effect, expected) => {
  expect(matchesHost([pattern], effect)).toBe(expected);
});
