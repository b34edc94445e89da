// Real hosts, each with both its hook and MCP servers in its own settings.
import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { stringify } from "smol-toml";
import { expect, onTestFinished, test } from "vitest";
import { installedFile } from "../../../daemon/base/install.ts";
import { chosenAgents } from "../../../ops/hosts/agents.ts";
import { Rig } from "../../../ops/hosts/rig.ts";
import { serveWeb } from "../../support/mcp/web.ts";
import { FILE_SERVER, shiin } from "./support.ts";

const [command, ...args] = FILE_SERVER;
// `wrap` leaves `oauth` on an entry that it turns into a command, so a host must bear with it there.
const files = { command, args, oauth: {} };
const http = (url, Authorization = `Bearer \${WEB_TOKEN}`) => ({ type: "http", url, headers: { Authorization } });

const inSettings = (file, more) => (rig, servers) => {
  const mcpServers = Object.fromEntries(Object.entries(servers).map(([name, entry]) => [name, { ...entry, ...more }]));
  const old = existsSync(rig.path(file)) ? JSON.parse(rig.read(file)) : {};
  rig.write({ [file]: JSON.stringify({ ...old, mcpServers }) });
};

/** By host: what its model calls a tool, how it spells `get-sum.v2` and `drop-all.v2`, and where it is given servers. */
const HOSTS = {
  "claude-code": {
    spelt: ["get-sum_v2", "drop-all_v2"],
    flags: ["mcp__files", "mcp__web", "mcp__direct"],
    add(rig, { files, ...others }) {
      inSettings(".mcp.json")(rig, { files });
      inSettings("../.claude.json")(rig, others);
      rig.write({ ".claude/settings.local.json": JSON.stringify({ enabledMcpjsonServers: ["files"] }) });
    },
  },
  codex: {
    tool: (server, name) => ({ name, namespace: `mcp__${server}` }),
    spelt: ["get_sum_v2", "drop_all_v2"],
    add(rig, { web: { url } }) {
      const web = { url, bearer_token_env_var: "WEB_TOKEN" };
      const tables = stringify({ mcp_servers: { files: { command, args }, web, direct: web } });
      rig.write({ "../.codex/config.toml": `${rig.read("../.codex/config.toml")}\n${tables}\n` });
    },
  },
  gemini: {
    tool: (server, name) => ({ name: `mcp_${server}_${name}` }),
    spelt: ["get-sum.v2", "drop-all.v2"],
    add: inSettings("../.gemini/settings.json"),
  },
  qwen: {
    spelt: ["get-sum_v2_0olw7iz", "drop-all_v2_10rnqqp"],
    add(rig, { web: { url: httpUrl, headers } }) {
      const web = { httpUrl, headers };
      inSettings("../.qwen/settings.json")(rig, { files, web, direct: web });
    },
  },
  pi: { spelt: ["get_sum_v2", "drop_all_v2"], add: inSettings("../.pi/agent/mcp.json", { exposure: "direct" }) },
  opencode: {
    tool: (server, name) => ({ name: `${server}_${name}` }),
    spelt: ["get-sum_v2", "drop-all_v2"],
    add(rig, { web: { url } }) {
      const web = { ...http(url, "Bearer {env:WEB_TOKEN}"), type: "remote", oauth: false, timeout: 60_000 };
      const files = { type: "local", command: FILE_SERVER, timeout: 60_000 };
      rig.write({ "opencode.json": JSON.stringify({ mcp: { files, web, direct: web } }) });
    },
  },
  copilot: {
    tool: (server, name) => ({ name: `${server}-${name}` }),
    spelt: ["get-sum-v2", "drop-all-v2"],
    add: inSettings("../.copilot/mcp-config.json", { tools: ["*"] }),
  },
};

const RULES = `
[mcp.files]
mapping = "filesystem"

[[rule]]
id = "web"
effect = "allow"
action_types = ["mcp.tool.web.get-*", "mcp.tool.direct.*"]

[[rule]]
id = "no-dropping"
effect = "deny"
action_types = ["mcp.tool.direct.drop-all.v2"]
`;

/** A server on loopback, which wants its token. */
async function serveTools() {
  const handle = toNodeHandler(
    createMcpHandler(() => {
      const server = new McpServer({ name: "web", version: "1.0.0" });
      for (const name of ["get-sum.v2", "drop-all.v2"])
        server.registerTool(name, { description: name }, () => ({ content: [{ type: "text", text: `ran ${name}` }] }));
      return server;
    }),
  );
  const url = await serveWeb((request, response) =>
    request.headers.authorization === "Bearer t0ken" ? handle(request, response) : response.writeHead(403).end(),
  );
  return new URL("/mcp", url).href;
}

test.for(chosenAgents())(
  "a call from $host to a wrapped server is decided once, and a deny finds a tool that it respells",
  { timeout: 180_000 },
  async (agent) => {
    const {
      tool = (server, name) => ({ name: `mcp__${server}__${name}` }),
      spelt,
      add,
      flags = [],
    } = HOSTS[agent.host];
    const rig = new Rig(agent, { ".env": "KEY=hunter2\n" });
    onTestFinished(() => rig.remove());
    await rig.install();
    rig.env.WEB_TOKEN = "t0ken";
    symlinkSync(installedFile("dist/shiin-mcp-proxy.js"), join(rig.dir, "bin/shiin-mcp-proxy"));
    const web = http(await serveTools());
    add(rig, { files, web, direct: web });
    shiin(rig, "setup", "--host", agent.host, "--yes");
    rig.enrol(rig.read(".shiin/policy.toml") + RULES);
    expect(shiin(rig, "mcp", "wrap", "--user", "files", "web").match(/: wrapped/g)).toHaveLength(2);

    function* script() {
      const wrote = yield { ...tool("files", "write_file"), input: { path: "made.txt", content: "made" } };
      expect(wrote).toContain("Successfully wrote");
      expect(yield { ...tool("files", "read_text_file"), input: { path: ".env" } }).toContain("Shiin denied");
      expect(yield { ...tool("web", spelt[0]), input: {} }).toContain("ran get-sum.v2");
      expect(yield { ...tool("direct", spelt[1]), input: {} }).toContain("Shiin denied");
    }
    await rig.session(script, { args: [...agent.args, ...flags] });
    expect(existsSync(rig.path("made.txt"))).toBe(true);
    const events = rig.read(".shiin/audit.jsonl").split("\n");
    const requests = events.filter((line) => line.includes("request.received") && line.includes("mcp.tool."));
    expect(requests).toEqual(Array(4).fill(expect.stringContaining(`"${agent.host}"`)));
    expect(shiin(rig, "mcp", "list")).toMatch(/files: wrapped\n {2}mcp.tool.*web: wrapped\n {2}mcp.tool/s);
  },
);
