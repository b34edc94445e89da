// Actions that arrive together share what is found out about the disk and the database. A batch begins only after
// all of them have arrived, so what one of them finds is as fresh as if each had looked for itself.
import { setImmediate } from "node:timers/promises";
import { type Disk, realDisk } from "../base/disk.ts";

/** Bounds the memory of a batch: a sweep asks about very many paths, and other actions share few of them. */
const MAX_FACTS = 2048;

/** Wraps `work`, so that it runs in the next batch, and once there for each folder. */
export function batched<Result>(
  work: (folder: string, disk: Disk) => Promise<Result>,
): (folder: string) => Promise<Result> {
  let gathering: Promise<(folder: string) => Promise<Result>> | undefined;
  return async (folder) => {
    gathering ??= setImmediate().then(() => {
      gathering = undefined;
      const disk = sharedDisk();
      return remembering((start) => work(start, disk));
    });
    return (await gathering)(folder);
  };
}

function sharedDisk(): Disk {
  const { kind, ignoresCase, canEnter } = realDisk;
  return {
    ...realDisk,
    kind: remembering(kind),
    ignoresCase: remembering(ignoresCase),
    canEnter: remembering(canEnter),
  };
}

export function remembering<Fact>(look: (key: string) => Fact): (key: string) => Fact {
  const facts = new Map<string, Fact>();
  return (key) => {
    if (facts.has(key)) return facts.get(key) as Fact;
    const fact = look(key);
    if (facts.size < MAX_FACTS) facts.set(key, fact);
    return fact;
  };
}
