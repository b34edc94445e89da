// Through the hook that `shiin setup` installs: a protected project never falls silent.
import { readdirSync, renameSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { callHook, SETUP, setUp } from "../support/installed.ts";
import { canConfine } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";

function committed() {
  const machine = setUp(scratch({ ".env": "KEY=1", ".gitignore": ".env\n", "a.txt": "" }));
  machine.git("add", "-A");
  machine.git("commit", "-qm", "start");
  const at = (folder) => machine.path(`../${folder}`);
  const answers = (folder, ...lines) => lines.map((line) => callHook(machine, line, at(folder))).join(" ");
  return { machine, at, answers };
}

test("from the parent folder, in a clone, after a rename and after a reset", () => {
  const { machine, at, answers } = committed();
  expect(answers(".", "cat project/.env", "cd project && git push", "cat project/a.txt")).toBe("deny ask silence");
  machine.git("clone", "-q", ".", "../second");
  expect(answers("second", "cat .env", "cat a.txt", "cat ~/notes")).toBe("deny silence ask");

  renameSync(machine.project, at("renamed"));
  const there = { cwd: at("renamed") };
  expect(answers("renamed", "cat .env", "cat a.txt")).toBe("deny allow");
  expect(machine.shiin(["log"], there).stdout).toContain("git push");

  expect(machine.shiin(["reset", "--yes"], there).status).toBe(0);
  expect(answers("renamed", "cat .env", "cat a.txt")).toBe("deny silence");
});

test("in every worktree of a bare repository, once `setup` has run in one", () => {
  const machine = scratch({ "a.txt": "" });
  machine.git("add", "-A");
  machine.git("commit", "-qm", "start");
  machine.git("clone", "-q", "--bare", ".", "../bare.git");
  for (const name of ["one", "two"]) machine.git("-C", "../bare.git", "worktree", "add", "-q", `../${name}`);
  expect(machine.shiin(SETUP, { cwd: machine.path("../one") }).status).toBe(0);
  expect(["cat .env", "cat a.txt"].map((line) => callHook(machine, line, machine.path("../two")))).toEqual([
    "deny",
    "allow",
  ]);
});

test("a user policy with one allow rule leaves other folders alone, and a conflict leaves a way out", () => {
  const { machine, answers } = committed();
  machine.write({ "../other/a.txt": "" });
  writeFileSync(
    machine.state.userPolicy,
    'version = 1\n[[rule]]\nid = "make"\neffect = "allow"\ncommands = ["make"]\n',
  );
  expect(answers("other", "ls")).toBe("silence");
  // doctor's test of the hook adds no project.
  machine.shiin(["doctor"]);
  expect(readdirSync(machine.state.projects)).toHaveLength(1);

  const policy = machine.read(".shiin/policy.toml");
  machine.write({ ".shiin/policy.toml": `${policy}<<<<<<< HEAD\n# ours\n=======\n# theirs\n>>>>>>> other\n` });
  // Shiin waives the host's own prompt for git only in the sandbox.
  const git = canConfine ? "allow" : "silence";
  expect(answers("project", "git status", "git merge --abort", "cat a.txt")).toBe(`${git} ${git} deny`);
});
