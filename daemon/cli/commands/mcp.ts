import type { Command } from "commander";

export function addMcpCommands(program: Command): void {
  const mcp = program.command("mcp").description("put MCP servers behind the policy, and review their tools");

  mcp
    .command("wrap")
    .description("put this project's servers, in .mcp.json and each host's settings, behind shiin-mcp-proxy")
    .argument("[servers...]", "by default, all")
    .option("--user", "also the servers that you set up for every project")
    .action(async (servers, options) => (await import("../mcp/wrap.ts")).wrapCommand(servers, options));

  mcp
    .command("unwrap")
    .description("put those servers back as they were")
    .argument("[servers...]", "by default, all")
    .option("--user", "also the servers that you set up for every project")
    .action(async (servers, options) => (await import("../mcp/wrap.ts")).unwrapCommand(servers, options));

  mcp
    .command("login")
    .description("sign in to a server with OAuth, so that the proxy's calls to it carry a token")
    .argument("<server>", "its name, or its URL")
    .option("--scope <scopes>", "what to ask for, separated by spaces (default: what the server suggests)")
    .option("--client-id <id>", "a client that is already registered with the authorization server")
    .option("--client-secret-env <name>", "the environment variable that holds that client's secret")
    .option("--callback-port <port>", "the port of that client's redirect URI, http://localhost:PORT/callback")
    .option("--ca-file <file>", "a PEM root to trust as well as the usual ones")
    .option("--no-browser", "only print the address to open")
    .action(async (server, options) => (await import("../mcp/login.ts")).loginCommand(server, options));

  mcp
    .command("logout")
    .description("revoke a server's tokens, and forget them")
    .argument("<server>", "its name, or its URL")
    .action(async (server) => (await import("../mcp/login.ts")).logoutCommand(server));

  mcp
    .command("list")
    .description("show the project's servers, and each tool that the proxy has seen by its name in policy")
    .option("--json", "print JSON")
    .action(async (options) => (await import("../mcp/tools.ts")).listCommand(options));

  mcp
    .command("accept")
    .description("show how tools have changed since they were first seen, and accept the new definitions")
    .argument("[server]", "only this server's tools")
    .argument("[tool]", "only this tool")
    .option("--yes", "accept without asking")
    .action(async (server, tool, options) => (await import("../mcp/tools.ts")).acceptCommand(server, tool, options));
}
