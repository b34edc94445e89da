// A tool's settings as confined commands get them: still in their format, but with no credential, and with no proxy,
// since only the sandbox's own can be reached.
import { createRequire } from "node:module";
import { parse, stringify } from "smol-toml";
import { attempt } from "../../base/disk.ts";
import { withPlainLineEnds } from "../../base/text.ts";
import { hasSecretVariable } from "../../classify/secrets/content.ts";
import { looksSecret } from "../../classify/shell/variables.ts";

const LOGIN = /(?<=:\/\/)[^\s/]*@/g;
/** As long and as mixed as a token. */
const TOKEN_LIKE = /(?<![A-Za-z\d])(?=[A-Za-z]{0,64}\d)[A-Za-z\d]{20,}/g;
const NAMES_CREDENTIAL =
  /auth(?!or)|token|pass|pwd?$|secret|credential|key(?:file|id)?$|user(?:name)?$|header|cookie|helper|gpg|sign|client.cert/i;
/** Other tables are often named after a registry, in whose name any word can occur. */
const NAMES_CREDENTIAL_TABLE = /^(?:proxy_servers|credential.*|http-basic|.*(?:token|header|secret)s?)$/i;
const NAMES_PROXY = /(?<!^GO|^GONO)proxy/i;
/** Their values are public, though they look like tokens. */
const NAMES_CERTIFICATE = /^ca(?:\[\])?$/;
const SECTION = /^\s*\[[^=]*\]\s*$/;

export function hasLogin(text: string): boolean {
  return withoutLogins(text) !== text;
}

/** A token in an address is blotted out. Without the address, the tool would fall back on a public registry. */
export function withoutLogins(text: string): string {
  const blotted = (path: string) => path.replace(TOKEN_LIKE, "hidden").replace(/(?<=[?&]\w{1,40}=)[^&]+/g, "hidden");
  return text.replace(LOGIN, "").replace(/(?<=:\/\/[^\s/]{1,255}\/)[^\s"'<,|]+/g, blotted);
}

/** `path` tells the format. A file that is not in its format is left out whole. */
export function withoutTokens(text: string, path: string): string {
  const plain = withPlainLineEnds(text);
  if (/(?:\.toml|(?<!git)\/config)$/.test(path)) return attempt(() => stringify(pruned(parse(plain)))) ?? "";
  if (/(?:\.ya?ml|\.(?:conda|mamba|gem)rc)$/.test(path)) return attempt(() => prunedYaml(plain)) ?? "";
  if (path.endsWith("ignore")) return plain.replace(/^#.*\n?/gm, "");
  if (path.endsWith(".xml")) return prunedXml(plain);
  return prunedLines(plain, path);
}

function isDropped(name: string, value: string): boolean {
  // A name may be a registry's address or scope, in which any word can occur.
  const isSetting = !/^@|\/\//.test(name) || /:\w[\w-]*$/.test(name);
  const last = name.replace(/^.*:(?=.)/, "");
  if (NAMES_CERTIFICATE.test(last)) return value.includes("PRIVATE KEY");
  if (isSetting && (NAMES_CREDENTIAL.test(last) || NAMES_PROXY.test(last) || looksSecret(last))) return true;
  const rest = `${name.replace(/^@[^:]*:/, "")} ${value}`.replace(/\w:\/\/\S*/g, "");
  return hasSecretVariable(rest) || rest.search(TOKEN_LIKE) >= 0;
}

function pruned(value: unknown): unknown {
  if (typeof value === "string") return withoutLogins(value);
  const isKept = (name: string, each: unknown) =>
    each?.constructor === Object
      ? !NAMES_CREDENTIAL_TABLE.test(name)
      : !isDropped(name, typeof each === "string" ? each : "");
  if (Array.isArray(value)) return value.map(pruned).filter((each) => isKept("", each));
  if (value === null || typeof value !== "object" || value instanceof Date) return value;
  const entries = Object.entries(value).map(([name, each]) => [withoutLogins(name), pruned(each)] as const);
  return Object.fromEntries(entries.filter(([name, each]) => isKept(name, each)));
}

function prunedYaml(text: string): string {
  // Few people have such a file, and the library is slow to load.
  const yaml = createRequire(import.meta.url)("yaml") as typeof import("yaml");
  return yaml.stringify(pruned(yaml.parse(text, { logLevel: "error" }) ?? {}));
}

/** Maven's settings, whose logins are under `servers` and in properties. */
function prunedXml(text: string): string {
  const leaf = /<([\w.-]+)(?:\s[^<>]*)?>([^<]*)<\/\1\s*>/g;
  const escaped = (_: string, literal: string) => literal.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
  return withoutLogins(text.replace(/<!\[CDATA\[([\s\S]*?)(?:\]\]>|$)/g, escaped))
    .replace(/<!--[\s\S]*?(?:-->|$)|<(servers|proxies)(?:\s[^<>]*)?(?<!\/)>[\s\S]*?(?:<\/\1\s*>|$)/g, "")
    .replace(leaf, (element, name: string, value: string) => (isDropped(name, value) ? "" : element));
}

/** One setting a line. What continues a dropped line, or lies in a dropped section, goes with it. */
function prunedLines(text: string, path: string): string {
  const continuation = path.endsWith("pip.conf") ? /(?<!\\)\n(?![ \t]+[^\s=]+[ \t]*(?:\n|$))/ : /(?<!\\)\n/;
  let isSectionDropped = false;
  const isKept = (line: string) => {
    if (SECTION.test(line)) isSectionDropped = /^\s*\[credential/.test(line) || line.search(TOKEN_LIKE) >= 0;
    const [, name = "", value = ""] = /^\s*(?:export )?"?([^\s="]*?)"?(?:\s*=|:?\s|$)(.*)/s.exec(line) ?? [
      "",
      "",
      line,
    ];
    return !isSectionDropped && (SECTION.test(line) || !(/^\s*[#;]/.test(line) || isDropped(name, value)));
  };
  return withoutLogins(text).split(continuation).filter(isKept).join("\n");
}
