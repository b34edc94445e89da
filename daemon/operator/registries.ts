// Adds to the person's own list of package registries, which every project shares.
import { existsSync } from "node:fs";
import { readText, replaceFile } from "../base/files.ts";
import type { Hold } from "../store/holds.ts";
import { type Change, inEveryProject } from "./operator.ts";

const HEADING = "# Package registries that $REGISTRIES also stands for: one host and port a line.\n";

/** `addresses` are each a host with its port. `hold` is the action that they are for. */
export function addRegistries({ project, ticket }: Hold, addresses: string[]): Change<void> {
  return (store) => ({
    result: undefined,
    ...inEveryProject(store, project, { kind: "registry.added", details: { ticket, hosts: addresses.join(",") } }),
    finish() {
      const file = store.home.registries;
      const text = existsSync(file) ? readText(file) : HEADING;
      const added = [...(text === "" || /[\r\n]$/.test(text) ? [] : [""]), ...addresses, ""];
      replaceFile(file, text + added.join(text.includes("\r\n") ? "\r\n" : "\n"), 0o600);
    },
  });
}
