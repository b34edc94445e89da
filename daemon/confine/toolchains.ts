// What a command needs beyond its project: the system, installed toolchains, their settings, and their caches.
import { accessSync, constants, existsSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative } from "node:path";
import { digestOf } from "../../proto/canonical.ts";
import { attempt, realDisk } from "../base/disk.ts";
import { ancestorsOf } from "../base/paths.ts";
import { Recent } from "../base/recent.ts";
import { hasSecretVariable } from "../classify/secrets/content.ts";
import { isWithin, type Places, temporaryFolderOf } from "../engine/action.ts";
import { type Cache, cachesOf, pnpmStoreOf } from "./tools/caches.ts";
import * as locations from "./tools/locations.ts";
import { Lookups, resolveLinks } from "./tools/lookups.ts";
import { certificatesIn, loginsIn, proxyIn, registriesIn, type SettingsFile, settingValues } from "./tools/settings.ts";
import { withoutTokens } from "./tools/tokens.ts";

export type Environment = Record<string, string | undefined>;

/** All paths are canonical. */
export interface Toolchains {
  /** Equal for equal `folders` and `secrets`. */
  key: string;
  /** The folders and files that are read-only inside, unless a restriction hides them. */
  folders: string[];
  /** The files in them that hold credentials. */
  secrets: string[];
  /** Outermost first. */
  caches: Cache[];
  /** The symlinks that lead to all these, which must lead to the same places inside. */
  links: Map<string, string>;
  /** The text that each settings file has inside. */
  settings: Map<string, string>;
  /** The proxy that the settings name, as variables. */
  proxy: Environment;
  /** As `host:port`: the registries that only the settings can tell, and the hosts whose logins are kept out. */
  registries: string[];
  logins: string[];
  /** The variables that the project's own registry settings refer to. */
  referenced: string[];
}

/** What a program in `PREFIX/bin` finds its own files in. */
const PREFIX_PARTS = "bin sbin lib lib64 libexec include share etc conf pkg src".split(" ");
/** With one of these, a prefix is all one installation: a conda or Python environment, Go, a JDK, or Rust. */
const INSTALLATION_MARKS = "conda-meta pyvenv.cfg pkg/tool lib/jvm.cfg lib/rustlib".split(" ");
/** No installation lies in a folder with one of these names. */
const PAYLOAD = /^(?:\..*|s?bin|lib\w*|include|share|etc|src|pkgs?|node_modules|plugins|shims|tests?|docs?|man|cache)$/;
const MAX_INSTALLATION_DEPTH = 4;
const MAX_SEARCHED_FOLDERS = 1000;
/** The files of installations that are not on the PATH are too many to look at for each launch. */
const REMEMBERED_MS = 5 * 60_000;
const VARIABLES = ["PATH", "HOME", "TMPDIR", ...locations.LOCATING_VARIABLES];

const remembered = new Recent<{ toolchains: Toolchains; lookups: Lookups; at: number }>(16);

/** The same object for as long as nothing that it was made from has changed. */
export function toolchainsOf(env: Environment, places: Places): Toolchains {
  const key = [places.root, places.home, places.state, ...VARIABLES.map((name) => env[name])].join("\0");
  const known = remembered.get(key);
  if (known && performance.now() - known.at < REMEMBERED_MS && known.lookups.isCurrent) return known.toolchains;
  const lookups = new Lookups((path) => isBeyondReach(path, places));
  const toolchains = survey(new locations.ToolLocator(env, places.home, lookups), places);
  return remembered.set(key, { toolchains, lookups, at: performance.now() }).toolchains;
}

function survey(locator: locations.ToolLocator, places: Places): Toolchains {
  const { env, lookups } = locator;
  const bases = [places.root, places.home, places.state, join(places.home, ".local")].concat(
    locator.locate(locations.BASE_FOLDERS),
  );
  const isOpenable = (path: string) => !bases.some((base) => isWithin(base, path)) && lookups.exists(path);
  const find = (patterns: string[]) => locator.locate(patterns).filter(isOpenable);

  const system = find(locations.SYSTEM_FOLDERS);
  const isSystem = (path: string) => system.some((folder) => isWithin(path, folder));
  const installed = find([...locations.INSTALLED, ...locations.FETCHED]);
  const onPath = find([...(env.PATH ?? "").split(":").filter(isAbsolute), dirname(process.execPath)]);
  // Installers put a link on the PATH, and the program itself elsewhere.
  const linked = onPath.filter((folder) => !isSystem(folder)).flatMap((folder) => find(linksIn(folder, lookups)));
  const bins = [...new Set([...onPath, ...linked.map(dirname)])].filter((folder) => basename(folder) === "bin");
  const prefixes = find(bins.map(dirname));
  const parts = prefixes.filter((prefix) => !isSystem(prefix)).flatMap((prefix) => find(partsOf(prefix)));
  const packages = find(linked.flatMap((program) => publishedWith(program, lookups)));

  const settings = readSettings(
    [...locations.TOOL_SETTINGS, ...within(prefixes, locations.INSTALLATION_SETTINGS)],
    locator,
  );
  const certificates = find([...locations.CERTIFICATES, ...certificatesIn(settings)]);
  const caches = cachesOf(locator, places);
  const programs = outermost([...system, ...installed, ...onPath, ...parts, ...linked, ...packages, ...certificates]);
  const downloads = caches.flatMap(({ path, holdsDownloads }) => (holdsDownloads && isOpenable(path) ? path : []));
  const folders = [...new Set([...programs, ...downloads])];

  const credentials = find(locations.CREDENTIALS);
  const copies = new Map(settings.map(({ path, text }) => [path, withoutTokens(text, path)]));
  const secrets = [
    ...credentials,
    ...settings.flatMap(({ path, text }) => (copies.get(path)?.trim() === text.trim() ? [] : path)),
    ...secretsOfInstallations([...installed, ...prefixes].filter((path) => !system.includes(path))),
  ].filter((path) => folders.some((folder) => isWithin(path, folder)));
  pinPnpmStore(copies, locator, places);
  for (const spelled of [env.HOME ?? "", env.TMPDIR ?? "", "/tmp"])
    for (const [link, target] of resolveLinks(spelled).links) lookups.links.set(link, target);

  const ofProject = [".npmrc", ".yarnrc.yml"].map((name) => lookups.text(join(places.root, name)) ?? "").join("\n");
  const hasCredentialsApart = (path: string) => credentials.some((file) => dirname(file) === dirname(path));
  return {
    key: digestOf([folders, secrets]),
    folders,
    secrets,
    caches,
    links: lookups.links,
    settings: copies,
    proxy: proxyIn(settings),
    registries: registriesIn(settings),
    logins: loginsIn([...settings, { path: places.root, text: ofProject }], hasCredentialsApart),
    referenced: [ofProject, ...copies.values()].join("\n").match(/(?<=\$\{)\w+/g) ?? [],
  };
}

function linksIn(folder: string, lookups: Lookups): string[] {
  return lookups.list(folder).flatMap(({ name, kind }) => (kind === "link" ? join(folder, name) : []));
}

/** `npm link` leaves a program in its own checkout. Of that, it needs what an installed copy would have. */
function publishedWith(program: string, lookups: Lookups): string[] {
  const folder = ancestorsOf(dirname(program)).find((each) => existsSync(join(each, "package.json")));
  if (folder === undefined || folder.includes("/node_modules/")) return [];
  const manifest = attempt(() => JSON.parse(lookups.text(join(folder, "package.json")) ?? ""));
  if (!manifest?.bin) return [];
  const [top = ""] = relative(folder, program).split("/");
  const files: unknown[] = Array.isArray(manifest.files) ? manifest.files : [];
  const plain = files.filter((name) => typeof name === "string" && /^\w[\w.-]*\/?$/.test(name)).map(String);
  return within([folder], ["package.json", "node_modules", top, ...plain]);
}

function partsOf(prefix: string): string[] {
  const has = (name: string) => existsSync(join(prefix, name));
  return INSTALLATION_MARKS.some(has) && !has(".git") ? [prefix] : within([prefix], PREFIX_PARTS.filter(has));
}

function readSettings(patterns: string[], locator: locations.ToolLocator): SettingsFile[] {
  return [...new Set(locator.locate(patterns))].flatMap((path) => {
    const text = locator.lookups.text(path);
    return text === undefined ? [] : { path, text };
  });
}

/** A version manager keeps many installations, each a few folders down. */
function secretsOfInstallations(tops: string[]): string[] {
  const depths = new Map(tops.map((folder) => [folder, 0]));
  const installations = new Set(tops);
  for (const [folder, depth] of depths) {
    const entries = realDisk.list(folder);
    const isInstallation = depth > 0 && entries.some(({ name }) => name === "bin");
    if (isInstallation) installations.add(folder);
    if (isInstallation || depth === MAX_INSTALLATION_DEPTH) continue;
    for (const { name, kind } of entries) {
      if (kind === "folder" && !PAYLOAD.test(name) && depths.size < MAX_SEARCHED_FOLDERS)
        depths.set(join(folder, name), depth + 1);
    }
  }
  return within([...installations], [...locations.INSTALLATION_SETTINGS, ...locations.INSTALLATION_SECRETS]).filter(
    (path) => {
      const text = realDisk.kind(path) === "file" ? (realDisk.text(path) ?? "") : "";
      return hasSecretVariable(text) || settingValues(text, "password|passphrase").length > 0;
    },
  );
}

/**
 * pnpm picks a store that it can hard-link from. Inside that would be one in the project, and it would then refuse to
 * touch what it had installed outside.
 */
function pinPnpmStore(copies: Map<string, string>, locator: locations.ToolLocator, places: Places): void {
  const [file] = locator.locate([locations.PNPM_SETTINGS]);
  if (file !== undefined) copies.set(file, `store-dir=${pnpmStoreOf(locator, places)}\n${copies.get(file) ?? ""}`);
}

function within(folders: string[], names: string[]): string[] {
  return folders.flatMap((folder) => names.map((name) => join(folder, name)));
}

function outermost(paths: string[]): string[] {
  const kept: string[] = [];
  for (const path of paths.toSorted((one, other) => one.length - other.length))
    if (!kept.some((folder) => isWithin(path, folder))) kept.push(path);
  return kept;
}

/** The workspace and the temporary folder are the policy's to open, and confined commands write them. */
function isBeyondReach(path: string, places: Places): boolean {
  const { root, home, state } = places;
  const isInProject = isWithin(path, root) && !isWithin(home, root);
  return !isInProject && !isWithin(path, state) && temporaryFolderOf(path, places) === undefined;
}

/** The canonical path, if no confined command can have written it or chosen where it leads. */
export function trustedPathOf(spelled: string, places: Places): string | undefined {
  return new Lookups((path) => isBeyondReach(path, places)).resolve(spelled);
}

/** The folders of PATH that no confined command can have written. */
export function searchPathOf(env: Environment, places: Places): string[] {
  const folders = (env.PATH ?? "").split(":").flatMap((folder) => trustedPathOf(folder, places) ?? []);
  return [...new Set(folders)].filter((folder) => !isWithin(places.root, folder));
}

/** A program on the PATH that no confined command can have planted. */
export function findProgram(name: string, env: Environment, places: Places): string | undefined {
  const isProgram = (path: string) => attempt(() => accessSync(path, constants.X_OK) ?? statSync(path).isFile());
  const candidates = searchPathOf(env, places).map((folder) => join(folder, name));
  return candidates.find((path) => isProgram(path) && trustedPathOf(path, places) !== undefined);
}
