// For a host that has no command hooks. Its hook file is a plugin of Shiin's own: a line that holds the hooks, as JSON in
// the shape of any other host's settings, and then the code that runs them, which is built from shims/plugins/.
import { Code, ShiinError } from "../../proto/codes.ts";
import { readText } from "../base/files.ts";
import { installedFile } from "../base/install.ts";
import { withPlainLineEnds } from "../base/text.ts";
import type { Answer, Fields, Host, Wiring } from "./host.ts";

const MARK = "// Written by `shiin setup`, and removed by `shiin uninstall --all`.";
const SETTINGS = /^const SHIIN = (\{[^\n]*\});\r?$/m;

export const PLUGIN_WIRING = {
  plugin: true,
  grouped: false,
  events: [
    { name: "before", role: "gate" },
    { name: "after", role: "after" },
    { name: "session", role: "session" },
  ],
  entry: (command, _role, timeout) => ({ command, timeout }),
} satisfies Partial<Wiring>;

/** A plugin takes silence for a failure. shims/plugins/hooks.ts reads this as a `PluginReply`. */
export function pluginAnswer(answer: Answer): Fields {
  return {
    decision: answer.kind === "pass" ? "allow" : answer.kind,
    ...("message" in answer && { reason: answer.message }),
    ...(answer.notice && { systemMessage: answer.notice }),
    ...(answer.input && { updatedInput: answer.input }),
  };
}

export function pluginText({ name }: Host, settings: Fields): string {
  return `${MARK}\nconst SHIIN = ${JSON.stringify(settings)};\n${readText(installedFile(`dist/plugins/${name}.js`))}`;
}

/** False for a file of the same name that someone else wrote. */
export function isOurPlugin(text: string): boolean {
  return text.includes(MARK);
}

export function assertReplaceablePlugin(text: string): void {
  if (!text.trim() || isOurPlugin(text)) return;
  throw new ShiinError(Code.hostSettings, "line 1: this plugin is not Shiin's", {
    remedy: "Give it another name, and try again.",
  });
}

/** The JSON that holds the hooks, in the text of any host's hook file. */
export function hooksJsonIn({ wiring }: Host, text: string): string {
  return wiring.plugin ? (SETTINGS.exec(text)?.[1] ?? "") : text;
}

/** Whether a plugin that holds hooks has this release's code. */
export function isCurrentPlugin(host: Host, text: string): boolean {
  return withPlainLineEnds(text).trim() === pluginText(host, JSON.parse(hooksJsonIn(host, text))).trim();
}
