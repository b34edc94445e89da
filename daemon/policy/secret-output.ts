// Commands whose output holds secrets. No rule or grant scope that Shiin writes allows one.
import { basename } from "node:path";
import { expandBraces } from "../engine/patterns/commands.ts";

/** A program and words that follow it in this order, with any others between them. */
const PRINTERS = [
  "{printenv,op,pass,gopass,bw,lpass,vault,bao,sops,doppler,infisical,chamber,aws-vault,secret-tool,keyring,dotenvx}",
  "{docker,podman,nerdctl} {compose config,compose convert,stack config,inspect,history,exec env,swarm join-token}",
  "{docker-compose,podman-compose} {config,convert,exec env}",
  "{kubectl,oc} {get secret,get secrets,describe secret,describe secrets,config view,create token,exec env}",
  "{oc whoami -t,oc extract,helm get,kubeadm token,kind get kubeconfig,k3d kubeconfig get}",
  "{terraform,tofu,terragrunt} {output,show,console,state pull}",
  "pulumi {config,stack output,stack export,env open}",
  "aws {configure get,configure export-credentials,secretsmanager get-secret-value,kms decrypt,iam create-access-key}",
  "aws {ssm get-{parameter,parameters,parameters-by-path},sts {get-session-token,assume-role},eks get-token,s3 presign}",
  "aws {ecr get-login-password,lambda {get-function,get-function-configuration,list-functions}}",
  "gcloud {auth print-access-token,auth print-identity-token,secrets versions access,config config-helper}",
  "az {account get-access-token,keyvault secret,keys list,appsettings list,show-connection-string,create-for-rbac}",
  "{gh,glab} {auth token,auth git-credential,auth status -t,auth status --show-token,variable list,variable get}",
  "git {credential,credential-store,credential-cache,credential-osxkeychain}",
  "{npm,pnpm,yarn} {token,config list,config ls,config get}",
  "{{pip,pip3} config {list,get,debug},{poetry,bundle,composer} config,mvn help:effective-settings,gradle properties}",
  "heroku {config,config:get,auth:token,pg:credentials:url,redis:credentials,authorizations:create}",
  "{vercel env,netlify env:{list,get},railway variables,{fly,flyctl} {auth token,tokens create},supabase status}",
  "{firebase {login:ci,functions:config:get},{serverless,sls} print,stripe config}",
  "{mise {env,set},direnv {export,dump},systemctl show-environment,launchctl getenv,tmux show-environment,pm2 env}",
  "{rails {credentials:show,credentials:fetch,secret},manage.py diffsettings,artisan config:show}",
  "{ansible-vault {view,decrypt},{gpg,gpg2,age} {-d,--decrypt},gpg --export-secret-keys,wg showconf}",
  "security {find-generic-password,find-internet-password,dump-keychain,export}",
].flatMap((line) => (expandBraces(line) ?? []).map((each) => each.split(" ") as [string, ...string[]]));

/** For any other tool: a subcommand that is about secrets, variables or settings, and that shows them. */
const SECRET_NOUN =
  /^((get|show|print|list|export|read)[-:_])?([\w-]*[-_])?(secrets?|tokens?|credentials?|creds|passwords?|env|environment|vars|variables|config|api-?keys?)$/;
const SHOWS = /^(-.*|get|list|ls|show|view|read|print|dump|export|pull|reveal|create)$/;
const SUBCOMMAND_WORDS = 3;
/** Their operands are names of the project's own, or the settings that they show are no secret. */
const NAMES_NO_SECRET =
  /^(git|gh|go|cargo|make|just|npm|pnpm|yarn|bun|pip3?|uv|conda|pytest|vitest|jest|eslint|prettier|ruff|mypy|cat|ls|cp|mv|rm|mkdir|grep|rg)$/;

/** `text` is a command's words, joined by spaces. */
export function printsSecrets(text: string): boolean {
  // `secret/db` and `pods,secrets` name the resource too.
  const words = text.split(/[\s,/]+/);
  const [program = "", ...operands] = text.split(/\s+/).map((word, index) => (index > 0 ? word : basename(word)));
  // A listed program may follow a wrapper. One that prints secrets whatever its words has too common a name for that.
  if (PRINTERS.some((each) => (each.length === 1 ? each[0] === program : isSubsequence(each, words)))) return true;
  if (operands.includes("printenv") || (program === "env" && operands.every((word) => /^-|=/.test(word)))) return true;
  if (operands.some((word) => /^--(show|reveal|with)-(secrets?|tokens?|passwords?|decryption)/.test(word))) return true;
  if (NAMES_NO_SECRET.test(program)) return false;
  return operands.slice(0, SUBCOMMAND_WORDS).some((word, index) => {
    const [before = "", after] = [operands[index - 1], operands[index + 1]];
    if (!SECRET_NOUN.test(word)) return false;
    return (
      after === undefined ||
      SHOWS.test(after) ||
      /^(get|show|print|read)/.test(word) ||
      /^(get|show|read)$/.test(before)
    );
  });
}

/** Patterns for the known commands that print secrets and that a pattern with `*` may also match. */
export function secretPrintersWithin(pattern: string): string[] {
  const starts = (expandBraces(pattern) ?? [pattern]).flatMap((each) => /^([^*]*)\*/.exec(each)?.slice(1) ?? []);
  return PRINTERS.filter((printer) => starts.some((start) => mayContinueAs(start, printer))).map(
    (printer) => `${printer.join("{ , * }")}{, *,/*}`,
  );
}

/** Whether a command pattern allows, or with its wildcards may allow, a command that prints secrets. */
export function mayPrintSecrets(pattern: string): boolean {
  const spellings = (expandBraces(pattern) ?? [pattern]).map((each) => each.replaceAll("*", "").trim());
  return spellings.some(printsSecrets) || secretPrintersWithin(pattern).length > 0;
}

/** The last word of `start` may be unfinished. An option may or may not have taken the word after it. */
function mayContinueAs(start: string, printer: string[]): boolean {
  const words = start.split(" ");
  const unfinished = words.pop() ?? "";
  // az puts the same verbs under many groups, as in `az storage account keys list`.
  const isGroup = words[0] === "az" && printer[0] === "az" && !words.some((word) => /^(?:list|show)$/.test(word));
  let matched = 0;
  for (const [index, word] of words.entries()) {
    if (word === printer[matched]) matched++;
    else if (!isGroup && !word.startsWith("-") && !words[index - 1]?.startsWith("-")) return false;
  }
  return unfinished.startsWith("-") || (printer[matched] ?? "").startsWith(unfinished);
}

function isSubsequence(wanted: string[], words: string[]): boolean {
  let matched = 0;
  for (const word of words) if (word === wanted[matched]) matched++;
  return matched === wanted.length;
}
