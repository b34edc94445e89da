import { describe, expect, test, vi } from "vitest";
import { realDisk } from "../../../daemon/base/disk.ts";
import { LIMITS } from "../../../proto/limits.ts";
import { fixture, PROJECT } from "../../support/classify.ts";

const { look } = fixture(PROJECT);

test("a command may fill the size limit, and not pass it", async () => {
  const line = "echo ".padEnd(LIMITS.commandBytes, "a");
  expect((await look(line)).unknown).toBe(false);
  await expect(look(`${line}a`)).rejects.toMatchObject({ code: "SHIIN-GEN-0004", message: /256 KiB/ });
});

test.each([
  ["echo $(", ")"],
  ["( ", " )"],
  ["{ ", "; }"],
  ["if true; then ", "; fi"],
  ["nice ", ""],
])("`%s` may nest to the limit, and not past it", async (opening, closing) => {
  const nested = (depth) => `${opening.repeat(depth)}cat .env${closing.repeat(depth)}`;
  expect(await look(nested(LIMITS.shellNesting))).toMatchObject({ does: ["read .env"], unknown: false });
  for (const depth of [LIMITS.shellNesting + 1, 5000]) {
    await expect(look(nested(depth))).rejects.toThrow("nests deeper than the limit of 64");
  }
});

test.each([
  ["text", `v=aaaaaaaa; ${"v=$v$v; ".repeat(22)} echo $v`],
  ["array", `v=(a); ${'v=("${v[@]}" "${v[@]}"); '.repeat(16)} echo "\${v[@]}"`],
  ["list of braces", `echo ${"{a,b}".repeat(40)}`],
  ["range", "echo {1..999999999}"],
])("a %s that grows too large is unknown", async (_, line) => {
  expect((await look(line)).unknown).toBe(true);
});

test("many possible states become one that is unknown", async () => {
  const steps = Array.from({ length: 40 }, (_, step) => `cd missing${step};`);
  expect((await look(`${steps.join(" ")} cat a`)).unknown).toBe(true);
});

/** Every folder under `endless` holds a file and two more folders. */
const endless = {
  ...realDisk,
  kind: (path) => (path.includes("/endless") ? "folder" : realDisk.kind(path)),
  list: (folder) =>
    !folder.includes("/endless")
      ? realDisk.list(folder)
      : folder.split("/").length > 60
        ? []
        : ["a", "b", "file"].map((name) => ({ name, kind: name === "file" ? "file" : "folder" })),
};

const lookWithinBudget = (action) => look(action, { disk: endless, budget: 60_000 });

test("an endless walk ends opaque at the same file however slow the machine is, and lets others through", async () => {
  const line = "grep -r a endless; cat .env";
  const quick = await lookWithinBudget(line);
  let now = 0;
  const clock = vi.spyOn(performance, "now").mockImplementation(() => (now += 0.5));
  let turns = 0;
  let turn = setImmediate(function count() {
    turns++;
    turn = setImmediate(count);
  });
  const slow = await lookWithinBudget(line);
  clearImmediate(turn);
  clock.mockRestore();
  expect(slow.unknown).toBe(true);
  expect(slow.does).toContain("read .env");
  expect(slow.effects).toEqual(quick.effects);
  expect(turns).toBeGreaterThan(100);
});

const LOOPS = "for a in {1..100}; do for b in {1..100}; do for c in {1..100}; do echo $a$b$c; done; done; done";
const CALLS = Array.from({ length: 12 }, (_, at) => `f${at + 1}() { ${`f${at}; `.repeat(5)}};`).join(" ");

describe.each([
  ["nested loops", LOOPS],
  ["loops in an inner shell", `bash -c 'bash -c "${LOOPS.replaceAll("$", "")}"'`],
  ["functions that call each other", `f0() { :; }; ${CALLS} f12`],
  ["a walk", "grep -r a endless"],
  ["two walks", "du endless/a; du endless/b"],
  ["a walk in a pipeline that is read again", "find endless -type f | tee list"],
  ["a copy", "cp -r endless copy"],
  ["a pattern", "echo endless/**/none*"],
  ["a command for each file", "find endless -maxdepth 10 -type f -exec cat {} \\;"],
  ["a loop over files", "for f in $(find endless -maxdepth 10 -type f); do cat $f; done"],
])("after spending the budget on %s", (_, slow) => {
  test.each([
    ["echo {} > ~/.claude/settings.json", "create ~/.claude/settings.json"],
    ["for f in a.txt .en*; do cat $f; done", "read .env"],
    ["grep -r a src", "read src/lib/c.ts"],
  ])("`%s` is still seen", async (later, effect) => {
    const { does, effects } = await lookWithinBudget(`${slow}; ${later}`);
    expect(effects.map(({ kind }) => kind)).toContain("unfinished");
    expect(does).toContain(effect);
  });
});

test("a slow operation leaves the next its own budget", async () => {
  const { does, unknown } = await lookWithinBudget([
    { op: "search", path: "endless" },
    { op: "search", path: "src" },
  ]);
  expect(unknown).toBe(true);
  expect(does).toContain("read src/lib/c.ts");
});

test.each([
  ["loops over words", LOOPS.replaceAll("1..100", "a..z")],
  ["many slow walks", "du endless/a; du endless/b; du endless/a/a; du endless/a/b"],
])("a line whose end is not reached, after %s, is refused", async (_, slow) => {
  await expect(lookWithinBudget(`${slow}; cat .env`)).rejects.toMatchObject({ code: "SHIIN-GEN-0004" });
});

const times = (count, step) => Array.from({ length: count }, (_, at) => step(at)).join(" ");
const LONG = `v=aaaaaaaa; ${"v=$v$v; ".repeat(14)}`;

test.each([
  ["many folders", `${times(40, (at) => `cd missing${at};`)} cat .env`],
  ["many values", `f=.env; ${times(8, (at) => `true && v${at}=1;`)} true && f=a.txt; cat $f`],
  ["long words", `${LONG} cat ${"$v ".repeat(40)} ".env"`],
  ["many braces", `echo ${"{1..4000} ".repeat(10)} < ".env"`],
  ["many arguments", "tool {1..4000} .env a.txt"],
])("a path is still seen after %s", async (_, line) => {
  expect((await look(line)).does.join()).toMatch(/(read|operand) \.env/);
});

test.each([
  ["doubling", `v=xxxxxxxx; ${"v=$v$v; ".repeat(400)}`],
  ["appending", `v=xxxxxxxx; ${"v+=$v; ".repeat(40)}`],
  ["appending to an array", `v=(x); ${'v+=("${v[@]}"); '.repeat(20)}`],
  ["replacing", `v=xxxxxxxx; ${"v=${v//x/$v}; ".repeat(40)} cat $v`],
  ["a default", `v=xxxxxxxx; ${"v=${v:+$v$v}; ".repeat(40)}`],
  ["substitution", `v=xxxxxxxx; ${'v=$(printf %s%s "$v" "$v"); '.repeat(20)}`],
  ["a here-document", `v=xxxxxxxx; ${"v=$(cat <<E\n$v$v\nE\n); ".repeat(20)}`],
  ["parameters", `set -- x; ${'set -- "$@" "$@"; '.repeat(20)}`],
  ["arithmetic", `${LONG} echo $((${"$v+".repeat(100)}1))`],
  ["xargs", `${LONG} echo $v | xargs -I% cat ${"%".repeat(10_000)}`],
  ["widths and ranges", "cat $(printf %999999999s a) $(seq -w 999999999) {1..4000}{1..4000}"],
])("a value that grows by %s stays small, and the rest of the line is seen", async (_, line) => {
  const { commands, does, unknown } = await look(`${line}\ncat .env`);
  expect(unknown).toBe(true);
  expect(does).toContain("read .env");
  expect(commands.reduce((sum, { text }) => sum + text.length, 0)).toBeLessThan(16 * LIMITS.commandBytes);
});

test.each([
  ["copies of a long value", `${LONG} for i in a{1..4000}; do echo $v $i; done`, "too much text"],
  ["files of a long value", `${LONG} echo $v | tee f{1..4000}`, "too much text"],
  ["a long script", `${LONG} eval $v $v $v`, "script"],
  ["long commands", `${LONG} echo {1..4000} | xargs -n1 echo $v`, "too many commands"],
  ["arguments", "tool a{1..4000}", "arguments"],
  ["variables", times(1100, (at) => `v${at}=1;`), "variables"],
])("a line with too many %s is refused", async (_, line, cause) => {
  await expect(look(line)).rejects.toThrow(cause);
});
