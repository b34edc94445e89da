// What the name of a variable says about it.
import { isNumeric, NAME, SECRET, UNKNOWN } from "../words.ts";
import type { ShellDialect } from "./syntax.ts";

function names(list: string): RegExp {
  return new RegExp(`^(?:${list.trim().split(/\s+/).join("|")})$`);
}

export const IDENTIFIER = /^[A-Za-z_]\w*$/;

const HARMLESS = names(`
  CI DEBUG VERBOSE TZ LANG LANGUAGE LC_[A-Z]+ TERM COLORTERM COLUMNS LINES NO_COLOR FORCE_COLOR CLICOLOR(?:_FORCE)?
  LOG_?LEVEL NODE_ENV RUST_LOG RUST_BACKTRACE PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE DO_NOT_TRACK`);

/** Name a program that tools start. */
export const NAMES_HELPER = names("\\w*(?:PAGER|EDITOR) VISUAL BROWSER");

/** Change which program a name runs, or what a plain program does. */
export const STEERS_PROGRAMS = names(`
  PATH HOME XDG_CONFIG_HOME GIT_CONFIG\\w* (?:LD|DYLD)_\\w+ GCONV_PATH LOCPATH NLSPATH GLIBC_TUNABLES MALLOC_\\w+ OPENSSL_\\w+ _?POSIX\\w+ BASH.*
  SHELLOPTS ZDOTDIR RIPGREP_CONFIG_PATH GREP_OPTIONS TAR_\\w+ TAPE GZIP BZIP2? XZ_\\w+ ZIP(?:OPT|INFO\\w*)?
  UNZIP(?:OPT)? AWK\\w*PATH GAWK_\\w+ MAWK\\w+ MAGIC SIMPLE_BACKUP_SUFFIX VERSION_CONTROL QUOTING_STYLE DATEMSK
  PERL5\\w+ PERLLIB PERLIO\\w*`);

/** The shell acts on these, or evaluates what is assigned to them. */
const STEERS_SHELL = names(`
  IFS CDPATH GLOBIGNORE GLOBSORT EXECIGNORE PWD OLDPWD DIRSTACK PS[0-4] PROMPT\\w* HIST\\w+ MAIL\\w* S?RANDOM SECONDS
  OPTIND LINENO EPOCH\\w+ E?[UG]ID PPID GROUPS FUNCN\\w+ PIPESTATUS SHLVL TMOUT`);
const STEERS_ZSH = names(`
  (?:cd|f|man|mail|module_)?path FPATH MODULE_PATH argv ARGV0 (?:READ)?NULLCMD STTY TMPPREFIX USERNAME options commands
  functions (?:g|s)?aliases (?:name|user)dirs dirstack histchars KEYTIMEOUT LISTMAX SAVEHIST ERRNO`);

/** Would run code in a later call, where a host keeps its shell. */
const LOADS_CODE = names(`
  NODE_OPTIONS PYTHON(?:STARTUP|HOME) RUBYOPT \\w*JAVA_\\w*OPTIONS GIT_(?:SSH\\w*|EXEC_PATH|EXTERNAL_DIFF|DIR)
  (?:GIT|SSH|SUDO)_ASKPASS`);

/** Likely to be in the environment already, where a bare assignment reaches every program. */
const INHERITED = names(`
  SHELL TMPDIR EDITOR VISUAL \\w*PAGER BROWSER LESS\\w* CC CXX [A-Z]+FLAGS (?:CLASS|MAN|GO|PKG_CONFIG_)PATH
  GO(?:ROOT|BIN|PROXY|ENV|TOOLCHAIN) PYTHON\\w+ RUBY\\w+ RUST\\w+ VIRTUAL_ENV KUBECONFIG \\w+_(?:HOME|PROXY|proxy|OPTS)
  (?:GIT|GH|GITHUB|SSH|XDG|NODE|NPM|npm|NVM|CARGO|GEM|BUNDLE|PIP|UV|CONDA|DOCKER|AWS|SSL|CURL|SHIIN)_\\w+ PG[A-Z]+`);

const SECRET_NAME = /SECRET|TOKEN|PASS(?:WORD|WD|PHRASE)|CREDENTIAL|API_?KEY|_(?:KEY|PAT|PASS|PWD|AUTH|DSN)(?:_|$)/i;
const CONNECTION = /(?:DATABASE|DB|REDIS|MONGO\w*|POSTGRES\w*)_UR[LI]$/;
/** What a script calls its own values, though they start like a tool's settings. */
const SCRIPTS_OWN =
  /^(?:GIT|GH|GITHUB|NODE|RUST|PYTHON|RUBY|CARGO)_(?:SHA|ROOT|VERSION|BRANCH|COMMIT|HASH|TAG|FILE_PROGRAMS|STATUS)$/;

/** Whether it leaves any tool vouchable. */
export function isHarmless(name: string, value: string): boolean {
  return HARMLESS.test(name) || (NAMES_HELPER.test(name) && /^(?:cat|true|:|)$/.test(value));
}

/** zsh takes what is assigned to these for arithmetic. */
export function isEvaluated(name: string, value: string, dialect: ShellDialect): boolean {
  return dialect === "either" && /^(?:LINES|COLUMNS)$/.test(name) && value !== "" && !isNumeric(value);
}

export function looksSecret(name: string): boolean {
  return SECRET_NAME.test(name) || CONNECTION.test(name);
}

/** The value of a variable that the line has not set. */
export function inheritedValue(name: string): string {
  if (name === "USER" || name === "LOGNAME") return NAME;
  return looksSecret(name) ? SECRET : UNKNOWN;
}

export function steersShell(name: string, dialect: ShellDialect): boolean {
  return STEERS_SHELL.test(name) || (dialect === "either" && STEERS_ZSH.test(name));
}

/** Whether setting it for more than one command changes what later commands mean. */
export function steersLater(name: string, dialect: ShellDialect): boolean {
  return steersShell(name, dialect) || STEERS_PROGRAMS.test(name) || LOADS_CODE.test(name);
}

export function isInherited(name: string): boolean {
  return (INHERITED.test(name) && !SCRIPTS_OWN.test(name)) || STEERS_PROGRAMS.test(name) || LOADS_CODE.test(name);
}
