// A repository's branches and tags, read from its files.
import { join } from "node:path";
import type { Disk } from "../../base/disk.ts";
import type { Repository } from "./repository.ts";

const MAX_PACKED_BYTES = 64 << 20;
const MAX_LINKS = 5;

export const HEADS = "refs/heads/";
export const TAGS = "refs/tags/";

/** A repository that keeps its refs in a reftable seems to have none, and no branch checked out. */
export class Refs {
  #packed: Set<string> | undefined;

  constructor(
    readonly repository: Repository,
    readonly disk: Disk,
  ) {}

  /** The branch that is checked out. */
  get head(): string | undefined {
    const ref = this.#linkIn(join(this.repository.gitDir, "HEAD"));
    return ref?.startsWith(HEADS) && ref !== `${HEADS}.invalid` ? this.follow(ref).slice(HEADS.length) : undefined;
  }

  has(ref: string): boolean {
    return this.disk.kind(this.#fileOf(ref)) === "file" || this.#packedRefs().has(ref);
  }

  /** The ref itself, unless it is symbolic. */
  follow(ref: string, linksLeft = MAX_LINKS): string {
    const target = linksLeft > 0 ? this.#linkIn(this.#fileOf(ref)) : undefined;
    return target === undefined ? ref : this.follow(target, linksLeft - 1);
  }

  /** The full names of the refs under a prefix that ends in a slash. */
  under(prefix: string): string[] {
    const packed = [...this.#packedRefs()].filter((ref) => ref.startsWith(prefix));
    return [...new Set([...this.#looseUnder(prefix), ...packed])].sort();
  }

  #looseUnder(prefix: string): string[] {
    return this.disk
      .list(this.#fileOf(prefix))
      .flatMap(({ name, kind }) => (kind === "folder" ? this.#looseUnder(`${prefix}${name}/`) : prefix + name));
  }

  /** No ref's name has `..` in it, so a word that has names no file. */
  #fileOf(ref: string): string {
    return join(this.repository.commonDir, ref.includes("..") ? "refs/.invalid" : ref);
  }

  #linkIn(file: string): string | undefined {
    return /^ref:\s*(\S+)/.exec(this.disk.text(file) ?? "")?.[1];
  }

  #packedRefs(): Set<string> {
    this.#packed ??= new Set(
      this.disk.text(join(this.repository.commonDir, "packed-refs"), MAX_PACKED_BYTES)?.match(/(?<= )refs\/\S+/g),
    );
    return this.#packed;
  }
}
