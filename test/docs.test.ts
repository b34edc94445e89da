// The manual stays true: its examples run, its links lead somewhere, and it covers every command and code.
import { existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parse as parseToml } from "smol-toml";
import { parse as parseShell } from "unbash";
import { expect, test } from "vitest";
import { readConfig } from "../daemon/base/config.ts";
import { readText } from "../daemon/base/files.ts";
import { createProgram } from "../daemon/cli/program.ts";
import { parsePolicy } from "../daemon/policy/parse.ts";
import { ERROR_CODES, REASON_CODES } from "../proto/codes.ts";
import { RISK_SIGNALS } from "../proto/policy.ts";
import { gateOf } from "./support/requests.ts";
import { scratch } from "./support/scratch.ts";

const PAGES = ["README.md", "CONTRIBUTING.md", "SECURITY.md", ...readdirSync("docs").map((name) => `docs/${name}`)];
const FENCED = /^```(\w*)\n(.*?)^```/gms;

const blocksOf = (page, language) =>
  [...readText(page).matchAll(FENCED)].filter(([, given]) => given === language).map(([, , body]) => body);
const proseOf = (page) => readText(page).replace(FENCED, "");
const everyBlock = (language) => PAGES.flatMap((page) => blocksOf(page, language).map((body) => [page, body]));
const quotedIn = (page) => [...proseOf(page).matchAll(/`([^`]+)`/g)].map(([, text]) => text.replace(/\s+/g, " "));

function commandsUnder(command, name = "shiin") {
  if (command.commands.length === 0) return [name];
  return command.commands.flatMap((each) => commandsUnder(each, `${name} ${each.name()}`));
}

/** What is wrong with a command line: a subcommand or option that the real program does not have. */
function faultsOf(line) {
  const words = parseShell(line).commands[0].command;
  const given = (words.commands?.[0] ?? words).suffix.flatMap(({ value }) => value ?? []);
  let command = createProgram();
  while (command.commands.length > 0 && /^[a-z]/.test(given[0] ?? "")) {
    const name = given.shift();
    command = command.commands.find((each) => each.name() === name);
    if (!command) return [`${line}: no command ${name}`];
  }
  const known = ["--help", ...command.options.flatMap(({ long, short }) => [long, short])];
  const options = given.slice(0, given.includes("--") ? given.indexOf("--") : undefined);
  return options
    .filter((word) => /^--?[a-z]\S*$/.test(word) && !known.includes(word.split("=")[0]))
    .map((word) => `${line}: no option ${word}`);
}

test("every `shiin` line uses real commands and options", () => {
  const inBlocks = everyBlock("sh").flatMap(([, body]) => body.replaceAll("\\\n", " ").split("\n"));
  const lines = [...inBlocks, ...PAGES.flatMap(quotedIn)].filter((line) => line.startsWith("shiin "));
  expect(lines.length).toBeGreaterThan(100);
  expect(lines.flatMap(faultsOf)).toEqual([]);
  expect(faultsOf("shiin policy test --jsno")).toHaveLength(1);
});

test("every TOML example is a valid policy, part of one, or a valid configuration", () => {
  const { state } = scratch();
  mkdirSync(state.dir);
  for (const [page, body] of everyBlock("toml")) {
    const keys = Object.keys(parseToml(body));
    if (keys.every((key) => key in readConfig({ config: "/absent" }))) {
      writeFileSync(state.config, body);
      expect(readConfig(state), page).toMatchObject(structuredClone(parseToml(body)));
    } else {
      const { diagnostics } = parsePolicy(keys.includes("version") ? body : `version = 1\n${body}`, page);
      expect(diagnostics.filter(({ severity }) => severity === "error")).toEqual([]);
    }
  }
});

test("the configuration page shows the real defaults", () => {
  expect(structuredClone(parseToml(blocksOf("docs/cli.md", "toml")[0]))).toEqual(readConfig({ config: "/absent" }));
});

test("the policy page's example decides as its table says, and passes its case", async () => {
  const page = "docs/policy.md";
  const files = { ".env": "KEY=1", ".shiin/tests/case.json": blocksOf(page, "json")[0] };
  const machine = scratch(files).enrol(blocksOf(page, "toml")[0]);
  const decide = gateOf(machine);
  const rows = [...readText(page).matchAll(/^\| `(.+?)` \| `((?:allow|deny|pending)\.\w+)` \|/gm)];
  expect(rows).toHaveLength(5);
  for (const [, command, reason] of rows) {
    expect((await decide(command.replace("\\|", "|"))).decision.reason, command).toBe(reason);
  }
  expect(machine.shiin(["policy", "test"]).stdout).toContain("1 case(s), 0 failed");
});

test.each([
  ["docs/errors.md", [...Object.keys(ERROR_CODES), ...REASON_CODES]],
  ["docs/policy.md", RISK_SIGNALS],
  ["docs/cli.md", commandsUnder(createProgram())],
])("%s covers all that it is the reference for", (page, names) => {
  expect(names.filter((name) => !quotedIn(page).includes(name))).toEqual([]);
});

test("every link leads to a file, and to a heading in it", () => {
  const headingsOf = (file) =>
    [...proseOf(file).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = PAGES.flatMap((page) =>
    [...proseOf(page).matchAll(/\]\((?!https:)([^)#]*)#?([^)]*)\)/g)].flatMap(([link, path, heading]) => {
      const file = path ? join(dirname(page), path) : page;
      return existsSync(file) && (!heading || headingsOf(file).includes(heading)) ? [] : [`${page}: ${link}`];
    }),
  );
  expect(broken).toEqual([]);
  expect(PAGES.filter((page) => page.startsWith("docs/") && !readText("README.md").includes(page))).toEqual([]);
});

test("every source file that the architecture page names exists", () => {
  const files = quotedIn("docs/architecture.md").filter((text) => /^\w+\/[\w/-]+\.(ts|pl)$/.test(text));
  expect(files).toContain("gate/gate.ts");
  expect(files.filter((file) => !existsSync(file) && !existsSync(join("daemon", file)))).toEqual([]);
});
