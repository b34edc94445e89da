// What the MCP proxy adds to a call, beyond the server's own time and the daemon's own answer.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { Connection } from "../../client/connection.ts";
import { LineSplitter } from "../../client/lines.ts";
import { installedFile } from "../../daemon/base/install.ts";
import type { Enforcement } from "../../proto/enforcement.ts";
import { Scratch } from "../scratch.ts";
import { interleave, report, residentMegabytes } from "./measure.ts";

const ROUNDS = 3000;
const LARGE_BYTES = 10e6;
const SERVER = installedFile("node_modules/@modelcontextprotocol/server-everything/dist/index.js");
const FILES = installedFile("node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");

const machine = new Scratch({ "large.txt": "x".repeat(LARGE_BYTES) }).enrol();
const additions = `
[[rule]]
id = "bench"
effect = "allow"
action_types = ["mcp.tool.everything.echo"]

[mcp.files]
mapping = "filesystem"
`;
machine.enrol(machine.read(".shiin/policy.toml") + additions);

/** A client with one request in flight, which does no more than find the end of each answer. */
function clientOf(args: string[], proxyAs?: string) {
  const proxy = proxyAs ? [installedFile("dist/shiin-mcp-proxy.js"), "--name", proxyAs, "--", process.execPath] : [];
  const child = spawn(process.execPath, [...proxy, ...args], { cwd: machine.project, env: machine.env });
  let answer = (_: Buffer) => {};
  let id = 0;
  child.stdout.on("data", new LineSplitter({ maxBytes: 1 << 28, onLine: (line) => answer(line) }).push);
  function request(method: string, params: object): Promise<Buffer> {
    child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: ++id, method, params })}\n`);
    return new Promise((resolve) => (answer = resolve));
  }
  /** Throws unless the answer holds `text`, since a refusal would be quicker. */
  async function call(name: string, input: object, text: string): Promise<void> {
    const line = await request("tools/call", { name, arguments: input });
    if (!line.includes(text)) throw new Error(`The call failed: ${line.subarray(0, 300)}`);
  }
  return { child, request, call };
}

const [direct, proxied] = [clientOf([SERVER, "stdio"]), clientOf([SERVER, "stdio"], "everything")];
const [directFiles, proxiedFiles] = [clientOf([FILES, machine.project]), clientOf([FILES, machine.project], "files")];
try {
  await machine.startDaemon();
  const daemon = new Connection(machine.state.socket);
  const { tools } = JSON.parse(`${await proxied.request("tools/list", {})}`).result as { tools: { name: string }[] };
  const input = { message: "hello" };
  const question = {
    server: "everything",
    workspace: machine.project,
    cwd: machine.project,
    agent: "mcp-client",
    session: "bench",
    mode: "attended",
    call: { tool: "echo", arguments: input },
    definition: tools.find(({ name }) => name === "echo"),
  };
  async function ask(): Promise<void> {
    const { decision } = await daemon.call<Enforcement>("shiin.mcp.evaluate", { id: randomUUID(), ...question });
    if (decision.decision !== "allow") throw new Error(`The call was not allowed: ${decision.reason}`);
  }

  const small = await interleave(
    {
      direct: () => direct.call("echo", input, "Echo: hello"),
      daemon: ask,
      proxied: () => proxied.call("echo", input, "Echo: hello"),
    },
    ROUNDS,
  );
  report("A call straight to server-everything, median", small.direct.median, "ms");
  report("The daemon's answer to that call, median", small.daemon.median, "ms");
  report("The call through the proxy, median", small.proxied.median, "ms");
  report("The call through the proxy, p99", small.proxied.p99, "ms");
  report("What the proxy adds", small.proxied.median - small.direct.median - small.daemon.median, "ms", { atMost: 1 });
  report("The proxy's resident memory", residentMegabytes(proxied.child.pid), "MB");

  const whole = `"${"x".repeat(LARGE_BYTES)}"`;
  const read = (client: typeof direct) => () => client.call("read_text_file", { path: "large.txt" }, whole);
  const large = await interleave({ direct: read(directFiles), proxied: read(proxiedFiles) }, 10);
  report("A 10 MB file straight from server-filesystem, median", large.direct.median, "ms");
  report("The same through the proxy, median", large.proxied.median, "ms");
} finally {
  for (const { child } of [direct, proxied, directFiles, proxiedFiles]) child.kill();
  machine.remove();
}
