// An env file that does not exist yet holds no secret, so an agent may make one from its template.
import { basename, dirname, join } from "node:path";
import type { Disk } from "../../base/disk.ts";
import { hostFacts } from "../../base/host-facts.ts";
import { type Classification, checkoutOf, type Effect, isChange, type Places } from "../../engine/action.ts";
import { steersLater } from "../shell/variables.ts";
import { isTemplateName } from "./names.ts";

export const ENV_FILE = /^\.(?:env|dev\.vars)(?:\.[\w.-]+)?$/;

const MAX_FILES = 32;

export function isEnvTemplate(name: string): boolean {
  return /env|\.vars/i.test(name) && isTemplateName(name);
}

/** Marks the env files that the action makes in one step, with just the variables of a template beside them. */
export function markNewEnvFiles({ effects, contents = [] }: Classification, places: Places, disk: Disk): void {
  const isEnvFile = (effect: Effect) =>
    effect.kind === "path" && isChange(effect) && ENV_FILE.test(basename(effect.value));
  const changes = contents.length > 0 ? effects.filter(isEnvFile) : [];
  for (const effect of changes.slice(0, MAX_FILES)) {
    const { value, action_type, confidence } = effect;
    const isAlone = !changes.some((other) => other !== effect && other.value === value);
    if (action_type !== "fs.create" || confidence !== "exact" || !isAlone || !checkoutOf(value, places)) continue;
    const texts = contents.filter(({ path }) => path === value).map(({ text }) => text);
    const folder = dirname(value);
    const templates = disk.list(folder).filter(({ name, kind }) => kind === "file" && isEnvTemplate(name));
    const wanted = templates.map(({ name }) => namesIn(disk.text(join(folder, name)) ?? "")?.join());
    const fits = (text: string, names = namesIn(text)) =>
      names !== undefined && !text.includes("…") && wanted.includes(names.join()) && !names.some(steersHooks);
    if (texts.length > 0 && texts.every((text) => fits(text))) effect.newEnvFile = true;
  }
}

/** Sorted. Undefined if a line is neither a comment nor an assignment. */
function namesIn(text: string): string[] | undefined {
  const lines = text.split(/[\r\n]/).filter((line) => !/^\s*(?:#|$)/.test(line));
  const names = lines.flatMap((line) => /^\s*(?:export )?(\w+) ?=/.exec(line)?.[1] ?? []);
  return names.length === lines.length ? [...new Set(names)].sort() : undefined;
}

/** Some hosts load a project's env file, and hand its variables to their hooks. */
function steersHooks(name: string): boolean {
  const ofHosts = hostFacts().launches.flatMap((host) => [...host.folderVariables, ...host.unhookingVariables]);
  return steersLater(name, "either") || name.startsWith("SHIIN_") || ofHosts.includes(name);
}
