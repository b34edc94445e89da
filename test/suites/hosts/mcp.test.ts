// Real hosts, each with both its hook and a wrapped server.
import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { installedFile } from "../../../daemon/base/install.ts";
import { chosenAgents } from "../../../ops/hosts/agents.ts";
import { Rig } from "../../../ops/hosts/rig.ts";

const SERVER = installedFile("node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
const FILES = {
  ".env": "KEY=hunter2\n",
  // `wrap` leaves `oauth` on an entry that it turns into a command, so a host must bear with it there.
  ".mcp.json": JSON.stringify({ mcpServers: { files: { command: "node", args: [SERVER, "."], oauth: {} } } }),
  ".claude/settings.local.json": JSON.stringify({ enabledMcpjsonServers: ["files"] }),
};

const inSettings = (file) => (rig, entry) =>
  rig.write({ [file]: JSON.stringify({ ...JSON.parse(rig.read(file)), mcpServers: { files: entry } }) });

/** What the model calls a tool of the server, and how a host that does not read `.mcp.json` is given the proxy. */
const HOSTS = {
  "claude-code": { tool: (name) => ({ name: `mcp__files__${name}` }), args: ["mcp__files"] },
  codex: {
    tool: (name) => ({ name, namespace: "mcp__files" }),
    add(rig, { command, args }) {
      const table = `[mcp_servers.files]\ncommand = "${command}"\nargs = ${JSON.stringify(args)}\n`;
      rig.write({ "../.codex/config.toml": `${rig.read("../.codex/config.toml")}\n${table}` });
    },
  },
  gemini: { tool: (name) => ({ name: `mcp_files_${name}` }), add: inSettings("../.gemini/settings.json") },
  qwen: { tool: (name) => ({ name: `mcp__files__${name}` }), add: inSettings("../.qwen/settings.json") },
  pi: {
    tool: (name) => ({ name: `mcp__files__${name}` }),
    add: (rig, entry) =>
      rig.write({
        "../.pi/agent/mcp.json": JSON.stringify({ mcpServers: { files: { ...entry, exposure: "direct" } } }),
      }),
  },
  opencode: {
    tool: (name) => ({ name: `files_${name}` }),
    add: (rig, { command, args }) =>
      rig.write({
        "opencode.json": JSON.stringify({ mcp: { files: { type: "local", command: [command, ...args] } } }),
      }),
  },
  copilot: { tool: (name) => ({ name: `files-${name}` }) },
};

test.for(chosenAgents().filter(({ host }) => host in HOSTS))(
  "a call from $host to a wrapped server is decided once",
  { timeout: 180_000 },
  async (agent) => {
    const { tool, add, args = [] } = HOSTS[agent.host];
    const rig = new Rig(agent, FILES);
    onTestFinished(() => rig.remove());
    await rig.install();
    symlinkSync(installedFile("dist/shiin-mcp-proxy.js"), join(rig.dir, "bin/shiin-mcp-proxy"));
    add?.(rig, { command: "shiin-mcp-proxy", args: ["--name", "files", "--", "node", SERVER, "."] });
    const setup = rig.shiin(["setup", "--host", agent.host, "--yes"]);
    expect(setup.status, setup.stdout + setup.stderr).toBe(0);
    rig.enrol(`${rig.read(".shiin/policy.toml")}\n[mcp.files]\nmapping = "filesystem"\n`);
    expect(rig.shiin(["mcp", "wrap"]).status).toBe(0);

    function* script() {
      const wrote = yield { ...tool("write_file"), input: { path: "made.txt", content: "made" } };
      expect(wrote).toContain("Successfully wrote");
      expect(yield { ...tool("read_text_file"), input: { path: ".env" } }).toContain("Shiin denied");
    }
    await rig.session(script, { args: [...agent.args, ...args] });
    expect(existsSync(rig.path("made.txt"))).toBe(true);
    const events = rig.read(".shiin/audit.jsonl").split("\n");
    const requests = events.filter((line) => line.includes("request.received") && line.includes("mcp.tool.files"));
    expect(requests).toEqual(Array(2).fill(expect.stringContaining(`"${agent.host}"`)));
  },
);
