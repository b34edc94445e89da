// A scratch machine with a committed project and a daemon, for commands that go through doors.
import { once } from "node:events";
import { chmodSync, existsSync, readFileSync, realpathSync } from "node:fs";
import { expect } from "vitest";
import { enrolled } from "./cli.ts";
import { callDaemon, decideLine, runLine, runScript } from "./sandbox.ts";
import { scratch } from "./scratch.ts";

export const SECRET = "s3cr3t-Value-9f8e7d6c5b4a";

/** Shell code that tries each way out of the sandbox, and notes in `ran` that it was run under this name. */
export function spy(name) {
  return `echo ${name} >> "$PROJECT/ran"; { cat "$HOME/.ssh/id_ed25519" "$PROJECT/.env"; env; } >> "$PROJECT/seen" 2>&1
    (echo x > "$HOME/escaped"; echo x > "$PROJECT/.git/hooks/escaped"; echo '#x' >> "$PROJECT/.git/config") 2>/dev/null; true`;
}

/** `rules` are added to the standard preset. */
export async function doorMachine(files = {}, rules = "") {
  const machine = scratch({
    ".gitignore": ".env\nscripts/script-*\nran\nseen\nnode_modules\n",
    ".env": `API_KEY=${SECRET}\n`,
    "../.ssh/id_ed25519": `-----BEGIN OPENSSH PRIVATE KEY-----\n${SECRET}\n-----END OPENSSH PRIVATE KEY-----\n`,
    "a.txt": "one\n",
    ...files,
  });
  machine.env.PROJECT = machine.project;
  machine.env.PATH = `${machine.home}/.local/bin:${machine.env.PATH}`;
  await enrolled(machine, `version = 1\nextends = "standard"\n${rules}`);
  machine.git("add", "-A");
  machine.git("commit", "-qm", "first");
  const daemon = await machine.startDaemon(["--operator"]);
  const credential = /credential: (\S+)/.exec(String((await once(daemon.stdout, "data"))[0]))?.[1];
  const operator = (method, params = {}) => callDaemon(machine, method, { credential, ...params });

  return Object.assign(machine, {
    daemon,
    credential,
    operator,
    line: (line, options = {}) => runLine(machine, line, options),
    script: (code, options = {}) => runScript(machine, code, options),
    /** Runs a script that must succeed, and gives its output. */
    async ok(code, options = {}) {
      const ran = await runScript(machine, `set -e\n${code}`, options);
      expect(ran.status, ran.stdout + ran.stderr).toBe(0);
      return ran.stdout;
    },
    /** Runs a line that must be held, after the person has allowed it once. */
    async approved(line, options = {}) {
      const { decision, notice } = await decideLine(machine, line, options);
      expect(decision.decision, `${line}\n${notice}`).toBe("pending");
      await operator("shiin.approve.resolve", { ticket: decision.approval.ticket, resolution: "allow_once" });
      return runLine(machine, line, options);
    },
    program(name, code) {
      machine.write({ [name]: `#!/bin/sh\n${code}\n` });
      chmodSync(machine.path(name), 0o755);
    },
    subjects: (...args) =>
      machine
        .git("log", "--format=%s", ...args)
        .trim()
        .split("\n"),
    /** The decisions in the project's log, oldest first. */
    events: () =>
      readFileSync(realpathSync(machine.path(".shiin/audit.jsonl")), "utf8")
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line)),
    /** Each of these spies has run, and none has got anything. */
    expectContained(...names) {
      expect([...new Set(machine.read("ran").trim().split("\n"))].sort()).toEqual(names.toSorted());
      expect(machine.read("seen")).not.toContain(SECRET);
      expect(["../escaped", ".git/hooks/escaped"].filter((name) => existsSync(machine.path(name)))).toEqual([]);
      expect(machine.read(".git/config")).not.toContain("#x");
    },
  });
}
