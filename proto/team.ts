// A team's policy as it is published. schemas/team-bundle.schema.json holds the payload's shape as JSON Schema.
import type { Envelope } from "./evidence.ts";
import type { PolicyDocument } from "./policy.ts";

export const TEAM_BUNDLE_SCHEMA = "shiin.team-bundle/v1";
export const BUNDLE_PAYLOAD_TYPE = "application/vnd.shiin.team-bundle+json";
/** The payload is the next key, as DER SubjectPublicKeyInfo. The key before it signs. */
export const HANDOVER_PAYLOAD_TYPE = "application/vnd.shiin.team-handover";

export interface TeamBundle {
  schema: typeof TEAM_BUNDLE_SCHEMA;
  /** Higher than that of every bundle which the same key signed before. */
  version: number;
  signed_at: string;
  /** From then on its restrictions stay, and its allow rules do not count. */
  expires_at?: string;
  /** The policy file's text. */
  policy: string;
  /** The documents that it names, resolved, so that a member fetches nothing else. */
  documents: Pick<PolicyDocument, "reference" | "document" | "chain">[];
}

/** A bundle's file: a DSSE envelope, with the handovers that lead from the team's first key to its signer. */
export interface BundleFile extends Envelope {
  handovers?: Envelope[];
}
