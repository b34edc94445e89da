// Commands that only show what they would do: a subcommand's help, and the dry runs of well-known tools.
import type { Command } from "../engine/action.ts";

const HELP = /^[\w-]+(?: [a-z][a-z:.-]*){0,3} --?help$/;
/** These hand `--help` to a script or another program, which may ignore it. */
const PASSES_ON = /^(?:npm|pnpm|yarn|bun|deno|just|task|mise|poe|invoke|inv|turbo|nx)$|(?:^| )(?:run|exec|ssh)(?: |$)/;

const DRY_RUNS = [
  ["(?:npm|pnpm|bun|cargo|poetry|uv|jsr|deno|(?:dart|flutter) pub) publish|wrangler deploy", "--dry-run"],
  ["kubectl create", "--dry-run=client"],
  ["wrangler (?:d1|kv|r2)", "--local"],
  ["ansible-playbook", "--syntax-check|--list-(?:tasks|tags|hosts)"],
  ["alembic (?:up|down)grade", "--sql"],
  ["(?:php )?artisan migrate", "--pretend"],
  [String.raw`(?:php )?\S*console doctrine:schema:update(?!.* (?:-f|--force))`, "--dump-sql"],
  [String.raw`\S* ?manage\.py migrate`, "--plan|--check"],
].map(([start, option]) => new RegExp(`^(?:${start})(?: .*)? (?:${option})(?: |$)`));
/** What could take the option back, or make it an operand. */
const UNDOES = / --(?: |$)|--no-(?:dry|local)|--remote|--dry-run(?:=(?!client)| false)/;

export function isRehearsal({ program, text, aliases = [], kind }: Command): boolean {
  if (kind === "unknown") return false;
  if (HELP.test(text)) return !PASSES_ON.test(program) && !PASSES_ON.test(text);
  if (program === "make") return aliases.some((typed) => /^make (?:-n|--dry-run|--just-print) /.test(typed));
  return !UNDOES.test(text) && DRY_RUNS.some((dryRun) => dryRun.test(text));
}
