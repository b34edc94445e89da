/** Reason codes explain a decision. They are stable: a program may match on them. */
export const REASON_CODES = [
  "allow.policy",
  "allow.grant",
  "allow.confined",
  "deny.identity",
  "deny.capability",
  "deny.policy",
  "deny.intent",
  "deny.risk",
  "deny.failure",
  "deny.builtin",
  "deny.unattended",
  "deny.default",
  "pending.identity",
  "pending.capability",
  "pending.intent",
  "pending.risk",
  "pending.opaque",
  "pending.grantable",
] as const;

export type ReasonCode = (typeof REASON_CODES)[number];

/** Error codes name an operational problem, never a decision. A code is never renumbered or reused. */
export const Code = {
  policyUnreadable: "SHIIN-POL-0001",
  policySyntax: "SHIIN-POL-0002",
  policyUnknownKey: "SHIIN-POL-0003",
  duplicateRuleId: "SHIIN-POL-0004",
  invalidGlob: "SHIIN-POL-0005",
  ruleNotCompiled: "SHIIN-POL-0006",
  policyValue: "SHIIN-POL-0007",
  ruleNeverMatches: "SHIIN-POL-0008",
  noPolicy: "SHIIN-POL-0009",
  staleSnapshot: "SHIIN-POL-0010",
  bundleRefused: "SHIIN-TEA-0001",
  bundleUnreachable: "SHIIN-TEA-0002",
  bundleMissing: "SHIIN-TEA-0003",
  unresolvablePath: "SHIIN-CLS-0001",
  logUnwritable: "SHIIN-AUD-0001",
  logBroken: "SHIIN-AUD-0002",
  keysUnavailable: "SHIIN-EVD-0001",
  evidenceInvalid: "SHIIN-EVD-0002",
  wrongCredential: "SHIIN-APR-0001",
  noSuchApproval: "SHIIN-APR-0002",
  databaseDamaged: "SHIIN-STO-0001",
  undoStore: "SHIIN-UND-0001",
  undoStopped: "SHIIN-UND-0002",
  invalidConfig: "SHIIN-CFG-0001",
  hostPayload: "SHIIN-HST-0001",
  hostSettings: "SHIIN-HST-0002",
  hushSpecInvalid: "SHIIN-HSP-0001",
  hushSpecUnresolved: "SHIIN-HSP-0002",
  mcpServer: "SHIIN-MCP-0001",
  internal: "SHIIN-GEN-0001",
  timedOut: "SHIIN-GEN-0002",
  invalidInput: "SHIIN-GEN-0003",
  tooLarge: "SHIIN-GEN-0004",
  daemonUnavailable: "SHIIN-GEN-0005",
  projectUnreadable: "SHIIN-GEN-0006",
} as const;

export type ErrorCode = (typeof Code)[keyof typeof Code];

/** What each error code means. */
export const ERROR_CODES: Record<ErrorCode, string> = {
  [Code.policyUnreadable]: "The policy file could not be read.",
  [Code.policySyntax]: "The policy file is not valid TOML.",
  [Code.policyUnknownKey]: "The policy uses an unknown key.",
  [Code.duplicateRuleId]: "A rule has a duplicate id.",
  [Code.invalidGlob]: "A rule has an invalid glob pattern.",
  [Code.ruleNotCompiled]: "A rule could not be compiled for the policy engine.",
  [Code.policyValue]: "A value in the policy is missing, or not one the key accepts.",
  [Code.ruleNeverMatches]: "A rule can never match.",
  [Code.noPolicy]: "No trusted policy governs this folder.",
  [Code.staleSnapshot]: "The request names a policy snapshot that is not the current one.",
  [Code.bundleRefused]: "A team's bundle was refused: it is altered, wrongly signed, older, expired or not valid.",
  [Code.bundleUnreachable]: "A team's bundle could not be fetched.",
  [Code.bundleMissing]: "This account follows a team, and has no usable copy of its bundle.",
  [Code.unresolvablePath]: "A path could not be canonicalized.",
  [Code.logUnwritable]: "The audit log could not be written.",
  [Code.logBroken]: "The audit log's hash chain is broken, or a line is malformed.",
  [Code.keysUnavailable]: "The key store is unavailable, or holds no usable key.",
  [Code.evidenceInvalid]: "A receipt, checkpoint or replay file does not verify.",
  [Code.wrongCredential]: "The operator's credential is missing or wrong.",
  [Code.noSuchApproval]: "The ticket or grant does not exist, or can no longer be changed.",
  [Code.databaseDamaged]: "The database is missing or damaged.",
  [Code.undoStore]: "Files could not be saved to the undo store, or read from it.",
  [Code.undoStopped]: "An undo stopped before it had put everything back.",
  [Code.invalidConfig]: "Shiin's configuration is not valid.",
  [Code.hostPayload]: "A host's payload could not be understood.",
  [Code.hostSettings]: "A host's settings could not be read or changed.",
  [Code.hushSpecInvalid]: "A HushSpec document is not valid.",
  [Code.hushSpecUnresolved]: "A HushSpec document's references could not be resolved.",
  [Code.mcpServer]: "The MCP server could not be reached, or broke the protocol.",
  [Code.internal]: "An internal error occurred, including a request that could not be evaluated.",
  [Code.timedOut]: "The operation timed out.",
  [Code.invalidInput]: "The input is not valid.",
  [Code.tooLarge]: "The input is larger than a stated limit.",
  [Code.daemonUnavailable]: "The daemon is not reachable, or could not start.",
  [Code.projectUnreadable]: "The project's folder cannot be read.",
};

/** A problem that a person can act on: `message` names the cause and `remedy` the next step. Never shown to an agent. */
export class ShiinError extends Error {
  override readonly name = "ShiinError";
  readonly code: ErrorCode;
  readonly remedy: string | undefined;

  constructor(code: ErrorCode, message: string, options: { remedy?: string; cause?: unknown } = {}) {
    super(message, { cause: options.cause });
    this.code = code;
    this.remedy = options.remedy;
  }

  /** Anything thrown, as a ShiinError. What was not one already is an internal error. */
  static from(thrown: unknown): ShiinError {
    // By name, because each bundle has its own copy of this class.
    if (thrown instanceof Error && thrown.name === "ShiinError") return thrown as ShiinError;
    return new ShiinError(Code.internal, messageOf(thrown), { remedy: "Run `shiin doctor`.", cause: thrown });
  }

  /** Cause, code and remedy as one piece of text. */
  describe(): string {
    return `${this.message} [${this.code}]${this.remedy ? `\n${this.remedy}` : ""}`;
  }
}

export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}
