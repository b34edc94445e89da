// Runs shell lines inside the real sandbox, through a real daemon and the real launcher.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { Connection } from "../../client/connection.ts";
import { attempt } from "../../daemon/base/disk.ts";
import { canConfine } from "./bubblewrap.ts";

export { canConfine };

/** A test that needs the sandbox. Without it, the report says why the test was skipped. */
export function confinedTest(name, body, timeout = 90_000) {
  test(name, { timeout }, (context) =>
    canConfine ? body() : context.skip("bubblewrap is missing, or cannot make namespaces here"),
  );
}

export async function callDaemon(machine, method, params) {
  const connection = new Connection(machine.state.socket);
  return connection.call(method, params).finally(() => connection.close());
}

/** What the daemon answers `shiin exec` for a line of bash. */
export function decideLine(machine, line, { cwd = machine.project } = {}) {
  const request = {
    id: randomUUID(),
    agent: "tester",
    session: "s",
    mode: "attended",
    workspace: machine.project,
    cwd,
  };
  return callDaemon(machine, "shiin.exec", { ...request, argv: ["/bin/bash", "-c", line], confine: true });
}

/** Starts a launcher. `ended` gives its status and output once its streams have closed. */
export function startLauncher(machine, [program, ...args], { cwd = machine.project, env = {} } = {}) {
  const child = spawn(program, args, { cwd, env: { ...machine.env, ...env }, stdio: ["ignore", "pipe", "pipe"] });
  const ended = Promise.all([once(child, "exit"), text(child.stdout), text(child.stderr)]);
  return { child, ended: ended.then(([[status, signal], stdout, stderr]) => ({ status, signal, stdout, stderr })) };
}

/** Starts a line that the policy must allow inside. */
export async function startLine(machine, line, options = {}) {
  const { decision, launcher, notice } = await decideLine(machine, line, options);
  expect({ decision: decision.decision, isConfined: Boolean(launcher) }, `${line}\n${notice}`).toEqual({
    decision: "allow",
    isConfined: true,
  });
  return startLauncher(machine, launcher, options);
}

export async function runLine(machine, line, options = {}) {
  return (await startLine(machine, line, options)).ended;
}

/** Starts shell code from a file, so that Shiin sees none of what it does. */
export function startScript(machine, code, options = {}) {
  const name = `script-${randomUUID()}.sh`;
  machine.write({ [`scripts/${name}`]: code });
  return startLine(machine, `bash scripts/${name}`, options);
}

export async function runScript(machine, code, options = {}) {
  return (await startScript(machine, code, options)).ended;
}

/** Waits for something that another process does. */
export function eventually(look) {
  return expect.poll(look, { timeout: 30_000, interval: 25 });
}

/** The ids of the live processes that descend from one, or whose command line holds the text. */
export function processesWhere({ under = undefined, holding = undefined }) {
  const read = (pid, name) => attempt(() => readFileSync(`/proc/${pid}/${name}`, "latin1")) ?? "";
  const parentOf = (pid) => Number(/^PPid:\s*(\d+)/m.exec(read(pid, "status"))?.[1]);
  const descends = (pid) => parentOf(pid) > 0 && (parentOf(pid) === under || descends(parentOf(pid)));
  const pids = readdirSync("/proc").map(Number).filter(Number.isInteger);
  return pids.filter(
    (pid) => read(pid, "cmdline") !== "" && (holding ? read(pid, "cmdline").includes(holding) : descends(pid)),
  );
}

export function isAlive(pid) {
  return Boolean(attempt(() => readFileSync(`/proc/${pid}/cmdline`, "latin1")));
}
