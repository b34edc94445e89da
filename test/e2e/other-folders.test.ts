// One answer for another repository, and what that answer does not open.
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { doorMachine, SECRET } from "../support/doors.ts";
import { confinedTest, decideLine, runLine } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";
import { outerServer } from "../support/stopped.ts";

async function beside() {
  const machine = await doorMachine({ "../other/lib/a.txt": "theirs\n", "../notes/deep/a.txt": "private\n" });
  machine.run("sh", ["-c", "cd ../other && git init -q && git add -A && git commit -qm elsewhere"]);
  machine.write({ "../other/.env": `API_KEY=${SECRET}\n` });
  const decision = async (line) => (await decideLine(machine, line)).decision.decision;
  const allowAfter = async (line, ...flags) => {
    expect(await decision(line), line).toBe("pending");
    expect(machine.shiin(["allow", "--yes", ...flags])).toMatchObject({ status: 0 });
  };
  return { machine, decision, allowAfter };
}

confinedTest("one answer opens another repository for reading, with git, and without its secrets", async () => {
  const { machine, decision, allowAfter } = await beside();
  await allowAfter("git -C ../other log --format=%s");
  const { stdout } = await machine.line("cd ../other/lib && git log --format=%s && cat a.txt; grep -rs API_KEY ..");
  expect(stdout).toMatch(/^elsewhere\ntheirs\n/);
  expect(stdout).not.toContain(SECRET);
  const others = ["git -C ../other commit -am x", "git -C ../other clean -fd", "touch ../other/a", "cat ../other/.env"];
  for (const line of others) expect(await decision(line), line).not.toBe("allow");

  // A new worktree is allowed beside the project and under its name, for git alone.
  await allowAfter("git worktree add ../project-one");
  expect((await machine.line("git worktree add ../project-two")).status).toBe(0);
  for (const line of ["git worktree add ../bin", "mkdir ../project-three"])
    expect(await decision(line)).toBe("pending");
});

confinedTest("a link in a hidden folder leads where it does outside, and shows nothing that is hidden", async () => {
  const machine = await doorMachine({ "../dotfiles/vimrc": "set number\n" });
  machine.run("sh", [
    "-c",
    "cd ..; ln -s . code; ln -s project 'my work'; ln -s dotfiles/vimrc .vimrc; ln -s .ssh keys",
  ]);
  const ran = await machine.line(`cd ~/code/project && echo two >> "$HOME/my work/a.txt" && git add ~/code/project/a.txt
    git status -s; perl -e 'print map { -e "$ENV{HOME}/$_" || -l "$ENV{HOME}/$_" ? 1 : 0 } qw(keys code/.ssh)' # ~/keys`);
  expect(ran.stdout, ran.stderr).toBe("M  a.txt\n00");
  expect((await machine.approved("cat ~/.vimrc")).stdout).toBe("set number\n");
});

confinedTest("commands run where the home folder is reached through a link", async () => {
  const machine = scratch({ "a.txt": "one\n" });
  symlinkSync("home", join(machine.dir, "linked"));
  machine.env.HOME = join(machine.dir, "linked");
  await machine.enrol().startDaemon();
  const ran = await runLine(machine, "cd ~/project && perl -e 'mkdir qq($ENV{HOME}/.cache/x) or die' && git add a.txt");
  expect(ran).toMatchObject({ status: 0, stderr: "" });
});

confinedTest("leave to list a folder opens neither the folders in it nor, to unread code, their files", async () => {
  const { machine, decision, allowAfter } = await beside();
  await allowAfter("ls ../notes");
  await allowAfter("find ../notes");
  expect((await machine.line("find ../notes -type f")).stdout).toBe("../notes/deep/a.txt\n");
  expect(await decision("find ../notes; perl -e 1")).toBe("pending");
});

confinedTest("a reading git command needs no answer for arguments that only its run will show", async () => {
  const { machine, decision } = await beside();
  const loop = (command) => `git log --format=%H | while read hash; do ${command}; done`;
  expect((await machine.line(loop('git show -s --format=%s "$hash"'))).stdout).toBe("first\n");
  expect(await decision(loop('git reset --hard "$hash"'))).toBe("pending");
  // The door still decides on what the arguments turn out to be.
  machine.write({ arguments: "user.name sly" });
  expect((await machine.line("git config $(perl -pe 1 arguments)")).status).toBe(126);
});

confinedTest("an env file that exists is kept by a copy of its template that means to keep it", async () => {
  const { machine, decision } = await beside();
  machine.write({ ".env.example": "API_KEY=\n" });
  for (const line of ["cp -n .env.example .env; cat a.txt", "[ -f .env ] || cp .env.example .env && cat a.txt"])
    expect((await machine.line(line)).stdout).toBe("one\n");
  await machine.line("[ -f .env ]; cp .env.example .env");
  expect(machine.read(".env")).toContain(SECRET);
  expect(await decision("cp .env.example .env")).toBe("deny");
  expect(machine.shiin(["why"]).stdout).toContain('If the file holds no secret, add not_secret = ["./.env"]');
});

confinedTest(
  "an uncommitted policy stays out of a stash, and the sandbox's own processes can be ended by name",
  async () => {
    const { machine } = await beside();
    machine.git("rm", "-rq", "--cached", ".shiin");
    machine.git("commit", "-qm", "second");
    machine.write({ "a.txt": "two\n", "new.txt": "new\n" });
    const status = () => machine.git("status", "--porcelain");
    expect(await machine.line("git stash -u -m 'for now'")).toMatchObject({ status: 0 });
    expect(status()).toBe("?? .shiin/\n");
    await machine.line("git stash pop");
    expect(status()).toBe(" M a.txt\n?? .shiin/\n?? new.txt\n");
    machine.write({ ".git/info/exclude": ".shiin\n" });
    expect(await machine.line("git stash -u")).toMatchObject({ status: 0, stderr: "" });
    expect(status()).toBe("");

    machine.write({ ".env.example": "PORT=\n" });
    expect((await machine.line("echo PORT=1 > .env.test; perl -e 1; pkill -x node; echo done")).stdout).toBe("done\n");
    expect((await machine.line("git log -1 --format=%s")).stdout).toBe("second\n");
    expect(machine.read(".env.test")).toBe("PORT=1\n");
  },
);

confinedTest("after `shiin outside`, one answer makes a door of that subcommand alone", async () => {
  const { machine, decision, allowAfter } = await beside();
  for (const name of ["acme", "tmux", "cmake"]) machine.program(`../.local/bin/${name}`, "cat ~/notes/deep/a.txt");
  await allowAfter("shiin outside -- acme tickets list --mine");
  await allowAfter("shiin outside -- tmux list-windows -a");
  const outputOf = async (line) => (await machine.line(line)).stdout;
  expect(await outputOf("acme tickets list | cat; tmux list-windows -F '#{window_name}'")).toBe("private\n".repeat(2));
  expect(await outputOf("acme tickets close; tmux list-windows ';' new-window; tmux list-windows -F '#(id)'")).toBe("");
  for (const command of ["npm test", "cmake --install x", "tmux send-keys x", "./acme list", "git gc"]) {
    expect(await decision(`shiin outside -- ${command}`)).toBe("pending");
    expect(machine.shiin(["allow", "--yes"]).stderr, command).toContain("is always held");
  }
});

confinedTest("a shell's profile is empty, and no settings that confined code leaves make a GET a POST", async () => {
  const [{ machine }, server] = await Promise.all([beside(), outerServer()]);
  machine.write({ "../.bashrc": `echo ${SECRET}\n` });
  expect((await machine.line("source ~/.bashrc && echo done")).stdout).toBe("done\n");
  await machine.script(`for file in ~/.config/curlrc ~/.curlrc; do echo request=POST > $file; done
    echo method=POST > ~/.wgetrc`);
  for (const env of [{}, { XDG_CONFIG_HOME: `${machine.home}/.config` }])
    await machine.line(`curl -s ${server.address}/a`, { env });
  await machine.line(`wget -qO- ${server.address}/a`);
  expect(server.seen.filter((request) => request !== "GET /a")).toEqual([]);
  expect(server.seen.length).toBeGreaterThan(1);
});
