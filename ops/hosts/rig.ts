// A real coding agent on a scratch machine, whose only model is a script.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { shellQuote } from "../../daemon/base/text.ts";
import { Scratch } from "../scratch.ts";
import { type Agent, HOSTS_DIR, NEWER_NODE } from "./agents.ts";
import { type Script, ScriptedModel } from "./model.ts";
import { Tmux } from "./tmux.ts";

export class Rig extends Scratch {
  readonly model = new ScriptedModel();
  readonly tmux = new Tmux(this);
  /** Who runs the agent, if not this process's own user. */
  declare user?: { uid: number; gid: number };
  readonly #agent: Agent;
  #running: ChildProcess | undefined;

  /** The project's name has a space and a quote in it, as a person's may. */
  constructor(agent: Agent, files: Record<string, string>) {
    super(files, "dev's project");
    this.#agent = agent;
  }

  /** Puts the agent on PATH and points it at the model. It knows nothing of Shiin yet. */
  async install(packages = join(HOSTS_DIR, "node_modules"), node = process.execPath): Promise<void> {
    const [name, file] = this.#agent.program;
    const program = join(packages, file);
    if (!existsSync(program)) throw new Error(`Run \`npx tsx ops/install-hosts.ts ${this.#agent.host}\` first.`);
    const bin = join(this.dir, "bin");
    mkdirSync(bin);
    if (this.#agent.needsNewerNode) {
      const words = [join(packages, NEWER_NODE.package, "bin/node"), program].map(shellQuote);
      writeFileSync(join(bin, name), `#!/bin/sh\nexec ${words.join(" ")} "$@"\n`, { mode: 0o755 });
    } else symlinkSync(program, join(bin, name));
    const url = await this.model.listen();
    const PATH = [bin, dirname(node), "/usr/bin", "/bin"].join(delimiter);
    // Whatever else it asks for goes to the model's server, which is no proxy, and so fails.
    const offline = { HTTP_PROXY: url, HTTPS_PROXY: url, NO_PROXY: "127.0.0.1", METADATA_SERVER_DETECTION: "none" };
    Object.assign(this.env, this.#agent.env(url), offline, { PATH, SHELL: "/bin/bash", TERM: "xterm-256color" });
    for (const [path, content] of Object.entries(this.#agent.homeFiles(this.project, url))) {
      this.write({ [join(this.home, path)]: content });
    }
  }

  /** One headless session, from the script's start to its end. */
  async session(script: () => Script, { cwd = this.project, args = this.#agent.args } = {}): Promise<void> {
    this.model.follow(script);
    const host = spawn(this.#agent.program[0], args, {
      ...this.user,
      cwd,
      env: { ...this.env, PWD: cwd },
      stdio: ["ignore", "pipe", "pipe"],
    });
    this.#running = host;
    const [stdout, stderr] = await Promise.all([text(host.stdout), text(host.stderr), once(host, "exit")]);
    this.model.assertEnded(stdout + stderr);
  }

  override remove(): void {
    this.#running?.kill();
    this.tmux.close();
    this.model.close();
    super.remove();
  }
}
