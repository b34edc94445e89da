// Finds the passwords and tokens of a command line by the options that they follow.

const PASSWORD_OPTION =
  /^--?(?:[a-z\d]+[-_]){0,3}(?:pass(?:word|wd|phrase|in|out)?|(?:store|key)pass|pwd|token|secret|(?:api|access|secret)[-_]?key)$/i;
const SWITCH = /^--?(?:no|ask|with|show|prompt)-/;

/** Matches any one of these patterns, whole and in any case. */
export const anyOf = (words: string) => new RegExp(`^(${words.trim().split(/\s+/).join("|")})$`, "i");

/** The short options that carry a password, by program. */
export const PASSWORD_OPTIONS: [programs: RegExp, letters: string][] = [
  [anyOf("curl"), "uUbE"],
  [anyOf("mysql\\w* mariadb[\\w-]* mongo\\w* 7z[ar]? rar unrar useradd usermod"), "p"],
  [anyOf("redis-\\w+ valkey-\\w+ keydb-\\w+ https? xh"), "a"],
  [anyOf("zip unzip sqlcmd bcp isql mosquitto_\\w+ ipmitool"), "P"],
  [anyOf("ldap\\w+"), "wsa"],
  [anyOf("smbclient rpcclient net"), "U"],
  [anyOf("snmp\\w+"), "cAX"],
  [anyOf("ssh-keygen"), "NP"],
  [anyOf("openssl"), "kK"],
  [anyOf("lftp"), "u"],
];

/** With the programs whose `-p` is a password in only some of their uses. */
const SHORT_OPTIONS = [...PASSWORD_OPTIONS, [anyOf("sshpass docker podman helm oc az skopeo cqlsh"), "p"] as const].map(
  ([programs, letters]) => ({ programs, option: new RegExp(`^-[a-zA-Z]{0,4}?[${letters}](.*)`, "s") }),
);

const WORD_OR_SEPARATOR = /(?:"[^"]*"|'[^']*'|\\.|[^\s;|&<>()"'\\]+)+|[;|&\n]/gs;

/** Whether an option's name says that its value is a password or a token, as `--password` and `--api-key` do. */
export function takesPassword(option: string): boolean {
  return PASSWORD_OPTION.test(option) && !SWITCH.test(option);
}

/** The values of such options in a shell line, without their quotes. It errs towards too many. */
export function passwordsIn(line: string): string[] {
  // Without its quotes, the line also shows the words of a script such as `sh -c 'zip -P …'`.
  return [line, line.replace(/["']/g, "")].flatMap((text) => passwordsAmong(text.match(WORD_OR_SEPARATOR) ?? []));
}

function passwordsAmong(typed: string[]): string[] {
  const words = typed.map((word) => word.replace(/"([^"]*)"|'([^']*)'|\\(.)/gs, "$1$2$3"));
  let shortOption: RegExp | undefined;
  return words.flatMap((word, at) => {
    if (/^[;|&\n]$/.test(word)) shortOption = undefined;
    const program = word.slice(word.lastIndexOf("/") + 1);
    shortOption = SHORT_OPTIONS.find(({ programs }) => programs.test(program))?.option ?? shortOption;
    const [name = ""] = word.split("=", 1);
    const attached = takesPassword(name) ? word.slice(name.length + 1) : shortOption?.exec(word)?.[1];
    return attached === undefined ? [] : attached || words[at + 1] || [];
  });
}
