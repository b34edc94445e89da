// What git does with the person's keys: ssh, signing and credentials. git's door holds no key. It is told to use stubs
// for these, and when it starts one with the arguments that git gives it, the person's own program runs outside.
import { writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { expandHome } from "../../../base/git-config.ts";
import { printable } from "../../../base/text.ts";
import { isWithin } from "../../../engine/action.ts";
import { INSIDE, type Mount } from "../../mounts.ts";
import type { Address } from "../../network/gatekeeper.ts";
import { DoorRefusal, type KeeperAnswer, runOutside } from "../answers.ts";
import type { StartedProgram, Visit } from "../visit.ts";
import { configTextOf, type GitSettings } from "./settings.ts";

const STUBS = `${INSIDE}/keys`;
/** By stub: the settings that may name the person's own program for it, of which the first is overridden. */
const SIGNERS: Record<string, string[]> = {
  gpg: ["gpg.openpgp.program", "gpg.program"],
  gpgsm: ["gpg.x509.program"],
  "ssh-keygen": ["gpg.ssh.program"],
};
const SIGNING_FILES = ["user.signingkey", "gpg.ssh.allowedsignersfile", "gpg.ssh.revocationfile"];
const SSH_CALL =
  /^(?:-oSendEnv=GIT_PROTOCOL\0|-o\0SendEnv=GIT_PROTOCOL\0|-[46]\0|-p\0(?<port>\d+)\0|--\0)*(?:[\w.-]+@)?(?!-)(?<host>[\w.:-]+)\0(?<command>git-(?:upload|receive)-pack '[^'\0]*'|git-lfs-authenticate [\w@~./+-]+ (?:down|up)load)$/;
const CREDENTIAL_ACTIONS: Record<string, string> = { get: "fill", store: "approve", erase: "reject" };

export interface KeyTerms {
  reaches(address: Address): Promise<boolean>;
  /** The call was decided as one that changes a remote. */
  sends: boolean;
  /** The origins, such as `https://example.com`, for which git may ask for a login. */
  origins: string[];
}

export class GitKeys {
  constructor(
    readonly visit: Visit,
    readonly settings: GitSettings,
    readonly terms: KeyTerms,
  ) {}

  /** A stub is never run, so any program does for one. */
  get mounts(): Mount[] {
    const names = [...Object.keys(SIGNERS), "ssh", "credential"];
    return names.map((name) => ({ kind: "link", path: join(STUBS, name), value: "/bin/sh" }));
  }

  get variables(): Record<string, string> {
    return { GIT_SSH_COMMAND: `${STUBS}/ssh`, GIT_SSH_VARIANT: "ssh" };
  }

  get overrides(): string[] {
    return [
      ...Object.entries(SIGNERS).map(([name, [key]]) => `${key}=${STUBS}/${name}`),
      "credential.helper=",
      ...this.terms.origins.map((origin) => `credential.${origin}.helper=${STUBS}/credential`),
      "lfs.ssh.automultiplex=false",
    ];
  }

  /** Undefined if no stub was started. */
  async route({ argv, parentArgv, changed }: StartedProgram): Promise<KeeperAnswer | undefined> {
    const words = basename(argv[0] ?? "") === "sh" && argv[1] === "-c" ? wordsOfShell(argv) : argv;
    const [first = "", ...args] = words;
    if (!first.startsWith(`${STUBS}/`)) return undefined;
    const name = basename(first);
    const answer =
      name === "ssh"
        ? await this.#ssh(args, changed.GIT_PROTOCOL, parentArgv)
        : name === "credential"
          ? this.#credential(args, parentArgv)
          : this.#signer(name, args);
    if (answer) return answer;
    throw new DoorRefusal(
      `git's door does not run \`${printable([name, ...args].join(" "), 200)}\` with the person's keys.`,
    );
  }

  async #ssh(args: string[], protocol: string | undefined, parent: string[]): Promise<KeeperAnswer | undefined> {
    const { host = "", port = "22", command = "" } = SSH_CALL.exec(args.join("\0"))?.groups ?? {};
    // Each of these answers with a login, which only git-lfs may see.
    if (command === "" || (command.startsWith("git-lfs") && basename(parent[0] ?? "") !== "git-lfs")) return undefined;
    if (
      !/^(?:git-lfs|(?:git[- ])?(?:fetch|push|ls-remote|clone|remote|fetch-pack|send-pack))$/.test(subcommandOf(parent))
    )
      return undefined;
    if (/receive-pack|upload$/.test(command) && !this.terms.sends) return undefined;
    if (!(await this.terms.reaches({ host: host.toLowerCase(), port: Number(port) }))) return undefined;
    const { hostEnv } = this.visit;
    const own =
      hostEnv.GIT_SSH_COMMAND ?? this.settings.value("core.sshcommand", this.settings.trusted) ?? hostEnv.GIT_SSH;
    return this.#outside(["/bin/sh", "-c", `${this.#checked(own) ?? "ssh"} "$@"`, "ssh", ...args], {
      GIT_PROTOCOL: protocol,
    });
  }

  /** git asks only for the origins that the stub was set for. A `rebase --exec` could spell the same command. */
  #credential([action = "", ...rest]: string[], parent: string[]): KeeperAnswer | undefined {
    const isAsker = /^(?:git-remote-https?|credential)$/.test(subcommandOf(parent));
    if (!isAsker || rest.length > 0 || !Object.hasOwn(CREDENTIAL_ACTIONS, action)) return undefined;
    const file = join(this.visit.folder, "credential-settings");
    const own = this.settings.trusted.filter(({ key }) => /^credential\.|^core\.askpass$/.test(key));
    for (const { value } of own) this.#checked(value);
    writeFileSync(file, configTextOf(own));
    const variables = {
      GIT_CONFIG_GLOBAL: file,
      GIT_CONFIG_NOSYSTEM: "1",
      GIT_CONFIG_COUNT: "0",
      GIT_TERMINAL_PROMPT: "0",
    };
    return this.#outside([this.visit.program.file, "credential", CREDENTIAL_ACTIONS[action] ?? ""], {
      ...variables,
      GIT_DIR: "/dev/null",
    });
  }

  #signer(name: string, args: string[]): KeeperAnswer | undefined {
    const { settings, visit } = this;
    const own = SIGNING_FILES.flatMap((key) => settings.path(key) ?? []);
    const isAllowed = (word: string) =>
      !word.includes("/") || own.includes(word) || (isWithin(word, visit.temp) && !word.includes("/../"));
    if (!/^(?:-Y|--status-fd=[12]|--keyid-format=long)$/.test(args[0] ?? "")) return undefined;
    const top = settings.repository?.top ?? "/";
    if (!args.every(isAllowed)) return undefined;
    const program = (SIGNERS[name] ?? []).map((key) => settings.value(key, settings.trusted)).find(Boolean);
    const located = args.map((word) => (own.includes(word) && /^[\w.][^\s]*\//.test(word) ? join(top, word) : word));
    return this.#outside(
      ["/usr/bin/env", expandHome(this.#checked(program) ?? name, visit.places.home), ...located],
      {},
    );
  }

  /** Refuses a command of the person's that runs something of the project's. */
  #checked(command: string | undefined): string | undefined {
    const paths = (command ?? "")
      .split(/[\s'"=!;]+/)
      .map((word) => expandHome(word.replace(/^\$\{?HOME\}?/, "~"), this.visit.places.home));
    if (!paths.some((path) => path.startsWith("/") && this.visit.isProjects(path))) return command;
    throw new DoorRefusal(
      "git is set to use a file that confined commands can write for ssh, signing or credentials, so that did not run. `shiin outside -- COMMAND` asks to run the command unconfined.",
    );
  }

  #outside([file = "", ...args]: string[], variables: Record<string, string | undefined>): KeeperAnswer {
    return runOutside([file, file, ...args], this.visit.temp, { ...this.visit.hostEnv, ...variables });
  }
}

/** git runs a helper as `sh -c 'STUB get' 'STUB get'`, and git-lfs runs ssh as `sh -c 'STUB WORDS'`. */
function wordsOfShell([, , script = "", , ...args]: string[]): string[] {
  const words = script.match(/'[^']*'|"[^"]*"|\S+/g) ?? [];
  return words.flatMap((word) => (word === '"$@"' ? args : word.replace(/^(['"])(.*)\1$/s, "$2")));
}

/** For a process of the door: git's subcommand, or else the program's name. */
function subcommandOf([program = "", ...args]: string[]): string {
  if (basename(program) !== "git") return basename(program);
  return args.find((word, at) => !word.startsWith("-") && !/^-[cC]$/.test(args[at - 1] ?? "")) ?? "";
}
