// What the person's settings for their package tools say: certificates, proxy, registries and logins.
import { hasSecretSetting } from "../../classify/secrets/content.ts";
import { authoritiesIn } from "../network/gatekeeper.ts";
import { hasLogin } from "./tokens.ts";

/** A line of TOML that sets a registry, or lists one among others. */
const NAMES_ADDRESS = /(?:^|[\s{.])(?:registry|(?:extra-)?index(?:-url)?|url|find-links)\s*=|^\s*"/;

export interface SettingsFile {
  path: string;
  text: string;
}

/** The values of the settings whose names match, however the format writes a name and its value on one line. */
export function settingValues(text: string, names: string): string[] {
  const assigned = String.raw`^[ \t]*"?(?:${names})"?[ \t=:]+["']?([^\r\n"']+)`;
  const settings = new RegExp(`${assigned}|<(?:${names})>\\s*([^<\\s][^<]*)<`, "gim");
  const uncommented = text.replace(/<!--[\s\S]*?(?:-->|$)/g, "");
  return [...uncommented.matchAll(settings)].map(([, value, inXml]) => (value ?? inXml ?? "").trim());
}

export function certificatesIn(files: SettingsFile[]): string[] {
  const names = "cafile|(?:https)?CaFilePath|cert|cainfo|sslCAInfo|ssl_verify";
  return files.flatMap(({ text }) => settingValues(text, names));
}

/** The first proxy that a tool's settings name, as the usual variables would. */
export function proxyIn(files: SettingsFile[]): Record<string, string> {
  for (const { text } of files) {
    const first = (names: string, within = text) =>
      settingValues(within, names).find((each) => !/^(?:null|false)$/.test(each));
    const forMaven = /<proxy>(?:(?!<active>\s*false)[\s\S])*?<\/proxy>/.exec(text.replace(/<!--[\s\S]*?-->/g, ""))?.[0];
    const part = (name: string) =>
      forMaven ? first(name, forMaven) : first(String.raw`systemProp\.https?\.proxy${name}`);
    const login = [part("user(?:name)?"), part("password")].flatMap((each) => (each ? encodeURIComponent(each) : []));
    const forJava =
      part("host") && `http://${login.join(":")}${login.length > 0 ? "@" : ""}${part("host")}:${part("port") ?? 80}`;
    const proxy = forJava ?? first("https-?proxy") ?? first("(?:http-?)?proxy");
    const exempt = first(String.raw`no-?proxy|(?:systemProp\.https?\.)?nonProxyHosts`) ?? "";
    if (proxy) return { all_proxy: proxy, no_proxy: exempt.replaceAll("|", ",") };
  }
  return {};
}

/** The registries of cargo, uv, Poetry, Maven and Bun, which have no command that prints their settings. */
export function registriesIn(files: SettingsFile[]): string[] {
  const addressesIn = ({ path, text }: SettingsFile) => {
    if (/mise\/config\.toml$|git\/config$/.test(path)) return [];
    if (path.endsWith(".xml")) return settingValues(text, "url");
    return /(?:\.toml|\/config)$/.test(path) ? settingLinesOf(text).filter((line) => NAMES_ADDRESS.test(line)) : [];
  };
  return files.flatMap(addressesIn).flatMap(authoritiesIn);
}

/** Neither comments nor the proxy. */
function settingLinesOf(text: string): string[] {
  return text.split("\n").filter((line) => !/^\s*(?:[#;]|(?!GO)[\w.-]*proxy)/i.test(line));
}

/** The hosts and ports for which these files hold a login, or name a variable that does. */
export function loginsIn(files: SettingsFile[], hasCredentialsApart: (path: string) => boolean): string[] {
  return files.flatMap(({ path, text }) => {
    const lines = settingLinesOf(text);
    const forNpm = [...text.matchAll(/^[ \t"]*(\/\/\S+?):_(?:auth|password)/gm)].map(([, host]) => host);
    const exact = [...forNpm.map((host) => `https:${host} http:${host}`), ...lines.filter(hasLogin)];
    // The other formats keep a login apart from its address.
    const isApart = hasCredentialsApart(path) || hasSecretSetting(text) || /AuthToken"?:|<server>/.test(text);
    return (exact.length === 0 && isApart ? lines : exact).flatMap(authoritiesIn);
  });
}
