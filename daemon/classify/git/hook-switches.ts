// The settings in a project's own files that make a host stop running its hooks.
import { isRecord } from "../../../proto/canonical.ts";
import type { HookSwitch } from "../../base/host-facts.ts";

/** Whether this text of the switch's file turns hooks off. Text that does not parse sets nothing, for a host either. */
export async function switchesOff({ file, key, off }: HookSwitch, text: string): Promise<boolean> {
  const { parse } = file.endsWith(".toml") ? await import("smol-toml") : await import("jsonc-parser");
  try {
    const settings: unknown = parse(text.replace(/^\ufeff/, ""));
    return [key.reduce((table, name) => (isRecord(table) ? table[name] : undefined), settings)].flat().includes(off);
  } catch {
    return false;
  }
}
