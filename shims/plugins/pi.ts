// Shiin's extension for pi.
import { askHook, tellHook } from "./hooks.ts";

interface ToolEvent {
  type: string;
  toolName: string;
  toolCallId: string;
  input: object;
}

interface Context {
  cwd: string;
  hasUI: boolean;
  signal?: AbortSignal;
  sessionManager: { getSessionId(): string };
  ui: {
    confirm(title: string, message: string, options: { signal?: AbortSignal }): Promise<boolean>;
    notify(message: string, level: "warning"): void;
  };
}

interface Pi {
  on(event: string, handler: (event: ToolEvent, context: Context) => Promise<unknown>): void;
}

const REFUSED = "The person did not approve this action. Do not try it another way; ask them what they would prefer.";

/** A tool's result is left out. */
function payloadOf({ type, toolName, toolCallId, input }: ToolEvent, { cwd, hasUI, sessionManager }: Context) {
  return { event: { type, toolName, toolCallId, input }, cwd, hasUI, session_id: sessionManager.getSessionId() };
}

export default function shiin(pi: Pi): void {
  pi.on("session_start", () => tellHook("session"));

  // pi blocks the tool when this throws.
  pi.on("tool_call", async (event, context) => {
    const { ui, hasUI, signal } = context;
    const { decision, reason, systemMessage, updatedInput } = await askHook(payloadOf(event, context), signal);
    if (decision === "ask") {
      const agrees = await ui.confirm("Allow this action?", systemMessage ?? reason ?? "", { signal });
      if (agrees !== true) return { block: true, reason: REFUSED };
    } else if (systemMessage && hasUI) ui.notify(systemMessage, "warning");
    if (decision === "deny") return { block: true, reason };
    Object.assign(event.input, updatedInput);
    return undefined;
  });

  pi.on("tool_result", (event, context) => tellHook("after", payloadOf(event, context)));
}
