// Uses what `shiin setup` installed, as a host or a workflow would.
import { appendFileSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { parse } from "yaml";
import { readText } from "../../daemon/base/files.ts";
import { installedFile } from "../../daemon/base/install.ts";
import { settingsFile } from "../../daemon/hosts/inspect.ts";
import { hostNamed } from "../../daemon/hosts/registry.ts";
import { findHooks } from "../../daemon/hosts/settings.ts";
import { canConfine } from "./sandbox.ts";

export const SETUP = ["setup", "--host", "claude-code", "--yes"];

export function setUp(machine, ...flags) {
  const ran = machine.shiin([...SETUP, ...flags]);
  if (ran.status !== 0) throw new Error(ran.stdout + ran.stderr);
  return machine;
}

/** So that a decision is the same whether or not this machine has a sandbox. */
export function withoutSandbox(machine) {
  mkdirSync(machine.state.dir, { recursive: true, mode: 0o700 });
  appendFileSync(machine.state.config, "\n[confine]\nenabled = false\n");
  return machine;
}

export function installedHook(machine, role = "gate", name = "claude-code") {
  const host = hostNamed(name);
  return findHooks(host, readText(settingsFile(host, machine.env))).find((hook) => hook.role === role)?.command;
}

/**
 * What Claude Code, started in `cwd`, is told about a command, or about another tool's `{tool_name, tool_input}`:
 * "allow", "ask", "deny", "silence", or "failure" when it is blocked for want of a decision.
 */
export function callHook(machine, call, cwd = machine.project) {
  const { sample } = hostNamed("claude-code").protocol;
  const input = JSON.stringify(typeof call === "string" ? sample(call, cwd) : { ...sample("", cwd), ...call });
  const ran = machine.run("/bin/sh", ["-c", installedHook(machine)], { cwd, input, env: { CLAUDE_PROJECT_DIR: cwd } });
  if (ran.status === 2 && /could not/.test(ran.stderr)) return "failure";
  return JSON.parse(ran.stdout || "{}").hookSpecificOutput?.permissionDecision ?? "silence";
}

/** What `doctor --json` found, less the coding agents that happen to be on this machine's PATH, and its lack of a sandbox. */
export function troubles(ran) {
  const { findings } = JSON.parse(ran.stdout);
  const isLocal = ({ topic, message }) =>
    message.includes("is on this machine") || (topic === "sandbox" && !canConfine);
  return findings.filter((finding) => finding.status !== "ok" && !isLocal(finding));
}

/** Runs the `shiin` commands that a remedy names, as they are written, answering yes. */
export function follow(machine, remedy) {
  const commands = [...remedy.matchAll(/`shiin ([^`]+)`/g)].map(([, words]) => words.split(" "));
  expect(commands).not.toEqual([]);
  for (const words of commands) {
    const asks = ["setup", "trust", "reset"].includes(words[0]);
    const host = words.join() === "setup" ? ["--host", "claude-code"] : [];
    expect(machine.shiin([...words, ...host, ...(asks ? ["--yes"] : [])]).status, remedy).toBe(0);
  }
}

/** A PATH that holds only these programs. */
export function pathWith(machine, ...programs) {
  const bin = join(machine.dir, "bin");
  mkdirSync(bin);
  for (const name of programs) {
    symlinkSync(machine.run("sh", ["-c", `command -v ${name}`]).stdout.trim(), join(bin, name));
  }
  return bin;
}

/** The script of a step in one of the workflows. */
export function workflowStep(id, workflow = "examples/unattended-agent.yml") {
  const { jobs } = parse(readText(installedFile(".github", workflow)));
  return Object.values(jobs)
    .flatMap(({ steps }) => steps)
    .find((step) => step.id === id).run;
}
