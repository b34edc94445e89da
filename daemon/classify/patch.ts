// The `*** Begin Patch` format of `apply_patch`.
import { AMENDS, type Files } from "./files/files.ts";
import { MOVE, transfer } from "./files/transfer.ts";
import type { Steps } from "./steps.ts";

/** Hosts trim a line before they look for a header, so an indented one counts, even if it could be context. */
const HEADER = /^[\s\u0085]*\*\*\* (Add File|Update File|Delete File|Move to):(.*)$/s;

interface Section {
  verb: string;
  path: string;
  movedTo?: string;
  lines: string[];
}

/** Reports what a patch does. False if it names no file, so that it cannot be the format that we know. */
export function* applyPatch(files: Files, text: string): Steps<boolean> {
  const sections = yield* sectionsOf(text);
  for (const { verb, path, movedTo, lines } of sections) {
    if (verb === "Delete File") yield* files.delete(path, {});
    else if (verb === "Add File") {
      const added = lines.filter((line) => line.startsWith("+")).map((line) => `${line.slice(1)}\n`);
      yield* files.write(path, added.join(""));
    } else {
      yield* files.read(path);
      if (movedTo === undefined) yield* files.write(path, undefined, AMENDS);
      else yield* transfer(files, path, movedTo, { ...MOVE, replaces: false, follow: "none" });
      if (movedTo !== undefined) yield* files.write(movedTo, undefined, AMENDS);
      for (const spot of files.peek(movedTo ?? path)) files.wrote(spot, lines.join("\n"), true);
    }
  }
  return sections.length > 0;
}

function* sectionsOf(text: string): Steps<Section[]> {
  const sections: Section[] = [];
  let count = 0;
  for (const [line] of text.matchAll(/[^\n]+/g)) {
    const [, verb, name] = HEADER.exec(line) ?? [];
    const path = name?.replaceAll("\u0085", " ").trim();
    const last = sections.at(-1);
    if (verb === "Move to" && last?.verb === "Update File" && last.movedTo === undefined) last.movedTo = path;
    else if (verb && path) sections.push({ verb, path, lines: [] });
    else if (!line.startsWith("*** ")) last?.lines.push(line);
    if (++count % 1024 === 0) yield;
  }
  return sections;
}
