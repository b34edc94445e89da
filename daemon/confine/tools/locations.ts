// Where tools keep their programs, downloads, settings and credentials. A pattern starts at `~`, at `/`, or at a
// variable, which a tool's settings or its default stands in for when the environment does not set it.
import { braceExpand } from "minimatch";
import type { Lookups } from "./lookups.ts";
import { settingValues } from "./settings.ts";

const patterns = (text: string) =>
  text
    .trim()
    .split(/\s+/)
    .flatMap((pattern) => braceExpand(pattern));

export const SYSTEM_FOLDERS = patterns(`/{usr,bin,sbin,lib,lib32,lib64,libx32,etc,opt,sys,snap} /{nix,gnu}/store
  /run/current-system /var/lib/dpkg /var/cache/fontconfig /home/linuxbrew/.linuxbrew`);

/** Installed programs and libraries. */
export const INSTALLED = patterns(`
  $NVM_DIR $VOLTA_HOME $FNM_DIR ~/.fnm $BUN_INSTALL/{bin,install/global} ~/.deno/bin $npm_config_prefix/{bin,lib}
  ~/.yarn/bin $XDG_CONFIG_HOME/yarn/global
  $PYENV_ROOT $VIRTUAL_ENV $WORKON_HOME ~/.local/{lib,pipx} $XDG_DATA_HOME/{pipx/shared,pipx/venvs,virtualenvs,pypoetry}
  $UV_PYTHON_INSTALL_DIR $UV_TOOL_DIR
  $CONDA_PREFIX $MAMBA_ROOT_PREFIX ~/{miniconda3,anaconda3,miniforge3,mambaforge,.conda/envs} ~/.pixi/{bin,envs}
  $RUSTUP_HOME $CARGO_HOME/{bin,env} $GOROOT ~/sdk $JAVA_HOME $MAVEN_HOME $SDKMAN_DIR ~/.jdks
  ~/{.rbenv,.rvm,.gem/ruby} $XDG_DATA_HOME/gem/ruby ~/{.ghcup,.opam,.nix-profile}
  $ASDF_DATA_DIR $MISE_DATA_DIR ~/.local/bin ~/bin`);

/** Programs that a project's own scripts fetch and add to. */
export const FETCHED = patterns(`$PNPM_HOME $COREPACK_HOME $GOBIN $PLAYWRIGHT_BROWSERS_PATH $PUPPETEER_CACHE_DIR
  $CYPRESS_CACHE_FOLDER $XDG_CACHE_HOME/pypoetry/virtualenvs $XDG_STATE_HOME/mise/trusted-configs`);

/** Downloaded packages. pip's HTTP cache is left out, since it can record a request's login. */
export const DOWNLOADS = patterns(`
  $npm_config_cache/{_cacache,_npx} $pnpm_config_store_dir $YARN_CACHE_FOLDER $YARN_GLOBAL_FOLDER/cache
  $BUN_INSTALL/install/cache $XDG_CACHE_HOME/node-gyp $PIP_CACHE_DIR/wheels $UV_CACHE_DIR
  $CARGO_HOME/{registry,git} $GOMODCACHE $MAVEN_REPOSITORY ~/.m2/wrapper $GRADLE_USER_HOME/{caches,wrapper,jdks}`);

/** The folders that hold many programs' files, and so are never opened whole. */
export const BASE_FOLDERS = patterns("$XDG_{CACHE,CONFIG,DATA,STATE}_HOME");

/** Where tools write as they work. */
export const WORKING = patterns(`$npm_config_cache ~/.yarn $CARGO_HOME $CARGO_TARGET_DIR $GOPATH $GOCACHE ~/.m2
  $GRADLE_USER_HOME $PIP_CACHE_DIR $CCACHE_DIR`);

/** The same for rarer tools, and the shims that a version manager rewrites after each install. Each mount slows a launch, so these count only once they exist. */
export const RARELY_WORKING = patterns(`~/.{bun,conda,pki,java,kotlin,konan,android,ivy2,sbt,lein,bundle,gem,nuget}
  ~/.{hex,mix,pub-cache,dart-tool,cabal,stack,composer,conan2,ccache,cmake,ipython,jupyter,matplotlib,expo,swc}
  {$PYENV_ROOT,~/.rbenv,$ASDF_DATA_DIR,$MISE_DATA_DIR}/shims`);

export const CERTIFICATES = patterns(`$SSL_CERT_{FILE,DIR} $NODE_EXTRA_CA_CERTS $REQUESTS_CA_BUNDLE $CURL_CA_BUNDLE
  $PIP_CERT $GIT_SSL_CAINFO $CARGO_HTTP_CAINFO $npm_config_cafile $YARN_HTTPS_CA_FILE_PATH $CONDA_SSL_VERIFY`);

export const PNPM_SETTINGS = "$XDG_CONFIG_HOME/pnpm/rc";

/** The person's own come before the system's. */
export const TOOL_SETTINGS = patterns(`
  $npm_config_userconfig ${PNPM_SETTINGS} $XDG_CONFIG_HOME/pnpm/config.yaml ~/.yarnrc{,.yml} ~/.bunfig.toml
  $PIP_CONFIG_FILE {$XDG_CONFIG_HOME/pip,~/.pip}/pip.conf $UV_CONFIG_FILE $XDG_CONFIG_HOME/pypoetry/config.toml
  ~/.{condarc,mambarc} $CARGO_HOME/config{,.toml} $GOENV ~/.m2/{settings,toolchains}.xml
  $GRADLE_USER_HOME/gradle.properties ~/.gemrc ~/.{tool-versions,python-version} $XDG_CONFIG_HOME/mise/config.toml
  ~/.gitconfig $XDG_CONFIG_HOME/git/{config,ignore}
  $npm_config_globalconfig {/usr,/usr/local,}/etc/npmrc /etc/{pip.conf,uv/uv.toml,maven/settings.xml}`);

/** In an installation's own folder: its settings, and the scripts in which people set its variables. */
export const INSTALLATION_SETTINGS = patterns("etc/npmrc pip.conf .condarc conf/settings.xml");
export const INSTALLATION_SECRETS = patterns(`.npmrc lib/node_modules/npm/npmrc .mambarc conda-meta/state .env vars
  bin/{activate,preactivate,postactivate} etc/conda/activate.d/env_vars.sh`);

export const CREDENTIALS = patterns("$CARGO_HOME/credentials{,.toml}");

const DEFAULTS = new Map(
  patterns(`
    XDG_CACHE_HOME=~/.cache XDG_CONFIG_HOME=~/.config XDG_DATA_HOME=~/.local/share XDG_STATE_HOME=~/.local/state
    NVM_DIR=~/.nvm VOLTA_HOME=~/.volta FNM_DIR=$XDG_DATA_HOME/fnm BUN_INSTALL=~/.bun
    npm_config_userconfig=~/.npmrc npm_config_cache=~/.npm COREPACK_HOME=$XDG_CACHE_HOME/node/corepack
    PNPM_HOME=$XDG_DATA_HOME/pnpm pnpm_config_store_dir=$PNPM_HOME/store
    YARN_CACHE_FOLDER=$XDG_CACHE_HOME/yarn YARN_GLOBAL_FOLDER=~/.yarn/berry
    PLAYWRIGHT_BROWSERS_PATH=$XDG_CACHE_HOME/ms-playwright PUPPETEER_CACHE_DIR=~/.cache/puppeteer
    CYPRESS_CACHE_FOLDER=$XDG_CACHE_HOME/Cypress
    PYENV_ROOT=~/.pyenv WORKON_HOME=~/.virtualenvs PIP_CACHE_DIR=$XDG_CACHE_HOME/pip MAMBA_ROOT_PREFIX=~/micromamba
    UV_CONFIG_FILE=$XDG_CONFIG_HOME/uv/uv.toml UV_CACHE_DIR=$XDG_CACHE_HOME/uv
    UV_PYTHON_INSTALL_DIR=$XDG_DATA_HOME/uv/python UV_TOOL_DIR=$XDG_DATA_HOME/uv/tools
    RUSTUP_HOME=~/.rustup CARGO_HOME=~/.cargo
    GOENV=$XDG_CONFIG_HOME/go/env GOPATH=~/go GOBIN=$GOPATH/bin GOMODCACHE=$GOPATH/pkg/mod
    SDKMAN_DIR=~/.sdkman MAVEN_REPOSITORY=~/.m2/repository GRADLE_USER_HOME=~/.gradle
    ASDF_DATA_DIR=~/.asdf MISE_DATA_DIR=$XDG_DATA_HOME/mise`).map((pair) => pair.split("=") as [string, string]),
);

/** The variables that a setting can stand in for: the setting's name, and then the files that may have it. */
const SET_IN: Record<string, string[]> = {
  npm_config_cache: ["cache", "$npm_config_userconfig"],
  npm_config_prefix: ["prefix", "$npm_config_userconfig"],
  pnpm_config_store_dir: ["store-dir", "$npm_config_userconfig", PNPM_SETTINGS],
  YARN_CACHE_FOLDER: ["cache-folder", "~/.yarnrc"],
  YARN_GLOBAL_FOLDER: ["globalFolder", "~/.yarnrc.yml"],
  PIP_CACHE_DIR: ["cache-dir", "$XDG_CONFIG_HOME/pip/pip.conf"],
  UV_CACHE_DIR: ["cache-dir", "$UV_CONFIG_FILE"],
  CARGO_TARGET_DIR: ["target-dir", "$CARGO_HOME/config.toml"],
  MAVEN_REPOSITORY: ["localRepository", "~/.m2/settings.xml"],
  ...Object.fromEntries(["GOPATH", "GOBIN", "GOMODCACHE", "GOCACHE"].map((name) => [name, [name, "$GOENV"]])),
};

const ALL = [INSTALLED, FETCHED, DOWNLOADS, BASE_FOLDERS, WORKING, CERTIFICATES, TOOL_SETTINGS, [...DEFAULTS.values()]];

/** Every variable that can move one of these places. */
export const LOCATING_VARIABLES = [...new Set(ALL.join().match(/(?<=\$)\w+/g))].flatMap(spellingsOf);

function spellingsOf(name: string): string[] {
  if (name === "pnpm_config_store_dir") return [name, ...spellingsOf(name.slice(1))];
  return name.startsWith("npm_config_") ? [name, name.toUpperCase()] : [name];
}

export class ToolLocator {
  constructor(
    readonly env: Record<string, string | undefined>,
    readonly home: string,
    readonly lookups: Lookups,
  ) {}

  /** The canonical paths, which need not exist. */
  locate(list: string[]): string[] {
    return list.flatMap((pattern) => this.lookups.resolve(this.spell(pattern)) ?? []);
  }

  /** The path as a tool would ask for it. Empty for a variable that has no value. */
  spell(pattern: string): string {
    const [, name, rest = ""] = /^\$(\w+)(.*)/.exec(pattern) ?? [];
    if (name === undefined) return this.#fromHome(pattern);
    // GOPATH is a list, of which the first is written to.
    const [start] = (this.chosen(name) ?? this.spell(DEFAULTS.get(name) ?? "")).split(":");
    return start ? start + rest : "";
  }

  /** What the person has set a variable to, in the environment or in the tool's settings. */
  chosen(name: string): string | undefined {
    const [key = "", ...files] = SET_IN[name] ?? [];
    const inSettings = this.locate(files).flatMap((file) => settingValues(this.lookups.text(file) ?? "", key));
    const value = [...spellingsOf(name).map((each) => this.env[each]), ...inSettings].find(Boolean);
    return value && this.#fromHome(value);
  }

  #fromHome(path: string): string {
    return path.replace(/^(?:~|\$\{(?:HOME|user\.home)\})(?=\/)/, () => this.home);
  }
}
