// What classification costs: for everyday lines in process, and for a tree of 100,000 files through the daemon.
import { mkdirSync, writeFileSync } from "node:fs";
import { Connection } from "../../client/connection.ts";
import { classify } from "../../daemon/classify/classify.ts";
import type { Decision } from "../../proto/action.ts";
import { ZERO_DIGEST } from "../../proto/canonical.ts";
import { Scratch } from "../scratch.ts";
import { interleave, report, timingOf } from "./measure.ts";

const FILES = 100_000;
/** The shim denies after this much silence. */
const DEADLINE_MS = 3000;

const LINES = [
  "git status --short && git diff -- src/a.ts | head -50",
  "npm test -- src/a.ts 2>&1 | tail -n 5",
  "sed -n '1,120p' src/a.ts",
  'grep -rn "TODO\\|FIXME" src --include="*.ts" | head -20',
  "rg -n 'function \\w+' src",
  "cd src && ls -la && cat a.ts | wc -l",
  "git commit -m \"$(cat <<'EOF'\nTidy the parser\n\nNo change in behaviour.\nEOF\n)\"",
  'for file in src/*.ts; do head -n 2 "$file"; done',
  "find src -name '*.ts' | xargs wc -l",
  "mkdir -p out && cp README.md out/ && echo done",
];

const machine = new Scratch({
  ".gitignore": "node_modules/\n",
  "README.md": "",
  "package.json": '{ "scripts": { "test": "vitest run" } }',
  ...Object.fromEntries([..."abcdefgh"].map((name) => [`src/${name}.ts`, ""])),
});

async function timeLines(): Promise<void> {
  const { project: root, home, state } = machine;
  const options = { places: { root, home, temp: ["/tmp"], state: state.dir, install: "/opt/shiin" }, cwd: root };
  const subjects = Object.fromEntries(
    LINES.map((command) => [command, () => classify([{ op: "shell", command }], options)]),
  );
  const timings = Object.entries(await interleave(subjects, 1000, 300));
  for (const [line, { median }] of timings) report(`  ${line.split("\n")[0]?.slice(0, 54)}`, median, "ms");
  report("Classifying a line, median", timingOf(timings.map(([, { median }]) => median)).median, "ms", { atMost: 1 });
}

/** Decides a line through the daemon, and gives the decision and its milliseconds. */
async function decide(connection: Connection, value: string): Promise<{ outcome: string; took: number }> {
  const request = {
    schema: "shiin.action-request/v1-draft.1",
    id: crypto.randomUUID(),
    session: "bench",
    agent: { id: "bench", assurance: "asserted" },
    action_type: "shell.exec",
    effects: [{ kind: "command", value, confidence: "exact" }],
    workspace: { root: machine.project },
    policy_snapshot: ZERO_DIGEST,
    host: { name: "bench" },
  };
  const started = performance.now();
  const answer = await connection.call<Decision>("shiin.evaluate", request);
  return { outcome: answer.reason, took: performance.now() - started };
}

async function timeTree(): Promise<void> {
  for (let file = 0; file < FILES; file++) {
    const folder = machine.path(`node_modules/package${Math.floor(file / 100)}/part${Math.floor(file / 10) % 10}`);
    if (file % 10 === 0) mkdirSync(folder, { recursive: true });
    writeFileSync(`${folder}/file${file % 10}.js`, "");
  }
  await machine.enrol().startDaemon();
  const [heavy, light] = [0, 1].map(() => new Connection(machine.state.socket, { silenceMs: 30_000 })) as [
    Connection,
    Connection,
  ];
  for (let round = 0; round < 100; round++) await decide(light, "cat README.md");
  for (const line of ["grep -r x .", "rm -r node_modules"]) {
    let isDecided = false;
    const decision = decide(heavy, line).finally(() => {
      isDecided = true;
    });
    const waits: number[] = [];
    while (!isDecided) waits.push((await decide(light, "cat README.md")).took);
    const { outcome, took } = await decision;
    report(`${line}: ${outcome}`, took, "ms", { atMost: DEADLINE_MS });
    report("  Another caller meanwhile, median", timingOf(waits).median, "ms");
    report("  Another caller meanwhile, longest", Math.max(...waits), "ms", { atMost: 250 });
  }
  heavy.close();
  light.close();
}

try {
  await timeLines();
  if (!process.argv.includes("--lines")) await timeTree();
} finally {
  machine.remove();
}
