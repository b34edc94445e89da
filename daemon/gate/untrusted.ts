// The person is told once of each policy text that restricts without being trusted.
import { printable } from "../base/text.ts";
import { isFirstSight } from "../store/trust.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Classified } from "./classify.ts";
import type { Context } from "./context.ts";
import { shortPath } from "./explanation.ts";
import type { Outcome } from "./outcome.ts";

export function withTrustNotices(outcome: Outcome, { others }: Classified, context: Context): Outcome {
  const notices = [context, ...others]
    .filter(
      ({ workspace, policies }) =>
        policies.untrusted && isFirstSight(context.store, workspace.root, policies.untrusted),
    )
    .map(({ workspace, policies }) => trustNotice(workspace, policies.remote !== undefined, context));
  return notices.length === 0 ? outcome : { ...outcome, notice: [outcome.notice ?? [], notices].flat().join("\n") };
}

function trustNotice({ root, enrolled }: Workspace, isTeams: boolean, { workspace, machine }: Context): string {
  const isOwn = root === workspace.root;
  const folder = isOwn ? "this folder" : printable(shortPath(root, workspace.root, machine.home), 200);
  const where = isOwn ? "" : " there";
  if (!enrolled) {
    return `Shiin: the policy of ${folder} is not trusted, so it restricts and allows nothing. Run \`shiin setup\`${where} to trust it${isTeams ? "" : ", or `shiin uninstall` to switch it off"}.`;
  }
  return `Shiin: ${isOwn ? "" : `${folder}/`}.shiin/policy.toml is not the trusted text, so its changes can only restrict. Review them with \`shiin trust\`${where}.`;
}
