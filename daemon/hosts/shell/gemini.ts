// Confining Gemini CLI's shell tool.
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { realDisk } from "../../base/disk.ts";
import type { Machine, Wiring } from "../host.ts";
import { otherHookIn } from "./other-hooks.ts";
import { launchPrefix, type ShellMachine, type ShellTools } from "./rewrite.ts";
import { ownFile } from "./settings.ts";

const TOOL = "run_shell_command";
const UNBALANCED =
  "Shiin did not run this command, because bash cannot parse it. Correct its syntax, and run it again.";

// In yolo mode a rule that matches is stricter than none: it refuses redirections.
const policyFor = (launcher: string) => `# Written by \`shiin setup\`, and removed by \`shiin uninstall --all\`.
# Shiin starts each confined command with these two. Your own rules still judge the command itself.
[[rule]]
toolName = "${TOOL}"
commandPrefix = [${JSON.stringify(launchPrefix(launcher))}, "exit"]
decision = "allow"
priority = 0
modes = ["default", "autoEdit"]
`;

/** Another hook, in the settings or an extension, that could rewrite a call of one of these tools. */
export function otherGeminiHook(
  tools: string[],
  wiring: Wiring,
  files: string[],
  machine: Omit<ShellMachine, "launcher">,
) {
  const extensions = join(wiring.folder(machine.env), "extensions");
  const theirs = realDisk.list(extensions).map(({ name }) => join(extensions, name, "hooks/hooks.json"));
  return otherHookIn([...files, ...theirs], { name: "gemini", wiring }, tools, machine);
}

export function geminiShell(wiring: Wiring, settingsFiles: (machine: Machine) => string[]): ShellTools {
  const rule = ownFile(wiring, "policies/shiin.toml", policyFor);
  return {
    argumentsKey: ({ tool_name }) => (tool_name === TOOL ? "tool_input" : undefined),
    hindrance(machine) {
      if (rule.isMissing(machine)) {
        return {
          message: "Gemini CLI's policies do not allow Shiin's launcher.",
          remedy: "Run `shiin setup --host gemini`, and restart Gemini CLI.",
        };
      }
      return otherGeminiHook([TOOL], wiring, settingsFiles(machine), machine);
    },
    plan:
      ({ line }) =>
      () => ({ form: "visible", ...(!staysInSubshell(line) && { refusal: UNBALANCED }) }),
    settings: [{ ...rule, done: "its policies allow the launcher, and still judge each command" }],
  };
}

/**
 * Gemini CLI puts the line, unquoted, between parentheses. After a stray `)` the rest would be past the `exit`, and run
 * unconfined. Only bash can say how bash reads a line, so it is asked, and `-n` makes it run nothing.
 */
function staysInSubshell(line: string): boolean {
  if (!line.includes(")")) return true;
  const options = { input: line, env: { PATH: `/usr/bin:/bin:${process.env.PATH}` }, timeout: 2000 };
  return spawnSync("bash", ["-n"], options).status === 0;
}
