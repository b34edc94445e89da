// What a command needs beyond its project: the system, installed toolchains, their settings, and their caches.
import { accessSync, constants, readdirSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import { attempt, realDisk } from "../base/disk.ts";
import { isWithin, type Places, temporaryFolderOf } from "../engine/action.ts";

export type Environment = Record<string, string | undefined>;

const words = (text: string) => text.trim().split(/\s+/);

export const SYSTEM_FOLDERS = words(`/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /sys /nix/store /gnu/store
  /run/current-system /snap /var/lib/dpkg /var/cache/fontconfig /home/linuxbrew/.linuxbrew`);

/** In the home folder. Installed programs and libraries, in which nobody keeps a secret. */
const HOME_TOOLCHAINS = words(`
  .nvm .volta .fnm .local/share/fnm .bun/bin .bun/install/global .deno/bin .local/share/pnpm
  .pyenv .local/lib .local/pipx .local/share/pipx .local/share/uv/python .local/share/uv/tools .local/share/virtualenvs
  .virtualenvs miniconda3 anaconda3 miniforge3 mambaforge micromamba .conda/envs .pixi/bin .pixi/envs
  .rustup .cargo/bin .cargo/env go/bin sdk .sdkman .jdks .rbenv .rvm .gem/ruby .local/share/gem .dotnet .ghcup .opam
  .asdf .local/share/mise .local/bin bin .nix-profile
  .cache/ms-playwright .cache/puppeteer .cache/Cypress .cache/pypoetry/virtualenvs`);

/** Variables that name a toolchain's folder. */
const TOOLCHAIN_VARIABLES = words(`NVM_DIR VOLTA_HOME PYENV_ROOT VIRTUAL_ENV CONDA_PREFIX RUSTUP_HOME GOROOT JAVA_HOME
  SDKMAN_DIR MISE_DATA_DIR ASDF_DATA_DIR PLAYWRIGHT_BROWSERS_PATH`);

/** Variables that name the certificates to trust. */
const CERTIFICATE_VARIABLES = words(`SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE
  PIP_CERT GIT_SSL_CAINFO CARGO_HTTP_CAINFO npm_config_cafile`);

/** In the home folder. Inside, each is a folder of Shiin's own for the project, so that no other project runs what is put there. */
const CACHES = words(".cache .config .local/state .npm .yarn .bun/install/cache .cargo go .m2 .gradle");

/** In the home folder. Inside, each is a copy without its tokens. */
export const SETTINGS_FILES = words(`.npmrc .yarnrc .yarnrc.yml .config/pip/pip.conf .pip/pip.conf .config/uv/uv.toml
  .cargo/config.toml .config/go/env .condarc .tool-versions .config/mise/config.toml .gitconfig .config/git/config
  .config/git/ignore`);

/** What a program in `PREFIX/bin` finds its own files in. */
const PREFIX_PARTS = words("bin sbin lib lib64 libexec include share etc conf pkg src pyvenv.cfg");

/** The canonical folders and files that are read-only inside, unless a restriction hides them. */
export function toolchainsOf(env: Environment, places: Places): string[] {
  const { home } = places;
  const named = [...TOOLCHAIN_VARIABLES, ...CERTIFICATE_VARIABLES].flatMap((name) => env[name] ?? []);
  const known = [...SYSTEM_FOLDERS, ...HOME_TOOLCHAINS.map((name) => join(home, name)), ...named].flatMap(resolved);
  const isSystem = (folder: string) => SYSTEM_FOLDERS.some((system) => isWithin(folder, system));
  const onPath = searchPathOf(env, places).filter((folder) => !isSystem(folder));
  // Installers put a link on the PATH, and the program itself elsewhere.
  const linked = onPath.flatMap((folder) =>
    (attempt(() => readdirSync(folder, { withFileTypes: true })) ?? [])
      .filter((entry) => entry.isSymbolicLink())
      .flatMap(({ name }) => resolved(join(folder, name))),
  );
  const isUnknown = (path: string) => !known.some((folder) => isWithin(path, folder));
  const prefixes = [...onPath, dirname(process.execPath), ...linked.map(dirname)]
    .filter(isUnknown)
    .flatMap((bin) => prefixOf(bin, home));
  const all = [...known, ...onPath, ...prefixes.flatMap(resolved), ...linked].filter((path) =>
    isToolchainPlace(path, places),
  );
  return [...new Set(all)].filter((path) => !all.some((other) => other !== path && isWithin(path, other)));
}

/** The folders of PATH that no confined command can have written. */
export function searchPathOf(env: Environment, places: Places): string[] {
  return [...new Set((env.PATH ?? "").split(":").flatMap(resolved))].filter((path) => isToolchainPlace(path, places));
}

export function cachesOf({ home }: Places): string[] {
  return CACHES.map((name) => join(home, name));
}

/** The workspace and the temporary folder are the policy's to open, and the home folder is never opened whole. */
function isToolchainPlace(path: string, places: Places): boolean {
  const { root, home, state } = places;
  const holdsMore = [root, home, state, ...cachesOf(places), join(home, ".local/share")].some((folder) =>
    isWithin(folder, path),
  );
  const isInProject = isWithin(path, root) && !isWithin(home, root);
  return !holdsMore && !isInProject && !isWithin(path, state) && temporaryFolderOf(path, places) === undefined;
}

function prefixOf(bin: string, home: string): string[] {
  const prefix = dirname(bin);
  const isInstallation = basename(bin) === "bin" && prefix !== home && prefix !== join(home, ".local");
  return isInstallation ? PREFIX_PARTS.map((part) => join(prefix, part)) : [];
}

function resolved(path: string): string[] {
  const real = isAbsolute(path) && realDisk.kind(path) ? attempt(() => realpathSync.native(path)) : undefined;
  return real === undefined ? [] : [real];
}

/** The symlinks on the way to each path, which must lead to the same place inside. */
export function linksOnTheWay(paths: string[]): Map<string, string> {
  const links = new Map<string, string>();
  const follow = (path: string) => {
    let reached = "/";
    for (const name of path.split("/")) {
      const next = join(reached, name);
      const target = realDisk.kind(next) === "link" ? realDisk.linkTarget(next) : undefined;
      if (target !== undefined && !links.has(next)) {
        links.set(next, target);
        follow(isAbsolute(target) ? target : join(reached, target));
      }
      reached = target === undefined ? next : (resolved(next)[0] ?? next);
    }
  };
  for (const path of paths) if (isAbsolute(path)) follow(path);
  return links;
}

/** The paths by which a command will ask for its toolchains. */
export function spelledPathsOf(env: Environment, { home }: Places): string[] {
  const named = ["HOME", "TMPDIR", ...TOOLCHAIN_VARIABLES, ...CERTIFICATE_VARIABLES].flatMap((name) => env[name] ?? []);
  const inHome = HOME_TOOLCHAINS.map((name) => join(home, name));
  return [...SYSTEM_FOLDERS, "/tmp", ...named, ...inHome, ...(env.PATH ?? "").split(":")];
}

/** What `toolchainsOf` and `spelledPathsOf` depend on. */
export function toolchainKeyOf(env: Environment): string {
  return ["PATH", "HOME", "TMPDIR", ...TOOLCHAIN_VARIABLES, ...CERTIFICATE_VARIABLES]
    .map((name) => env[name])
    .join("\0");
}

/** A program on the PATH that no confined command can have planted. */
export function findProgram(name: string, env: Environment, places: Places): string | undefined {
  const isProgram = (path: string) => attempt(() => accessSync(path, constants.X_OK) ?? statSync(path).isFile());
  const candidates = searchPathOf(env, places).map((folder) => join(folder, name));
  return candidates.find((path) => isProgram(path) && resolved(path).every((real) => isToolchainPlace(real, places)));
}
