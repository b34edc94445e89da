// A paired device's signed answer: checking its signature when it arrives, and again wherever a log holds it.
import { verify } from "node:crypto";
import { canonicalJson, type Digest, sha256 } from "../../proto/canonical.ts";
import type { AuditEvent } from "../../proto/evidence.ts";
import { REMOTE_ANSWER_TYPE, type SignedAnswer } from "../../proto/remote.ts";
import { signedBytes } from "../base/dsse.ts";

/** As the log has it. The key and the signature are in base64url. */
export interface AnswerProof {
  answer: string;
  signature: string;
  public_key: string;
}

export function deviceIdOf(publicKey: string): Digest {
  return sha256(Buffer.from(publicKey, "base64url"));
}

/** Undefined unless the key signed this very text, which is canonical and names that key. Its shape is not checked. */
export function verifiedAnswer({ answer, signature, public_key }: AnswerProof): SignedAnswer | undefined {
  try {
    const key = { format: "jwk", key: { kty: "OKP", crv: "Ed25519", x: public_key } } as const;
    const bytes = signedBytes(REMOTE_ANSWER_TYPE, Buffer.from(answer));
    if (!verify(null, bytes, key, Buffer.from(signature, "base64url"))) return undefined;
    const signed: SignedAnswer = JSON.parse(answer);
    return canonicalJson(signed) === answer && signed.approver_id === deviceIdOf(public_key) ? signed : undefined;
  } catch {
    return undefined;
  }
}

/** How many answers of a log one key signed. */
export interface Signer {
  device: string;
  key_id: Digest;
  answers: number;
}

const ANSWERED = ["allow_once", "allow_always", "deny"];

/** Is given a log's events in order, and checks that what it says of each device's answer is what the device signed. */
export class LoggedAnswers {
  readonly #signers = new Map<Digest, Signer>();
  /** Of the open requests, by ticket. */
  readonly #bindings = new Map<unknown, unknown>();
  /** An answer's grant is the next event. */
  #last: SignedAnswer | undefined;

  get signers(): Signer[] {
    return [...this.#signers.values()];
  }

  /** What is wrong with the event, if anything. */
  check({ kind, payload }: AuditEvent): string | undefined {
    if (kind !== "approval.requested" && kind !== "approval.resolved" && kind !== "grant.created") return undefined;
    const fields: Record<string, unknown> = payload;
    const [, device] = /^device:(.*)/s.exec(String(fields.actor)) ?? [];
    if (kind === "grant.created") {
      const signed = this.#last;
      const isSigned = fields.kind === "scoped" ? fields.scope === signed?.scope : fields.binding === signed?.binding;
      const isSound = device === undefined || (isSigned && fields.ticket === signed?.ticket);
      return isSound ? undefined : "grants something other than what the device signed";
    }
    const binding = this.#bindings.get(fields.ticket);
    if (kind === "approval.requested") this.#bindings.set(fields.ticket, fields.binding);
    else this.#bindings.delete(fields.ticket);
    if (device === undefined || !ANSWERED.includes(String(fields.state))) return undefined;

    const signed = verifiedAnswer(fields as unknown as AnswerProof);
    if (!signed) return "is a device's answer whose signature does not verify";
    const agrees = signed.ticket === fields.ticket && signed.resolution === fields.state;
    if (!agrees || (binding ?? signed.binding) !== signed.binding) return "is not the answer that the device signed";
    this.#last = signed;
    const answers = (this.#signers.get(signed.approver_id)?.answers ?? 0) + 1;
    this.#signers.set(signed.approver_id, { device, key_id: signed.approver_id, answers });
    return undefined;
  }
}
