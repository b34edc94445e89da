// Whether a command's arguments may hold a credential. Policies are committed and grants are listed, so Shiin puts no
// such command in either. A wrong "yes" costs one rule written by hand, so doubt counts as yes.
import { basename } from "node:path";
import { anyOf, PASSWORD_OPTIONS } from "../base/passwords.ts";

/** An option, variable, header or field whose name says what its value is. */
const LABEL =
  /pass(w|ph|c|in|out|[^a-z]|$)|pwd|secret|token(?!i[sz])|cred|auth(?!or([^i]|$))|bearer|cookie|keys?([^a-z]|$)|(^|[^a-z])(pw|pin|t?otp|pat|jwt|psk|dsn|sig|signature|session(.?id)?)$/i;
/** Such an option names where the credential is, or says that there is none. */
const NOT_ITS_VALUE = /[-_](file|path|dir|stdin|env|fd|type)$|^--no-|^--passWithNoTests$/i;
const NAMED_VALUE = /(?<![\w.-])([\w.-]+)["']?(?:=(?=[^*])|:(?=[^*]|$))/g;

/** The words after one of these may be a user and a password. */
const SIGNS_IN = anyOf(`log[io]n sign-?in auth authenticate unlock unseal adduser add[-_]user create-?user useradd
  identified bearer (\\S*[-_.:])?(pass(word|wd|phrase)?|requirepass|secrets?|\\w*token|api[-_]?key|\\w*access[-_]key)`);
const ORDINARY_VERB = anyOf("status list ls login logout whoami token refresh switch setup-git can-i help --help");

/** Programs that take a password as an operand, or through an option that says nothing of it. */
const TAKES_PASSWORD = anyOf(`sshpass htpasswd htdigest mkpasswd chpasswd smbpasswd sqlplus impdp expdp wpa_passphrase
  mosquitto_passwd oathtool`);

/** Any other program is assumed to use these letters so. */
const USUAL_LETTERS = "pPawkt";
/** Common tools whose short options are known to carry none, except when they sign in. */
const NO_PASSWORD_OPTIONS = anyOf(`git gh glab npm npx pnpm yarn bun deno node tsx tsc vite vitest jest mocha eslint
  prettier biome next playwright turbo nx python[\\d.]* pip3? uv poetry pytest mypy ruff tox go gofmt golangci-lint
  cargo rustc rustup make just cmake mvn gradle dotnet swift bundle rails rake rspec rubocop docker docker-compose podman
  kubectl helm terraform psql pg_\\w+ sqlite3 ssh scp rsync wget brew apt(-get)? tar cp mv rm ls mkdir touch grep rg ps
  kill lsof sudo env bash sh`);

const USER_AND_PASSWORD = /(^|[/=])[^\s/:@=]*[:/][^\s/:@]+@(?!sha256:|v?\d+(\.[\dx]+){0,2}$|latest$)[\w[]/;
const TOKEN_AS_USER = /https?:\/\/[^\s/]+@/;
const USER_OPTION = /^--?(u|(proxy-)?user(name)?)(=|$)/i;
const TOKEN_PREFIX =
  /\b(gh[opsur]_|github_pat_|glpat-|xox[a-z]-|[spr]k[-_]|npm_|hf_|hv[sb]\.|AKIA|ASIA|AIza|eyJ)[\w-]{12}/;
/** Whoever knows such an address can post to it. */
const WEBHOOK = /\/\/hooks\.[\w.-]+\/\S*[\w-]{16}|\/\/\S*\/webhook\w*\/\S*[\w-]{16}/;
const UUID = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/i;
/** A longer word is not examined. It may be a key. */
const MAX_WORD_LENGTH = 512;
const COMMIT = /^[\da-f]{7,64}(\W|$)/;

/** `text` is a command's words, joined by spaces. A pattern's `*` is not taken for a value. */
export function mayHoldCredential(text: string): boolean {
  const words = text.split(/\s+/).filter((word) => word !== "" && word !== "*");
  const programs = words.map((word) => basename(word));
  // The program may follow a wrapper, as in `docker exec db mysql -pX`.
  const listed = PASSWORD_OPTIONS.filter(([names]) => programs.some((name) => names.test(name)));
  const isUnfamiliar = listed.length === 0 && !NO_PASSWORD_OPTIONS.test(programs[0] ?? "");
  const letters = isUnfamiliar ? USUAL_LETTERS : listed.map(([, each]) => each).join("");
  const isGit = programs[0] === "git";

  return words.some((word, index) => {
    const next = words[index + 1];
    if (word.length > MAX_WORD_LENGTH) return true;
    if (namesValue(word, next) || USER_AND_PASSWORD.test(word) || TOKEN_AS_USER.test(word)) return true;
    if (looksRandom(word) && !(isGit && COMMIT.test(word))) return true;
    if (next !== undefined && TAKES_PASSWORD.test(programs[index] ?? "")) return true;
    if (index === 0) return false;
    if (next !== undefined && SIGNS_IN.test(word) && !ORDINARY_VERB.test(next)) return true;
    if (isUnfamiliar && looksLikePassword(word)) return true;
    return hasPasswordOption(word, next, letters, isUnfamiliar);
  });
}

/** The value of an unfamiliar option can be taken for a file in the command's folder. */
export function mayBeCredential(path: string, command: string): boolean {
  return !command.includes(`/${basename(path)}`) && command.includes(basename(path)) && mayHoldCredential(command);
}

/** `--token X`, `--token=X`, `TOKEN=X`, `X-Api-Key: X`, `{"password":"X"}` and `--user name:X`. */
function namesValue(word: string, next: string | undefined): boolean {
  const isLabel = (name = "") => LABEL.test(name) && !NOT_ITS_VALUE.test(name);
  if (USER_OPTION.test(word) && /^(?!\d+:\d+$)[^:%]*[:%]./.test(word.split("=")[1] ?? next ?? "")) return true;
  if (/^-[\w.-]+$/.test(word)) return next !== undefined && isLabel(word);
  return [...word.matchAll(NAMED_VALUE)].some(([, name]) => isLabel(name));
}

function hasPasswordOption(word: string, next: string | undefined, letters: string, isGuess: boolean): boolean {
  if (!/^-[a-z]/i.test(word) || letters === "") return false;
  const hasValue = next !== undefined && !next.startsWith("-");
  if (!isGuess) return new RegExp(`^-[a-zA-Z]*?[${letters}]${next === undefined ? "." : ""}`).test(word);
  // A longer word of letters alone is more likely an option such as `-parallel` than a value joined to `-p`.
  return letters.includes(word[1] ?? "") && (word.length === 2 ? hasValue : /[^a-z-]/.test(word.slice(2)));
}

function looksRandom(word: string): boolean {
  const isMixed = (run: string) => (run.match(/\d[a-z]|[a-z]\d/gi)?.length ?? 0) >= 3;
  return (
    [TOKEN_PREFIX, WEBHOOK, UUID].some((each) => each.test(word)) || (word.match(/[a-z\d+]{16,}/gi) ?? []).some(isMixed)
  );
}

/** Lowercase, uppercase and digits together, in what is neither an option nor a file's name. */
function looksLikePassword(word: string): boolean {
  return word.length >= 8 && !/^-|\/|\.[a-z]{1,4}$/.test(word) && [/[a-z]/, /[A-Z]/, /\d/].every((of) => of.test(word));
}
