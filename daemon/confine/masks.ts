// What a confined command finds in place of a secret file. Tools go on loading it, and learn nothing.
import { spawnSync } from "node:child_process";
import { basename, dirname, join } from "node:path";
import { parseEnv } from "node:util";
import { realDisk } from "../base/disk.ts";
import { withPlainLineEnds } from "../base/text.ts";
import { hasSecretVariable } from "../classify/secrets/content.ts";
import { readPlainFile } from "./plain-file.ts";
import { withoutTokens } from "./tools/tokens.ts";

const ENV_FILE = /(?:^|\.)(?:env(?:rc)?|flaskenv|dev\.vars)(?:$|[-_.~])/i;
const SETTINGS_FILE =
  /^\.?(?:npmrc|yarnrc(?:\.yml)?|pip\.conf|(?:conda|mamba)rc|settings\.xml|bunfig\.toml|gradle\.properties)$/;
const TEMPLATE_ENDINGS = ["example", "sample", "template", "dist", "defaults"];
const MAX_BYTES = 1 << 20;
const NOTE = "# Shiin hides this file's secret values from confined commands.";

const SWITCH = /^(?:true|false|yes|no|on|off)$/i;
const NUMBER = /^-?\d{1,9}(?:\.\d{1,9})?$/;
const LOOPBACK_URL =
  /^(?:[a-z][a-z\d+]*:\/\/(?:[a-z_]{1,20}@)?)?(?:localhost|127\.0\.0\.1|\[::1\])(?::\d+)?(?:\/[a-z_\d-]{0,20}){0,3}$/;
/** A number can be a password. */
const NAMES_CREDENTIAL = /PASS|PWD|SECRET|KEY|TOKEN(?!S)|(?:^|_)(?:PIN|OTP|CODE|SALT|SEED)(?:_|$)/i;

export function isPlainlyHarmless(name: string, value: string): boolean {
  return (
    value === "" ||
    SWITCH.test(value) ||
    (!NAMES_CREDENTIAL.test(name) && (NUMBER.test(value) || LOOPBACK_URL.test(value)))
  );
}

/** `git` is a program that no confined command can have written. */
export function maskOf(path: string, git: string | undefined): string {
  const name = basename(path);
  const text = () => new TextDecoder().decode(readPlainFile(path, MAX_BYTES));
  if (SETTINGS_FILE.test(name)) return withoutTokens(text(), path);
  return ENV_FILE.test(name) ? maskedVariables(text(), committedTemplateOf(path, git)) : "";
}

/** Whether the file is a copy of a mask, as a build that gathers env files makes inside. */
export function isCopyOfMask(path: string): boolean {
  const text = realDisk.text(path) ?? "";
  return text.startsWith(NOTE) && !hasSecretVariable(text);
}

export function maskedVariables(text: string, template = ""): string {
  if (text === template) return text;
  const [values, published] = [text, template].map((each) => parseEnv(withPlainLineEnds(each))) as Record<
    string,
    string
  >[];
  const lines = Object.entries(values ?? {}).flatMap(([name, value]) => {
    // The last line of an unquoted key ends with `=`, and so reads as a name.
    const isName = /^[A-Z_][A-Z\d_]{0,99}$/.test(name) || (/^[A-Za-z_][\w.]{0,39}$/.test(name) && /^[^=]/.test(value));
    const isKept = (isPlainlyHarmless(name, value) || published?.[name] === value) && !/['\n]/.test(value);
    if (!isName) return [];
    return `${name}=${isKept ? (/^[\w@:/.-]*$/.test(value) ? value : `'${value}'`) : ""}`;
  });
  return `${[NOTE, ...lines].join("\n")}\n`;
}

/** Only the committed text counts. A command could fill the working file with guesses, and see which are kept. */
function committedTemplateOf(path: string, git: string | undefined): string {
  const names = TEMPLATE_ENDINGS.flatMap((ending) => [`${basename(path)}.${ending}`, `.env.${ending}`]);
  const template = names.find((name) => realDisk.kind(join(dirname(path), name)) === "file");
  return (template && committedText(join(dirname(path), template), git)) ?? "";
}

/** A file's text in the last commit. Reading an object runs nothing that the repository configures. */
export function committedText(path: string, git: string | undefined): string | undefined {
  if (git === undefined) return undefined;
  const args = ["-c", "core.fsmonitor=", "-c", "protocol.allow=never", "cat-file", "blob", `HEAD:./${basename(path)}`];
  const env = { GIT_NO_LAZY_FETCH: "1", GIT_ALLOW_PROTOCOL: "" };
  const ran = spawnSync(git, args, { cwd: dirname(path), env, encoding: "utf8", timeout: 2000 });
  return ran.status === 0 ? ran.stdout : undefined;
}
