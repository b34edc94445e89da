// What a protocol is given to send, and how it answers.
import { homedir } from "node:os";
import { resolve } from "node:path";
import { createSecureContext } from "node:tls";
import { messageOf } from "../../proto/codes.ts";
import type { AuditEvent, RequestPayload } from "../../proto/evidence.ts";
import { readConfig } from "../base/config.ts";
import { readText } from "../base/files.ts";
import type { Home } from "../base/home.ts";
import { type Outbound, outboundOf } from "../base/outbound.ts";
import { authoritiesOf } from "../base/upstream.ts";

export const SEND_TIMEOUT_MS = 30_000;

/** An event or a checkpoint on its way out. */
export interface Outgoing {
  /** The same each time that it is sent. */
  id: string;
  seq: number;
  kind: string;
  timestamp: string;
  /** The line of the log, or the checkpoint's signed file. */
  text: string;
  event?: AuditEvent;
  /** Of the request that the event is, or answers. */
  request?: RequestPayload;
}

/** The log that a batch is from. */
export interface SentLog {
  id: string;
  project: string;
}

export type Delivery =
  | { kind: "accepted" }
  /** Some or all of the batch was refused for what it holds, and must not be sent again unasked. */
  | { kind: "refused"; count: number; why: string }
  | { kind: "too-large" };

export interface Sender {
  /** Whether "accepted" means that the receiver has taken charge of the batch, and not only read it. */
  readonly isAcknowledged: boolean;
  /** Rejects when the batch may not have arrived. Anything but a `SendFailure` is worth another try soon. */
  send(batch: Outgoing[], log: SentLog): Promise<Delivery>;
  close(): void;
}

export class SendFailure extends Error {
  /** `retry` is how many milliseconds the receiver asked for, or "never" when asking again will not help. */
  constructor(
    message: string,
    readonly retry?: number | "never",
  ) {
    super(message);
  }
}

/** With the certificates of the `[export]` table. */
export function exportOutboundOf(home: Home): Outbound {
  const { ca_file, client_file } = readConfig(home).export;
  const { variables } = outboundOf(home);
  if (!ca_file && !client_file) return { variables };
  const read = (file: string) => readText(resolve(home.dir, file.replace(/^~(?=\/)/, homedir())));
  try {
    const client = client_file ? read(client_file) : undefined;
    const ca = [...authoritiesOf(variables), ...(ca_file ? [read(ca_file)] : [])];
    return { variables, secureContext: createSecureContext({ ca, cert: client, key: client }) };
  } catch (error) {
    throw new SendFailure(`\`export.ca_file\` or \`export.client_file\` could not be used: ${messageOf(error)}`);
  }
}
