import { parse } from "smol-toml";
import { expect, test } from "vitest";
import { sandboxProblems } from "../../../daemon/hosts/gemini-sandbox.ts";
import { findProblems, isPresent, managedFile, settingsFile } from "../../../daemon/hosts/inspect.ts";
import { HOSTS, hostNamed } from "../../../daemon/hosts/registry.ts";
import { addHooks } from "../../../daemon/hosts/settings.ts";
import { scratch } from "../../support/scratch.ts";

const options = { runner: { kind: "perl", interpreter: "/usr/bin/perl", script: "/s/shim.pl", socket: "/s/sock" } };

async function problemsOf(name, files = {}, spoil = (text) => text) {
  const host = hostNamed(name);
  const machine = scratch(files);
  const env = { HOME: machine.home, PATH: machine.path("bin") };
  machine.write({ [settingsFile(host, env)]: spoil(addHooks(host, "", options)) });
  const problems = await findProblems(host, { env, root: machine.project });
  return problems.map(({ severity, message }) => `${severity}: ${message}`);
}

test.each([
  ["claude-code", {}, "/h/.claude/settings.json"],
  ["claude-code", { CLAUDE_CONFIG_DIR: "/c" }, "/c/settings.json"],
  ["codex", { CODEX_HOME: "/c" }, "/c/hooks.json"],
  ["gemini", { GEMINI_CLI_HOME: "/c" }, "/c/.gemini/settings.json"],
  ["copilot", { COPILOT_HOME: "/c" }, "/c/hooks/shiin.json"],
  ["cursor", {}, "/h/.cursor/hooks.json"],
])("%s with %j keeps its hooks in %s", (name, env, file) => {
  expect(settingsFile(hostNamed(name), { HOME: "/h", ...env })).toBe(file);
});

test("a host is found by its folder or its program", () => {
  const machine = scratch({ "../.gemini/settings.json": "{}", "bin/codex": "" });
  const found = HOSTS.filter((host) => isPresent(host, { HOME: machine.home, PATH: machine.path("bin") }));
  expect(found.map(({ name }) => name)).toEqual(["codex", "gemini"]);
});

test.each(["claude-code", "cursor", "gemini", "copilot"])("%s as setup leaves it has no problem", async (name) => {
  expect(await problemsOf(name)).toEqual([]);
});

test("Codex's trust is reported as unconfirmed when Codex cannot be asked", async () => {
  expect(await problemsOf("codex")).toEqual([
    expect.stringMatching(/^weak: Not confirmed.*`codex` is not on PATH/),
    expect.stringMatching(/^weak: Codex can open a terminal/),
  ]);
});

test.each([
  ["claude-code", ".claude/settings.local.json", '{"disableAllHooks": true}'],
  ["codex", ".codex/config.toml", "[features]\r\nhooks = false\r\n"],
  ["gemini", ".gemini/settings.json", '{"hooksConfig": {"enabled": false}} // off'],
  ["gemini", ".gemini/settings.json", '{"hooksConfig": {"disabled": ["lint", "shiin"]}}'],
  ["copilot", ".claude/settings.json", '\uFEFF{"disableAllHooks": true}'],
])("%s is switched off by %s with %j", async (name, file, text) => {
  expect(await problemsOf(name, { [file]: text })).toContainEqual(
    expect.stringContaining(`${file} switches the hook off`),
  );
});

test.each([
  ["claude-code", () => "{}", /^off: .* has no Shiin hook/],
  ["claude-code", (text) => text.slice(0, -5), /^off: .*line \d+: not valid JSON/],
  ["claude-code", (text) => `// mine\n${text}`, /^off: .* has a comment/],
  ["claude-code", (text) => text.replace('"*"', '"Bash"'), /^weak: .* only sees tools that match "Bash"/],
  ["claude-code", (text) => text.replace('"block"', '"allow"'), /^weak: .* should have "onFailure": "block"/],
  ["codex", (text) => `\uFEFF${text}`, /^off: .* has a byte-order mark/],
  ["codex", (text) => text.replace("{", '{"version": 1,'), /^off: .* unknown key "version"/],
  ["copilot", (text) => text.replace('"timeoutSec": 900', '"timeoutSec": 5'), /^weak: .* "timeoutSec": 900/],
  ["cursor", (text) => text.replace("beforeMCPExecution", "stop"), /^weak: .*beforeMCPExecution has no Shiin hook/],
])("%s: a spoilt hook file is reported (%#)", async (name, spoil, problem) => {
  expect(await problemsOf(name, {}, spoil)).toContainEqual(expect.stringMatching(problem));
});

const sandboxed = (sandbox) => JSON.stringify({ tools: { sandbox } });

test.each([
  [{ ".gemini/settings.json": sandboxed(true) }, {}, "tools.sandbox in"],
  [{ ".gemini/settings.json": sandboxed("podman") }, {}, "tools.sandbox in"],
  [
    { "../.gemini/settings.json": sandboxed({ enabled: true }), ".gemini/settings.json": sandboxed({ image: "a" }) },
    {},
    "tools.sandbox in",
  ],
  [{}, { GEMINI_SANDBOX: " Docker" }, "GEMINI_SANDBOX in the environment"],
  [{ ".env": '\uFEFFexport GEMINI_SANDBOX="true" # safer\r\n' }, {}, "project/.env"],
  [{ ".gemini/.env": "GEMINI_SANDBOX=1", ".env": "" }, {}, "project/.gemini/.env"],
  [{ "../.gemini/.env": "GEMINI_SANDBOX=runsc" }, {}, "home/.gemini/.env"],
  [{ "../.gemini/settings.json": sandboxed(true), ".gemini/settings.json": sandboxed(false) }, {}, undefined],
  [{ ".gemini/settings.json": sandboxed({ enabled: false, command: "docker" }) }, {}, undefined],
  [{ ".gemini/settings.json": sandboxed(true) }, { GEMINI_SANDBOX: "false" }, undefined],
  [{ ".env": "# GEMINI_SANDBOX=true", "../.env": "GEMINI_SANDBOX=true" }, {}, undefined],
])("Gemini CLI's container sandbox, given %j and %j, is found in %s", (files, env, where) => {
  const machine = scratch(files);
  const settings = ["../.gemini/settings.json", ".gemini/settings.json"].map((file) => machine.path(file));
  const found = sandboxProblems({ env: { HOME: machine.home, ...env }, root: machine.project }, settings, "linux");
  expect(found).toMatchObject(where ? [{ severity: "off", message: expect.stringContaining(where) }] : []);
});

test.each([
  [{ GEMINI_SANDBOX: "true" }, 0],
  [{ GEMINI_SANDBOX: "true", SEATBELT_PROFILE: "strict-open" }, 1],
  [{ GEMINI_SANDBOX: "docker" }, 1],
])("on macOS, Gemini CLI with %j has %i problems", (env, count) => {
  const { home, project } = scratch();
  expect(sandboxProblems({ env: { HOME: home, ...env }, root: project }, [], "darwin")).toHaveLength(count);
});

test.each(HOSTS.filter(({ wiring }) => wiring.managed))("$name's managed file holds the same hooks", async (host) => {
  const { path, text } = await managedFile(host, options, "linux");
  expect(path).toMatch(/^\/etc\//);
  const held = path.endsWith(".toml") ? parse(text) : JSON.parse(text);
  expect(held.hooks).toEqual(JSON.parse(addHooks(host, "", options)).hooks);
});
