import { readFileSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { readText } from "../../daemon/base/files.ts";
import { installedFile } from "../../daemon/base/install.ts";
import { parsePolicy } from "../../daemon/policy/parse.ts";
import { PRESETS, presetFile } from "../../daemon/policy/presets.ts";
import { SampleProject } from "../../ops/sample-project.ts";
import { casesIn, failuresAmong } from "../support/cases.ts";

const project = new SampleProject({
  "src/edited.ts": "",
  "node_modules/.bin/local-tool": "",
  "web/node_modules/.bin/tsc": "",
  "go.mod": "module example.com/own\n\nrequire (\n\texample.com/used v1.0.0\n)\n",
  justfile: "test filter='':\n  true\n\nlint:\n  true\n",
  "change.patch": "--- a/src/index.ts\n+++ b/src/index.ts\n@@ -1 +1 @@\n-a\n+b\n",
  "app.db": "",
  ...Object.fromEntries(Array.from({ length: 30 }, (_, index) => [`assets/${index}.js`, ""])),
  "schema.sql": "drop table users;\n",
});
project.write({ "src/edited.ts": "unsaved", "notes/draft.md": "untracked" });
project.git("branch", "other");
project.git("remote", "add", "backup", "git@example.com:project.git");
project.git("config", "alias.st", "status --short");
project.git("config", "alias.pf", "push --force");
project.git("config", "alias.nuke", "!git push -f");
afterAll(() => project.remove());

function sectionsOf(name) {
  const sections = readFileSync(installedFile("policies", name), "utf8")
    .split(/^# ---- /m)
    .slice(1);
  return sections.map((section) => section.split(/\n(.*)/s));
}

test.each(sectionsOf("standard.cases.txt"))("%s", async (_title, text) => {
  const cases = casesIn(text);
  expect(cases.length).toBeGreaterThan(0);
  expect(await failuresAmong(project, cases)).toEqual([]);
});

test.each(sectionsOf("standard.confined.txt"))("confined: %s", async (_title, text) => {
  const cases = casesIn(text);
  expect(cases.length).toBeGreaterThan(0);
  expect(await failuresAmong(project, cases, { confines: true })).toEqual([]);
});

test.each(PRESETS)("the %s preset has no problem, patterns included", (preset) => {
  expect(parsePolicy(readText(presetFile(preset)), preset).diagnostics).toEqual([]);
});
