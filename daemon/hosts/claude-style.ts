// The payload that Claude Code sends before and after a tool, which Qwen Code copies.
import { optionalText, phaseOf, recordAt, text, without } from "./fields.ts";
import type { Fields, ToolCall } from "./host.ts";

/** The call, and its whole `input`. `incidental` lists, by tool, the arguments that a retry may change. */
export function readToolEvent(payload: Fields, incidental: Map<string, string[]>) {
  const phase = phaseOf(payload, ["PreToolUse"], ["PostToolUse", "PostToolUseFailure"]);
  const tool = text(payload, "tool_name");
  const input = recordAt(payload, "tool_input");
  const call = {
    phase,
    tool,
    input: without(input, incidental.get(tool)),
    cwd: optionalText(payload, "cwd"),
    session: optionalText(payload, "session_id"),
    callId: optionalText(payload, "tool_use_id"),
  } satisfies Partial<ToolCall>;
  return { call, input };
}
