// What a file's name says about whether it holds secrets.

/**
 * certain: the name is enough. The others say what to look for in the file:
 * variables, a secret variable; settings, a password or token; token, nothing but one token; key, a private key.
 */
export type SecretKind = "certain" | "variables" | "settings" | "token" | "key";

const STAGE = "prod|production|staging|stage|live|local|secrets?|private|credentials";
const CONFIGURATION = String.raw`\.(?:json|ya?ml|toml|ini|cfg|conf|properties|txt)`;

/** The first that matches decides. */
const NAMES: [SecretKind, string[]][] = [
  [
    "certain",
    [
      String.raw`\.env(?:[-_.].*)?|\.dev\.vars\..*`,
      String.raw`(?:.*[-_.])?(?:${STAGE})\.env`,
      String.raw`[._](?:netrc|pgpass|git-credentials|vault-token|htpasswd|dockercfg)|\.dev\.vars`,
      String.raw`.*\.tfstate(?:\.\d+)?`,
      String.raw`(?!debug\.keystore$|.*(?:trust|cacerts)).*\.(?:p12|pfx|jks|keystore|kdbx|keytab)`,
    ],
  ],
  ["variables", [String.raw`.*\.env(?:\.[\w-]+)?|\.envrc(?:\..*)?|env\.[\w-]+|\.flaskenv|\.?secrets?|dotenv`]],
  [
    "settings",
    [
      String.raw`\.?(?:npmrc|yarnrc(?:\.yml)?|pypirc|boto|s3cfg|my\.cnf|terraformrc|sentryclirc|bunfig\.toml)`,
      String.raw`pip\.conf|rclone\.conf|boto\.cfg|local\.settings\.json|(?:gradle|local|key|keystore|signing|sentry)\.properties`,
      String.raw`.*\.tfvars(?:\.json)?|.*kubeconfig.*`,
      `(?:.*[-_.])?(?:secrets?|credentials?|creds)(?:(?:[-_.].*)?${CONFIGURATION})?`,
      String.raw`(?:.*service[-_]?account.*|token)\.json`,
    ],
  ],
  ["token", [String.raw`.*\.(?:key|secret|token)|\.?(?:.*[-_])?(?:token|api[-_]?key)(?:\.txt)?`]],
  [
    "key",
    [
      String.raw`.*\.(?:pem|crt|cer|der|p8|pk8|ppk|asc|priv|private|rsa|ovpn)|id_.*`,
      // Google names a service account's key after its project and the start of the key's id.
      String.raw`.*(?:key|priv|adminsdk|gcp|google).*${CONFIGURATION}|(?:sa|.*-[\da-f]{12})\.json`,
      // ssh-keygen adds no extension.
      String.raw`\.?[^.]+`,
    ],
  ],
];

const KINDS = NAMES.map(([kind, names]) => [kind, new RegExp(`^(?:${names.join("|")})$`, "is")] as const);

/** Code and prose quote keys and name variables without being secrets. */
const SOURCE =
  /\.(?:[cm]?[jt]sx?|py[ic]?|rb|go|rs|java|class|kts?|scala|swift|[ch](?:pp)?|cc|cs|php|exs?|lua|dart|vue|svelte|s?css|html?|mdx?|rst|map|snap|lock|svg|png|jpe?g)$/i;
const TEMPLATE = /(?:^|[-_.])(?:example|sample|template|dist|defaults?|schema|tmpl|tpl|j2)(?:$|[-_.])/i;
const BACKUP = /(?:~|#| copy|[-_.](?:bak|backup|old|orig|save|sw[op]))$/i;

export function isSourceName(name: string): boolean {
  return SOURCE.test(name);
}

export function isTemplateName(name: string): boolean {
  return TEMPLATE.test(name);
}

/** A backup is of its original's kind. A template is a secret only if it holds a private key. */
export function secretKindOf(name: string): SecretKind | undefined {
  if (isSourceName(name)) return undefined;
  const original = name.replace(BACKUP, "").replace(/^#|^\.(?=\.)/, "");
  const kind = KINDS.find(([, names]) => names.test(original))?.[0];
  return kind && isTemplateName(name) ? "key" : kind;
}
