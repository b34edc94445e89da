// The installation, or its Node, changes under hooks that are in use.
import { copyFileSync, cpSync, linkSync, mkdirSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { installedFile } from "../../../daemon/base/install.ts";
import { callHook, follow, installedHook, pathWith, setUp, troubles } from "../../support/installed.ts";
import { scratch } from "../../support/scratch.ts";

/** A machine whose `shiin` is a copy that the test may change, run by `machine.node`. */
function withOwnInstall() {
  const machine = scratch({ ".env": "KEY=1\n" });
  const install = join(machine.dir, "shiin");
  const unpack = () => {
    rmSync(install, { recursive: true, force: true });
    for (const part of ["package.json", "dist", "shims", "policies", "proto/schemas"]) {
      cpSync(installedFile(part), join(install, part), { recursive: true });
    }
    symlinkSync(installedFile("node_modules"), join(install, "node_modules"));
  };
  unpack();
  const shiin = (args) => machine.run(machine.node, [join(install, "dist/shiin.js"), ...args]);
  return Object.assign(machine, { install, unpack, shiin, node: process.execPath });
}

/** Not a symlink, which Node would see through. Some builds find their libraries beside their folder. */
function placeNode(prefix) {
  const node = join(prefix, "bin/node");
  mkdirSync(dirname(node), { recursive: true });
  symlinkSync(join(process.execPath, "../../lib"), join(prefix, "lib"));
  try {
    linkSync(process.execPath, node);
  } catch {
    copyFileSync(process.execPath, node);
  }
  return node;
}

const decisions = (machine) => [callHook(machine, "ls"), callHook(machine, "cat .env")];
/** Some of these machines have no bubblewrap on their PATH. */
const examine = (machine) =>
  troubles(machine.shiin(["doctor", "--json"])).filter(({ message }) => message !== "bubblewrap is not installed.");

function expectMended(machine, found) {
  const all = examine(machine);
  expect(all[0].message).toMatch(found);
  for (const { remedy } of all) if (remedy.includes("`")) follow(machine, remedy);
  expect(examine(machine)).toEqual([]);
  expect(decisions(machine)).toEqual(["allow", "deny"]);
}

test("the daemon goes on deciding through an upgrade, and doctor says how to finish it", () => {
  const machine = setUp(withOwnInstall());
  rmSync(machine.install, { recursive: true });
  expect(decisions(machine)).toEqual(["allow", "deny"]);
  // This needs code that the daemon has not run yet.
  const mcp = { tool_name: "mcp__files__read", tool_input: { path: ".env" } };
  expect(callHook(machine, mcp)).toBe("ask");

  machine.unpack();
  expectMended(machine, /upgraded/);
});

test.each([
  ["Perl", ["git", "ps", "perl"], ["allow", "deny"]],
  ["no Perl", ["git", "ps"], ["failure", "failure"]],
])("with %s, removing Node lets nothing through, and doctor's remedies work", (_, programs, meanwhile) => {
  const machine = withOwnInstall();
  machine.env.PATH = pathWith(machine, ...programs);
  machine.node = placeNode(join(machine.dir, "old"));
  rmSync(setUp(machine).node);
  expect(decisions(machine)).toEqual(meanwhile);

  machine.node = process.execPath;
  expectMended(machine, /has been removed/);
});

test("a Homebrew upgrade of Node needs no remedy", () => {
  const machine = withOwnInstall();
  const link = join(machine.dir, "opt/node");
  const pour = (version) => {
    for (const old of [link, join(machine.dir, "Cellar")]) rmSync(old, { recursive: true, force: true });
    const keg = join(machine.dir, "Cellar/node", version);
    machine.node = placeNode(keg);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(keg, link);
  };
  pour("1.0");
  setUp(machine).shiin(["daemon", "stop"]);
  pour("1.1");
  machine.run("sh", ["-c", installedHook(machine, "session")]);
  expect(examine(machine)).toEqual([]);
});

test("a SQLite binding that does not load denies with a remedy, and Shiin can still be removed", () => {
  const machine = setUp(withOwnInstall());
  machine.shiin(["daemon", "stop"]);
  const modules = join(machine.install, "node_modules");
  rmSync(modules);
  mkdirSync(modules);
  for (const name of readdirSync(installedFile("node_modules"))) {
    const [from, to] = [installedFile("node_modules", name), join(modules, name)];
    if (name !== "better-sqlite3") symlinkSync(from, to);
    else for (const part of ["package.json", "lib"]) cpSync(join(from, part), join(to, part), { recursive: true });
  }
  machine.write({ [join(modules, "better-sqlite3/build/Release/better_sqlite3.node")]: "for another Node" });

  expect(machine.shiin(["daemon", "start"])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("install it"),
  });
  expect(callHook(machine, "ls")).toBe("failure");
  expect(examine(machine)[0]).toMatchObject({
    message: expect.stringContaining("was not built for Node"),
    remedy: expect.stringContaining("install it again"),
  });
  expect(machine.shiin(["uninstall", "--all"])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("hook removed"),
  });
});
