// Each confined command has a user namespace to itself, below the space's, in which no further one can be made.
// Bubblewrap takes as long to make one as all the rest of a launch, so one that has emptied is used again.
import { closeSync, openSync } from "node:fs";
import type { Backend } from "./launcher.ts";
import { startHolder } from "./namespaces.ts";

const OPTIONS = ["--unshare-user", "--disable-userns"];
const MAX_SPARE = 8;

/** The daemon keeps each namespace alive by an open file, whose descriptor stands for it here. */
export class UserNamespaces {
  readonly #spare: number[] = [];
  readonly #taken = new Set<number>();
  #isClosed = false;

  /** `inSpace` is the start of a command line that runs a program in the space's user namespace. */
  constructor(
    readonly inSpace: string[],
    readonly backend: Backend,
  ) {}

  async take(): Promise<number> {
    const descriptor = this.#spare.pop() ?? (await this.#make());
    this.#taken.add(descriptor);
    if (!this.#isClosed) return descriptor;
    this.release(descriptor, { isEmpty: false });
    throw new Error("the workspace's namespaces have gone");
  }

  /** Only one that is certainly empty may be used again: a process left in it could look into the next command. */
  release(descriptor: number, { isEmpty }: { isEmpty: boolean }): void {
    if (!this.#taken.delete(descriptor)) return;
    if (isEmpty && this.#spare.length < MAX_SPARE) this.#spare.push(descriptor);
    else closeSync(descriptor);
  }

  close(): void {
    this.#isClosed = true;
    for (const descriptor of [...this.#spare.splice(0), ...this.#taken]) closeSync(descriptor);
    this.#taken.clear();
  }

  async #make(): Promise<number> {
    const { holder, pid } = await startHolder([...this.inSpace, this.backend.bubblewrap, ...OPTIONS], this.backend);
    try {
      return openSync(`/proc/${pid}/ns/user`, "r");
    } finally {
      holder.stdin?.end();
    }
  }
}

/** Where another process of this user opens what the daemon has open. */
export function pathOfDescriptor(descriptor: number): string {
  return `/proc/${process.pid}/fd/${descriptor}`;
}
