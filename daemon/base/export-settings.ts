// The `[export]` table, as `config.toml` and a team's policy give it.
import { isLoopbackHost } from "../../proto/urls.ts";

export const PROTOCOLS = ["otlp", "syslog"] as const;

/** An empty URL is the same as none. */
export interface ExportSettings {
  otlp?: string;
  syslog?: string;
  otlp_headers?: string[];
}

const SCHEMES = {
  otlp: { secure: "https:", plain: "http:", example: "https://collector.example.com:4318" },
  syslog: { secure: "tls:", plain: "tcp:", example: "tls://logs.example.com:6514" },
};
const HEADER = /^[\w!#$%&'*+.^`|~-]+:[\t\x20-\x7e]+$/;

/** Throws an Error that names the key. It never quotes a value, which may hold a token. */
export function checkExportSettings(settings: ExportSettings): void {
  for (const protocol of PROTOCOLS) {
    const given = settings[protocol];
    const fault = given === undefined || given === "" ? undefined : faultOf(protocol, given);
    if (fault) throw new Error(`\`export.${protocol}\` ${fault}.`);
  }
  const { otlp_headers = [] } = settings;
  if (!Array.isArray(otlp_headers) || !otlp_headers.every((header) => HEADER.test(header))) {
    throw new Error('`export.otlp_headers` must be a list of headers, as in ["Authorization: Bearer TOKEN"].');
  }
}

function faultOf(protocol: keyof typeof SCHEMES, given: unknown): string | undefined {
  const { secure, plain, example } = SCHEMES[protocol];
  const url = typeof given === "string" && URL.canParse(given) ? new URL(given) : undefined;
  if (!url?.hostname) return `must be a URL, as in "${example}"`;
  if (url.protocol !== secure && !(url.protocol === plain && isLoopbackHost(url.hostname))) {
    const why = url.protocol === "udp:" ? ": UDP loses events without telling" : "";
    return `must start with ${secure}//, or with ${plain}// for a loopback address${why}`;
  }
  if (url.username || url.password || url.search || url.hash) {
    return `must hold no user, password or query${protocol === "otlp" ? ". Put a token in `otlp_headers`" : ""}`;
  }
  return undefined;
}
