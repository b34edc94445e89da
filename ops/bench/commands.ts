// How often a policy interrupts recorded agent commands, and why. The commands are decided as the hook would, and never run.
//
//   tsx ops/bench/commands.ts FILE [--policy FILE] [--only REGEX] [--show DECISION] [--causes N] [--no-sandbox]
//
// DECISION is allow, stopped, pending or deny, or answers for the holds of the replay.
// FILE has one JSON object a line, with `command` and, to group by project, `source`.
import { parseArgs } from "node:util";
import { readText } from "../../daemon/base/files.ts";
import { printable } from "../../daemon/base/text.ts";
import { type Decided, decideAll, readRecords, replay, shareOf } from "../recorded.ts";
import { report } from "./measure.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    policy: { type: "string" },
    only: { type: "string", default: "" },
    "no-sandbox": { type: "boolean" },
    show: { type: "string" },
    causes: { type: "string", default: "25" },
  },
});
const [file] = positionals;
if (file === undefined) {
  console.error("usage: commands.ts FILE [--policy FILE] [--only REGEX] [--show DECISION] [--causes N] [--no-sandbox]");
  process.exit(2);
}

const records = readRecords(file).filter(({ source }) => new RegExp(values.only).test(source));
const policy = values.policy === undefined ? undefined : readText(values.policy);
const confines = !values["no-sandbox"];
const decided = await decideAll(records, policy, confines);

for (const { decision, causes, command } of decided) {
  if (decision === values.show) console.log(`${printable(causes.join("; "), 100)}\t${printable(command, 400)}`);
}

const DECISIONS = ["allow", "stopped", "pending", "deny"] as const;
const row = (name: string, ...cells: string[]) =>
  console.log(printable(name, 40).padEnd(40) + cells.map((cell) => cell.padStart(10)).join(""));
const rates = (name: string, some: Decided[]) =>
  row(name, String(some.length), ...DECISIONS.map((decision) => `${shareOf(some, decision).toFixed(1)}%`));

row("Project", "commands", ...DECISIONS);
for (const name of new Set(decided.map(({ source }) => source).sort())) {
  rates(
    name,
    decided.filter(({ source }) => source === name),
  );
}
rates("All", decided);

const counts = new Map<string, number>();
for (const cause of decided.flatMap(({ causes }) => causes)) counts.set(cause, (counts.get(cause) ?? 0) + 1);
console.log("\nCommonest causes. A command can have several.");
for (const [cause, count] of [...counts].sort((a, b) => b[1] - a[1]).slice(0, Number(values.causes))) {
  console.log(`${String(count).padStart(6)}  ${printable(cause, 110)}`);
}

console.log("\nEach project in order, with the proposal of `shiin allow` accepted at each hold.");
row("Project", "answers", "as rules", "stopped", "in 100");
const answersRow = (name: string, some: Awaited<ReturnType<typeof replay>>) => {
  const count = (wanted: string) => String(some.filter(({ decision }) => decision === wanted).length);
  const rules = String(some.filter(({ madeRule }) => madeRule).length);
  row(name, count("pending"), rules, count("stopped"), shareOf(some, "pending").toFixed(1));
};
const replayed = [];
for (const name of new Set(records.map(({ source }) => source).sort())) {
  const some = await replay(
    records.filter(({ source }) => source === name),
    policy,
    confines,
  );
  answersRow(name, some);
  replayed.push(...some);
}
answersRow("All", replayed);
for (const { decision, causes, command, madeRule } of values.show === "answers" ? replayed : []) {
  if (decision === "pending")
    console.log(`${madeRule ? "rule" : "once"}\t${printable(causes.join("; "), 100)}\t${printable(command, 400)}`);
}

console.log();
report("Answers needed in 100 commands", shareOf(replayed, "pending"), "", { atMost: 4 });
report("Not interrupted", shareOf(decided, "allow") + shareOf(decided, "stopped"), "%");
report("Allowed, and able to do its work", shareOf(decided, "allow"), "%", { atLeast: confines ? 91 : 80 });
report("Denied", shareOf(decided, "deny"), "%", { atMost: 1.2 });
