import { expect, test } from "vitest";
import { readText } from "../../../daemon/base/files.ts";
import { settingsFile } from "../../../daemon/hosts/inspect.ts";
import { HOSTS, hostNamed } from "../../../daemon/hosts/registry.ts";

test("a misspelt host gets the likely one", () => {
  expect(() => hostNamed("codx")).toThrow(expect.objectContaining({ remedy: expect.stringContaining("codex") }));
});

test.each(HOSTS)("docs/hosts.md says of $name what its module does", (host) => {
  const page = readText("docs/hosts.md");
  const version = host.versionTested ?? "None: built from its documentation";
  const file = settingsFile(host, { HOME: "/h" }).replace("/h", "~");
  const level = host.shell ? "L3 for confined commands, else L1" : "L1 cooperative";
  expect(page).toContain(`| ${host.title} | \`${host.name}\` | ${version} | ${level} | \`${file}\` |`);
  expect(page).toContain(`### ${host.title}\n\n${host.blindSpots.map((spot) => `- ${spot}\n`).join("")}\n`);
});
