// git's configuration, as git itself lists it outside, sorted by whether confined code could have written it.
import { execFile } from "node:child_process";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { attempt, realDisk } from "../../../base/disk.ts";
import { stampOf } from "../../../base/files.ts";
import { expandHome, readGitConfig } from "../../../base/git-config.ts";
import { canonicalPath } from "../../../base/paths.ts";
import { Recent } from "../../../base/recent.ts";
import { printable } from "../../../base/text.ts";
import type { Repository } from "../../../classify/git/repository.ts";
import { isInertSetting } from "../../../classify/programs/tools/git/settings.ts";
import { isWithin } from "../../../engine/action.ts";
import type { Environment } from "../../toolchains.ts";
import { DoorRefusal, pick } from "../answers.ts";
import type { Visit } from "../visit.ts";

export interface Setting {
  key: string;
  value: string;
  /** The file that holds it, if one does. */
  file?: string;
  scope: string;
}

/** What they name runs inside, so they give a file of the workspace nothing. */
const NAMES_PROGRAM =
  /^(?:(?:alias|pager|pretty|filter|diff|merge|difftool|mergetool|blame|grep)\..+|core\.(?:hookspath|fsmonitor|editor|pager|sshcommand|askpass|attributesfile|excludesfile)|sequence\.editor|commit\.template|gpg\.(?:.+\.)?program|credential\.(?:.+\.)?helper)$/i;
const CREDENTIAL = /^(?:credential\.|http\.(?:.+\.)?(?:extraheader|cookiefile|sslkey)$)|token|passw|secret|api-?key/i;
const LOGIN = /(?<=https?:\/\/)[^\s/]*@/gi;
const FROM_HOST = /^(?:HOME|PATH|XDG_CONFIG_HOME|GIT_CONFIG_(?:GLOBAL|SYSTEM|NOSYSTEM|COUNT|(?:KEY|VALUE)_\d+))$/;
const TIMEOUT_MS = 10_000;

const listings = new Recent<{ stamps: string; files: string[]; all: Setting[] }>(32);

export class GitSettings {
  /** From files that confined code cannot write. Only these choose what runs with the person's keys. */
  readonly trusted: Setting[];
  /** The included files that it can write, whether or not they exist. */
  readonly exposed: string[];
  readonly #home: string;

  static async read(visit: Visit, repository: Repository | undefined): Promise<GitSettings> {
    const env: Environment = { ...pick(visit.hostEnv, FROM_HOST), GIT_DIR: repository?.gitDir ?? "/dev/null" };
    const key = JSON.stringify([visit.program.file, env]);
    let listing = listings.get(key);
    if (!listing || listing.stamps !== stampsOf(listing.files)) {
      const { home } = visit.places;
      const usual = [
        "/etc/gitconfig",
        env.GIT_CONFIG_GLOBAL ?? join(home, ".gitconfig"),
        join(env.XDG_CONFIG_HOME ?? join(home, ".config"), "git/config"),
        ...(repository ? [join(repository.commonDir, "config"), join(repository.gitDir, "config.worktree")] : []),
      ];
      const all = await listSettings(visit.program.file, env);
      const followsBranch = repository && all.some(({ key }) => key.startsWith("includeif.onbranch:"));
      const named = [...all.flatMap(({ file }) => file ?? []), ...includesOf(all, home)];
      const files = [...new Set([...usual, ...named, ...(followsBranch ? [join(repository.gitDir, "HEAD")] : [])])];
      listing = listings.set(key, { all, files, stamps: stampsOf(files) });
    }
    return new GitSettings(listing.all, repository, visit);
  }

  private constructor(
    readonly all: Setting[],
    readonly repository: Repository | undefined,
    visit: Visit,
  ) {
    this.#home = visit.places.home;
    const isExposed = (file: string) =>
      [resolve(file), attempt(() => canonicalPath(file))].some(
        (path) => path === undefined || (visit.isProjects(path) && !this.#isInRepository(path)),
      );
    const files = new Set([...all.flatMap(({ file }) => file ?? []), ...includesOf(all, this.#home)]);
    this.exposed = [...files].filter(isExposed);
    this.trusted = all.filter(({ file }) => file === undefined || !this.exposed.includes(file));
  }

  value(key: string, among = this.all): string | undefined {
    return among.findLast((each) => each.key === key)?.value;
  }

  /** A trusted setting that names a file. */
  path(key: string): string | undefined {
    const value = this.value(key, this.trusted);
    return value && expandHome(value, this.#home);
  }

  get remotes(): { name: string; url: string }[] {
    const rewrites = this.trusted.filter(({ key }) => /^url\..+\.(?:push)?insteadof$/.test(key));
    return this.trusted.flatMap(({ key, value }) => {
      const name = /^remote\.(.+)\.(?:push)?url$/.exec(key)?.[1];
      const rewritten = rewrites
        .filter((each) => value.startsWith(each.value))
        .map((each) => each.key.replace(/^url\.|\.\w+$/g, "") + value.slice(each.value.length));
      return name === undefined ? [] : [value, ...rewritten].map((url) => ({ name, url }));
    });
  }

  /** As one file, what a sandbox would not find by itself: the person's own settings, with all that they include. */
  personal({ withCredentials }: { withCredentials: boolean }): string {
    const isHidden = (setting: Setting) =>
      this.trusted.includes(setting)
        ? setting.scope !== "system" && !this.#isInRepository(resolve(setting.file ?? "/"))
        : setting.scope === "global" && isHarmlessSetting(setting.key, setting.value);
    const chosen = this.all.filter(isHidden);
    return configTextOf(withCredentials ? chosen : withoutCredentials(chosen));
  }

  /** Each exposed file's text, which a door is then held to. Refuses one that could steer the door. */
  pinned(): [path: string, text: string][] {
    return this.exposed.flatMap((file) => {
      const text = realDisk.text(file);
      if (text === undefined) return [];
      const only = { ...realDisk, text: (path: string) => (path === file ? text : undefined) };
      const settings = [...readGitConfig("/dev/null", [file], only)];
      const isSafe = settings.every(([key, values]) => values.every((value) => isHarmlessSetting(key, value)));
      if (isSafe && !/^\s*\[\s*include/im.test(text) && canonicalPath(file) === resolve(file))
        return [[resolve(file), text]];
      throw new DoorRefusal(
        `git did not run, because its configuration includes ${printable(file, 200)}, which confined commands can write, and that sets more than aliases, programs and appearance. \`shiin outside -- COMMAND\` asks to run it unconfined.`,
      );
    });
  }

  #isInRepository(path: string): boolean {
    return this.repository !== undefined && isWithin(path, this.repository.commonDir);
  }
}

export function isHarmlessSetting(key: string, value: string): boolean {
  return isInertSetting(key, value) || NAMES_PROGRAM.test(key);
}

/** A configuration file's text without its tokens, or undefined if it holds none. */
export function maskOfConfig(file: string): string | undefined {
  const text = realDisk.text(file) ?? "";
  const isToken = (line: string) =>
    /^\s*(?:extraheader|\w*(?:token|password|secret)|helper(?=.*password))\s*=/i.test(line);
  const lines = text.replace(LOGIN, "").split("\n");
  const mask = lines.filter((line) => !isToken(line)).join("\n");
  return mask === text ? undefined : mask;
}

export function configTextOf(settings: Pick<Setting, "key" | "value">[]): string {
  const quoted = (text: string) => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  const lines = settings
    .filter(({ key }) => !isInclude(key))
    .map(({ key, value }) => {
      const [, section, subsection, name] = /^([^.]+)\.(?:(.*)\.)?([^.]+)$/s.exec(key) ?? [];
      return `[${section}${subsection === undefined ? "" : ` ${quoted(subsection)}`}]\n${name} = ${quoted(value)}\n`;
    });
  return lines.join("");
}

function withoutCredentials(settings: Setting[]): Setting[] {
  return settings
    .filter(({ key }) => !CREDENTIAL.test(key))
    .map((each) => ({ ...each, key: each.key.replace(LOGIN, ""), value: each.value.replace(LOGIN, "") }));
}

function isInclude(key: string): boolean {
  return /^include(?:if\..*)?\.path$/s.test(key);
}

function includesOf(all: Setting[], home: string): string[] {
  const includes = all.filter(({ key }) => isInclude(key));
  return includes.map(({ file = "/", value }) => resolve(dirname(file), expandHome(value, home)));
}

function stampsOf(files: string[]): string {
  return files.map((file) => attempt(() => stampOf(file))).join();
}

/** Listing the configuration runs nothing that it names. */
async function listSettings(git: string, env: Environment): Promise<Setting[]> {
  const args = ["config", "--list", "--null", "--includes", "--show-scope", "--show-origin"];
  const listed = await promisify(execFile)(git, args, { cwd: "/", env, timeout: TIMEOUT_MS }).catch((error) => {
    const complaint = printable(String(error.stderr).split("\n")[0] ?? "", 300);
    throw new DoorRefusal(`git did not run, because it cannot read its configuration. ${complaint}`);
  });
  const entries = listed.stdout.matchAll(/([^\0]*)\0(?:file:([^\0]*)|[^\0]*)\0([^\0\n]*)(?:\n([^\0]*))?\0/g);
  return Array.from(entries, ([, scope = "", file, key = "", value = "true"]) => ({
    scope,
    key,
    value,
    file: file && resolve(file),
  }));
}
