import { cpSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { installedFile, VERSION } from "../../daemon/base/install.ts";
import { scratch } from "../support/scratch.ts";

test("Shiin starts with its bytecode missing or made by another Node, and a hook denies without its bundle", () => {
  const machine = scratch();
  const copy = (part) => join(machine.dir, "shiin", part);
  const parts = ["package.json", "dist/shiin.js", "dist/host-facts.json", "dist/bundles/usage.cjs"];
  for (const part of parts) cpSync(installedFile(part), copy(part));
  symlinkSync(installedFile("node_modules"), copy("node_modules"));
  const shiin = (...args) => machine.run(process.execPath, [copy("dist/shiin.js"), ...args]);
  const started = { status: 0, stdout: `shiin ${VERSION}\n` };

  expect(shiin("--version")).toMatchObject(started);
  const written = readdirSync(copy("dist/bundles")).filter((name) => name !== "usage.cjs");
  expect(written).toEqual([expect.stringMatching(/^usage\.\d+\.bytecode$/)]);
  writeFileSync(copy(`dist/bundles/${written[0]}`), "of no use to this version");
  expect(shiin("--version")).toMatchObject(started);

  rmSync(copy("dist/bundles"), { recursive: true });
  expect(shiin("hook", "codex")).toMatchObject({ status: 2, stderr: expect.stringContaining("install it again") });
});
