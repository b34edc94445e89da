import { expect, test, vi } from "vitest";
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
    folder.split("/").length > 60
      ? []
      : ["a", "b", "file"].map((name) => ({ name, kind: name === "file" ? "file" : "folder" })),
};

test("an endless walk ends opaque, lets others through, and leaves time for the rest of the line", async () => {
  // The clock counts the times that it is read, so that a busy machine changes nothing.
  let now = 0;
  const clock = vi.spyOn(performance, "now").mockImplementation(() => (now += 0.1));
  let turns = 0;
  let turn = setImmediate(function count() {
    turns++;
    turn = setImmediate(count);
  });
  const { does, unknown } = await look("grep -r a endless; cat .env", { disk: endless, budgetMs: undefined });
  clearImmediate(turn);
  clock.mockRestore();
  expect(unknown).toBe(true);
  expect(does).toContain("read .env");
  expect(now).toBeLessThan(1510);
  expect(turns).toBeGreaterThan(200);
});

test("a line that runs out of time is opaque", async () => {
  expect(await look("echo a; echo b", { budgetMs: 0 })).toMatchObject({ unknown: true });
});
