// Remotes that are folders of this machine. The far side of a fetch or push has hooks and settings of its own, so it
// runs in a sandbox like the caller's, with that one repository opened.
import { dirname, join, resolve } from "node:path";
import { attempt } from "../../../base/disk.ts";
import { expandHome, readGitConfig } from "../../../base/git-config.ts";
import { canonicalPath } from "../../../base/paths.ts";
import { repositoryAt } from "../../../classify/git/repository.ts";
import { isChange, isWithin } from "../../../engine/action.ts";
import type { Opening } from "../../openings.ts";
import type { StartedProgram } from "../visit.ts";
import type { GitCall } from "./door.ts";

const SERVICE = /^git-(upload|receive)-pack '([^']*)'$/;

export class LocalRemotes {
  /** The git folders that the call was decided with, or that its submodules come from. */
  readonly #folders: string[];

  constructor(
    readonly call: GitCall,
    readonly sends: boolean,
  ) {
    const { pass, line, settings, git } = call;
    const top = git?.repository.top ?? line.cwd;
    const connects = /^(?:fetch|pull|push|ls-remote|remote|clone)$/.test(line.words[0] ?? "");
    const decided = pass.effects.filter(
      (each) => /^(?:host|path)$/.test(each.kind) && !each.operand && !isChange(each),
    );
    const names = connects ? decided.map(({ value }) => value) : [];
    // git itself refuses these, unless the person has set protocol.file.allow.
    if (line.words[0] === "submodule") {
      const listed = [...readGitConfig("/dev/null", [join(top, ".gitmodules")])].map(([key, [value = ""]]) => ({
        key,
        value,
      }));
      const urls = [...listed, ...settings.trusted].filter(({ key }) => /^submodule\..+\.url$/.test(key));
      names.push(...urls.map(({ value }) => value), ...line.words.slice(2));
    }
    const own = git?.repository.commonDir;
    const folders = names.flatMap((name) => this.#gitFolderOf(name, top) ?? []);
    this.#folders = folders.filter((folder) => own === undefined || !isWithin(folder, own));
  }

  /** A clone copies the objects by itself. */
  get sources(): Opening[] {
    const clones = /^(?:clone|submodule)$/.test(this.call.line.words[0] ?? "");
    return clones ? this.#folders.map((path) => ({ path, access: "read", reach: "whole" })) : [];
  }

  /** Undefined if the program is not the far side. */
  farSideOf({ argv, cwd }: StartedProgram): { argv: string[]; openings: Opening[] } | undefined {
    const [, service, spelt] = (argv[1] === "-c" && SERVICE.exec(argv[2] ?? "")) || [];
    if (spelt === undefined) return undefined;
    const path = this.#gitFolderOf(spelt, cwd) ?? resolve(cwd, spelt);
    const isOpened = this.#folders.includes(path) && (service === "upload" || this.sends);
    return {
      argv: [this.call.visit.program.inside, `${service}-pack`, path],
      openings: isOpened ? [{ path, access: service === "upload" ? "read" : "write", reach: "whole" }] : [],
    };
  }

  #gitFolderOf(name: string, from: string): string | undefined {
    return attempt(() => {
      const path = canonicalPath(
        resolve(from, expandHome(name.replace(/^file:\/\//, ""), this.call.visit.places.home)),
      );
      const found =
        repositoryAt(path) ??
        repositoryAt(`${path}.git`) ??
        (path.endsWith("/.git") ? repositoryAt(dirname(path)) : undefined);
      return found && canonicalPath(found.commonDir);
    });
  }
}
