// Changes to what Shiin remembers of MCP servers and of sessions' postures. Whatever can end a hold loosens.
import { sha256 } from "../../proto/canonical.ts";
import { Code, ShiinError } from "../../proto/codes.ts";
import { acceptPin, type Pin } from "../store/mcp-tools.ts";
import { forgetPosture, signalPosture } from "../store/posture.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Change } from "./operator.ts";

/** Accepts the definition that the operator was shown, and no later one. */
export function acceptTool(pin: Pin): Change<void> {
  const { project, server, tool, latest } = pin;
  return (store) => ({
    result: undefined,
    events: [{ project, kind: "tool.accepted", details: { server, tool, definition: sha256(latest) } }],
    loosen() {
      if (acceptPin(store, pin)) return [];
      throw new ShiinError(Code.invalidInput, "The tool changed again meanwhile, so it is still held.", {
        remedy: "Run `shiin mcp accept` again.",
      });
    },
  });
}

/** A sign-in to an MCP server takes effect through `finish`, once it is logged. A sign-out already has. */
export function changeLogin(
  project: string,
  kind: "mcp.login" | "mcp.logout",
  server: string,
  finish?: () => void,
): Change<void> {
  return () => ({ result: undefined, events: [{ project, kind, details: { server } }], finish });
}

/** Sends a session's posture a signal, or with null starts it afresh. */
export function changePosture({ root, project }: Workspace, session: string, signal: string | null): Change<void> {
  return (store) => ({
    result: undefined,
    events: [{ project: project.root, kind: "posture.changed", details: { session, signal } }],
    loosen(now) {
      if (signal === null) forgetPosture(store, root, session);
      else signalPosture(store, root, session, { signal, at: Date.parse(now) });
      return [];
    },
  });
}
