import { loadDocuments } from "../../daemon/extensions/hushspec/load.ts";
import { parsePolicy } from "../../daemon/policy/parse.ts";
import { sourceFrom } from "../../daemon/policy/source.ts";
import { Store } from "../../daemon/store/store.ts";
import { enrol } from "../../daemon/store/trust.ts";
import { findWorkspace } from "../../daemon/workspace/workspace.ts";

/** As `machine.enrol(text)`, without starting a process or logging it. */
export function enrolInProcess(machine, text) {
  const [home, file] = [machine.state, machine.path(".shiin/policy.toml")];
  machine.write({ [file]: text });
  const layer = { layer: "workspace", file, home, place: () => ({ line: 1, text: "" }) };
  const { entries, diagnostics } = loadDocuments(parsePolicy(text, file), layer);
  const error = diagnostics.find(({ severity }) => severity === "error");
  if (error) throw new Error(error.message);
  const store = new Store(home);
  try {
    enrol(store, findWorkspace(store, machine.project).project.root, sourceFrom(text, file, entries));
  } finally {
    store.close();
  }
  return machine;
}
