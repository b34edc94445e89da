// Turns "reads this path" and its kin into effects on the files that it really reaches.
import { dirname } from "node:path";
import type { Kind } from "../../base/disk.ts";
import { type Effect, isWithin, type Places } from "../../engine/action.ts";
import { isListedSecret } from "../../engine/secrets.ts";
import { isRemade } from "../../workspace/remade.ts";
import type { Analysis } from "../analysis.ts";
import { addSignal, type EffectSet } from "../collector.ts";
import type { Steps } from "../steps.ts";
import { isKnown, NUMBER, PIPE, shown, UNKNOWN } from "../words.ts";
import { glob } from "./glob.ts";
import { Skim } from "./skim.ts";
import { childOf, type ResolvedPath } from "./view.ts";
import type { Sweep, WalkEntry } from "./walk.ts";
import { walk } from "./walk.ts";
import { escapeWildcards } from "./wildcard.ts";

const HARMLESS = ["/dev/null", "/dev/zero", "/dev/full", PIPE];
const HARMLESS_TO_READ = new Set([...HARMLESS, "/dev/random", "/dev/urandom", "/dev/stdin", "/dev/fd/0"]);
const HARMLESS_TO_WRITE = new Set([...HARMLESS, "/dev/tty", "/dev/stdout", "/dev/stderr", "/dev/fd/1", "/dev/fd/2"]);
/** Opening one of these opens, anew, whatever file the descriptor holds. */
const DESCRIPTOR = /^\/dev\/(?:fd\/|std)/;
const PROCESS_SECRETS = /^\/proc\/.+\/(?:environ|mem)$/;
const PACKAGES = /\/(?:node_modules|site-packages)\//;

export const AMENDS: Marks = { amends: true };
const REMADE: Marks = { remade: true };

export type Marks = Pick<Effect, "swept" | "deep" | "tree" | "operand" | "amends" | "remade" | "newEnvFile">;

/** The file effects of one command or operation. Paths are words, relative to `cwd`. */
export class Files {
  /** Canonical, or `UNKNOWN`. */
  cwd: string;
  readonly analysis: Analysis;
  /** The files that were deleted, each with the effect that names it or its folder. */
  readonly deleted = new Map<string, Effect>();
  readonly #effects: EffectSet;
  /** By folder, whether it is, or lies in, one that a build or install remakes. */
  readonly #remade = new Map<string, boolean>();
  /** Makes the command unknown. */
  readonly unknown: (why: string) => void;

  constructor(analysis: Analysis, effects: EffectSet, cwd: string, unknown: (why: string) => void) {
    this.analysis = analysis;
    this.#effects = effects;
    this.cwd = cwd;
    this.unknown = unknown;
  }

  /** Everywhere a word may lead, or nowhere if it is not known. */
  peek(word: string, follow = true): ResolvedPath[] {
    const path = word.startsWith("/") ? word : `${this.cwd}/${word}`;
    if (word === "" || !isKnown(path)) return [];
    return this.analysis.view.resolve(path.replaceAll(NUMBER, "0"), follow);
  }

  /** The same for a word that is used: an unknown one makes the command unknown, and digits may be any. */
  *locate(word: string, follow: boolean): Steps<ResolvedPath[]> {
    yield;
    if (this.analysis.sweptWords.has(word) && this.analysis.budget.mustSkipFound()) return [];
    this.analysis.budget.spend("path");
    const spots = this.peek(word, follow);
    if (spots.length === 0 && word !== "") {
      this.unknown(this.cwd === UNKNOWN ? "its folder is decided at run time" : "a path is decided at run time");
    } else if (word.includes(NUMBER)) {
      const { words } = yield* glob(this.analysis, this.cwd, escapeWildcards(word));
      return [...spots, ...words.flatMap((match) => this.peek(match, follow))];
    }
    return spots;
  }

  *read(word: string, sweep?: Sweep, visit?: (found: WalkEntry) => void): Steps {
    for (const spot of yield* this.locate(word, true)) {
      if (!HARMLESS_TO_READ.has(spot.path)) this.report("fs.read", spot, this.#marksOf(word, spot, sweep));
      if (!visit && (this.analysis.isConfined || (yield* this.#skim("fs.read", spot, sweep)))) continue;
      yield* this.below(spot, sweep, (found, inner) => {
        if (found.kind === "folder" || found.kind === "link") return;
        this.report("fs.read", inner, { swept: true });
        visit?.(found);
      });
    }
  }

  *list(word: string, sweep?: Sweep, visit?: (found: WalkEntry) => void, follow = true): Steps {
    for (const spot of yield* this.locate(word, follow)) {
      if (HARMLESS_TO_READ.has(spot.path)) continue;
      this.report("fs.list", spot, this.#marksOf(word, spot, sweep));
      if (!visit && (this.analysis.isConfined || (yield* this.#skim("fs.list", spot, sweep)))) continue;
      if (spot.kind) visit?.({ name: "", relative: "", path: spot.path, kind: spot.kind, depth: 0 });
      yield* this.below(spot, sweep, (found, inner) => {
        if (found.kind === "folder" && found.depth !== sweep?.maxDepth) this.report("fs.list", inner, { swept: true });
        visit?.(found);
      });
    }
  }

  /** False where the folder must be walked instead. */
  *#skim(type: "fs.read" | "fs.list", spot: ResolvedPath, sweep: Sweep | undefined): Steps<boolean> {
    const { analysis } = this;
    const { tellingNames } = analysis;
    if (!tellingNames || !sweep || spot.kind !== "folder") return false;
    const wanted = type === "fs.read" ? "files" : "folders";
    yield* new Skim(
      analysis,
      spot,
      sweep,
      wanted,
      () => tellingNames("read"),
      (inner, isSecret) => {
        const effect = this.report(inner.kind === "folder" ? "fs.list" : type, inner, { swept: true });
        if (isSecret) addSignal(effect, "secret_path");
      },
    ).run();
    return true;
  }

  *write(word: string, content?: string, marks?: Marks): Steps {
    for (const spot of yield* this.locate(word, true)) {
      if (HARMLESS_TO_WRITE.has(spot.path)) continue;
      this.reportWrite(spot, marks);
      if (!spot.kind) this.analysis.view.make(spot.path, { kind: "file" });
      this.analysis.view.touchedNames.add(spot.path.slice(spot.path.lastIndexOf("/") + 1));
      if (content !== undefined) this.wrote(spot, content);
    }
  }

  /** Puts a file in the place of whatever is there, a link included. */
  *replace(word: string, marks?: Marks): Steps {
    for (const spot of yield* this.locate(word, false)) {
      this.reportWrite(spot, marks);
      this.analysis.view.make(spot.path, { kind: "file" });
    }
  }

  /** Stands in for the random name that `mktemp` makes of a template. Unknown if its folder may be missing. */
  unusedName(template: string, kind: Kind): string {
    const folders = this.peek(dirname(template));
    if (folders.length === 0 || folders.some((spot) => spot.kind !== "folder")) return UNKNOWN;
    for (let count = 1; ; count++) {
      const name = template.replace(/X(?=[^X]*$)/, String(count));
      const spots = this.peek(name, false);
      if (name === template || spots.some((spot) => spot.unsure)) return UNKNOWN;
      if (spots.some((spot) => spot.kind)) continue;
      for (const spot of spots) this.analysis.view.assume(spot.path, kind);
      return name;
    }
  }

  wrote(spot: ResolvedPath, text: string, patch?: true): void {
    const { contents } = this.analysis.collector;
    const content = { path: composed(spot.path, this.analysis.places), text: shown(text), ...(patch && { patch }) };
    if (text === UNKNOWN || text === "" || HARMLESS_TO_WRITE.has(spot.path)) return;
    if (contents.at(-1)?.path === content.path && contents.at(-1)?.text === content.text) return;
    this.analysis.collector.retain(text.length);
    contents.push(content);
  }

  /** Also makes the folders on the way that are missing. */
  *mkdir(word: string): Steps {
    const spots = yield* this.locate(word, true);
    if (spots.some((spot) => !spot.kind) || word.includes("..")) yield* this.mkdirParents(word);
    for (const spot of spots) {
      if (spot.kind && this.analysis.view.now(spot.path).kind) this.report("fs.list", spot);
      else this.#makeFolder(spot);
    }
  }

  *mkdirParents(word: string): Steps {
    const { root, home, temp } = this.analysis.places;
    for (const { index } of word.slice(0, 4096).matchAll(/(?<=[^/])\/+(?=[^/])/g)) {
      for (const spot of yield* this.locate(word.slice(0, index), true)) {
        if (!spot.kind && ![root, home, ...temp].some((place) => isWithin(place, spot.path))) this.#makeFolder(spot);
      }
    }
  }

  #makeFolder(spot: ResolvedPath): void {
    this.report("fs.create", spot);
    this.analysis.view.make(spot.path, { kind: "folder" });
  }

  *delete(word: string, sweep?: Sweep): Steps {
    for (const spot of yield* this.locate(word, false)) {
      const isWhole = spot.kind === "link" || (sweep && !sweep.admits && spot.kind !== "file");
      const own = this.#remadeMark(spot);
      const effect = this.report("fs.delete", spot, isWhole ? { tree: true, ...own } : own);
      const remove = ({ path, kind }: ResolvedPath, { remade }: Marks) => {
        if (kind && kind !== "folder" && !remade) this.#effects.countDeleted(path);
        if (kind === "file" && !remade) this.deleted.set(path, effect);
        if (kind) this.analysis.view.remove(path);
      };
      const skimmed: ResolvedPath[] = isWhole && sweep && this.#canSkimDeletion(spot) ? [spot] : [];
      const admits = (found: WalkEntry) => {
        if (!isWhole) return sweep?.admits?.(found) ?? true;
        if (!this.#canSkimDeletion(found)) return true;
        skimmed.push({ ...spot, path: found.path, spelt: childOf(spot.spelt, found.relative) });
        return false;
      };
      if (skimmed.length === 0) {
        yield* this.below(spot, sweep && { ...sweep, admits }, (_, inner) => {
          const marks = this.#remadeMark(inner);
          this.#reportDeleted(inner, marks);
          remove(inner, marks);
        });
      }
      for (const folder of skimmed) yield* this.#skimDeletion(folder, folder !== spot);
      remove(spot, own);
    }
  }

  /** Files that are remade are neither counted nor saved, so only those that a rule could tell apart need effects. */
  #canSkimDeletion(spot: Pick<ResolvedPath, "path" | "kind">): boolean {
    const { tellingNames, view } = this.analysis;
    if (!tellingNames || spot.kind !== "folder") return false;
    return this.#remadeMark(spot).remade === true && !view.hasMadeUnder(spot.path);
  }

  *#skimDeletion(folder: ResolvedPath, isInner: boolean): Steps {
    const { analysis } = this;
    const { tellingNames } = analysis;
    if (!tellingNames) return;
    if (isInner) this.#reportDeleted(folder, REMADE);
    yield* new Skim(
      analysis,
      folder,
      {},
      "everything",
      () => tellingNames("delete"),
      (inner, isSecret) => {
        const effect = this.#reportDeleted(inner, REMADE);
        if (effect && isSecret) addSignal(effect, "secret_path");
      },
    ).run();
  }

  #reportDeleted(inner: ResolvedPath, marks: Marks): Effect | undefined {
    // A published package's `.env` is its test data.
    const isPublished = marks.remade && PACKAGES.test(inner.path) && isListedSecret(inner.path, this.analysis.places);
    return isPublished ? undefined : this.report("fs.delete", inner, { swept: true, ...marks });
  }

  /** What the line itself has moved into such a folder is not remade. */
  #remadeMark({ path, kind }: Pick<ResolvedPath, "path" | "kind">): Marks {
    const { places, view } = this.analysis;
    const isInRemade = (folder: string): boolean => {
      if (folder === places.root || !isWithin(folder, places.root)) return false;
      const known = this.#remade.get(folder) ?? (isInRemade(dirname(folder)) || isRemade(folder, view.disk));
      this.#remade.set(folder, known);
      return known;
    };
    return isInRemade(kind === "folder" ? path : dirname(path)) && !view.isMade(path) ? REMADE : {};
  }

  *chmod(word: string, sweep?: Sweep): Steps {
    for (const spot of yield* this.locate(word, true)) {
      this.report("fs.chmod", spot, spot.kind === "folder" || (sweep && !spot.kind) ? { tree: true } : {});
      yield* this.below(spot, sweep, (_, inner) => this.report("fs.chmod", inner, { swept: true }));
    }
  }

  *operand(word: string): Steps {
    if (word.length > 1024 || word.includes("\n")) return;
    const forms = [word, /^[\w.-]+=@?(.+)/.exec(word)?.[1], /^(?:@|-[a-zA-Z]|file:(?:\/\/)?)(.+)/.exec(word)?.[1]];
    for (const spot of forms.flatMap((form) => this.peek(form ?? ""))) {
      if (spot.kind !== "file" && !PROCESS_SECRETS.test(spot.path)) continue;
      this.report("fs.read", spot, { operand: true, ...this.#marksOf(word) });
    }
    yield;
  }

  #marksOf(word: string, spot?: ResolvedPath, sweep?: Sweep): Marks {
    if (this.analysis.sweptWords.has(word)) return { swept: true };
    return this.analysis.isConfined && sweep && spot?.kind === "folder" ? { deep: true } : {};
  }

  /** Visits what is under `spot`, if it is a folder and there is a sweep. */
  *below(spot: ResolvedPath, sweep: Sweep | undefined, visit: (found: WalkEntry, inner: ResolvedPath) => void): Steps {
    const mayBeFolder = spot.path.startsWith("/proc/") || (DESCRIPTOR.test(spot.path) && spot.path !== PIPE);
    if (sweep && spot.kind === "other" && mayBeFolder) this.unknown("what it searches depends on the process");
    if (!sweep || spot.kind !== "folder") return;
    const { caseless } = spot;
    const isDirect = spot.spelt === spot.path && !sweep.follow;
    yield* walk(this.analysis, spot.path, sweep, (found) => {
      const spelt = isDirect ? found.path : childOf(spot.spelt, found.relative);
      const isElsewhere = sweep.follow && found.kind === "folder" && !isWithin(found.path, spot.path);
      if (isElsewhere) this.report("fs.list", { ...found, spelt, caseless }, { swept: true });
      visit(found, { path: found.path, kind: found.kind, spelt, caseless });
    });
  }

  /** A write of what is there now, or else its creation. */
  reportWrite(spot: ResolvedPath, marks?: Marks): void {
    const exists = spot.kind === "other" || this.analysis.view.now(spot.path).kind;
    this.report(exists ? "fs.write" : "fs.create", spot, marks);
  }

  report(actionType: string, spot: ResolvedPath, marks?: Marks): Effect {
    const { places } = this.analysis;
    const value = composed(spot.path, places);
    const effect: Effect = {
      kind: "path",
      value,
      confidence: marks?.operand ? "inferred" : "exact",
      action_type: actionType,
    };
    const spelt = spot.spelt === spot.path ? value : composed(spot.spelt, places);
    if (spelt !== value) effect.spelt = spelt;
    if (spot.caseless) effect.caseless = true;
    if (actionType === "fs.read" && PROCESS_SECRETS.test(value)) effect.signals = ["secret_path"];
    const unsure = spot.unsure ?? (DESCRIPTOR.test(value) ? "it depends on the process that opens it" : undefined);
    if (unsure) Object.assign(effect, { confidence: "opaque", note: `The path cannot be resolved: ${unsure}.` });
    const isMasked = this.analysis.isConfined && marks?.swept && (actionType === "fs.read" || actionType === "fs.list");
    return isMasked ? effect : this.#effects.add(Object.assign(effect, marks));
  }
}

/** NFC, except that the workspace and home keep the spelling that patterns are anchored to. */
function composed(path: string, { root, home }: Places): string {
  if (!/[^\0-\x7f]/.test(path)) return path;
  const normal = path.normalize();
  const anchor = [root, home].find((place) => isWithin(normal, place.normalize())) ?? "";
  return anchor + normal.slice(anchor.normalize().length);
}
