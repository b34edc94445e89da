import { canonicalPath } from "../../base/paths.ts";
import { DOCUMENT_FORMAT } from "../../extensions/documents.ts";
import type { Setting } from "../../gate/action.ts";
import { machineOf } from "../../gate/places.ts";
import { noPolicy } from "../../gate/refusals.ts";
import { preferQuickStart } from "../../policy/cedar.ts";
import { Policies } from "../../policy/load.ts";
import type { Here } from "../here.ts";
import { warn } from "../output.ts";

/** For commands that authorize nothing. They read the working file as if it were trusted, and say when it is not. */
export async function settingAsWritten({ store, workspace }: Here, file?: string): Promise<Setting> {
  preferQuickStart();
  const base = { store, workspace, machine: machineOf(process.env) };
  if (file !== undefined) return { ...base, policies: [await new Policies(DOCUMENT_FORMAT).fromFile(store, file)] };
  const governing = await new Policies(DOCUMENT_FORMAT).asWritten(store, workspace);
  if (!governing) throw noPolicy(workspace.root);
  if (governing.untrusted)
    warn(".shiin/policy.toml is not trusted as it stands. This shows what it would decide after `shiin trust`.");
  return { ...base, policies: governing.policies };
}

/** The same policy, for a request that names its own workspace. */
export function rootedAt(setting: Setting, root: string): Setting {
  return { ...setting, workspace: { ...setting.workspace, root: canonicalPath(root) } };
}
