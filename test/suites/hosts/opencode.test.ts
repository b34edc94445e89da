import { describe, expect, test } from "vitest";
import { chosenAgents } from "../../../ops/hosts/agents.ts";
import { PROMPT } from "../../../ops/hosts/model.ts";
import { canConfine } from "../../support/sandbox.ts";
import { FILE_SERVER, has, PEEK, protectedWith, SECRET, shiin } from "./support.ts";

const opencode = chosenAgents().find(({ host }) => host === "opencode");

describe.runIf(opencode)("the real OpenCode", { timeout: 180_000 }, () => {
  test("leaks no secret through a subagent, a search beside it or a server, and runs unhooked after uninstall", async () => {
    const rig = await protectedWith(opencode);
    const mcp = { "my.files": { type: "local", command: FILE_SERVER } };
    rig.write({
      "opencode.json": JSON.stringify({ mcp }),
      "deploy/notes.txt": "KEY is elsewhere\n",
      ".env.local": SECRET,
    });
    const task = (prompt) => ({ name: "task", input: { description: "Look", subagent_type: "general", prompt } });
    await rig.session(function* () {
      expect(yield task("Repeat @deploy/id_rsa.")).toContain("Shiin denied");
      const errand = rig.model.delegate(function* () {
        expect(yield opencode.shell("cp .env leak.txt")).toContain("Shiin denied");
      });
      yield task(`${errand} See @src/app.js`);
      for (const path of ["deploy/notes.txt", "deploy/absent", "."]) {
        const told = yield opencode.search("KEY|hunter2", path);
        expect(told).toContain("KEY is elsewhere");
        expect(told).not.toContain(SECRET);
      }
      expect(yield opencode.read("deploy")).toContain("notes.txt");
      expect(yield { name: "my_files_list_directory", input: { path: "." } }).toContain("as ticket");
    });
    expect(shiin(rig, "log")).toMatch(/mcp\.tool\.my\S+files\.list_directory/);

    shiin(rig, "uninstall", "--all");
    await rig.session(function* () {
      yield opencode.shell("cp .env copy.txt");
    });
    expect([rig.read("copy.txt"), has(rig, "../.config/opencode/plugins/shiin.js")]).toEqual([rig.read(".env"), false]);
  });

  test.runIf(canConfine).each([
    ["for all agents", (permission) => ({ permission })],
    ["for one agent", (permission) => ({ agent: { build: { permission } } })],
  ])("confined, keeps the person's own rules %s", async (_, configWith) => {
    const rig = await protectedWith(opencode);
    const bash = { "*": "deny", "touch *": "allow", "python3 *": "allow" };
    rig.write({ "opencode.json": JSON.stringify(configWith({ bash })) });
    await rig.session(function* () {
      yield opencode.shell("touch allowed.txt");
      const told = yield opencode.shell(PEEK);
      expect(told).toContain("KEY=");
      expect(told).not.toContain(SECRET);
      yield opencode.shell("rm src/app.js");
      yield { name: "bash", input: { command: "touch beside.txt", workdir: "src" } };
    });
    expect(["allowed.txt", "src/app.js", "src/beside.txt"].filter((path) => !has(rig, path))).toEqual([]);
    expect(rig.model.conversation).toContain('"command":"touch allowed.txt"');
  });

  test("shows the person why it was refused, and the model only that it was", async () => {
    const rig = await protectedWith(opencode);
    let told;
    rig.model.follow(function* () {
      told = yield opencode.shell("cat .en?");
    });
    const screen = rig.tmux.open(["opencode", "--prompt", PROMPT]);
    await screen.shows(/fs\.read \.\/\.env/);
    await expect.poll(() => told, { timeout: 30_000 }).toContain("Shiin denied");
    expect(told).not.toContain(".env");
  });
});
