// What `shiin exec` and the MCP proxy ask of the gate, and what they are told.
import { digestOf } from "../../proto/canonical.ts";
import type { Enforcement, ExecRequest } from "../../proto/enforcement.ts";
import { type McpRequest, resourceActionType, toolActionType } from "../../proto/mcp.ts";
import { admissionIn, decisionIn, type Outcome } from "../gate/outcome.ts";
import type { Proposal } from "../gate/proposal.ts";

/** Both wrappers wait for as long as the daemon shows that it is working. */
const SAVE_PATIENCE_MS = 45_000;

export function execProposal(request: ExecRequest): Proposal {
  const operations: Proposal["operations"] = [{ op: "exec", argv: request.argv }];
  return {
    ...basisOf(request),
    host: { name: "shiin-exec" },
    actionType: "shell.exec",
    operations,
    // The action's line joins the words, and an approval must tell `a b` from "a b".
    context: digestOf(request.argv),
    ...(request.confine && { launch: { argvFor: () => request.argv } }),
  };
}

export function mcpProposal(request: McpRequest): Proposal {
  const { server, call, definition, folders } = request;
  const isTool = "tool" in call;
  return {
    ...basisOf(request),
    host: { name: "shiin-mcp-proxy", tool: isTool ? call.tool : "resources/read" },
    actionType: isTool ? toolActionType(server, call.tool) : resourceActionType(server),
    operations: [
      isTool
        ? { op: "mcp-call", server, tool: call.tool, arguments: call.arguments ?? {} }
        : { op: "mcp-read", server, uri: call.uri },
    ],
    proxied: { definition, folders },
  };
}

/** Neither wrapper is ambient or leaves a call to another gate, so only monitor mode makes it abstain. */
export function enforcementOf(outcome: Outcome): Enforcement {
  const admission = admissionIn(outcome);
  const launcher = admission && [admission.program, admission.token];
  return { decision: decisionIn(outcome), monitored: outcome.kind === "abstain", notice: outcome.notice, launcher };
}

function basisOf({ id, agent, session, mode, workspace, cwd }: ExecRequest | McpRequest) {
  return { id, agent, session, mode, start: workspace, cwd, hold: "ticket" as const, patienceMs: SAVE_PATIENCE_MS };
}
