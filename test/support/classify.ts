// Classifies in a real folder, and shows the result in few words.
import { mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { classify } from "../../daemon/classify/classify.ts";
import { Scratch } from "../../ops/scratch.ts";

/**
 * A scratch project that lasts for one test file. A text of `-> target` makes a link, and a name that ends in a slash a
 * folder. `look` takes a shell line or a list of operations.
 */
export function fixture(files = {}) {
  const machine = new Scratch();
  afterAll(() => machine.remove());
  for (const [name, text] of Object.entries<string>(files)) {
    mkdirSync(name.endsWith("/") ? machine.path(name) : dirname(machine.path(name)), { recursive: true });
    if (text.startsWith("-> ")) symlinkSync(text.slice(3), machine.path(name));
    else if (!name.endsWith("/")) machine.write({ [name]: text });
  }
  const places = {
    root: machine.project,
    home: machine.home,
    temp: [join(machine.dir, "tmp")],
    state: join(machine.home, ".shiin"),
    install: join(machine.dir, "install"),
  };
  const short = (text) =>
    text
      .replaceAll(`${places.root}/`, "")
      .replaceAll(places.root, ".")
      .replaceAll(places.home, "~")
      .replaceAll(places.temp[0], "$TMPDIR");

  async function look(action, options = {}) {
    const operations = typeof action === "string" ? [{ op: "shell" as const, command: action }] : action;
    const result = await classify(operations, { places, cwd: places.root, ...options });
    const listed = result.effects.filter(({ kind }) => kind !== "command" && kind !== "count");
    const opaque = listed.some(({ confidence }) => confidence === "opaque");
    return {
      ...result,
      /** Such as `read .env`, `operand a.txt` or `net.fetch http://localhost/`; sorted, without repeats. */
      does: [
        ...new Set(listed.map((e) => `${e.operand ? "operand" : e.action_type.replace("fs.", "")} ${short(e.value)}`)),
      ].sort(),
      /** The text of each command that is not plain. */
      tools: result.commands.filter(({ kind }) => kind === "tool").map(({ text }) => short(text)),
      /** Whether something is beyond any rule. */
      unknown: opaque || result.commands.some(({ kind }) => kind === "unknown"),
      signals: [...new Set(result.effects.flatMap(({ signals }) => signals ?? []))].sort(),
    };
  }
  return { machine, places, look };
}

/** A small project with a secret, an ignored folder and some links. */
export const PROJECT = {
  ".env": "KEY=1\n",
  ".gitignore": ".env\nbuild/\n",
  "a.txt": "a\n",
  "b.txt": "b\n",
  "src/a.ts": "",
  "src/b.ts": "",
  "src/lib/c.ts": "",
  "build/out.js": "",
  "empty/": "",
  link: "-> src/lib",
  "to-env": "-> .env",
  "../.ssh/key": "",
};

/**
 * One test for each row of `line  =>  effects`. The effects are all there are, leaving out folders that are listed or
 * searched and anything under `.git/`, unless they end in `…`. `unknown` stands for a line that no rule can allow, and
 * `tool TEXT` for a command that needs one; with `tool! TEXT` no rule can vouch for it. `⏎` is a line break.
 */
export function table(look, rows) {
  const cases = rows.split("\n").flatMap((row) => (row.trim() ? [row.trim().split(/ +=>(?: +|$)/)] : []));
  test.each(cases)("%s  =>  %s", async (line, wanted) => {
    const { does, tools, unknown, effects, commands } = await look(line.replaceAll("⏎", "\n"));
    const vouchable = commands.filter(({ kind }) => kind === "tool").map((command) => command.vouchable);
    const isNoise = (effect) => /^list |^read (?:\.|src|src\/lib|build)$|^read \.git\//.test(effect);
    // Which files are secret has tests of its own, so rows need not say so.
    const signals = effects.flatMap(({ kind, signals = [] }) =>
      signals.filter((signal) => signal !== "secret_path" || kind !== "path" || wanted.includes(signal)),
    );
    const items = wanted.split(", ").filter(Boolean);
    const found = [
      ...does.filter((effect) => items.includes(effect) || !isNoise(effect)),
      ...tools.map((text, at) => `tool${vouchable[at] ? "" : "!"} ${text}`),
      ...signals,
      ...(unknown ? ["unknown"] : []),
    ];
    if (items.at(-1) === "…") expect(found).toEqual(expect.arrayContaining(items.slice(0, -1)));
    else expect([...new Set(found)].sort()).toEqual(items.sort());
  });
}
