// Both shims against a stand-in daemon that misbehaves. test/e2e/hook.test.ts has the real one.
import { once } from "node:events";
import { createServer } from "node:net";
import { createInterface } from "node:readline";
import { afterAll, describe, test } from "vitest";
import { HOSTS } from "../../daemon/hosts/registry.ts";
import { Scratch } from "../../ops/scratch.ts";
import { LIMITS } from "../../proto/limits.ts";
import { sendHook } from "../support/hook.ts";

const machine = new Scratch({}, 'a "project"');
const servers = [];
afterAll(() => {
  for (const server of servers) server.close();
  machine.remove();
});

const HEARTBEAT = '{"jsonrpc":"2.0","method":"shiin.heartbeat"}\n';
const result = (exit, stdout = "") =>
  `${JSON.stringify({ jsonrpc: "2.0", id: 1, result: { exit, stdout: Buffer.from(stdout).toString("hex"), stderr: "" } })}\n`;

/** Resolves to the socket of a daemon that does `respond(connection, request)`. */
async function daemonThat(respond) {
  const socket = `${machine.dir}/${servers.length}.sock`;
  const server = createServer((connection) => {
    createInterface({ input: connection })
      .on("line", (line) => respond(connection, JSON.parse(line)))
      .on("error", () => {});
  });
  servers.push(server);
  await once(server.listen(socket), "listening");
  return socket;
}

function repeat(connection, text, everyMs) {
  const timer = setInterval(() => connection.write(text), everyMs);
  connection.on("close", () => clearInterval(timer));
}

const START = /`shiin daemon start`, or `shiin uninstall --all`/;
const FAULTS = [
  ["hangs", () => {}, /did not answer in time.*shiin daemon start/],
  ["dies mid-request", (connection) => connection.destroy(), START],
  ["dies mid-reply", (connection) => connection.end(result(0).slice(0, -3)), START],
  ["drips a reply", (connection) => repeat(connection, " ", 200), /did not answer in time/],
  ["floods", (connection) => connection.write("x".repeat(2 ** 21)), /made no sense/],
  ["sends text", (connection) => connection.write("ok\n"), /made no sense/],
  ["sends an error", (connection) => connection.write('{"jsonrpc":"2.0","id":1,"error":{}}\n'), /made no sense/],
  ["sends another exit code", (connection) => connection.write(result(1)), /made no sense/],
];

// The hosts' timeout is 900 s here, so a shim that missed its own deadline would fail by the test's timeout.
describe.concurrent.each(["perl", "node"])("the %s shim", (via) => {
  test.for(FAULTS)("denies when the daemon %s", async ([, respond, reason], { expect }) => {
    const answer = await sendHook(machine, "{}", { via, socket: await daemonThat(respond) });
    expect(answer).toMatchObject({ decision: "deny", stderr: expect.stringMatching(reason) });
  });

  test.for(HOSTS)("with no daemon, denies as $name's module would", async (host, { expect }) => {
    const { status, stderr, output } = await sendHook(machine, "{}", { via, host: host.name });
    expect([status, stderr]).toEqual([2, expect.stringMatching(START)]);
    expect(output).toEqual(host.protocol.answer({ kind: "deny", message: stderr.trimEnd() }));
  });

  test("waits through heartbeats for longer than it would in silence", async ({ expect }) => {
    const socket = await daemonThat((connection) => {
      repeat(connection, HEARTBEAT, 300);
      setTimeout(() => connection.write(HEARTBEAT + result(0, '{"systemMessage":"é"}')), 4000);
    });
    expect(await sendHook(machine, "{}", { via, socket })).toMatchObject({ status: 0, output: { systemMessage: "é" } });
  });

  test("denies before the host's timeout, however long the heartbeats go on", async ({ expect }) => {
    const socket = await daemonThat((connection) => repeat(connection, HEARTBEAT, 300));
    const answer = await sendHook(machine, "{}", { via, socket, flags: ["--timeout=5"] });
    expect(answer).toMatchObject({ decision: "deny", stderr: expect.stringContaining("in time") });
  });

  test("denies when the host stops it", async ({ expect }) => {
    let shim;
    const socket = await daemonThat(() => shim.kill("SIGTERM"));
    const answer = await sendHook(machine, "{}", { via, socket, onSpawn: (child) => (shim = child) });
    expect(answer).toMatchObject({ decision: "deny", stderr: expect.stringContaining("interrupted") });
  });

  test.for([
    ["never ends", null, "did not arrive in time"],
    ["is one byte over the limit", "x".repeat(LIMITS.payloadBytes + 1), "over the limit of 16 MiB"],
  ])("denies, by itself, a payload that %s", async ([, payload, reason], { expect }) => {
    const socket = await daemonThat((connection) => connection.write(result(0)));
    const answer = await sendHook(machine, payload, { via, socket });
    expect(answer).toMatchObject({ decision: "deny", stderr: expect.stringContaining(reason) });
  });

  test("denies rather than use a socket path that would be cut short", async ({ expect }) => {
    const answer = await sendHook(machine, "{}", { via, socket: `${machine.dir}/${"s".repeat(104)}` });
    expect(answer).toMatchObject({ decision: "deny", stderr: expect.stringContaining("too long") });
  });

  test("forwards the payload exactly, and of the environment only what it must", async ({ expect }) => {
    let params;
    const socket = await daemonThat((connection, request) => {
      params = request.params;
      connection.write(result(0));
    });
    const payload = `"},"host":"x\\\r\n\t\0\u001f${'é😀\\"'.repeat(200_000)}`;
    const forwarded = { CLAUDE_PROJECT_DIR: '/é "x"\n', CI: "1" };
    const env = { ...forwarded, ANTHROPIC_API_KEY: "secret", SHIIN_WORKSPACE: "/", PERL5OPT: "-Mnone" };
    const flags = ["--timeout=900", "--ambient"];
    expect((await sendHook(machine, payload, { via, socket, env, flags })).status).toBe(0);
    const hook = { host: "claude-code", timeout: 900, flags: [expect.stringMatching(/^--denial=/), ...flags] };
    expect(params).toEqual({ ...hook, dir: machine.project, env: forwarded, payload });
  });

  test("after a tool has run, says nothing whatever happens", async ({ expect }) => {
    const denying = await daemonThat((connection) => connection.write(result(2, "{}")));
    for (const socket of [denying, machine.state.socket]) {
      const answer = await sendHook(machine, "{}", { via, socket, flags: ["--after"] });
      expect(answer).toMatchObject({ status: 0, stdout: "", stderr: "" });
    }
  });
});
