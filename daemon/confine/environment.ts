// The variables of a confined command: the host's, less its secrets and its ways out, and with the proxy named.
import { readText } from "../base/files.ts";
import { installedFile } from "../base/install.ts";
import { Recent } from "../base/recent.ts";
import { hasSecretVariable } from "../classify/secrets/content.ts";
import { looksSecret } from "../classify/shell/variables.ts";
import { matchesType } from "../engine/patterns/names.ts";
import { isPlainlyHarmless } from "./masks.ts";
import { INSIDE, type Mount } from "./mounts.ts";
import type { Environment } from "./toolchains.ts";
import { withoutLogins } from "./tools/tokens.ts";

/** They name sockets and folders that do not exist inside, and tools fail more clearly without them. */
const WAYS_OUT =
  /^(?:SSH_AUTH_SOCK|SSH_AGENT_PID|GPG_AGENT_INFO|DBUS_\w+|DISPLAY|WAYLAND_DISPLAY|XAUTHORITY|TMUX\w*|XDG_RUNTIME_DIR|SHIIN_\w+|\w*_(?:no)?proxy)$/i;
/** Their addresses are needed, without the login in them. */
export const NAMES_REGISTRY = /REGISTR|INDEX|GOPROXY|MIRROR|FIND_LINKS/i;
/** Java's options for the person's own proxy, which may include its password. */
const JAVA_PROXY_OPTION = /(?:^|\s+)-D\w+\.proxy\w+=(?:"[^"]*"|'[^']*'|\S*)/g;
/** Bundler names a login's variable after its host. */
const BUNDLER_LOGIN = /^BUNDLE_(?!MIRROR__|BUILD__|LOCAL__)\w+__/;
const NODE_PRELOAD = `${INSIDE}/proxy-preload.cjs`;
const LOOPBACK_NAMES = "localhost,.localhost,127.0.0.1,::1,0.0.0.0";

/** By `name=value`. Judging a whole environment anew would slow every launch. */
const judged = new Recent<{ value: string | undefined }>(2048);

export interface Variables {
  dropped: string[];
  variables: Record<string, string>;
}

/**
 * `kept` names the variables that the policy lets in whatever they look like: exactly, or with a trailing `*`.
 * `referenced` ones are emptied instead of dropped, since Yarn refuses to start if its settings name one that is unset.
 */
export function variablesFor(
  env: Environment,
  proxyPort: number,
  kept: readonly string[],
  referenced: readonly string[] = [],
): Variables {
  const dropped: string[] = [];
  const variables: Record<string, string> = {};
  const inside: Environment = {};
  for (const [name, given = ""] of Object.entries(env)) {
    const value = kept.some((pattern) => matchesType(pattern, name)) ? given : valueInside(name, given);
    inside[name] = value;
    if (value === undefined && !referenced.includes(name)) dropped.push(name);
    else if (value !== given) variables[name] = value ?? "";
  }
  // git refuses to start when one of its numbered settings is missing.
  if (dropped.some((name) => name.startsWith("GIT_CONFIG_"))) dropped.push("GIT_CONFIG_COUNT");
  // Or else curl would look there first, and confined code can write that folder.
  if (inside.XDG_CONFIG_HOME && inside.HOME) variables.CURL_HOME = inside.HOME;
  // No hard link can cross from a cache to the project, and uv would warn of that each time.
  if (inside.UV_LINK_MODE !== "symlink") variables.UV_LINK_MODE = "copy";
  return { dropped, variables: { ...variables, ...proxyVariables(proxyPort, inside) } };
}

let preload: Mount | undefined;

/** The file that NODE_OPTIONS names inside. */
export function nodePreload(): Mount {
  preload ??= {
    kind: "text",
    path: NODE_PRELOAD,
    value: readText(installedFile("dist/proxy-preload.cjs")),
    creates: true,
  };
  return preload;
}

function valueInside(name: string, given: string): string | undefined {
  const key = `${name}=${given}`;
  const known = judged.get(key);
  if (known) return known.value;
  const value = NAMES_REGISTRY.test(name) ? withoutLogins(given) : given.replace(JAVA_PROXY_OPTION, "");
  return judged.set(key, { value: WAYS_OUT.test(name) || isSecretVariable(name, value) ? undefined : value }).value;
}

function isSecretVariable(name: string, value: string): boolean {
  if (isPlainlyHarmless(name, value) || name.startsWith("GIT_CONFIG_KEY_")) return false;
  if (looksSecret(name) || BUNDLER_LOGIN.test(name)) return true;
  return hasSecretVariable(`${name}=${value}`) || value.includes("PRIVATE KEY-----");
}

function proxyVariables(port: number, env: Environment): Record<string, string> {
  const proxy = `http://127.0.0.1:${port}`;
  const settings = { http_proxy: proxy, https_proxy: proxy, no_proxy: LOOPBACK_NAMES };
  const inBothCases = Object.entries(settings).flatMap(([name, value]) => [
    [name, value],
    [name.toUpperCase(), value],
  ]);
  const forJava = ["http", "https"]
    .map((scheme) => `-D${scheme}.proxyHost=127.0.0.1 -D${scheme}.proxyPort=${port}`)
    .join(" ");
  return {
    ...Object.fromEntries(inBothCases),
    npm_config_proxy: proxy,
    npm_config_https_proxy: proxy,
    npm_config_noproxy: LOOPBACK_NAMES,
    YARN_HTTP_PROXY: proxy,
    YARN_HTTPS_PROXY: proxy,
    SHIIN_PROXY_PORT: String(port),
    NODE_OPTIONS: `--require ${NODE_PRELOAD} ${env.NODE_OPTIONS ?? ""}`.trim(),
    GRADLE_OPTS: `${env.GRADLE_OPTS ?? ""} ${forJava}`.trim(),
    MAVEN_OPTS: `${env.MAVEN_OPTS ?? ""} ${forJava} -Daether.connector.http.useSystemProperties=true`.trim(),
  };
}
