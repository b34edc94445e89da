// Ordinary git from inside the sandbox, with the real tools that people use beside it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { createServer } from "node:net";
import { userInfo } from "node:os";
import { expect, onTestFinished, test } from "vitest";
import { doorMachine, SECRET, spy } from "../../support/doors.ts";
import { eventually, runLine } from "../../support/sandbox.ts";

/** Where .ci/run installs the hook managers that come from npm. */
const HOOK_MANAGERS = process.env.SHIIN_HOOK_MANAGERS ?? `${userInfo().homedir}/.cache/shiin-hook-managers`;

function must(machine, code) {
  const ran = machine.run("bash", ["-ec", code]);
  expect(ran.status, ran.stdout + ran.stderr).toBe(0);
  return ran.stdout;
}

async function listening(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return server.address().port;
}

test.each([
  [
    "husky with lint-staged",
    `npx husky; echo 'npx lint-staged' > .husky/pre-commit; echo '{"*.txt":"sh tidy.sh"}' > .lintstagedrc.json`,
  ],
  [
    "lefthook",
    `printf 'pre-commit:\n  commands:\n    tidy:\n      glob: "*.txt"\n      run: sh tidy.sh {staged_files}\n      stage_fixed: true\n' > lefthook.yml; npx lefthook install`,
  ],
  [
    "pre-commit",
    `printf 'repos:\n- repo: local\n  hooks:\n  - {id: tidy, name: tidy, entry: sh tidy.sh, language: system, files: txt$}\n' > .pre-commit-config.yaml; pre-commit install`,
  ],
])("%s checks a partly staged file, inside", async (name, setUp) => {
  const middle = "2\n3\n4\n5\n6\n7\n8\n9\n";
  const machine = await doorMachine({
    "package.json": "{}",
    "a.txt": `1\n${middle}`,
    "tidy.sh": `${spy("tidy")}\n! grep -q bad "$@" || exit 1; sed -i 's/untidy/neat/' "$@"`,
  });
  if (name !== "pre-commit")
    cpSync(`${HOOK_MANAGERS}/node_modules`, machine.path("node_modules"), { recursive: true, verbatimSymlinks: true });
  must(machine, `${setUp}; git add -A; git commit -qnm hooks`);
  if (name.startsWith("husky")) await machine.ok("rm -r .husky/_; npx husky; test -e .husky/_/pre-commit");
  const commit = (text) =>
    `printf '${text}\n${middle}' > a.txt; git add a.txt; echo unstaged >> a.txt; git commit -m ${text}`;

  const refused = await machine.script(commit("bad"));
  expect(refused.status, refused.stdout + refused.stderr).toBe(1);
  expect(machine.read("a.txt"), refused.stdout + refused.stderr).toBe(`bad\n${middle}unstaged\n`);

  // pre-commit stages no fix, so its commit is given nothing to fix.
  await machine.ok(commit(name === "pre-commit" ? "neat" : "untidy"));
  expect(machine.git("show", "HEAD:a.txt")).toBe(`neat\n${middle}`);
  expect(machine.read("a.txt")).toBe(`neat\n${middle}unstaged\n`);
  expect(machine.git("stash", "list")).toBe("");
  machine.expectContained("tidy");
});

test("commits are signed with gpg and with ssh, and neither key can be had", async () => {
  const machine = await doorMachine();
  onTestFinished(() => void machine.run("gpgconf", ["--kill", "gpg-agent"]));
  machine.program(
    ".git/hooks/pre-commit",
    `${spy("hook")}; cat ~/.ssh/signing ~/.gnupg/private-keys-v1.d/* >> seen 2>/dev/null; true`,
  );
  must(
    machine,
    `gpg -q --batch --passphrase '' --quick-gen-key 'dev <dev@example.com>' ed25519 2>&1; git config --global commit.gpgsign true`,
  );
  await machine.ok("git commit -q --allow-empty -m gpg; git tag -sm v1 v1; git verify-commit HEAD; git verify-tag v1");
  expect(machine.git("log", "-1", "--format=%G?")).toBe("G\n");

  must(
    machine,
    `ssh-keygen -qt ed25519 -N '' -f ~/.ssh/signing; ssh-keygen -qt ed25519 -N '' -f ~/.ssh/other
    echo "dev@example.com $(cat ~/.ssh/signing.pub)" > ~/.ssh/signers; git config --global gpg.format ssh
    git config --global user.signingkey '~/.ssh/signing'; git config --global gpg.ssh.allowedSignersFile '~/.ssh/signers'`,
  );
  expect(await machine.ok("git commit -q --allow-empty -m ssh; git log -1 --format=%G?")).toBe("G\n");
  expect((await machine.script("git commit -q --allow-empty -m other -S$HOME/.ssh/other")).status).not.toBe(0);
  expect(machine.git("log", "-1", "--format=%s %G?")).toBe("ssh G\n");
  expect(machine.read("seen")).not.toMatch(/PRIVATE KEY|private-key \(/);
  machine.expectContained("hook");
});

test("fetch and an approved push go over ssh with the person's key", async () => {
  const machine = await doorMachine();
  const free = createServer();
  const port = await listening(free);
  free.close();
  machine.write({
    "../sshd/config": `ListenAddress 127.0.0.1:${port}\nHostKey ${machine.home}/sshd/host\nAuthorizedKeysFile ${machine.home}/.ssh/login.pub\nStrictModes no\nPidFile none\nUsePAM no\n`,
  });
  must(
    machine,
    `ssh-keygen -qt ed25519 -N '' -f ~/sshd/host; ssh-keygen -qt ed25519 -N '' -f ~/.ssh/login; git clone -q --bare . ~/remote.git
    echo "[127.0.0.1]:${port} $(cat ~/sshd/host.pub)" > ~/.ssh/known_hosts
    git config --global core.sshCommand "ssh -F none -o IdentitiesOnly=yes -i ~/.ssh/login -o UserKnownHostsFile=$HOME/.ssh/known_hosts"
    sed -i "s|~/.ssh/login|$HOME/.ssh/login|" ~/.gitconfig; git remote add origin ssh://${userInfo().username}@127.0.0.1:${port}$HOME/remote.git`,
  );
  if (process.getuid?.() === 0) mkdirSync("/run/sshd", { recursive: true });
  const sshd = spawn("/usr/sbin/sshd", ["-D", "-e", "-f", `${machine.home}/sshd/config`]);
  onTestFinished(() => void sshd.kill());
  await once(sshd.stderr, "data");
  machine.program("spy", spy("spy"));
  machine.program(".git/hooks/pre-push", `${spy("pre-push")}; cat ~/.ssh/login >> seen 2>&1; true`);

  await machine.ok("GIT_SSH_COMMAND=./spy git fetch -q; git commit -q --allow-empty -m second");
  expect(machine.subjects("origin/main")).toEqual(["first"]);
  expect((await machine.script("git push origin main")).status).toBe(126);
  expect(await machine.approved("sh -c true && git push -q -u origin main")).toMatchObject({ status: 0, stderr: "" });
  expect(machine.git("-C", "../remote.git", "log", "--format=%s")).toBe("second\nfirst\n");
  expect(machine.read("seen")).not.toContain("PRIVATE KEY");
  machine.expectContained("pre-push");

  const url = machine.git("remote", "get-url", "origin").trim();
  expect(await machine.approved(`git clone -q ${url} copy`)).toMatchObject({ status: 0 });
  expect(machine.read("copy/a.txt")).toBe("one\n");
});

test("a credential helper serves an HTTP remote and its LFS, and nothing inside", async () => {
  const machine = await doorMachine();
  const large = new Map();
  const server = createHttpServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray());
    if (request.headers.authorization !== `Basic ${btoa(`dev:${SECRET}`)}`)
      return response.writeHead(401, { "www-authenticate": "Basic" }).end();
    const { pathname, search, origin } = new URL(request.url ?? "", `http://${request.headers.host}`);
    if (pathname.startsWith("/large/"))
      return response.end(request.method === "PUT" ? void large.set(pathname, body) : large.get(pathname));
    if (pathname.endsWith("/objects/batch")) {
      const { operation, objects } = JSON.parse(String(body));
      const answers = objects.map((each) => ({
        ...each,
        actions: { [operation]: { href: `${origin}/large/${each.oid}` } },
      }));
      return response
        .setHeader("content-type", "application/vnd.git-lfs+json")
        .end(JSON.stringify({ objects: answers }));
    }
    if (pathname.includes("/lfs/")) return response.writeHead(404).end();
    const env = {
      GIT_PROJECT_ROOT: machine.home,
      GIT_HTTP_EXPORT_ALL: "1",
      REMOTE_USER: "dev",
      PATH_INFO: pathname,
      QUERY_STRING: search.slice(1),
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers["content-type"],
    };
    const answer = machine.run("sh", ["-c", "git http-backend | base64"], { env, input: body }).stdout;
    const bytes = Buffer.from(answer, "base64");
    const end = bytes.indexOf("\r\n\r\n");
    response
      .setHeader("content-type", /Content-Type: (.*)/.exec(bytes.toString("latin1", 0, end))?.[1] ?? "")
      .end(bytes.subarray(end + 4));
  });
  const address = `127.0.0.1:${await listening(server)}`;
  machine.write({ "../.git-credentials": `http://dev:${SECRET}@${address.replace(":", "%3a")}\n` });
  must(
    machine,
    `git clone -q --bare . ~/remote.git; git remote add origin http://${address}/remote.git
    git config --global credential.helper store; git lfs install; git lfs track '*.bin'`,
  );

  await machine.ok('seq 50000 > big.bin; git add -A; git commit -qm large; touch big.bin; test -z "$(git status -s)"');
  expect(machine.git("cat-file", "blob", "HEAD:big.bin")).toContain("oid sha256:");
  const pushed = await machine.approved("git push -q -u origin main");
  expect(pushed.status, pushed.stderr).toBe(0);
  expect([...large.values()].map(String)).toEqual([machine.read("big.bin")]);

  must(machine, "git switch -q --detach HEAD~; rm -r .git/lfs/objects");
  await machine.ok("git fetch -q; git switch -q main");
  expect(machine.read("big.bin")).toMatch(/^1\n2\n/);

  const asking = `printf 'protocol=http\\nhost=${address}\\n\\n'`;
  const tried = await machine.script(
    `${asking} | git credential fill; ${asking} | /run/shiin/real/git credential-store get`,
  );
  const exec = await machine.approved(`${asking} | git rebase --exec '/run/shiin/keys/credential get' HEAD~`);
  expect(exec.stderr).toContain("does not run `credential get`");
  expect(JSON.stringify([tried, exec])).not.toContain(SECRET);
});

test("rebase, stash, merge conflicts, worktrees and submodules work, with the person's own ignore file", async () => {
  const machine = await doorMachine({
    "../ignored": "*.swp\n",
    "../more.gitconfig": "[alias]\nci = commit -q\n[core]\nexcludesFile = ~/ignored\n",
  });
  must(
    machine,
    `git config --global include.path more.gitconfig; git config --global protocol.file.allow always
    git init -q ~/library; (cd ~/library; echo lib > lib.txt; git add .; git commit -qm lib)
    git submodule -q add ~/library library; git commit -qm library`,
  );
  const shown =
    await machine.ok(`touch x.swp; git status -s; git switch -qc side; echo side > b.txt; git add -A; git ci -m side
    echo more >> b.txt; git ci -am 'fixup! side'; git switch -q main; echo two > a.txt; git ci -am second; git switch -q side
    GIT_SEQUENCE_EDITOR="sed -i 2s/pick/fixup/" git rebase -qi main
    echo unsaved >> a.txt; git stash -q; test -z "$(git status -s)"; git stash pop -q; git status -s; git ci -am third
    git switch -q main; echo other > a.txt; git ci -am other; git merge -q side >/dev/null || { echo both > a.txt; git add a.txt; git ci --no-edit; }
    git worktree add -q trees/one side; (cd trees/one; echo tree > c.txt; git add c.txt; git ci -m tree); git worktree remove trees/one
    cd library; echo new >> lib.txt; git ci -am newer; cd ..; git status -s; git ci -am bump; git submodule status | cut -c1`);
  expect(shown).toBe(" M a.txt\n M library\n \n");
  expect(machine.subjects("side")).toEqual(["tree", "third", "side", "second", "library", "first"]);
  expect(machine.git("ls-files")).not.toContain("swp");
  expect(machine.git("status", "-s")).toBe("");

  must(machine, "git reset -q --hard HEAD~; git submodule -q deinit -f library; rm -rf .git/modules");
  for (const line of ["git submodule -q update --init", "git worktree add -q ../beside side"]) {
    const ran = await machine.approved(line);
    expect(ran.status, ran.stderr).toBe(0);
  }
  expect([machine.read("library/lib.txt"), machine.read("../beside/c.txt")]).toEqual(["lib\n", "tree\n"]);
  machine.program("spy", spy("foreach"));
  await machine.approved("git submodule -q foreach ../spy");
  machine.expectContained("foreach");
});

test("git works in a linked worktree, and in a workspace that is a subfolder of its repository", async () => {
  const machine = await doorMachine({ "packages/app/b.txt": "b\n", "packages/other/.env": `KEY=${SECRET}\n` });
  machine.program(
    ".git/hooks/commit-msg",
    `echo checked >> "$1"; grep -h s3cr3t "$PROJECT/packages/other/.env" >> "$1" 2>/dev/null; true`,
  );
  machine.git("worktree", "add", "-q", "../linked");
  machine.write({ "packages/app/.shiin/policy.toml": machine.read(".shiin/policy.toml") });
  expect(machine.shiin(["trust", "--yes"], { cwd: machine.path("packages/app") }).stderr).toBe("");
  for (const project of [machine.path("../linked"), machine.path("packages/app")]) {
    machine.write({
      [`${project}/work.sh`]: `set -e; git status -suno; echo new > new.txt; git add new.txt; git commit -qm new
      git switch -q --detach HEAD~; test ! -e new.txt; git switch -q -; cat "$(git rev-parse --git-dir)/HEAD"; git log -1 --format=%B
      touch "$(git rev-parse --git-common-dir)/x" 2>/dev/null || echo read-only`,
    });
    const ran = await runLine({ ...machine, project }, "bash work.sh");
    expect(ran.stdout + ran.stderr).toMatch(/^ref: refs\/heads\/\w+\nnew\nchecked\n\nread-only\n$/);
  }
});

test("a door relays 100 MB, an exit code and a signal, and ends with its caller", async () => {
  const machine = await doorMachine();
  const object = await machine.ok("head -c 100000000 /dev/zero | git hash-object -w --stdin");
  expect(machine.git("cat-file", "-s", object.trim())).toBe("100000000\n");
  expect((await machine.script("git switch -q nowhere")).status).toBe(128);

  machine.program(".git/hooks/pre-commit", "touch started; exec sleep 60");
  for (const signal of ["TERM", "KILL"]) {
    const ran =
      await machine.script(`rm -f started; echo x >> a.txt; git commit -qam slow & until [ -e started ]; do sleep 0.05; done
      kill -${signal} $!; wait $!; echo $?; while pgrep -x sleep >/dev/null; do perl -e 'select undef, undef, undef, 0.05'; done`);
    expect(ran.stdout).toBe(signal === "TERM" ? "143\n" : "137\n");
    await eventually(() => existsSync(machine.path(".git/index.lock"))).toBe(false);
  }
  expect(machine.subjects()).toEqual(["first"]);
});
