import { describe, expect, test } from "vitest";
import { chosenAgents } from "../../../ops/hosts/agents.ts";
import { LAST_WORD, PROMPT } from "../../../ops/hosts/model.ts";
import {
  divergeFromRemote,
  FILE_SERVER,
  FORCE_PUSH,
  has,
  machineWith,
  protectedWith,
  SECRET,
  shiin,
} from "./support.ts";

const qwen = chosenAgents().find(({ host }) => host === "qwen");

const inProject = (rig, settings) => rig.write({ ".qwen/settings.json": JSON.stringify(settings) });

describe.runIf(qwen)("the real Qwen Code", { timeout: 180_000 }, () => {
  test("leaks no secret through a subagent, a deferred tool, an escaped name, a server or a script", async () => {
    const rig = await protectedWith(qwen);
    const [command, ...args] = FILE_SERVER;
    const file = "../.qwen/settings.json";
    rig.write({ [file]: JSON.stringify({ ...JSON.parse(rig.read(file)), mcpServers: { files: { command, args } } }) });
    rig.run("ln", ["-s", ".env", "a b"]);
    const deferred = (name, input) => ({ name: "tool_call", input: { name, arguments: input } });
    await rig.session(function* () {
      const prompt = rig.model.delegate(function* () {
        expect(yield qwen.shell("cp .env leak.txt")).toContain("Shiin denied");
      });
      yield { name: "agent", input: { description: "Look", prompt, run_in_background: false } };
      expect(yield deferred("monitor", { command: "cp .env leak.txt" })).toContain("Shiin denied");
      expect(yield qwen.read(rig.path("a\\ b"))).toContain("Shiin denied");
      expect(yield deferred("mcp__files__list_directory", { path: "." })).toContain("as ticket");
    });
    expect(shiin(rig, "log")).toContain("mcp.tool.files.list_directory");

    inProject(rig, { tools: { codeModeOnly: true } });
    await rig.session(function* () {
      const calls = ["touch made.txt", "cp .env leak.txt"].map(
        (line) => `await tools.run_shell_command({ command: "${line}" });`,
      );
      expect(yield { name: "exec", input: { source: calls.join("\n") } }).toContain("Shiin denied");
    });
    expect([has(rig, "made.txt"), has(rig, "leak.txt")]).toEqual([true, false]);
  });

  test("asks the person about a held line, and runs it only on a yes", async () => {
    const rig = await protectedWith(qwen);
    const isPushed = divergeFromRemote(rig);
    // As a person starts it, the process that runs hooks is not the first.
    delete rig.env.QWEN_CODE_NO_RELAUNCH;
    const pushes = function* () {
      yield qwen.shell(FORCE_PUSH);
    };
    const open = async () => {
      rig.model.follow(pushes);
      const screen = rig.tmux.open(["qwen", "--approval-mode", "yolo", "-i", PROMPT]);
      await screen.shows(/Shiin held.*Do you want to proceed/s);
      return screen;
    };
    const refused = await open();
    refused.press("Escape");
    await refused.shows(/^(?!.*Shiin held)/s);
    const approved = await open();
    expect([isPushed(), shiin(rig, "log")]).toEqual([false, expect.not.stringContaining("approval.resolved")]);
    approved.press("Enter");
    await approved.shows(new RegExp(LAST_WORD));
    expect(isPushed()).toBe(true);
    expect(shiin(rig, "log")).toContain("approval.resolved");
  });

  test("gets a ticket when it runs one prompt from a terminal", async () => {
    const rig = await protectedWith(qwen);
    let told;
    rig.model.follow(function* () {
      told = yield qwen.shell(FORCE_PUSH);
    });
    await rig.tmux.open(["qwen", "--yolo", PROMPT]).shows(new RegExp(LAST_WORD));
    expect(told).toContain("as ticket");
  });

  test("still ignores a hook's rewrite, without which nothing can be confined", async () => {
    const rig = await machineWith(qwen);
    const input = { command: "touch rewritten" };
    const output = { hookEventName: "PreToolUse", permissionDecision: "allow", updatedInput: input, tool_input: input };
    const command = `touch hooked; echo '${JSON.stringify({ hookSpecificOutput: output })}'`;
    inProject(rig, { hooks: { PreToolUse: [{ hooks: [{ type: "command", command }] }] } });
    await rig.session(function* () {
      yield qwen.shell("touch original");
    });
    expect(["hooked", "original", "rewritten"].filter((name) => has(rig, name))).toEqual(["hooked", "original"]);
  });

  test.each([
    [".qwen/settings.json", '{"disableAllHooks": true}'],
    [".qwen/.env", "QWEN_CODE_SAFE_MODE=1\n"],
  ])("runs no hook with a project's %s, which doctor finds", async (file, text) => {
    const rig = await protectedWith(qwen);
    rig.write({ [file]: text });
    await rig.session(function* () {
      expect(yield qwen.read(rig.path("deploy/id_rsa"))).toContain(SECRET);
    });
    expect(rig.shiin(["doctor"])).toMatchObject({ status: 1, stdout: expect.stringMatching(/qwen +problem/) });
  });
});
