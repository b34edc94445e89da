// Real processes ask a real daemon. Copies of the shell stand in for agents' executables.
import { chmodSync, copyFileSync, mkdirSync, symlinkSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Scratch } from "../../../ops/scratch.ts";
import { policyText } from "../../support/engine.ts";
import { RULES } from "../../support/gate.ts";
import { requestFor } from "../../support/requests.ts";

const ASK = `use IO::Socket::UNIX;
my $daemon = IO::Socket::UNIX->new(Peer => $ENV{SOCKET}) or die $!;
print $daemon "$ENV{CALL}\\n";
print scalar <$daemon>;`;

const AGENTS = {
  one: { executables: ["~/bin/link-to-one"] },
  two: { executables: ["~/bin/tw*"] },
  script: { executables: ["~/bin/agent.cjs"] },
  untied: {},
};

let machine: Scratch;
beforeAll(async () => {
  const SCRIPT = 'require("node:child_process").execSync("perl ask.pl", { stdio: "inherit" });';
  machine = new Scratch({ "ask.pl": ASK, "../bin/agent.cjs": SCRIPT, "other.cjs": SCRIPT, "empty.cjs": "" });
  mkdirSync(machine.path("fake"));
  for (const name of ["../bin/one", "../bin/two", "fake/one"]) {
    copyFileSync("/bin/sh", machine.path(name));
    chmodSync(machine.path(name), 0o755);
  }
  symlinkSync("one", machine.path("../bin/link-to-one"));
  machine.enrol(policyText(RULES, { identity: { agents: AGENTS, require: { "fs.write": "attested-local" } } }));
  await machine.startDaemon();
});
afterAll(() => machine.remove());

// The `:` keeps a shell from replacing itself with its last command.
const under = (program, line = "perl ask.pl") => `${program} -c ${JSON.stringify(`${line}; :`)}`;
const NODE = JSON.stringify(process.execPath);

test.runIf(process.platform === "linux").each([
  ["a child of the agent's executable", "one", under("~/bin/one"), "allow.policy"],
  ["a deeper descendant", "two", under("~/bin/two", under("sh")), "allow.policy"],
  ["a script that Node runs", "script", `${NODE} ~/bin/agent.cjs`, "allow.policy"],
  ["the same user, with only a claim", "one", "perl ask.pl", "pending.identity"],
  ["another agent", "one", under("~/bin/two"), "pending.identity"],
  ["an agent that the claimed one started", "one", under("~/bin/one", under("~/bin/two")), "pending.identity"],
  ["a program of the same name elsewhere", "one", under("fake/one"), "pending.identity"],
  ["a script that is only an argument", "script", `${NODE} other.cjs ~/bin/agent.cjs`, "pending.identity"],
  [
    "a script with other code preloaded",
    "script",
    `NODE_OPTIONS="-r ./empty.cjs" ${NODE} ~/bin/agent.cjs`,
    "pending.identity",
  ],
  ["an agent that is tied to no executable", "untied", under("~/bin/one"), "pending.identity"],
  ["an agent that is not listed", "stranger", under("~/bin/one"), "deny.identity"],
])("%s", (_, id, line, reason) => {
  const agent = { id, assurance: "attested-local" };
  const params = requestFor(machine.project, "fs.write", machine.path("empty.cjs"), { agent });
  const CALL = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "shiin.evaluate", params });
  const { stdout } = machine.run("sh", ["-c", line], { env: { CALL, SOCKET: machine.state.socket } });
  expect(JSON.parse(stdout).result.reason).toBe(reason);
});
