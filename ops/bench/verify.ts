// Times `shiin verify` against sha256sum on a long log, and `shiin log` on that log against a short one.
// Usage: npm run build && npx tsx ops/bench/verify.ts [events]
import { statSync } from "node:fs";
import { logBytes, segmentFolder } from "../../daemon/audit/segments.ts";
import { Scratch } from "../scratch.ts";
import { fillLog, peakMegabytes, succeeded } from "./long-log.ts";
import { interleave, report } from "./measure.ts";

const EVENTS = Number(process.argv[2] ?? 1_000_000);

const [long, short] = [0, 1].map(() => new Scratch({ "README.md": "", ".env": "" })) as [Scratch, Scratch];
try {
  await fillLog(short, 40);
  const log = await fillLog(long, EVENTS);
  const plain = long.path("plain.jsonl");
  succeeded(long.run("sh", ["-c", 'gzip -dcf $(ls "$1"/*.gz) "$2" > "$3"', "sh", segmentFolder(log), log, plain]));
  report("The log's size, uncompressed", statSync(plain).size / 1e6, "MB");
  report("The log's size on the disk", logBytes(log) / 1e6, "MB");
  report("shiin verify, peak memory", peakMegabytes(long, ["verify"]), "MB", { atMost: 200 });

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
