// Confining Copilot CLI's bash tool. It hands each hook the rewrite of the one before, so another hook does not replace
// Shiin's. It has no lasting rule that could allow the launcher, and an allow from a hook overrules all of its own.
import { type Action, type Command, isChange, isWithin } from "../../engine/action.ts";
import { needsNoPrompt, spellingsIn } from "./host-rules.ts";
import { hostAbove, valuesOf } from "./processes.ts";
import type { ShellTools } from "./rewrite.ts";

interface Permission {
  kind: string;
  /** The words of a shell permission. None stands for every command. */
  words: string[];
}

export function copilotShell(refusesUrls: (line: string) => boolean): ShellTools {
  return {
    argumentsKey: ({ toolName }) => (toolName === "bash" ? "toolArgs" : undefined),
    hindrance: () => undefined,
    plan: ({ pid, env, line, mayWaivePrompt }) => {
      const options = hostAbove(pid, "copilot")?.options;
      // Where its options cannot be seen, neither can its refusals. Where they allow all, it needs no allow.
      if (!options || (allows(options, "tools") && allows(options, "paths"))) return () => ({ form: "visible" });
      return (action) => {
        const isRefused = refusesUrls(line) || mayRefuse(options, action);
        const runs = !isRefused && (mayWaivePrompt || runsUnasked(options, env, action));
        return { form: "visible", ...(runs && { hostWouldSay: "allow" }) };
      };
    },
    settings: [],
  };
}

function permissionsOf(options: string[], name: RegExp): Permission[] {
  return valuesOf(options, name)
    .flatMap((value) => [...value.matchAll(/([\w-]+)(?:\(([^)]*)\))?/g)])
    .map(([, kind = "", given = ""]) => ({ kind, words: given.replace(/:?\*$/, "").split(/\s+/).filter(Boolean) }));
}

function mayRefuse(options: string[], action: Action): boolean {
  const connects = action.effects.some(({ host }) => host !== undefined) || Boolean(action.line?.includes("://"));
  if (connects && valuesOf(options, /^--deny-url$/).length > 0) return true;
  return permissionsOf(options, /^--deny-tool$/).some(({ kind, words }) => {
    if (kind !== "shell") return kind === "url" ? connects : kind === "write" && action.effects.some(isChange);
    return spellingsIn(action).some((spelling) => {
      const present = spelling.split(/[\s;&|()`'"]+/);
      return words.every((word) => present.includes(word) || present.some((each) => each.endsWith(`/${word}`)));
    });
  });
}

function allows(options: string[], what: "tools" | "paths" | "urls"): boolean {
  return options.some((word) => ["--allow-all", "--yolo", `--allow-all-${what}`].includes(word));
}

/** Whether Copilot's options would have let the original run with no question. */
function runsUnasked(options: string[], env: NodeJS.ProcessEnv, action: Action): boolean {
  const { root, temp } = action.places;
  const folders = [root, "/dev", ...temp, ...valuesOf(options, /^--add-dir$/)];
  const leaves = action.effects.some(
    ({ kind, value }) => kind === "path" && !folders.some((each) => isWithin(value, each)),
  );
  const fetches = action.effects.some(({ kind }) => kind === "url");
  if (
    (leaves && !allows(options, "paths")) ||
    (fetches && !allows(options, "urls") && valuesOf(options, /^--allow-url$/).length === 0)
  )
    return false;
  if (allows(options, "tools") || /^(1|true)$/.test(env.COPILOT_ALLOW_ALL ?? "")) return true;
  const allowed = permissionsOf(options, /^--allow-tool$/).filter(({ kind }) => kind === "shell");
  const isAllowed = ({ text }: Command) =>
    allowed.some(({ words }) => words.every((word, at) => text.split(" ")[at] === word));
  return needsNoPrompt(action, isAllowed);
}
