// Where two hooks rewrite a call, the host runs only one of the rewrites. If that is not Shiin's, the line runs
// unconfined. Nothing shows whether a hook will rewrite, so any that could counts until the person vouches for it.
import { isRecord } from "../../../proto/canonical.ts";
import { attempt } from "../../base/disk.ts";
import { printable } from "../../base/text.ts";
import { isOurCommand } from "../command.ts";
import type { Fields, Host } from "../host.ts";
import { readSetting } from "../host-files.ts";
import type { Hindrance, ShellMachine } from "./rewrite.ts";

/** These hooks ask a model, and can only say yes or no. */
const CANNOT_REWRITE = ["prompt", "agent"];

type HookedBy = Pick<Host, "name" | "wiring">;

/** The first other hook in these files that runs before one of the tools. */
export function otherHookIn(
  files: string[],
  host: HookedBy,
  tools: string[],
  machine: Pick<ShellMachine, "harmlessHooks">,
): Hindrance | undefined {
  const event = host.wiring.events.find(({ role }) => role === "gate")?.name ?? "";
  for (const file of files) {
    const groups = recordsIn(readSetting(file, ["hooks", event])).filter(({ matcher }) => matchesAny(matcher, tools));
    const other = groups
      .flatMap(({ hooks }) => recordsIn(hooks))
      .filter((hook) => hook.async !== true && !CANNOT_REWRITE.includes(String(hook.type)))
      .map(({ command, url, tool }) => String(command ?? url ?? tool))
      .find((name) => !machine.harmlessHooks.includes(name) && !isOurCommand(name, host));
    if (other === undefined) continue;
    return {
      message: `${printable(file)} has another hook before shell commands, whose rewrite could replace Shiin's.`,
      remedy: `If it never changes a command, add ${printable(JSON.stringify(other))} to \`harmless_hooks\` under [confine] in Shiin's config.toml. Otherwise remove it.`,
    };
  }
  return undefined;
}

export function recordsIn(list: unknown): Fields[] {
  return [list].flat().filter(isRecord);
}

/** A matcher that cannot be read here is taken to match. A project writes it, so only plain ones are run. */
function matchesAny(matcher: unknown, tools: string[]): boolean {
  if (typeof matcher !== "string" || !/^[\w|^$() -]+(?:\.\*[\w|^$() -]*){0,3}$/.test(matcher)) return true;
  return attempt(() => tools.some((tool) => new RegExp(matcher, "i").test(tool))) ?? true;
}
