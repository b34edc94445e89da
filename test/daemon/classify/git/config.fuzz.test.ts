import { afterAll, expect } from "vitest";
import { realDisk } from "../../../../daemon/base/disk.ts";
import { readGitConfig } from "../../../../daemon/base/git-config.ts";
import { Scratch } from "../../../../ops/scratch.ts";
import { damaged, fuzz } from "../../../support/fuzz.ts";

const scratch = new Scratch();
afterAll(() => scratch.remove());

const ownFiles = { ...realDisk, text: (path) => (path.startsWith(scratch.dir) ? realDisk.text(path) : undefined) };

const SAMPLES = [
  '[remote "origin"]\n\turl = https://example.com/a.git\n\tpush = +main ; why\n\tmirror\n',
  '[alias] pf = push \\\n --force\r\n\tq = "!a # \\"b\\"" c\n[Branch.Main]remote=origin\n',
];
const FRAGMENTS = ['"', "\\", "\n", "\r\n", "[", "]", "#", ";", "=", " ", "\t", "\\\n", "[x]"];

fuzz(
  "whatever configuration git accepts, we read the same",
  damaged(SAMPLES, FRAGMENTS),
  (text) => {
    scratch.write({ config: text });
    const ours = readGitConfig(scratch.dir, [scratch.path("config")], ownFiles);
    const { status, stdout } = scratch.run("git", ["config", "--file", "config", "--list", "-z"]);
    if (status !== 0 || text.includes("\0")) return;
    const theirs = new Map();
    for (const entry of stdout.split("\0").slice(0, -1)) {
      const [key, value = "true"] = entry.split(/\n(.*)/s);
      theirs.set(key, [...(theirs.get(key) ?? []), value]);
    }
    // Versions of git differ in whether a tab between words stays a tab.
    const spaced = (config) =>
      [...config].map(([key, values]) => [key, values.map((value) => value.replace(/[\t\r]/g, " "))]);
    expect(spaced(ours)).toEqual(spaced(theirs));
  },
  100,
);
