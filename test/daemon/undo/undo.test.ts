import { existsSync, renameSync } from "node:fs";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { DIALECTS, payloadOf } from "../../support/hosts.ts";
import { OPEN_POLICY, storeFolderOf, treeOf } from "../../support/undo.ts";
import { project } from "./support.ts";

const UNSAVED = "echo 'export const unsaved = 2' >> src/a.ts";
const DATABASE = "mkdir -p data/cache && echo rows > data/app.sqlite && echo x > data/cache/old.pyc";
const NOTES = "mkdir notes && echo plan > notes/plan.md && echo todo > notes/todo.md";
const python = (code) => `python3 -c "import os, shutil; ${code}"`;

function passTime(ms) {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + ms, shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
}

describe("undo gives back the exact tree", () => {
  test.each([
    [
      "unsaved edits",
      UNSAVED,
      [
        "git show HEAD:src/a.ts > src/a.ts",
        "git cat-file -p HEAD:src/a.ts | tee src/a.ts",
        "cp -f src/b.ts src/a.ts",
        "install -m 755 src/b.ts src/a.ts",
        "mv src/b.ts src/a.ts",
        "ln -sf b.ts src/a.ts",
        "truncate -s 0 src/a.ts",
        ": > src/a.ts",
        "dd if=/dev/null of=src/a.ts",
        "sed -i d src/a.ts",
        "sort -o src/a.ts README.md",
        "rm src/a.ts",
        "unlink src/a.ts",
        "cd src && rm ./*.ts",
        "git checkout -- .",
        "git archive HEAD | tar -x",
        "f=$(ls src/a*); echo > $f",
      ],
    ],
    [
      "an ignored database",
      DATABASE,
      [
        "rm -rf data",
        "rm -r data/*",
        "find data -type f -delete",
        "git clean -fdx data",
        "mv data/app.sqlite data/cache/old.pyc",
      ],
    ],
    ["only copies", NOTES, ['for f in notes/*.md; do mv "$f" sorted; done', "ls notes/* | xargs -I{} mv {} sorted"]],
    ["a folder outside git", `${NOTES}; rm -rf .git`, ["rm -rf *", "rm -rf notes src; mkdir src; touch notes"]],
    [
      "modes, links and odd names",
      String.raw`mkdir -m 750 empty; ln -s nowhere dangling; printf 'a\r\nb\r\n' > $'src/caf\xe9'; echo d > $'e\xcc\x81'; chmod 500 src/b.ts`,
      [
        "rm -rf src empty dangling",
        "chmod -R 700 src empty",
        String.raw`echo x > $'e\xcc\x81'`,
        "mkdir -p new/deep && touch new/deep/f",
      ],
    ],
    [
      "a nested repository",
      "git init -q lib; cd lib; echo l > l; git add l; git commit -qm l",
      ["rm -rf lib", "mv lib moved"],
    ],
  ])("of %s", async (_, setup, lines) => {
    const agent = await project({ policy: OPEN_POLICY });
    expect(agent.sh(setup).status).toBe(0);
    const before = agent.tree();
    for (const line of lines) {
      await agent.run(line);
      expect(agent.tree(), line).not.toEqual(before);
      expect(await agent.shiin("undo", "--yes"), line).toMatchObject({ status: 0 });
      expect(agent.tree(), line).toEqual(before);
    }
  });

  test.each(Object.keys(DIALECTS))("after an edit, a deletion and a shell line of %s", async (host) => {
    const agent = await project();
    const { machine } = agent;
    const before = agent.tree();
    const afterEvent = ({ input, output, event }) =>
      ({
        "claude-code": { hook_event_name: "PostToolUse" },
        codex: { hook_event_name: "PostToolUse" },
        cursor: { hook_event_name: "postToolUse" },
        gemini: { hook_event_name: "AfterTool" },
        copilot: { toolResult: {} },
        opencode: { input: { ...input, ...output } },
        pi: { event: { ...event, type: "tool_result" } },
        qwen: { hook_event_name: "PostToolUse" },
      })[host];
    for (const [call, line] of [
      [DIALECTS[host].edit(machine.path("src/a.ts")), "echo new > src/a.ts"],
      [DIALECTS[host].delete(machine.path("src/b.ts")), "rm src/b.ts"],
      [DIALECTS[host].shell("npm test"), "echo tested > README.md"],
    ]) {
      const payload = payloadOf(host, machine.project, call);
      expect((await agent.path.send(host, payload)).reason).toBe("allow.policy");
      agent.sh(line);
      expect(await agent.path.send(host, { ...payload, ...afterEvent(payload) })).toMatchObject({ exit: 0 });
    }
    expect((await agent.changes()).map(({ agent, files }) => [agent, files[0].path, files[0].unsure])).toEqual(
      ["src/a.ts", "src/b.ts", "README.md"].map((path) => [host, path, undefined]),
    );
    expect((await agent.shiin("undo", "--session", "--yes")).status).toBe(0);
    expect(agent.tree()).toEqual(before);
  });

  test("without the project's git objects, and without running what the project configures", async () => {
    const agent = await project({ files: { ".gitattributes": "* filter=x text eol=crlf\n" } });
    for (const key of ["filter.x.clean", "filter.x.smudge", "core.fsmonitor"])
      agent.machine.git("config", key, "touch ../ran");
    const before = agent.tree();
    const call = await agent.begin("npm test");
    agent.sh("rm -rf src .git/objects/*");
    await call.end();
    await agent.shiin("undo", "--yes");
    expect([agent.tree(), existsSync(agent.machine.path("../ran"))]).toEqual([before, false]);
  });

  test("after the project has been renamed", async () => {
    const agent = await project();
    const { machine } = agent;
    const before = agent.tree();
    await agent.run("rm src/a.ts");
    renameSync(machine.project, `${machine.project}-2`);
    machine.project += "-2";
    await agent.run("ls");
    expect((await agent.shiin("undo", "--yes")).status).toBe(0);
    expect(agent.tree()).toEqual(before);
  });

  test("in another worktree that the agent reached into", async () => {
    const agent = await project();
    const { machine } = agent;
    machine.git("worktree", "add", "-q", "../beside");
    machine.write({ "../beside/data/app.db": "rows", ".git/info/exclude": "data\n" });
    const [top, beside] = [machine.project, machine.path("../beside")];
    const before = [treeOf(top), treeOf(beside)];
    await agent.run("rm -r ../beside/data");
    expect((await agent.shiin("changes")).stderr).toContain(`There are changes in ${beside}.`);
    await agent.run("mv src/a.ts ../beside/src/b.ts");
    expect((await agent.shiin("undo", "--yes")).status).toBe(0);
    machine.project = beside;
    expect((await agent.shiin("undo", "--since", "1h", "--yes")).status).toBe(0);
    expect([treeOf(top), treeOf(beside)]).toEqual(before);
  });

  test("in a worktree, apart from the checkout around it", async () => {
    const agent = await project();
    const { machine } = agent;
    machine.git("worktree", "add", "-q", "inner");
    const outer = await agent.begin("npm test");
    const [top, inner] = [machine.project, machine.path("inner")];
    machine.project = inner;
    const before = agent.tree();
    await agent.run("rm src/a.ts", { session: "two" });
    machine.project = top;
    await outer.end();
    expect(await agent.changes()).toEqual([]);
    machine.project = inner;
    await agent.shiin("undo", "--yes");
    expect(agent.tree()).toEqual(before);
  });
});

describe("choosing", () => {
  test("by default goes back one action at a time, and an undo can be undone", async () => {
    const agent = await project();
    const trees = [agent.tree()];
    for (const line of ["echo 1 > src/a.ts", "cat README.md", "echo 2 >> src/a.ts; touch c", "touch src/a.ts"]) {
      await agent.run(line);
      trees.push(agent.tree());
    }
    const [, id] = /shiin undo (\w+)/.exec((await agent.shiin("undo", "--yes")).stdout);
    expect(agent.tree()).toEqual(trees[1]);
    await agent.shiin("undo", id, "--yes");
    expect(agent.tree()).toEqual(trees[3]);
    for (const tree of [trees[1], trees[0]]) {
      await agent.shiin("undo", "--yes");
      expect(agent.tree()).toEqual(tree);
    }
    expect(await agent.shiin("undo", "--yes")).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("nothing to undo"),
    });
  });

  test("by id, path, session, task and time", async () => {
    const agent = await project();
    const left = () =>
      Object.keys(agent.tree())
        .filter((path) => path.endsWith(".new"))
        .join(" ");
    const first = await agent.run("touch a.new");
    await agent.run("touch b.new c.new");
    await agent.run("touch d.new", { session: "two" });
    await agent.run("touch e.new");
    await agent.shiin("task", "start", "Tidy");
    await agent.run("touch f.new");
    await agent.shiin("task", "end");
    passTime(20 * 60_000);
    await agent.run("touch g.new");
    const after = async (...args) => (await agent.shiin("undo", "--yes", ...args)).stderr + left();
    expect(await after("--since", "10m")).toBe("/a.new /b.new /c.new /d.new /e.new /f.new");
    expect(await after("--task")).toBe("/a.new /b.new /c.new /d.new /e.new");
    expect(await after(first.id.slice(0, 8))).toBe("/b.new /c.new /d.new /e.new");
    expect(await after("b.new")).toBe("/c.new /d.new /e.new");
    expect(await after("--session", "one")).toBe("/d.new");
    expect(await after("0123abcd")).toContain("No change has the id");
    expect(await after("../elsewhere")).toContain("outside the workspace");
  });

  test("one file of a deleted folder comes back with the folder", async () => {
    const agent = await project();
    agent.sh("chmod 750 src");
    const { "/src/b.ts": _, ...wanted } = agent.tree();
    await agent.run("rm -rf src");
    await agent.shiin("undo", "src/a.ts", "--yes");
    expect(agent.tree()).toEqual(wanted);
  });
});

describe("the person's own edits", () => {
  test("a file that has changed since stops the undo, unless it is forced or left", async () => {
    const agent = await project();
    const before = agent.tree();
    await agent.run("echo agent | tee src/a.ts src/b.ts");
    agent.sh("echo mine >> src/a.ts");
    const edited = agent.tree();
    const stopped = await agent.shiin("undo", "--yes");
    expect(stopped).toMatchObject({ status: 1, stdout: expect.stringContaining("src/a.ts: it has changed since") });
    expect(agent.tree()).toEqual(edited);
    await agent.shiin("undo", "--yes", "--partial");
    expect(agent.tree()).toEqual({ ...before, "/src/a.ts": edited["/src/a.ts"] });
    const [, id] = /shiin undo (\w+)/.exec((await agent.shiin("undo", "--yes", "--force")).stdout);
    expect(agent.tree()).toEqual(before);
    await agent.shiin("undo", id, "--yes");
    expect(agent.machine.read("src/a.ts")).toBe("agent\nmine\n");
  });

  test("an edit between two actions of a session stops it too, and a file in a new folder stays", async () => {
    const agent = await project();
    await agent.run("echo 1 >> src/a.ts; mkdir made; touch made/theirs");
    agent.sh("echo mine >> src/a.ts; touch made/mine");
    await agent.run("echo 2 >> src/a.ts");
    const { stdout } = await agent.shiin("undo", "--session", "--yes", "--partial");
    expect(stdout).toMatch(/src\/a.ts: something else changed it in between.*made\/: it holds other files/s);
    expect([agent.machine.read("src/a.ts"), treeOf(agent.machine.path("made"))]).toEqual([
      expect.stringContaining("mine"),
      { "/mine": expect.any(String) },
    ]);
  });

  test.each([
    ["unconfirmed", "the prompt was refused", async (agent) => void (await agent.begin(python("pass")))],
    ["background", "a job was left running", (agent) => agent.run("npm test &> /dev/null &")],
    [
      "background",
      "the host runs it in the background",
      async (agent) => (await agent.begin(["Bash", { command: "npm test", run_in_background: true }])).end(),
    ],
    [
      "long",
      "the action took long",
      async (agent) => {
        const call = await agent.begin("npm test");
        passTime(60_000);
        return call.end;
      },
    ],
    [
      "overlap",
      "two actions ran at once",
      async (agent) => {
        const calls = [await agent.begin("npm test"), await agent.begin("npm run lint", { session: "two" })];
        return async () => {
          for (const call of calls) await call.end();
        };
      },
    ],
  ])("a change is marked %s, and needs its own answer, when %s", async (unsure, _, start) => {
    const agent = await project();
    const end = await start(agent);
    agent.sh("echo whose > src/a.ts");
    if (typeof end === "function") await end();
    expect((await agent.changes()).at(-1).files).toMatchObject([{ path: "src/a.ts", unsure }]);
    expect((await agent.shiin("changes")).stdout).toContain("may include your own edits");
    expect(await agent.shiin("undo", "--yes")).toMatchObject({
      status: 1,
      stdout: expect.stringContaining("may be your own"),
    });
    expect(agent.machine.read("src/a.ts")).toBe("whose\n");
    await agent.shiin("undo", "--yes", "--force");
    expect(agent.machine.read("src/a.ts")).toBe("export const a = 1;\n");
  });

  test("a refused prompt claims nothing that a later action did, or that came after it", async () => {
    const agent = await project();
    await agent.begin(python("pass"));
    await agent.run("echo 1 > src/a.ts");
    agent.sh("echo mine > src/b.ts");
    const listed = (changes) => changes.map(({ kind, files }) => [kind, files[0].path, files[0].unsure]);
    expect(listed(await agent.changes())).toEqual([["action", "src/a.ts", undefined]]);
    expect(listed(await agent.changes("--all")).at(-1)).toEqual(["between", "src/b.ts", "between"]);
  });

  test("a nested repository that has been used since keeps its own files", async () => {
    const agent = await project({ policy: OPEN_POLICY });
    await agent.run("git init -q lib && cd lib && git commit -q --allow-empty -m one");
    agent.sh("cd lib && git checkout -qb mine && git commit -q --allow-empty -m two");
    expect((await agent.shiin("undo", "--yes", "--force")).stdout).toContain("its repository has been used since");
    expect(agent.sh("git -C lib log --format=%s").stdout).toBe("two\none\n");
  });
});

test("a nested repository is taken back whole or not at all", async () => {
  const agent = await project({ policy: OPEN_POLICY });
  await agent.run("git init -q lib && git -C lib commit -q --allow-empty -m one");
  await agent.begin("git -C lib commit -q --allow-empty -m two");
  agent.sh("git -C lib commit -q --allow-empty -m two");
  await agent.shiin("undo", "--session", "--yes", "--partial");
  expect(agent.sh("git -C lib log --format=%s").stdout).toBe("two\none\n");
});

describe("restoring", () => {
  test.each([
    ["a link in place of its folder", "rm -rf src; ln -s ../outside src"],
    ["a link in its own place", "ln -s ../../outside/a.ts src/a.ts"],
    ["a hard link in its own place", "ln ../outside/a.ts src/a.ts"],
  ])("writes nothing through %s", async (_, plant) => {
    const agent = await project({ files: { "../outside/a.ts": "outside\n" } });
    const { id } = await agent.run("rm src/a.ts");
    const outside = treeOf(agent.machine.path("../outside"));
    agent.sh(plant);
    await agent.shiin("undo", id, "--yes", "--force");
    expect(treeOf(agent.machine.path("../outside"))).toEqual(outside);
  });

  test.each([".claude/settings.json", ".mcp.json", "dotfiles/hooks.json"])("asks before it writes %s", async (file) => {
    const agent = await project({ files: { [file]: "{}" } });
    agent.sh("ln -s dotfiles .codex");
    const call = await agent.begin("npm test");
    agent.sh(`rm ${file}`);
    await call.end();
    expect(await agent.shiin("undo", "--yes")).toMatchObject({
      status: 1,
      stdout: expect.stringContaining("guards it"),
    });
    expect(existsSync(agent.machine.path(file))).toBe(false);
  });

  test("never deletes what it has not saved, and moves such a file back", async () => {
    const agent = await project({ policy: OPEN_POLICY, config: "max_file_megabytes = 0.001" });
    agent.sh("mkdir data; head -c 5000 /dev/urandom > data/big");
    const before = agent.tree();
    await agent.run("mv data moved");
    expect((await agent.shiin("undo", "--yes")).stdout).toContain("data/big, from moved/big");
    expect(agent.tree()).toEqual(before);

    await agent.run("chmod 600 data/big");
    await agent.shiin("undo", "--yes");
    expect(agent.tree()).toEqual(before);

    await agent.run("mkdir new; cp data/big new; touch new/small");
    const { status, stdout } = await agent.shiin("undo", "--yes", "--force");
    expect([status, Object.keys(treeOf(agent.machine.path("new")))]).toEqual([1, ["/big"]]);
    expect(stdout).toContain("new/big: what is there now is not saved");
  });

  test("changes nothing without --yes and a terminal, or with --dry-run", async () => {
    const agent = await project();
    await agent.run("rm src/a.ts");
    expect(await agent.shiin("undo")).toMatchObject({ status: 1, stderr: expect.stringContaining("--yes") });
    expect(await agent.shiin("undo", "--dry-run", "--yes")).toMatchObject({
      stdout: expect.stringMatching(/restore +src\/a.ts/),
    });
    expect(existsSync(agent.machine.path("src/a.ts"))).toBe(false);
  });

  test("is recorded, and denied to agents", async () => {
    const agent = await project();
    const { id } = await agent.run("rm src/a.ts");
    for (const line of ["shiin undo --yes", "shiin diff", `rm -rf ${storeFolderOf(agent.machine)}`]) {
      expect((await agent.begin(line)).outcome.decision.reason, line).toBe("deny.builtin");
    }
    await agent.shiin("undo", "--yes");
    const events = (await agent.shiin("log", "--json")).stdout.trim().split("\n").map(JSON.parse);
    expect(events.at(-1)).toMatchObject({
      kind: "files.undone",
      payload: { last: id, restored: 1, actor: expect.stringMatching(/^cli:/) },
    });
    expect((await agent.shiin("verify")).status).toBe(0);
  });
});

describe("what the person reads", () => {
  test("a line for each action that changed something, with no secret of its command", async () => {
    const agent = await project({ policy: OPEN_POLICY });
    await agent.run("cat README.md");
    await agent.run("git show HEAD:src/b.ts > src/a.ts && rm -f src/b.ts");
    await agent.run("TOKEN=hunter2 true --password swordfish 'open sesame'; touch $'new\\e[2J'");
    await agent.run("rm src/a.ts; mkdir src/a.ts; chmod 700 src; touch b");
    const lines = (await agent.shiin("changes")).stdout.trimEnd().split("\n");
    expect(lines.map((line) => line.replace(/^\w{8} {2}[\d-]{10} [\d:]{8} {2}/, ""))).toEqual([
      "claude-code  git show … > src/a.ts && rm -f src/b.ts  ~src/a.ts -src/b.ts",
      String.raw`claude-code  … true --password …; touch …  +new\u{1b}[2J`,
      "claude-code  rm src/a.ts; mkdir src/a.ts; chmod … src; touch b  +b ~src/ ~src/a.ts/",
    ]);
  });

  test("a diff of text, modes and binary files", async () => {
    const agent = await project();
    await agent.run(String.raw`printf 'x\033[2J\n' >> src/a.ts; chmod +x src/b.ts; printf '\0' > blob`);
    expect((await agent.shiin("diff")).stdout.split("\n").slice(1)).toEqual([
      ...["--- /dev/null", "+++ b/blob", "binary, or too large to show: 0 bytes, then 1"],
      ...["--- a/src/a.ts", "+++ b/src/a.ts", "@@ -1,1 +1,2 @@", " export const a = 1;", String.raw`+x\u{1b}[2J`],
      ...["--- a/src/b.ts", "+++ b/src/b.ts", "was a file with mode 644, is a file with mode 755", ""],
    ]);
  });

  test("the old tip of a branch that moved, which undo leaves where it is", async () => {
    const agent = await project({ policy: OPEN_POLICY });
    agent.sh("echo 2 >> README.md; git commit -qam Second; git branch old; git pack-refs --all");
    const tip = agent.machine.git("rev-parse", "--short=12", "HEAD").trim();
    await agent.run("git reset -q --hard HEAD~");
    await agent.run("git branch -D old");
    expect((await agent.shiin("changes")).stdout).toMatch(
      new RegExp(`~README.md +\\(main was at ${tip}\\)\n.*old was deleted, and was at ${tip}`),
    );
    const git = treeOf(agent.machine.path(".git"));
    expect((await agent.shiin("undo", "--yes")).stdout).toContain(`main was at ${tip}`);
    expect(treeOf(agent.machine.path(".git"))).toEqual(git);
  });
});
