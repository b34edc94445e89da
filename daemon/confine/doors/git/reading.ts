// The variables with which git reads the workspace's repository: the person's settings without their tokens, an index
// in which no mask is a change, and a view of the objects in which each secret file is replaced by a note.
import { createHash } from "node:crypto";
import { copyFileSync, existsSync, mkdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { deflateSync } from "node:zlib";
import { attempt, realDisk } from "../../../base/disk.ts";
import { stampOf } from "../../../base/files.ts";
import type { Repository } from "../../../classify/git/repository.ts";
import type { Mount, Regions } from "../../mounts.ts";
import { kindAt } from "../../scan.ts";
import type { Environment } from "../../toolchains.ts";
import { DoorRefusal } from "../answers.ts";
import type { DoorKeeper } from "../keeper.ts";
import type { GitAsker } from "./ask.ts";
import { hiddenIn, submodulesHiding, trackedAmong, writeIndexWithout } from "./masked.ts";
import { configTextOf, type GitSettings } from "./settings.ts";

const NOTE = "Shiin hides this secret file's content.\n";
const MASKS = "refs/shiin-masks/";
/** Settings that name one of the person's files, which git needs in order to say what has changed. */
const NAMED_FILES = { "core.excludesfile": "ignore", "core.attributesfile": "attributes" };

/** Files that git is given, in the folder that confined commands can read. */
export class GitFiles {
  readonly #indexStamps = new Map<string, string>();

  constructor(readonly keeper: DoorKeeper) {}

  /** Copies of the person's ignore and attribute files, as settings. Without them git would stage what they ignore. */
  namedFiles(settings: GitSettings, configHome: string, isProjects: (path: string) => boolean): string {
    const copies = Object.entries(NAMED_FILES).flatMap(([key, usual]) => {
      const path = settings.path(key) ?? join(configHome, "git", usual);
      const text = path.startsWith("/") && !isProjects(path) ? realDisk.text(path) : undefined;
      return text === undefined ? [] : { key, value: this.keeper.holding(text) };
    });
    return configTextOf(copies);
  }

  async indexVariables(git: GitAsker, index: string, regions: Regions): Promise<Environment> {
    const copy = await this.#indexWithoutMasks(git, index, regions);
    return copy === undefined ? {} : { GIT_INDEX_FILE: this.keeper.inside(copy) };
  }

  /** git passes no variable on to a submodule, so there the copy is mounted over the index. */
  async submoduleIndexes(git: GitAsker, regions: Regions): Promise<Mount[]> {
    const mounts: Mount[] = [];
    for (const submodule of submodulesHiding(git, regions)) {
      const path = join(submodule.repository.gitDir, "index");
      const value = await this.#indexWithoutMasks(submodule, path, regions);
      if (value !== undefined) mounts.push({ kind: "bind", path, value });
    }
    return mounts;
  }

  /** Undefined if the index itself will do. */
  async #indexWithoutMasks(git: GitAsker, index: string, regions: Regions): Promise<string | undefined> {
    const hidden = hiddenIn(regions, git.repository.top);
    const tracked = await trackedAmong(git, index, hidden);
    if (tracked.length === 0) return undefined;
    const copy = this.keeper.fileFor(JSON.stringify([index.replace(/-\d+\.lock$/, ""), hidden]));
    const stamp = stampOf(index) ?? "";
    if (this.#indexStamps.get(copy) !== stamp) await writeIndexWithout(git, index, tracked, copy, this.keeper.folder);
    this.#indexStamps.set(copy, stamp);
    return copy;
  }

  /** git's own replacement refs do the hiding. They must lie among its refs, so it gets a git folder made of links. */
  maskVariables(repository: Repository, secret: string[]): Environment {
    if (secret.length === 0) return {};
    const { top, gitDir, commonDir, bare } = repository;
    if (kindAt(join(commonDir, "reftable"))) {
      throw new DoorRefusal(
        "git did not run, because this history holds secret files, and Shiin cannot hide them in a reftable repository. `shiin outside -- COMMAND` asks to run it unconfined.",
      );
    }
    const folder = this.keeper.fileFor(JSON.stringify([gitDir, secret]));
    const note = Buffer.from(`blob ${NOTE.length}\0${NOTE}`);
    const id = createHash(secret[0]?.length === 64 ? "sha256" : "sha1")
      .update(note)
      .digest("hex");
    if (!existsSync(folder)) {
      const object = join(folder, "objects", id.slice(0, 2), id.slice(2));
      for (const each of [dirname(object), join(folder, "objects/info"), join(folder, MASKS)])
        mkdirSync(each, { recursive: true });
      writeFileSync(object, deflateSync(note));
      writeFileSync(join(folder, "objects/info/alternates"), `${join(commonDir, "objects")}\n`);
      for (const each of secret) writeFileSync(join(folder, MASKS, each), `${id}\n`);
    }
    for (const part of ["refs", "logs", ""]) {
      mkdirSync(join(folder, part), { recursive: true });
      for (const from of new Set([gitDir, commonDir]))
        linkEntries(join(from, part), join(folder, part), /^(?:commondir|gitdir)$/, part === "" ? "HEAD" : "");
    }
    copyInto(join(gitDir, "HEAD"), join(folder, "HEAD"), this.keeper.folder);
    return {
      GIT_DIR: this.keeper.inside(folder),
      GIT_WORK_TREE: bare ? undefined : top,
      GIT_REPLACE_REF_BASE: MASKS,
      GIT_NO_REPLACE_OBJECTS: undefined,
      GIT_OBJECT_DIRECTORY: undefined,
      GIT_COMMON_DIR: undefined,
    };
  }
}

function linkEntries(from: string, folder: string, except: RegExp, copied: string): void {
  for (const { name } of realDisk.list(from)) {
    if (name !== copied && !except.test(name) && !kindAt(join(folder, name)))
      symlinkSync(join(from, name), join(folder, name));
  }
}

/** Replaces the target whole, and follows no link there. `drafts` is a folder that confined commands cannot see. */
export function copyInto(source: string, target: string, drafts: string): void {
  if (kindAt(target) === "file" && attempt(() => readFileSync(source, "latin1")) === realDisk.text(target)) return;
  const draft = join(drafts, "draft");
  copyFileSync(source, draft);
  renameSync(draft, target);
}
