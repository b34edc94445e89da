import { expect, test } from "vitest";
import { isRemade } from "../../../daemon/workspace/remade.ts";
import { scratch } from "../../support/scratch.ts";

test.each([
  ["node_modules", "mkdir node_modules", true],
  ["node_modules", "true", true],
  ["node_modules", "ln -s src node_modules", false],
  ["node_modules", "git init -q node_modules", false],
  ["pkg/__pycache__", "mkdir -p pkg/__pycache__", true],
  [".venv", "mkdir .venv", true],
  ["build", "mkdir build", false],
  ["build", "mkdir build; printf 'build/\\r\\n' > .gitignore", true],
  ["build", "mkdir build; echo /build > .git/info/exclude", true],
  ["build", "mkdir build; echo build > .gitignore; rm -rf .git", true],
  ["build", "mkdir build; touch package.json; rm -rf .git", false],
  ["build", "mkdir build; echo build > .gitignore; touch build/a; git add -f build/a", false],
  ["build", "mkdir build; echo build > .gitignore; echo damaged > .git/index", false],
  ["build-debug", "mkdir build-debug; touch build-debug/CMakeCache.txt", true],
  ["a/dist", "mkdir -p a/dist; touch a/package.json; echo dist > .gitignore", true],
  ["data/target", "mkdir -p data/target; echo target > .gitignore", false],
  ["data/build", "mkdir -p data/build; echo data > .gitignore", false],
  ["a/dist", "mkdir -p a/dist; touch a/package.json; echo dist > .gitignore; echo '!dist' > a/.gitignore", false],
  ["target", "mkdir target; touch Cargo.toml", true],
  ["out", "mkdir out; echo out > .gitignore", false],
  ["out", "mkdir out; echo out > .gitignore; touch package.json", true],
  ["env", "mkdir env; echo env > .gitignore", false],
  ["env", "mkdir env; touch env/pyvenv.cfg", true],
  ["data", "mkdir data; echo data > .gitignore; touch data/CACHEDIR.TAG", false],
])("%s after `%s`: %s", (folder, setup, remade) => {
  const machine = scratch();
  expect(machine.run("sh", ["-ec", setup]).status).toBe(0);
  expect(isRemade(machine.path(folder))).toBe(remade);
});

test.each([
  ["version 2", "true", "true"],
  ["version 3", "true", "touch new; git add -N new"],
  ["version 4", "true", "git update-index --index-version 4"],
  ["a split index", "true", "git update-index --split-index; touch new; git add new"],
  ["SHA-256", "rm -rf .git; git init -q --object-format=sha256", "true"],
])("a tracked file is found in %s", (_, before, after) => {
  const tracked = ["a/dist/x", `a/${"long".repeat(50)}/x`, "c/dist/deep/é.js", "d/dist.txt", "dist/x", "e/dist/x", "z"];
  const machine = scratch(Object.fromEntries(tracked.map((path) => [path, ""])));
  expect(machine.run("sh", ["-ec", `${before}; git add -A; ${after}; echo dist > .gitignore`]).status).toBe(0);
  machine.write(Object.fromEntries([..."abcde"].map((parent) => [`${parent}/package.json`, ""])));
  const remade = ["a", "b", "c", "d", "e", "."].filter((parent) => isRemade(machine.path(`${parent}/dist`)));
  expect(remade).toEqual(["b", "d"]);
});
