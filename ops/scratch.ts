// A throwaway machine for tests, benchmarks and the demo: its own HOME, project and daemon, and nothing of yours.
import { type ChildProcess, type SpawnSyncOptions, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { delimiter, dirname, join, resolve } from "node:path";
import { setTimeout } from "node:timers/promises";
import { type Home, locateHome } from "../daemon/base/home.ts";
import { installedFile } from "../daemon/base/install.ts";

export interface Ran {
  status: number | null;
  stdout: string;
  stderr: string;
}

/**
 * Not under /tmp, which sandboxes share, so that one machine's files are no part of another's sandbox. Nor under the
 * system's choice of folder: on macOS that makes socket paths too long.
 */
export function scratchFolder(): string {
  return realpathSync(mkdtempSync("/var/tmp/shiin-"));
}

/** A process that is ending may still write there, as a shell does its history. `rmSync` would not list it again. */
export function removeScratchFolder(dir: string, triesLeft = 40): void {
  try {
    rmSync(dir, { recursive: true, force: true });
  } catch (error) {
    if (triesLeft === 0) throw error;
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);
    removeScratchFolder(dir, triesLeft - 1);
  }
}

export class Scratch {
  readonly home: string;
  readonly project: string;
  readonly env: NodeJS.ProcessEnv;
  readonly state: Home;
  readonly #daemons: ChildProcess[] = [];

  constructor(
    files: Record<string, string> = {},
    projectName = "project",
    readonly dir = scratchFolder(),
  ) {
    this.home = join(dir, "home");
    this.project = join(this.home, projectName);
    const temp = join(this.dir, "tmp");
    for (const folder of [this.project, temp]) mkdirSync(folder, { recursive: true });
    // npm puts this checkout's own tools on the PATH, where a user has none.
    const folders = process.env.PATH?.split(delimiter).filter((folder) => !folder.includes("node_modules"));
    this.env = {
      PATH: folders?.join(delimiter),
      HOME: this.home,
      TMPDIR: temp,
      LANG: "C.UTF-8",
      SHIIN_SERVICE: "none",
    };
    this.state = locateHome(this.env);
    this.write({ "../.gitconfig": "[user]\nname = dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n" });
    this.write(files);
    this.git("init", "-q");
  }

  /** An absolute path, from one relative to the project. */
  path(relative: string): string {
    return resolve(this.project, relative);
  }

  write(files: Record<string, string>): void {
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(this.path(name)), { recursive: true });
      writeFileSync(this.path(name), text);
    }
  }

  read(relative: string): string {
    return readFileSync(this.path(relative), "utf8");
  }

  /** Runs a program in the project. `env` adds to the scratch environment. */
  run(program: string, args: string[], options: SpawnSyncOptions = {}): Ran {
    const env = { ...this.env, ...options.env };
    const ran = spawnSync(program, args, { cwd: this.project, maxBuffer: 1 << 28, ...options, env, encoding: "utf8" });
    return { status: ran.status, stdout: ran.stdout, stderr: ran.stderr };
  }

  git(...args: string[]): string {
    const ran = this.run("git", args);
    if (ran.status !== 0) throw new Error(`git ${args.join(" ")}: ${ran.stderr}`);
    return ran.stdout;
  }

  shiin(args: string[], options: SpawnSyncOptions = {}): Ran {
    return this.run(process.execPath, [installedFile("dist/shiin.js"), ...args], options);
  }

  /** Enrols the project with this policy, or with the standard preset. */
  enrol(policy?: string): this {
    if (policy !== undefined) this.write({ ".shiin/policy.toml": policy });
    const ran = this.shiin(policy === undefined ? ["init"] : ["trust", "--yes"]);
    if (ran.status !== 0) throw new Error(ran.stderr + ran.stdout);
    return this;
  }

  /** Starts `shiind` and waits until it accepts connections. */
  async startDaemon(args: string[] = [], env: NodeJS.ProcessEnv = {}): Promise<ChildProcess> {
    const daemon = spawn(process.execPath, [installedFile("dist/shiind.js"), ...args], {
      cwd: this.dir,
      env: { ...this.env, ...env },
      stdio: ["ignore", "pipe", "pipe"],
    });
    this.#daemons.push(daemon);
    let complaints = "";
    daemon.stderr.on("data", (chunk) => {
      complaints += chunk;
    });
    while (!(await accepts(env.SHIIN_SOCKET ?? this.state.socket))) {
      if (daemon.exitCode !== null) throw new Error(`shiind exited: ${complaints}`);
      await setTimeout(20);
    }
    return daemon;
  }

  /** Ends every daemon that ran here, whoever started it, and removes the folder. */
  remove(): void {
    for (const daemon of this.#daemons) daemon.kill("SIGKILL");
    try {
      process.kill(Number.parseInt(readFileSync(this.state.pidFile, "utf8"), 10), "SIGKILL");
    } catch {
      // None was left running.
    }
    removeScratchFolder(this.dir);
  }
}

async function accepts(path: string): Promise<boolean> {
  const socket = connect(path);
  try {
    await once(socket, "connect");
    return true;
  } catch {
    return false;
  } finally {
    socket.destroy();
  }
}
