// Clusters, infrastructure and cloud accounts. Whatever is not known to only read raises remote_write.
import type { Call } from "../../program.ts";
import { type Tool, tools } from "./tool.ts";

/** Matches operands that do not start with one of these, and are not empty. */
const allBut = (reading: string) => new RegExp(`^(?!(${reading}|version|help|completion)( |$)).`);

/** For tools whose verb follows any number of nouns. A word that changes something counts wherever it stands. */
const VERB_LAST: Tool = {
  values:
    "--project --region --zone --format --filter -o|--output --query -g|--resource-group -n|--name --subscription",
  sends:
    /(^| )(create|delete|remove|update|deploy|set|add|start|stop|restart|reset|run|ssh|scp|rm|mv|cp|import|submit|invoke|call)([ -]|$)(?!(services|jobs|revisions) (list|describe))|^(?!(.* )?(list|ls|describe|show|get|read|tail|cat|info|version|help)(-[\w-]+)?( |$))./,
  reveals: /print-(access|identity)-token|get-access-token|secrets versions access|keyvault secret (show|download)/,
};

/** A copy to or from a bucket. The last operand receives the others. */
function describeBucketCopy(call: Call, [verb = "", ...paths]: string[]): void {
  const target = paths.pop();
  if (!/^(cp|mv|sync|rsync)$/.test(verb) || target === undefined) return;
  const isLocal = (path: string) => path !== "-" && !/^\w+:\/\//.test(path);
  for (const source of paths.filter(isLocal)) {
    call.read(source, {});
    if (verb === "mv") call.delete(source, {});
  }
  if (isLocal(target)) call.write(target);
}

export const CLOUD = tools({
  "kubectl oc": {
    values:
      "-n|--namespace --context --cluster -l|--selector -o|--output -c|--container --tail --since --request-timeout",
    // Such a file can name a program that supplies credentials.
    refused: "--kubeconfig",
    sends: allBut(
      "get|describe|logs|top|explain|diff|events|wait|api-\\w+|cluster-info|kustomize|config|auth (can-i|whoami)|rollout (status|history)",
    ),
    describe(call, args) {
      const text = args.operands.join(" ");
      const showsSecret = /^get (\S*,)?secrets?\b/.test(text) && !/^(name|wide)$/.test(args.value("-o") ?? "name");
      if (showsSecret || (text === "config view" && args.has("--raw", "--flatten")))
        call.signal("secret_path", "It prints a credential.");
    },
  },
  helm: {
    values: "-n|--namespace --kube-context",
    refused: "--post-renderer --kubeconfig",
    sends: allBut(
      "list|ls|status|get|history|show|template|lint|search|repo|dep|dependency|package|create|env|pull|unittest|plugin list",
    ),
  },
  "terraform tofu terragrunt": {
    whole: true,
    values: "-var -target",
    moves: "-chdir",
    writes: "-out",
    sends: allBut(
      "init|plan|validate|fmt|hclfmt|hcl (fmt|validate)|show|output|providers|graph|get|console|state (list|show|pull)|workspace (list|show|select)",
    ),
  },
  pulumi: {
    values: "-s|--stack",
    moves: "-C|--cwd",
    sends: allBut("preview|whoami|about|logs|stack (ls|output|history)|config get"),
  },
  aws: {
    values: "--profile --region --output --query --endpoint-url --exclude --include",
    sends: allBut(
      "configure|s3 (ls|presign)|logs tail|\\S+ ((describe|list|get|head|batch-get|filter|lookup)-[\\w-]+|wait|scan|query|help)",
    ),
    reveals:
      /^(configure (get|export-credentials)|secretsmanager (batch-)?get-secret-value|sts (get-session-token|assume-role)|ecr get-login-password)/,
    describe(call, { operands }) {
      for (const word of operands) call.operand(word.replace(/^fileb?:\/\//, ""));
      if (operands[0] === "s3") describeBucketCopy(call, operands.slice(1));
    },
  },
  "gcloud az doctl": {
    ...VERB_LAST,
    describe: (call, { operands }) =>
      operands[0] === "storage" ? describeBucketCopy(call, operands.slice(1)) : undefined,
  },
  gsutil: { sends: allBut("ls|cat|du|stat"), describe: (call, { operands }) => describeBucketCopy(call, operands) },
  "vercel netlify fly flyctl heroku railway firebase wrangler supabase serverless sls sam cdk": {
    values: "-a|--app --project --env",
    sends: allBut(
      "(\\S+[ :])?(ls|list|status|info|logs|tail|inspect|whoami)|dev|build|types|gen|synth|diff|validate|start|stop|init|local|migration new|emulators:\\w+",
    ),
    migrates: /^(db (push|reset)|migration up|d1 migrations apply)\b/,
    // With no subcommand, it deploys.
    describe: (call, args) =>
      call.name === "vercel" && args.operands.length === 0 && !args.has("--version", "--help")
        ? call.signal("remote_write")
        : undefined,
  },
  "ansible ansible-playbook": { sends: /^./ },
  glab: { values: "-R|--repo", sends: allBut("\\S+ (view|list|diff|status|trace)") },
});
