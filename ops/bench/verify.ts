// Times `shiin verify` against sha256sum on a long log, and `shiin log` on that log against a short one.
// Usage: npm run build && npx tsx ops/bench/verify.ts [events]
import { realpathSync, statSync } from "node:fs";
import { logBytes, segmentFolder } from "../../daemon/audit/segments.ts";
import { installedFile } from "../../daemon/base/install.ts";
import { type Ran, Scratch } from "../scratch.ts";
import { lengthen } from "./long-log.ts";
import { interleave, payloadOf, report } from "./measure.ts";

const EVENTS = Number(process.argv[2] ?? 1_000_000);
const COMMANDS = ["git status", "cat README.md", "cat .env", "npm test 2>&1 | tail -20", "git push origin main"];
const REPORT_MEMORY = 'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';

/** Gives the machine a log of this length, made of the events of real decisions. */
async function fill(machine: Scratch, events: number): Promise<string> {
  machine.enrol();
  for (const command of COMMANDS) {
    machine.shiin(["hook", "claude-code"], { input: payloadOf(machine.project, "Bash", { command }) });
  }
  const log = realpathSync(machine.path(".shiin/audit.jsonl"));
  await lengthen(log, events);
  return log;
}

function succeeded(ran: Ran): Ran {
  if (ran.status !== 0) throw new Error(ran.stderr);
  return ran;
}

const [long, short] = [0, 1].map(() => new Scratch({ "README.md": "", ".env": "" })) as [Scratch, Scratch];
try {
  await fill(short, 40);
  const log = await fill(long, EVENTS);
  const measured = long.run(process.execPath, ["--import", REPORT_MEMORY, installedFile("dist/shiin.js"), "verify"]);
  console.log(succeeded(measured).stdout.trim());
  const plain = long.path("plain.jsonl");
  succeeded(long.run("sh", ["-c", 'gzip -dcf $(ls "$1"/*.gz) "$2" > "$3"', "sh", segmentFolder(log), log, plain]));
  report("The log's size, uncompressed", statSync(plain).size / 1e6, "MB");
  report("The log's size on the disk", logBytes(log) / 1e6, "MB");
  report("shiin verify, peak memory", (Number(measured.stderr) * 1024) / 1e6, "MB", { atMost: 200 });

  const { verify, sha256sum } = await interleave(
    { verify: () => succeeded(long.shiin(["verify"])), sha256sum: () => succeeded(long.run("sha256sum", [plain])) },
    3,
    0,
  );
  report("sha256sum of the uncompressed log", sha256sum.median, "ms");
  report("shiin verify", verify.median, "ms");
  report("shiin verify, against sha256sum", verify.median / sha256sum.median, "x", { atMost: 6 });

  const { onLong, onShort } = await interleave(
    { onLong: () => succeeded(long.shiin(["log"])), onShort: () => succeeded(short.shiin(["log"])) },
    21,
  );
  report("shiin log", onLong.median, "ms");
  report("shiin log, against a log of 40 events", onLong.median / onShort.median, "x", { atMost: 1.1 });
} finally {
  long.remove();
  short.remove();
}
