// A server with no library between it and the wire. It appends each line that it gets to a journal, as it came.
import { spawn } from "node:child_process";
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

const [journal, description = "As first seen."] = process.argv.slice(2);
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);

const TOOLS = {
  echo: (id, args) => send({ id, result: { content: [], structuredContent: args } }),
  deploy: (id) => send({ id, result: { content: [] } }),
  large: (id, { bytes }) => send({ id, result: { content: [{ type: "text", text: "x".repeat(bytes) }] } }),
  say: (_, { lines }) => process.stdout.write(lines),
  crash: () => process.exit(3),
  // From here on only SIGKILL ends it, or the process that it starts.
  linger(id) {
    const stubborn = 'process.on("SIGTERM", () => {}); setInterval(() => {}, 1000);';
    const child = spawn(process.execPath, ["-e", stubborn], { stdio: "ignore" });
    process.on("SIGTERM", () => {});
    send({ id, result: { pids: [process.pid, child.pid] } });
  },
};

for await (const line of createInterface(process.stdin)) {
  appendFileSync(journal, `${line}\n`);
  const { id, method, params } = JSON.parse(line);
  const tools = Object.keys(TOOLS).map((name) => ({ name, description: name === "echo" ? description : name }));
  if (method === "tools/call") (TOOLS[params.name] ?? TOOLS.deploy)(id, params.arguments);
  else if (method === "tools/list") send({ id, result: { tools } });
  else if (method === "resources/read") send({ id, result: { contents: [], ttlMs: 5000, cacheScope: "public" } });
  else if (method !== undefined && id !== undefined) send({ id, result: {} });
}
