// Reads the permission lists from Claude Code's settings files.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { isRecord } from "../../proto/canonical.ts";
import { Code, ShiinError } from "../../proto/codes.ts";
import { readHandwrittenJson } from "../base/json.ts";
import { shortPath } from "../gate/explanation.ts";
import { hostNamed } from "../hosts/registry.ts";
import { importPermissions } from "./permissions.ts";

/** With no file named, the user's settings and the workspace's. Throws if they hold no permission. */
export function importSettings(named: string[], root: string, env: NodeJS.ProcessEnv) {
  const userFolder = hostNamed("claude-code").wiring.folder(env);
  const usual = [
    join(userFolder, "settings.json"),
    ...["", ".local"].map((kind) => join(root, `.claude/settings${kind}.json`)),
  ];
  const files = named.length > 0 ? named.map((file) => resolve(file)) : usual.filter((file) => existsSync(file));
  const { rules, skipped, imported } = importPermissions(
    files.map((file) => {
      const settings = readHandwrittenJson(file);
      const base = dirname(file) === userFolder ? shortPath(userFolder, root, homedir()) : ".";
      return { permissions: isRecord(settings) && settings.permissions, base };
    }),
  );
  if (imported + skipped.length === 0) {
    throw new ShiinError(Code.invalidInput, `No permissions were found in ${(files[0] ? files : usual).join(", ")}.`);
  }
  return { files, imported, rules, skipped };
}
