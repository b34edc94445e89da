import { chmodSync, existsSync, readFileSync, utimesSync } from "node:fs";
import { relative } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { realDisk } from "../../../../daemon/base/disk.ts";
import { unsavedAmong } from "../../../../daemon/classify/git/losses.ts";
import { realGit } from "../../../../daemon/classify/git/reader.ts";
import { findRepository } from "../../../../daemon/classify/git/repository.ts";
import { Scratch } from "../../../../ops/scratch.ts";

let scratch: Scratch;
beforeEach(() => {
  scratch = new Scratch({ ".gitignore": "build/\n", "src/kept.ts": "1", "src/edited.ts": "1", "src/staged.ts": "1" });
  scratch.git("add", "-A");
  scratch.git("commit", "-qm", "first");
  scratch.write({ "src/edited.ts": "2", "src/staged.ts": "2", "src/[new].ts": "", "build/out.js": "" });
  scratch.git("add", "src/staged.ts");
});
afterEach(() => scratch.remove());

const paths = (names: string[]) => names.map((name) => scratch.path(name));
const lost = (...names: string[]) =>
  unsavedAmong(realGit({ home: scratch.home, state: scratch.state.dir }, realDisk), realDisk, paths(names)).then(
    (files) => files.map((file) => relative(scratch.project, file)),
  );
const BOTH = ["src/edited.ts", "src/[new].ts"];

test("edited and untracked files would be lost", async () => {
  expect(await lost("src")).toEqual(BOTH);
  expect(await lost(".")).toEqual(BOTH);
  expect(await lost("src/[new].ts", "src/kept.ts")).toEqual(["src/[new].ts"]);
});

test("committed, staged and ignored files would not, nor those in no repository", async () => {
  expect(await lost("src/kept.ts", "src/staged.ts", "build", "../.gitconfig")).toEqual([]);
});

test("the user's own ignore file counts", async () => {
  scratch.write({ "../.config/git/ignore": "*new*\n" });
  expect(await lost("src")).toEqual(["src/edited.ts"]);
});

test("a linked worktree is judged by its own index", async () => {
  scratch.git("worktree", "add", "-q", "../second");
  scratch.write({ "../second/src/kept.ts": "2" });
  expect(await lost("../second/src")).toEqual(["../second/src/kept.ts"]);
});

test("when git cannot say, work may be lost", async () => {
  scratch.write({ ".git/index": "broken" });
  expect(await lost("src/kept.ts")).toEqual(["src/kept.ts"]);
});

test.each([
  ["fsmonitor", ".git/config", "[core]\nfsmonitor = PROGRAM"],
  ["a clean filter", ".git/config", '[filter "x"]\nclean = PROGRAM'],
  ["a filter process", ".git/config", '[filter "x"]\nprocess = PROGRAM'],
  ["a hook", ".git/config", "[core]\nhooksPath = hooks"],
  ["an include", ".git/config", "[include]\npath = ../included"],
  ["the user's fsmonitor", "../.gitconfig", "[core]\nfsmonitor = PROGRAM"],
])("looking never runs %s, although git status does", async (_name, file, setting) => {
  const [program, marker] = paths(["hooks/post-index-change", "../ran"]);
  scratch.write({
    "hooks/post-index-change": `#!/bin/sh\n: > '${marker}'\nexit 1\n`,
    ".gitattributes": "* filter=x\n",
    included: `[core]\nfsmonitor = ${program}\n`,
    [file]: `${scratch.read(file)}${setting.replace("PROGRAM", program)}\n`,
  });
  chmodSync(program, 0o755);
  utimesSync(scratch.path("src/kept.ts"), 1, 1);
  const index = readFileSync(scratch.path(".git/index"));

  expect(await lost("src")).toEqual(BOTH);
  expect(existsSync(marker)).toBe(false);
  expect(readFileSync(scratch.path(".git/index"))).toEqual(index);
  scratch.run("git", ["status"]);
  expect(existsSync(marker)).toBe(true);
});

test("configuration reads as git reads it", () => {
  const text =
    '\ufeff[Alias] pf = push \\\r\n --force ; why\r\n\tq = "a # b" c\r\n[remote "Up"]\r\nurl=x\r\nurl = y\r\nprune\r\n';
  scratch.write({ ".git/more": text, ".git/config": `${scratch.read(".git/config")}[include]\npath = more\n` });
  const config = realGit({ home: scratch.home, state: scratch.state.dir }, realDisk).config(
    findRepository(scratch.path("src")),
  );
  for (const key of ["alias.pf", "alias.q", "remote.Up.url", "user.name"]) {
    expect(config.get(key)).toEqual(scratch.git("config", "--get-all", key).trimEnd().split("\n"));
  }
  expect(config.get("remote.Up.prune")).toEqual(["true"]);
});
