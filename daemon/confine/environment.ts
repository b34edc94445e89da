// The variables of a confined command: the host's, less its secrets and its ways out, and with the proxy named.
import { hasSecretVariable } from "../classify/secrets/content.ts";
import { looksSecret } from "../classify/shell/variables.ts";
import { matchesType } from "../engine/patterns/names.ts";
import { isPlainlyHarmless } from "./masks.ts";
import type { Environment } from "./toolchains.ts";

/** They name sockets and folders that do not exist inside, and tools fail more clearly without them. */
const WAYS_OUT =
  /^(?:SSH_AUTH_SOCK|SSH_AGENT_PID|GPG_AGENT_INFO|DBUS_\w+|DISPLAY|WAYLAND_DISPLAY|XAUTHORITY|TMUX\w*|XDG_(?:RUNTIME_DIR|CACHE_HOME|STATE_HOME)|SHIIN_\w+|\w*_proxy)$/i;
/** Their addresses are needed, without the login in them. */
const NAMES_REGISTRY = /REGISTRY|INDEX|GOPROXY|MIRROR/i;
const LOGIN = /(?<=:\/\/)[^\s/]*@/g;

export interface Variables {
  dropped: string[];
  variables: Record<string, string>;
}

/** `kept` names the variables that the policy lets in whatever they look like: exactly, or with a trailing `*`. */
export function variablesFor(env: Environment, proxyPort: number, kept: readonly string[]): Variables {
  const dropped: string[] = [];
  const variables: Record<string, string> = {};
  for (const [name, given = ""] of Object.entries(env)) {
    if (kept.some((pattern) => matchesType(pattern, name))) continue;
    const value = NAMES_REGISTRY.test(name) ? given.replace(LOGIN, "") : given;
    if (WAYS_OUT.test(name) || isSecretVariable(name, value)) dropped.push(name);
    else if (value !== given) variables[name] = value;
  }
  // git refuses to start when one of its numbered settings is missing.
  if (dropped.some((name) => name.startsWith("GIT_CONFIG_"))) dropped.push("GIT_CONFIG_COUNT");
  return { dropped, variables: { ...variables, ...proxyVariables(proxyPort, env) } };
}

function isSecretVariable(name: string, value: string): boolean {
  if (isPlainlyHarmless(name, value) || name.startsWith("GIT_CONFIG_KEY_")) return false;
  return looksSecret(name) || hasSecretVariable(`${name}=${value}`) || value.includes("PRIVATE KEY-----");
}

function proxyVariables(port: number, env: Environment): Record<string, string> {
  const proxy = `http://127.0.0.1:${port}`;
  const settings = { http_proxy: proxy, https_proxy: proxy, no_proxy: "localhost,127.0.0.1,::1,0.0.0.0" };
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
    YARN_HTTP_PROXY: proxy,
    YARN_HTTPS_PROXY: proxy,
    NODE_USE_ENV_PROXY: "1",
    GRADLE_OPTS: `${env.GRADLE_OPTS ?? ""} ${forJava}`.trim(),
    MAVEN_OPTS: `${env.MAVEN_OPTS ?? ""} ${forJava} -Daether.connector.http.useSystemProperties=true`.trim(),
  };
}
