// A team's signing key, as `team.key` and `team.pub`.
import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject } from "node:crypto";
import { existsSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Point } from "@noble/ed25519";
import { Code, messageOf, ShiinError } from "../../proto/codes.ts";
import type { Envelope } from "../../proto/evidence.ts";
import { HANDOVER_PAYLOAD_TYPE } from "../../proto/team.ts";
import { attempt } from "../base/disk.ts";
import { envelopeOf } from "../base/dsse.ts";
import { readText } from "../base/files.ts";
import { withPlainLineEnds } from "../base/text.ts";
import { MAX_HANDOVERS, type TeamKey, teamKeyId } from "../policy/bundle.ts";

const MAX_KEY_FILE_BYTES = 1 << 20;

export interface SigningKey {
  secret: KeyObject;
  key: TeamKey;
  /** From the team's first key to this one. Every bundle carries them, so a machine catches up however long it was away. */
  handovers: Envelope[];
}

/** Writes both files, and replaces neither. With `previous`, members who trust that key come to trust this one. */
export function generateTeamKey(folder: string, previous?: SigningKey) {
  const files = { secret: join(folder, "team.key"), public: join(folder, "team.pub") };
  const taken = Object.values(files).find(existsSync);
  if (taken) throw unusable(`${taken} exists, and a key is never overwritten.`, "Name another folder.");
  if (previous && previous.handovers.length >= MAX_HANDOVERS) {
    throw unusable(`The key has been replaced ${MAX_HANDOVERS} times.`, "Make a new one, and have members join again.");
  }
  const { privateKey, publicKey } = generateKeyPairSync("ed25519");
  const key = teamKeyOf(publicKey);
  const handovers = previous
    ? [
        ...previous.handovers,
        envelopeOf(HANDOVER_PAYLOAD_TYPE, Buffer.from(key, "base64"), previous.secret, teamKeyId(previous.key)),
      ]
    : [];
  const lines = handovers.map((handover) => `${JSON.stringify(handover)}\n`).join("");
  try {
    mkdirSync(folder, { recursive: true });
    const options = { flag: "wx", flush: true };
    writeFileSync(files.secret, privateKey.export({ type: "pkcs8", format: "pem" }) + lines, {
      ...options,
      mode: 0o600,
    });
    writeFileSync(files.public, publicKey.export({ type: "spki", format: "pem" }), options);
  } catch (cause) {
    throw unusable(`The key could not be written: ${messageOf(cause)}`, "Name a folder that you can write to.");
  }
  return { files, key };
}

export function readSigningKey(file: string): SigningKey {
  const text = keyFileText(file);
  const secret = attempt(() => createPrivateKey(text));
  const lines = text.split("\n").filter((line) => line.trim().startsWith("{"));
  const handovers = attempt(() => lines.map((line) => JSON.parse(line) as Envelope));
  if (secret?.asymmetricKeyType !== "ed25519" || !handovers) {
    throw unusable(`${file} is not a team's signing key.`, "Name the team.key that `shiin team keygen` wrote.");
  }
  return { secret, key: teamKeyOf(createPublicKey(secret)), handovers };
}

export function readTeamKey(file: string): TeamKey {
  const text = keyFileText(file);
  if (text.includes("PRIVATE KEY")) {
    throw unusable(`${file} is the team's secret key, which members must not have.`, "Name team.pub.");
  }
  const object = attempt(() => createPublicKey(text));
  if (object?.asymmetricKeyType !== "ed25519") {
    throw unusable(`${file} is not a team's public key.`, "Name the team.pub that `shiin team keygen` wrote.");
  }
  const key = teamKeyOf(object);
  // OpenSSL takes these, and anyone can sign under them.
  if (attempt(() => Point.fromBytes(Buffer.from(key, "base64").subarray(-32)).isSmallOrder()) !== false) {
    throw unusable(`${file} is a weak key, under which anyone can sign.`, "Ask the team for its team.pub.");
  }
  return key;
}

function teamKeyOf(publicKey: KeyObject): TeamKey {
  return publicKey.export({ type: "spki", format: "der" }).toString("base64");
}

/** It may be a pipe, so that a secret store need not put the key on the disk. */
function keyFileText(file: string): string {
  try {
    const stats = statSync(file);
    if (stats.size > MAX_KEY_FILE_BYTES || stats.isCharacterDevice()) throw new Error("it is larger than any key");
    return withPlainLineEnds(readText(file));
  } catch (cause) {
    throw unusable(`The key ${file} could not be read: ${messageOf(cause)}`);
  }
}

function unusable(message: string, remedy?: string): ShiinError {
  return new ShiinError(Code.invalidInput, message, { remedy });
}
