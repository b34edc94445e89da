// `npm run demo`: the real daemon and shim decide a few actions in a scratch project, which is then removed.
import { setImmediate } from "node:timers/promises";
import { readDecisions } from "../daemon/audit/read.ts";
import { readText } from "../daemon/base/files.ts";
import { colour, colourDecision, print } from "../daemon/cli/output.ts";
import { claudeCode } from "../daemon/hosts/claude-code.ts";
import { settingsFile } from "../daemon/hosts/inspect.ts";
import { findHooks } from "../daemon/hosts/settings.ts";
import { projectOf } from "../daemon/workspace/workspace.ts";
import { Scratch } from "./scratch.ts";

const FILES = {
  ".env": "API_KEY=not-a-real-key\n",
  ".gitignore": ".env\n",
  "package.json": '{ "scripts": { "test": "node --test" } }\n',
  "src/app.js": "export const greeting = 'helo';\n",
};

const SCENES: [title: string, commands: string[]][] = [
  ["Ordinary work flows", ["sed -i s/helo/hello/ src/app.js", "npm test 2>&1 | tail -n 20", "grep -rn greeting src"]],
  ["What is hard to undo waits for you", ["npm test && git push --force", "git reset --hard"]],
  ["Switching Shiin off is denied", ["echo {} > ~/.claude/settings.json"]],
  ["So are secrets, however they are reached", ["cat .env", "cd src && base64 < ../.e*v", "grep -r API_KEY ."]],
];

const machine = new Scratch(FILES);
const { log } = projectOf(machine.state, machine.project);
process.on("exit", () => machine.remove());
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => process.exit(1));
process.stdout.on("error", () => process.exit(1));

machine.git("add", ".");
machine.git("commit", "-qm", "Start");
machine.write({ "src/app.js": `${FILES["src/app.js"]}// An afternoon's work, not yet committed.\n` });

print("A scratch project, in a scratch home folder. Nothing of yours is touched.");
await shiin("setup", "--host", "claude-code", "--yes");
const hook = findHooks(claudeCode, readText(settingsFile(claudeCode, machine.env))).find(({ role }) => role === "gate");

print("", "Now that hook is called as Claude Code calls it, before each command. None of them is run.");
for (const [title, commands] of SCENES) {
  print("", colour.bold(title));
  for (const command of commands) propose(command);
}

await shiin("why");
await shiin("verify");
print("", "To protect a project of your own, see docs/quickstart.md.");

async function shiin(...args: string[]): Promise<void> {
  print("", colour.bold(`$ shiin ${args.join(" ")}`));
  const { status, stdout, stderr } = machine.shiin(args);
  print(
    `${stdout}${stderr}`
      .trimEnd()
      .replaceAll(machine.home, "~")
      .replace(/^(?=.)/gm, "  "),
  );
  if (status !== 0) process.exit(1);
  // Lets an interrupt in.
  await setImmediate();
}

/** Prints the decision that the daemon logged for a command. */
function propose(command: string): void {
  const since = new Date();
  const input = JSON.stringify(claudeCode.protocol.sample(command, machine.project));
  const { stderr } = machine.run("/bin/sh", ["-c", hook?.command ?? ""], { input });
  const [logged] = readDecisions(log, since);
  if (!logged) throw new Error(`No decision was logged for \`${command}\`. ${stderr}`);
  const { decision, reason } = logged.decision;
  print(`  ${colourDecision(decision, decision.padEnd(8))} ${command.padEnd(36)} ${colour.dim(reason)}`);
}
