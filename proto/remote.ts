// What a machine and a paired device say to each other through an ntfy server. docs/formats.md has the encoding.
// The approver's page is built from this file too, so it imports nothing.

export const REMOTE_ANSWER_SCHEMA = "shiin.remote-answer/v1";
export const REMOTE_ANSWER_TYPE = "application/vnd.shiin.remote-answer+json";

/** The longest that a signed answer can take to reach the machine. */
export const ANSWER_SECONDS = 600;

/** An ntfy server, and the access token that it needs, if any. */
export interface NtfyServer {
  server: string;
  token?: string;
}

/** What the machine keeps of a pairing, encrypted. Keys are in base64url. */
export interface DeviceSecrets extends NtfyServer {
  /** The approver's page, which a notification opens. */
  page: string;
  /** The device's Ed25519 key. */
  public_key: string;
  /** What both sides agreed on. The topics and the keys of both directions are derived from it. */
  secret: string;
}

/** The params of `shiin.remote.pair`, besides the credential. */
export interface NewDevice {
  name: string;
  /** The folder where the person is, whose project's log must record the pairing. */
  workspace: string;
  /** It answers only for that project. */
  here: boolean;
  secrets: DeviceSecrets;
}

/** What a device signs. Times are ISO 8601, by the device's clock. */
export interface SignedAnswer {
  schema: typeof REMOTE_ANSWER_SCHEMA;
  /** Names the pairing, so that the answer counts on no other machine. */
  audience: string;
  /** The digest of the device's public key. */
  approver_id: string;
  ticket: string;
  binding: string;
  nonce: string;
  resolution: "allow_once" | "allow_always" | "deny";
  /** With `allow_always`: the digest of the scope, and how long the grant lasts. */
  scope?: string;
  ttl_seconds?: number;
  /** With `deny`: the digest of the person's words, which the log does not hold. */
  reason?: string;
  issued_at: string;
  expires_at: string;
}

/** Each kind's `sequence` must rise, so that a message from the server's cache does nothing twice. */
export type FromDevice = { sequence: number } & DeviceSays;

export type DeviceSays =
  | { kind: "answer"; answer: string; signature: string; reason?: string }
  | { kind: "away"; away: boolean }
  | { kind: "sync" | "panic" | "unpair" };

/** The machine's whole state for one device, so that the one with the highest `sequence` is all that it needs. */
export interface FromMachine {
  sequence: number;
  /** The highest sequence number that the machine has taken from the device. */
  heard: number;
  /** The device is no longer paired. */
  removed?: true;
  /** Its name on the machine, and the only project that it answers for. */
  device: string;
  project?: string;
  away: boolean;
  panic: boolean;
  open: OpenEntry[];
  /** How many open requests are not listed. */
  more: number;
  ended: EndedEntry[];
  /** The latest answers that did not count, by their message's sequence number. */
  refused: { sequence: number; why: string }[];
  /** Those of the open requests that the device has not been sent yet, as far as they fit. */
  cards: Card[];
}

export interface OpenEntry {
  ticket: string;
  nonce: string;
  /** The agent is waiting. Otherwise it has the ticket, and must retry. */
  waiting: boolean;
  /** How long it had left when the message was sent. */
  seconds: number;
}

export interface EndedEntry {
  ticket: string;
  /** A hold's state. */
  state: string;
  /** This device answered it. */
  here: boolean;
}

/** A request in words. Controls and invisible characters are already escaped, except for the ends of lines. */
export interface Card {
  ticket: string;
  binding: string;
  agent: string;
  project: string;
  /** The folder, task and session. */
  context: string;
  summary: string;
  command?: string;
  /** The text that would be written, or a tool's arguments. */
  preview?: string;
  isDiff: boolean;
  effects: { type: string; subject: string; held: boolean; risky: boolean; note?: string }[];
  /** How many effects are not listed, by type, in words. */
  omitted?: string;
  reasons: string[];
  runs?: { text: string; outside: boolean };
  warnings: string[];
  /** What did not fit in the message, in words. */
  cut: string[];
  /** What "allow similar" can cover, narrowest first. */
  scopes: { digest: string; text: string }[];
}

/** A device, or a setting of [notify], that the daemon cannot reach. */
export interface Unreached {
  name: string;
  fault: string;
}
