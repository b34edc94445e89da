// While git replaces working files at its door, the patrol cannot tell git's changes from a confined command's. So it
// waits, and the index says which are git's: those are masked or made read-only again, and the rest are set aside.
import { stampOf } from "../../base/files.ts";
import type { Space } from "../space.ts";
import type { DoorKeeper } from "./keeper.ts";

export interface OpenCheckout {
  /** The index file, which git locks while it changes files. */
  index: string;
  /** Of these guarded paths, those that git put there. */
  made(paths: string[]): Promise<string[]>;
}

/** A rebase or bisection can run confined code for a long time. */
const ROUND_MS = 200;

export class Checkouts {
  readonly #open = new Set<OpenCheckout>();
  #turn: Promise<unknown> = Promise.resolve();

  constructor(
    readonly space: Space,
    readonly keeper: DoorKeeper,
    readonly onFailure: (thrown: unknown) => void,
  ) {}

  /** Gives the function that ends it. When that resolves, each running command's mounts fit the disk again. */
  begin(checkout: OpenCheckout): () => Promise<void> {
    const { patrol } = this.space;
    this.#open.add(checkout);
    patrol.checkout = {
      maskFor: ({ view }, path, { kind }) =>
        kind === "folder" ? this.keeper.emptyFolder : this.keeper.holding(kind === "file" ? view.maskOf(path) : ""),
    };
    let doubted: string[] = [];
    const round = async () => {
      const stamp = stampOf(checkout.index);
      const isAtRest = () => !stampOf(`${checkout.index}.lock`) && stampOf(checkout.index) === stamp;
      const earlier = doubted;
      doubted = patrol.suspects.length > 0 && isAtRest() ? await this.#sort() : [];
      if (isAtRest())
        patrol.reject(
          doubted.filter((path) => earlier.includes(path)),
          this.space.launches,
        );
    };
    const timer = setInterval(() => this.#inTurn(round).catch(this.onFailure), ROUND_MS).unref();
    return () => {
      clearInterval(timer);
      return this.#inTurn(async () => {
        try {
          const others = await this.#sort();
          if (this.#open.size === 1 && others.length > 0) {
            patrol.reject(others, this.space.launches);
            await this.space.catchUp();
          }
        } finally {
          this.#open.delete(checkout);
          if (this.#open.size === 0) patrol.checkout = undefined;
        }
      });
    };
  }

  /** Before git is to write: whatever confined code has planted must be gone, or git could stage it. */
  async settle(): Promise<void> {
    if (this.#open.size === 0) return this.space.settle();
    await this.#inTurn(async () => this.space.patrol.reject(await this.#sort(), this.space.launches));
  }

  /** Accepts what git made, and gives the other suspects. */
  async #sort(): Promise<string[]> {
    const { patrol } = this.space;
    await this.space.catchUp();
    for (const checkout of this.#open) {
      const { suspects } = patrol;
      // Read-only first, so that a file cannot change after git has vouched for it.
      patrol.guard(suspects, this.space.launches);
      await this.space.catchUp();
      if (suspects.length > 0) patrol.accept(await checkout.made(suspects));
    }
    return patrol.suspects;
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const done = this.#turn.then(work);
    this.#turn = done.catch(() => {});
    return done;
  }
}
