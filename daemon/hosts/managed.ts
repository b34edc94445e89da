// The hooks that an administrator has installed for every account, from `shiin setup --managed`.
import { attempt } from "../base/disk.ts";
import type { Host } from "./host.ts";
import { readSetting } from "./host-files.ts";
import { findHooks } from "./settings.ts";

/** The administrator's file, and its line for the hook that decides. Undefined where there is none. */
export async function managedHook(host: Host): Promise<{ file: string; command: string } | undefined> {
  const file = (await host.wiring.managed?.({}, process.platform))?.path;
  if (file === undefined) return undefined;
  const hooks = attempt(() => findHooks(host, JSON.stringify({ hooks: readSetting(file, ["hooks"]) })));
  const gate = hooks?.find(
    ({ role, command, matcher }) =>
      role === "gate" && !matcher && / --managed\b/.test(command) && !/ --ask\b/.test(command),
  );
  return gate && { file, command: gate.command };
}
