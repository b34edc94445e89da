// The launcher as it is installed, and the plan that the daemon sends it. shims/launch.pl is the other half.
import { join } from "node:path";
import { bytesOf } from "../base/bytes.ts";
import { readText, replaceFile } from "../base/files.ts";
import type { Home } from "../base/home.ts";
import { installedFile } from "../base/install.ts";
import type { Mount } from "./mounts.ts";
import { type Architecture, systemCallFilter } from "./system-calls.ts";

/** The programs that confinement needs, by their absolute paths. */
export interface Backend {
  perl: string;
  bubblewrap: string;
  architecture: Architecture;
}

export interface Plan {
  /** The first process of the workspace's space, and what its network namespace is called. */
  init: number;
  network: string;
  cwd: string;
  variables: Record<string, string>;
  dropped: string[];
  argv: string[];
  mounts: Mount[];
}

const ISOLATION = "--unshare-user --disable-userns --cap-drop ALL --new-session --dev /dev --proc /proc".split(" ");
const SEARCHES_PROCESSES = /\b(?:pgrep|pkill|ps)\s/;
/** The kernel takes no variable of more than 128 KiB. */
const MAX_VARIABLE_BYTES = 120 << 10;

/** `confine TOKEN [WORD...]` runs the command that the token stands for. */
export function launcherPath({ runtime }: Home): string {
  return join(runtime, "confine");
}

/** The text of one of the Perl programs in shims/, with what it shares with the others in front. */
export function perlProgram(name: string, home: Home, { launcher }: Architecture): string {
  return [
    `my $SOCKET = pack 'H*', '${Buffer.from(home.socket).toString("hex")}';`,
    `my %SYSCALL = qw(${Object.entries(launcher).flat().join(" ")});`,
    ...["sandbox.pl", name].map((file) => readText(installedFile(`shims/${file}`))),
  ].join("\n");
}

export function installLauncher(home: Home, { perl, architecture }: Backend): void {
  // Perl warns of a locale that is not installed. The command must still get the locale, so only the warning goes.
  const interpreter = `#!/usr/bin/env -S PERL_BADLANG=0 ${perl} -T`;
  replaceFile(launcherPath(home), `${interpreter}\n${perlProgram("launch.pl", home, architecture)}`, 0o700);
}

/**
 * Bubblewrap stays in the process list with the command among its arguments, where `pgrep -f vite` would find itself.
 * So a command that searches that list travels in a variable. That costs a start of Perl, which others are spared.
 */
function unlisted(plan: Plan, perl: string): Plan {
  const words = plan.argv.some((word) => SEARCHES_PROCESSES.test(word)) ? encodeWords(plan.argv) : undefined;
  if (words === undefined || words.length > MAX_VARIABLE_BYTES) return plan;
  const variables = { ...plan.variables, SHIIN_ARGV: words, PERL_BADLANG: "0" };
  const start = `delete $ENV{PERL_BADLANG}; @_ = unpack '(Z*)*', pack 'H*', delete $ENV{SHIIN_ARGV}; exec { $_[0] } @_; exit 127`;
  return { ...plan, variables, argv: [perl, "-e", start] };
}

export function planWords(given: Plan, { perl, bubblewrap, architecture }: Backend): string[] {
  const plan = unlisted(given, perl);
  const variables = Object.entries(plan.variables).flatMap((entry) => ["--setenv", ...entry]);
  const lists = [
    [...ISOLATION, "--chdir", plan.cwd, ...variables],
    plan.dropped,
    plan.argv,
    plan.mounts.flatMap(stepOf),
  ];
  const filter = systemCallFilter(architecture).toString("hex");
  return [String(plan.init), plan.network, bubblewrap, filter, ...lists.flatMap((list) => [`${list.length}`, ...list])];
}

export function stepOf({ kind, path, value = "", access, creates, isProgram }: Mount): string[] {
  return [kind, path, value, `${creates ? "c" : ""}${access === "write" ? "w" : ""}${isProgram ? "x" : ""}`];
}

export function encodeWords(words: string[]): string {
  return bytesOf(words.map((word) => `${word.replaceAll("\0", "")}\0`).join("")).toString("hex");
}
