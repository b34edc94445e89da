// Finds the passwords and tokens of a command line by the options that they follow.

const PASSWORD_OPTION =
  /^--?(?:[a-z\d]+[-_]){0,3}(?:pass(?:word|wd|phrase|in|out)?|(?:store|key)pass|pwd|token|secret|(?:api|access|secret)[-_]?key)$/i;
const SWITCH = /^--?(?:no|ask|with|show|prompt)-/;

/** By program, the letters of the short options that take a password. */
const SHORT_OPTIONS = new Map(
  Object.entries({
    "zip unzip zipcloak sqlcmd bcp mosquitto_pub mosquitto_sub ipmitool": "P",
    "7z 7za 7zr 7zz rar unrar sshpass mysql mysqldump mysqladmin mariadb mongo mongosh mongodump mongorestore": "p",
    "docker podman helm oc az skopeo cqlsh": "p",
    "redis-cli valkey-cli": "a",
    "ldapsearch ldapadd ldapmodify ldapdelete": "w",
    openssl: "kK",
    "ssh-keygen": "NP",
  }).flatMap(([names, letters]) => {
    const option = new RegExp(`^-[a-zA-Z]{0,4}?[${letters}](.*)`, "s");
    return names.split(" ").map((name) => [name, option] as const);
  }),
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
    shortOption = SHORT_OPTIONS.get(word.slice(word.lastIndexOf("/") + 1)) ?? shortOption;
    const [name = ""] = word.split("=", 1);
    const attached = takesPassword(name) ? word.slice(name.length + 1) : shortOption?.exec(word)?.[1];
    return attached === undefined ? [] : attached || words[at + 1] || [];
  });
}
