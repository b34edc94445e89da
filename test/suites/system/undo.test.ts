// Undo on small disks that fill up, mounted in a namespace of the test's own.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { installedFile } from "../../../daemon/base/install.ts";
import { scratch } from "../../support/scratch.ts";
import { OPEN_POLICY, storeFolderOf } from "../../support/undo.ts";

const FILES = "mkdir -p data; for i in $(seq 20); do head -c 100000 /dev/urandom > data/$i; done";
const SUMS = "find . -path ./.shiin -prune -o -path ./.git -prune -o -type f -print | sort | xargs sha1sum";

/** `folderOf` names the folder that is a disk of 6 MB. `sh` runs a line in the project, where that disk is seen. */
async function withSmallDisk(folderOf) {
  const machine = scratch().enrol(OPEN_POLICY);
  const folder = folderOf(machine);
  mkdirSync(folder);
  const mount = `mount -t tmpfs -o size=6m,mode=700 small "$0" && echo mounted && exec cat`;
  const holder = spawn("unshare", ["--map-root-user", "--mount", "sh", "-c", mount, folder]);
  onTestFinished(() => void holder.kill());
  await once(holder.stdout, "data");
  const env = { NODE: process.execPath, CLI: installedFile("dist/shiin.js"), SMALL: folder };
  const inside = ["-t", String(holder.pid), "--user", "--mount", "--preserve-credentials", "sh", "-c"];
  return (line) =>
    machine.run("nsenter", [...inside, `cd ~/project; shiin() { "$NODE" "$CLI" "$@"; }; ${line}`], { env });
}

test("a save that fills the disk holds the action, and finishes once there is room", async () => {
  const sh = await withSmallDisk((machine) => `${storeFolderOf(machine)}/undo`);
  const sums = sh(`${FILES}; head -c 5600000 /dev/zero > $SMALL/filler; ${SUMS}`).stdout;
  const remove = "shiin exec --session s -- /bin/rm -r data";
  expect(sh(remove).status).toBe(2);
  expect(sh("shiin why").stdout).toMatch(/could not be saved.*disk is full/);
  expect(sh(SUMS).stdout).toBe(sums);

  expect(sh(`rm $SMALL/filler; ${remove} && test ! -e data`).status).toBe(0);
  expect(sh("shiin undo --yes")).toMatchObject({ status: 0, stderr: "" });
  expect(sh(SUMS).stdout).toBe(sums);
});

test("an undo that fills the disk leaves no half file, and finishes once there is room", async () => {
  const sh = await withSmallDisk((machine) => machine.path("data"));
  const sums = sh(`${FILES}; ${SUMS}`).stdout;
  expect(sh("shiin exec --session s -- /bin/sh -c 'truncate -s 0 data/*'").status).toBe(0);
  const stopped = sh("head -c 5600000 /dev/zero > data/filler; shiin undo --yes");
  expect(stopped).toMatchObject({ status: 1, stderr: expect.stringMatching(/stopped at data\/\d+: no space left/) });
  expect(sh("rm data/filler; find data -type f ! -size 0 ! -size 100000c").stdout).toBe("");

  expect(sh("shiin undo --yes")).toMatchObject({ status: 0, stderr: "" });
  expect(sh(SUMS).stdout).toBe(sums);
});
