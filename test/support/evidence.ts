import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { initKeys } from "../../daemon/audit/key-changes.ts";
import { Recorder } from "../../daemon/audit/recorder.ts";
import { readReplays } from "../../daemon/audit/replays.ts";
import { reproduce } from "../../daemon/audit/rerun.ts";
import { readWorkingPolicy, trustPolicy } from "../../daemon/cli/policy/enrol.ts";
import { requestOf, snapshotDigestOf } from "../../daemon/engine/request.ts";
import { DOCUMENT_FORMAT } from "../../daemon/extensions/documents.ts";
import { decideCase, withBuiltIns } from "../../daemon/gate/cases.ts";
import { Gate } from "../../daemon/gate/gate.ts";
import { decisionOf } from "../../daemon/gate/messages.ts";
import { machineOf } from "../../daemon/gate/places.ts";
import { writePreset } from "../../daemon/install/project-files.ts";
import { compileWithDocuments } from "../../daemon/policy/compile.ts";
import { rootedAt } from "../../daemon/reports/check.ts";
import { Store } from "../../daemon/store/store.ts";
import { enrol } from "../../daemon/store/trust.ts";
import { findWorkspace } from "../../daemon/workspace/workspace.ts";
import { decideWith } from "./requests.ts";
import { scratch } from "./scratch.ts";

export const evidenceConfig = (more = "") => `[evidence]\nenabled = true\nkey_store = "file"\n${more}`;

/**
 * A scratch project under its own policy or the standard preset, with evidence on and keys in a file.
 * `decide` takes a shell line, and `settle` waits for the checkpoint.
 */
export async function withEvidence(files = { ".env": "A=1\n", "src/a.ts": "" }) {
  const machine = scratch(files);
  const store = new Store(machine.state);
  const gate = new Gate(machine.env);
  onTestFinished(async () => {
    await gate.close();
    store.close();
  });
  machine.write({ [machine.state.config]: evidenceConfig() });
  const workspace = findWorkspace(store, machine.project);
  const here = { home: machine.state, store, workspace };
  if (!files[".shiin/policy.toml"]) writePreset(machine.path(".shiin/policy.toml"), "standard");
  const source = await readWorkingPolicy(here);
  // Trusting the text that is enrolled already logs nothing, so the log starts with the first decision.
  enrol(store, workspace.project.root, source);
  await trustPolicy(here, source);
  const { key } = await initKeys(store);
  const { project } = workspace;
  const decide = decideWith(gate, machine, "claude-code");
  const fileOf = ({ decision }, kind) => join(project.evidence, `${decision.request_id}.${kind}.json`);
  const checkpoint = join(project.evidence, "checkpoint.json");
  return { machine, store, workspace, project, key, decide, fileOf, checkpoint, settle: () => gate.close() };
}

/** What every replay file of the project gives when it is decided again, by request id. */
export async function replayAll({ machine, project }) {
  const replayed = {};
  for await (const replay of readReplays(machine.state, project)) {
    const { decision, reason } = (await reproduce(replay)).after;
    replayed[replay.record.request.id] = { decision, reason };
  }
  return replayed;
}

/** Decides a folder's test vectors and records them as the gate would. Returns what each expects, by request id. */
export async function recordVectors({ machine, store, workspace, project }, folder) {
  const recorder = new Recorder(store, {});
  const expected = {};
  for (const name of readdirSync(folder)) {
    const vector = JSON.parse(readFileSync(join(folder, name), "utf8"));
    vector.action_request.id = crypto.randomUUID();
    const policies = [await compileWithDocuments(withBuiltIns(vector.policy), DOCUMENT_FORMAT)];
    const setting = {
      store,
      workspace,
      machine: machineOf(machine.env),
      policies: { trusted: policies[0], restricting: [] },
    };
    const { situation, verdict } = await decideCase(vector, rootedAt(setting, vector.action_request.workspace.root));
    const request = requestOf(situation.action, snapshotDigestOf(policies));
    const decision = decisionOf(request.id, verdict.reason, "");
    await recorder.decision(project, {
      request,
      decision,
      evaluation: { situation, policies, verdict },
      transitions: [],
    });
    expected[request.id] = vector.expected;
  }
  await recorder.close();
  return expected;
}

/** The payload of a signed file, unchecked. */
export function payloadOf(file) {
  return JSON.parse(Buffer.from(JSON.parse(readFileSync(file, "utf8")).payload, "base64"));
}
