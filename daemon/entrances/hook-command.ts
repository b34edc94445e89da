// `shiin hook`: the shim's twin when the daemon is required, and otherwise the same gate in this process.
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { setFlagsFromString } from "node:v8";
import { Code, messageOf, ShiinError } from "../../proto/codes.ts";
import { forward, HookProcess } from "../../shims/forward.ts";
import { locateHome, requiresDaemon } from "../base/home.ts";
import { denialFlag } from "../hosts/command.ts";
import { hostNamed } from "../hosts/registry.ts";
import { refusal, serveHook } from "./hook.ts";

const SWITCH = { type: "boolean" } as const;

/** cli/commands/hook.ts describes these for --help. */
const OPTIONS = {
  policy: { type: "string" },
  timeout: { type: "string", default: "10" },
  ambient: SWITCH,
  allow: SWITCH,
  paired: SWITCH,
  after: SWITCH,
} as const;

/** Loading, the classifier's budget and a wait for the database fit well inside this. */
const PATIENCE_MS = 20_000;

/** `args` follow `shiin hook`. A mistake in them exits 2, because most hosts run the tool when a hook exits 1. */
export async function runHook(args: string[]): Promise<void> {
  try {
    await answerCall(args);
  } catch (thrown) {
    const problem =
      thrown instanceof ShiinError ? thrown.describe() : `${messageOf(thrown)}\nSee \`shiin hook --help\`.`;
    process.stderr.write(`shiin: ${problem}\n`);
    process.exitCode = 2;
  }
}

async function answerCall(args: string[]): Promise<void> {
  const { values, positionals } = parseArgs({ args, options: OPTIONS, allowPositionals: true });
  const { policy, timeout, ...switches } = values;
  const [name] = positionals;
  if (name === undefined || positionals.length > 1) throw new Error("Name one host.");
  const host = hostNamed(name);
  if (!/^\d+$/.test(timeout)) throw new ShiinError(Code.invalidInput, "--timeout takes a whole number of seconds.");
  const flags = [`--timeout=${timeout}`, denialFlag(host), ...Object.keys(switches).map((flag) => `--${flag}`)];
  const start = process.env.SHIIN_WORKSPACE ? resolve(process.env.SHIIN_WORKSPACE) : undefined;
  if (policy === undefined && requiresDaemon())
    return forward({ host: name, socket: locateHome().socket, flags, start });

  const hook = new HookProcess(flags);
  const payload = await hook.readPayload();
  if (payload === undefined) return;
  try {
    // The heap starts too small for loading, and would be collected at each doubling.
    setFlagsFromString("--semi-space-growth-factor=16");
    setDeadline(hook, Math.min(hook.millisecondsLeft, PATIENCE_MS));
    const { openLocalGate } = await import("./local.ts");
    const gate = openLocalGate(process.env, { policyFile: policy === undefined ? undefined : resolve(policy) });
    const call = {
      host,
      payload,
      start,
      pid: process.pid,
      dir: process.cwd(),
      env: process.env,
      timeoutSeconds: Math.min(hook.timeoutSeconds, PATIENCE_MS / 1000),
      ambient: Boolean(switches.ambient),
      explicitAllow: Boolean(switches.allow),
      paired: Boolean(switches.paired),
      tickets: false,
    };
    const reply = await serveHook(call, gate);
    await gate.close();
    hook.answer(reply);
  } catch (thrown) {
    hook.answer(refusal(host, thrown));
  }
}

/**
 * Denies after `patienceMs`, and until then keeps the process from ending in silence. No timer fires while the thread
 * is blocked, so within a second the kernel ends the process, which the installed command line turns into a denial.
 */
function setDeadline(hook: HookProcess, patienceMs: number): void {
  setTimeout(() => hook.deny("The decision took too long."), patienceMs);
  const koffi = createRequire(import.meta.url)("koffi") as typeof import("koffi");
  koffi.load(null).func("int alarm(int)")(Math.floor(patienceMs / 1000) + 1);
}
