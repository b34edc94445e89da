// Everything that classification asks of git itself. Tests can hand it another reader, as they can another disk.
import type { Disk } from "../../base/disk.ts";
import { type GitConfig, readGitConfig } from "../../base/git-config.ts";
import type { Places } from "../../engine/action.ts";
import { configFilesOf, type Repository } from "./repository.ts";

/** No method throws, changes a repository, or runs a program that one configures. */
export interface GitReader {
  /** The machine's and the user's settings, then the repository's. */
  config(repository: Repository | undefined): GitConfig;
  /** What git prints for these arguments, run at the top level. Undefined if it fails or takes too long. */
  output(repository: Repository, args: readonly string[]): Promise<string | undefined>;
}

export function realGit({ home, state }: Pick<Places, "home" | "state">, disk: Disk): GitReader {
  const config = (repository: Repository | undefined) => readGitConfig(home, configFilesOf(repository), disk);
  return {
    config,
    async output(repository, args) {
      const { runIsolated } = await import("./isolated.ts");
      return runIsolated(repository, { config: config(repository), home, state }, args);
    },
  };
}

/** The NUL-terminated fields of git's output. */
export async function fieldsOf(
  reader: GitReader,
  repository: Repository,
  args: readonly string[],
): Promise<string[] | undefined> {
  return (await reader.output(repository, args))?.split("\0").slice(0, -1);
}
