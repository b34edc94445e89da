// Shiin's plugin for OpenCode, which calls everything that this file exports.
import { askHook, launchWords, tellHook } from "./hooks.ts";

interface Instance {
  client: { tui: { showToast(request: { body: object }): Promise<unknown> } };
  directory: string;
  worktree: string;
}

/** By tool, what to do with every use of it, or with each pattern. The last rule that matches decides. */
type Permissions = Record<string, string | Record<string, string> | undefined>;

interface Config {
  mcp?: object;
  permission?: Permissions;
  agent?: Record<string, { permission?: Permissions } | undefined>;
}

interface Message {
  parts: { tool?: string; state?: { input?: { command?: unknown } } }[];
}

const TOAST_MS = 12_000;

export default async function shiin({ client, directory, worktree }: Instance) {
  const known: { directory: string; worktree: string; servers?: string[] } = { directory, worktree };
  await tellHook("session");
  return {
    async config(config: Config) {
      known.servers = Object.keys(config.mcp ?? {});
      for (const each of [config, ...Object.values(config.agent ?? {})]) allowLauncher(each?.permission);
    },

    async "tool.execute.before"(input: object, output: { args: object }) {
      const { decision, reason, systemMessage: message, updatedInput } = await askHook({ ...known, input, output });
      if (message) {
        const body = { title: "Shiin", message, variant: "warning", duration: TOAST_MS };
        client.tui.showToast({ body }).catch(() => {});
      }
      if (decision !== "allow") throw new Error(reason);
      // OpenCode keeps its own reference to the arguments.
      Object.assign(output.args, updatedInput);
    },

    "tool.execute.after": (input: object) => tellHook("after", { ...known, input }),

    // OpenCode stores the rewritten line as the call's own. The model gets what it wrote, so that it does not copy the form.
    async "experimental.chat.messages.transform"(_: object, { messages }: { messages: Message[] }) {
      for (const { tool, state } of messages.flatMap(({ parts }) => parts)) {
        const command = state?.input?.command;
        if (tool !== "bash" || !state || typeof command !== "string" || !command.startsWith(`${launchWords()} `))
          continue;
        state.input = { ...state.input, command: command.slice(command.indexOf("\n") + 1) };
      }
    },
  };
}

/**
 * OpenCode's rules judge each command of a line, so those that start a confined one need a rule. It gets a key of its
 * own, which comes last and leaves the person's rules in their order.
 */
function allowLauncher(permissions: Permissions | undefined): void {
  const launch = launchWords();
  const rules = Object.entries(permissions ?? {}).findLast(([tool]) => tool === "bash" || tool === "*")?.[1];
  if (!launch || !permissions || !rules) return;
  const [pattern, action] = typeof rules === "string" ? ["*", rules] : (Object.entries(rules).at(-1) ?? []);
  // That takes the tool away, and any later rule would bring it back.
  if (pattern === "*" && action === "deny") return;
  permissions["bash*"] = { ...Object(permissions["bash*"]), [`${launch} *`]: "allow", exit: "allow" };
}
