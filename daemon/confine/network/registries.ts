// `$REGISTRIES`: the hosts that the person's own package tools say they install from. The tools are asked outside
// any project, so that a project's settings cannot add a host.
import { execFile } from "node:child_process";
import { isAbsolute } from "node:path";
import { promisify } from "node:util";
import { digestOf } from "../../../proto/canonical.ts";
import { Recent } from "../../base/recent.ts";
import type { Places } from "../../engine/action.ts";
import { type Environment, findProgram, searchPathOf, toolchainsOf, trustedPathOf } from "../toolchains.ts";
import { LOCATING_VARIABLES } from "../tools/locations.ts";
import { type Address, authoritiesIn, authorityOf } from "./gatekeeper.ts";

interface Query {
  command: string;
  /** The parts of the answer that name registries. Without it, all do. */
  parts?: RegExp;
  /** The answer is the tool's built-in default, which does not count if a variable or setting matches this. */
  unless?: RegExp;
}

const NPM_REGISTRIES = /^\s*"(?:@[^"]+:)?registry":.*/gm;
const PIP_DEFAULT = /--index-url <url>[^(]*\(default\s+\S+/g;
const CONDA_CHANNELS = "channel_alias channels default_channels";

const QUERIES: Query[] = [
  { command: "npm config list --json", parts: NPM_REGISTRIES },
  { command: "pnpm config list --json", parts: NPM_REGISTRIES },
  { command: "yarn config get registry" },
  { command: "yarn config get npmRegistryServer" },
  { command: "pip3 config list", parts: /^.*(?:index-url|find-links).*/gm },
  // pip and uv name their default index only in their help.
  { command: "pip3 download --help", parts: PIP_DEFAULT },
  {
    command: "uv pip install --help",
    parts: /by\s+default:\s+<\S+>/g,
    unless: /^(?:UV_DEFAULT_INDEX|UV_INDEX_URL)=|uv\.toml=(?:[^\0]*\n)?(?:default = true|index-url)/m,
  },
  { command: "go env GOPROXY GOSUMDB" },
  { command: "gem sources --list" },
  { command: `conda config --show ${CONDA_CHANNELS}` },
  { command: `micromamba config list ${CONDA_CHANNELS}` },
];

/** The variables that name registries, for the tools that cannot be asked. */
const NAMES_INDEX =
  /^(?:UV_(?:DEFAULT_INDEX|INDEX|(?:EXTRA_)?INDEX_URL)|CARGO_REGISTRIES_\w+_INDEX|COREPACK_NPM_REGISTRY)$/;
/** Only these are passed on: a variable such as PYTHONPATH could make a tool load the project's code. */
const IS_SETTING =
  /^(?:HOME|GOPROXY|GOSUMDB|PIP_FIND_LINKS|PYENV_VERSION|CONDA_CHANNELS|YARN_NPM_REGISTRY_SERVER)$|[_:](?:registry|index_url)$/i;
const QUIET = {
  COREPACK_ENABLE_NETWORK: "0",
  GOTOOLCHAIN: "local",
  MISE_AUTO_INSTALL: "false",
  npm_config_update_notifier: "false",
};

const REMEMBERED_MS = 60 * 60_000;
const TIMEOUT_MS = 30_000;

const answers = new Recent<{ at: number; hosts: Promise<string[]>[] }>(8);

/** Settles as soon as one tool reports the host. */
export async function isRegistry(address: Address, env: Environment, places: Places): Promise<boolean> {
  const { registries, settings } = toolchainsOf(env, places);
  const authority = authorityOf(address);
  const named = Object.entries(env).flatMap(([name, value = ""]) =>
    NAMES_INDEX.test(name) ? authoritiesIn(value) : [],
  );
  if ([...registries, ...named].includes(authority)) return true;

  const passed = variablesOfTools(env, places);
  const configured = [...Object.entries(env), ...settings].map((entry) => entry.join("=")).join("\0\n");
  const asked = QUERIES.flatMap((query) => {
    const program = findProgram(query.command.split(" ")[0] ?? "", env, places);
    return program === undefined || query.unless?.test(configured) ? [] : { ...query, program };
  });
  const key = digestOf([passed, [...settings.values()], asked.map(({ program }) => program)]);
  let known = answers.get(key);
  if (!known || performance.now() - known.at > REMEMBERED_MS)
    known = answers.set(key, { at: performance.now(), hosts: asked.map((query) => ask(query, passed)) });
  const reports = known.hosts.map(async (hosts) => (await hosts).includes(authority) || Promise.reject());
  return Promise.any(reports).catch(() => false);
}

function variablesOfTools(env: Environment, places: Places): Record<string, string> {
  const isTrusted = (value: string) => isAbsolute(value) && trustedPathOf(value, places) !== undefined;
  const passed = Object.entries(env).filter(
    ([name, value = ""]) => IS_SETTING.test(name) || (LOCATING_VARIABLES.includes(name) && isTrusted(value)),
  );
  return { ...Object.fromEntries(passed), ...QUIET, PATH: searchPathOf(env, places).join(":") };
}

async function ask({ program, command, parts }: Query & { program: string }, env: Environment): Promise<string[]> {
  const options = { cwd: "/", env, timeout: TIMEOUT_MS, maxBuffer: 16 << 20 };
  const { stdout } = await promisify(execFile)(program, command.split(" ").slice(1), options).catch(() => ({
    stdout: "",
  }));
  return (stdout.match(parts ?? /.+/g) ?? []).flatMap(authoritiesIn);
}
