// The MCP proxy's methods.
import type { McpObservation, McpRequest } from "../../../proto/mcp.ts";
import { validate } from "../../../proto/validate.ts";
import { continueCall, releaseContinuation, reserveContinuation } from "../../approvals/continuations.ts";
import { endHookedCall, takeHookedCall } from "../../entrances/hooked-calls.ts";
import { enforcementOf, mcpProposal } from "../../entrances/wrappers.ts";
import { callerBehind, noteProxy } from "../../extensions/mcp/one-gate.ts";
import { seeProxy } from "../../extensions/mcp/proxies.ts";
import { decisionOf, MESSAGES } from "../../gate/messages.ts";
import { answerFromPrompt, takePrompt } from "../../operator/host-prompt.ts";
import { seeTool } from "../../store/mcp-tools.ts";
import { findWorkspace } from "../../workspace/workspace.ts";
import type { Methods } from "../method.ts";
import { allowSending, mcpExchangeMethods } from "./mcp-exchange.ts";

/** The calls in flight, by process and request id. A proxy's calls share a connection, so it cannot hang up on one. */
const waits = new Map<string, AbortController>();

export const mcpMethods: Methods = {
  ...mcpExchangeMethods,

  async "shiin.mcp.evaluate"(params, { approvals, gate, store, pid, signal, keepAlive }) {
    const request = validate<McpRequest>("mcp-request", params, "The call");
    const key = `${pid} ${request.id}`;
    const wait = new AbortController();
    const leave = () => wait.abort("gone");
    waits.set(key, wait);
    signal.addEventListener("abort", leave);
    if (signal.aborted) leave();
    try {
      const hooked = callerBehind(store(), request.server, pid);
      const proposal = { ...mcpProposal(request), ...hooked, pid };
      const standing = await takeHookedCall(gate, { ...mcpProposal(request), id: request.id, pid }, request.continues);
      if (standing) {
        allowSending(pid, request.call);
        const reason = standing.isApproved ? "allow.grant" : "allow.policy";
        return { decision: decisionOf(request.id, reason, MESSAGES.allowed), monitored: false };
      }
      const { submit } = approvals.accessFor({ signal: wait.signal, keepAlive });
      const decide = async () => {
        const prompt = hooked && (await takePrompt(gate.recorder(), proposal));
        if (prompt) {
          const first = await submit(proposal);
          if (first.kind !== "hold") return first;
          await answerFromPrompt(gate.recorder(), prompt, first);
        }
        return submit(proposal, request.wait_ms);
      };
      const outcome = await (request.continues ? continueCall(gate.recorder(), request.continues, decide) : decide());
      if (outcome.kind === "allow") await reserveContinuation(gate.recorder(), outcome);
      if (outcome.kind === "allow" || outcome.kind === "abstain") allowSending(pid, request.call);
      if (outcome.kind === "abstain" && !outcome.decision)
        return { decision: decisionOf(request.id, "allow.policy", MESSAGES.allowed), monitored: true };
      return enforcementOf(outcome);
    } finally {
      signal.removeEventListener("abort", leave);
      waits.delete(key);
    }
  },

  async "shiin.mcp.cancel"(params, { pid, gate }) {
    const { id } = validate<{ id: string }>("mcp-cancellation", params, "The call");
    waits.get(`${pid} ${id}`)?.abort("gone");
    endHookedCall(id);
    await releaseContinuation(gate.recorder(), id);
    return null;
  },

  async "shiin.mcp.observe"(params, call) {
    const { server, workspace, tools, folders } = validate<McpObservation>("mcp-observation", params, "The call");
    const store = call.store();
    const { root, project } = findWorkspace(store, workspace);
    seeProxy({ pid: call.pid, server, root, folders });
    await store.waitUntilUnlocked();
    return store.exclusively(() => {
      noteProxy(store, root, server, call.pid);
      const pins = tools.map((tool) => seeTool(store, { project: project.root, server, tool: tool.name }, tool));
      return { changed: pins.flatMap((pin) => (pin?.changed ? pin.tool : [])) };
    });
  },
};
