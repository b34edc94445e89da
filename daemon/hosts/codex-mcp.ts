// Codex's entry for an MCP server, to and from the form of `.mcp.json`. Codex expands no `${NAME}`, and gives a server
// only the variables that its entry names.
import { recordAt, texts, without } from "./fields.ts";
import type { Fields } from "./host.ts";

const VARIABLE = /^\$\{(\w+)\}$/;
const BEARER = /^Bearer \$\{(\w+)\}$/;

/** The proxy finds the daemon by these. */
const DAEMON_VARIABLES = ["SHIIN_HOME", "SHIIN_SOCKET"];

export function readCodexEntry(entry: Fields): Fields {
  if (entry.url === undefined) return entry;
  const { bearer_token_env_var: token, http_headers, env_http_headers, ...rest } = entry;
  const named = Object.entries(Object(env_http_headers)).map(([header, variable]) => [header, `\${${variable}}`]);
  const bearer = token ? { Authorization: `Bearer \${${token}}` } : {};
  return { ...rest, type: "http", headers: { ...Object(http_headers), ...Object.fromEntries(named), ...bearer } };
}

export function writeCodexEntry({ type: _, ...entry }: Fields): Fields {
  return entry.url === undefined ? program(entry) : webServer(entry);
}

function program(entry: Fields): Fields {
  const passed = [entry.env_vars ?? []].flat().filter((name) => !DAEMON_VARIABLES.includes(String(name)));
  if (entry.command !== "shiin-mcp-proxy") return { ...entry, env_vars: passed.length > 0 ? passed : undefined };
  // Where the proxy's variable only stands for another, the proxy is given that one.
  const renamed = new Map(
    Object.entries(recordAt(entry, "env")).flatMap(([name, value]) => {
      const variable = name.startsWith("SHIIN_MCP_") && VARIABLE.exec(String(value))?.[1];
      return variable ? [[name, variable] as const] : [];
    }),
  );
  const env = without(recordAt(entry, "env"), [...renamed.keys()]);
  return {
    ...entry,
    args: texts(entry, "args").map((word) => word.replace(/SHIIN_MCP_\w+$/, (name) => renamed.get(name) ?? name)),
    env: renamed.size === 0 ? entry.env : orNothing(env),
    env_vars: [...new Set([...passed, ...renamed.values(), ...DAEMON_VARIABLES])],
  };
}

function webServer(entry: Fields): Fields {
  const [fixed, named]: [Fields, Fields] = [{}, {}];
  let token: string | undefined;
  for (const [header, value] of Object.entries(recordAt(entry, "headers"))) {
    const bearer = header === "Authorization" ? BEARER.exec(String(value))?.[1] : undefined;
    const variable = VARIABLE.exec(String(value))?.[1];
    if (bearer) token = bearer;
    else if (variable) named[header] = variable;
    else fixed[header] = value;
  }
  return {
    ...without(entry, ["headers", "env_vars"]),
    bearer_token_env_var: token,
    http_headers: orNothing(fixed),
    env_http_headers: orNothing(named),
  };
}

const orNothing = (table: Fields) => (Object.keys(table).length > 0 ? table : undefined);
