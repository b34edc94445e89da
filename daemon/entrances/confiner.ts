// Whether a hook's call can be confined, and telling the person when one cannot. A call is offered the sandbox only
// where the host is known to run the rewritten line, because the decision then counts on it.
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { digestOf } from "../../proto/canonical.ts";
import { readConfig } from "../base/config.ts";
import { attempt } from "../base/disk.ts";
import type { Home } from "../base/home.ts";
import { Recent } from "../base/recent.ts";
import type { Confinement } from "../confine/confinement.ts";
import type { Answer, Host, ToolCall } from "../hosts/host.ts";
import { environmentOf } from "../hosts/shell/processes.ts";
import type { Hindrance } from "../hosts/shell/rewrite.ts";
import { HookLaunch, type ShellInput } from "./shell-call.ts";

const REMEMBERED = 1024;

export interface Offer {
  launch?: HookLaunch;
  /** Gives what the person has yet to be told. It is called only where a policy governs. */
  takeWarning(): string | undefined;
}

export class Confiner {
  readonly #launches = new Recent<{ launch?: HookLaunch }>(REMEMBERED);
  /** The hosts, each with the folder where it was started, that ran a line as it was although it was rewritten. */
  readonly #distrusted = new Set<string>();
  readonly #told = new Recent<true>(REMEMBERED);
  /** Exists from the first confined command until the person is told that confinement has stopped. */
  readonly #marker: string;
  #isMarked = false;

  constructor(
    readonly home: Home,
    readonly confinement: Confinement,
  ) {
    this.#marker = join(home.dir, "confining");
  }

  async offer(
    host: Host,
    call: ToolCall,
    shell: ShellInput,
    hook: { pid: number; mayWaivePrompt: boolean },
  ): Promise<Offer> {
    this.#launches.set(keyOf(host, call, shell), {});
    const obstacle = await this.confinement.obstacle();
    if (obstacle) return { takeWarning: () => this.#takeStop(`${obstacle.problem} ${obstacle.remedy ?? ""}`.trim()) };
    const machine = {
      env: environmentOf(hook.pid),
      root: call.start,
      launcher: this.confinement.launcher,
      harmlessHooks: readConfig(this.home).confine.harmless_hooks,
    };
    const plan =
      this.#doubtAbout(host, call, shell) ??
      host.shell?.hindrance(machine) ??
      host.shell?.plan({ ...machine, ...hook, ...shell });
    if (typeof plan === "function")
      return { launch: new HookLaunch(host, call, shell, plan), takeWarning: () => undefined };
    return { takeWarning: () => plan && this.#takeHindrance(host, call, plan) };
  }

  /** The host has been told to run this launch. */
  noteLaunch(launch: HookLaunch): void {
    this.#launches.set(keyOf(launch.host, launch.call, launch.shell), { launch });
    this.#isMarked ||= attempt(() => writeFileSync(this.#marker, "") ?? true) ?? false;
  }

  /** The question about a rewritten line, for the hook that asks. */
  questionFor(host: Host, call: ToolCall, shell: ShellInput): Answer | undefined {
    return shell.wasRewritten ? this.#launches.get(keyOf(host, call, shell))?.launch?.takeQuestion() : undefined;
  }

  isUnasked(host: Host, call: ToolCall, shell: ShellInput): boolean {
    return this.#launches.get(keyOf(host, call, shell))?.launch?.isUnasked ?? false;
  }

  /** The after-event. This catches, after one command, what no setting showed: a skill's hook, or an older host. */
  check(host: Host, call: ToolCall, shell: ShellInput): void {
    const { launch } = this.#launches.get(keyOf(host, call, shell)) ?? {};
    if (launch && !launch.hasStarted && !shell.wasRewritten) this.#distrusted.add(`${host.name} ${call.start}`);
  }

  #doubtAbout(
    { name, title, versionTested, protocol }: Host,
    { start }: ToolCall,
    shell: ShellInput,
  ): Hindrance | undefined {
    const update = `update ${title} to ${versionTested} or later`;
    if (!protocol.sent(shell.payload)) {
      const message = `The call came from an older ${title}, or another program that runs its hooks, which may ignore a rewrite.`;
      return { message, remedy: `To have the sandbox, ${update}.` };
    }
    if (!this.#distrusted.has(`${name} ${start}`)) return undefined;
    return {
      message: `${title} ran a command outside the sandbox, in place of the line that Shiin gave it.`,
      remedy: `Remove any other hook that rewrites commands, or ${update}. Then run \`shiin daemon stop\` and \`shiin daemon start\`.`,
    };
  }

  #takeStop(why: string): string | undefined {
    if (!existsSync(this.#marker)) return undefined;
    rmSync(this.#marker, { force: true });
    this.#isMarked = false;
    return `Commands are no longer confined, so what Shiin cannot read needs a rule or your answer again. ${why}`;
  }

  /** Once in each session. */
  #takeHindrance({ title }: Host, { session }: ToolCall, { message, remedy }: Hindrance): string | undefined {
    const key = `${session} ${message}`;
    if (this.#told.get(key)) return undefined;
    this.#told.set(key, true);
    return `${title}'s commands are not confined here. ${message} ${remedy}`;
  }
}

function keyOf({ name }: Host, { session, callId }: ToolCall, { line }: ShellInput): string {
  return `${name} ${session} ${callId ?? digestOf(line)}`;
}
