// The registries that the person has added to `$REGISTRIES`, because no package tool reports them. They are no part of
// a policy, so they open nothing in a project whose policy does not allow `$REGISTRIES`, and restrict nothing.
import { existsSync } from "node:fs";
import { Code, ShiinError } from "../../../proto/codes.ts";
import { readText } from "../../base/files.ts";
import type { Home } from "../../base/home.ts";
import { printable } from "../../base/text.ts";
import { type Address, authorityOf } from "./gatekeeper.ts";

const AUTHORITY = /^(?:[\w.-]+|\[[\da-f:.]+\]):\d{1,5}$/;

/** Throws if the file has a line that is neither a host with its port nor a comment. */
export function isListedRegistry({ registries: file }: Home, address: Address): boolean {
  const lines = existsSync(file) ? readText(file).split(/\r\n?|\n/) : [];
  const entries = lines.map((line) => line.replace(/#.*/, "").trim().toLowerCase());
  const faulty = entries.findIndex((entry) => entry !== "" && !AUTHORITY.test(entry));
  if (faulty < 0) return entries.includes(authorityOf(address));
  const message = `${file}, line ${faulty + 1}: \`${printable(entries[faulty] ?? "", 80)}\` is not a host with its port.`;
  throw new ShiinError(Code.invalidConfig, message, { remedy: "Write it as in `packages.example.com:443`." });
}
