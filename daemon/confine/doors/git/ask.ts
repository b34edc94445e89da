// What the doors ask git about a repository. It is asked in isolation, so nothing that is configured runs.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { buffer } from "node:stream/consumers";
import { bytesOf, nameOf } from "../../../base/bytes.ts";
import { readGitConfig } from "../../../base/git-config.ts";
import { withIsolatedGit } from "../../../classify/git/isolated.ts";
import { configFilesOf, type Repository } from "../../../classify/git/repository.ts";
import type { Places } from "../../../engine/action.ts";

interface Asking {
  input?: string;
  /** Another index than the repository's. */
  index?: string;
}

export class GitAsker {
  constructor(
    readonly git: string,
    readonly repository: Repository,
    readonly places: Places,
  ) {}

  output(args: string[], asking: Asking = {}): Promise<Buffer> {
    return this.#run(args, asking, buffer);
  }

  /** The NUL-ended fields of the output. */
  async fields(args: string[], asking: Asking = {}): Promise<string[]> {
    const fields: string[] = [];
    await this.eachField(args, asking, (field) => fields.push(field));
    return fields;
  }

  /** For output that may be too large to hold. */
  eachField(args: string[], asking: Asking, take: (field: string) => void): Promise<void> {
    return this.#run(args, asking, async (chunks) => {
      let rest: Buffer = Buffer.alloc(0);
      for await (const chunk of chunks) {
        rest = Buffer.concat([rest, chunk]);
        for (let end = rest.indexOf(0); end >= 0; end = rest.indexOf(0)) {
          take(nameOf(rest.subarray(0, end)));
          rest = rest.subarray(end + 1);
        }
      }
    });
  }

  /** Rejects when git fails. */
  #run<T>(
    args: string[],
    { input = "", index }: Asking,
    read: (chunks: AsyncIterable<Buffer>) => Promise<T>,
  ): Promise<T> {
    const { home, state } = this.places;
    const config = readGitConfig(home, configFilesOf(this.repository));
    return withIsolatedGit(this.repository, { config, home, state }, async (isolated) => {
      const env = { ...isolated.env, GIT_INDEX_FILE: index, GIT_LITERAL_PATHSPECS: "1", GIT_NO_REPLACE_OBJECTS: "1" };
      const child = spawn(this.git, [...isolated.args, ...args], { cwd: isolated.cwd, env });
      child.stdin.on("error", () => {}).end(bytesOf(input));
      const [result, complaint, [status]] = await Promise.all([
        read(child.stdout),
        buffer(child.stderr),
        once(child, "close"),
      ]);
      if (status !== 0) throw new Error(`git ${args[0]} failed: ${complaint.toString().split("\n")[0]}`);
      return result;
    });
  }
}
