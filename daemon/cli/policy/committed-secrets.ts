// A file that looks secret and is committed, such as `.env.test`, is often meant to be read. `shiin setup` asks.
import { join, relative } from "node:path";
import { realDisk } from "../../base/disk.ts";
import { printable } from "../../base/text.ts";
import { fieldsOf, realGit } from "../../classify/git/reader.ts";
import { findRepository } from "../../classify/git/repository.ts";
import { isSecretFile, mayBeSecret } from "../../classify/secrets/files.ts";
import { escapeGlob } from "../../engine/patterns/paths.ts";
import { machineOf } from "../../gate/places.ts";
import { askToConfirm } from "../ask.ts";
import { print } from "../output.ts";

/** More than a person would read before answering. */
const MAX_OFFERED = 12;

/** The patterns for `not_secret` that the person agrees to. `--yes` never gives a secret away, and only says how to. */
export async function offerNotSecret(root: string, yes: boolean): Promise<string[]> {
  const files = await committedSecrets(root);
  if (files.length === 0) return [];
  const names = `${files
    .slice(0, MAX_OFFERED)
    .map((file) => printable(file, 100))
    .join(", ")}${files.length > MAX_OFFERED ? ", …" : ""}`;
  if (yes || files.length > MAX_OFFERED) {
    print(`Committed, but hidden as secret: ${names}. \`not_secret\` in .shiin/policy.toml opens a file to agents.`);
    return [];
  }
  const agrees = await askToConfirm(`Committed, but would be hidden as secret: ${names}. Let agents read and change?`);
  return agrees ? files.map((file) => `./${escapeGlob(file)}`) : [];
}

async function committedSecrets(root: string): Promise<string[]> {
  const places = { root, ...machineOf(process.env) };
  const repository = findRepository(root, realDisk);
  const listing = ["-C", root, "ls-tree", "-r", "-z", "--name-only", "HEAD"];
  const names = repository && (await fieldsOf(realGit(places, realDisk), repository, listing));
  return (names ?? [])
    .map((name) => join(root, name))
    .filter((path) => mayBeSecret(path, places) && realDisk.kind(path) === "file" && isSecretFile(path, places))
    .map((path) => relative(root, path))
    .filter((path) => !/[{}]/.test(path));
}
