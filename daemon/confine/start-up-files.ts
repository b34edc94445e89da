// The files of the home folder that a line finds empty inside, where it would otherwise find none.
import { join } from "node:path";
import type { Action } from "../engine/action.ts";

const SOURCES_PROFILE = /^(?:source|\.) .*\/(\.(?:bashrc|zshrc|zshenv|z?profile|bash_profile))$/;

/**
 * A shell's profile may hold secrets, and the host's shell has read it already, so `source ~/.bashrc && …` just goes on.
 * Without a `~/.curlrc`, curl reads one in `~/.config`, where confined code could make a GET that was decided a POST.
 */
export function emptyFilesFor({ commands, places }: Action): string[] {
  const names = commands.flatMap(({ program, text }) =>
    program === "curl" ? ".curlrc" : (SOURCES_PROFILE.exec(text)?.[1] ?? []),
  );
  return [...new Set(names)].map((name) => join(places.home, name));
}
