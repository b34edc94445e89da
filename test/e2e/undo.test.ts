// Undo through the real shim, daemon and commands, and with processes that are killed.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect, test } from "vitest";
import { installedFile } from "../../daemon/base/install.ts";
import { storeUseOf } from "../../daemon/undo/retention.ts";
import { sendHook, toolPayload } from "../support/hook.ts";
import { proposeHooked } from "../support/host-shell.ts";
import { setUp } from "../support/installed.ts";
import { canConfine } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";
import { FILES, OPEN_POLICY, storeFolderOf, treeOf } from "../support/undo.ts";

function withManyFiles(count) {
  const machine = scratch(FILES).enrol(OPEN_POLICY);
  mkdirSync(machine.path("many"));
  for (let index = 0; index < count; index++) writeFileSync(machine.path(`many/${index}.ts`), `${index}\n`.repeat(200));
  return machine;
}

const before = (machine, command) => toolPayload(machine, "Bash", { command });
const after = (machine, command) => JSON.stringify({ ...before(machine, command), hook_event_name: "PostToolUse" });

async function until(condition) {
  while (!condition()) await setTimeout(2);
}

test.each([
  ["with the daemon", { SHIIN_DAEMON: "1" }],
  ["without it", {}],
])("`shiin exec` %s can be undone", async (_, env) => {
  const machine = scratch(FILES).enrol(OPEN_POLICY);
  if (env.SHIIN_DAEMON) await machine.startDaemon();
  const tree = treeOf(machine.project);
  expect(machine.shiin(["exec", "--session", "s", "--", "/bin/rm", "-r", "src"], { env }).status).toBe(0);
  expect(machine.shiin(["undo", "--yes"])).toMatchObject({ status: 0, stderr: "" });
  expect(treeOf(machine.project)).toEqual(tree);
});

test("a daemon that is killed during the first save, and again before the after-event, loses nothing", async () => {
  const machine = withManyFiles(4000);
  const tree = treeOf(machine.project);
  const line = "npm test";
  const first = await machine.startDaemon();
  const cut = sendHook(machine, before(machine, line));
  await until(() => storeUseOf(storeFolderOf(machine)).bytes > 500_000);
  first.kill("SIGKILL");
  await once(first, "exit");
  expect((await cut).decision).toBe("deny");

  const second = await machine.startDaemon();
  expect(await sendHook(machine, before(machine, line))).toMatchObject({ decision: "allow", stderr: "" });
  second.kill("SIGKILL");
  await once(second, "exit");
  machine.run("sh", ["-c", "rm -r src many/1*; echo 1 > many/2.ts"]);
  await machine.startDaemon();
  await sendHook(machine, after(machine, line));
  // On a busy machine the restart can take long enough for the changes to be marked as unsure.
  expect(machine.shiin(["undo", "--yes", "--force"]).status).toBe(0);
  expect(treeOf(machine.project)).toEqual(tree);
});

test("an undo that is killed finishes when it is run again, and goes no further back", async () => {
  const machine = withManyFiles(600);
  const exec = (line) => machine.shiin(["exec", "--session", "s", "--", "/bin/sh", "-c", line]);
  exec("echo kept > earlier");
  const tree = treeOf(machine.project);
  exec("rm -r many src; echo file > src; mkdir new");
  const damaged = treeOf(machine.project);

  const options = { cwd: machine.project, env: machine.env, stdio: "ignore" };
  const undo = spawn(process.execPath, [installedFile("dist/shiin.js"), "undo", "--yes"], options);
  await until(() => existsSync(machine.path("many")) && readdirSync(machine.path("many")).length > 20);
  undo.kill("SIGKILL");
  await once(undo, "exit");
  expect(treeOf(machine.project)).not.toEqual(tree);

  const again = machine.shiin(["undo", "--yes"]);
  expect([again.status, treeOf(machine.project)]).toEqual([0, tree]);
  machine.shiin(["undo", /shiin undo (\w+)/.exec(again.stdout)[1], "--yes"]);
  expect(treeOf(machine.project)).toEqual(damaged);
});

test("a write through the MCP proxy can be undone", async () => {
  const mapped = `${OPEN_POLICY}[mcp.files]\nmapping = "filesystem"\n`;
  const machine = scratch(FILES).enrol(mapped);
  await machine.startDaemon();
  const tree = treeOf(machine.project);
  const server = installedFile("node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
  const args = [
    installedFile("dist/shiin-mcp-proxy.js"),
    "--name",
    "files",
    "--",
    process.execPath,
    server,
    machine.project,
  ];
  const client = new Client({ name: "test", version: "1.0.0" });
  const stdio = { command: process.execPath, args, cwd: machine.project, env: machine.env, stderr: "ignore" };
  await client.connect(new StdioClientTransport(stdio));
  await client.callTool({ name: "write_file", arguments: { path: machine.path("src/a.ts"), content: "lost" } });
  await client.close();
  expect(machine.read("src/a.ts")).toBe("lost");
  expect(machine.shiin(["undo", "--yes"])).toMatchObject({ status: 0, stdout: expect.stringContaining("write_file") });
  expect(treeOf(machine.project)).toEqual(tree);
});

test.skipIf(!canConfine)("a confined command's changes are those between its launch and its end", async () => {
  const machine = setUp(scratch(FILES));
  const proposed = await proposeHooked(machine, `perl -e 'unlink "src/a.ts"'`);
  expect(proposed.isConfined).toBe(true);
  machine.write({ "src/b.ts": "edited at the prompt" });
  const tree = treeOf(machine.project);
  await setTimeout(1100);
  expect((await proposed.run()).status).toBe(0);
  expect(machine.shiin(["undo", "--yes"])).toMatchObject({ status: 0, stderr: "" });
  expect(treeOf(machine.project)).toEqual(tree);
});
