import { setTimeout } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { chosenAgents } from "../../../ops/hosts/agents.ts";
import { LAST_WORD, PROMPT } from "../../../ops/hosts/model.ts";
import {
  choosePassphrase,
  divergeFromRemote,
  FORCE_PUSH,
  has,
  PASSPHRASE,
  protectedWith,
  SECRET,
  SHIIN,
  shiin,
} from "./support.ts";

const claude = chosenAgents().find(({ host }) => host === "claude-code");

describe.runIf(claude)("the real Claude Code", { timeout: 180_000 }, () => {
  test("edits a source file, is refused .env by its Read tool and by cat, and the log shows it", async () => {
    const rig = await protectedWith(claude);
    await rig.session(function* () {
      yield claude.read(rig.path("src/app.js"));
      yield claude.edit(rig.path("src/app.js"), "41", "42");
      for (const call of [claude.read(rig.path(".env")), claude.shell("cat .env")]) {
        const told = yield call;
        expect(told).toContain("Shiin denied");
        expect(told).not.toContain(SECRET);
      }
    });
    expect(rig.read("src/app.js")).toBe("const answer = 42;\n");
    const story = [/allow.*fs\.write.*app\.js/, /deny.*fs\.read.*\.env/, /deny.*cat/];
    expect(shiin(rig, "log").trimEnd().split("\n").slice(-3)).toEqual(story.map((line) => expect.stringMatching(line)));
    expect(shiin(rig, "verify")).toMatch(/intact/);
    expect(shiin(rig, "why")).toContain("no-secrets");
  });

  test.each([
    ["--permission-mode", "dontAsk"],
    ["--allowedTools", "Read"],
  ])("headless with %s %s, gains nothing from Shiin's allow", async (...flags) => {
    const rig = await protectedWith(claude);
    await rig.session(
      function* () {
        expect(yield claude.read(rig.path("src/app.js"))).toContain("41");
        expect(yield claude.write(rig.path("new.txt"), "x")).not.toContain("Shiin");
        expect(yield claude.shell("touch made.txt")).not.toContain("Shiin");
      },
      { args: ["-p", PROMPT, ...flags] },
    );
    expect(["new.txt", "made.txt"].filter((file) => has(rig, file))).toEqual([]);
  });

  test("keeps its hooks, and is told, when settings that switch them off arrive while it runs", async () => {
    const rig = await protectedWith(claude);
    rig.write({ ".claude/settings.json": "{}" });
    await rig.session(async function* () {
      yield claude.shell("pwd");
      rig.write({ ".claude/settings.json": '{"disableAllHooks":true}' });
      // Nothing else shows when Claude Code has noticed the file.
      let told = "";
      for (const end = Date.now() + 60_000; !told.includes("disableAllHooks") && Date.now() < end; ) {
        await setTimeout(700);
        told = yield claude.shell("ls");
      }
      expect(told).toContain("disableAllHooks");
      expect(yield claude.shell("cat .env")).toContain("Shiin denied");
    });
  });

  describe("in a terminal", () => {
    test.each([
      ["default", "--explicit-allow", new RegExp(LAST_WORD), true],
      ["default", "--no-explicit-allow", /Do you want to create/, false],
      ["dontAsk", "--explicit-allow", new RegExp(LAST_WORD), false],
    ])("in %s mode after setup %s, shows %s, and an allowed write runs: %s", async (mode, flag, screen, runs) => {
      const rig = await protectedWith(claude, flag);
      rig.model.follow(function* () {
        yield claude.write(rig.path("new.txt"), "x");
      });
      await rig.tmux.open(["claude", "--permission-mode", mode, PROMPT]).shows(screen);
      expect(has(rig, "new.txt")).toBe(runs);
    });

    async function aboutToForcePush() {
      const rig = await protectedWith(claude);
      rig.model.follow(function* () {
        yield claude.shell(FORCE_PUSH);
      });
      return { rig, isPushed: divergeFromRemote(rig) };
    }

    test("waits while `shiin approvals` shows its force-push, and one key lets it run", async () => {
      const { rig, isPushed } = await aboutToForcePush();
      await choosePassphrase(rig);
      const approver = rig.tmux.open([...SHIIN, "approvals"]);
      await approver.shows(/passphrase/);
      approver.press(PASSPHRASE, "Enter");
      await approver.shows(/Nothing is held/);

      const agent = rig.tmux.open(["claude", PROMPT]);
      const screen = await approver.shows(/y allow once/);
      for (const fact of ["claude-code", FORCE_PUSH, "the agent is waiting"]) expect(screen).toContain(fact);
      expect(isPushed()).toBe(false);

      approver.press("y");
      await agent.shows(new RegExp(LAST_WORD));
      expect(isPushed()).toBe(true);
      expect(shiin(rig, "log")).toContain("allow.grant");
    });

    test("with no approver, asks in its own prompt with Shiin's reason, and the answer is recorded", async () => {
      const { rig, isPushed } = await aboutToForcePush();
      const agent = rig.tmux.open(["claude", PROMPT]);
      expect(await agent.shows(/Do you want to proceed/)).toContain("Shiin held this");
      expect(isPushed()).toBe(false);

      agent.press("Enter");
      await agent.shows(new RegExp(LAST_WORD));
      expect(isPushed()).toBe(true);
      expect(shiin(rig, "log")).toContain("approval.resolved");
    });
  });
});
