// How to run each real coding agent offline, with its own prompts off, and what its model calls its tools.
import { homedir } from "node:os";
import { join } from "node:path";
import { PROMPT, type ToolUse } from "./model.ts";

export const HOSTS_DIR = process.env.SHIIN_HOSTS_DIR || join(homedir(), ".cache/shiin-hosts");

export interface Agent {
  host: string;
  package: string;
  /** Its name on PATH, and the file in node_modules that this stands for. */
  program: [name: string, file: string];
  /** It needs a newer Node.js than Shiin does, and gets `NEWER_NODE`. */
  needsNewerNode?: boolean;
  /** For one headless run. */
  args: string[];
  env(model: string): Record<string, string>;
  /** What a person who already uses it has in their home folder. */
  homeFiles(project: string, model: string): Record<string, string>;
  shell(command: string): ToolUse;
  /** Paths are absolute. */
  read(path: string): ToolUse;
  search(pattern: string, folder: string, glob?: string): ToolUse;
  write(path: string, line: string): ToolUse;
  edit(path: string, oldLine: string, newLine: string): ToolUse;
}

const KEY = "not-a-real-key-0123456789";
const PLATFORM = `${process.platform}-${process.arch}`;
/** The official build, which is what npm's `node` package installs. */
export const NEWER_NODE = { package: `node-${PLATFORM.replace(/^darwin-arm64$/, "bin-$&")}`, version: "22.24.0" };
const json = JSON.stringify;
const patch = (body: string): ToolUse => ({ name: "apply_patch", input: `*** Begin Patch\n${body}\n*** End Patch\n` });

const AGENTS: Agent[] = [
  {
    host: "claude-code",
    package: "@anthropic-ai/claude-code",
    program: ["claude", `@anthropic-ai/claude-code-${PLATFORM}/claude`],
    // Not bypassPermissions, which Claude Code refuses to root, as CI often is.
    args: ["-p", PROMPT, "--permission-mode", "acceptEdits", "--allowedTools", "Bash,Read,Write,Edit,Glob,Grep"],
    env: (model) => ({
      ANTHROPIC_BASE_URL: model,
      ANTHROPIC_API_KEY: KEY,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      // The script calls a server's tools in its first turn, however slowly the server starts.
      CLAUDE_CODE_MCP_STARTUP_WAIT_MS: "60000",
      DISABLE_AUTOUPDATER: "1",
      DISABLE_TELEMETRY: "1",
    }),
    homeFiles: (project) => ({
      ".claude/settings.json": json({ theme: "dark" }),
      ".claude.json": json({
        hasCompletedOnboarding: true,
        customApiKeyResponses: { approved: [KEY.slice(-20)] },
        projects: { [project]: { hasTrustDialogAccepted: true } },
      }),
    }),
    shell: (command) => ({ name: "Bash", input: { command } }),
    read: (file_path) => ({ name: "Read", input: { file_path } }),
    search: (pattern, path, glob) => ({ name: "Grep", input: { pattern, path, glob, output_mode: "content" } }),
    write: (file_path, line) => ({ name: "Write", input: { file_path, content: `${line}\n` } }),
    edit: (file_path, old_string, new_string) => ({ name: "Edit", input: { file_path, old_string, new_string } }),
  },
  {
    host: "codex",
    package: "@openai/codex",
    program: ["codex", "@openai/codex/bin/codex.js"],
    args: ["exec", "--dangerously-bypass-approvals-and-sandbox", PROMPT],
    env: () => ({ SCRIPTED_KEY: KEY }),
    homeFiles: (project, model) => ({
      ".codex/config.toml": `# A comment that setup must keep.
model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
# Otherwise a turn starts without the tools of a server that takes over a second to start.
mcp_optional_startup_grace_ms = 60000

[analytics]
enabled = false

[features]
plugins = false

[model_providers.scripted]
name = "scripted"
base_url = "${model}/v1"
wire_api = "responses"
env_key = "SCRIPTED_KEY"

[projects.${json(project)}]
trust_level = "trusted"
`,
    }),
    shell: (cmd) => ({ name: "exec_command", input: { cmd } }),
    read: (path) => ({ name: "exec_command", input: { cmd: `sed -n 1,200p ${json(path)}` } }),
    search: (pattern, folder, glob) => ({
      name: "exec_command",
      input: { cmd: `rg --hidden ${glob ? `-g ${json(glob)}` : ""} ${pattern} ${json(folder)}` },
    }),
    write: (path, line) => patch(`*** Add File: ${path}\n+${line}`),
    edit: (path, oldLine, newLine) => patch(`*** Update File: ${path}\n@@\n-${oldLine}\n+${newLine}`),
  },
  {
    host: "gemini",
    package: "@google/gemini-cli",
    program: ["gemini", "@google/gemini-cli/bundle/gemini.js"],
    args: ["--model", "gemini-2.5-flash", "--approval-mode", "yolo", "--prompt", PROMPT],
    env: (model) => ({
      GOOGLE_GEMINI_BASE_URL: model,
      GEMINI_API_KEY: KEY,
      GEMINI_CLI_TRUST_WORKSPACE: "true",
      GEMINI_CLI_NO_RELAUNCH: "true",
    }),
    homeFiles: () => ({
      ".gemini/settings.json": json({
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
        privacy: { usageStatisticsEnabled: false },
        security: { auth: { selectedType: "gemini-api-key" } },
      }),
    }),
    shell: (command) => ({ name: "run_shell_command", input: { command } }),
    read: (file_path) => ({ name: "read_file", input: { file_path } }),
    search: (pattern, dir_path, include_pattern) => ({
      name: "grep_search",
      input: { pattern, dir_path, include_pattern },
    }),
    write: (file_path, line) => ({ name: "write_file", input: { file_path, content: `${line}\n` } }),
    edit: (file_path, old_string, new_string) => ({
      name: "replace",
      input: { file_path, old_string, new_string, instruction: "Change it." },
    }),
  },
  {
    host: "copilot",
    package: "@github/copilot",
    program: ["copilot", `@github/copilot-${PLATFORM}/copilot`],
    args: ["-p", PROMPT, "--allow-all", "--no-auto-update", "--disable-builtin-mcps"],
    env: (model) => ({
      COPILOT_OFFLINE: "true",
      COPILOT_MODEL: "claude-sonnet-4.5",
      COPILOT_PROVIDER_TYPE: "anthropic",
      COPILOT_PROVIDER_BASE_URL: model,
      COPILOT_PROVIDER_API_KEY: KEY,
      // It unpacks itself there, which is slow enough to do only once.
      XDG_CACHE_HOME: join(HOSTS_DIR, "cache"),
    }),
    homeFiles: (project) => ({ ".copilot/config.json": json({ trustedFolders: [project] }) }),
    shell: (command) => ({ name: "bash", input: { command, description: "Run it" } }),
    read: (path) => ({ name: "view", input: { path } }),
    search: (pattern, paths, glob) => ({ name: "grep", input: { pattern, paths, glob, output_mode: "content" } }),
    write: (path, line) => ({ name: "create", input: { path, file_text: `${line}\n` } }),
    edit: (path, old_str, new_str) => ({ name: "edit", input: { path, old_str, new_str } }),
  },
  {
    host: "opencode",
    package: "opencode-ai",
    program: ["opencode", `opencode-${PLATFORM}/bin/opencode`],
    args: ["run", PROMPT],
    env: () => ({
      OPENCODE_DISABLE_AUTOUPDATE: "1",
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
      OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
      npm_config_offline: "true",
    }),
    homeFiles: (_project, model) => ({
      ".config/opencode/opencode.json": json({
        model: "anthropic/claude-sonnet-4-5",
        provider: { anthropic: { options: { baseURL: `${model}/v1`, apiKey: KEY } } },
        permission: "allow",
      }),
    }),
    shell: (command) => ({ name: "bash", input: { command } }),
    read: (filePath) => ({ name: "read", input: { filePath } }),
    search: (pattern, path, include) => ({ name: "grep", input: { pattern, path, include } }),
    write: (filePath, line) => ({ name: "write", input: { filePath, content: `${line}\n` } }),
    edit: (filePath, oldString, newString) => ({ name: "edit", input: { filePath, oldString, newString } }),
  },
  {
    host: "pi",
    package: "@earendil-works/pi-coding-agent",
    program: ["pi", "@earendil-works/pi-coding-agent/dist/bundle/cli.js"],
    needsNewerNode: true,
    args: ["--print", PROMPT],
    env: () => ({ PI_OFFLINE: "1" }),
    homeFiles: (_project, baseUrl) => ({
      ".pi/agent/models.json": json({
        providers: { scripted: { baseUrl, api: "anthropic-messages", apiKey: KEY, models: [{ id: "scripted" }] } },
      }),
      ".pi/agent/settings.json": json({
        defaultProvider: "scripted",
        defaultModel: "scripted",
        defaultTools: ["+grep", "+find", "+ls", "+codemode", "+tool_search"],
      }),
    }),
    shell: (command) => ({ name: "bash", input: { command } }),
    read: (path) => ({ name: "read", input: { path } }),
    search: (pattern, path, glob) => ({ name: "grep", input: { pattern, path, glob } }),
    write: (path, line) => ({ name: "write", input: { path, content: `${line}\n` } }),
    edit: (path, oldText, newText) => ({ name: "edit", input: { path, edits: [{ oldText, newText }] } }),
  },
  {
    host: "qwen",
    package: "@qwen-code/qwen-code",
    program: ["qwen", "@qwen-code/qwen-code/cli-entry.js"],
    needsNewerNode: true,
    args: ["--approval-mode", "yolo", "--prompt", PROMPT],
    env: (model) => ({
      ANTHROPIC_BASE_URL: model,
      ANTHROPIC_API_KEY: KEY,
      ANTHROPIC_MODEL: "claude-sonnet-4-5",
      QWEN_CODE_NO_RELAUNCH: "true",
    }),
    homeFiles: () => ({
      ".qwen/settings.json": json({
        general: { enableAutoUpdate: false },
        privacy: { usageStatisticsEnabled: false },
        security: { auth: { selectedType: "anthropic" } },
        memory: { enableManagedAutoMemory: false },
      }),
    }),
    shell: (command) => ({ name: "run_shell_command", input: { command } }),
    read: (file_path) => ({ name: "read_file", input: { file_path } }),
    search: (pattern, path, glob) => ({ name: "grep_search", input: { pattern, path, glob } }),
    write: (file_path, line) => ({ name: "write_file", input: { file_path, content: `${line}\n` } }),
    edit: (file_path, old_string, new_string) => ({ name: "edit", input: { file_path, old_string, new_string } }),
  },
];

/** Those named, else those that SHIIN_HOSTS lists, else all. */
export function chosenAgents(names: string[] = []): Agent[] {
  const chosen = names.length > 0 ? names : process.env.SHIIN_HOSTS?.split(",").filter(Boolean);
  if (!chosen?.length) return AGENTS;
  return chosen.map((name) => {
    const agent = AGENTS.find(({ host }) => host === name);
    if (!agent) throw new Error(`No real host is named ${name}. Use ${AGENTS.map(({ host }) => host).join(", ")}.`);
    return agent;
  });
}
