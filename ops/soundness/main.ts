// The long soundness run: npx tsx ops/soundness/main.ts [commands] [seed] [bash|zsh|posix]
import { availableParallelism } from "node:os";
import { Generator } from "./generate.ts";
import { judge } from "./judge.ts";
import { Sandbox } from "./sandbox.ts";

const [wanted = "20000", seed = "1", shell = "bash"] = process.argv.slice(2);
const generator = new Generator(Number(seed));
const tried = new Set<string>();
const counts = { judged: 0, opaque: 0, touching: 0, unsound: 0 };
let running = 0;

async function work(sandbox: Sandbox): Promise<void> {
  while (counts.judged + running < Number(wanted)) {
    const line = shell === "posix" && tried.size % 2 === 0 ? generator.reordered() : generator.line();
    if (tried.has(line)) continue;
    tried.add(line);
    running++;
    const result = await judge(sandbox, line, shell === "zsh" || shell === "posix" ? shell : "bash");
    running--;
    counts[result ? "judged" : "opaque"]++;
    if (!result) continue;
    if (result.seen.read.size + result.seen.changed.size > 0) counts.touching++;
    if (counts.judged % 1000 === 0) console.error(`${counts.judged} judged`);
    if (result.faults.length === 0) continue;
    counts.unsound++;
    console.log(`${JSON.stringify(line)}\n    ${result.faults.slice(0, 4).join(", ")}`);
  }
}

// A traced command spends most of its time waiting for its tracer.
const sandboxes = Array.from({ length: availableParallelism() * 2 }, () => new Sandbox());
process.on("exit", () => {
  for (const sandbox of sandboxes) sandbox.remove();
});
await Promise.all(sandboxes.map(work));
console.log(
  `${counts.judged} distinct commands ran under ${shell}, and ${counts.touching} of them read or changed a file. ` +
    `${counts.unsound} did something that was not listed. ${counts.opaque} more were opaque, and were not run.`,
);
process.exitCode = Number(counts.unsound > 0);
