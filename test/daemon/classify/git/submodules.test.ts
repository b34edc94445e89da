// Real git is the judge: a line raises `uncommitted_work` exactly when running it loses the work.
import { cpSync, existsSync, rmSync } from "node:fs";
import { beforeAll, expect, test } from "vitest";
import { fixture } from "../../../support/classify.ts";

const { machine, look } = fixture({ "a.txt": "a\n", "../inner/deep.txt": "1\n", "../lib/lib.txt": "1\n" });
const sh = (line) => machine.run("sh", ["-c", line]);

beforeAll(() => {
  const add = "git -c protocol.file.allow=always submodule -q";
  const commit = "git add -A && git commit -qm one";
  const built =
    sh(`(cd ../inner && git init -q && ${commit}) && (cd ../lib && git init -q && ${add} add ../inner && ${commit}) &&
    ${add} add ../lib sub && ${add} update --init --recursive && ${commit} && git branch other`);
  expect(built.status, built.stderr).toBe(0);
  cpSync(machine.project, machine.path("../clean"), { recursive: true });
});

const [EDITED, NESTED, NEW] = ["sub/lib.txt", "sub/inner/deep.txt", "sub/new.txt"];
const RECURSE = "git config submodule.recurse true";

test.each([
  ["git reset --hard --recurse-submodules", EDITED, "", true],
  ["git reset --hard --recurse", NESTED, "", true],
  ["git reset --hard", EDITED, RECURSE, true],
  ["git reset --hard", EDITED, "", false],
  ["git reset --hard --no-recurse-submodules", EDITED, RECURSE, false],
  ["git reset --hard", NEW, RECURSE, false],
  ["git checkout --recurse-submodules -f", EDITED, "", true],
  ["git checkout -- .", EDITED, RECURSE, true],
  ["git checkout other", EDITED, RECURSE, false],
  ["git switch --discard-changes other", NESTED, RECURSE, true],
  ["git restore --recurse-submodules sub", EDITED, "", true],
  ["git restore a.txt", EDITED, RECURSE, false],
  ["git read-tree -u --reset --recurse-submodules HEAD", EDITED, "", true],
  ["git rm -f sub", EDITED, "", true],
  ["git rm -rf .", NEW, "", true],
  ["git rm -f sub", NESTED, "", true],
  ["git rm -f a.txt", EDITED, "", false],
  ["git submodule update -f", EDITED, "", true],
  ["git submodule update", EDITED, "", false],
  ["git submodule deinit --force sub", NEW, "", true],
  ["git submodule foreach --recursive git reset --hard", NESTED, "", true],
  ["git clean -ffd", NEW, "", false],
  ["git clean -ffd", "own/new.txt", "git init -q own", true],
  ["git stash", EDITED, RECURSE, false],
])("%s, with work in %s after `%s`", async (line, file, setting, loses) => {
  rmSync(machine.project, { recursive: true });
  cpSync(machine.path("../clean"), machine.project, { recursive: true });
  sh(setting);
  machine.write({ [file]: "work\n" });
  expect((await look(line)).signals.includes("uncommitted_work")).toBe(loses);
  sh(line);
  expect(existsSync(machine.path(file)) && machine.read(file) === "work\n").toBe(!loses);
});
