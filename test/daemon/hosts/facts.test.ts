// What the hosts' modules declare, as the gate enforces it.
import { symlinkSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { readText } from "../../../daemon/base/files.ts";
import { hostFacts } from "../../../daemon/base/host-facts.ts";
import { collectHostFacts } from "../../../daemon/hosts/facts.ts";
import { HOSTS, hostNamed } from "../../../daemon/hosts/registry.ts";
import { enrolInProcess } from "../../support/enrol.ts";
import { DIALECTS, hookPath, payloadOf } from "../../support/hosts.ts";
import { scratch } from "../../support/scratch.ts";

const STANDARD = readText("policies/standard.toml");
/** As projects hold it that were set up before the signal existed. */
const OLDER = STANDARD.replace(/^host_commands.*\n/m, "");

/** Resolves each of Claude Code's calls, given as [verb, word], to Shiin's decision. */
function deciderUnder(policy, files = {}) {
  const machine = enrolInProcess(scratch(files), policy);
  const { send } = hookPath(machine);
  const decide = async (verb, word) =>
    (await send("claude-code", payloadOf("claude-code", machine.project, DIALECTS["claude-code"][verb](word))))
      .decision;
  const all = async (verb, words, decision) => {
    for (const word of words) expect(await decide(verb, word), word).toBe(decision);
  };
  return { machine, all };
}

const listOf = (text) => text.trim().split(/\s+/);

describe("a file from which a host runs commands", () => {
  const FILES = listOf(`.mcp.json .claude/hooks/a.sh .claude/skills/a/SKILL.md .claude/launch.json .claude/statusline.sh
    .claude/scheduled_tasks.json .github/mcp.json .github/lsp.json .github/extensions/a/extension.mjs .vscode/mcp.json
    .github/agents/a.agent.md .cursor/mcp.json .cursor/cli.json .cursor/sandbox.json .cursor/worktrees.json
    .cursor/hooks/a.sh .codex/rules/a.rules .codex/agents/a.toml .codex/environments/environment.toml
    .gemini/commands/a.toml .gemini/policies/a.toml .gemini/sandbox.bashrc .agents/skills/a/SKILL.md web/.cursor/mcp.json`);

  test.each([
    ["the preset", STANDARD],
    ["an older preset", OLDER],
  ])("is held under %s, and its harmless neighbours are not", async (_, policy) => {
    const { all } = deciderUnder(policy, { "a.json": "{}", "out/mcp.json": "{}", ".codex/rules/a.rules": "" });
    await all("write", FILES, "ask");
    const lines = ["cp a.json .github/mcp.json", "mv out .vscode", "ln -s out .agents", "rm -r .codex/rules"];
    await all("shell", [...lines, "chmod +x .codex/rules/a.rules", "esbuild a.json --outfile=.github/lsp.json"], "ask");
    const neighbours = `CLAUDE.md .claude/rules/a.md .cursor/rules/a.mdc .github/workflows/ci.yml .vscode/settings.json
      .github/copilot-instructions.md .claude/worktrees/a/src/a.js src/mcp.json node_modules/a/.mcp.json`;
    await all("write", listOf(neighbours), "allow");
    await all("shell", ["cat .codex/rules/a.rules", "actionlint .github", "mkdir .vscode"], "allow");
  });

  test("is held under the name that a link gives it", async () => {
    const { machine, all } = deciderUnder(OLDER, { "tools/hooks/a.sh": "", ".claude/a": "", "../.cursor/a": "" });
    symlinkSync("../tools/hooks", machine.path(".claude/hooks"));
    symlinkSync(machine.path("servers.json"), machine.path("../.cursor/mcp.json"));
    await all("write", ["tools/hooks/a.sh", "servers.json"], "ask");
    await all("write", ["tools/other.sh"], "allow");
  });

  test("stays denied where the policy's default denies it", async () => {
    await deciderUnder(readText("policies/strict.toml")).all("write", [".github/mcp.json"], "deny");
  });

  test("can be let through by a rule that accepts the signal", async () => {
    const rule = 'id = "skills"\neffect = "allow"\nresources = ["./.agents/**"]\naccepts = ["host_commands"]';
    const { all } = deciderUnder(`${OLDER}\n[[rule]]\n${rule}\n`);
    await all("write", [".agents/skills/a/SKILL.md"], "allow");
    await all("write", [".github/mcp.json"], "ask");
  });
});

test("the preset opens each host's working folders, and no more of its home", async () => {
  const { all } = deciderUnder(STANDARD);
  const notes = `~/.claude/plans/a.md ~/.gemini/tmp/app/1/plans/a.md ~/.gemini/tmp/app/memory/a.md
    ~/.copilot/session-state/1/plan.md ~/.codex/memories/a.md`;
  await all("write", listOf(notes), "allow");
  await all("read", ["~/.cursor/projects/app/terminals/1.txt", "~/.agents/skills/a/SKILL.md"], "allow");
  await all("write", ["~/.agents/skills/a/SKILL.md", "~/.copilot/session-state/1/events.jsonl"], "ask");
  await all("read", ["~/.gemini/mcp-oauth-tokens.json", "~/.codex/.credentials.json"], "deny");
});

test("no host's settings can be changed, nor the folders that hold them replaced", async () => {
  const { all } = deciderUnder(STANDARD, { "out/a": "" });
  const settings = `.claude/settings.json .claude/settings.local.json ~/.claude.json ~/.claude/settings.json .codex/hooks.json
    .codex/config.toml .cursor/hooks.json .gemini/settings.json ~/.gemini/trustedFolders.json ~/.copilot/hooks/a.json
    ~/.copilot/config.json ~/.copilot/settings.json .github/hooks/a.json .github/copilot/settings.json
    .github/copilot/settings.local.json /etc/claude-code/a /etc/codex/a /etc/cursor/a /etc/gemini-cli/a /etc/github-copilot/a`;
  await all("write", listOf(settings), "deny");
  const folders = listOf(".claude .codex .cursor .gemini .copilot .github .github/copilot");
  await all(
    "shell",
    folders.map((folder) => `ln -sn out ${folder}`),
    "deny",
  );
});

test("a new host's hook file and switches are protected even if its module lists no path", () => {
  const { wiring, ...host } = hostNamed("gemini");
  const facts = collectHostFacts([
    {
      ...host,
      paths: { settings: [], commandFiles: [], credentials: [], notes: [], library: [] },
      wiring: {
        ...wiring,
        folder: ({ HOME }) => `${HOME}/.config/acme`,
        switches: ({ root }) => [{ file: `${root}/.acme/local.json`, key: ["hooks"], off: false }],
      },
    },
  ]);
  expect(facts).toMatchObject({
    settings: ["~/.config/acme/settings.json", "**/.acme/local.json"],
    settingsFolders: ["~/.config", "~/.config/acme", "**/.acme"],
    projectSwitches: [{ file: ".acme/local.json", key: ["hooks"], off: false }],
  });
});

test("the build hands down every host's facts, and the shared files name no host", () => {
  expect(hostFacts()).toEqual(collectHostFacts(HOSTS));
  const names = new RegExp(HOSTS.map(({ name }) => `(?<![a-z])${name.split("-")[0]}(?![a-z])`).join("|"), "i");
  const shared = ["policies/builtin.toml", "policies/standard.toml", "shims/shim.pl", "shims/forward.ts"];
  expect(shared.filter((file) => names.test(readText(file)))).toEqual([]);
});
