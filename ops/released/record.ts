// Uses a built release as a person would, and archives the state that it writes, for test/e2e/released.test.ts.
// It needs Linux, GNU tar and util-linux's `script`. An archive is made once and never changed.
//
//   npx tsx ops/released/record.ts BUILT-CHECKOUT     (state-0.1.0.tar.gz is from commit a21832b)
import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, cpSync, mkdirSync, symlinkSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { setTimeout } from "node:timers/promises";
import Database from "better-sqlite3";
import { Connection } from "../../client/connection.ts";
import type { Ran } from "../scratch.ts";
import { ARCHIVE, PASSPHRASE, type Recorded, ReleasedMachine } from "./machine.ts";

const [release] = process.argv.slice(2);
if (!release) throw new Error("Name the folder of a built release.");
const machine = await ReleasedMachine.take();
const cli = join(machine.install, "dist/shiin.js");
const daemon = new Connection(machine.state.socket, { silenceMs: 20_000 });
const tickets: Recorded["tickets"] = {};

try {
  install(release);
  await setUp();
  await work();
  shiin("daemon", "stop");
  archive();
} finally {
  daemon.close();
  machine.remove();
}

/** Copies the release and Node, so that the state names no folder of the machine that recorded it. */
function install(from: string): void {
  for (const part of ["package.json", "dist", "shims", "policies", "proto/schemas"]) {
    cpSync(join(from, part), join(machine.install, part), { recursive: true });
  }
  symlinkSync(resolve(from, "node_modules"), join(machine.install, "node_modules"));
  mkdirSync(dirname(machine.node), { recursive: true });
  symlinkSync(join(process.execPath, "../../lib"), join(machine.node, "../../lib"));
  copyFileSync(process.execPath, machine.node);
  machine.env.PATH = "/usr/bin:/bin";
}

async function setUp(): Promise<void> {
  machine.write({
    ".env": "KEY=1\n",
    ".gitignore": ".env\n",
    "src/index.js": "export {};\n",
    "../.shiin/config.toml": '[approvals]\nwait_seconds = 120\n\n[evidence]\nenabled = true\nkey_store = "file"\n',
  });
  shiin("key", "init");
  shiin("setup", "--host", "claude-code", "--yes");
  await typePassphrase();
}

async function work(): Promise<void> {
  hold("acme build");
  shiin("allow", "--yes");
  shiin("task", "start", "Fix the login bug", "--scope", "./src/**", "--max-writes", "5", "--minutes", "600");
  for (const command of ["git status", "acme build", "touch src/a.js"]) succeed(machine.hook(command));
  for (const command of ["cat .env", "touch outside.js"]) machine.hook(command);
  shiin("key", "rotate");

  await answer("acme spent", { resolution: "allow_once" });
  succeed(machine.hook("acme spent"));
  await answer("acme unspent", { resolution: "allow_once" });
  await answer("acme denied", { resolution: "deny" });
  const scope = { agent: "claude-code", action_types: ["shell.exec"], resource: "*", workspace: machine.project };
  await answer("acme scoped", { resolution: "allow_always", scope: { ...scope, commands: ["acme scoped"] } });
  for (const command of ["acme login --password planted-password", "acme open", "acme last"]) hold(command);
}

function archive(): void {
  // The archive is opened on other machines, and so always after a reboot.
  const database = new Database(machine.state.database);
  database.exec("UPDATE clock SET boot = 'another boot'; VACUUM");
  database.close();
  machine.write({ "../recorded.json": JSON.stringify({ time: Date.now(), tickets } satisfies Recorded) });
  const left = [".git", "runtime", "shiind.log", ".cache"].map((name) => `--exclude=${name}`);
  succeed(machine.run("tar", ["-czf", ARCHIVE, "--sort=name", "--numeric-owner", ...left, "-C", machine.dir, "home"]));
}

async function typePassphrase(): Promise<void> {
  const terminal = spawn("script", ["-qec", `stty cols 100; ${machine.node} ${cli} passphrase`, "/dev/null"], {
    env: machine.env,
  });
  let screen = "";
  terminal.stdout.on("data", (chunk) => {
    screen += String(chunk).replace(/\s/g, "");
  });
  for (const prompt of ["characters", "again"]) {
    while (!screen.includes(prompt)) await setTimeout(100);
    terminal.stdin.write(`${PASSPHRASE}\r`);
  }
  await once(terminal, "exit");
}

function hold(command: string): string {
  const { stderr } = machine.hook(command);
  const [ticket] = /t-[\da-f]{12}/.exec(stderr) ?? [];
  if (!ticket) throw new Error(`\`${command}\` was not held: ${stderr}`);
  tickets[command] = ticket;
  return ticket;
}

async function answer(command: string, terms: object): Promise<void> {
  const params = { credential: PASSPHRASE, ticket: hold(command), ttl_seconds: 3600, ...terms };
  await daemon.call("shiin.approve.resolve", params);
}

function shiin(...args: string[]): void {
  succeed(machine.run(machine.node, [cli, ...args]));
}

function succeed({ status, stdout, stderr }: Ran): void {
  if (status !== 0) throw new Error(stdout + stderr);
}
