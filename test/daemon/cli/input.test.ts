// Commands as people really type them.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync } from "node:fs";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { readConfig } from "../../../daemon/base/config.ts";
import { installedFile } from "../../../daemon/base/install.ts";
import { enrolled, runShiin } from "../../support/cli.ts";
import { scratch } from "../../support/scratch.ts";
import { newLead, succeeds, teamPolicy } from "../../support/team.ts";

function start(machine, ...args) {
  const child = spawn(process.execPath, [installedFile("dist/shiin.js"), ...args], {
    cwd: machine.project,
    env: machine.env,
  });
  onTestFinished(() => void child.kill());
  return child;
}

/** The exit code, where nothing reads the command's output. */
async function unread(machine, ...args) {
  const child = start(machine, ...args);
  child.stdout.destroy();
  child.stderr.destroy();
  return (await once(child, "exit"))[0];
}

test("a reader that stops early neither cuts a change short nor hides a failure, and ends `log --follow`", async () => {
  const lead = await newLead();
  const { machine } = lead;
  await lead.sign(teamPolicy());
  expect(await unread(machine, "team", "join", lead.bundle, "--key", lead.publicKey, "--yes")).toBe(0);
  expect(await succeeds(machine, "team", "status")).toContain("Acme");
  expect(await unread(machine, "log", "--all", "--follow")).toBe(0);
  machine.write({ "bad.toml": "version = 1\nefect = 1\n" });
  expect(await unread(machine, "policy", "validate", "bad.toml")).toBe(1);
});

test("a `~` that the shell left in a file's name is the home folder", async () => {
  const machine = scratch({ "../team.toml": teamPolicy() });
  for (const line of [
    "team keygen ~/keys",
    "team sign ~/team.toml --key ~/keys/team.key --out=~/team.bundle",
    "team join ~/team.bundle --key=~/keys/team.pub --yes",
    "report --html ~/week.html --collected ~/.shiin/projects",
    "remote page ~/site",
  ]) {
    await succeeds(machine, ...line.split(" "));
  }
  expect([existsSync(machine.path("~")), existsSync(machine.path("../site/index.html"))]).toEqual([false, true]);
});

test("a wrong name is explained, and a report replaces only a page", async () => {
  const machine = await enrolled(scratch());
  mkdirSync(machine.path(".mcp.json"));
  machine.write({ "../.shiin/config.toml": 'notify.ntfy = "http://127.0.0.1:1/"' });
  for (const [line, why] of [
    ["report --html .shiin/audit.jsonl", "would be lost"],
    ["remote remove phone", "No device is paired."],
    ["remote test", "the name of a topic"],
    ["mcp list", "Make it a file"],
    ["hushspec validate .", ". is not valid"],
  ]) {
    const { status, stdout, stderr } = await runShiin(machine, ...line.split(" "));
    expect([status, stdout + stderr], line).toEqual([1, expect.stringContaining(why)]);
  }
  for (const _ of [1, 2]) await succeeds(machine, "report", "--html", "week");
  await succeeds(machine, "verify");
});

test("Ctrl-C ends the git that waits for a team's server", async () => {
  const { machine, publicKey } = await newLead();
  const server = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const child = start(machine, "team", "join", `http://127.0.0.1:${server.address().port}/a.git`, "--key", publicKey);
  const [socket] = await once(server, "connection");
  const hungUp = new Promise((resolve) => socket.on("error", resolve).on("close", resolve).resume());
  child.kill("SIGINT");
  expect(await once(child, "exit")).toEqual([null, "SIGINT"]);
  await hungUp;
});

test("a wait of `inf` is as long as a timer can be", () => {
  const machine = scratch({ "../.shiin/config.toml": "confine.idle_seconds = inf\nremote.away_after_seconds = 1e9\n" });
  const { confine, remote } = readConfig(machine.state);
  expect([confine.idle_seconds, remote.away_after_seconds]).toEqual([24 * 86_400, 24 * 86_400]);
});
