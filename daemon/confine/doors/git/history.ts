// The objects of a repository that hold a secret file's text. History is walked once, and after that only what is new.
import { basename, join } from "node:path";
import { digestOf } from "../../../../proto/canonical.ts";
import { attempt, realDisk } from "../../../base/disk.ts";
import { readJson, replaceFile, stampOf } from "../../../base/files.ts";
import { isSecretFile } from "../../../classify/secrets/files.ts";
import { isTemplateName, secretKindOf } from "../../../classify/secrets/names.ts";
import type { Profile } from "../../profile.ts";
import type { GitAsker } from "./ask.ts";

/** What is stored. Losing it costs only time. */
interface Walked {
  tips: string[];
  secret: string[];
  /** Templates' texts, which are no secret under any name. */
  published: string[];
}

/** A file with no extension is worth reading, in each of its versions, only if its name suggests a key. */
const NAMES_KEY = /\.|key|id_|rsa|ed25519|ecdsa|secret|token|cred/i;
const EMPTY_FILES =
  /^(?:0+|e69de29bb2d1d6434b8b29ae775ad8c2e48c5391|473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813)$/;
const MAX_TEXT_BYTES = 1 << 20;
const READ_AT_ONCE = 64;
const RAW = ["--raw", "-z", "--no-abbrev", "--no-renames"];

export class SecretObjects {
  readonly #file: string;
  readonly #secret: Set<string>;
  readonly #published: Set<string>;
  readonly #seen = new Set<string>();
  readonly #stamps = { all: "", current: "" };
  #tips: string[];
  #turn: Promise<unknown> = Promise.resolve();

  /** `folder` is the project's own, in Shiin's state. */
  constructor(
    readonly git: GitAsker,
    readonly profile: Profile,
    folder: string,
  ) {
    const key = digestOf([git.repository.top, profile.policyKey]).slice(-16);
    this.#file = join(folder, `secret-objects-${key}.json`);
    const walked = attempt(() => readJson(this.#file) as Walked);
    this.#tips = walked?.tips ?? [];
    this.#secret = new Set(walked?.secret);
    this.#published = new Set(walked?.published);
  }

  /** Without `isWhole`, it is enough to cover the index and the last commit. */
  secretObjects(isWhole: boolean): Promise<string[]> {
    const done = this.#turn.then(async () => {
      await this.#catchUp(isWhole);
      return [...this.#secret].filter((object) => !this.#published.has(object));
    });
    this.#turn = done.catch(() => {});
    return done;
  }

  async #catchUp(isWhole: boolean): Promise<void> {
    const { gitDir, commonDir } = this.git.repository;
    const own = ["index", "HEAD", "logs/HEAD", "FETCH_HEAD"].map((name) => join(gitDir, name));
    const shared = ["packed-refs", "objects/pack", "logs/refs/stash"].map((name) => join(commonDir, name));
    const refs = [join(commonDir, "refs"), ...foldersUnder(join(commonDir, "refs"))];
    const stamp = [...own, ...shared, ...refs].map(stampOf).join();
    const found = new Map<string, string>();
    const note = (object: string, name: string) => {
      const key = `${object} ${name}`;
      if (!EMPTY_FILES.test(object) && this.#isTelling(name) && !this.#seen.has(key)) found.set(key, name);
    };
    const noteChanges = (args: string[], input = "") => {
      let objects: string[] | undefined;
      return this.git.eachField(args, { input }, (field) => {
        for (const object of objects ?? []) note(object, field);
        objects = objects || !/^\s*:/.test(field) ? undefined : (field.match(/\b[\da-f]{40,64}\b/g) ?? []);
      });
    };
    const reading: Promise<unknown>[] = [];
    if (this.#stamps.current !== stamp) {
      reading.push(
        this.git.eachField(["ls-files", "-z", "--stage"], {}, (field) =>
          note(field.split(" ")[1] ?? "", field.slice(field.indexOf("\t") + 1)),
        ),
        noteChanges(["diff", "--cached", ...RAW]),
      );
    }
    let tips = this.#tips;
    if (isWhole && this.#stamps.all !== stamp) {
      const listing = ["rev-list", "--no-walk", "--ignore-missing", "--all", "--reflog", "FETCH_HEAD", "--"];
      const walking = this.git.output(listing).then((listed) => {
        tips = listed.toString().split("\n").filter(Boolean);
        const known = new Set(this.#tips);
        const input = [...tips, ...this.#tips.map((tip) => `^${tip}`)].join("\n");
        const log = ["log", "--ignore-missing", "--stdin", "--format=", "--root", "-c", ...RAW];
        return tips.every((tip) => known.has(tip)) ? undefined : noteChanges(log, `${input}\n`);
      });
      reading.push(walking);
    }
    await Promise.all(reading);
    await this.#judge(found);
    this.#stamps.current = stamp;
    if (isWhole) this.#stamps.all = stamp;
    if (tips.join() === this.#tips.join()) return;
    this.#tips = tips;
    const walked: Walked = { tips, secret: [...this.#secret], published: [...this.#published] };
    replaceFile(this.#file, JSON.stringify(walked), 0o600);
  }

  readonly #telling = new Map<string, boolean>();

  #isTelling(name: string): boolean {
    let isTelling = this.#telling.get(name);
    if (isTelling === undefined) {
      const last = basename(name);
      const mayBeSecret = secretKindOf(last) !== undefined && NAMES_KEY.test(last);
      isTelling =
        mayBeSecret || (name.split("/").some((each) => this.profile.isTelling(each)) && this.#isHidden(name, false));
      if (this.#telling.size > 100_000) this.#telling.clear();
      this.#telling.set(name, isTelling);
    }
    return isTelling;
  }

  #isHidden(name: string, isSecret: boolean): boolean {
    return this.profile.of(join(this.git.repository.top, name), { isSecret }).ceiling === "none";
  }

  /** Each version is judged as the file would be if it were checked out. */
  async #judge(found: Map<string, string>): Promise<void> {
    const all = [...found];
    for (let at = 0; at < all.length; at += READ_AT_ONCE) {
      const some = all
        .slice(at, at + READ_AT_ONCE)
        .map(([key, name]) => ({ key, name, object: key.split(" ")[0] ?? "" }));
      const texts = await this.#textsOf(some.map(({ object }) => object));
      for (const { key, name, object } of some) {
        if (!texts.has(object)) continue;
        const path = join(this.git.repository.top, name);
        const disk = {
          ...realDisk,
          kind: (each: string) => (each === path ? ("file" as const) : realDisk.kind(each)),
          text: (each: string, most?: number) => (each === path ? texts.get(object) : realDisk.text(each, most)),
        };
        if (this.#isHidden(name, isSecretFile(path, this.profile.places, disk))) this.#secret.add(object);
        else if (isTemplateName(basename(name))) this.#published.add(object);
        this.#seen.add(key);
      }
    }
  }

  /** For each object that is a file's. One that is too large to read, or has not been fetched, has no text. */
  async #textsOf(objects: string[]): Promise<Map<string, string | undefined>> {
    const ask = (option: string, some: string[]) =>
      this.git.output(["cat-file", option], { input: some.map((each) => `${each}\n`).join("") });
    const sizes = (await ask("--batch-check", objects))
      .toString()
      .split("\n")
      .map((line) => line.split(" "));
    const files = sizes.filter(([, type]) => type === "blob" || type === "missing");
    const texts = new Map<string, string | undefined>(files.map(([object = ""]) => [object, undefined]));
    const small = files.filter(([, , size]) => Number(size) <= MAX_TEXT_BYTES);
    const bytes = await ask(
      "--batch",
      small.map(([object = ""]) => object),
    );
    let end = 0;
    for (const [object = "", , size] of small) {
      const start = bytes.indexOf("\n", end) + 1;
      end = start + Number(size) + 1;
      texts.set(object, bytes.toString("utf8", start, end - 1));
    }
    return texts;
  }
}

function foldersUnder(folder: string): string[] {
  const folders = realDisk.list(folder).filter(({ kind }) => kind === "folder");
  return folders.flatMap(({ name }) => [join(folder, name), ...foldersUnder(join(folder, name))]);
}
