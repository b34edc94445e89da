// What a door adds to a call, what streaming through one holds in memory, and what the stand-in costs a test's own git.
// Usage: npx tsx ops/bench/doors.ts [--rounds 100] [--calls 1000]
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createInterface } from "node:readline";
import { parseArgs } from "node:util";
import { attempt } from "../../daemon/base/disk.ts";
import { installedFile } from "../../daemon/base/install.ts";
import { lineageOf, linkOf } from "../../daemon/confine/processes.ts";
import { Scratch } from "../scratch.ts";
import { interleave, report, residentMegabytes } from "./measure.ts";

const { values } = parseArgs({
  options: { rounds: { type: "string", default: "100" }, calls: { type: "string", default: "1000" } },
});
const CALLS = {
  "a call that reads (git status)": "git status -s",
  "a call that writes (git add)": "git add a.txt",
  "a commit": "git commit -q --allow-empty -m x",
};
/** Ten calls, as a test of git tooling makes them. */
const OWN_REPOSITORY = `d=$(mktemp -d); git init -q $d; cd $d; echo 1 > f; git add f; git commit -qm one; git status -s
  git -C $d switch -qc side; echo 2 > f; git diff; git commit -qam two; git log --oneline; git rev-parse HEAD; git branch`;

/** A shell that stays open, so that only the commands are timed. */
function shellIn(machine: Scratch, isConfined: boolean) {
  const confined = [installedFile("dist/shiin.js"), "exec", "--session", "bench", "--", "/bin/bash", "shell.sh"];
  const options = { cwd: machine.project, env: { ...machine.env, SHIIN_DAEMON: "1" } };
  const child = isConfined ? spawn(process.execPath, confined, options) : spawn("/bin/bash", ["shell.sh"], options);
  child.stderr.pipe(process.stderr);
  const lines = createInterface(child.stdout);
  const run = async (code: string) => {
    child.stdin.write(`${code.replaceAll("\n", ";")}\n`);
    const [status] = await once(lines, "line");
    if (status !== "0") throw new Error(`\`${code}\` ended with ${status}.`);
  };
  return Object.assign(run, { close: () => child.stdin.end() && once(child, "exit") });
}

/** The daemon, and the Perl processes that carry a call. */
function carriersMegabytes(daemon: number): number {
  const pids = readdirSync("/proc").map(Number).filter(Number.isInteger);
  const isCarrier = (pid: number) => /perl/.test(linkOf(pid, "exe") ?? "") && lineageOf(pid).includes(daemon);
  return [daemon, ...pids.filter(isCarrier)].reduce(
    (sum, pid) => sum + (attempt(() => residentMegabytes(pid)) || 0),
    0,
  );
}

// Not in /tmp, which the sandbox shares, and where a project needs further mounts.
const machine = new Scratch({
  ".env": "API_KEY=not-real\n",
  ".gitignore": ".env\n",
  "a.txt": "a\n",
  "shell.sh": 'while read -r code; do eval "$code" >/dev/null </dev/null; echo $?; done\n',
}).enrol();
try {
  machine.git("add", "-A");
  machine.git("commit", "-qm", "first");
  machine.git("config", "gc.auto", "0");
  const daemon = (await machine.startDaemon()).pid as number;
  const [inside, outside] = [shellIn(machine, true), shellIn(machine, false)];
  await inside("test ! -w .git");

  for (const [name, code] of Object.entries(CALLS)) {
    const node = () => spawnSync(process.execPath, ["-e", "0"], { env: machine.env });
    const times = await interleave(
      { node, inside: () => inside(code), outside: () => outside(code) },
      Number(values.rounds),
    );
    const added = times.inside.median - times.outside.median;
    report(`A door adds to ${name}`, added, "ms");
    report("  in starts of Node", added / times.node.median, "", { atMost: 0.5 });
  }

  const before = carriersMegabytes(daemon);
  let most = before;
  const sampling = setInterval(() => {
    most = Math.max(most, carriersMegabytes(daemon));
  }, 50);
  await inside(
    "test $(head -c 100000000 /dev/zero | git hash-object -w --stdin | git cat-file --batch | wc -c) -gt 100000000",
  );
  clearInterval(sampling);
  report("100 MB in and out again grows Shiin's processes by", most - before, "MB", { atMost: 25 });

  const rounds = Math.ceil(Number(values.calls) / 10);
  const total = { inside: 0, outside: 0 };
  const timed = (where: keyof typeof total, shell: typeof inside) => async () => {
    const started = performance.now();
    await shell(`(set -e; ${OWN_REPOSITORY})`);
    total[where] += performance.now() - started;
  };
  await interleave({ inside: timed("inside", inside), outside: timed("outside", outside) }, rounds, 0);
  report(`${rounds * 10} git calls on a test's own repositories, outside`, total.outside, "ms");
  report("  inside, as a multiple of that", total.inside / total.outside, "", { atMost: 2 });
  await Promise.all([inside.close(), outside.close()]);
} finally {
  machine.remove();
}
