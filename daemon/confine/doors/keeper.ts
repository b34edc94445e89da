// The process that takes a space's door calls, and the folder that it shares with the sandbox.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { sha256 } from "../../../proto/canonical.ts";
import { readText } from "../../base/files.ts";
import type { Home } from "../../base/home.ts";
import { installedFile } from "../../base/install.ts";
import { canonicalPath } from "../../base/paths.ts";
import { type Backend, perlProgram } from "../launcher.ts";
import { INSIDE } from "../mounts.ts";

/** Where confined commands find the shared folder, read-only. */
export const SHARED = `${INSIDE}/doors`;

/**
 * System call numbers, and what is needed to end a stopped process: the size of its registers, which of them is the
 * program counter, and machine code for exit_group(0) with the bit at which the status goes in.
 */
const PROCESSORS = {
  x64: {
    calls: { sendmsg: 46, recvmsg: 47, wait4: 61, ptrace: 101, dup3: 292 },
    ending: { registers: 216, counter: 16, exit: "bf00000000b8e70000000f050f0b0f0b", status: 8 },
  },
  arm64: {
    calls: { sendmsg: 211, recvmsg: 212, wait4: 260, ptrace: 117, dup3: 24 },
    ending: { registers: 272, counter: 32, exit: "000080d2c80b80d2010000d400000000", status: 5 },
  },
};

export class DoorKeeper {
  /** Shiin's own. Of what it holds, confined commands see only `shared`. */
  readonly folder: string;
  readonly shared: string;
  /** By its path inside. */
  readonly emptyFolder = `${SHARED}/empty`;
  readonly ready: Promise<void>;
  readonly #process: ChildProcess;

  constructor(home: Home, { perl, architecture }: Backend, onLost: () => void) {
    const all = join(canonicalPath(home.runtime), "doors");
    const prefix = `${process.pid}-`;
    mkdirSync(all, { recursive: true });
    for (const name of readdirSync(all)) if (!name.startsWith(prefix)) removeFolder(join(all, name));
    this.folder = mkdtempSync(join(all, prefix));
    this.shared = join(this.folder, "shared");
    mkdirSync(join(this.shared, "empty"), { recursive: true });

    const { calls, ending } = PROCESSORS[process.arch as keyof typeof PROCESSORS];
    const standIn = readText(installedFile("shims/stand-in.pl"));
    writeFileSync(join(this.shared, "stand-in.pl"), `my $SENDMSG = ${calls.sendmsg};\n${standIn}`);
    const members = Object.entries({ ...calls, ...ending }).map(([name, value]) => `${name} => ${literalOf(value)}`);
    const program = join(this.folder, "keeper.pl");
    writeFileSync(
      program,
      `my %PROCESSOR = (${members.join(", ")});\n${perlProgram(["sandbox.pl", "keeper.pl"], home, architecture)}`,
    );

    // In a session of its own, so that what it runs is no background job of the daemon's terminal.
    const keeper = spawn(perl, [program], { cwd: this.shared, env: {}, detached: true });
    this.#process = keeper.on("error", onLost).on("exit", onLost);
    const complaint = text(keeper.stderr);
    const failed = once(keeper, "close").then(async () => Promise.reject(new Error(await complaint)));
    this.ready = Promise.race([once(keeper.stdout, "data").then(() => {}), failed]);
  }

  /** The place inside of a path in the shared folder. */
  inside(path: string): string {
    return SHARED + path.slice(this.shared.length);
  }

  /** A shared file with this text, by its path inside. */
  holding(text: string): string {
    const file = this.fileFor(text);
    if (!existsSync(file)) writeFileSync(file, text);
    return this.inside(file);
  }

  /** A path in the shared folder, which is the same for the same key. */
  fileFor(key: string): string {
    return join(this.shared, sha256(key).slice(-24));
  }

  close(): void {
    this.#process.kill("SIGKILL");
    removeFolder(this.folder);
  }
}

export function removeFolder(folder: string): void {
  try {
    rmSync(folder, { recursive: true, force: true });
  } catch {
    // Confined code made part of it unwritable. It lies in Shiin's own folder, where nothing reads it again.
  }
}

function literalOf(value: string | number): string {
  return typeof value === "string" ? `'${value}'` : String(value);
}
