// Reading a payload. A field of the wrong type is refused, never read as absent: the host might act on it.
import { isRecord } from "../../proto/canonical.ts";
import { Code, ShiinError } from "../../proto/codes.ts";
import { printable } from "../base/text.ts";
import type { Fields, ToolCall } from "./host.ts";

export function unreadable(why: string): ShiinError {
  return new ShiinError(Code.hostPayload, why, { remedy: "Run `shiin doctor`, which tests each host's hook." });
}

export function optionalText(fields: Fields, key: string): string | undefined {
  const value = fields[key] ?? undefined;
  if (value !== undefined && typeof value !== "string") throw unreadable(`The payload's "${key}" is not a string.`);
  return value;
}

export function text(fields: Fields, key: string): string {
  const value = optionalText(fields, key);
  if (!value) throw unreadable(`The payload has no "${key}".`);
  return value;
}

/** One string or a list of them. */
export function texts(fields: Fields, key: string): string[] {
  const values: unknown[] = [fields[key] ?? []].flat();
  if (values.every((value) => typeof value === "string")) return values;
  throw unreadable(`The payload's "${key}" is not a list of strings.`);
}

export function recordAt(fields: Fields, key: string): Fields {
  const value = fields[key] ?? {};
  if (!isRecord(value)) throw unreadable(`The payload's "${key}" is not an object.`);
  return value;
}

/** The value at a key whose parts are joined by dots. */
export function valueAt(fields: Fields, key: string): unknown {
  return key.split(".").reduce<unknown>((value, name) => (isRecord(value) ? value[name] : undefined), fields);
}

/** A copy of the fields, with this value at such a key. */
export function withValueAt(fields: Fields, key: string, value: unknown): Fields {
  const [name = "", rest] = key.split(/\.(.*)/s, 2);
  return { ...fields, [name]: rest === undefined ? value : withValueAt(recordAt(fields, name), rest, value) };
}

/** The fields without these keys. */
export function without(fields: Fields, keys: string[] = []): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([key]) => !keys.includes(key)));
}

/** An object, which some hosts send as JSON text. */
export function parseRecord(json: string, what: string): Fields {
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch {
    // The parser's own message quotes the text, which may hold a secret.
    throw unreadable(`${what} is not valid JSON.`);
  }
  if (!isRecord(value)) throw unreadable(`${what} is not a JSON object.`);
  return value;
}

/** The phase that `hook_event_name` stands for. A payload that names no event is taken to need a decision. */
export function phaseOf(payload: Fields, before: string[], after: string[]): ToolCall["phase"] {
  const event = optionalText(payload, "hook_event_name");
  if (event === undefined || before.includes(event)) return "before";
  if (after.includes(event)) return "after";
  throw unreadable(`Shiin does not answer this host's "${printable(event, 40)}" event.`);
}
