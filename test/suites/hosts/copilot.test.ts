import { describe, expect, test } from "vitest";
import { chosenAgents } from "../../../ops/hosts/agents.ts";
import { LAST_WORD, PROMPT } from "../../../ops/hosts/model.ts";
import { divergeFromRemote, FORCE_PUSH, has, protectedWith, shiin } from "./support.ts";

const copilot = chosenAgents().find(({ host }) => host === "copilot");

test.runIf(copilot)(
  "the real Copilot CLI, in a terminal, asks with Shiin's reason even under --allow-all",
  { timeout: 180_000 },
  async () => {
    const rig = await protectedWith(copilot);
    const isPushed = divergeFromRemote(rig);
    rig.model.follow(function* () {
      yield copilot.shell(FORCE_PUSH);
    });
    const agent = rig.tmux.open(["copilot", "--allow-all", "--no-auto-update", "--disable-builtin-mcps", "-i", PROMPT]);
    await agent.shows(/Shiin held this/);
    expect(isPushed()).toBe(false);

    agent.press("Enter");
    await agent.shows(new RegExp(LAST_WORD));
    expect(isPushed()).toBe(true);
    expect(shiin(rig, "log")).toContain("approval.resolved");
  },
);

describe.runIf(copilot)("the real Copilot CLI gains nothing from Shiin", { timeout: 180_000 }, () => {
  const QUIET = ["--no-auto-update", "--disable-builtin-mcps"];

  test("headless with no tool allowed, even through Claude Code's hook in the project", async () => {
    const rig = await protectedWith(copilot, "--host", "claude-code");
    rig.write({ ".claude/settings.json": rig.read("../.claude/settings.json") });
    await rig.session(
      function* () {
        yield copilot.shell("touch made.txt");
      },
      { args: ["-p", PROMPT, ...QUIET] },
    );
    expect(shiin(rig, "log")).toContain("allow");
    expect(has(rig, "made.txt")).toBe(false);
  });

  test("in a terminal, where a held action is one that --deny-tool refuses", async () => {
    const rig = await protectedWith(copilot);
    const isPushed = divergeFromRemote(rig);
    rig.model.follow(function* () {
      yield copilot.shell(FORCE_PUSH);
    });
    const agent = rig.tmux.open(["copilot", "--deny-tool", "shell(git push)", ...QUIET, "-i", PROMPT]);
    // A question would overrule --deny-tool, so the action gets a ticket.
    expect(await agent.shows(new RegExp(`Shiin held this|${LAST_WORD}`))).toContain(LAST_WORD);
    expect(shiin(rig, "log", "--events")).toContain("approval.requested");
    expect(isPushed()).toBe(false);
  });
});
