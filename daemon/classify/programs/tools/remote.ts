// Programs that reach another machine: shells, copies and raw connections.

import { basename, join } from "node:path";
import { atPort, SSH_PORT, withoutRemotePath } from "../../network.ts";
import type { Args, Grammar } from "../../options.ts";
import type { Call, Extra, Program, Programs } from "../../program.ts";
import { noticeMention, noticeSocket } from "./control.ts";
import { noticeWrapped } from "./services.ts";

const SENDS: Extra = { signals: ["remote_write"] };

const TELNET_PORT = 23;
const RSYNC_PORT = 873;

/** Settings of ssh that neither run a local command nor lead to another host. */
const INERT_SETTING =
  /^(BatchMode|Connect(Timeout|ionAttempts)|StrictHostKeyChecking|UserKnownHostsFile[= ]\/dev\/null$|ServerAlive\w+|LogLevel|Identit\w+|User\b|Port\b|\w+Authentications?|Compression|RequestTTY)/i;

const SSH: Grammar = {
  open: true,
  stop: true,
  values: "-bBceilmpQwO",
  settings: "-oJLRDWS",
  writes: "-E",
  refused: "-F -I",
};

function checkSettings(call: Call, args: Args): void {
  for (const host of args.values("-J").flatMap((list) => list.split(","))) call.connect(atPort(host, [], SSH_PORT));
  if (args.values("-o").every((setting) => INERT_SETTING.test(setting))) return;
  call.unknown("a setting may change what runs, or where it connects");
  noticeMention(call, call.words.join(" "));
}

/** The ports that an option of this name and `-o Port` give. */
function sshPorts(args: Args, option: string): string[] {
  const settings = args.values("-o").flatMap((setting) => /^Port\b[= ]*(.*)/is.exec(setting)?.[1] ?? []);
  return [...args.values(option), ...settings];
}

const isRemote = (word: string) => /^[^/]+:/.test(word);

/** The last operand receives the others. Folders go whole. */
function describeCopy(
  call: Call,
  { operands }: Args,
  addressOf: (remote: string) => string,
  contentsOnly: (source: string) => boolean,
): void {
  const target = operands.length > 1 ? operands.at(-1) : undefined;
  const sources = target === undefined ? operands : operands.slice(0, -1);
  if (target !== undefined && isRemote(target)) call.connect(addressOf(target), SENDS);
  for (const source of sources) {
    if (isRemote(source)) call.connect(addressOf(source));
    if (target === undefined || isRemote(target)) {
      if (!isRemote(source)) call.read(source, {});
      continue;
    }
    const name = basename(isRemote(source) ? source.slice(source.indexOf(":") + 1) : source);
    const isInto = call.kindOf(target) === "folder" || target.endsWith("/") || sources.length > 1;
    const to = isInto && !contentsOnly(source) ? join(target, name) : target;
    if (isRemote(source)) call.write(to);
    else call.copy(source, to);
    if (isRemote(source) && (contentsOnly(source) || /[*?[{]/.test(name)))
      call.unknown("the other machine decides which files it writes");
  }
}

function describeRsync(call: Call, args: Args): void {
  if (!args.values("--rsh").every((shell) => /^ssh( -[pil] ?[\w./~-]+)*$/.test(shell))) {
    call.unknown("its remote shell is a command");
    noticeMention(call, call.words.join(" "));
  }
  const target = args.operands.at(-1) ?? "";
  const deletes = args.options.some(({ names }) => names[0]?.startsWith("--del"));
  if (deletes && !isRemote(target)) call.delete(target, {});
  const addressOf = (remote: string) => {
    if (/^rsync:\/\/|^[^:]*::/.test(remote) && !args.has("--rsh")) {
      return atPort(withoutRemotePath(remote), args.values("--port"), RSYNC_PORT);
    }
    const ports = args.values("--rsh").flatMap((shell) => [...shell.matchAll(/ -p ?(\S+)/g)].map(([, port]) => port));
    return atPort(withoutRemotePath(remote), ports, SSH_PORT);
  };
  describeCopy(call, args, addressOf, (source) => /\/\.?$|^\.$/.test(source));
  if (args.has("--remove-source-files"))
    for (const source of args.operands.slice(0, -1)) if (!isRemote(source)) call.delete(source, {});
}

/** The first operand is a host, or with `-U` a Unix socket. */
const CONNECTING: Program = {
  kind: "tool",
  options: { open: true, values: "-w -p -s -i -q -W -t", refused: "-e|--exec --sh-exec -x|--proxy" },
  describe(call, args) {
    const [host, ...ports] = args.operands;
    for (const word of args.operands) noticeSocket(call, word);
    if (args.has("-c")) call.unknown("it runs a command of its own");
    if (args.has("-U", "--unixsock")) call.unknown("it talks to a Unix socket");
    else if (host !== undefined && !args.has("-l")) {
      call.connect(atPort(host, ports, call.name === "telnet" ? TELNET_PORT : undefined));
    }
    noticeWrapped(call);
  },
};

export const REMOTE: Programs = {
  "ssh mosh autossh": {
    kind: "tool",
    options: SSH,
    describe(call, args) {
      const [host, ...words] = args.operands;
      if (host === undefined) return;
      // Options may also follow the host.
      const later = call.parse(words, SSH);
      for (const each of [args, later]) {
        checkSettings(call, each);
        for (const forward of each.values("-L", "-R")) for (const part of forward.split(":")) noticeSocket(call, part);
      }
      // mosh goes on to a port that its server chooses.
      const ports = [args, later].flatMap((each) => sshPorts(each, "-p"));
      call.connect(call.name === "mosh" ? host : atPort(host, ports, SSH_PORT));
      noticeWrapped(call, later.operands);
    },
  },
  "scp sftp": {
    kind: "tool",
    options: { open: true, values: "-PilcX", settings: "-oJ", refused: "-F -S -D -b" },
    describe(call, args) {
      checkSettings(call, args);
      const addressOf = (remote: string) => atPort(withoutRemotePath(remote), sshPorts(args, "-P"), SSH_PORT);
      if (call.name === "scp")
        describeCopy(call, args, addressOf, (source) => args.has("-r") && isRemote(source) && /[:/]\.?$/.test(source));
      else if (args.operands[0] !== undefined) call.connect(addressOf(args.operands[0]), SENDS);
    },
  },
  rsync: {
    kind: "tool",
    options: {
      open: true,
      values: "--exclude --include -f|--filter --chmod --chown --port --bwlimit --timeout --max-size --min-size --info",
      settings: "-e|--rsh",
      reads: "--exclude-from --include-from --password-file",
      writes: "--log-file",
      refused:
        "--files-from --rsync-path --backup-dir --write-batch --read-batch --daemon -R|--relative -L|--copy-links -T|--temp-dir",
    },
    describe: describeRsync,
  },
  "nc ncat netcat telnet": CONNECTING,
  socat: {
    kind: "tool",
    describe(call) {
      call.unknown("its addresses may be files, sockets or commands");
      for (const word of call.words) noticeSocket(call, word.replace(/^[\w-]+:|,.*$/g, ""));
      noticeWrapped(call);
    },
  },
  "ping ping6 traceroute dig nslookup host whois": {
    kind: "tool",
    options: { open: true, values: "-cWwitpms", reads: "-f" },
    describe(call, { operands }) {
      for (const word of operands) if (/[.:]|^localhost$/.test(word)) call.connect(word.replace(/^@/, ""));
    },
  },
  "http https xh": {
    kind: "tool",
    options: {
      open: true,
      values: "-a|--auth -A|--auth-type -p|--print --timeout",
      writes: "-o|--output",
      refused: "--proxy",
    },
    describe(call, args) {
      const [method, url = "", ...items] = /^[A-Z]+$/.test(args.operands[0] ?? "")
        ? args.operands
        : [undefined, ...args.operands];
      for (const item of items) call.operand(item?.slice(item.indexOf("@") + 1) ?? "");
      const sends = call.piped || args.has("--raw") || items.some((item) => /^[^:=]*(:?=(?!=)|@)/.test(item ?? ""));
      const address = url.replace(/^:(?=\d)/, "localhost:");
      const isSecure = call.name === "https" && !address.includes("://");
      call.fetch(isSecure ? `https://${address}` : address, sends ? "POST" : method);
    },
  },
};
