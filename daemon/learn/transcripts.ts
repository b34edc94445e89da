// The tool calls in Claude Code's and Codex's transcripts, as the payloads that their hooks would have been sent.
import { createReadStream, existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { isRecord } from "../../proto/canonical.ts";
import { Code, messageOf, ShiinError } from "../../proto/codes.ts";
import type { Fields } from "../hosts/host.ts";
import { hostNamed } from "../hosts/registry.ts";

export interface PastCall {
  host: "claude-code" | "codex";
  id: string;
  time: string | undefined;
  /** Where the session began. */
  start: string;
  payload: Fields;
}

/** What the transcripts held besides tool calls. */
export interface TranscriptNotes {
  /** The ids of calls that the person turned down. */
  refused: Set<string>;
  unreadableLines: number;
}

interface Session {
  id?: string;
  start?: string;
  cwd?: string;
}

const REFUSAL = /^The user doesn't want to (proceed|take)|rejected by user/;
/** Codex sends these to no hook. */
const UNHOOKED = ["write_stdin", "exec"];

const textOf = (value: unknown) => (typeof value === "string" ? value : undefined);
const fieldsOf = (value: unknown) => (isRecord(value) ? value : {});

/** The folders in which hosts keep their transcripts on this machine. Throws if there is none. */
export function transcriptFolders(env: NodeJS.ProcessEnv): string[] {
  const [claude, codex] = ["claude-code", "codex"].map((name) => hostNamed(name).wiring.folder(env));
  const usual = [`${claude}/projects`, `${codex}/sessions`, `${codex}/archived_sessions`];
  const found = usual.filter((folder) => existsSync(folder));
  if (found.length > 0) return found;
  throw new ShiinError(Code.invalidInput, `There are no transcripts in ${usual.slice(0, 2).join(" or ")}.`, {
    remedy: "Name the files or folders that hold them.",
  });
}

/** Folders are searched for `.jsonl` files. Files that were last written before `since` are left out. */
export function transcriptFiles(paths: string[], since = new Date(0)): string[] {
  return paths.flatMap((path) => {
    try {
      if (!statSync(path).isDirectory()) return [path];
      const names = readdirSync(path, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".jsonl"));
      const files = names.sort().map((name) => join(path, name));
      return files.filter((file) => {
        const stats = statSync(file, { throwIfNoEntry: false });
        return stats?.isFile() && stats.mtime >= since;
      });
    } catch (cause) {
      throw new ShiinError(Code.invalidInput, `${path} could not be read: ${messageOf(cause)}`, { cause });
    }
  });
}

export async function* callsIn(file: string, reading: TranscriptNotes): AsyncGenerator<PastCall> {
  const session: Session = {};
  let number = 0;
  for await (const line of createInterface({ input: createReadStream(file), crlfDelay: Number.POSITIVE_INFINITY })) {
    number++;
    try {
      const entry = fieldsOf(JSON.parse(line.trim() || "{}"));
      const host = "payload" in entry ? "codex" : "claude-code";
      const uses = host === "codex" ? codexUses(entry, session, reading) : claudeUses(entry, session, reading);
      session.start ??= session.cwd;
      const start = session.start?.startsWith("/") ? session.start : process.cwd();
      for (const [index, { id = `${file}:${number}:${index}`, tool, input }] of uses.entries()) {
        const event = { hook_event_name: "PreToolUse", session_id: session.id, cwd: session.cwd };
        const payload = { ...event, tool_name: tool, tool_input: input };
        yield { host, id, time: textOf(entry.timestamp), start, payload };
      }
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      reading.unreadableLines++;
    }
  }
}

interface Use {
  id: string | undefined;
  tool: unknown;
  input: unknown;
}

function claudeUses(entry: Fields, session: Session, { refused }: TranscriptNotes): Use[] {
  session.id = textOf(entry.sessionId) ?? session.id;
  session.cwd = textOf(entry.cwd) ?? session.cwd;
  const blocks = [fieldsOf(entry.message).content].flat().map(fieldsOf);
  for (const { is_error, content, tool_use_id } of blocks) {
    if (is_error && REFUSAL.test(textOf(content) ?? "")) refused.add(String(tool_use_id));
  }
  const uses = blocks.filter(({ type }) => type === "tool_use");
  return uses.map(({ id, name, input }) => ({ id: textOf(id), tool: name, input }));
}

function codexUses(entry: Fields, session: Session, { refused }: TranscriptNotes): Use[] {
  const item = fieldsOf(entry.payload);
  if (entry.type === "session_meta") session.id = textOf(item.id);
  if (entry.type === "session_meta" || entry.type === "turn_context") session.cwd = textOf(item.cwd) ?? session.cwd;
  if (entry.type !== "response_item") return [];
  const id = textOf(item.call_id);
  if (id && REFUSAL.test(textOf(item.output)?.slice(0, 200) ?? "")) refused.add(id);

  const name = textOf(item.name) ?? "";
  if (UNHOOKED.includes(name)) return [];
  if (item.type === "custom_tool_call") return [{ id, tool: name, input: { command: item.input } }];
  if (item.type === "local_shell_call") {
    const { command, working_directory: workdir } = fieldsOf(item.action);
    return [{ id, tool: "Bash", input: { command, workdir } }];
  }
  if (item.type !== "function_call") return [];
  const input = fieldsOf(JSON.parse(textOf(item.arguments) || "{}"));
  if (["exec_command", "shell", "shell_command", "apply_patch"].includes(name)) {
    const command = input.cmd ?? input.command ?? input.input;
    return [{ id, tool: name === "apply_patch" ? name : "Bash", input: { command, workdir: input.workdir } }];
  }
  const namespace = textOf(item.namespace)?.replace(/^(mcp__.*?)(__)?$/, "$1__") ?? "";
  return [{ id, tool: namespace + name, input }];
}
