import { DOCUMENT_FORMAT } from "../../extensions/documents.ts";
import type { Context } from "../../gate/context.ts";
import { machineOf } from "../../gate/places.ts";
import { noPolicy } from "../../gate/ungoverned.ts";
import { Policies } from "../../policy/load.ts";
import type { Here } from "../here.ts";
import { warn } from "../output.ts";

/** For commands that authorize nothing. They read the working file as if it were trusted, and say when it is not. */
export async function contextAsWritten({ store, workspace }: Here, file?: string): Promise<Context> {
  const base = { store, workspace, machine: machineOf(process.env) };
  const loader = new Policies(DOCUMENT_FORMAT);
  if (file !== undefined) return { ...base, policies: await loader.fromFile(store, file, workspace) };
  const policies = await loader.asWritten(store, workspace);
  if (!policies.governs) throw noPolicy(workspace.root);
  if (policies.untrusted)
    warn(".shiin/policy.toml is not trusted as it stands. This shows what it would decide after `shiin trust`.");
  return { ...base, policies, loader };
}
