// Makes a bundle from a valid policy, and tries its cases as a member would be decided.
import { canonicalJson } from "../../proto/canonical.ts";
import { Code, ShiinError } from "../../proto/codes.ts";
import { LIMITS } from "../../proto/limits.ts";
import { BUNDLE_PAYLOAD_TYPE, type BundleFile, TEAM_BUNDLE_SCHEMA, type TeamBundle } from "../../proto/team.ts";
import { attempt, realDisk } from "../base/disk.ts";
import { envelopeOf } from "../base/dsse.ts";
import { replaceFile } from "../base/files.ts";
import { DOCUMENT_FORMAT } from "../extensions/documents.ts";
import { machineOf } from "../gate/places.ts";
import { openBundle, teamKeyId } from "../policy/bundle.ts";
import { grantsCapability, Policies } from "../policy/load.ts";
import { type Team, teamOf } from "../policy/membership.ts";
import { requireValid, type Source, sourceFrom } from "../policy/source.ts";
import { type PolicyCaseResult, runPolicyCases } from "../reports/policy-cases.ts";
import type { Here } from "../workspace/workspace.ts";
import type { SigningKey } from "./keys.ts";

const STANDARD_PROJECT = 'version = 1\nextends = "standard"\n';

export interface SignedBundle {
  text: string;
  /** As a member would read it. */
  team: Team;
}

export function signBundle(
  source: Source,
  signer: SigningKey,
  terms: { version: number; expires?: Date },
): SignedBundle {
  const { text: policy, documents } = requireValid(source);
  const bundle: TeamBundle = {
    schema: TEAM_BUNDLE_SCHEMA,
    version: terms.version,
    signed_at: new Date().toISOString(),
    expires_at: terms.expires?.toISOString(),
    policy,
    documents: documents.map(({ reference, document, chain }) => ({ reference, document, chain })),
  };
  const { secret, key, handovers } = signer;
  const file: BundleFile = {
    ...envelopeOf(BUNDLE_PAYLOAD_TYPE, Buffer.from(canonicalJson(bundle)), secret, teamKeyId(key)),
    handovers: handovers.length > 0 ? handovers : undefined,
  };
  const text = `${JSON.stringify(file)}\n`;
  if (text.length > LIMITS.payloadBytes) {
    const message = `The bundle would be over the limit of ${LIMITS.payloadBytes / 2 ** 20} MiB.`;
    throw new ShiinError(Code.tooLarge, message, { remedy: "Name fewer or smaller documents." });
  }
  return { text, team: teamOf({ source: "", key, environment: {}, isMachineWide: false }, openBundle(text, key)) };
}

/** The clock orders bundles that are signed on different machines. The last known versions cover one that is behind. */
export function nextVersion(keyFile: string, { key }: SigningKey, out: string): number {
  const published = attempt(() => openBundle(realDisk.text(out, LIMITS.payloadBytes) ?? "", key).bundle.version);
  const noted = Number(realDisk.text(versionFileOf(keyFile)));
  return Math.max(Date.now(), ...[published, noted].map((last) => (Number.isSafeInteger(last) ? Number(last) + 1 : 0)));
}

/** The key's folder may be read-only, and then the clock alone must do. */
export function noteVersion(keyFile: string, version: number): void {
  attempt(() => replaceFile(versionFileOf(keyFile), `${version}\n`));
}

function versionFileOf(keyFile: string): string {
  return `${keyFile}.version`;
}

/** A policy that can allow nothing by itself is tried above a project that extends the standard preset. */
export function runTeamCases(team: Team, folder: string, { store, workspace }: Here): Promise<PolicyCaseResult[]> {
  return runPolicyCases(folder, { store, workspace }, async () => {
    const loader = new Policies(DOCUMENT_FORMAT);
    const project = grantsCapability(team.layer) ? undefined : sourceFrom(STANDARD_PROJECT, "policy.toml");
    const trusted = await loader.merged(team.layer, project);
    const policies = { trusted, restricting: [await loader.ceilingOf(team)], governs: true, team };
    return { store, workspace, machine: machineOf(process.env), policies };
  });
}
