// A project's `.mcp.json`. An edit changes one server's entry, and no other byte.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { getNodeValue, type Node } from "jsonc-parser";
import { canonicalJson } from "../../../proto/canonical.ts";
import { ShiinError } from "../../../proto/codes.ts";
import { replaceFile } from "../../base/files.ts";
import { MCP_FILE } from "../../extensions/mcp/one-gate.ts";
import { append, member, parseObject, remove } from "../../hosts/json-text.ts";
import type { ServerEntry } from "./entries.ts";

export class McpFile {
  readonly path: string;
  readonly exists: boolean;
  readonly #saved: string;
  #text: string;

  constructor(root: string) {
    this.path = join(root, MCP_FILE);
    this.exists = existsSync(this.path);
    this.#saved = this.#text = this.exists ? readFileSync(this.path, "utf8") : "{}";
  }

  names(): string[] {
    const servers = this.#servers();
    const keys = servers?.type === "object" ? (servers.children ?? []).map(({ children }) => children?.[0]?.value) : [];
    return [...new Set<string>(keys)].filter((name) => member(servers, name)?.type === "object");
  }

  entry(name: string): ServerEntry {
    return getNodeValue(this.#node(name));
  }

  textOf(name: string): string {
    const { offset, length } = this.#node(name);
    return this.#text.slice(offset, offset + length);
  }

  setText(name: string, text: string): void {
    this.#replace(this.#node(name), text);
  }

  /** Members that stay the same keep their text, comments included. */
  set(name: string, entry: ServerEntry): void {
    for (const [key, value] of Object.entries(entry)) {
      const old = member(this.#node(name), key);
      if (!old) this.#text = append(this.#text, this.#node(name), value, key);
      else if (canonicalJson(getNodeValue(old)) !== canonicalJson(value)) this.#replace(old, onOneLine(value));
    }
    for (const key of Object.keys(this.entry(name)).filter((key) => !Object.hasOwn(entry, key))) {
      this.#text = remove(this.#text, member(this.#node(name), key) as Node);
    }
  }

  /** False if there was nothing to save. */
  save(): boolean {
    if (this.#text === this.#saved) return false;
    replaceFile(this.path, this.#text);
    return true;
  }

  #replace({ offset, length }: Node, text: string): void {
    this.#text = this.#text.slice(0, offset) + text + this.#text.slice(offset + length);
  }

  #node(name: string): Node {
    return member(this.#servers(), name) as Node;
  }

  #servers(): Node | undefined {
    try {
      return member(parseObject(this.#text), "mcpServers");
    } catch (thrown) {
      const { code, message, remedy } = ShiinError.from(thrown);
      throw new ShiinError(code, `${this.path}, ${message}`, { remedy });
    }
  }
}

function onOneLine(value: unknown): string {
  return Array.isArray(value) ? `[${value.map((item) => JSON.stringify(item)).join(", ")}]` : JSON.stringify(value);
}
