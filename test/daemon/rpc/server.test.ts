import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { createInterface } from "node:readline";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { installedFile } from "../../../daemon/base/install.ts";
import { Scratch } from "../../../ops/scratch.ts";
import { validate } from "../../../proto/validate.ts";
import { policyText } from "../../support/engine.ts";
import { connectTo, requestFor } from "../../support/requests.ts";
import { scratch } from "../../support/scratch.ts";

const POLICY = policyText(
  [
    { effect: "allow", action_types: ["fs.*"], resources: ["./**"] },
    { effect: "deny", resources: ["**/.env"] },
    { effect: "pending", resources: ["./held/**"] },
  ],
  { identity: { require: { "fs.chmod": "attested-local" } } },
);

/** A bare socket, and its replies one by one. */
function open(machine) {
  const socket = connect(machine.state.socket).on("error", () => {});
  onTestFinished(() => socket.destroy());
  const lines = createInterface({ input: socket })
    .on("error", () => {})
    [Symbol.asyncIterator]();
  return { socket, reply: async () => JSON.parse((await lines.next()).value) };
}

const line = (method, params, id = 1) => `${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`;

describe("a running daemon", () => {
  let machine: Scratch;
  beforeAll(async () => {
    machine = new Scratch().enrol(POLICY);
    await machine.startDaemon();
  });
  afterAll(() => machine.remove());

  const request = (type, name, rest) => requestFor(machine.project, type, machine.path(name), rest);
  const evaluate = (sent, method = "shiin.evaluate") => connectTo(machine).call(method, sent);

  test("answers with decisions that fit the schema", async () => {
    const reasons = [];
    for (const name of ["a.ts", ".env", "held/a.ts"]) {
      const sent = request("fs.write", name);
      const decision = validate("decision", await evaluate(sent));
      expect(decision.request_id).toBe(sent.id);
      reasons.push([decision.reason, Boolean(decision.approval?.ticket)]);
    }
    expect(reasons).toEqual([
      ["allow.policy", false],
      ["deny.policy", false],
      ["pending.grantable", true],
    ]);
    const unattended = await evaluate(request("fs.write", "held/a.ts"), "shiin.evaluate.unattended");
    expect(unattended).toMatchObject({ reason: "deny.unattended", approval: null });
  });

  test("believes neither a claimed assurance nor a path as it is spelt", async () => {
    const claimed = { agent: { id: "test-agent", assurance: "attested-crypto" } };
    expect((await evaluate(request("fs.chmod", "a.ts", claimed))).reason).toBe("pending.identity");
    const climbing = requestFor(machine.project, "fs.write", `${machine.project}/../outside`);
    expect((await evaluate(climbing)).reason).toBe("deny.default");
  });

  test("starts a relative path from the root that was sent, also below the enrolled folder", async () => {
    expect((await evaluate(requestFor(machine.path("held"), "fs.write", "a.ts"))).reason).toBe("pending.grantable");
  });

  test("answers even one character that is not JSON", async () => {
    const { socket, reply } = open(machine);
    socket.write("\r\n \n{\n");
    expect((await reply()).error.code).toBe(-32700);
  });

  test("denies a request that names a stale snapshot", async () => {
    const stale = request("fs.read", "a.ts", { policy_snapshot: `sha256:${"a".repeat(64)}` });
    expect((await evaluate(stale)).reason).toBe("deny.failure");
  });

  test("serves several workspaces, each by its own policy", async () => {
    machine.write({ "../other/.shiin/policy.toml": policyText([{ effect: "allow", action_types: ["fs.read"] }]) });
    const other = machine.path("../other");
    expect(machine.shiin(["trust", "--yes"], { cwd: other }).status).toBe(0);
    const both = [request("fs.read", ".env"), requestFor(other, "fs.read", `${other}/.env`)];
    expect((await Promise.all(both.map((sent) => evaluate(sent)))).map(({ reason }) => reason)).toEqual([
      "deny.policy",
      "allow.policy",
    ]);
  });

  test("validates a policy's text", async () => {
    const check = async (source) =>
      validate("policy-validation", await evaluate({ source, workspace: machine.project }, "shiin.policy.validate"));
    expect(await check(POLICY)).toMatchObject({ valid: true, rules: 3 });
    expect(await check("version = 1\nrules = 3\n")).toMatchObject({
      valid: false,
      diagnostics: [{ code: "SHIIN-POL-0003", line: 2 }],
    });
  });

  test("answers bad messages with errors, and keeps the connection", async () => {
    const { socket, reply } = open(machine);
    const errors = [];
    for (const message of [
      "{not json\n",
      "[]\n",
      "42\n",
      '{"id":1,"method":"shiin.status"}\n',
      line("shiin.nothing"),
      line("constructor"),
      line("shiin.evaluate", { id: 7 }),
      line("shiin.evaluate"),
    ]) {
      socket.write(message);
      errors.push((await reply()).error?.code);
    }
    expect(errors).toEqual([-32700, -32600, -32600, -32600, -32601, -32601, -32602, -32602]);
    socket.write(line("shiin.status").replace("\n", "\r\n"));
    expect(validate("status", (await reply()).result).stale).toBe(false);
  });

  test("answers a caller that has closed its half, even with no final newline", async () => {
    const { socket, reply } = open(machine);
    socket.end(line("shiin.evaluate", request("fs.read", "a.ts")).trimEnd());
    expect((await reply()).result.reason).toBe("allow.policy");
  });

  test("refuses a message past the limit before it ends", async () => {
    const { socket, reply } = open(machine);
    socket.write(Buffer.alloc(40 * 2 ** 20, "x"));
    expect((await reply()).error).toMatchObject({ message: expect.stringContaining("16 MiB") });
  });

  test("serves others while one caller floods without reading and another never finishes", async () => {
    const flooder = connect(machine.state.socket).on("error", () => {});
    onTestFinished(() => flooder.destroy());
    flooder.write(line("shiin.evaluate", request("fs.read", "a.ts")).repeat(20_000));
    open(machine).socket.write('{"jsonrpc":');
    for (let round = 0; round < 3; round++) {
      expect((await evaluate(request("fs.write", "a.ts"))).reason).toBe("allow.policy");
    }
    expect(flooder.writableLength).toBeGreaterThan(0);
  });

  test("keeps an agent's text out of its own log", async () => {
    await evaluate(request("fs.read", "hunter2", { policy_snapshot: `sha256:${"b".repeat(64)}` }));
    await expect(evaluate({ ...request("fs.read", "a"), hunter2: 1 })).rejects.toThrow("hunter2");
    const log = readFileSync(machine.state.daemonLog, "utf8");
    expect(log).toContain("SHIIN-GEN-0003");
    expect(log).not.toContain("hunter2");
  });

  test("is the only one on its socket, which is private", () => {
    const second = machine.run(process.execPath, [installedFile("dist/shiind.js")]);
    expect(second).toMatchObject({ status: 1, stderr: expect.stringContaining("already running") });
    expect([machine.state.socket, machine.state.dir].map((path) => statSync(path).mode & 0o777)).toEqual([
      0o600, 0o700,
    ]);
  });
});

test("a daemon replaces the socket that a killed one left, and removes its own when it stops", async () => {
  const machine = scratch().enrol(POLICY);
  const killed = await machine.startDaemon();
  killed.kill("SIGKILL");
  await once(killed, "exit");
  expect(existsSync(machine.state.socket)).toBe(true);

  const daemon = await machine.startDaemon();
  const sent = requestFor(machine.project, "fs.write", machine.path("a.ts"));
  expect((await connectTo(machine).call("shiin.evaluate", sent)).reason).toBe("allow.policy");
  daemon.kill("SIGTERM");
  expect(await once(daemon, "exit")).toEqual([0, null]);
  expect([machine.state.socket, machine.state.pidFile].filter(existsSync)).toEqual([]);
});

test("a daemon does not remove a file that stands where its socket belongs", async () => {
  const machine = scratch();
  const path = machine.path("notes.txt");
  writeFileSync(path, "mine");
  await expect(machine.startDaemon([], { SHIIN_SOCKET: path })).rejects.toThrow("is not a socket");
  expect(machine.read("notes.txt")).toBe("mine");
});

// Only root can start a process as another user, and not in a sandbox.
const canChangeUser = process.getuid() === 0 && spawnSync("true", { uid: 65534, cwd: "/" }).status === 0;
test.runIf(canChangeUser)("another user gets no answer, even if the socket's modes let them in", async () => {
  const machine = scratch();
  await machine.startDaemon();
  for (const path of [machine.dir, machine.home, machine.state.dir, machine.state.runtime]) chmodSync(path, 0o755);
  chmodSync(machine.state.socket, 0o666);
  const script = `$SIG{PIPE} = "IGNORE"; socket(S, 1, 1, 0); connect(S, pack("S Z108", 1, $ARGV[0])) or die;
    print "connected "; syswrite S, $ARGV[1]; print scalar <S>`;
  const ask = (uid) =>
    spawnSync("perl", ["-e", script, machine.state.socket, line("shiin.status")], { uid, cwd: "/", encoding: "utf8" });
  expect(ask(0).stdout).toContain("version");
  expect(ask(65534).stdout).toBe("connected ");
});
