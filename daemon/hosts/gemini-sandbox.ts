// Gemini CLI can start itself again inside a sandbox. In a container it gets settings from which the hooks are removed.
import { existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { isRecord } from "../../proto/canonical.ts";
import { readText } from "../base/files.ts";
import { ancestorsOf } from "../base/paths.ts";
import type { Machine, Problem } from "./host.ts";
import { readSetting } from "./host-files.ts";

/** A value, and where the person can change it. */
interface Choice {
  value: unknown;
  where: string;
}

/** `settingsFiles` are in rising precedence. */
export function sandboxProblems(machine: Machine, settingsFiles: string[], platform = process.platform): Problem[] {
  const sandbox = variable("GEMINI_SANDBOX", machine) ?? sandboxSetting(settingsFiles);
  if (!sandbox?.value || ["0", "false"].includes(String(sandbox.value))) return [];
  const isSeatbelt = platform === "darwin" && ["1", "true", "sandbox-exec"].includes(String(sandbox.value));
  if (!isSeatbelt) {
    const message = `${sandbox.where} turns on Gemini CLI's container sandbox, in which no hook runs.`;
    return [{ severity: "off", message, remedy: "Turn it off there, or do not rely on Shiin for Gemini CLI." }];
  }
  const profile = variable("SEATBELT_PROFILE", machine);
  if (!profile || !/^strict-|-proxied$/.test(String(profile.value))) return [];
  const message = `${profile.where} chooses a sandbox profile in which the hook cannot reach the daemon.`;
  return [{ severity: "off", message, remedy: "Use permissive-open or restrictive-open." }];
}

function sandboxSetting(files: string[]): Choice | undefined {
  const set = files.flatMap((file) => {
    const value = readSetting(file, ["tools", "sandbox"]);
    return value === undefined ? [] : [{ value, where: `tools.sandbox in ${file}` }];
  });
  const last = set.at(-1);
  if (!last || !isRecord(last.value)) return last;
  // As an object, the setting is merged key by key.
  const { enabled, command = true } = Object.assign({}, ...set.map(({ value }) => value).filter(isRecord));
  return { value: enabled && command, where: last.where };
}

/** From the environment, or else from the one env file that Gemini CLI loads: the nearest. */
function variable(name: string, { env, root }: Machine): Choice | undefined {
  const chosen = (given: string | undefined, where: string) =>
    given?.trim() ? { value: given.trim().toLowerCase(), where } : undefined;
  if (env[name] !== undefined) return chosen(env[name], `${name} in the environment`);
  const file = [...ancestorsOf(root), env.GEMINI_CLI_HOME || env.HOME || homedir()]
    .flatMap((folder) => [join(folder, ".gemini/.env"), join(folder, ".env")])
    .find(existsSync);
  if (!file || !statSync(file).isFile()) return undefined;
  return chosen((parseEnv(readText(file)) as NodeJS.Dict<string>)[name], `${name} in ${file}`);
}
