// `shiin remote page`.
import { copyFileSync, existsSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { Code, messageOf, ShiinError } from "../../../proto/codes.ts";
import { readText } from "../../base/files.ts";
import { installedFile } from "../../base/install.ts";
import { plural } from "../../base/text.ts";
import { print } from "../output.ts";

const OURS = '<meta name="application-name" content="Shiin"';

/** Replaces an earlier copy of the page, and nothing else. */
export function writePage(dir: string): void {
  const source = installedFile("dist/approver");
  const [names, index] = [readdirSync(source), join(dir, "index.html")];
  try {
    const taken = names.find((name) => existsSync(join(dir, name)));
    if (taken && !(existsSync(index) && readText(index).includes(OURS))) throw new Error(`it has another ${taken}`);
    mkdirSync(dir, { recursive: true });
    for (const name of names) copyFileSync(join(source, name), join(dir, name));
  } catch (cause) {
    throw new ShiinError(Code.invalidInput, `The page could not be written to ${dir}: ${messageOf(cause)}.`, {
      remedy: "Name a new or empty folder.",
      cause,
    });
  }
  print(
    `Wrote ${plural(names.length, "file")} to ${dir}. They hold no secret.`,
    "Publish them over HTTPS, at a host name that agents cannot publish to. Then set `page` under [remote] in config.toml.",
  );
}
