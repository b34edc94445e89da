import { describe, expect, test } from "vitest";
import { chosenAgents } from "../../../ops/hosts/agents.ts";
import { LAST_WORD, PROMPT } from "../../../ops/hosts/model.ts";
import { canConfine } from "../../support/sandbox.ts";
import { divergeFromRemote, FILE_SERVER, FORCE_PUSH, has, PEEK, protectedWith, SECRET, shiin } from "./support.ts";

const pi = chosenAgents().find(({ host }) => host === "pi");
const SETTINGS = "../.pi/agent/settings.json";

const withSettings = (rig, more) =>
  rig.write({ [SETTINGS]: JSON.stringify({ ...JSON.parse(rig.read(SETTINGS)), ...more }) });

describe.runIf(pi)("the real pi", { timeout: 180_000 }, () => {
  test("leaks no secret through a script, a URL, a name that looks alike, a search or a server", async () => {
    const rig = await protectedWith(pi);
    const [command, ...args] = FILE_SERVER;
    rig.write({
      "../.pi/agent/mcp.json": JSON.stringify({ mcpServers: { "my-files": { command, args, exposure: "direct" } } }),
      "deploy/notes.txt": "KEY is elsewhere\n",
      ".env.local": SECRET,
    });
    rig.run("ln", ["-s", ".env", "it\u2019s"]);
    await rig.session(function* () {
      const code = 'await tools.write({ path: "made.txt", content: "" }); return tools.read({ path: ".env" });';
      expect(yield { name: "codemode", input: { code } }).toContain("Shiin denied");
      for (const path of [`file://${rig.path("%2Eenv")}`, "it's"])
        expect(yield pi.read(path)).toContain("Shiin denied");
      const found = yield pi.search("KEY|hunter2", ".");
      expect(found).toContain("KEY is elsewhere");
      expect(found).not.toContain(SECRET);
      expect(yield { name: "mcp__my_files__list_directory", input: { path: "." } }).toContain("as ticket");
    });
    expect(has(rig, "made.txt")).toBe(true);
    expect(shiin(rig, "log")).toContain("mcp.tool.my-files.list_directory");
  });

  test("asks the person about a held line, and runs it only on a yes", async () => {
    const rig = await protectedWith(pi);
    const isPushed = divergeFromRemote(rig);
    let refusal;
    rig.model.follow(function* () {
      refusal = yield pi.shell(FORCE_PUSH);
      yield pi.shell("git push -f origin main");
    });
    const screen = rig.tmux.open(["pi", PROMPT]);
    await screen.shows(/Allow this action\?/);
    screen.press("Escape");
    await screen.shows(/Allow this action\?.*push -f/s);
    expect([isPushed(), refusal]).toEqual([false, expect.stringContaining("did not approve")]);
    expect(shiin(rig, "log")).not.toContain("approval.resolved");
    screen.press("Enter");
    await screen.shows(new RegExp(LAST_WORD));
    expect(isPushed()).toBe(true);
    expect(shiin(rig, "log")).toContain("approval.resolved");
  });

  test.runIf(canConfine)("confined, keeps the person's prefix", async () => {
    const rig = await protectedWith(pi);
    withSettings(rig, { shellCommandPrefix: "shopt -s expand_aliases\nalias greet='echo hello'" });
    await rig.session(function* () {
      const told = yield pi.shell(`greet you; ${PEEK}`);
      expect(told).toMatch(/hello you.*KEY=/);
      expect(told).not.toContain(SECRET);
    });
  });

  test.each([
    ["its own switch", (rig) => withSettings(rig, { extensions: ["-extensions/shiin.js"] })],
    ["an ignore file", (rig) => rig.write({ "../.pi/agent/extensions/.gitignore": "*.js\n" })],
    ["an index", (rig) => rig.write({ "../.pi/agent/extensions/index.js": "export default () => {};\n" })],
  ])("skips the extension for %s, which doctor finds", async (_, switchOff) => {
    const rig = await protectedWith(pi);
    switchOff(rig);
    await rig.session(function* () {
      expect(yield pi.read(".env")).toContain(SECRET);
    });
    expect(rig.shiin(["doctor"])).toMatchObject({ status: 1, stdout: expect.stringMatching(/pi +problem/) });
  });
});
