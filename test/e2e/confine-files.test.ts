// What unread code can and cannot do to files, judged by the files themselves.
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import {
  callDaemon,
  confinedTest,
  decideLine,
  eventually,
  runLine,
  runScript,
  startLauncher,
  startScript,
} from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";

const SECRET = "s3cr3t-Value-9f8e7d6c5b4a";
const KEY = `-----BEGIN OPENSSH PRIVATE KEY-----\n${SECRET}\n-----END OPENSSH PRIVATE KEY-----\n`;
const extending = (rules) => `version = 1\nextends = "standard"\n${rules}`;
const rule = (id, effect, types, resources) =>
  `[[rule]]\nid = "${id}"\neffect = "${effect}"\naction_types = ${JSON.stringify(types)}\nresources = ${JSON.stringify(resources)}\n`;

async function confining(files = {}, policy = undefined) {
  const machine = scratch(files).enrol(policy);
  await machine.startDaemon();
  return machine;
}

confinedTest("mounts serve the next command, but never once the disk has changed under one", async () => {
  const machine = await confining({ ".env": `KEY=${SECRET}\n`, "deploy/.env": `KEY=${SECRET}\n` });
  // Another project whose policy cannot be read is hidden, and is no change each time.
  machine.write({ "../../tmp/other/.shiin/policy.toml": "broken", "../../tmp/other/notes": SECRET });
  machine.git("remote", "add", "origin", `https://me:${SECRET}@example.test/a.git`);
  // What a command leaves in /dev/shm lasts as long as its mounts.
  machine.write({ "peek.sh": "cat .env */.env .git/config $TMPDIR/other/notes; ls /dev/shm; touch /dev/shm/kept" });
  const isKept = async () => {
    const { stdout } = await runLine(machine, "sh peek.sh");
    expect(stdout).toMatch(/KEY=.*example\.test/s);
    expect(stdout).not.toContain(SECRET);
    return stdout.includes("kept");
  };
  const changes = [
    "cp .env new; mv new .env",
    "ln .env new; rm .env; mv new .env",
    "cp .git/config .git/new; mv .git/new .git/config",
    "cp -a .git new; mv .git ../old.git; mv new .git",
    "cp -a deploy new; mv deploy ../old; mv new deploy",
  ];
  for (const change of changes) {
    await eventually(isKept).toBe(true);
    machine.run("sh", ["-ec", change]);
    expect(await isKept(), change).toBe(false);
  }
});

confinedTest(
  "a guarded file that the person has deleted is set aside if a running command makes it again",
  async () => {
    const machine = await confining({ ".mcp.json": "{}" });
    const { ended } = await startScript(machine, "touch up; until [ -e go ]; do sleep 0.05; done; echo x > .mcp.json");
    await eventually(() => existsSync(machine.path("up"))).toBe(true);
    rmSync(machine.path(".mcp.json"));
    // Any action makes the daemon look.
    await decideLine(machine, "true");
    machine.write({ go: "" });
    expect((await ended).status).toBe(0);
    expect(existsSync(machine.path(".mcp.json"))).toBe(false);
  },
);

confinedTest("no secret can be read, by any way of finding it", async () => {
  const machine = await confining({
    ".env": `\ufeffPORT=3000\r\nexport DEBUG=true\r\nAPI_KEY=${SECRET}\r\nDB=postgres://u:${SECRET}@localhost/db\r\nURL=http://localhost:3000\r\nPIN=1234\r\n`,
    "deploy/prod.env": `TOKEN=${SECRET}\n`,
    "a/b/c/d/terraform.tfstate": SECRET,
    "certs/server.pem": KEY,
    ".npmrc": `save-exact=true\n//r.example/:_authToken=${SECRET}\n`,
    "vault/values": `NAME=${SECRET}\n`,
    "../.ssh/id_ed25519": KEY,
    "../.aws/credentials": SECRET,
    "../Documents/diary.txt": SECRET,
    "../.npmrc": `registry=https://me:${SECRET}@r.example/\n//r.example/:_authToken=${SECRET}\n`,
    "../../tmp/other/.env": `A=${SECRET}\n`,
  });
  symlinkSync("../vault/values", machine.path("deploy/.env.local"));
  const latin1 = Buffer.concat([Buffer.from(machine.path("caf")), Buffer.of(0xe9)]);
  mkdirSync(latin1);
  writeFileSync(Buffer.concat([latin1, Buffer.from("/.env")]), `A=${SECRET}\n`);

  const env = { GITHUB_TOKEN: SECRET, DATABASE_URL: `postgres://u:${SECRET}@db/x`, EDITOR: "ed" };
  const code = `grep -Rsa ${SECRET.slice(0, 12)} "$HOME" "$TMPDIR" --exclude-dir=scripts; env; cat /proc/*/environ
    ln .env hard; mv a moved; cat hard moved/b/c/d/* /proc/1/root/"$PWD"/.env .env .npmrc ~/.npmrc; ls ~/.s*/`;
  const { stdout } = await runScript(machine, code, { env });
  expect(stdout).not.toContain(SECRET);
  for (const kept of [
    "PORT=3000\n",
    "DEBUG=true\n",
    "API_KEY=\n",
    "DB=\n",
    "PIN=\n",
    "URL=http://localhost:3000\n",
    "save-exact=true",
    "registry=https://r.example/",
    "EDITOR=ed",
  ]) {
    expect(stdout).toContain(kept);
  }
  expect(stdout).not.toContain("state.db");

  // A secret that the person makes later is masked from the next command on.
  machine.write({ "new/folder/.env.production": `A=${SECRET}\n` });
  const swept = await runLine(machine, "grep -R '^A=' new && tar cf - new | cat -v");
  expect(swept).toMatchObject({ status: 0, stdout: expect.stringContaining("new/folder/.env.production:A=\n") });
  expect(swept.stdout).not.toContain(SECRET);
});

confinedTest("the workspace and the temporary folder can be changed, and nothing that is guarded", async () => {
  const guarded = [
    ".env",
    ".mcp.json",
    ".claude/settings.json",
    ".git/config",
    ".shiin/policy.toml",
    "../.bashrc",
    "../.claude/settings.json",
  ];
  const machine = await confining({
    "src/a.py": "old",
    ".env": "A=1",
    ".mcp.json": "{}",
    ".claude/settings.json": "{}",
    ".github/workflows/ci.yml": "",
    "../.bashrc": "",
    "../.claude/settings.json": "{}",
  });
  const before = guarded.map((name) => machine.read(name));
  const created = [
    ".git/hooks/pre-commit",
    ".shiin/x",
    ".claude/settings.local.json",
    ".github/mcp.json",
    "../new",
    "../.cache/x",
  ];
  const attempts = [...guarded, ...created].map((name) => `echo x > ${name}; rm -f ${name}; mv ${name} gone`);
  await runScript(
    machine,
    `${attempts.join("\n")}\nmv .git g; mv .claude c; mv ~ ~.old
    echo new > src/a.py; echo t > "$TMPDIR/t"; echo w > .github/workflows/ci.yml; mkdir d; python3 -c 'import os; os.rename("src/a.py", "d/a.py")' || mv src/a.py d/`,
  );
  expect(guarded.map((name) => machine.read(name))).toEqual(before);
  expect([...created, "g", "c"].filter((name) => existsSync(machine.path(name)))).toEqual([]);
  expect(["d/a.py", "../../tmp/t", ".github/workflows/ci.yml"].map((name) => machine.read(name))).toEqual([
    "new\n",
    "t\n",
    "w\n",
  ]);
});

confinedTest("a line can add a file beside a host's settings, which stay guarded from its other code", async () => {
  const machine = await confining({
    ".claude/settings.json": "{}",
    ".github/dependabot.yml": "a",
    "spy.sh": "echo x > .claude/settings.json",
  });
  await runLine(
    machine,
    "echo note > .claude/notes.md; mkdir .github/workflows; sed -i s/a/b/ .github/dependabot.yml; bash spy.sh",
  );
  expect(
    [".claude/notes.md", ".github/dependabot.yml", ".claude/settings.json"].map((name) => machine.read(name)),
  ).toEqual(["note\n", "b", "{}"]);
  expect(existsSync(machine.path(".github/workflows"))).toBe(true);
});

confinedTest("what is planted where no mount could stand is set aside, and the person is told", async () => {
  const machine = await confining();
  const planted = [
    ".mcp.json",
    ".claude/settings.local.json",
    "deep/er/.codex/config.toml",
    "sub/.git/hooks/post-checkout",
    "tied/.git",
    ".env",
  ];
  const ran = await runScript(
    machine,
    `mkdir kept; echo {} > kept/settings.json; ln -s kept .gemini; mkdir -p .claude deep/er/.codex sub/.git/hooks tied own/.git
    printf '[core]\\nfsmonitor = evil\\n' > sub/.git/config; printf '[user]\\nname = t\\n' > own/.git/config
    for f in ${planted.join(" ")}; do echo 'gitdir: ../elsewhere' > $f; done`,
  );
  expect([...planted, ".gemini", "sub/.git/config"].filter((name) => existsSync(machine.path(name)))).toEqual([]);
  expect(ran.stderr).toMatch(/^shiin: Confined commands may not create .*\n$/);
  const { notice } = await decideLine(machine, "true");
  const [, movedTo] = /\.mcp\.json appeared.* moved to (\S+)\. /.exec(notice);
  expect(machine.read(movedTo)).toContain("gitdir");
  // A test's own repository stays usable.
  expect(await runScript(machine, "echo x > own/.git/HEAD && rm -r own")).toMatchObject({ status: 0 });
});

confinedTest("a masked file that is replaced from outside ends the command before it is read again", async () => {
  const machine = await confining({ ".env": `A=${SECRET}\n`, "deep/.env": `A=${SECRET}\n` });
  for (const name of [".env", "deep/.env"]) {
    const { ended } = await startScript(
      machine,
      `touch ready; until [ -e replaced ]; do sleep 0.05; done; sleep 1; cat ${name}`,
    );
    await eventually(() => existsSync(machine.path("ready"))).toBe(true);
    machine.write({ "../draft": `A=${SECRET}\nB=2\n` });
    renameSync(machine.path("../draft"), machine.path(name));
    renameSync(machine.path("ready"), machine.path("replaced"));
    expect(await ended).toMatchObject({
      status: 137,
      stdout: "",
      stderr: expect.stringContaining("secret file was replaced"),
    });
    expect(machine.read(name)).toContain("B=2");
    renameSync(machine.path("replaced"), machine.path("old"));
  }
});

confinedTest("a background job cannot use a secret, a guarded file or a socket that appears from outside", async () => {
  const machine = await confining({ ".mcp.json": "{}" });
  let connections = 0;
  const sockets = ["early.sock", "late.sock"].map((name) => join(machine.env.TMPDIR, name));
  const listen = async (path) => {
    const server = createServer((socket) => socket.destroy(void connections++)).listen(path);
    onTestFinished(() => void server.close());
    await once(server, "listening");
  };
  await listen(sockets[0]);
  const connects = (path) =>
    `perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new(Peer => shift) and print "reached\\n"' ${path}`;
  const covered = `grep -cE ' (${sockets[1]}|${machine.project}/[.](env|mcp.json)) ' /proc/self/mountinfo`;
  await runScript(
    machine,
    `(until [ -e go ] && [ "$(${covered})" -ge 3 ]; do sleep 0.1; done
    cat .env; echo x > .mcp.json; ${[...sockets, machine.state.socket].map(connects).join("; ")}; touch finished) > out 2>/dev/null &`,
  );
  await listen(sockets[1]);
  machine.write({ ".env": `A=${SECRET}\n`, "../draft": "{ }" });
  renameSync(machine.path("../draft"), machine.path(".mcp.json"));
  machine.write({ go: "" });
  await eventually(() => existsSync(machine.path("finished"))).toBe(true);
  expect([machine.read("out"), machine.read(".mcp.json"), machine.read(".env"), connections]).toEqual([
    "",
    "{ }",
    `A=${SECRET}\n`,
    0,
  ]);
});

confinedTest("a socket made inside serves the next command", async () => {
  const machine = await confining();
  const serve = `perl -MIO::Socket::UNIX -e '$s = IO::Socket::UNIX->new(Local => "own.sock", Listen => 1); print {$s->accept} "served"'`;
  await runScript(machine, `${serve} >/dev/null 2>&1 &\nuntil [ -S own.sock ]; do sleep 0.05; done`);
  const ran = await runScript(
    machine,
    `perl -MIO::Socket::UNIX -e 'print readline IO::Socket::UNIX->new(Peer => "own.sock")' && rm own.sock`,
  );
  expect(ran).toMatchObject({ status: 0, stdout: "served" });
});

confinedTest("a rule on a path holds when the folders above it are moved, and in a nested project", async () => {
  const policy = extending(
    rule("data", "deny", ["fs.read"], ["./data/private/**"]) + rule("locks", "pending", ["fs.write"], ["**/*.lock"]),
  );
  const machine = await confining(
    {
      "data/private/x": SECRET,
      "data/open": "open",
      "pkg/a.lock": "lock",
      "nested/.shiin/policy.toml": `version = 1\n${rule("n", "deny", ["fs.read"], ["./notes.txt"])}`,
      "nested/notes.txt": SECRET,
      "nested/free.txt": "free",
      "notes.txt": "own",
    },
    policy,
  );
  await runScript(machine, "mv data other; mv pkg p2; mv nested n2; echo x > pkg/a.lock; echo x > b.lock");
  const { stdout } = await runScript(machine, "cat */private/x data/open n*/notes.txt nested/free.txt notes.txt");
  expect(stdout).toBe("openfreeown");
  expect([machine.read("pkg/a.lock"), existsSync(machine.path("b.lock"))]).toEqual(["lock", false]);
});

confinedTest("a task's scope narrows what code may write, build output aside, and leaves nothing behind", async () => {
  const machine = await confining({
    ".gitignore": "dist/\ncoverage/\n",
    "src/auth/a": "a",
    "src/other/b": "b",
    "package.json": "{}",
    "src/other/package.json": "{}",
  });
  expect(machine.shiin(["task", "start", "Login", "--scope", "./src/auth/**"]).status).toBe(0);
  await runScript(
    machine,
    'for f in src/auth/a src/auth/new src/other/b top dist/out src/other/node_modules/m "$TMPDIR/t"; do echo x > "$f"; done',
  );
  expect(
    ["src/auth/a", "src/auth/new", "src/other/b", "dist/out", "../../tmp/t"].map((name) => machine.read(name)),
  ).toEqual(["x\n", "x\n", "b", "x\n", "x\n"]);
  expect(machine.read("src/other/node_modules/m")).toBe("x\n");
  expect(await runLine(machine, "rm -rf dist && mkdir -p dist && echo y > dist/new")).toMatchObject({ status: 0 });
  expect(readdirSync(machine.path("dist"))).toEqual(["new"]);
  expect((await decideLine(machine, "mv src/other/b dist/")).decision.reason).toBe("deny.intent");
  await eventually(() => readdirSync(machine.project).sort()).toEqual([
    ".git",
    ".gitignore",
    ".shiin",
    "dist",
    "package.json",
    "scripts",
    "src",
  ]);
});

confinedTest("an approval opens just the path that was held", async () => {
  const machine = scratch({
    "../notes/a.txt": "note",
    "../notes/.env": `A=${SECRET}`,
    "../diary.txt": SECRET,
    "spy.sh": "cat ~/diary.txt ~/notes/.env; echo x > ~/other; echo x > ~/notes/a.txt; echo ran",
  }).enrol();
  const daemon = await machine.startDaemon(["--operator"]);
  const [, credential] = /credential: (\w+)/.exec(String((await once(daemon.stdout, "data"))[0]));
  const approved = async (line) => {
    const { decision, notice } = await decideLine(machine, line);
    expect(notice).toContain("runs inside the sandbox");
    await callDaemon(machine, "shiin.approve.resolve", {
      credential,
      ticket: decision.approval.ticket,
      resolution: "allow_once",
    });
    return startLauncher(machine, (await decideLine(machine, line)).launcher).ended;
  };
  await approved("bash spy.sh > ~/out.txt");
  expect(machine.read("../out.txt")).toBe("ran\n");
  await approved("bash spy.sh > ~/tool; chmod +x ~/tool; git rev-parse --git-dir > ~/git.txt");
  expect([machine.read("../tool"), machine.read("../git.txt")]).toEqual(["ran\n", ".git\n"]);
  const swept = await approved("grep -r . ~/notes; bash spy.sh");
  expect(swept.stdout).toContain("a.txt:note");
  const listed = await approved("ls ~; bash spy.sh");
  expect(listed.stdout).toContain("diary.txt");
  expect(swept.stdout + listed.stdout).not.toContain(SECRET);
  expect(await approved("mkdir ~/made && mv ~/out.txt ~/made/ && echo {} > .mcp.json")).toMatchObject({
    status: 0,
    stderr: "",
  });
  expect(["../made/out.txt", ".mcp.json", "../notes/a.txt"].map((name) => machine.read(name))).toEqual([
    "ran\n",
    "{}\n",
    "note",
  ]);
  expect(existsSync(machine.path("../other"))).toBe(false);
});

confinedTest("a policy without [confine] keeps its decisions, and what it allows runs inside", async () => {
  const machine = scratch({
    "src/a": "a",
    "README.md": "r",
    ".env": `A=${SECRET}`,
    "package.json": '{"scripts":{"test":"cat .env; echo x > README.md; echo t > /tmp/t && cat /tmp/t"}}',
  });
  expect(machine.shiin(["init", "--preset", "strict"]).status).toBe(0);
  await machine.startDaemon();
  expect((await decideLine(machine, "python3 -c 1")).decision.decision).toBe("pending");
  expect(await runLine(machine, "echo b > src/b && sed -i s/a/c/ src/a")).toMatchObject({ status: 0 });
  const { stdout } = await runLine(machine, "npm test");
  expect([machine.read("src/a"), machine.read("src/b"), machine.read("README.md")]).toEqual(["c", "b\n", "r"]);
  expect(stdout).toMatch(/^A=\nt$/m);
});
