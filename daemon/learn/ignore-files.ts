// The files in which other agents are told what not to read, as deny rules. All are written like `.gitignore`.
import { minimatch } from "minimatch";
import type { Rule } from "../../proto/policy.ts";
import { withPlainLineEnds } from "../base/text.ts";
import { GLOB_OPTIONS } from "../engine/patterns/paths.ts";
import { checkResource } from "../policy/lint.ts";
import { mayBeRemade } from "../workspace/remade.ts";
import type { Skipped } from "./permissions.ts";

export const IGNORE_FILES = [".claudeignore", ".cursorignore", ".geminiignore", ".qwenignore", ".aiexclude"];

const LOCKFILE = /^(?:.*\.lockb?|.*-lock\.(?:json|yaml)|go\.sum)$/;
const NEEDED = "Builds and installs need it, and a deny rule would hide it from them too.";

interface Line {
  glob: string;
  isNegated: boolean;
  isFolder: boolean;
}

/** `base` is the file's folder as a pattern, such as `.` or `./web`. */
export function importIgnoreFile(name: string, text: string, base: string) {
  const lines: Line[] = [];
  const skipped: Skipped[] = [];
  const entries = withPlainLineEnds(text.replace(/^\uFEFF/, ""))
    .split("\n")
    .map((line) => line.replace(/(?<!\\)\s+$/, ""))
    .filter((line) => line !== "" && !line.startsWith("#"));
  for (const entry of entries) {
    const line = lineOf(entry, base);
    const last =
      line.glob
        .replace(/(?:\/\*+)+$/, "")
        .split("/")
        .at(-1) ?? "";
    const problem = checkResource(line.glob);
    if (problem && !problem.severity) skipped.push({ list: "deny", entry, why: problem.message });
    else if (!line.isNegated && (mayBeRemade(last) || LOCKFILE.test(last)))
      skipped.push({ list: "deny", entry, why: NEEDED });
    else lines.push(line);
  }

  const byExceptions = new Map<string, string[]>();
  const deny = (glob: string, except: string[]) => {
    const key = JSON.stringify(except);
    byExceptions.set(key, [...(byExceptions.get(key) ?? []), glob]);
  };
  for (const [at, { glob, isNegated, isFolder }] of lines.entries()) {
    if (isNegated) continue;
    const later = lines.slice(at + 1).filter((each) => each.isNegated);
    if (later.length === 0) {
      deny(glob.endsWith("/**") ? glob : `${glob}/**`, []);
      continue;
    }
    if (!isFolder)
      deny(
        glob,
        later.filter((each) => !each.isFolder).map((each) => each.glob),
      );
    // Nothing comes back out of a folder that is left out, unless that very folder does.
    const folders = later.filter((each) => minimatch(each.glob.slice(2), glob.slice(2), GLOB_OPTIONS));
    if (!glob.endsWith("/**"))
      deny(
        `${glob}/**/*`,
        folders.map((each) => `${each.glob}/**`),
      );
  }
  const rules = [...byExceptions].map(([key, resources], index): Rule => {
    const except: string[] = JSON.parse(key);
    return {
      id: `${[base, name]
        .join("-")
        .replace(/[^A-Za-z\d]+/g, "-")
        .replace(/^-/, "")}${index ? `-${index + 1}` : ""}`,
      effect: "deny",
      action_types: ["fs.read", "fs.write"],
      resources,
      ...(except.length > 0 && { except }),
      reason: `It is listed in ${name}.`,
    };
  });
  return { rules, skipped, imported: lines.length };
}

function lineOf(entry: string, base: string): Line {
  const isNegated = entry.startsWith("!");
  const body = entry.slice(Number(isNegated)).replace(/\/$/, "");
  const pattern = body.replace(/^\.?\//, "").replace(/(?<!\\)[{}]/g, "?");
  const glob = body.includes("/") ? `${base}/${pattern}` : `${base}/**/${pattern}`;
  return { glob, isNegated, isFolder: entry.endsWith("/") };
}
