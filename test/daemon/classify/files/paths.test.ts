import { basename, dirname } from "node:path";
import { describe, expect, test } from "vitest";
import { canonicalPath } from "../../../../daemon/base/paths.ts";
import { fixture, PROJECT } from "../../../support/classify.ts";

const DECOMPOSED = "cafe\u0301.txt";
const COMPOSED = "caf\u00e9.txt";

const { look, machine, places } = fixture({
  ...PROJECT,
  [DECOMPOSED]: "",
  away: "-> ../.ssh",
  chain: "-> link",
  dangling: "-> ../made",
  loop: "-> loop",
});

describe("canonical paths", () => {
  test.each([
    ["./src//lib/./c.ts", "read src/lib/c.ts"],
    ["src/../a.txt", "read a.txt"],
    ["chain/c.ts", "read src/lib/c.ts"],
    ["away/key", "read ~/.ssh/key"],
    ["link/../a.ts", "read src/a.ts"],
    ["away/../.profile", "read ~/.profile"],
    ["link/missing/deeper", "read src/lib/missing/deeper"],
    ["dangling", "read ~/made"],
    [DECOMPOSED, `read ${COMPOSED}`],
    ["/../../etc/../missing", "read /missing"],
  ])("cat %s", async (path, effect) => {
    expect(await look(`cat ${path}`)).toMatchObject({ does: [effect], unknown: false });
  });

  test.each(["loop", "/proc/self/cwd/.env", "/dev/fd/7", "a/".repeat(3000)])("path %# is opaque", async (path) => {
    expect((await look(`cat ${path}`)).unknown).toBe(true);
  });

  test("the spelling through a link is kept, for restrictions to match", async () => {
    const { effects } = await look("cat away/key");
    expect(effects.at(-1)).toMatchObject({ value: machine.path("../.ssh/key"), spelt: machine.path("away/key") });
  });

  test("a host's tool may take `..` before or after a link, so both count", async () => {
    expect((await look([{ op: "read", path: "link/../a.txt" }])).does).toEqual(["read a.txt", "read src/a.txt"]);
  });

  test("canonicalPath follows links, and refuses a loop", () => {
    expect(canonicalPath(machine.path("chain"))).toBe(machine.path("src/lib"));
    expect(() => canonicalPath(machine.path("loop"))).toThrow(/links form a loop/);
  });
});

describe("a volume that ignores case and Unicode form", () => {
  const FILES = [".env", ".git/config", DECOMPOSED].map((name) => `${places.root}/${name}`);
  const kinds = new Map(FILES.map((file) => [file, "file"]));
  for (const path of kinds.keys()) kinds.set(dirname(path), "folder");
  const folded = (path) => path.normalize().toLowerCase();
  const disk = {
    kind: (path) => [...kinds].find(([known]) => folded(known) === folded(path))?.[1],
    list: (folder) =>
      [...kinds]
        .filter(([path]) => path !== folder && dirname(path) === folder)
        .map(([path, kind]) => ({ name: basename(path), kind })),
    linkTarget: () => undefined,
    text: () => undefined,
    canEnter: () => true,
    isWithheld: () => false,
    ignoresCase: () => true,
  };

  test.each([
    ["cat .ENV", "read .env"],
    ["cat ../PROJECT/.Env", "read .env"],
    ["echo a > .GIT/Config", "write .git/config"],
    [`echo a > ${COMPOSED.toUpperCase()}`, `write ${COMPOSED}`],
    ["echo a > .Git/New", "create .git/New"],
    ["ln -s .git g; echo a > G/config", "write .git/config"],
  ])("%s", async (line, effect) => {
    const { does, effects } = await look(line, { disk });
    expect(does).toContain(effect);
    expect(effects.at(-1)?.caseless).toBe(true);
  });
});
