// The hosts' lists of MCP servers. An edit changes one server's entry, and no other byte.
import { isUtf8 } from "node:buffer";
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { canonicalJson, isRecord } from "../../../proto/canonical.ts";
import { Code, messageOf, ShiinError } from "../../../proto/codes.ts";
import { errnoOf, replaceFile } from "../../base/files.ts";
import { isWithin } from "../../engine/action.ts";
import { MCP_FILE } from "../../extensions/mcp/one-gate.ts";
import type { HostMcp, ServerList } from "../../hosts/host.ts";
import { HOSTS } from "../../hosts/registry.ts";
import type { ServerEntry } from "./entries.ts";
import { JSON_SYNTAX, replaceSpan, type Syntax } from "./syntax.ts";
import { TOML_SYNTAX } from "./toml-syntax.ts";

/** A list that a host has, and that exists. */
export interface FoundList extends ServerList {
  mcp: HostMcp;
  /** The project that it is for. Absent for the person's own, which serves every project. */
  root?: string;
}

const NO_PROJECT = "/dev/null";

/** The person's own lists. An administrator's are not theirs to change. */
export function personalLists(env = process.env): FoundList[] {
  return listsOf(NO_PROJECT, env);
}

/** A list that several hosts read is the first one's. */
export function projectLists(root: string, env = process.env): FoundList[] {
  const personal = personalLists(env).map(placeOf);
  return listsOf(root, env).flatMap((list) => (personal.includes(placeOf(list)) ? [] : { ...list, root }));
}

function listsOf(root: string, env: NodeJS.ProcessEnv): FoundList[] {
  const lists = HOSTS.flatMap(({ mcp, wiring }) => {
    const folders = [root, env.HOME || homedir(), wiring.folder(env)];
    const isOwn = ({ file }: ServerList) => folders.some((folder) => isWithin(file, folder)) && existsSync(file);
    return mcp.serverLists({ env, root }).flatMap((list) => (isOwn(list) ? { ...list, mcp } : []));
  });
  return lists.filter((list, index) => lists.findIndex((each) => placeOf(each) === placeOf(list)) === index);
}

const placeOf = ({ file, key }: ServerList) => [file, ...key].join("#");

function unreadable(cause: unknown): ShiinError {
  return new ShiinError(Code.hostSettings, `${messageOf(cause)}.`, { remedy: "Make it a file that you can read." });
}

/** Its entries are read and set in the form that `.mcp.json` has, whatever the host's own is. */
export class McpFile {
  readonly list: FoundList;
  /** It is the project's `.mcp.json`. */
  readonly isShared: boolean;
  /** What its wrapped entries are stored under. */
  readonly id: string;
  readonly #syntax: Syntax;
  readonly #saved: string;
  #text: string;
  #servers: ServerEntry;

  /** Throws if the file cannot be read, and names the place. */
  constructor(list: FoundList) {
    const { file, root } = list;
    this.list = list;
    this.isShared = root !== undefined && file === join(root, MCP_FILE);
    this.id = (this.isShared && root) || placeOf(list);
    this.#syntax = file.endsWith(".toml") ? TOML_SYNTAX : JSON_SYNTAX;
    try {
      const bytes = readFileSync(file);
      if (!isUtf8(bytes)) throw new ShiinError(Code.hostSettings, "the file is not UTF-8.");
      this.#saved = this.#text = bytes.toString();
      this.#servers = this.#serversIn(this.#text);
    } catch (thrown) {
      const { code, message, remedy } = errnoOf(thrown)?.startsWith("E") ? unreadable(thrown) : ShiinError.from(thrown);
      throw new ShiinError(code, `${file}, ${message}`, { remedy });
    }
  }

  /** Elsewhere than in `.mcp.json`, an entry with no server of its own only changes another list's. */
  names(): string[] {
    const isServer = (name: string) => this.isShared || "command" in this.entry(name) || "url" in this.entry(name);
    return Object.keys(this.#servers).filter((name) => isRecord(this.#servers[name]) && isServer(name));
  }

  entry(name: string): ServerEntry {
    const entry = this.#servers[name] as ServerEntry;
    return this.list.mcp.read?.(entry) ?? entry;
  }

  /** Undefined if the entry is not all in one place. */
  textOf(name: string): string | undefined {
    const span = this.#syntax.spanOf(this.#text, [...this.list.key, name]);
    return span && this.#text.slice(...span);
  }

  /** False, with no change, if the entry is not all in one place. */
  setText(name: string, text: string): boolean {
    const span = this.#syntax.spanOf(this.#text, [...this.list.key, name]);
    if (span) this.#adopt(replaceSpan(this.#text, span, text));
    return span !== undefined;
  }

  /** Members that stay the same keep their text, comments included. If it throws, nothing has changed. */
  set(name: string, given: ServerEntry): void {
    const [old, entry] = [this.#servers[name] as ServerEntry, this.list.mcp.write?.(given) ?? given];
    const changed = Object.keys({ ...entry, ...old }).filter(
      (key) => canonicalJson([old[key] ?? null]) !== canonicalJson([entry[key] ?? null]),
    );
    this.#adopt(
      changed.reduce((text, key) => this.#syntax.put(text, [...this.list.key, name, key], entry[key]), this.#text),
    );
  }

  /** False if there was nothing to save. */
  save(): boolean {
    if (this.#text === this.#saved) return false;
    replaceFile(this.list.file, this.#text);
    return true;
  }

  #adopt(text: string): void {
    this.#servers = this.#serversIn(text);
    this.#text = text;
  }

  #serversIn(text: string): ServerEntry {
    const tableAt = (table: unknown, name: string) => (isRecord(table) && isRecord(table[name]) ? table[name] : {});
    return this.list.key.reduce(tableAt, this.#syntax.parse(text) as ServerEntry);
  }
}
