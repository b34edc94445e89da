import fc from "fast-check";
import { parse } from "jsonc-parser";
import { describe, expect, test } from "vitest";
import { denialFlag, hookCommand, isOurCommand } from "../../../daemon/hosts/command.ts";
import { hooksJsonIn } from "../../../daemon/hosts/plugin.ts";
import { HOSTS, hostNamed } from "../../../daemon/hosts/registry.ts";
import { addHooks, findHooks, isBlank, removeHooks } from "../../../daemon/hosts/settings.ts";
import { scratch } from "../../support/scratch.ts";

const claude = hostNamed("claude-code");
const runner = { kind: "perl", interpreter: "/usr/bin/perl", script: '/o\'b "x"/shim.pl', socket: "/o'b/s.sock" };
const options = { runner, ambient: true, sessionStart: ["/usr/bin/node", "/o'b/dist/shiin.js", "daemon", "start"] };
const theirs = '{"matcher": "Bash", "hooks": [{"type": "command", "command": "lint"}]}';

const SETTINGS = {
  "other keys": '{\n  "model": "opus",\n  "env": { "A": "1" }\n}\n',
  "another hook": `{\n    "hooks": {\n        "PreToolUse": [\n            ${theirs}\n        ]\n    }\n}\n`,
  "one line": `{"hooks":{"PreToolUse":[${theirs}],"Stop":[]},"a":1}`,
  comments: '// top\n{\n\t/* a */ "a": 1 // about a\n\t// last\n}\n',
  "a trailing comma": '{\n  "a": [1, 2,], // why\n}\n',
  "a BOM and CRLF": '\uFEFF{\r\n  "a": 1\r\n}\r\n',
  "a repeated key": `{\n  "hooks": {},\n  "hooks": {\n    "Stop": [${theirs}]\n  }\n}`,
  "only a comment": "{\n  // nothing yet\n}\n",
};

describe("merging", () => {
  test.each(Object.entries(SETTINGS))("settings with %s get the hooks, and lose them without a trace", (_, text) => {
    const added = addHooks(claude, text, options);
    const errors = [];
    const read = parse(added.replace("\uFEFF", ""), errors, { allowTrailingComma: true });
    expect(errors).toEqual([]);
    expect(read.hooks.PreToolUse.at(-1)).toEqual({
      matcher: "*",
      hooks: [{ type: "command", command: hookCommand(claude, options), timeout: 900, onFailure: "block" }],
    });
    expect(/[^\r]\n/.test(added) && added.includes("\r")).toBe(false);
    expect(addHooks(claude, added, options)).toBe(added);
    expect(removeHooks(claude, added)).toBe(text);
  });

  test.each(HOSTS)("$name: a new file holds every event, and is blank once they are removed", (host) => {
    const added = addHooks(host, "", options);
    expect(JSON.parse(hooksJsonIn(host, added))).toMatchObject(host.wiring.required ?? {});
    expect(findHooks(host, added).map(({ event }) => event)).toEqual(host.wiring.events.map(({ name }) => name));
    expect([isBlank(host, added), isBlank(host, removeHooks(host, added))]).toEqual([false, true]);
  });

  test("any plain JSON stays plain JSON, and keeps its values", () => {
    const settings = fc.dictionary(fc.stringMatching(/^[a-z]{1,4}$/), fc.jsonValue({ maxDepth: 2 }));
    const property = fc.property(settings, fc.constantFrom(0, 2, "\t"), (value, indent) => {
      const text = JSON.stringify(value, null, indent);
      const added = addHooks(claude, text, options);
      const { hooks, ...rest } = JSON.parse(added);
      expect([Object.keys(hooks).length, rest]).toEqual([claude.wiring.events.length, JSON.parse(text)]);
      expect(JSON.parse(removeHooks(claude, added))).toEqual(JSON.parse(text));
    });
    fc.assert(property, { seed: 1, numRuns: 60 });
  });

  test("an older or hand-written hook is replaced, and its neighbours stay", () => {
    const hooks = [{ command: "shiin hook claude-code" }, { command: "lint" }];
    const text = JSON.stringify({ hooks: { PreToolUse: [{ matcher: "Bash", hooks }] } });
    const groups = JSON.parse(addHooks(claude, text, { runner })).hooks.PreToolUse;
    expect(groups.map((group) => group.hooks.map(({ command }) => command))).toEqual([
      ["lint"],
      [hookCommand(claude, { runner })],
    ]);
  });

  test("removal after a line comment comments nothing out", () => {
    const text = '{"hooks": {"preToolUse": [ // mine\n{"command": "shiin hook cursor"}, {"command": "lint"}]}}';
    expect(parse(removeHooks(hostNamed("cursor"), text))).toEqual({ hooks: { preToolUse: [{ command: "lint" }] } });
  });

  test.each([
    ['{\n"a": 1\n"b": 2}', "line 3: not valid JSON"],
    ["[]", "line 1: the settings are not a JSON object"],
    ['{\n"hooks": []}', 'line 2: "hooks" must be an object'],
    ['{"hooks": {\n"PreToolUse": {}}}', 'line 2: "PreToolUse" must be a list'],
  ])("%j is refused", (text, message) => {
    expect(() => addHooks(claude, text, options)).toThrow(
      expect.objectContaining({ code: "SHIIN-HST-0002", message: expect.stringContaining(message) }),
    );
  });
});

describe("the hook's command", () => {
  test.each([
    ["npx shiin hook claude-code", true],
    ['"/a b/shiin" hook claude-code || exit 2', true],
    ["shiin hook codex", false],
    ["log-it && shiin hook claude-code", false],
    ["perl /opt/other/shim.pl --fast", false],
    ["echo 'shiin hook claude-code'", false],
  ])("%s is ours: %s", (command, ours) => {
    expect(isOurCommand(command, claude)).toBe(ours);
  });

  test.each([
    ["crashes", "exit 1"],
    ["is killed", "kill 9, $$"],
    ["is missing", undefined],
  ])("exits 2 with a reason when the shim %s", (_, source) => {
    const machine = scratch(source ? { "shim.pl": source } : {});
    const command = hookCommand(claude, { runner: { ...runner, script: machine.path("shim.pl") } });
    expect(machine.run("sh", ["-c", command])).toMatchObject({ status: 2, stderr: expect.stringMatching(/\w/) });
  });

  test("paths with spaces, quotes and dollars arrive whole", () => {
    const machine = scratch({ "shim.pl": 'print join "|", @ARGV' }, `it's "$a" b`);
    const paths = { script: machine.path("shim.pl"), socket: machine.path("s") };
    const command = hookCommand(claude, { runner: { ...runner, ...paths }, explicitAllow: true });
    expect(machine.run("sh", ["-c", command]).stdout).toBe(
      `claude-code|${paths.socket}|--timeout=900|--allow|--confine|${denialFlag(claude)}`,
    );
  });

  test("only Claude Code and Copilot CLI are given the flag for an explicit allow", () => {
    const given = HOSTS.filter((host) => hookCommand(host, { runner, explicitAllow: true }).includes("--allow"));
    expect(given.map(({ name }) => name)).toEqual(["claude-code", "copilot"]);
  });
});
