// The settings in a project's own files that make a host stop running its hooks.
import { isRecord } from "../../../proto/canonical.ts";

export interface HookSwitch {
  /** From the project's top. JSON, or TOML if it is named so. */
  file: string;
  key: string[];
  /** The value that switches hooks off, or a member of the list that does. */
  off: unknown;
}

/** A test keeps this equal to what the host modules declare. */
export const HOOK_SWITCHES: HookSwitch[] = [
  ...[".claude", ".github/copilot"]
    .flatMap((folder) => [`${folder}/settings.json`, `${folder}/settings.local.json`])
    .map((file) => ({ file, key: ["disableAllHooks"], off: true })),
  { file: ".codex/config.toml", key: ["features", "hooks"], off: false },
  { file: ".gemini/settings.json", key: ["hooksConfig", "enabled"], off: false },
  { file: ".gemini/settings.json", key: ["hooksConfig", "disabled"], off: "shiin" },
];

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
