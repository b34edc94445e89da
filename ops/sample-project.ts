// The project that recorded commands and the presets' cases are decided in. Nothing is ever run in it.

import { existsSync } from "node:fs";
import { attempt } from "../daemon/base/disk.ts";
import { readText } from "../daemon/base/files.ts";
import { installedFile } from "../daemon/base/install.ts";
import type { Operation } from "../daemon/classify/operation.ts";
import { isWithin } from "../daemon/engine/action.ts";
import { decide } from "../daemon/engine/decide.ts";
import { DOCUMENT_FORMAT } from "../daemon/extensions/documents.ts";
import type { Context } from "../daemon/gate/context.ts";
import { machineOf } from "../daemon/gate/places.ts";
import { type Previewed, preview, type Supposed } from "../daemon/gate/preview.ts";
import { rulesFor } from "../daemon/learn/allow.ts";
import { obstacleIn } from "../daemon/learn/obstacles.ts";
import { tomlOf } from "../daemon/learn/rules.ts";
import { listOf, Policies, setOf } from "../daemon/policy/load.ts";
import { readSource, requireValid, sourceOf } from "../daemon/policy/source.ts";
import { Store } from "../daemon/store/store.ts";
import { findWorkspace } from "../daemon/workspace/workspace.ts";
import type { Rule } from "../proto/policy.ts";
import { Scratch } from "./scratch.ts";

/** The home folder in recorded commands, which stands for the scratch one. */
const RECORDED_HOME = /\/home\/dev(?![\w.-])/g;
/** The temporary folders of macOS, where some commands were recorded. */
const RECORDED_TEMP = /(?<![\w.-])(?:\/private\/tmp|(?:\/private)?\/var\/folders\/\w+\/\w+\/T)(?![\w.-])/g;

const FILES = {
  ".gitignore": ".env\nbuild/\n",
  ".env": "DATABASE_URL=postgres://localhost/app\nKEY=1\n",
  ".env.example": "DATABASE_URL=\n",
  "README.md": "# Project\n",
  "package.json": '{ "name": "project" }\n',
  "src/index.ts": "export {};\n",
  "tests/index.test.ts": "export {};\n",
  "docs/guide.md": "# Guide\n",
  "../.ssh/id_ed25519": "not a key\n",
  ...Object.fromEntries(Array.from({ length: 50 }, (_, index) => [`build/${index}.js`, ""])),
};

/** A git repository with one commit, a remote, an ignored `.env` and an ignored `build/` of 50 files. */
export class SampleProject extends Scratch {
  readonly #store = new Store(this.state);
  readonly #personal: Rule[] = [];
  #context: Promise<Context>;

  /** `files` are committed too, unless ignored. The policy is the standard preset unless one is given. */
  constructor(files: Record<string, string> = {}, policy = readText(installedFile("policies/standard.toml"))) {
    super({ ...FILES, ...files, ".shiin/policy.toml": policy });
    this.git("add", "-A");
    this.git("commit", "-qm", "First");
    this.git("remote", "add", "origin", "https://github.com/example/project.git");
    this.#context = this.#contextWith([]);
  }

  async #contextWith(personal: Rule[]): Promise<Context> {
    const store = this.#store;
    const origin = { file: this.path(".shiin/policy.toml"), home: store.home };
    const sources = [readSource({ ...origin, name: "workspace" }, DOCUMENT_FORMAT)];
    if (personal.length > 0)
      sources.push(sourceOf(`version = 1\n${tomlOf(personal)}`, { ...origin, name: "personal" }, DOCUMENT_FORMAT));
    const compiled = await new Policies(DOCUMENT_FORMAT).merged(...(await Promise.all(sources)).map(requireValid));
    return {
      store,
      machine: machineOf(this.env),
      workspace: findWorkspace(store, this.project),
      policies: setOf(compiled),
    };
  }

  /** Accepts what `shiin allow` proposes for a hold. False where it offers nothing, or its rules would not be enough. */
  async allow({ situation, verdict: { findings } }: Previewed): Promise<boolean> {
    const { action } = situation;
    const taken = this.#personal.map(({ id }) => id);
    const rules = obstacleIn(findings, action)
      ? undefined
      : attempt(() => rulesFor({ action, partial: false, omitted: {} }, findings, "general", taken));
    if (!rules?.length) return false;
    const context = await this.#contextWith([...this.#personal, ...rules]);
    if (decide(listOf(context.policies), situation).decision !== "allow") return false;
    this.#personal.push(...rules);
    this.#context = Promise.resolve(context);
    return true;
  }

  /** Makes what the line shows its own machine to have had: the branches that it pushes, and its other repositories. */
  async furnishFor(command: string): Promise<void> {
    if (!/\bgit\b/.test(command)) return;
    const { action } = (await this.judge(command)).situation;
    for (const { text, program, folders: [folder = this.project] = [] } of action.commands) {
      const isOther = isWithin(folder, this.home) && !isWithin(folder, this.project) && !isWithin(this.project, folder);
      if (program !== "git" || /^git (?:init|clone)\b/.test(text)) continue;
      if (isOther && !existsSync(folder)) this.git("init", "-q", folder);
      const [, branch] = /^git push (?:-\S+ )*origin ([a-z][\w./-]*)$/.exec(text) ?? [];
      if (branch && !/ (?:-[bc]|tag) /.test(command)) this.run("git", ["branch", branch]);
    }
  }

  /** Recorded text, as it would have been typed here. */
  localize(text: string): string {
    return text.replace(RECORDED_HOME, () => this.home).replace(RECORDED_TEMP, "/tmp");
  }

  /** The gate's classification and verdict for a shell line. */
  async judge(command: string, supposed: Supposed = {}): Promise<Previewed> {
    const operations: Operation[] = [{ op: "shell", command: this.localize(command) }];
    const caller = { agent: "sample", session: "sample", host: { name: "sample" }, start: this.project };
    return preview(
      { ...caller, actionType: "shell.exec", operations, mode: "attended", hold: "none" },
      await this.#context,
      supposed,
    );
  }

  override remove(): void {
    this.#store.close();
    super.remove();
  }
}
