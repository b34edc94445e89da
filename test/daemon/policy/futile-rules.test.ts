import { readFileSync } from "node:fs";
import { stringify } from "smol-toml";
import { afterAll, expect, test } from "vitest";
import { installedFile } from "../../../daemon/base/install.ts";
import { sourceFrom } from "../../../daemon/policy/source.ts";
import { futileRules } from "../../../daemon/reports/futile-rules.ts";
import { Store } from "../../../daemon/store/store.ts";
import { findWorkspace } from "../../../daemon/workspace/workspace.ts";
import { Scratch } from "../../../ops/scratch.ts";

const machine = new Scratch();
const store = new Store(machine.state);
afterAll(() => {
  store.close();
  machine.remove();
});

async function warningsFor(text) {
  const here = { home: machine.state, store, workspace: findWorkspace(store, machine.project) };
  const found = await futileRules(sourceFrom(text, "policy.toml"), "policy.toml", here);
  return found.map(({ message, fix }) => `${message} ${fix}`).join("\n");
}

const besideStandard = (rule) =>
  warningsFor(stringify({ version: 1, extends: "standard", rule: [{ id: "mine", effect: "allow", ...rule }] }));
const NET = ["shell.exec", "net.*"];

test.each([
  [{ commands: ["git push*"] }, 'branches = ["$FEATURE"]'],
  [{ commands: ["git push{, *}"], accepts: ["remote_write"] }, "also needs net.connect"],
  [{ commands: ["npm publish"], action_types: NET }, 'Add accepts = ["remote_write"]'],
  [{ commands: ["gh pr merge *"] }, "remote_write holds"],
  [{ commands: ["npm ci && npm test"] }, "several commands"],
  [{ commands: ["timeout 5 ./run"] }, "as `./run`"],
  [{ commands: ["shiin trust"] }, "nothing overrides"],
  [{ branches: ["$FEATURE"] }, 'Add accepts = ["remote_write"]'],
  [{ resources: ["./.env"], action_types: ["fs.read"] }, "name it in `not_secret`"],
  [{ resources: ["./.git/hooks/**"], action_types: ["fs.write"] }, 'overrides = ["git-internals"]'],
  [{ resources: ["./.shiin/**"] }, "nothing overrides"],
])("%j can never allow", async (rule, wanted) => {
  expect(await besideStandard(rule)).toContain(wanted);
});

test.each([
  { commands: ["git *"] },
  { commands: ["gh pr *"] },
  { commands: ["kubectl *"] },
  { commands: ["curl *"] },
  { commands: ["./deploy.sh*", "git push"] },
  { commands: ["npm run dev{, *}"] },
  { commands: ["git reset --hard"] },
  { commands: ["git push*"], action_types: NET, accepts: ["remote_write"] },
  { branches: ["$FEATURE"], accepts: ["remote_write"] },
  { resources: ["./.env.example"] },
  { resources: ["~/notes/**", "**/*.md"] },
  { resources: ["./.git/hooks/**"], action_types: ["fs.write"], overrides: ["git-internals"] },
  { hosts: ["*.example.com", "localhost:5432"] },
])("%j can", async (rule) => {
  expect(await besideStandard(rule)).toBe("");
});

test.each(["standard", "strict"])("a whole copy of the %s preset gets no warning", async (name) => {
  expect(await warningsFor(readFileSync(installedFile(`policies/${name}.toml`), "utf8"))).toBe("");
});
