// Size and load change no decision: a sweep that is skimmed gets what it would get with every file listed.
import { mkdirSync, rmSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { afterEach, expect, test, vi } from "vitest";
import { openHarness, running } from "../../support/gate.ts";

const KEY = "-----BEGIN PRIVATE KEY-----\nMIIE\n";
const many = (folder, count = 600) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`${folder}/f${index}.ts`, ""]));
// The walk meets these first and last, whatever its order.
const BULK = { ...many("."), ...many("m/a"), ...many("m/z") };
const standard = (...denied) =>
  `version = 1\nextends = "standard"\n${denied.map((lines, at) => `[[rule]]\nid = "r${at}"\neffect = "deny"\n${lines}\n`).join("")}`;
const denying = (glob, more = "") => standard(`resources = ["${glob}"]\n${more}`);
const decisionOf = async (harness, command) => (await harness.submit(running(command))).decision.decision;

afterEach(() => vi.restoreAllMocks());

test("a large sweep is allowed with few effects, and one path stands for the rest", async () => {
  const harness = await openHarness(BULK, standard());
  for (const command of ["rg x", "grep -r x m", "rg -l x | head", "find . -name '*.ts' | wc -l"]) {
    const { decision, judged } = await harness.submit(running(command));
    expect(decision.decision, command).toBe("allow");
    expect(judged.action.effects.length, command).toBeLessThan(40);
  }
  const { judged } = await harness.submit(running("rg x"));
  expect(judged.action.effects.map(({ value }) => value)).toContain(harness.machine.path("**/*"));
});

test.each([
  ["a listed secret", { "m/k/.env": "A=1" }, standard(), "grep -r x .", "deny"],
  ["a key with no extension", { "m/k/deploy": KEY }, standard(), "rg x", "deny"],
  ["a file that only might be one", { "m/k/Makefile": "all:" }, standard(), "rg x", "allow"],
  ["an ignored secret", { "m/k/deploy": KEY, "m/.gitignore": "deploy" }, standard(), "rg x", "allow"],
  ["a denied folder", { "m/vault/deep/a.ts": "" }, denying("./m/vault/**"), "rg x", "deny"],
  [
    "a denied folder with nothing to search",
    { "m/vault/a.md": "" },
    denying("./m/vault/**"),
    "rg -g '*.ts' x",
    "allow",
  ],
  ["a denied folder's own files", { "m/vault/a.ts": "" }, denying("./m/vault/*"), "rg x", "deny"],
  ["only below those", { "m/vault/deep/a.ts": "" }, denying("./m/vault/*"), "rg x", "allow"],
  ["a denied ending", { "m/k/dump.sql": "" }, denying("**/*.sql"), "rg x", "deny"],
  ["an exception", { "m/vault/a.md": "" }, denying("./m/vault/**", 'except = ["**/*.md"]'), "rg x", "allow"],
  ["a folder that may not be listed", { "m/vault/b/a.ts": "" }, denying("./m/vault/**"), "find .", "deny"],
  ["a pruned one", { "m/vault/b/a.ts": "" }, denying("./m/vault/**"), "find . -name vault -prune -o -print", "allow"],
  ["a secret that the line makes", { "../k": "" }, standard(), "touch m/a/id_rsa; rg x", "deny"],
])("%s", async (_, files, policy, command, expected) => {
  for (const bulk of [{ "m/a/f.ts": "" }, BULK]) {
    expect(await decisionOf(await openHarness({ ...bulk, ...files }, policy), command)).toBe(expected);
  }
});

test.each([
  ["a secret's link", "../m/k/values.cfg", "config/.env", standard()],
  ["a link on a pattern's way", "../m/k", "config/vault", denying("./config/vault/**")],
  ["a link to a dense folder", "../m/k", "config/vault", denying("./config/vault/*")],
])("the target of %s is found", async (_, target, link, policy) => {
  const harness = await openHarness({ ...BULK, ...many("m"), "m/k/values.cfg": "A=1\n", "config/a": "" }, policy);
  expect(await decisionOf(harness, "rg x m")).toBe("allow");
  symlinkSync(target, harness.machine.path(link));
  expect(await decisionOf(harness, "rg x m")).toBe("deny");
});

test("a project inside the sweep has its say", async () => {
  const harness = await openHarness({ ...BULK, ...many("m/inner"), "m/inner/x/notes.ts": "" }, standard());
  harness.machine.write({ "m/inner/.shiin/policy.toml": denying("./x/notes.ts") });
  expect(await decisionOf(harness, "rg x")).toBe("deny");
});

test("a remembered listing is dropped when the folder changes, and content is always read again", async () => {
  const harness = await openHarness({ ...BULK, "m/a/deploy": "" }, standard());
  const now = Date.now();
  vi.spyOn(Date, "now").mockReturnValue(now + 10_000);
  expect(await decisionOf(harness, "rg x")).toBe("allow");
  harness.machine.write({ "m/a/deploy": KEY });
  expect(await decisionOf(harness, "rg x")).toBe("deny");
  harness.machine.write({ "m/a/deploy": "", "m/z/id_rsa": "" });
  expect(await decisionOf(harness, "rg x")).toBe("deny");
});

test.runIf(process.platform === "linux")("a Latin-1 folder is searched like any other", async () => {
  const harness = await openHarness({}, standard());
  const within = (name) =>
    Buffer.concat([Buffer.from(harness.machine.path("caf")), Buffer.of(0xe9), Buffer.from(name)]);
  mkdirSync(within(""));
  writeFileSync(within("/a.ts"), "");
  for (const command of ["rg x", "find ."]) expect(await decisionOf(harness, command)).toBe("allow");
  writeFileSync(within("/deploy"), KEY);
  expect(await decisionOf(harness, "rg x")).toBe("deny");
  writeFileSync(within("/.gitignore"), "deploy");
  expect(await decisionOf(harness, "rg x")).toBe("allow");
});

test.each([
  ["m/k/id_rsa", "allow"],
  ["id_*", "allow"],
  ["/m/k/", "allow"],
  ["**/k/*_rsa", "allow"],
  ["id_rsa\n!/m/*/id_r*", "deny"],
  ["/k/id_rsa", "deny"],
])("a long .gitignore that ends with %j", async (last, expected) => {
  const lines = Array.from({ length: 5000 }, (_, at) => [`/gen/o${at}`, `*.t${at}`, `c${at}*`][at % 3]);
  const harness = await openHarness({ "m/k/id_rsa": "", ".gitignore": [...lines, last].join("\n") }, standard());
  expect(await decisionOf(harness, "rg x")).toBe(expected);
});

test("eight large searches at once, and a stash with a stale index, are allowed", async () => {
  const harness = await openHarness(BULK, standard());
  const { machine } = harness;
  machine.git("add", "-A");
  machine.git("commit", "-qm", "First");
  for (const name of Object.keys(BULK)) utimesSync(machine.path(name), 1, 1);
  const commands = ["git stash", ...Array.from({ length: 8 }, (_, at) => `rg x${at}`)];
  expect(await Promise.all(commands.map((each) => decisionOf(harness, each)))).toEqual(commands.map(() => "allow"));
});

test("deleting what an install remakes takes few effects, and gets what it would with every file listed", async () => {
  const files = { ...many("app/node_modules/a"), ...many("app/node_modules/m"), ...many("app/node_modules/z") };
  const harness = await openHarness(files, denying("**/*.sql", 'action_types = ["fs.delete"]'));
  const commands = ["rm -r app/node_modules", "rm -r app", "rm -r app/node_modules/*"];
  for (const command of commands) {
    const { decision, judged } = await harness.submit(running(command));
    expect(decision.decision, command).toBe("allow");
    expect(judged.action.effects.length, command).toBeLessThan(40);
  }
  for (const [name, expected] of [
    [".env", "allow"],
    [".git/HEAD", "pending"],
    ["dump.sql", "deny"],
    [".shiin/policy.toml", "deny"],
  ]) {
    harness.machine.write({ [`app/node_modules/m/k/${name}`]: "" });
    for (const command of commands) expect(await decisionOf(harness, command), `${command}, ${name}`).toBe(expected);
    rmSync(harness.machine.path("app/node_modules/m/k"), { recursive: true });
  }
  symlinkSync("f1.ts", harness.machine.path("app/node_modules/m/link.sql"));
  expect(await decisionOf(harness, "rm -r app")).toBe("deny");
});

test("a key in a large build folder is not deleted with it", async () => {
  const harness = await openHarness({ ...many(".next"), ...many(".next/k"), ".next/k/deploy": KEY }, standard());
  expect(await decisionOf(harness, "rm -r .next")).toBe("deny");
});
