// Whether a file's text holds a secret. Each test takes time in proportion to the text.

const PRIVATE_KEY = new RegExp(
  [
    String.raw`^-----BEGIN [A-Z\d ]{0,24}PRIVATE KEY( BLOCK)?-----\s{1,8}\w`,
    `"private_?[kK]ey" ?: ?"-----BEGIN [A-Z ]{0,24}PRIVATE KEY-----`,
    String.raw`^PuTTY-User-Key-File-\d:`,
    "^AGE-SECRET-KEY-1",
  ].join("|"),
  "m",
);

/** A DER sequence that starts with version 0 or 1, as keys do and certificates do not. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: the format is binary
const BINARY_KEY = /^0.{1,3}\x02\x01[\x00\x01][\x02\x04\x30]/s;

/** `NAME=value`, `name: value` or `"name": "value"`, with the value up to its first space or quote. */
const SETTING = /(?<![\w.-])([\w.-]{1,80})["']?[ \t]{0,40}[=:][ \t]{0,40}["']?([^\s"',]{1,200})/g;
const SECRET_SETTING =
  /(pass(word|wd|phrase)?|secret|token|_auth|authident|(api|access|secret|private|signing|encryption|master)[_.-]?key(_base)?|key-data|connection_?string)$/i;
/** Variables are named more loosely than settings. */
const SECRET_VARIABLE = /(?:key|credentials?|auth|dsn|salt|_pwd?|_pat|webhook(_url)?)$|secret|password|token/i;
const POINTS_ELSEWHERE = /(?:file|path|dir|name|ttl|expiry|length|always-auth)$/i;
const URL_PASSWORD = /:\/\/[^\s/:@]{0,200}:([^\s/@]{1,200})@/g;
const VENDOR_TOKEN =
  /\b(?:gh[pousr]_|github_pat_|glpat-|npm_|pypi-|xox[abp]-|sk-|[sr]k_live_|AKIA|AIza)[A-Za-z\d-]{16}/;

/** A reference to a value that is kept elsewhere, an encrypted one, a placeholder, or a local service's default. */
const NO_VALUE =
  /^(?:[$<{[`]|%\(|ENC\[|op:\/\/|!vault|your[_-]|(?:x+|\*+|\.+|true|false|null|none|todo|change[_-]?me|postgres|root|admin|guest|test|dev)$)/i;

export function hasPrivateKey(text: string): boolean {
  return PRIVATE_KEY.test(text) || BINARY_KEY.test(text);
}

/** Whether the whole text is one key or token. */
export function isBareToken(text: string): boolean {
  return /^[\w+/.-]{16,}={0,2}$/.test(text.trim());
}

/** Whether a configuration file gives a value to a password, token or key. */
export function hasSecretSetting(text: string): boolean {
  return hasValueFor(text, (name) => SECRET_SETTING.test(name));
}

/** The same for a file of environment variables. */
export function hasSecretVariable(text: string): boolean {
  return hasValueFor(text, (name) => SECRET_SETTING.test(name) || SECRET_VARIABLE.test(name));
}

export function assignsVariables(text: string): boolean {
  return /^[ \t]{0,8}(?:export )?(?:[A-Z_][A-Z\d_]* ?|\w+)=/m.test(text);
}

function hasValueFor(text: string, isSecretName: (name: string) => boolean): boolean {
  const settings = new RegExp(SETTING);
  for (let found = settings.exec(text); found; found = settings.exec(text)) {
    const [, name = "", value = ""] = found;
    if (isSecretName(name) && !POINTS_ELSEWHERE.test(name) && !NO_VALUE.test(value)) return true;
    // The value may hold the next setting, as in `//host:8080/:_authToken=…`.
    settings.lastIndex = found.index + name.length;
  }
  return VENDOR_TOKEN.test(text) || [...text.matchAll(URL_PASSWORD)].some(([, value = ""]) => !NO_VALUE.test(value));
}
