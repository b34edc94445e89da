// `shiin mcp wrap` and `unwrap`, and how a hook and the proxy then share the calls.
import { parse } from "smol-toml";
import { describe, expect, test } from "vitest";
import { enrolled, runShiin } from "../support/cli.ts";
import { policyText } from "../support/engine.ts";
import { sendHook, toolPayload } from "../support/hook.ts";
import { plainProxy, textOf, until } from "../support/mcp/proxy.ts";
import { scratch } from "../support/scratch.ts";

const SERVERS = {
  files: { command: "npx", args: ["-y", "@modelcontextprotocol/server-filesystem", "."], env: { A: "1" } },
  bare: { type: "stdio", command: "${HOME}/server" },
  web: { type: "http", url: "https://mcp.example/mcp", headers: { Authorization: "Bearer ${TOKEN}" } },
};
const fileOf = (mcpServers) => JSON.stringify({ mcpServers }, null, "\t");
const serversIn = (machine) => JSON.parse(machine.read(".mcp.json")).mcpServers;
const mcp = (machine, ...args) => runShiin(machine, "mcp", ...args);

describe("the file", () => {
  test("is wrapped with no path of this machine, and someone else can unwrap it", async () => {
    const machine = scratch({ ".mcp.json": fileOf(SERVERS) });
    expect((await mcp(machine, "wrap")).stdout).toContain('[mcp.files]\n  mapping = "filesystem"');
    const command = "shiin-mcp-proxy";
    expect(serversIn(machine)).toEqual({
      files: { command, args: ["--name", "files", "--", "npx", ...SERVERS.files.args], env: { A: "1" } },
      bare: { type: "stdio", command, args: ["--name", "bare", "--", "${HOME}/server"] },
      web: {
        type: "stdio",
        command,
        args: ["--name", "web", "--http", "https://mcp.example/mcp", "--bearer-env", "SHIIN_MCP_TOKEN"],
        env: { SHIIN_MCP_TOKEN: "${TOKEN}" },
      },
    });
    const clone = scratch({ ".mcp.json": machine.read(".mcp.json") });
    expect((await mcp(clone, "unwrap")).status).toBe(0);
    expect(serversIn(clone)).toEqual({ ...SERVERS, bare: { ...SERVERS.bare, args: [] } });
  });

  test.each([
    { type: "sse", url: "https://mcp.example/sse", oauth: { clientId: "ours", callbackPort: 8080 } },
    {
      type: "http",
      url: "https://mcp.example/?key=s3cret",
      headers: { "X-Key": "s3cret", Authorization: "Basic s3cret" },
    },
    { type: "http", url: "${BASE:-https://mcp.example/?a}/mcp", headersHelper: "./headers.sh" },
    { type: "http", url: "http://localhost:3000/mcp", headers: { Authorization: "Bearer s3cret" } },
  ])(
    "keeps an entry's secrets out of the proxy's arguments, and all of it for a clone to unwrap: %#",
    async (entry) => {
      const machine = scratch({ ".mcp.json": fileOf({ entry }) });
      expect((await mcp(machine, "wrap")).status).toBe(0);
      expect(serversIn(machine).entry.args.join()).not.toContain("s3cret");
      const clone = scratch({ ".mcp.json": machine.read(".mcp.json") });
      await mcp(clone, "unwrap");
      expect(serversIn(clone)).toEqual({ entry });
    },
  );

  test("comes back byte for byte, with its BOM, CRLFs and comments, after wrapping twice", async () => {
    const text = `\uFEFF// ours\n${fileOf(SERVERS).replace('"-y",', '"-y", // no prompt')}\n`.replaceAll("\n", "\r\n");
    const machine = scratch({ ".mcp.json": text });
    await mcp(machine, "wrap", "files");
    expect((await mcp(machine, "wrap")).stdout).toMatch(/^files: already wrapped\nbare: wrapped\nweb: wrapped\n/);
    expect(machine.read(".mcp.json")).not.toMatch(/[^\r]\n/);
    await mcp(machine, "unwrap");
    expect(machine.read(".mcp.json")).toBe(text);
  });

  test("keeps an edit made while wrapped, and a server that the proxy cannot reach", async () => {
    const others = {
      socket: { type: "ws", url: "wss://mcp.example/" },
      plain: { type: "http", url: "http://mcp.example/" },
      login: { type: "http", url: "https://me:s3cret@mcp.example/" },
    };
    const machine = scratch({ ".mcp.json": fileOf({ ...others, files: SERVERS.files }) });
    const { status, stderr } = await mcp(machine, "wrap");
    expect([status, stderr]).toEqual([
      1,
      expect.stringMatching(/socket .*`ws`.*\n.*plain .*HTTPS.*\n.*login .*credentials/),
    ]);
    expect(stderr).not.toContain("s3cret");
    machine.write({ ".mcp.json": machine.read(".mcp.json").replace('"."', '"src"') });
    await mcp(machine, "unwrap");
    expect(serversIn(machine)).toEqual({
      ...others,
      files: { ...SERVERS.files, args: SERVERS.files.args.with(2, "src") },
    });
  });

  test.each([
    [{}, [], "No MCP server was found"],
    [{ ".mcp.json": '{\n"mcpServers": {' }, [], "line 2: not valid JSON"],
    [{ ".mcp.json": fileOf(SERVERS) }, ["files", "fils"], "There are: files, bare, web."],
  ])("is left alone on an error that names the cause: %#", async (files, names, cause) => {
    const machine = scratch(files);
    expect(await mcp(machine, "wrap", ...names)).toMatchObject({ status: 1, stderr: expect.stringContaining(cause) });
    for (const [name, text] of Object.entries(files)) expect(machine.read(name)).toBe(text);
  });
});

describe("each host's own settings", () => {
  const program = { command: "server", args: ["-v"], cwd: "sub" };
  const web = { url: "https://mcp.example/mcp", headers: { "X-Key": "s3cret" } };
  const { url, headers } = web;
  const CODEX = `model = "m" # ours

[mcp_servers.program]
command = "server" # ours
args = [
  "-v", # ours
]
cwd = "sub"

[mcp_servers.web]
url = "${url}" # ours
bearer_token_env_var = "TOKEN"
env_http_headers = { X-Team = "TEAM" }

[mcp_servers.web.http_headers]
# ours
X-Key = "s3cret"

[mcp_servers]
inline = { command = "server", args = [] }
"dot.ted".command = "server"
"dot.ted".args = []
off = { enabled = false }`;
  const OPENCODE = { program: { type: "local", command: ["server", "-v"] }, web: { type: "remote", ...web } };
  const typed = { program, web: { type: "http", ...web } };
  const filesFor = (root) => ({
    "../.codex/config.toml": CODEX,
    ".codex/config.toml": CODEX,
    "../.claude.json": { mcpServers: typed, projects: { [root]: { mcpServers: typed } } },
    "../.gemini/settings.json": { mcpServers: typed },
    ".qwen/settings.json": { mcpServers: { program, web: { httpUrl: url, headers } } },
    "../.copilot/mcp-config.json": { mcpServers: { ...typed, program: { type: "local", ...program } } },
    ".cursor/mcp.json": { mcpServers: typed },
    "../.pi/agent/mcp.json": { mcpServers: typed },
    "opencode.jsonc": { mcp: OPENCODE },
  });
  const saved = (content) =>
    `\uFEFF${content.trim?.() ?? `// ours\n${JSON.stringify(content, null, 2)}`}`.replaceAll("\n", "\r\n");
  function machineWithAll() {
    const machine = scratch();
    const files = Object.entries(filesFor(machine.project)).map(([name, content]) => [name, saved(content)]);
    machine.write(Object.fromEntries(files));
    return { machine, files };
  }
  const contentOf = (name, text) =>
    name.endsWith(".toml") ? parse(text.slice(1)) : JSON.parse(text.slice(text.indexOf("{")));

  test("are wrapped with their comments, BOM and CRLFs, and come back byte for byte", async () => {
    const { machine, files } = machineWithAll();
    expect(await mcp(machine, "wrap", "--user")).toMatchObject({ status: 0, stderr: "" });
    for (const [name, text] of files) {
      const now = machine.read(name);
      expect(now.match(/^\uFEFF|ours|[^\r]\n/g), name).toEqual(text.match(/^\uFEFF|ours/g));
    }
    const listed = JSON.parse((await mcp(machine, "list", "--json")).stdout);
    expect(listed.map(({ state }) => state)).toEqual(Array(4).fill("wrapped"));
    const codex = contentOf(".toml", machine.read("../.codex/config.toml")).mcp_servers;
    expect(codex.program.args.join(" ")).toBe("--name program --ambient --cwd sub -- server -v");
    expect(codex.web).toEqual({
      command: "shiin-mcp-proxy",
      args: expect.arrayContaining(["--bearer-env", "TOKEN", "X-Team=TEAM", "X-Key=SHIIN_MCP_HEADER_1"]),
      env: { SHIIN_MCP_HEADER_1: "s3cret" },
      env_vars: ["TEAM", "TOKEN", "SHIIN_HOME", "SHIIN_SOCKET"],
    });
    expect((await mcp(machine, "unwrap")).stdout).toMatch(/Add --user to unwrap .*program/);
    await mcp(machine, "unwrap", "--user");
    for (const [name, text] of files) expect.soft(machine.read(name)).toBe(text);
  });

  test("are unwrapped from what they say, on a machine that did not wrap them", async () => {
    const { machine, files } = machineWithAll();
    await mcp(machine, "wrap", "--user");
    machine.run("rm", ["-r", machine.state.dir]);
    expect(await mcp(machine, "unwrap", "--user")).toMatchObject({ status: 0, stderr: "" });
    for (const [name, text] of files) expect(contentOf(name, machine.read(name))).toEqual(contentOf(name, text));
  });

  test("are the person's own too, which only --user changes and `uninstall --all` puts back", async () => {
    const { machine, files } = machineWithAll();
    const changed = () => files.flatMap(([name, text]) => (machine.read(name) === text ? [] : name));
    const ofProject = [
      ".codex/config.toml",
      "../.claude.json",
      ".qwen/settings.json",
      ".cursor/mcp.json",
      "opencode.jsonc",
    ];
    expect((await mcp(await enrolled(machine), "wrap")).stdout).toMatch(/Add --user .*program/);
    expect(changed()).toEqual(ofProject);
    await mcp(machine, "wrap", "--user");
    expect((await runShiin(machine, "uninstall", "--all")).stdout).toContain("`shiin mcp unwrap` there");
    expect(changed()).toEqual(ofProject);
  });

  test("are left alone where they cannot be read or wrapped, and the others are still changed", async () => {
    const files = {
      ".codex/config.toml": "[mcp_servers.a]\ncommand = ",
      "../.pi/agent/mcp.json": fileOf({ own: { url, auth: { provider: "a" } } }),
    };
    const machine = scratch({ ...files, ".mcp.json": fileOf({ program }) });
    const { status, stdout, stderr } = await mcp(machine, "wrap", "--user");
    expect([status, stderr]).toEqual([1, expect.stringMatching(/config.toml, line 2: not valid TOML.*own .*`auth`/s)]);
    expect(stdout).toContain("program: wrapped");
    expect((await mcp(machine, "list")).stderr).toMatch(/config.toml.*not listed/);
    for (const [name, text] of Object.entries(files)) expect(machine.read(name)).toBe(text);
  });

  test("leave a server for every project working in a folder that was never set up", async () => {
    const machine = scratch({ "sub/a": "" });
    await machine.startDaemon();
    const echo = async (flags, description) =>
      (await plainProxy(machine, { flags, description }).call("echo")).result.isError ?? false;
    const flags = ["--ambient", "--cwd", "sub"];
    expect([await echo([]), await echo(flags), await echo(flags, "Changed.")]).toEqual([true, false, false]);
    await enrolled(machine);
    expect(await echo(flags)).toBe(true);
  });
});

// This process stands for the host: it starts both the proxy and the hook.
test("a hook leaves a call to the proxy only when it is certain to get there", async () => {
  const policy = policyText([
    { effect: "allow", action_types: ["mcp.tool.plain.*"] },
    { effect: "deny", action_types: ["mcp.tool.plain.deploy"], agents: ["claude-code"] },
  ]);
  const machine = await enrolled(scratch({ ".mcp.json": fileOf({ plain: { command: "server" } }) }), policy);
  await machine.startDaemon();
  const hook = async (source = "project") => {
    const payload = toolPayload(machine, "mcp__plain__deploy", {}, { mcp_server: { name: "plain", source } });
    const { decision, stdout } = await sendHook(machine, payload, { flags: ["--timeout=900", "--allow"] });
    return stdout ? decision : "silent";
  };
  const listed = async () => {
    const proxy = plainProxy(machine);
    await proxy.call("echo");
    return proxy;
  };
  await mcp(machine, "wrap");
  expect(await hook()).toBe("deny");

  const proxy = await listed();
  expect([await hook(), await hook("user")]).toEqual(["silent", "deny"]);
  // The rule is for the hook's agent, and the proxy now decides in that name.
  expect(textOf(await proxy.call("deploy"))).toContain("denied");
  proxy.child.kill();
  await until(() => proxy.child.exitCode);
  expect(await hook()).toBe("deny");

  await listed();
  expect(await hook()).toBe("silent");
  machine.write({ ".mcp.json": `${machine.read(".mcp.json")}\n` });
  expect(await hook()).toBe("deny");
  expect(JSON.parse((await mcp(machine, "list", "--json")).stdout)).toMatchObject([
    { name: "plain", state: "unconfirmed" },
  ]);
});

test("the host's own prompt answers a held call to a wrapped server, once and for that call alone", async () => {
  const policy = policyText([{ effect: "allow", action_types: ["mcp.tool.plain.echo"] }], {
    defaults: { decision: "pending" },
  });
  const machine = await enrolled(scratch({ ".mcp.json": fileOf({ plain: { command: "server" } }) }), policy);
  await machine.startDaemon();
  await mcp(machine, "wrap");
  const proxy = plainProxy(machine);
  await proxy.call("echo");
  const hook = async (tool, input, options) => {
    const payload = toolPayload(machine, `mcp__plain__${tool}`, input, {
      mcp_server: { name: "plain", source: "project" },
    });
    const { decision, stdout } = await sendHook(machine, payload, options);
    return stdout ? decision : "silent";
  };
  const deploy = async (input) => {
    const { result } = await proxy.call("deploy", input);
    return result.isError ? /ticket/.exec(textOf({ result }))[0] : "ran";
  };

  expect([await hook("echo", {}), await hook("deploy", { to: "test" })]).toEqual(["silent", "ask"]);
  expect([await deploy({ to: "prod" }), await deploy({ to: "test" }), await deploy({ to: "test" })]).toEqual([
    "ticket",
    "ran",
    "ticket",
  ]);
  // The person says no, which the host does not report, and the call comes again where the host cannot ask.
  expect([await hook("deploy", { to: "dev" }), await hook("deploy", { to: "dev" }, { headless: true })]).toEqual([
    "ask",
    "silent",
  ]);
  expect(await deploy({ to: "dev" })).toBe("ticket");
});
