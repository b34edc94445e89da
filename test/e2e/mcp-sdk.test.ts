// The official clients of both generations, through the proxy, against the reference servers and a 2026-07-28 server.
import { randomUUID } from "node:crypto";
import { existsSync, symlinkSync } from "node:fs";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { Client as FirstClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as FirstStdio } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as FirstHttp } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CreateMessageRequestSchema, ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { createServer as everything } from "@modelcontextprotocol/server-everything/dist/server/index.js";
import { expect, onTestFinished, test } from "vitest";
import { installedFile } from "../../daemon/base/install.ts";
import { policyText } from "../support/engine.ts";
import { modernServer } from "../support/mcp/modern-server.mjs";
import { newJournal, PROXY, sharedMachine, textOf, ticketIn } from "../support/mcp/proxy.ts";
import { selfSigned, serveWeb } from "../support/mcp/web.ts";

const POLICY = policyText(
  [
    { effect: "allow", action_types: ["fs.*"], resources: ["./**"] },
    { effect: "deny", resources: ["**/.env", "./shut/**"] },
    { effect: "allow", action_types: ["mcp.tool.everything.*", "mcp.tool.modern.*", "mcp.resource.*"] },
    { effect: "deny", action_types: ["mcp.tool.everything.get-sum", "mcp.tool.modern.wipe"] },
    { effect: "pending", action_types: ["mcp.tool.modern.deploy", "mcp.tool.tasks.*"] },
  ],
  { mcp: { files: { mapping: "filesystem" } } },
);
const TLS = selfSigned();
const FILES = { ".env": "KEY=1\n", "notes.txt": "hello\n", "shut/keep": "", "../root.pem": TLS.cert };
const { machine, operator } = sharedMachine(POLICY, FILES);

const reference = (name) => installedFile(`node_modules/@modelcontextprotocol/server-${name}/dist/index.js`);
const INFO = { name: "test", version: "1.0.0" };
const CAPABILITIES = { sampling: {}, elicitation: {} };
const sampled = async () => ({ role: "assistant", model: "m", content: { type: "text", text: "a sampled reply" } });
const elicited = async () => ({ action: "accept", content: { region: "north" } });

const GENERATIONS = {
  1() {
    const client = new FirstClient(INFO, { capabilities: CAPABILITIES });
    client.setRequestHandler(CreateMessageRequestSchema, sampled);
    client.setRequestHandler(ElicitRequestSchema, elicited);
    const call = (name, args = {}, options) => client.callTool({ name, arguments: args }, undefined, options);
    return { client, call, Stdio: FirstStdio, Http: FirstHttp };
  },
  2() {
    const client = new Client(INFO, { capabilities: CAPABILITIES, versionNegotiation: { mode: "auto" } });
    client.setRequestHandler("sampling/createMessage", sampled);
    client.setRequestHandler("elicitation/create", elicited);
    const call = (name, args = {}, options) => client.callTool({ name, arguments: args }, options);
    return { client, call, Stdio: StdioClientTransport, Http: StreamableHTTPClientTransport };
  },
};

/** `to` is a URL, or Node's arguments. */
async function connect(generation, to) {
  const { client, call, Stdio, Http } = GENERATIONS[generation]();
  const env = { ...machine.env, TOKEN: "a-token" };
  const stdio = { command: process.execPath, args: to, cwd: machine.project, env, stderr: "ignore" };
  onTestFinished(() => client.close());
  await client.connect(Array.isArray(to) ? new Stdio(stdio) : new Http(new URL(to)));
  return Object.assign(client, { call });
}

/** The same server twice: directly, and through the proxy. Over HTTPS it wants the bearer token. */
async function bothWays(generation, transport, name, { script, handler }) {
  const proxied = (...args) => connect(generation, [PROXY, "--name", name, ...args]);
  if (transport === "stdio") {
    return Promise.all([connect(generation, script), proxied("--", process.execPath, ...script)]);
  }
  const url = await serveWeb(handler);
  if (transport === "http") return Promise.all([connect(generation, url), proxied("--http", url)]);
  const guarded = (request, response) =>
    request.headers.authorization === "Bearer a-token" ? handler(request, response) : response.writeHead(401).end();
  const flags = ["--bearer-env", "TOKEN", "--ca-file", machine.path("../root.pem")];
  return Promise.all([connect(generation, url), proxied("--http", await serveWeb(guarded, TLS), ...flags)]);
}

async function expectSame([direct, proxied], ...asks) {
  for (const ask of asks) {
    const expected = await ask(direct);
    expect(expected.isError).toBeFalsy();
    expect(await ask(proxied)).toEqual(expected);
  }
}

/** server-everything's own HTTP mode listens on every interface, so its server is given sessions here. */
function everythingHandler(calls) {
  const sessions = new Map();
  return async (request, response) => {
    const body = request.method === "POST" ? JSON.parse(Buffer.concat(await request.toArray())) : undefined;
    if (body?.method === "tools/call") calls.push(body.params.name);
    let transport = sessions.get(request.headers["mcp-session-id"]);
    if (!transport) {
      const onsessioninitialized = (id) => sessions.set(id, transport);
      transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID, onsessioninitialized });
      await everything().server.connect(transport);
    }
    await transport.handleRequest(request, response, body);
  };
}

const DENIED = { isError: true, content: [{ type: "text", text: expect.stringContaining("Shiin denied") }] };
const MATRIX = [1, 2].flatMap((generation) => ["stdio", "http", "https"].map((transport) => [generation, transport]));

test.each([1, 2])("SDK %i with server-filesystem: rules on files govern its tools", async (generation) => {
  const pair = await bothWays(generation, "stdio", "files", { script: [reference("filesystem"), machine.project] });
  await expectSame(
    pair,
    (client) => client.listTools(),
    (client) => client.call("read_text_file", { path: machine.path("notes.txt") }),
    (client) => client.call("read_multiple_files", { paths: ["notes.txt"] }),
    (client) => client.call("list_directory", { path: "." }),
    (client) => client.call("write_file", { path: "made.txt", content: "made" }),
  );
  const [direct, proxied] = pair;
  const link = `link-${generation}`;
  symlinkSync(".env", machine.path(link));
  for (const path of [".env", machine.path(".env"), "shut/../.env", link]) {
    expect(textOf(await direct.call("read_text_file", { path }))).toBe("KEY=1\n");
    expect(await proxied.call("read_text_file", { path })).toMatchObject(DENIED);
  }
  expect(await proxied.call("write_file", { path: "shut/new", content: "" })).toMatchObject(DENIED);
  expect(await proxied.call("move_file", { source: link, destination: "moved" })).toMatchObject(DENIED);
  expect(["shut/new", "moved"].filter((name) => existsSync(machine.path(name)))).toEqual([]);
});

test.each(MATRIX)("SDK %i with server-everything over %s", async (generation, transport) => {
  const calls = [];
  const server = { script: [reference("everything"), "stdio"], handler: everythingHandler(calls) };
  const pair = await bothWays(generation, transport, "everything", server);
  await expectSame(
    pair,
    (client) => client.call("echo", { message: "héllo\n" }),
    (client) => client.call("get-tiny-image"),
    (client) => client.call("trigger-sampling-request", { prompt: "hi" }),
    (client) => client.listTools(),
    (client) => client.getPrompt({ name: "simple-prompt" }),
    async (client) => client.readResource((await client.listResources()).resources[0]),
  );
  const [, proxied] = pair;
  const progress = [];
  const onprogress = (step) => progress.push(step.progress);
  await proxied.call("trigger-long-running-operation", { duration: 0.3, steps: 3 }, { onprogress });
  expect(progress[0]).toBe(1);
  expect(await proxied.call("get-sum", { a: 1, b: 2 })).toMatchObject(DENIED);
  if (transport !== "stdio") expect([calls.includes("echo"), calls.includes("get-sum")]).toEqual([true, false]);
});

function modern(generation, transport, journal) {
  const script = [installedFile("test/support/mcp/modern-server.mjs"), journal.path];
  const handler = toNodeHandler(createMcpHandler(() => modernServer(journal.path)));
  return bothWays(generation, transport, "modern", { script, handler });
}

test.each(MATRIX)("SDK %i with a 2026-07-28 server over %s", async (generation, transport) => {
  const journal = newJournal(machine);
  const pair = await modern(generation, transport, journal);
  await expectSame(
    pair,
    (client) => client.listTools(),
    (client) => client.call("echo", { message: "é\r\nx-injected: 1" }),
    (client) => client.getPrompt({ name: "greet" }),
    (client) => client.readResource({ uri: "memo://notes" }),
  );
  const [, proxied] = pair;
  expect(await proxied.call("wipe")).toMatchObject(DENIED);
  await expect(proxied.readResource({ uri: "file:///srv/.env" })).rejects.toThrow("Shiin denied");
  expect(journal.lines()).toEqual(["echo", "echo", "memo://notes", "memo://notes"]);
  if (generation === 1) return;

  expect(proxied.getNegotiatedProtocolVersion()).toBe("2026-07-28");
  // One approval carries a call through the server's question, and no further.
  await operator("shiin.approve.resolve", { ticket: ticketIn(await proxied.call("deploy")), resolution: "allow_once" });
  expect(textOf(await proxied.call("deploy"))).toBe("deployed to north");
  expect(textOf(await proxied.call("deploy"))).toContain("holding");
  expect(journal.lines().slice(4)).toEqual(["deploy"]);
});

test("a held task-style call reaches the client as a refusal with its ticket, and runs once that is approved", async () => {
  const client = await connect(1, [PROXY, "--name", "tasks", "--", process.execPath, reference("everything"), "stdio"]);
  const call = { name: "simulate-research-query", arguments: { topic: "tides" } };
  const start = async () =>
    (await client.experimental.tasks.callToolStream(call, undefined, { task: {} }).next()).value;
  const { type, error } = await start();
  expect([type, error.code]).toEqual(["error", -31403]);
  await operator("shiin.approve.resolve", { ticket: /t-[0-9a-f]+/.exec(error.message)[0], resolution: "allow_once" });
  expect((await start()).type).toBe("taskCreated");
});

test("the log of all that verifies", () => {
  expect(machine.shiin(["verify"])).toMatchObject({ status: 0, stderr: "" });
});
