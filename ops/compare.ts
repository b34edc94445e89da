// `npm run compare`: runs a project's steps outside the sandbox and inside it, and prints where they differ.
// Each side has its own clone, in its own scratch home folder, under the unedited standard preset.
import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs, stripVTControlCharacters } from "node:util";
import { Connection } from "../client/connection.ts";
import { checkEnforcement } from "../client/decision.ts";
import { timingOf } from "./bench/measure.ts";
import { type Ran, Scratch } from "./scratch.ts";

const USAGE = `Usage: npm run compare -- REPOSITORY [options]

  --install, --build, --test, --lint LINE   a step, as a line of bash; one that is not given is skipped
  --commit LINE     by default, adds a file and commits
  --prepare LINE    runs first on both sides, unconfined, such as to write a tool's settings
  --policy FILE     a policy to use in place of the preset
  --env NAME=VALUE  a variable for both sides; repeatable
  --rounds N        times the test step N times on each side, in turns (default 1)
  --under FOLDER    where the scratch folders go (default /var/tmp)
  --keep            leaves them there
  --verbose         prints what each step printed

The project's code runs unconfined on one side, so compare only a project that you trust. Exits 1 if a step differs.`;

const STEPS = ["install", "build", "test", "lint", "commit"] as const;
const COMMIT = "echo compared > compared.txt && git add -A && git commit -m 'chore: compare'";
/** What reaches the registries, and what tells a version manager where it is. */
const PASSED_ON = /_proxy$|^SSL_CERT|_CA_(?:CERTS|BUNDLE)$|^(?:PIP_CERT|JAVA_HOME|GOROOT|GOPROXY)$|_registry$/i;
const MANAGERS = { RUSTUP_HOME: ".rustup", PYENV_ROOT: ".pyenv", NVM_DIR: ".nvm", MISE_DATA_DIR: ".local/share/mise" };
/** How test runners and linters sum up. */
const TALLY =
  /\b\d+ (?:pass(?:ed|ing)?|fail(?:ed|ing)?|skipped|errors?|warnings?)\b|\b(?:pass|fail|Tests run|Failures|Errors|Skipped):? \d+|^Ran \d+ tests|\d+ tests failed out of \d+|^(?:ok|FAIL)[ \t]+[a-z]\S+/gm;

interface Result extends Ran {
  ms: number;
  /** Set if the step did not run inside. */
  obstacle?: string;
}

const line = { type: "string" } as const;
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    ...{ install: line, build: line, test: line, lint: line, prepare: line, policy: line },
    commit: { ...line, default: COMMIT },
    env: { ...line, multiple: true, default: [] },
    rounds: { ...line, default: "1" },
    under: { ...line, default: "/var/tmp" },
    keep: { type: "boolean" },
    verbose: { type: "boolean" },
  },
});
const [repository = ""] = positionals;
if (positionals.length !== 1 || !(Number(values.rounds) >= 1)) {
  console.error(USAGE);
  process.exit(2);
}

const machines: Scratch[] = [];
process.on("exit", () => {
  for (const machine of machines) {
    // Go makes its downloads read-only.
    spawnSync("chmod", ["-R", "u+rwX", machine.dir]);
    if (values.keep) console.log(`Kept ${machine.dir}, and its daemon if it has one.`);
    else machine.remove();
  }
});
process.on("uncaughtException", ({ message }) => {
  console.error(message.trim());
  process.exit(2);
});
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => process.exit(1));

const [outer, inner] = [cloned(), cloned()];
await inner.startDaemon();
// The daemon's self-test and first look at the project belong to no step.
await runInside(["/bin/true"]);
console.log(`${repository} at ${outer.git("rev-parse", "--short", "HEAD").trim()}`);
console.log(row("step", "outside", "inside", "ratio", "result"));
const reported = new Set<string>();
let isSame = true;
for (const step of STEPS) if (values[step] !== undefined) isSame = (await compare(step, values[step])) && isSame;
process.exit(isSame ? 0 : 1);

function cloned(): Scratch {
  const machine = new Scratch({}, "project", realpathSync(mkdtempSync(join(values.under, "shiin-"))));
  machines.push(machine);
  const managers = Object.entries(MANAGERS).map(([name, usual]) => [name, process.env[name] ?? join(homedir(), usual)]);
  Object.assign(
    machine.env,
    Object.fromEntries([
      ...Object.entries(process.env).filter(([name]) => PASSED_ON.test(name)),
      ...managers.filter(([, folder = ""]) => existsSync(folder)),
      // Java takes the home folder from the user database.
      ["MAVEN_OPTS", `-Duser.home=${machine.home}`],
      ["GRADLE_USER_HOME", join(machine.home, ".gradle")],
      ...values.env.map((pair) => pair.split(/=(.*)/s)),
    ]),
  );
  rmSync(machine.path(".git"), { recursive: true });
  machine.git("clone", "--quiet", "--no-hardlinks", existsSync(repository) ? resolve(repository) : repository, ".");
  const prepared = machine.run("/bin/bash", ["-c", values.prepare ?? ""]);
  if (prepared.status !== 0) throw new Error(`--prepare failed: ${prepared.stdout}${prepared.stderr}`);
  return machine.enrol(values.policy && readFileSync(values.policy, "utf8"));
}

async function compare(step: string, text: string): Promise<boolean> {
  const argv = ["/bin/bash", "-c", text];
  const [outside, inside] = [[timed(outer, argv)], [await runInside(argv)]] as [[Result], [Result]];
  const [expected, actual] = [factsOf(outer, outside[0]), factsOf(inner, inside[0])];
  for (let round = 1; step === "test" && round < Number(values.rounds); round++) {
    outside.push(timed(outer, argv));
    inside.push(await runInside(argv));
  }
  const differences = [
    ...expected.filter((fact) => !actual.includes(fact)).map((fact) => `only outside: ${fact}`),
    ...actual.filter((fact) => !expected.includes(fact)).map((fact) => `only inside: ${fact}`),
  ].filter((difference) => !reported.has(difference));
  // A file that differs goes on differing in the later steps.
  for (const difference of differences) if (/^only \w+: .. /.test(difference)) reported.add(difference);
  const { obstacle, stderr } = inside[0];
  const isSame = differences.length === 0 && obstacle === undefined;
  const [before = 0, after = 0] = [outside, inside].map((runs) => timingOf(runs.map(({ ms }) => ms)).median);
  const [seconds, ratio] = [(ms: number) => `${(ms / 1000).toFixed(2)} s`, (after / before).toFixed(2)];
  const summary = isSame ? `same: ${expected.slice(0, 2).filter(Boolean).join("; ")}` : (obstacle ?? "DIFFERS");
  console.log(row(step, seconds(before), seconds(after), ratio, summary.slice(0, 120)));
  for (const note of [...differences.slice(0, 20), ...(stderr.match(/^shiin: .*/gm) ?? [])]) console.log(`  ${note}`);
  if (values.verbose || differences.length > 0) {
    for (const [side, [ran]] of Object.entries({ outside, inside })) {
      const printed = `${ran.stdout}${ran.stderr}`.trimEnd().split("\n");
      console.log(
        printed
          .slice(values.verbose ? 0 : -15)
          .map((each) => `  ${side} | ${each}`)
          .join("\n"),
      );
    }
  }
  return isSame;
}

/** The time includes the decision, as an agent would feel it. */
async function runInside(argv: string[]): Promise<Result> {
  const started = performance.now();
  const request = {
    id: randomUUID(),
    agent: "compare",
    session: "compare",
    workspace: inner.project,
    cwd: inner.project,
  };
  const connection = new Connection(inner.state.socket, { silenceMs: 60_000 });
  const answer = await connection.call("shiin.exec", { ...request, mode: "attended", argv, confine: true });
  connection.close();
  const { decision, launcher } = checkEnforcement(answer, request.id);
  if (decision.decision !== "allow")
    return { status: null, stdout: "", stderr: decision.message, ms: 0, obstacle: `NOT RUN: ${decision.reason}` };
  const ran = timed(inner, launcher ?? argv, started);
  return launcher ? ran : { ...ran, obstacle: "NOT CONFINED" };
}

function timed(machine: Scratch, [program = "", ...args]: string[], started = performance.now()): Result {
  return { ...machine.run(program, args, { stdio: ["ignore", "pipe", "pipe"] }), ms: performance.now() - started };
}

/** What must be equal: the exit status, the tallies, the files that git sees as new or changed, and the committed tree. */
function factsOf(machine: Scratch, { status, stdout, stderr }: Ran): string[] {
  const tallies = stripVTControlCharacters(`${stdout}\n${stderr}`).match(TALLY) ?? [];
  return [
    `exit ${status}`,
    tallies
      .map((each) => each.replace(/\s+/g, " "))
      .sort()
      .join(", "),
    `tree ${machine.git("rev-parse", "HEAD^{tree}").trim()}`,
    ...machine.git("status", "--porcelain", "--ignored").split("\n"),
  ];
}

function row(step: string, outside: string, inside: string, ratio: string, result: string): string {
  return `${step.padEnd(8)}${outside.padStart(10)}${inside.padStart(10)}${ratio.padStart(7)}  ${result}`;
}
