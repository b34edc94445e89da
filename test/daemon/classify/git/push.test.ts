// Which branches a push updates. Where a row is certain, real git is the judge.
import { spawnSync } from "node:child_process";
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { fixture } from "../../../support/classify.ts";

const { machine, look } = fixture({ "a.txt": "a\n" });
const remote = join(machine.dir, "remote.git");
const sh = (line, cwd = machine.project) =>
  spawnSync("bash", ["-c", line], { cwd, env: machine.env, encoding: "utf8" });
const configFile = machine.path(".git/config");
let config = "";

beforeAll(() => {
  const made = sh(`set -e
    rm -rf .git; git init -q -b live; git config user.name A; git config user.email a@example.com
    git add .; git commit -qm one; git branch main; git branch topic; git branch tracker
    git init -q --bare -b live ${remote}; git remote add origin ${remote}
    git push -qu origin live main topic; git remote set-head origin live
    git branch -q -u origin/main tracker; git symbolic-ref refs/heads/alias refs/heads/main
    git commit -q --allow-empty -m two; git branch -f main; git branch -f topic; git branch -f tracker
    git branch local; git tag -a v1 -m v1; git pack-refs --all; git switch -q topic`);
  expect(made.stderr).toBe("");
  config = readFileSync(configFile, "utf8");
});

async function pushed(line, settings = "", options = {}) {
  writeFileSync(configFile, `${config}${settings.replaceAll("; ", "\n")}\n`);
  const { effects } = await look(line, options);
  const all = effects.flatMap(({ branches = [] }) => branches);
  return [...new Set(all.map(({ name = "?", maybe }) => (maybe ? `${name}?` : name)))].sort().join(" ");
}

/** What really changes on the remote, when the line runs on a copy. */
function reallyPushed(line) {
  const copy = join(machine.dir, "copy");
  rmSync(copy, { recursive: true, force: true });
  cpSync(machine.project, join(copy, "project"), { recursive: true });
  cpSync(remote, join(copy, "remote.git"), { recursive: true });
  writeFileSync(join(copy, "project/.git/config"), readFileSync(configFile, "utf8").replace(remote, "../remote.git"));
  const list = "git ls-remote --refs origin";
  const { stdout } = sh(`${list}; { ${line}; } >/dev/null 2>&1; ${list}`, join(copy, "project"));
  const lines = stdout.trim().split("\n");
  const changed = lines.filter((each) => lines.indexOf(each) === lines.lastIndexOf(each));
  return [...new Set(changed.map((each) => each.split("\t")[1].replace("refs/heads/", "")))].sort().join(" ");
}

const UPSTREAM = "[push]; default = upstream";

test.each([
  ["git push", "", "topic"],
  ["git push origin HEAD", "", "topic"],
  ["git push -u origin @", "", "topic"],
  ["git push origin topic:main", "", "main"],
  ["git push origin +HEAD:refs/heads/main", "", "main"],
  ["git push origin HEAD~0:main local", "", "local main"],
  ["git push origin alias", "", "main"],
  ["git push origin heads/main", "", "main"],
  ["git push --repo=origin", "", "topic"],
  ["git push origin :main", "", "main"],
  ["git push --del origin main", "", "main"],
  ["git push origin v1", "", "refs/tags/v1"],
  ["git push origin tag v1", "", "refs/tags/v1"],
  ["git push origin HEAD:refs/for/main", "", "refs/for/main"],
  ["git push origin 'refs/heads/t*:refs/heads/x/*'", "", "x/opic x/racker"],
  ["git push", '[remote "origin"]; push = HEAD:main', "main"],
  ["git push origin topic", '[remote "origin"]; push = refs/heads/topic:refs/heads/main', "main"],
  ["git push origin local", '[remote "origin"]; push = refs/heads/*:refs/heads/me/*', "me/local"],
  ["git push origin HEAD", '[remote "origin"]; push = refs/heads/topic:refs/heads/main', "topic"],
  ["git push origin tracker", UPSTREAM, "main"],
  ["git push origin tracker", "", "tracker"],
  ["git push origin local", UPSTREAM, "local"],
  ["git switch tracker && git push", UPSTREAM, "main"],
  ["git switch tracker && git push origin HEAD", UPSTREAM, "tracker"],
  ["git switch tracker && git -c push.default=upstream push", "", "main"],
  ["git switch tracker && git push", `${UPSTREAM}; default = current`, "tracker"],
  ["git p", "[alias]; p = push origin HEAD:main", "main"],
  ["git checkout main && git push", "", "main"],
  ["git checkout -q alias && git push origin HEAD", "", "main"],
  ["git checkout a.txt && git checkout main -- a.txt && git push", "", "topic"],
  ["git switch main && git switch -c new && git commit --allow-empty -m x && git push -u origin HEAD", "", "new"],
  ["git checkout -b new; git push -u origin new", "", "new"],
  ["git branch -m renamed && git push origin HEAD", "", "renamed"],
  ["git tag v2 && git push origin v2", "", "refs/tags/v2"],
  ['git push -u origin "$(git branch --show-current)"', "", "topic"],
  ["git switch main && b=$(git rev-parse --abbrev-ref HEAD) && git push origin $b", "", "main"],
  ["git push && git switch main", "", "topic"],
  ["bash -c 'git switch main && git push'", "", "main"],
])("%s, with %j, updates %s", async (line, settings, wanted) => {
  expect(await pushed(line, settings)).toBe(wanted);
  expect(reallyPushed(line)).toBe(wanted);
});

describe("what cannot be told exactly errs toward more", () => {
  test.each([
    ["git push --all", "", "alias live local main topic tracker"],
    ["git push --mirror", "", "? alias live local main topic tracker"],
    ["git push", '[remote "origin"]; mirror', "? alias live local main topic tracker"],
    ["git push", "[push]; default = matching", "alias? live local? main topic tracker?"],
    ["git push origin :", "", "alias? live local? main topic tracker?"],
    ["git push --tags", "", "refs/tags/*"],
    ["git push", "[push]; followTags", "refs/tags/* topic"],
    ["git push --tags --no-tags", "", "? refs/tags/*"],
    ["git push origin HEAD:heads/main", "", "heads/main? main"],
    ["git push origin v1:main", "", "main? refs/tags/main?"],
    ["git push -o merge_request.auto_merge", "", "? topic"],
    ["git push origin missing", "", "?"],
    ['git push origin "HEAD:$TO"', "", "?"],
    ["git switch main; git push", "", "main main? topic?"],
    ["git switch -c new | cat && git push origin HEAD", "", "new? topic?"],
    ["(git switch main); git push", "", "main? topic?"],
    ["git switch local && (git switch main) && git push", "", "local? main? topic?"],
    ["git switch main & git switch local && git push", "", "local? main? topic?"],
    ["git push & git switch main", "", "main? topic topic?"],
    ["for i in 1 2; do git push; git switch main; done", "", "main main? topic topic?"],
    ["git switch - && git push", "", "?"],
    ["git switch --help local && git push", "", "?"],
    ["git rebase live main && git push", "", "?"],
    ["gh pr checkout 5 && git push", "", "? topic?"],
    ["git branch -u origin/main && git push", UPSTREAM, "?"],
    ["git switch -c new origin/main && git push", UPSTREAM, "?"],
    ["git config push.default matching && git push", "", "?"],
    ["git worktree add w main && cd w && git push", "", "?"],
    ["npm test && git push", "", "? topic"],
    ["npm test && git push origin topic", "", "topic"],
    ["git send-pack origin main", "", "?"],
  ])("%s, with %j: %s", async (line, settings, wanted) => {
    expect(await pushed(line, settings)).toBe(wanted);
  });

  test("a conditional include may or may not apply", async () => {
    machine.write({ ".git/extra": "[push]\ndefault = current\n" });
    const settings = `${UPSTREAM}; [includeIf "gitdir:/elsewhere/"]; path = extra`;
    expect(await pushed("git switch tracker && git push", settings)).toBe("main? tracker?");
  });

  test("inside the sandbox a tool leaves it known, because the door decides again", async () => {
    expect(await pushed("npm test && git push", "", { confined: true })).toBe("topic");
  });
});

test("the default branch is the remote's, and main and master", async () => {
  const roles = async (line) =>
    (await look(line)).effects.flatMap(({ branches = [] }) => branches.map(({ role }) => role));
  writeFileSync(configFile, `${config}[remote "fork"]\nurl = /fork\n[remote "odd"]\nurl = /odd\n`);
  machine.write({ ".git/refs/remotes/odd/production": sh("git rev-parse HEAD").stdout });
  expect(await roles("git push origin live main HEAD:master topic")).toEqual([
    "default",
    "default",
    "default",
    "feature",
  ]);
  expect(await roles("git push fork live topic HEAD:develop")).toEqual(["default", "feature", undefined]);
  expect(await roles("git push odd topic")).toEqual([undefined]);
});

test.each(["git remote set-head origin topic", "git remote set-head origin -d", "git branch -dr origin/HEAD"])(
  "%s changes the configuration",
  async (line) => expect((await look(line)).does).toContain("write .git/config"),
);

test.each([
  ["the longest prefix", '[url "/short/"]\ninsteadOf = w:\n[url "/long/"]\ninsteadOf = w:a/', ""],
  ["a rewrite for pushes", '[url "/fetch/"]\ninsteadOf = w:a/\n[url "/push/"]\npushInsteadOf = w:', ""],
  ["a push URL", '[url "/fetch/"]\ninsteadOf = w:\n[url "/push/"]\npushInsteadOf = w:', "pushurl = w:c"],
])("a push goes where git sends it, with %s", async (_what, rewrites, own) => {
  writeFileSync(configFile, `${config}${rewrites}\n[remote "w"]\nurl = w:a/b\n${own}\n`);
  const { effects } = await look("git push w topic");
  const sent = effects.filter(({ branches }) => branches).map(({ value }) => value);
  expect(sent).toEqual([sh("git remote get-url --push w").stdout.trim()]);
});
