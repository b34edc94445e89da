// Where the audit logs are exported to.
import { sha256 } from "../../proto/canonical.ts";
import { readConfig } from "../base/config.ts";
import { type ExportSettings, PROTOCOLS } from "../base/export-settings.ts";
import { readTeam } from "../policy/membership.ts";
import type { Store } from "../store/store.ts";

export interface Destination {
  /** Names its cursors. Another URL is another destination, and is sent everything. */
  id: string;
  protocol: (typeof PROTOCOLS)[number];
  url: string;
  /** `Name: value`. They go only to the URL that was given with them. */
  headers: string[];
  /** Who asked for it. */
  by: "config" | "team";
}

/** Where several sources name one URL, it is one destination with the headers of all. */
export async function destinationsOf(store: Store): Promise<Destination[]> {
  const sources: { by: Destination["by"]; settings: ExportSettings }[] = [
    { by: "config", settings: readConfig(store.home).export },
    { by: "team", settings: readTeam(store.home)?.settings.export ?? {} },
  ];
  const found = new Map<string, Destination>();
  for (const { by, settings } of sources) {
    for (const protocol of PROTOCOLS) {
      const url = settings[protocol]?.replace(/\/+$/, "");
      if (!url) continue;
      const headers = protocol === "otlp" ? [...(found.get(url)?.headers ?? []), ...(settings.otlp_headers ?? [])] : [];
      found.set(url, { id: `${protocol}-${sha256(url).slice(-12)}`, protocol, url, headers, by });
    }
  }
  return [...found.values()];
}
