// The evidence keys. Their public halves are listed outside the key store, so that verifying needs no keyring
// and a key that has gone missing is noticed rather than replaced.
import { createPrivateKey, createPublicKey, type KeyObject } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { type Digest, sha256 } from "../../proto/canonical.ts";
import { Code, ShiinError } from "../../proto/codes.ts";
import { PUBLIC_KEY_SCHEMA, type PublicKey } from "../../proto/evidence.ts";
import { readText } from "../base/files.ts";
import type { Home } from "../base/home.ts";
import { type KeyStore, openKeyStore } from "./key-store.ts";

/** One generation of keys, as the key store holds it. Both are 32 bytes in base64. */
export interface Secret {
  signing: string;
  replay: string;
  created_at: string;
}

export interface Keys {
  public: PublicKey;
  signing: KeyObject;
  replay: { id: Digest; bytes: Uint8Array };
}

export interface KeyList {
  store: KeyStore["kind"];
  /** Oldest first. The last one signs. */
  keys: PublicKey[];
}

/** RFC 8410: what comes before an Ed25519 seed in PKCS #8. */
const PKCS8_PREFIX = Buffer.from("302e020100300506032b657004220420", "hex");
const BASE64_KEY = /^[A-Za-z0-9+/]{43}=$/;

export function keyListPath(home: Home): string {
  return join(home.dir, "public-keys.json");
}

export function readKeyList(home: Home): KeyList {
  const path = keyListPath(home);
  if (!existsSync(path)) {
    throw new ShiinError(Code.keysUnavailable, "No evidence keys have been made.", { remedy: "Run `shiin key init`." });
  }
  try {
    const list: KeyList = JSON.parse(readText(path));
    if (list.keys.length > 0 && list.keys.every(({ public_key }) => BASE64_KEY.test(public_key))) return list;
  } catch {
    // Whatever is wrong with it, the remedy is the same.
  }
  throw new ShiinError(Code.keysUnavailable, `The list of public keys, ${path}, is damaged.`, {
    remedy: "Remove it and run `shiin key init`, which lists the keys in the key store again.",
  });
}

/** The keys that sign now, and every generation that the key store holds. */
export async function loadKeys(home: Home): Promise<{ current: Keys; all: Keys[] }> {
  const list = readKeyList(home);
  const store = await openKeyStore(home);
  const all = readSecrets(store).map(keysOf);
  return { current: currentKeys(list, all, store), all };
}

export function currentKeys(list: KeyList, held: Keys[], store: KeyStore): Keys {
  const id = list.keys.at(-1)?.key_id;
  const current = held.find((keys) => keys.public.key_id === id);
  if (current) return current;
  const restore = list.store === store.kind ? "Restore it" : `Set key_store back to "${list.store}", where it was made`;
  throw new ShiinError(Code.keysUnavailable, `The signing key ${id} is not in ${store.name}.`, {
    remedy: `${restore}. Or run \`shiin key init --replace-lost\`: earlier receipts will still verify, but earlier decisions cannot be replayed.`,
  });
}

export function readSecrets(store: KeyStore): Secret[] {
  const text = store.read();
  if (text === undefined) return [];
  try {
    const secrets: Secret[] = JSON.parse(text).keys;
    if (secrets.every(({ signing, replay }) => BASE64_KEY.test(signing) && BASE64_KEY.test(replay))) return secrets;
  } catch {
    // The parser's message would quote the keys.
  }
  throw new ShiinError(Code.keysUnavailable, `Shiin's keys in ${store.name} are damaged, and were left as they are.`, {
    remedy: "Restore them from a backup. Or remove them yourself, and run `shiin key init --replace-lost`.",
  });
}

export function keysOf(secret: Secret): Keys {
  const seed = Buffer.from(secret.signing, "base64");
  const signing = createPrivateKey({ key: Buffer.concat([PKCS8_PREFIX, seed]), format: "der", type: "pkcs8" });
  const point = createPublicKey(signing).export({ format: "der", type: "spki" }).subarray(-32);
  const replay = Buffer.from(secret.replay, "base64");
  return {
    public: {
      schema: PUBLIC_KEY_SCHEMA,
      key_id: sha256(point),
      algorithm: "ed25519",
      public_key: point.toString("base64"),
      created_at: secret.created_at,
    },
    signing,
    replay: { id: sha256(replay), bytes: replay },
  };
}
