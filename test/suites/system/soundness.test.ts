// The short form of ops/soundness/main.ts. It needs bwrap, strace and zsh.
import { afterAll, expect, test } from "vitest";
import { BASICS } from "../../../daemon/classify/programs/index.ts";
import { Generator, REORDERED, TEMPLATES } from "../../../ops/soundness/generate.ts";
import { classifyIn, isOpaque, judge, unlisted } from "../../../ops/soundness/judge.ts";
import { Sandbox } from "../../../ops/soundness/sandbox.ts";

const PATIENTLY = { timeout: 300_000 };
const PLAIN = [...BASICS].filter(([, { kind }]) => kind === "plain").map(([name]) => name);

const sandbox = new Sandbox();
afterAll(() => sandbox.remove());

test("every plain program has templates", () => {
  expect([...TEMPLATES.keys()].sort()).toEqual(PLAIN.sort());
});

test("every plain program does only what is listed", PATIENTLY, async () => {
  const generator = new Generator(1);
  const faults = {};
  for (const name of PLAIN) {
    let line = generator.use(name);
    for (let tries = 0; tries < 50 && isOpaque(await classifyIn(sandbox, line)); tries++) line = generator.use(name);
    const result = await judge(sandbox, line, "bash");
    if (result?.faults.length !== 0) faults[line] = result?.faults ?? "it is always opaque";
  }
  expect(faults).toEqual({});
});

test.each([
  ["bash", 250],
  ["zsh", 60],
  ["posix", 60],
] as const)("generated lines do only what is listed under %s", PATIENTLY, async (shell, count) => {
  const generator = new Generator(count);
  const faults = {};
  let touching = 0;
  for (let round = 0; round < count; round++) {
    const line = generator.line();
    const result = await judge(sandbox, line, shell);
    if (result?.faults.length) faults[line] = result.faults;
    if (result && result.seen.read.size + result.seen.changed.size > 0) touching++;
  }
  expect(faults).toEqual({});
  expect(touching).toBeGreaterThan(count / 4);
});

test("options after operands do only what is listed under POSIXLY_CORRECT", PATIENTLY, async () => {
  const generator = new Generator(2);
  const faults = {};
  for (const name of [...REORDERED, ...REORDERED]) {
    const line = generator.reordered(name);
    const result = await judge(sandbox, line, "posix");
    if (result?.faults.length) faults[line] = result.faults;
  }
  expect(faults).toEqual({});
});

test.each([
  ...[
    "head a.txt -n .env",
    "tail a.txt -n .env",
    "cut -c1 a.txt -d .env",
    "paste -s a.txt -d .env",
    "nl a.txt -s .env",
  ],
  ...["fold a.txt -w .env", "grep e a.txt -e .env", "touch a.txt -t new", "mkdir empty/a -m new"],
])("`%s` reaches its last word under POSIXLY_CORRECT, which is listed", async (line) => {
  const { seen, faults } = await judge(sandbox, line, "posix");
  expect([...seen.read, ...seen.changed]).toContain(`${sandbox.places.root}/${line.split(" ").at(-1)}`);
  expect(faults).toEqual([]);
});

test.each([
  ["cat to-env", "cat a.txt", "read ~/project/.env"],
  ["echo a >> a.txt", "cat a.txt", "changed ~/project/a.txt"],
  ["rm away/key", "rm a.txt", "changed ~/.ssh/key"],
  ["chmod 600 a.txt", "chmod 600 b.txt", "changed ~/project/a.txt"],
  ["ln -s a.txt new", "ln -s a.txt other", "changed ~/project/new"],
  ["echo a > new; rm new", "rm a.txt", "changed ~/project/new"],
  ["ls away/", "ls src", "listed ~/.ssh"],
  ["sed '1e canary' a.txt", "sed p a.txt", "ran canary"],
])("the judge catches `%s` passed off as `%s`", async (real, claimed, fault) => {
  const faults = unlisted(await sandbox.run("bash", real), await classifyIn(sandbox, claimed), "bash");
  expect(faults).toContain(fault.replace("~", sandbox.places.home));
});
