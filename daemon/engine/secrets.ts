import type { Effect, Places } from "./action.ts";
import { indexOf } from "./patterns/paths.ts";
import { aliasesOf, trueNamesOf } from "./patterns/spellings.ts";

/** Recorded decisions replay against this list, so it is fixed. New kinds belong in classify/secrets. */
export const SECRET_GLOBS = [
  "**/{.env,.env.*,.dev.vars,.netrc,.pgpass,.git-credentials,.vault-token,.htpasswd}",
  "**/id_{rsa,dsa,ecdsa,ed25519,ecdsa_sk,ed25519_sk}",
  "**/{privkey.pem,private.pem,private.key,private-key.pem,private_key.pem}",
  "**/config/{master.key,credentials/*.key}",
  "**/{application_default_credentials,service-account-key,serviceAccountKey}.json",
  "**/.aws/credentials",
  "~/{.ssh,.gnupg,.azure,.password-store,.local/share/keyrings,Library/Keychains}/**",
  "~/.aws/{config,sso/**,cli/cache/**}",
  "~/.config/{gcloud/**,op/**,sops/**,doctl/**,gh/hosts.yml,glab-cli/config.yml,git/credentials,rclone/rclone.conf}",
  "~/{.npmrc,.yarnrc.yml,.pypirc,.my.cnf,.s3cfg,.kube/config,.docker/config.json,.gem/credentials}",
  "~/{.cargo/credentials*,.terraform.d/credentials.tfrc.json,.m2/settings*.xml,.gradle/gradle.properties}",
  "~/{.claude/.credentials.json,.codex/auth.json,.gemini/oauth_creds.json,.config/github-copilot/**}",
  "/etc/{shadow,gshadow,ssh/ssh_host_*_key}",
  "/proc/**/environ",
];

const SECRETS = indexOf(SECRET_GLOBS);

const TEMPLATES = indexOf(["**/.env*.{example,sample,template,dist,defaults,schema,tmpl,tpl}"]);

export function isListedSecret(path: string, places: Places, caseless = false): boolean {
  const how = caseless ? "matchCaseless" : "match";
  return SECRETS[how](path, places).length > 0 && TEMPLATES[how](path, places).length === 0;
}

/** Whether a path effect touches a secret file: a listed one, however it was spelt, or one that the classifier found. */
export function isSecret(effect: Effect, places: Places): boolean {
  const { kind, value, caseless, signals } = effect;
  if (kind !== "path") return false;
  if (signals?.includes("secret_path")) return true;
  const isListed = (path: string) => isListedSecret(path, places, caseless);
  return trueNamesOf(value, places).some(isListed) || aliasesOf(effect, places).some(isListed);
}
