import { onTestFinished } from "vitest";
import { scratch } from "../../support/scratch.ts";
import { agentIn, FILES } from "../../support/undo.ts";

/** A repository with one commit and an agent in it, under the standard preset unless a policy is given. */
export async function project({ files = {}, policy = undefined, config = undefined } = {}) {
  const machine = scratch({ ...FILES, ...files });
  machine.git("add", "-A");
  machine.git("commit", "-qm", "First");
  const agent = await agentIn(machine, policy);
  onTestFinished(agent.close);
  if (config) machine.write({ [machine.state.config]: `[undo]\n${config}\n` });
  return agent;
}
