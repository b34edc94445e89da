// The machine on which a release's state is recorded, and later opened again. The state holds absolute paths that are
// hashed and signed, so it cannot be moved: the machine always has the same folder, and one process uses it at a time.
import { existsSync, mkdirSync, openSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import koffi from "koffi";
import { installedFile } from "../../daemon/base/install.ts";
import { type Ran, Scratch } from "../scratch.ts";

const FOLDER = "/tmp/shiin-released";
const LOCK_EX_NB = 2 | 4;

export const ARCHIVE = installedFile("test/fixtures/state-0.1.0.tar.gz");
export const PASSPHRASE = "correct horse battery";

/** What the recording did, for the test to check. It is saved in the archive as `recorded.json`. */
export interface Recorded {
  /** When the recording ended, in milliseconds. */
  time: number;
  /** The ticket of each held command. */
  tickets: Record<string, string>;
}

export class ReleasedMachine extends Scratch {
  /** The installation and the Node that the hooks name. */
  readonly install = join(FOLDER, "shiin");
  readonly node = join(FOLDER, "node/bin/node");

  /** Waits for any other process that uses the folder, then empties it. The lock lasts until this process ends. */
  static async take(): Promise<ReleasedMachine> {
    const flock = koffi.load(null).func("int flock(int fd, int operation)");
    const file = `${FOLDER}.lock`;
    // Another user may own the file, and reading it is enough to lock it.
    const lock = openSync(file, existsSync(file) ? "r" : "a");
    while (flock(lock, LOCK_EX_NB) !== 0) await setTimeout(200);
    rmSync(FOLDER, { recursive: true, force: true });
    mkdirSync(FOLDER, { mode: 0o700 });
    return new ReleasedMachine({}, "project", FOLDER);
  }

  /** Makes every later Node process here see the clock run on from `time`. */
  setClock(time: number): void {
    const file = join(this.dir, "clock.cjs");
    const script = `const Real = Date, now = () => Real.now() + ${time - Date.now()};
      globalThis.Date = new Proxy(Real, {
        construct: (_, args) => new Real(...(args.length > 0 ? args : [now()])),
        get: (_, key) => (key === "now" ? now : Real[key]),
      });`;
    writeFileSync(file, script);
    this.env.NODE_OPTIONS = `--require=${file}`;
  }

  /** Sends a command through the hook line in Claude Code's settings, as a headless session, which gets tickets. */
  hook(command: string): Ran {
    const [{ hooks }] = JSON.parse(this.read("../.claude/settings.json")).hooks.PreToolUse;
    const input = JSON.stringify({
      hook_event_name: "PreToolUse",
      session_id: "session-1",
      cwd: this.project,
      permission_mode: "default",
      tool_name: "Bash",
      tool_input: { command },
    });
    const env = { CLAUDE_PROJECT_DIR: this.project, CLAUDE_CODE_SESSION_ATTENDED: "0" };
    return this.run("/bin/sh", ["-c", hooks[0].command], { input, env });
  }
}
