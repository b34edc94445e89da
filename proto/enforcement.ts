// For Shiin's own wrappers, `shiin exec` and the MCP proxy, which carry out a decision themselves.
import type { Decision, Mode } from "./action.ts";

/** The result of `shiin.exec` and `shiin.mcp.evaluate`. */
export interface Enforcement {
  decision: Decision;
  /** Monitor mode: the decision is recorded, and the action goes ahead whatever it is. */
  monitored: boolean;
  /** For the person only: why it was refused or held. */
  notice?: string;
  /** The program and arguments to start in the command's place, which run it inside the sandbox. Good for one start. */
  launcher?: string[];
}

/** Params of `shiin.exec`. */
export interface ExecRequest {
  id: string;
  agent: string;
  session: string;
  mode: Mode;
  /** The absolute folder from which the workspace is found. */
  workspace: string;
  cwd: string;
  argv: string[];
  /** The caller will start `launcher` if the answer has one. */
  confine?: boolean;
  /** How long a pending command may wait for an attached approver. */
  wait_ms?: number;
}
