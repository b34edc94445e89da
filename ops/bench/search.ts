// Deciding a search of a large project, beside the time that ripgrep takes to run it. Needs `rg`, and Linux.
//
//   tsx ops/bench/search.ts [FILES]
import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { Connection } from "../../client/connection.ts";
import { DOCUMENT_FORMAT } from "../../daemon/extensions/documents.ts";
import { policyFileOf } from "../../daemon/policy/load.ts";
import { readSource } from "../../daemon/policy/source.ts";
import { Store } from "../../daemon/store/store.ts";
import { enrol } from "../../daemon/store/trust.ts";
import { Scratch } from "../scratch.ts";
import { interleave, payloadOf, report, residentMegabytes } from "./measure.ts";

const FILES = Number(process.argv[2] ?? 300_000);
const FILES_A_FOLDER = 15;
const FOLDERS_A_PACKAGE = 100;
const USUAL_IGNORE_LINES = 30;
const IGNORE_LINES = 5000;
const POLICIES = 200;
const SOURCE = "export const answer = () => 42;\n".repeat(30);

function fill(machine: Scratch): void {
  for (let count = 0; count * FILES_A_FOLDER < FILES; count++) {
    const folder = machine.path(`packages/p${Math.floor(count / FOLDERS_A_PACKAGE)}/m${count}`);
    mkdirSync(folder, { recursive: true });
    for (let file = 0; file < FILES_A_FOLDER; file++) writeFileSync(`${folder}/f${count}-${file}.ts`, SOURCE);
  }
  machine.write({ ".gitignore": ignoreFileOf(USUAL_IGNORE_LINES), "packages/p0/.env": "KEY=1\n" });
}

function ignoreFileOf(lines: number): string {
  const kinds = [(n: number) => `/gen/out${n}/`, (n: number) => `*.tmp${n}`, (n: number) => `cache${n}*`];
  return Array.from({ length: lines }, (_, n) => kinds[n % kinds.length]?.(n)).join("\n");
}

async function ask(client: Connection, dir: string, tool: string, input: object): Promise<void> {
  const payload = payloadOf(dir, tool, input);
  const params = { host: "claude-code", flags: ["--allow"], dir, env: {}, payload };
  const answer = Buffer.from((await client.call<{ stdout: string }>("shiin.hook", params)).stdout, "hex").toString();
  if (!answer.includes('"allow"')) throw new Error(`Not allowed: ${answer}`);
}

const machine = new Scratch();
try {
  fill(machine);
  // Or else each sync of the log would wait while the system writes those files out.
  spawnSync("sync", ["-f", machine.project]);
  machine.enrol();
  const { pid } = await machine.startDaemon();
  const [searcher, other] = [new Connection(machine.state.socket), new Connection(machine.state.socket)];
  const grep = () => ask(searcher, machine.project, "Grep", { pattern: "needle" });
  const read = () => ask(other, machine.project, "Read", { file_path: machine.path(".gitignore") });
  await read();
  // A folder's listing is kept only once it has been unchanged for a moment.
  await setTimeout(3000);

  const waits: number[] = [];
  const started = performance.now();
  let cold: number | undefined;
  const first = grep().finally(() => {
    cold = performance.now() - started;
  });
  while (cold === undefined) {
    const sent = performance.now();
    await read();
    waits.push(performance.now() - sent);
    await setTimeout(20);
  }
  await first;

  report(`Deciding Grep over ${FILES.toLocaleString("en-US")} files, the first time`, cold, "ms");
  report("  the longest wait of another caller meanwhile", Math.max(...waits), "ms", { atMost: 250 });

  const subjects = {
    rg: () => spawnSync("rg", ["--hidden", "needle", "."], { cwd: machine.project }),
    tool: grep,
    shell: () => ask(searcher, machine.project, "Bash", { command: "rg needle | head" }),
  };
  for (const [lines, rounds] of [
    [USUAL_IGNORE_LINES, 5],
    [IGNORE_LINES, 1],
  ] as const) {
    machine.write({ ".gitignore": ignoreFileOf(lines) });
    const { rg, tool, shell } = await interleave(subjects, rounds, rounds > 1 ? 1 : 0);
    report(`rg, with a .gitignore of ${lines} lines`, rg.median, "ms");
    report("  deciding Grep, narrowed to skip .env", tool.median, "ms");
    report("    as a share of rg's time", (100 * tool.median) / rg.median, "%", { atMost: 50 });
    report("  deciding rg in a shell with no sandbox", shell.median, "ms");
    report("    as a share of rg's time", (100 * shell.median) / rg.median, "%", { atMost: 50 });
  }
  report("The daemon's memory", residentMegabytes(pid), "MB", { atMost: 200 });

  const store = new Store(machine.state);
  for (let count = 0; count < POLICIES; count++) {
    const dir = `${machine.home}/other${count}`;
    const rule = `[[rule]]\nid = "own"\neffect = "deny"\nresources = ["./private${count}/**"]\n`;
    machine.write({ [`../other${count}/.shiin/policy.toml`]: `version = 1\nextends = "standard"\n${rule}` });
    enrol(
      store,
      dir,
      await readSource({ name: "workspace", file: policyFileOf(dir), home: machine.state }, DOCUMENT_FORMAT),
    );
    await ask(other, dir, "Read", { file_path: `${dir}/README.md` });
  }
  report(`  and after ${POLICIES} more projects, each with its own policy`, residentMegabytes(pid), "MB", {
    atMost: 200,
  });
  store.close();
  searcher.close();
  other.close();
} finally {
  machine.remove();
}
