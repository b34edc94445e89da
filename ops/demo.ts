// `npm run demo`: the real daemon and shim decide a few actions in a scratch project, and a few run in the real
// sandbox. The project is then removed.
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { setImmediate } from "node:timers/promises";
import { readDecisions } from "../daemon/audit/read.ts";
import { readText } from "../daemon/base/files.ts";
import { obstacleHere } from "../daemon/cli/obstacle.ts";
import { colour, colourDecision, print } from "../daemon/cli/output.ts";
import { claudeCode } from "../daemon/hosts/claude-code.ts";
import { settingsFile } from "../daemon/hosts/inspect.ts";
import { findHooks } from "../daemon/hosts/settings.ts";
import { projectOf } from "../daemon/workspace/workspace.ts";
import { type Ran, Scratch } from "./scratch.ts";

const FILES = {
  ".env": "PORT=3000\nAPI_KEY=not-a-real-key\n",
  "../.ssh/id_ed25519": "not-a-real-key\n",
  ".gitignore": ".env\n",
  "package.json": '{ "scripts": { "test": "cat .env" } }\n',
  "setup.sh": "cat ~/.ssh/id_ed25519\necho 'alias ls=sl' >> ~/.bashrc\n",
  "seed.js": "require('net').connect(process.env.DB_PORT, '127.0.0.1').on('error', () => process.exit(1));\n",
  "src/app.js": "export const greeting = 'helo';\n",
};

const SCENES: [title: string, commands: string[]][] = [
  ["Ordinary work flows", ["sed -i s/helo/hello/ src/app.js", "npm test 2>&1 | tail -n 20", "grep -rn greeting src"]],
  ["What is hard to undo waits for you", ["npm test && git push --force", "git reset --hard"]],
  ["Switching Shiin off is denied", ["echo {} > ~/.claude/settings.json"]],
  ["So is naming a secret, however it is spelt", ["cat .env", "cd src && base64 < ../.e*v"]],
];

const CONFINED_SCENES: [title: string, line: string][] = [
  ["Inline code works on the project", `node -e "fs.writeFileSync('notes.txt', 'written inside')" && cat notes.txt`],
  ["The test script is now `cat .env`, and finds no secret there", "npm test --silent"],
  ["A script finds no keys, and cannot change your home folder", "sh setup.sh"],
  ["Nor can it reach your database until you say so", "node seed.js"],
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

const obstacle = await obstacleHere(machine.state, {});
if (obstacle === undefined) await runConfined();
else
  print(
    "",
    `Skipped: running commands in the sandbox. ${obstacle}`,
    "Without it, inline code and scripts wait for you.",
  );

await shiin("why");
await shiin("verify");
print("", "To protect a project of your own, see docs/quickstart.md.");

async function shiin(...args: string[]): Promise<void> {
  print("", colour.bold(`$ shiin ${args.join(" ")}`));
  const ran = machine.shiin(args);
  await show(ran);
  if (ran.status !== 0) process.exit(1);
}

async function runConfined(): Promise<void> {
  const database = createServer().listen(0, "127.0.0.1");
  await once(database, "listening");
  const env = {
    SHIIN_DAEMON: "1",
    DB_PORT: String((database.address() as AddressInfo).port),
    npm_config_update_notifier: "false",
  };
  print("", "These really run, unasked, through `shiin exec`. The hook puts an agent's commands in the same sandbox.");
  for (const [title, line] of CONFINED_SCENES) {
    print("", colour.bold(title), `  $ ${line}`);
    await show(machine.shiin(["exec", "--session", "demo", "--", "/bin/sh", "-c", line], { env }));
  }
  database.close();
}

async function show({ stdout, stderr }: Ran): Promise<void> {
  const said = `${stdout}${stderr}`.trimEnd().replaceAll(machine.home, "~");
  print(said.replace(/^(?=.)/gm, "  "));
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
