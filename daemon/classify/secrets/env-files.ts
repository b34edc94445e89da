// An env file that does not exist yet holds no secret, so an agent may make one.
import { basename, dirname } from "node:path";
import { hostFacts } from "../../base/host-facts.ts";
import {
  type Classification,
  checkoutOf,
  type Effect,
  isChange,
  type Places,
  temporaryFolderOf,
} from "../../engine/action.ts";
import { steersLater } from "../shell/variables.ts";

export const ENV_FILE = /^\.(?:env|dev\.vars)(?:\.[\w.-]+)?$/;

const MAX_FILES = 32;

/** Marks the env files that the action makes, in one step, of text that it spells out. */
export function markNewEnvFiles({ effects, contents = [] }: Classification, places: Places): void {
  const isEnvFile = (effect: Effect) =>
    effect.kind === "path" && isChange(effect) && ENV_FILE.test(basename(effect.value));
  const changes = contents.length > 0 ? effects.filter(isEnvFile) : [];
  for (const effect of changes.slice(0, MAX_FILES)) {
    const { value, action_type, confidence } = effect;
    const isOwn =
      (checkoutOf(value, places) ?? temporaryFolderOf(value, places)) && !basename(dirname(value)).startsWith(".");
    const isNew =
      action_type === "fs.create" &&
      confidence === "exact" &&
      !changes.some((other) => other !== effect && other.value === value);
    const texts = contents.filter(({ path }) => path === value);
    if (isOwn && isNew && texts.length > 0 && texts.every(({ text }) => isInert(text))) effect.newEnvFile = true;
  }
}

/** Some hosts load a project's env file, and hand its variables to their hooks. */
function isInert(text: string): boolean {
  const ofHosts = hostFacts().launches.flatMap((host) => [...host.folderVariables, ...host.unhookingVariables]);
  const steers = (name: string) => steersLater(name, "either") || name.startsWith("SHIIN_") || ofHosts.includes(name);
  return !text.includes("…") && !text.match(/(?<!\w)[A-Z_]\w*(?=\s*[=:])/g)?.some(steers);
}
