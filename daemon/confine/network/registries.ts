// `$REGISTRIES`: the hosts that the person's own package tools say they install from. The tools are asked outside
// any project, so that a project's settings cannot add a host.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { Recent } from "../../base/recent.ts";
import type { Places } from "../../engine/action.ts";
import { type Environment, findProgram, searchPathOf } from "../toolchains.ts";
import { type Address, authorityOf } from "./gatekeeper.ts";

interface Query {
  program: string;
  args: string[];
  /** The lines of the answer that name registries. Without it, all do. */
  lines?: RegExp;
}

const QUERIES: Query[] = [
  { program: "npm", args: ["config", "list", "--json"], lines: /^\s*"(?:@[^"]+:)?registry":/ },
  { program: "yarn", args: ["config", "get", "registry"] },
  { program: "pip3", args: ["config", "list"], lines: /index-url/ },
  // pip names its default index only in its help.
  { program: "pip3", args: ["download", "--help"], lines: /^\s*(?:.*\(default )?https:\S+\)\./ },
  { program: "go", args: ["env", "GOPROXY", "GOSUMDB"] },
  { program: "gem", args: ["sources", "--list"] },
  { program: "conda", args: ["config", "--show", "channel_alias", "default_channels"] },
];

const REMEMBERED_MS = 10 * 60_000;
const TIMEOUT_MS = 15_000;

const answers = new Recent<{ at: number; hosts: Promise<string[]>[] }>(8);

/** Settles as soon as one tool reports the host. */
export function isRegistry(address: Address, env: Environment, places: Places): Promise<boolean> {
  const settings = Object.entries(env).filter(([name]) => /^(?:PATH|HOME)$|registry|index|^GO/i.test(name));
  const key = settings.join();
  let known = answers.get(key);
  if (!known || performance.now() - known.at > REMEMBERED_MS) {
    known = answers.set(key, { at: performance.now(), hosts: QUERIES.map((query) => ask(query, env, places)) });
  }
  const reports = known.hosts.map(async (hosts) => (await hosts).includes(authorityOf(address)) || Promise.reject());
  return Promise.any(reports).catch(() => false);
}

async function ask({ program, args, lines }: Query, env: Environment, places: Places): Promise<string[]> {
  const file = findProgram(program, env, places);
  if (file === undefined) return [];
  // Only settings are passed on: a variable such as PYTHONPATH could make the tool load the project's code.
  const settings = Object.entries(env).filter(([name]) =>
    /^(?:HOME|XDG_CONFIG_HOME|GOPROXY|GOSUMDB|(?:PYENV|NVM|ASDF|MISE)_\w+)$|_(?:registry|index_url)$/i.test(name),
  );
  const quiet = {
    PATH: searchPathOf(env, places).join(":"),
    COLUMNS: "400",
    COREPACK_ENABLE_NETWORK: "0",
    GOTOOLCHAIN: "local",
    npm_config_update_notifier: "false",
  };
  const options = { cwd: "/", env: { ...Object.fromEntries(settings), ...quiet }, timeout: TIMEOUT_MS };
  const { stdout } = await promisify(execFile)(file, args, options).catch(() => ({ stdout: "" }));
  return stdout
    .split("\n")
    .filter((line) => lines?.test(line) ?? true)
    .flatMap(authoritiesIn);
}

/** Of each URL in a line, or of the line if it is a bare host name, as Go's checksum database is. */
export function authoritiesIn(line: string): string[] {
  const urls =
    line.match(/https?:\/\/[^\s"',|)]+/g) ?? (/^[a-z\d-]+(?:\.[a-z\d-]+)+$/.test(line) ? [`https://${line}`] : []);
  return urls
    .filter((url) => URL.canParse(url))
    .map((text) => {
      const url = new URL(text);
      return `${url.hostname}:${url.port || (url.protocol === "https:" ? 443 : 80)}`;
    });
}
