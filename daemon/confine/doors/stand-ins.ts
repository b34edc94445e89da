// The stand-ins. Each is mounted over its program wherever the PATH has that, so that no reset of the PATH and no
// absolute path goes around it.
import { realpathSync } from "node:fs";
import { join } from "node:path";
import { attempt } from "../../base/disk.ts";
import { shellQuote } from "../../base/text.ts";
import type { Places } from "../../engine/action.ts";
import { NO_LOCALE } from "../launcher.ts";
import { INSIDE, type Mount } from "../mounts.ts";
import { kindAt } from "../scan.ts";
import { type Environment, findProgram, searchPathOf } from "../toolchains.ts";
import { SHARED } from "./keeper.ts";

export interface DoorProgram {
  name: string;
  /** The real program, which no confined command can have written. */
  file: string;
  /** Where confined commands find it. */
  inside: string;
  /** The entries of the PATH that its stand-in covers. */
  entries: string[];
}

const SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin";

/**
 * A test's calls to git on its own repositories must not wait for Perl, so the shell starts those itself. A repository
 * whose objects can be written from inside has no door. In any doubt the keeper is asked.
 */
const OWN_REPOSITORY = `case \${0##*/} in git-*) set -- "\${0##*/git-}" "$@";; esac
shiin_is_own() {
  shiin_at=.
  while :; do case $1 in
    -C) case $2 in /*) shiin_at=$2;; *) shiin_at=$shiin_at/$2;; esac; shift; shift;;
    -c) shift; shift;;
    --no-pager | --no-optional-locks) shift;;
    -* | clone | "") return 1;;
    init) return;;
    *) break;;
  esac; done
  until [ -e "$shiin_at/.git" ] || [ "$shiin_at" -ef / ] || [ ! -d "$shiin_at" ]; do shiin_at=$shiin_at/..; done
  [ -w "$shiin_at/.git/objects" ]
}
[ -z "$GIT_DIR" ] && [ $# -gt 0 ] && shiin_is_own "$@" "" "" && exec REAL "$@"
`;

export function findDoorProgram(name: string, env: Environment, places: Places): DoorProgram | undefined {
  const searched = { PATH: `${env.PATH}:${SYSTEM_PATH}` };
  const first = findProgram(name, searched, places);
  const file = first && attempt(() => realpathSync.native(first));
  if (!file) return undefined;
  const entries = searchPathOf(searched, places)
    .map((folder) => join(folder, name))
    .filter((path) => kindAt(path));
  // Where only links lead to it, the program stays in its place, beside its own files.
  return { name, file, entries, inside: entries.includes(file) ? `${INSIDE}/real/${name}` : file };
}

export function standInMounts({ name, file, inside, entries }: DoorProgram, perl: string): Mount[] {
  const script = [
    "#!/bin/sh\n",
    name === "git" ? OWN_REPOSITORY.replace("REAL", () => shellQuote(inside)) : "",
    `${NO_LOCALE} exec ${shellQuote(perl)} ${SHARED}/stand-in.pl ${shellQuote(name)} "$@"\n`,
  ].join("");
  const real: Mount[] = inside === file ? [] : [{ kind: "bind", path: inside, value: file, creates: true }];
  return [...real, ...entries.map((path): Mount => ({ kind: "text", path, value: script, isProgram: true }))];
}
