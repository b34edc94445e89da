// How a machine and a device come to share a secret. The link carries the machine's X25519 key and a one-time secret,
// under which the device replies with its own keys. Someone who saw the link can reply too, but cannot work out the
// code that the person's device shows, so cannot make the terminal show it.
import type { NtfyServer } from "../../proto/remote.ts";
import { isSecureUrl } from "../../proto/urls.ts";
import { type Bytes, digestOfBytes, fromBase64Url, randomOctets, toBase64Url, toHex } from "./bytes.ts";
import { deriveChannel, deriveOctets, deriveTopic, type SealedChannel, seal, type WebKey } from "./channel.ts";
import { publishSealed } from "./ntfy.ts";

export const MAX_DEVICE_NAME = 40;

/** What the link holds. It is all after the `#`, which a browser sends to no server. */
export interface Invitation extends NtfyServer {
  machine: string;
  exchange_key: string;
  secret: string;
}

/** The device's reply. */
export interface Greeting {
  name: string;
  exchange_key: string;
  public_key: string;
}

/** All that follows from a pairing's secret. */
export interface Channels {
  audience: string;
  toDevice: SealedChannel;
  toMachine: SealedChannel;
  /** The topic of the notifications, which the ntfy app subscribes to. */
  alerts: string;
}

/** What a device keeps of one machine. None of its keys can be exported. */
export interface Pairing extends Channels {
  relay: NtfyServer;
  machine: string;
  approver_id: string;
  signing: WebKey;
  /** To compare with the terminal's. It goes once the machine has accepted the device. */
  code?: string;
  sequence: number;
}

interface KeyPair {
  publicKey: WebKey;
  privateKey: WebKey;
}

export async function channelsOf(secret: string): Promise<Channels> {
  const bytes = fromBase64Url(secret);
  return {
    audience: toHex(await deriveOctets(bytes, "audience", 16)),
    toDevice: await deriveChannel(bytes, "to device"),
    toMachine: await deriveChannel(bytes, "to machine"),
    alerts: await deriveTopic(bytes, "alerts"),
  };
}

export function greetingChannel({ secret }: Invitation): Promise<SealedChannel> {
  return deriveChannel(fromBase64Url(secret), "greeting");
}

/** The machine's side. `accept` throws if the greeting's keys are not valid. */
export async function invite(relay: NtfyServer, machine: string) {
  const exchange = (await crypto.subtle.generateKey("X25519", false, ["deriveBits"])) as KeyPair;
  const secret = toBase64Url(randomOctets(16));
  const invitation: Invitation = { ...relay, machine, exchange_key: await publicHalfOf(exchange), secret };
  const accept = (greeting: Greeting) => agree(exchange, greeting.exchange_key, invitation, greeting);
  return { invitation, accept };
}

/** The device's side: makes its keys, and greets the machine. */
export async function acceptInvitation(invitation: Invitation, name: string): Promise<Pairing> {
  const exchange = (await crypto.subtle.generateKey("X25519", false, ["deriveBits"])) as KeyPair;
  const signing = (await crypto.subtle.generateKey("Ed25519", false, ["sign"])) as KeyPair;
  const greeting = { name, exchange_key: await publicHalfOf(exchange), public_key: await publicHalfOf(signing) };
  const { secret, code } = await agree(exchange, invitation.exchange_key, invitation, greeting);
  const { server, token, machine } = invitation;
  const channel = await greetingChannel(invitation);
  for (const message of await seal(channel, greeting)) await publishSealed(invitation, channel.topic, message);
  return {
    ...(await channelsOf(secret)),
    relay: { server, token },
    machine,
    approver_id: await digestOfBytes(fromBase64Url(greeting.public_key)),
    signing: signing.privateKey,
    code,
    sequence: 0,
  };
}

export function invitationLink(page: string, { server, token, machine, exchange_key, secret }: Invitation): string {
  const fields = new URLSearchParams({ s: server, m: machine, k: exchange_key, c: secret, ...(token && { t: token }) });
  return `${page.replace(/#.*/s, "")}#${fields}`;
}

/** Undefined unless it is a whole pairing link. */
export function invitationIn(link: string): Invitation | undefined {
  const fields = new URLSearchParams(link.trim().replace(/^[^#]*#/s, ""));
  const [server = "", machine = "", exchange_key = "", secret = "", token] = [..."smkct"].map(
    (name) => fields.get(name) ?? undefined,
  );
  const isWhole =
    isSecureUrl(server) && machine !== "" && /^[\w-]{43}$/.test(exchange_key) && /^[\w-]{22}$/.test(secret);
  return isWhole ? { server, token, machine: machine.slice(0, MAX_DEVICE_NAME), exchange_key, secret } : undefined;
}

async function agree(own: KeyPair, theirs: string, invitation: Invitation, greeting: Greeting) {
  const other = await crypto.subtle.importKey("raw", fromBase64Url(theirs), "X25519", false, []);
  const shared: Bytes = new Uint8Array(
    await crypto.subtle.deriveBits({ name: "X25519", public: other }, own.privateKey, 256),
  );
  const keys = `pairing ${invitation.exchange_key} ${greeting.exchange_key} ${greeting.public_key}`;
  const secret = await deriveOctets(shared, keys, 32, fromBase64Url(invitation.secret));
  const number = new DataView((await deriveOctets(secret, "code", 4)).buffer).getUint32(0) % 1_000_000;
  return { secret: toBase64Url(secret), code: String(number).padStart(6, "0").replace(/^.../, "$& ") };
}

async function publicHalfOf({ publicKey }: KeyPair): Promise<string> {
  return toBase64Url(new Uint8Array(await crypto.subtle.exportKey("raw", publicKey)));
}
