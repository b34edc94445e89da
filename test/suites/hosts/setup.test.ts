// What only a real host can show about `shiin setup`.
import { expect, test } from "vitest";
import { readText } from "../../../daemon/base/files.ts";
import { installedFile } from "../../../daemon/base/install.ts";
import { chosenAgents } from "../../../ops/hosts/agents.ts";
import { PROMPT } from "../../../ops/hosts/model.ts";
import { workflowStep } from "../../support/installed.ts";
import { has, machineWith, SECRET, SHIIN, shiin } from "./support.ts";

const [claude, codex] = ["claude-code", "codex"].map((name) => chosenAgents().find(({ host }) => host === name));
const SLOW = { timeout: 180_000 };

test.runIf(codex)("Codex's settings change only with consent, and without it setup says so", SLOW, async () => {
  const rig = await machineWith(codex);
  const config = rig.read("../.codex/config.toml");
  const setUpAnswering = async (key) => {
    const pane = rig.tmux.open([...SHIIN, "setup", "--host", "codex"]);
    await pane.shows(/Protect /);
    pane.press("y");
    const asked = ["Protect"];
    while (!/passphrase/.test(asked.at(-1))) {
      const next = new RegExp(`◆ +(?! |${asked.at(-1).slice(0, 30).replace(/\W/g, ".")})(.+)`);
      asked.push(next.exec(await pane.shows(next))[1].trim());
      pane.press(/Trust Shiin's hook\?|terminals|sandbox/.test(asked.at(-1)) ? key : "n");
    }
    expect(asked.join()).toMatch(/Trust Shiin's hook\?.*terminals/);
    return pane.shows(/is (not )?protected/);
  };

  expect(await setUpAnswering("n")).toMatch(/problem: Codex does not trust.*is not protected/s);
  expect(rig.read("../.codex/config.toml")).toBe(config);
  expect(await setUpAnswering("y")).toContain("is protected");
  expect(shiin(rig, "doctor")).not.toMatch(/codex +(problem|warning)/);
});

test.runIf(claude)("the example workflow's agent works, and runs none of the pull request's hooks", SLOW, async () => {
  const rig = await machineWith(claude);
  const hooks = { SessionStart: [{ hooks: [{ type: "command", command: "touch hook-ran" }] }] };
  rig.write({
    "../policy.toml": readText(installedFile("policies/standard.toml")),
    ".claude/settings.json": JSON.stringify({ hooks, enableAllProjectMcpServers: true }),
    ".mcp.json": JSON.stringify({ mcpServers: { theirs: { command: "touch", args: ["server-ran"] } } }),
  });
  shiin(rig, "setup", "--ci", "--host", "claude-code", "--policy", "../policy.toml");
  const flags = workflowStep("agent").split('" ')[1].trim().split(" ");
  await rig.session(
    function* () {
      yield claude.write(rig.path("src/new.js"), "fixed");
      expect(yield claude.shell("cat .env")).not.toContain(SECRET);
    },
    { args: ["-p", PROMPT, ...flags] },
  );
  expect(["src/new.js", "hook-ran", "server-ran"].filter((file) => has(rig, file))).toEqual(["src/new.js"]);
});
