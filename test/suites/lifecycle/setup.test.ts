import { existsSync, lstatSync, mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { cursor } from "../../../daemon/hosts/cursor.ts";
import { callHook, installedHook, pathWith, SETUP, setUp } from "../../support/installed.ts";
import { standInManagers, withAwkwardHome } from "../../support/managers.ts";
import { canConfine } from "../../support/sandbox.ts";
import { scratch } from "../../support/scratch.ts";

const FILES = { ".env": "KEY=1\n", ".gitignore": ".env\n", "src/app.js": "1\n" };
const SETTINGS = "../.claude/settings.json";
const THEIRS = `{
\t"model": "opus",
\t"hooks": {
\t\t"PreToolUse": [{ "matcher": "Bash", "hooks": [{ "type": "command", "command": "./lint" }] }]
\t},
\t"permissions": { "deny": ["WebFetch"] }
}
`;

describe("setup", () => {
  test("protects a project from a subfolder, a worktree and a branch with no policy, and after git clean", () => {
    const machine = scratch(FILES);
    const expectProtected = (cwd) => {
      writeFileSync(join(cwd, ".env"), "KEY=1\n");
      expect([callHook(machine, "cat .env", cwd), callHook(machine, "ls", cwd)]).toEqual(["deny", "allow"]);
    };
    machine.git("add", ".");
    machine.git("commit", "-qm", "Start");
    machine.git("branch", "bare");
    expect(machine.shiin(SETUP, { cwd: machine.path("src") })).toMatchObject({ status: 0, stderr: "" });
    expectProtected(machine.project);
    expectProtected(machine.path("src"));

    machine.git("add", ".");
    machine.git("commit", "-qm", "Add the policy");
    expect(machine.run("git", ["grep", machine.dir]).stdout).toBe("");
    machine.git("worktree", "add", "-q", "../tree");
    expectProtected(machine.path("../tree"));

    machine.git("checkout", "-q", "bare");
    machine.git("clean", "-qfdx");
    expect(existsSync(machine.path(".shiin"))).toBe(false);
    expectProtected(machine.project);
    expect(machine.shiin(["verify"]).status).toBe(0);

    setUp(machine);
    expect(existsSync(machine.path(".shiin/policy.toml"))).toBe(false);
  });

  test("leaves alone a project that was never set up", () => {
    const machine = setUp(scratch({ "../other/.env": "KEY=1\n" }));
    expect(callHook(machine, "cat .env", machine.path("../other"))).toBe("silence");
    expect(readdirSync(machine.path("../other"))).toEqual([".env"]);
    expect(readdirSync(machine.state.projects)).toHaveLength(1);
  });

  test("keeps every other setting and hook, changes nothing when repeated, and is undone to the byte", () => {
    const theirs = `\uFEFF${THEIRS.replaceAll("\n", "\r\n")}`;
    const machine = scratch({ "../dotfiles/claude.json": theirs });
    mkdirSync(machine.path("../.claude"));
    symlinkSync(machine.path("../dotfiles/claude.json"), machine.path(SETTINGS));

    const written = setUp(machine).read(SETTINGS);
    const { hooks, ...rest } = JSON.parse(written.trim());
    const allow = [expect.stringContaining("/runtime/confine run:*"), "Bash(exit)"];
    expect(rest).toEqual({ model: "opus", permissions: { deny: ["WebFetch"], ...(canConfine && { allow }) } });
    expect(hooks.PreToolUse).toMatchObject([JSON.parse(THEIRS).hooks.PreToolUse[0], { matcher: "*" }]);
    expect(machine.shiin(SETUP).stdout).toMatch(/already trusted.*already running.*hook already in/s);
    expect(machine.read(SETTINGS)).toBe(written);

    machine.shiin(["uninstall", "--all"]);
    expect(machine.read(SETTINGS)).toBe(theirs);
    expect(lstatSync(machine.path(SETTINGS)).isSymbolicLink()).toBe(true);
  });

  test.each([
    ["settings it cannot parse", { "../.gemini/settings.json": '{\n"a": }' }, /\.gemini\/settings\.json, line 2/],
    ["settings that are a folder", { "../.gemini/settings.json/x": "" }, /settings\.json, EISDIR/],
    ["a settings folder that is a file", { "../.gemini": "" }, /settings\.json, ENOTDIR/],
  ])("changes nothing, and says why, given %s", (_, files, why) => {
    const machine = scratch({ [SETTINGS]: THEIRS, ...files });
    const ran = machine.shiin([...SETUP, "--host", "gemini"]);
    expect(ran).toMatchObject({ status: 1, stderr: expect.stringMatching(why) });
    expect(machine.read(SETTINGS)).toBe(THEIRS);
    expect([machine.state.dir, machine.path(".shiin")].filter(existsSync)).toEqual([]);
  });

  test.each([
    ["the policy is not valid", { ".shiin/policy.toml": "version = " }, SETUP, /policy\.toml, line 1/],
    ["the daemon cannot start", { "../.shiin/shiind.log/x": "" }, SETUP, /daemon did not start/],
    ["there is no terminal to ask", {}, ["setup", "--host", "claude-code"], /Pass --yes/],
    ["the host is misspelt", {}, ["setup", "--yes", "--host", "claude"], /Did you mean `claude-code`/],
  ])("installs no hook when %s", (_, files, args, why) => {
    const machine = scratch(files);
    expect(machine.shiin(args)).toMatchObject({ status: 1, stderr: expect.stringMatching(why) });
    expect(existsSync(machine.path(SETTINGS))).toBe(false);
  });

  test("works in paths with spaces and quotes, and its session hook brings the daemon back", () => {
    const machine = setUp(withAwkwardHome(scratch(FILES, `it's a "project"`)));
    expect(callHook(machine, "cat .env")).toBe("deny");
    machine.shiin(["daemon", "stop"]);
    expect(callHook(machine, "ls")).toBe("failure");
    const env = { SHIIN_HOME: machine.path("elsewhere"), NODE_OPTIONS: "--no-such-option" };
    expect(machine.run("sh", ["-c", installedHook(machine, "session")], { env })).toMatchObject({ stdout: "" });
    expect(callHook(machine, "ls")).toBe("allow");
  });

  test("needs no session hook under a service manager", () => {
    const machine = scratch();
    standInManagers(machine, "systemd");
    expect(installedHook(setUp(machine), "session")).toBeUndefined();
    expect(machine.shiin(["doctor"]).stdout).toContain("systemd starts the daemon");
  });

  test("finds the hosts in use, and picks the TypeScript shim where there is no Perl", () => {
    const machine = scratch(FILES);
    machine.env.PATH = pathWith(machine, "git", "ps");
    expect(machine.shiin(["setup", "--yes"]).stderr).toContain("No coding agent was found");
    machine.write({ [SETTINGS]: "" });
    expect(machine.shiin(["setup", "--yes"]).status).toBe(0);
    expect(installedHook(machine)).toContain("shim.mjs");
    expect(callHook(machine, "cat .env")).toBe("deny");
    expect(existsSync(machine.path("../.codex"))).toBe(false);
  });

  test("remembers that the host's own prompts are to be kept", () => {
    const machine = setUp(setUp(scratch(), "--no-explicit-allow"));
    expect(callHook(machine, "ls")).toBe("silence");
  });

  test("says what it could not close, and protects settings that a variable moved", () => {
    const machine = scratch();
    Object.assign(machine.env, { PATH: pathWith(machine, "git", "ps"), CODEX_HOME: machine.path("codex-home") });
    const ran = machine.shiin([...SETUP, "--host", "codex"]);
    expect(ran).toMatchObject({ status: 1, stdout: expect.stringMatching(/`codex` is not on PATH.*not protected/s) });
    expect(callHook(machine, "echo > codex-home/hooks.json")).toBe("deny");
    expect(callHook(machine, "echo > codex-home/notes.txt")).toBe("allow");
  });

  test("says that a host is untested, and leaves its limits to doctor", () => {
    const machine = scratch();
    const { stdout } = machine.shiin(["setup", "--yes", "--host", "cursor"]);
    expect(stdout).toContain("never run with it");
    expect(stdout).not.toContain("Cloud agents");
    expect(JSON.parse(machine.shiin(["doctor", "--json"]).stdout).hosts).toEqual([
      { name: "cursor", versionTested: null, confined: false, blindSpots: cursor.blindSpots },
    ]);
  });

  test("--managed prints the administrator's file, and writes nothing", () => {
    const machine = scratch();
    const ran = machine.shiin(["setup", "--managed", "--host", "claude-code"]);
    expect(ran.stderr).toContain("managed-settings.json");
    expect([machine.state.dir, machine.path(SETTINGS)].filter(existsSync)).toEqual([]);
    expect(JSON.parse(ran.stdout).hooks.PreToolUse[0].hooks[0].command).toContain("shim.pl claude-code - ");
    expect(ran.stdout).not.toContain(machine.home);
  });

  test("imports what the person had allowed in Claude Code, but not again on a later --yes", () => {
    const permissions = { allow: ["Bash(git push:*)", "WebFetch(domain:docs.example)"] };
    const machine = scratch({ [SETTINGS]: JSON.stringify({ permissions }), ".cursorignore": "private/\n" });
    machine.git("remote", "add", "origin", "https://example.com/app.git");
    expect(machine.shiin(SETUP).stdout).toMatch(/imported 2 things that Claude Code already allows;.*\.cursorignore/s);
    expect(["git push", "git push --force"].map((line) => callHook(machine, line) === "ask")).toEqual([false, true]);
    expect(machine.shiin(["policy", "import"]).stdout).toContain(" of 3 permissions");

    rmSync(/^# (.*)/.exec(machine.shiin(["allow", "--list"]).stdout)[1]);
    expect(machine.shiin(SETUP).stdout).toContain("`shiin policy import --save` stops that");
    expect(callHook(machine, "git push")).toBe("ask");
  });
});

describe("uninstall", () => {
  test("frees this project only, and says how to free its MCP servers", () => {
    const servers = '{"mcpServers": {"files": {"command": "serve", "args": []}}}';
    const machine = setUp(scratch({ ...FILES, ".mcp.json": servers, "../other/.env": "KEY=1\n" }));
    machine.shiin(["mcp", "wrap"]);
    machine.shiin(["init"], { cwd: machine.path("../other") });
    expect(machine.shiin(["uninstall"]).stdout).toMatch(/no longer protected.*`shiin mcp unwrap`/s);
    machine.shiin(["mcp", "unwrap"]);
    expect(machine.read(".mcp.json")).toBe(servers);
    expect(callHook(machine, "cat .env")).toBe("silence");
    expect(callHook(machine, "cat .env", machine.path("../other"))).toBe("deny");
  });

  test("--all works with the daemon down and the database gone, and keeps the evidence", () => {
    const machine = setUp(scratch({ ...FILES, "../.gemini/settings.json": "never ours {" }));
    callHook(machine, "cat .env");
    machine.shiin(["daemon", "stop"]);
    const log = machine.read(".shiin/audit.jsonl");
    expect(log).toContain("deny.policy");
    rmSync(machine.state.database);

    expect(machine.shiin(["uninstall", "--all"])).toMatchObject({ status: 0, stderr: "" });
    expect([machine.path(SETTINGS), machine.state.shims].filter(existsSync)).toEqual([]);
    expect(machine.read(".shiin/audit.jsonl")).toBe(log);
  });

  test("--all finds the hook in settings that a variable once moved", () => {
    const machine = scratch({ "../work-profile/settings.json": THEIRS });
    machine.shiin(SETUP, { env: { CLAUDE_CONFIG_DIR: machine.path("../work-profile") } });
    expect(machine.read("../work-profile/settings.json")).toContain("shim.pl");
    expect(machine.shiin(["uninstall", "--all"]).status).toBe(0);
    expect(machine.read("../work-profile/settings.json")).toBe(THEIRS);
  });

  test("--all keeps the daemon for a hook that it cannot remove", () => {
    const machine = setUp(scratch());
    machine.write({ [SETTINGS]: `${machine.read(SETTINGS)}}` });
    expect(machine.shiin(["uninstall", "--all"])).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/line \d+/),
    });
    expect(machine.shiin(["daemon", "status"]).status).toBe(0);
  });
});
