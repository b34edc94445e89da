// What the daemon reads for a sandbox, on a disk that confined code can change.
import { readdirSync, symlinkSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { inSlices } from "../../../daemon/base/slices.ts";
import { FolderWatcher } from "../../../daemon/base/watch.ts";
import { writeIndexWithout } from "../../../daemon/confine/doors/git/masked.ts";
import { maskOf } from "../../../daemon/confine/masks.ts";
import { Scan } from "../../../daemon/confine/scan.ts";
import { scratch } from "../../support/scratch.ts";

test.runIf(process.platform === "linux")("a mask is not made from where a link leads", () => {
  const machine = scratch({ "../diary": "dear diary\n", "../other/.env": "PORT=1\n", "own/.npmrc": "fund=false\n" });
  symlinkSync(machine.path("../diary"), machine.path(".npmrc"));
  symlinkSync(machine.path("../other"), machine.path("linked"));
  const masks = [".npmrc", "linked/.env", "own/.npmrc"].map((name) => maskOf(machine.path(name), undefined));
  expect(masks).toEqual(["", "", "fund=false\n"]);
});

test.runIf(process.platform === "linux")("nor is the copy of a script's own index", async () => {
  const machine = scratch({ "../diary": "dear diary\n", "shared/keep": "" });
  symlinkSync(machine.path("../diary"), machine.path("index"));
  const git = { output: () => Promise.reject(new Error("index file corrupt")) };
  const writing = writeIndexWithout(git, machine.path("index"), [], machine.path("shared/copy"), machine.project);
  await expect.soft(writing).rejects.toThrow("not a regular file");
  expect(readdirSync(machine.path("shared"))).toEqual(["keep"]);
});

test("past the limit on watches, a running command's scan still sees a new file", async () => {
  const machine = scratch({ "deep/a": "" });
  const refusing = vi.spyOn(FolderWatcher.prototype, "add").mockReturnValue(undefined);
  const scan = new Scan({
    starts: () => new Map([[machine.path("deep"), true]]),
    judge: (path, kind) => ({
      access: path.endsWith(".json") ? "read" : "write",
      inside: kind === "folder" || undefined,
    }),
    dependsOnContent: () => false,
  });
  onTestFinished(() => {
    refusing.mockRestore();
    scan.close();
  });
  await inSlices(scan.catchUp());
  machine.write({ "deep/.mcp.json": "{}" });
  await inSlices(scan.catchUp(false));
  expect(scan.entries.get(machine.path("deep/.mcp.json"))?.access).toBe("read");
});
