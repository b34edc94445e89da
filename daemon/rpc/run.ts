// `shiind`: its command line.
import { Command } from "commander";
import { ShiinError } from "../../proto/codes.ts";
import { VERSION } from "../base/install.ts";

export async function runDaemon(): Promise<void> {
  const { operator } = new Command("shiind")
    .description(
      "Shiin's daemon: decides actions for every project of this user. `shiin daemon start` runs it for you.",
    )
    .version(`shiind ${VERSION}`)
    .option("--operator", "print a credential for approvals, which lasts until this daemon stops")
    .parse()
    .opts<{ operator?: boolean }>();

  try {
    const { serve } = await import("./serve.ts");
    await serve(process.env, { operator });
  } catch (thrown) {
    process.stderr.write(`shiind: ${ShiinError.from(thrown).describe()}\n`);
    process.exit(1);
  }
}
