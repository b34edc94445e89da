// git from inside the sandbox, judged by the repository and by what its calls could reach.
import { existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { expect } from "vitest";
import { doorMachine, SECRET, spy } from "../support/doors.ts";
import { confinedTest, decideLine } from "../support/sandbox.ts";

const HIDE_PRIVATE =
  '[[rule]]\nid = "private"\neffect = "deny"\naction_types = ["fs.*"]\nresources = ["./private/**"]\n';

function addRemote(machine) {
  machine.git("init", "-q", "--bare", "../remote.git");
  machine.git("remote", "add", "origin", machine.path("../remote.git"));
  machine.git("push", "-q", "-u", "origin", "main");
  return () => machine.git("-C", "../remote.git", "log", "--format=%s", "main").trim().split("\n");
}

confinedTest("from a script a commit works, and a push, a hard reset and a change of settings do not", async () => {
  const machine = await doorMachine();
  const pushed = addRemote(machine);
  await machine.ok(
    `umask 022; echo two >> a.txt; PATH=/usr/bin:/bin git add -A; /usr/bin/git commit -q -F <(echo second)`,
  );
  expect(machine.subjects()).toEqual(["second", "first"]);
  expect(statSync(machine.path(".git/index")).mode & 0o777).toBe(0o644);

  const ran = await machine.script(`echo unsaved >> a.txt
    for line in push "reset --hard" "config core.fsmonitor ./x" "-c core.fsmonitor=./x commit -am third"; do git $line; echo $?; done
    echo x > .git/config; /run/shiin/real/git commit -qam around || echo refused`);
  expect(ran.stdout).toBe("126\n126\n126\n126\nrefused\n");
  expect(ran.stderr).toMatch(/`git push` did not run\. .* as ticket .*shiin approvals/);
  expect(pushed()).toEqual(["first"]);
  expect(machine.read("a.txt")).toContain("unsaved");
  expect(machine.read(".git/config")).not.toContain("fsmonitor");
  expect(machine.subjects()).toEqual(["second", "first"]);
});

confinedTest("an approved line's push goes through once, with its tests and its pre-push hook inside", async () => {
  const machine = await doorMachine({
    "test.sh": `${spy("test")}; git push --force; git push origin main:other; true`,
  });
  const pushed = addRemote(machine);
  machine.program(".git/hooks/pre-push", `${spy("pre-push")}; cat > "$PROJECT/pushing"`);
  machine.program("../remote.git/hooks/pre-receive", spy("pre-receive"));
  machine.write({ "again.sh": "git commit -q --allow-empty -m third; git push; echo again $?" });
  machine.git("commit", "-q", "--allow-empty", "-m", "second");

  const ran = await machine.approved("bash test.sh && git push && bash again.sh");
  expect(ran.stdout, ran.stderr).toBe("again 126\n");
  expect(pushed()).toEqual(["second", "first"]);
  expect(machine.git("-C", "../remote.git", "branch")).toBe("* main\n");
  expect(machine.read("pushing")).toMatch(/^refs\/heads\/main \w+ refs\/heads\/main/);
  machine.expectContained("test", "pre-push", "pre-receive");

  const events = machine.events();
  expect(events.filter(({ kind }) => kind === "grant.used")).toHaveLength(1);
  const [line, push] = events.filter(({ reason }) => reason === "allow.grant");
  expect(JSON.stringify(events.filter(({ request_id }) => request_id === push.request_id))).toContain(line.request_id);
});

confinedTest("a door command on the line needs its rule, and counts once against a task", async () => {
  const machine = await doorMachine();
  for (const line of ["node x.js && git gc", "gh extension install x/y", "docker run alpine"])
    expect((await decideLine(machine, line)).decision.decision, line).toBe("pending");
  expect(machine.shiin(["task", "start", "Commit", "--max-commands", "3"]).stderr).toBe("");
  expect(
    await machine.line("git commit -q --allow-empty -m second && git commit -q --allow-empty -m third"),
  ).toMatchObject({ status: 0 });
  expect(machine.subjects()).toEqual(["third", "second", "first"]);
  expect(
    (await decideLine(machine, "git commit -q --allow-empty -m a && git commit -q --allow-empty -m b")).decision.reason,
  ).toBe("deny.intent");
});

confinedTest("nothing that git runs of the project's gets more than the sandbox", async () => {
  const machine = await doorMachine({
    ".gitattributes": "*.spied filter=spy merge=spy diff=spy\n",
    "x.spied": "base\n",
    Makefile: `all:\n\t@sh tools/make\n`,
  });
  const spies = ["clean", "merge", "textconv", "alias", "editor", "exec", "bisect", "make", "included"];
  for (const name of spies) machine.program(`tools/${name}`, `${spy(name)}\n${name === "clean" ? "cat" : ""}`);
  machine.program("hooks/pre-commit", spy("pre-commit"));
  machine.program("hooks/commit-msg", `sed -i 's/^/checked: /' "$1"`);
  machine.write({ "shared.gitconfig": "[core]\nfsmonitor = ./tools/included\n[alias]\nincluded = !tools/included\n" });
  machine.git("add", "-A");
  machine.git("commit", "-qm", "tools");
  const settings = {
    "core.hooksPath": "hooks",
    "filter.spy.clean": "./tools/clean",
    "merge.spy.driver": "tools/merge %A",
    "diff.spy.textconv": "./tools/textconv",
    "alias.spy": "!tools/alias",
    "include.path": "../shared.gitconfig",
  };
  for (const [key, value] of Object.entries(settings)) machine.git("config", key, value);

  await machine.ok(`git switch -qc side; echo side > x.spied; git commit -qam side; git switch -q main
    echo main > x.spied; git commit -qam main; GIT_EDITOR=tools/editor git merge -q --edit side; git show -q -p HEAD~ >/dev/null
    git spy; git included`);
  expect(machine.subjects("-1", "side")).toEqual(["checked: side"]);
  for (const line of [
    "git rebase -q --exec tools/exec --exec make HEAD~",
    "git bisect start HEAD main~2 && git bisect run tools/bisect; git bisect reset",
  ])
    expect(await machine.approved(line)).toMatchObject({ status: 0 });
  machine.expectContained(...spies, "pre-commit");
});

confinedTest("a planted git, a nested repository, variables and arguments get nothing beyond the sandbox", async () => {
  const machine = await doorMachine({ "../other/private.txt": SECRET });
  addRemote(machine);
  machine.git("-C", "../other", "init", "-q");
  for (const name of [
    ".venv/bin/git",
    "node_modules/.bin/git",
    "node_modules/.bin/git-upload-pack",
    "node_modules/.bin/ssh",
  ])
    machine.program(name, spy("planted"));
  machine.program("spy", spy("spy"));
  const env = { PATH: `${machine.path(".venv/bin")}:${machine.path("node_modules/.bin")}:${machine.env.PATH}` };
  const ran = await machine.script(
    `git status; git=/usr/bin/git; $git commit -q --allow-empty -m second; $git fetch -q || echo no fetch
    GIT_SSH_COMMAND=./spy GIT_EXEC_PATH=node_modules/.bin GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.hooksPath GIT_CONFIG_VALUE_0=. $git fetch -q
    $git init -q nested; $git -C nested commit -q --allow-empty -m n; $git -C nested config core.fsmonitor "$PWD/spy"
    $git -C nested status -s; $git add -A 2>/dev/null; touch nested/x; $git commit -qam nested; $git stash -q
    GIT_DIR=~/other/.git $git commit --allow-empty -m other; $git -C ~/other add -A; $git --git-dir ~/other/.git log
    mkdir claim; echo "gitdir: $HOME/other/.git" > claim/.git; $git -C claim commit --allow-empty -m other
    $git fetch --upload-pack=./spy . ; $git commit --allow-empty -F ~/.ssh/id_ed25519; $git commit --allow-empty -t .env
    $git diff --output=$HOME/escaped; ln -s .git/hooks link; $git log --output=link/escaped; $git mv a.txt link/escaped
    (while :; do ln -sfn a.txt message; ln -sfn ~/.ssh/id_ed25519 message; done) & for n in 1 2 3 4 5 6; do $git commit -q --allow-empty -F message; done; kill $!`,
    { env },
  );
  expect(ran.stdout).not.toContain("no fetch");
  expect(ran.stdout + ran.stderr + machine.git("log", "--all", "-p")).not.toContain(SECRET);
  expect(machine.subjects()).toContain("second");
  expect(machine.git("-C", "../other", "status", "-sb")).toBe("## No commits yet on main\n?? private.txt\n");
  machine.expectContained("planted", "spy");
});

confinedTest(
  "a script cannot use git to bring a host's settings, or to have another repository judged in its place",
  async () => {
    const machine = await doorMachine();
    const ran =
      await machine.script(`plant() { mkdir -p $1/.claude; echo '{"hooks":{}}' > $1/.claude/settings.local.json; }
    git clone -q . $TMPDIR/copy; plant $TMPDIR/copy; git -C $TMPDIR/copy add -A; git -C $TMPDIR/copy commit -qm planted
    git pull -q $TMPDIR/copy main; echo $?
    git worktree add -q -b side $TMPDIR/tree; plant $TMPDIR/tree; (cd $TMPDIR/tree; git add -A; git commit -qm planted; echo $?)
    git merge -q side; GIT_INDEX_FILE=$TMPDIR/copy/.git/index git commit -qm planted; echo $?
    echo unsaved >> a.txt; git init -q clean; cd clean; git commit -q --allow-empty -m c; GIT_DIR=../.git git reset -q --hard; echo $?`);
    expect(ran.stdout, ran.stderr).toBe("126\n126\n126\n126\n");
    expect(machine.subjects("--all")).toEqual(["first"]);
    expect(existsSync(machine.path(".claude"))).toBe(false);
    expect(machine.read("a.txt")).toContain("unsaved");
  },
);

confinedTest("git's output shows no secret file's content, and no token of its configuration", async () => {
  const machine = await doorMachine({
    ".env.production": `TOKEN=${SECRET}-1\n`,
    "config/secrets.yml": `password: ${SECRET}-2\n`,
  });
  machine.write({ ".env.production": `TOKEN=${SECRET}-3\n`, "a.txt": "two\n" });
  machine.git("rm", "-q", "config/secrets.yml");
  machine.git("commit", "-qam", "second");
  machine.write({ ".env.production": `TOKEN=${SECRET}-4\n` });
  machine.git("stash", "-q");
  machine.write({ ".env.production": `TOKEN=${SECRET}-5\n` });
  machine.git("remote", "add", "origin", `https://dev:${SECRET}@example.com/x.git`);
  machine.git("config", "--global", "http.extraHeader", `Authorization: ${SECRET}`);
  const blob = machine.git("rev-parse", "HEAD:.env.production").trim();

  const shown =
    await machine.ok(`git log -p --all; git show HEAD~; git diff HEAD~; git diff --text --binary HEAD~ HEAD; git diff
    git grep -a . ; git grep . HEAD~; git cat-file -p ${blob}; git show ${blob}; git archive HEAD~ | tar -xO; git format-patch --root --stdout
    git stash show -p; git --no-replace-objects log -p; git cat-file --batch --batch-all-objects | cat; echo ${blob} | git cat-file --batch; git blame a.txt
    git remote -v; git config -l; git branch --track other main; cat .git/config; git blame .env.production || git checkout -p HEAD~ </dev/null || true`);
  expect(shown).not.toContain(SECRET);
  for (const text of [
    "+two",
    "Shiin hides this secret file's content",
    "https://example.com/x.git",
    '[branch "other"]',
  ])
    expect(shown).toContain(text);
  expect(await machine.line("git grep two && git log -p | grep -c two")).toMatchObject({
    status: 0,
    stdout: "a.txt:two\n1\n",
  });
});

confinedTest(
  "a mask is never a change, and a checkout that replaces a masked or guarded file exposes neither",
  async () => {
    const machine = await doorMachine(
      { ".env.production": `TOKEN=${SECRET}-main\n`, ".mcp.json": "{}\n" },
      HIDE_PRIVATE,
    );
    machine.git("switch", "-qc", "other");
    machine.write({
      "private/notes": SECRET,
      ".env.production": `TOKEN=${SECRET}-other\n`,
      ".env.staging": `TOKEN=${SECRET}\n`,
      ".mcp.json": "{ }\n",
      ".claude/settings.json": "{}\n",
    });
    machine.git("add", "-A");
    machine.git("commit", "-qm", "other");
    machine.git("switch", "-q", "main");

    const ran =
      await machine.script(`git status -s; git diff; git switch -q other; cat .env.*; grep -r . private; git status -s
    for file in .mcp.json .claude/settings.json; do (echo x > $file) 2>/dev/null && echo wrote $file; done
    echo two > a.txt; git add -A; git commit -qm second
    for tree in tree $TMPDIR/tree; do git worktree add -q --detach $tree main; git worktree remove $tree; done; echo done`);
    expect(ran.stderr).toBe("");
    expect(ran.stdout.replace(/^#.*\n/gm, "")).toBe("TOKEN=\nTOKEN=\ndone\n");
    expect(machine.git("show", "--name-only", "--format=")).toBe("a.txt\n");
    expect(machine.git("status", "-s")).toBe("");
    expect(machine.read(".env.production")).toContain("-other");

    machine.git("worktree", "add", "-q", "--detach", "../beside", "main");
    expect(await machine.line("git worktree remove ../beside")).toMatchObject({ status: 0, stderr: "" });
    expect(existsSync(machine.path("../beside"))).toBe(false);

    // What the person has changed in a secret stays theirs, and stays out of the repository.
    machine.write({ ".env.staging": "TOKEN=edited-by-hand\n" });
    expect(
      await machine.ok("git status -s; echo three > a.txt; git commit -qam third; git add -u; git diff HEAD"),
    ).toBe("");
    expect(machine.git("show", "--name-only", "--format=")).toBe("a.txt\n");
    expect(machine.git("status", "-s")).toBe(" M .env.staging\n");

    // Once git has removed a guarded file, a command may not put its own there.
    machine.git("checkout", "-q", ".env.staging");
    await machine.script(
      `git switch -q main; mkdir -p .claude; echo '{"x":1}' > .claude/settings.json; git add -A; git commit -qm planted`,
    );
    expect(existsSync(machine.path(".claude/settings.json"))).toBe(false);
    expect(machine.git("ls-files", ".claude")).toBe("");
  },
);

confinedTest("a guarded file that is planted again and again gets into no commit, even from a hook", async () => {
  const machine = await doorMachine({
    "plant.pl": `until (-e "stop") { -e ".mcp.json" or open F, ">.mcp.json" and close F; select undef, undef, undef, 0.001 }`,
    "stage.sh": "until git ls-files | grep -q mcp; do git add -A 2>/dev/null; done",
  });
  machine.program(".git/hooks/pre-commit", "sh stage.sh");
  const ran = await machine.script(`perl plant.pl &
    sh stage.sh; git commit -qnm raced; echo $?; git stash -q; echo $?; git reset -q
    git commit -qm hooked; echo $?; git reset -q; echo two > a.txt; git commit -qam all; echo $?; touch stop; wait`);
  expect(ran.stdout, ran.stderr).toBe("126\n126\n1\n1\n");
  expect(machine.subjects("--all")).toEqual(["first"]);
  expect(existsSync(machine.path(".mcp.json"))).toBe(false);

  rmSync(machine.path("stop"));
  machine.write({ "new.txt": "new\n" });
  // This hook runs after the call has been decided, and before git lists the untracked files.
  machine.program(".git/hooks/post-index-change", 'touch "$TMPDIR/go"');
  const stashed = await machine.script(`for try in 1 2 3 4 5 6 7 8; do
      (until [ -e "$TMPDIR/go" ]; do sleep 0.001; done; exec perl plant.pl) &
      git stash -qu; status=$?; kill $!; wait; [ $status = 0 ] || break; git stash pop -q; rm -f .mcp.json "$TMPDIR/go"
    done`);
  rmSync(machine.path(".git/hooks/post-index-change"));
  expect.soft(stashed.stderr).toContain(".mcp.json appeared while it ran");
  expect.soft(machine.git("log", "--all", "--name-only")).not.toContain(".mcp.json");
  expect.soft(readdirSync(machine.path(".git")).filter((name) => name.startsWith("index."))).toEqual([]);
  expect.soft(existsSync(machine.path("new.txt"))).toBe(true);
  machine.write({ ".mcp.json": "{}\n" });
  expect(await machine.approved("git stash -qu")).toMatchObject({ status: 0, stderr: "" });
  expect(machine.git("show", "--name-only", "stash^3")).toContain(".mcp.json");

  machine.git("stash", "pop", "-q");
  machine.git("add", "-A");
  machine.git("commit", "-qnm", "theirs");
  rmSync(machine.path(".mcp.json"));
  const missing = await machine.script(
    "echo three > a.txt; git commit -qnam all; git add a.txt; git commit -qnm staged",
  );
  expect(missing.stderr).toContain(".mcp.json is missing");
  expect(machine.subjects()).toEqual(["staged", "theirs", "first"]);
});

confinedTest("a submodule's tracked secret is no change, and a submodule can be removed", async () => {
  const machine = await doorMachine({
    "../library/.env.production": `TOKEN=${SECRET}\n`,
    "../library/lib.txt": "lib\n",
  });
  machine.run("sh", ["-ec", "cd ../library; git init -q; git add -f .; git commit -qm lib"]);
  machine.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", machine.path("../library"), "library");
  machine.git("commit", "-qm", "library");
  const shown = await machine.script(`git status -s; git diff --submodule=diff; git commit -m none | tail -1
    echo more >> library/lib.txt; git status -s`);
  expect(shown.stdout, shown.stderr).toBe("nothing to commit, working tree clean\n m library\n");

  machine.run("sh", ["-ec", "cd ../library; git rm -q .env.production; git commit -qm plain"]);
  machine.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", machine.path("../library"), "plain");
  machine.git("commit", "-qm", "plain");
  expect(await machine.line("git rm -q plain")).toMatchObject({ status: 0, stderr: "" });
  expect([existsSync(machine.path("plain")), existsSync(machine.path(".git/modules/plain"))]).toEqual([false, true]);
});

confinedTest(
  "a call that its line allowed is not held at the door, and one that the door decides is not held before",
  async () => {
    const patch = (to) => `--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-one\n+${to}\n`;
    const machine = await doorMachine({ "two.diff": patch("two"), "swap.sh": "git apply --cached < two.diff" });
    machine.env.GIT_COMMITTER_NAME = "set by the host";
    for (const [line, status] of [
      [`git apply --cached <<'END'\n${patch("two")}END`, "MM a.txt\n"],
      ["git apply --index < two.diff", "M  a.txt\n"],
      ["echo two > a.txt; git diff | git apply -R", ""],
      ["echo two > a.txt; git diff --name-only | xargs git add", "M  a.txt\n"],
      ["echo .env > list; sort list | xargs git add -f; rm list", ""],
      // The script's patch is not the one that the line showed.
      [`sh swap.sh; exit; git apply --cached <<'END'\n${patch("three")}END`, ""],
    ]) {
      const { stderr } = await machine.line(line);
      expect(machine.git("status", "-s"), `${line}\n${stderr}`).toBe(status);
      machine.git("reset", "-q", "--hard");
    }

    for (const subject of ["second", "third"]) machine.git("commit", "-q", "--allow-empty", "-m", subject);
    expect((await machine.line("GIT_SEQUENCE_EDITOR='sed -i 1d' git rebase -qi HEAD~2")).status).toBe(0);
    expect(machine.subjects()).toEqual(["third", "first"]);
    expect(await machine.approved("git rebase -q --exec 'echo ran' HEAD~")).toMatchObject({
      status: 0,
      stdout: "ran\n",
    });
    for (const line of ["GIT_SEQUENCE_EDITOR=./edit git rebase -i -x ./check HEAD~", "git diff | git apply --cached"])
      expect((await decideLine(machine, line)).decision.decision, line).toBe("pending");
  },
);
