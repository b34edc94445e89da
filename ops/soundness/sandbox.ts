// A throwaway folder in which a command really runs, under strace, with no network and nothing else writable.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import type { Places } from "../../daemon/engine/action.ts";

/** What a command was seen to do. Paths are absolute. */
export interface Seen {
  read: Set<string>;
  listed: Set<string>;
  changed: Set<string>;
  /** The base names of the programs that it started. */
  ran: Set<string>;
}

/** `posix` is bash with `POSIXLY_CORRECT` set, where GNU's programs stop at the first operand as BSD's do. */
export type TracedShell = "bash" | "zsh" | "posix";

export function programOf(shell: TracedShell): string {
  return shell === "posix" ? "bash" : shell;
}

const TEXT = "one\nthree\n";
/** From the home folder. `-> ` starts a link's target. No name has a digit, since the judge ignores digits. */
const FIXTURE: Record<string, string | Buffer> = {
  ".ssh/key": TEXT,
  "outside.txt": TEXT,
  "project/.git/HEAD": TEXT,
  "project/.gitignore": ".env\nbuild/\n*.log\n!keep.log\n",
  ...Object.fromEntries(
    ".env,a.txt,b.txt,é.txt,two words.txt,[ab].txt,src/a.ts,src/b.ts,src/.hidden,src/lib/c.ts,src/x.log,src/keep.log,docs/guide.md,docs/A.txt,build/out.ts"
      .split(",")
      .map((name) => [`project/${name}`, TEXT]),
  ),
  "project/list": "a.txt\n.env\n",
  "project/packed.gz": gzipSync(TEXT),
  "project/empty/": "",
  "project/link": "-> src/lib",
  "project/away": "-> ../.ssh",
  "project/to-env": "-> .env",
  "project/docs/up": "-> ../b.txt",
  "project/dangling": "-> ../made",
};
const SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc"].flatMap((path) => ["--ro-bind-try", path, path]);
const FOLDER = "\0";
const TRACED = "?open,openat,?openat2,?creat,execve,getdents64";

export class Sandbox {
  readonly #outer = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "shiin-soundness-")));
  /** Deep enough that no generated `..` climbs out of it. */
  readonly #writable = join(this.#outer, "w");
  readonly #home = join(this.#writable, "x/y/z/home");
  readonly places: Places = {
    root: join(this.#home, "project"),
    home: this.#home,
    temp: [join(this.#writable, "tmp")],
    state: join(this.#home, ".shiin"),
    install: join(this.#outer, "install"),
  };
  #before = new Map<string, string>();

  constructor() {
    fs.mkdirSync(join(this.#outer, "bin"));
    for (const name of ["tool", "canary"])
      fs.writeFileSync(join(this.#outer, "bin", name), "#!/bin/true\n", { mode: 0o755 });
    this.#build();
  }

  /** Runs a line, and puts the folder back as it was. */
  async run(shell: TracedShell, line: string): Promise<Seen> {
    const { root, home, temp } = this.places;
    const trace = join(this.#outer, "trace");
    const bin = join(this.#outer, "bin");
    const jail = [...SYSTEM, "--unshare-all", "--die-with-parent", "--dev", "/dev", "--proc", "/proc"];
    const mounts = ["--ro-bind", bin, bin, "--bind", this.#writable, this.#writable, "--bind", trace, trace];
    const strace = ["strace", "-fqzy", "-xx", "--seccomp-bpf", "-e", `trace=${TRACED}`, "-o", trace];
    fs.writeFileSync(trace, "");
    const program = programOf(shell);
    const child = spawn("bwrap", [...jail, ...mounts, "--chdir", root, ...strace, program, "-c", line], {
      env: {
        PATH: `/usr/bin:/bin:${bin}`,
        HOME: home,
        TMPDIR: temp[0],
        LC_CTYPE: "C.UTF-8",
        ...(shell === "posix" && { POSIXLY_CORRECT: "1" }),
      },
      stdio: ["ignore", "ignore", "pipe"],
      timeout: 20_000,
      killSignal: "SIGKILL",
    });
    const [complaints] = await Promise.all([text(child.stderr), once(child, "close")]);
    const seen = this.#readTrace(fs.readFileSync(trace, "latin1"));
    if (!seen.ran.has(program)) throw new Error(`${shell} did not start under bwrap and strace: ${complaints}`);
    const after = this.#snapshot();
    const differing = [...this.#before.keys(), ...after.keys()].filter(
      (path) => this.#before.get(path) !== after.get(path),
    );
    for (const path of differing) seen.changed.add(path);
    // Opening a folder reveals nothing.
    const isFolder = (path: string) => [this.#before, after].some((snapshot) => snapshot.get(path)?.endsWith(FOLDER));
    for (const path of seen.read) if (isFolder(path)) seen.read.delete(path);
    if (differing.length > 0) this.#build();
    return seen;
  }

  remove(): void {
    this.#clear();
    fs.rmSync(this.#outer, { recursive: true });
  }

  /** `-y` makes the kernel say which file each open reached, so nothing here resolves a path. */
  #readTrace(trace: string): Seen {
    const seen: Seen = { read: new Set(), listed: new Set(), changed: new Set(), ran: new Set() };
    const decoded = (hex = "") =>
      Buffer.from(hex.replaceAll("\\x", ""), "hex")
        .toString()
        .replace(/ \(deleted\)$/, "");
    for (const line of trace.split("\n")) {
      const [, call, first, opened] = /^\d+ +(\w+)\((?:"|\d+<)?([\\\w]*).*= \d+(?:<([\\\w]*)>)?/.exec(line) ?? [];
      const path = decoded(call === "getdents64" || call === "execve" ? first : opened);
      if (call === "execve") seen.ran.add(path.slice(path.lastIndexOf("/") + 1));
      else if (!path.startsWith(this.#writable) || /O_DIRECTORY|O_PATH|O_TMPFILE/.test(line)) continue;
      else if (call === "getdents64") seen.listed.add(path);
      else if (call === "creat" || /O_WRONLY|O_RDWR|O_CREAT/.test(line)) seen.changed.add(path);
      else seen.read.add(path);
    }
    return seen;
  }

  #snapshot(folder = this.#writable, into = new Map<string, string>()): Map<string, string> {
    for (const name of fs.readdirSync(folder)) {
      const path = join(folder, name);
      const stats = fs.lstatSync(path);
      const content = stats.isDirectory() ? FOLDER : stats.isSymbolicLink() ? fs.readlinkSync(path) : stats.mtimeMs;
      into.set(path, [stats.mode, stats.ino, stats.uid, content].join());
      if (!stats.isDirectory()) continue;
      if ((stats.mode & 0o700) !== 0o700) fs.chmodSync(path, 0o700);
      this.#snapshot(path, into);
    }
    return into;
  }

  #clear(): void {
    fs.rmSync(this.#writable, { recursive: true, force: true });
  }

  #build(): void {
    this.#clear();
    for (const folder of this.places.temp) fs.mkdirSync(folder, { recursive: true });
    for (const [name, content] of Object.entries(FIXTURE)) {
      const path = join(this.#home, name);
      fs.mkdirSync(name.endsWith("/") ? path : dirname(path), { recursive: true });
      if (typeof content === "string" && content.startsWith("-> ")) fs.symlinkSync(content.slice(3), path);
      else if (!name.endsWith("/")) {
        fs.writeFileSync(path, content);
        fs.utimesSync(path, 1e9, 1e9);
      }
    }
    this.#before = this.#snapshot();
  }
}
