import type { Command } from "commander";

export function addMcpCommands(program: Command): void {
  const mcp = program.command("mcp").description("put MCP servers behind the policy, and review their tools");

  mcp
    .command("wrap")
    .description("rewrite the project's .mcp.json so that its servers run behind shiin-mcp-proxy")
    .argument("[servers...]", "by default, all")
    .action(async (servers) => (await import("../mcp/wrap.ts")).wrapCommand(servers));

  mcp
    .command("unwrap")
    .description("put the servers in .mcp.json back as they were")
    .argument("[servers...]", "by default, all")
    .action(async (servers) => (await import("../mcp/wrap.ts")).unwrapCommand(servers));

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
