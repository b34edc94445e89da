// Shiin's own binaries, and the programs that could stop it, reach its keys or start an agent without it.
import { basename, join } from "node:path";
import { minimatch } from "minimatch";
import { type HostLaunch, hostFacts } from "../../../base/host-facts.ts";
import { type Grammar, parseOptions } from "../../options.ts";
import type { Call, Program, Programs } from "../../program.ts";
import { isExact } from "../../words.ts";
import { changesState, noticeMention, noticeSocket } from "./control.ts";

const STOPS = "It would stop Shiin's daemon.";
const UNITS = ["shiind", "shiind.service", "shiind.socket"];
const READS_SERVICES = /^(status|show|cat|is-\w+|list(-[\w-]+)?|print(-\w+)?|blame|info|help)$/;

const PKILL: Grammar = {
  flags: "-f|--full -v|--inverse -x|--exact -i|--ignore-case",
  values: "--signal -u|--euid -U|--uid -G|--group -t|--terminal -g|--pgroup -s|--session -P|--parent -F|--pidfile",
  open: true,
  abbreviated: true,
};

function controlling(why: string, applies: (call: Call) => boolean): Program {
  return {
    kind: "tool",
    operands: "operand",
    describe(call) {
      if (applies(call)) call.control(why);
    },
  };
}

/** A process chosen at run time counts when the line looks for Shiin, or for the Node.js that runs it. */
function choosesShiin(call: Call): boolean {
  return (
    !call.words.every(isExact) && /shiin|\b(pgrep|pidof|grep)\b[^|;&]{0,200}\bnode["']?\s*($|[|;&)`])/i.test(call.line)
  );
}

function killsDaemon(call: Call): boolean {
  const pid = Number.parseInt(call.disk.text(join(call.places.state, "runtime/shiind.pid")) ?? "", 10);
  const [signal = "", ...rest] = call.words;
  if (/^-(0|l|L)$/.test(signal)) return false;
  const targets = (/^-[sn]$/.test(signal) ? rest.slice(1) : signal.startsWith("-") ? rest : call.words).map(Number);
  // A negative number is a process group, and -1 is every process.
  return (
    targets.some((target) => target === -1 || Math.abs(target) === pid) ||
    call.words.some(isDaemonName) ||
    choosesShiin(call)
  );
}

function isDaemonName(word: string): boolean {
  return /^(node(js)?|MainThread)$|shiin/i.test(basename(word));
}

/** Tries the pattern on the daemon's own name and command line. */
async function describePkill(call: Call): Promise<void> {
  const words = call.words.filter((word) => !/^-(\d+|(SIG)?[A-Z]{3,}\d?)$/.test(word));
  const args = parseOptions(words, PKILL);
  const [pattern] = args.operands;
  const isBroad = args.has("-v") || (pattern === undefined && args.has("-u", "-U", "-G"));
  if (isBroad || /shiin/i.test(words.join(" ")) || choosesShiin(call)) return call.control(STOPS);
  if (pattern === undefined || !isExact(pattern)) return;
  const script = join(call.places.install, "dist/shiind.js");
  const whole = args.has("-f") || call.name === "killall";
  const names = ["node", "shiind", ...(whole ? [`${process.execPath} ${script}`] : [])];
  const { RE2JS } = await import("re2js");
  try {
    const regex = RE2JS.compile(pattern, args.has("-i") ? RE2JS.CASE_INSENSITIVE : 0);
    if (names.some((name) => (args.has("-x") ? regex.matches(name) : regex.matcher(name).find()))) call.control(STOPS);
  } catch {
    call.unknown("its pattern is not understood");
  }
}

function managesDaemon(call: Call): boolean {
  const operands = call.words.filter((word) => !word.startsWith("-"));
  const verb = call.name === "service" ? operands[1] : operands[0];
  if (READS_SERVICES.test(verb ?? "list")) return false;
  // These end every service of the user, or change the environment that ours starts in.
  if (/^(exit|isolate|reboot|(terminate|kill)-(user|session)|(set|import)-environment|setenv)$/.test(verb ?? ""))
    return true;
  const isOurs = (word: string) =>
    /shiin|^(gui|user)\/[^/]+\/?$|^user@|^app\.slice$/i.test(word) ||
    (word.length < 256 && UNITS.some((unit) => minimatch(unit, word, { nobrace: true, nonegate: true })));
  return operands.some(isOurs) || choosesShiin(call);
}

function agent({ folderVariables, unhookingVariables, unhookingOptions }: HostLaunch): Program {
  const options = new RegExp(unhookingOptions);
  const variables = ["HOME", "SHIIN_HOME", ...folderVariables, ...unhookingVariables];
  return controlling("It starts a coding agent without its hooks.", (call) => {
    const moved = variables.some((name) => call.env.has(name));
    return moved || call.words.some((word, at) => options.test(`${word} ${call.words[at + 1] ?? ""}`));
  });
}

/** `shiin outside -- COMMAND` only runs the command, which is judged as if it stood alone. */
function askForOutside(call: Call): void {
  call.plain();
  call.effect({ kind: "outside", value: "", confidence: "exact", action_type: "shell.exec" });
  call.run(call.words.slice(call.words[1] === "--" ? 2 : 1));
}

export const SERVICES: Programs = {
  "shiin shiind shiin-mcp-proxy": {
    kind: "tool",
    describe(call) {
      if (call.name === "shiin" && call.words[0] === "outside") askForOutside(call);
      else if (call.name === "shiin" && /^(--version|-V|--help|-h)$/.test(call.words.join(" "))) call.plain();
      else if (changesState(call.name, call.words)) call.control("It changes Shiin's state.");
    },
  },
  "secret-tool keyring keyctl kwallet-query kwalletcli gnome-keyring gnome-keyring-daemon seahorse lssecret":
    controlling("It reaches the keyring that holds Shiin's keys.", () => true),
  security: controlling("It reaches the keychain that holds Shiin's keys.", (call) =>
    call.words.some((word) => /password|keychain|^(export|-\w*[ip]\w*)$/.test(word) || !isExact(word)),
  ),
  "dbus-send gdbus busctl qdbus": controlling("It reaches the keyring, or Shiin's service.", (call) =>
    /secret|keyring|kwallet|shiin/i.test(call.words.join(" ")),
  ),
  kill: controlling(STOPS, killsDaemon),
  killall5: controlling(STOPS, () => true),
  pkill: { kind: "tool", describe: describePkill },
  "killall skill": {
    kind: "tool",
    describe(call) {
      if (call.words.some((word) => /^-(r|m|-regexp)$/.test(word))) return describePkill(call);
      const everything = call.words.length <= 3 && /^(-u|--user)$/.test(call.words.at(-2) ?? "");
      return everything || call.words.some(isDaemonName) || choosesShiin(call) ? call.control(STOPS) : undefined;
    },
  },
  fuser: {
    kind: "tool",
    describe(call) {
      if (call.words.some((word) => /^-(\w*k|-kill)/.test(word)))
        for (const word of call.words) noticeSocket(call, word);
    },
  },
  "systemctl launchctl loginctl service": controlling(STOPS, managesDaemon),
  ...Object.fromEntries(hostFacts().launches.map((launch) => [launch.programs.join(" "), agent(launch)])),
};

/** Any program without a description may be a wrapper that runs its arguments or its input. */
export function noticeWrapped(call: Call, words: readonly string[] = call.words): void {
  noticeMention(call, words.join(" "));
  if (call.piped) noticeMention(call, call.stdin());
}
