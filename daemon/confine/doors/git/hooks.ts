// A hook's view of `.git`. Hooks and editors rewrite the message file, and hook managers keep patches and locks beside
// it. So they get a writable folder in its place, in which all that is really there is read-only. Only the file that
// git handed over is taken back; the rest goes with the folder.
import { mkdirSync, mkdtempSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { attempt, realDisk } from "../../../base/disk.ts";
import { isWithin } from "../../../engine/action.ts";
import { INSIDE, type Mount } from "../../mounts.ts";
import { readPlainFile } from "../../plain-file.ts";
import { copyInto } from "./reading.ts";
import { maskOfConfig } from "./settings.ts";

const REAL = `${INSIDE}/git`;
const EDITED = /^(?:[A-Z_]+MSG|EDIT_DESCRIPTION|ADD_EDIT\.patch|addp-hunk-edit\.diff|git-rebase-todo|final-commit)$/;
const MAX_EDITED_BYTES = 16 << 20;

export class HookFolder {
  readonly #folder: string;
  readonly #edited: string[];
  /** The folders that are copied entry by entry, from the git folder. */
  readonly #opened: string[];
  readonly #linked = new Set<string>();

  /** `named` are the program's arguments, as absolute paths. `scratch` is hidden from confined commands. */
  constructor(
    readonly gitDir: string,
    named: string[],
    readonly scratch: string,
  ) {
    this.#folder = mkdtempSync(join(scratch, "git-"));
    const edited = named.filter(
      (path) => isWithin(path, gitDir) && EDITED.test(basename(path)) && realDisk.kind(path) === "file",
    );
    this.#edited = [
      ...new Set(edited.map((path) => relative(gitDir, path)).filter((name) => name.split("/").length < 3)),
    ];
    this.#opened = [...new Set([".", "info", ...this.#edited.map(dirname)])];
  }

  /** Fills the folder, and gives the mounts that put it in place. */
  mounts(): Mount[] {
    const config = maskOfConfig(join(this.gitDir, "config"));
    const mounts: Mount[] = [
      { kind: "bind", path: REAL, value: this.gitDir, creates: true },
      { kind: "bind", path: this.gitDir, value: this.#folder, access: "write" },
    ];
    if (config !== undefined) mounts.push({ kind: "text", path: join(REAL, "config"), value: config });
    for (const part of this.#opened) mkdirSync(join(this.#folder, part), { recursive: true });
    for (const name of this.#edited) copyInto(join(this.gitDir, name), join(this.#folder, name), this.scratch);
    for (const part of this.#opened) {
      for (const { name, kind } of realDisk.list(join(this.gitDir, part))) {
        const [entry, real] = [join(part, name), join(this.gitDir, part, name)];
        // A folder is mounted and not linked, because submodules and worktrees find their way from it with `..`.
        if (kind === "folder" && !this.#opened.includes(entry))
          mounts.push({ kind: "bind", path: real, value: real, creates: true });
        else if (part !== ".") this.#link(entry);
        if (kind === "folder") this.#linked.add(entry);
      }
    }
    this.refresh();
    return mounts;
  }

  /** Shows what a door call of the hook's own has added. Only the top is touched, where no link can lead elsewhere. */
  refresh(): void {
    // git takes no link for HEAD.
    attempt(() => copyInto(join(this.gitDir, "HEAD"), join(this.#folder, "HEAD"), this.scratch));
    for (const { name } of realDisk.list(this.gitDir)) this.#link(name);
  }

  takeBack(): void {
    for (const name of this.#edited) {
      const bytes = readPlainFile(join(this.#folder, name), MAX_EDITED_BYTES);
      if (bytes) attempt(() => writeFileSync(join(this.gitDir, name), bytes));
    }
  }

  #link(entry: string): void {
    if (!this.#linked.has(entry)) attempt(() => symlinkSync(join(REAL, entry), join(this.#folder, entry)));
    this.#linked.add(entry);
  }
}
