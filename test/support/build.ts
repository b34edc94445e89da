import { execFileSync } from "node:child_process";
import { canConfine } from "./bubblewrap.ts";

/** End-to-end tests run the built binaries, so build them from the source under test. */
export default function setup() {
  execFileSync(process.execPath, ["--import", "tsx", "ops/build.ts"], { stdio: "inherit" });
  return () => {
    if (!canConfine)
      console.log("The sandbox's tests were skipped: bubblewrap is missing, or cannot make namespaces here.");
  };
}
