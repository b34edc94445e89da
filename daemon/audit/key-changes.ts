// The only code that makes keys. It adds to the key store, and never removes or overwrites what is there.
import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { Code, ShiinError } from "../../proto/codes.ts";
import type { PublicKey } from "../../proto/evidence.ts";
import { replaceFile } from "../base/files.ts";
import type { Store } from "../store/store.ts";
import { type KeyStore, openKeyStore } from "./key-store.ts";
import { currentKeys, type KeyList, keyListPath, keysOf, readKeyList, readSecrets, type Secret } from "./keys.ts";

export interface KeyChange {
  key: PublicKey;
  /** The name of the key store. */
  store: string;
  /** The key was in the store already, as after the Shiin folder was removed. */
  adopted: boolean;
}

export function initKeys(store: Store, { replaceLost = false } = {}): Promise<KeyChange> {
  return changeKeys(store, (keyStore, secrets) => {
    if (!existsSync(keyListPath(store.home))) return { listed: [], adopt: secrets.length > 0 };
    const list = readKeyList(store.home);
    const held = secrets.map(keysOf);
    const isLost = !held.some((keys) => keys.public.key_id === list.keys.at(-1)?.key_id);
    if (isLost && replaceLost) return { listed: list.keys, adopt: false };
    const { key_id } = currentKeys(list, held, keyStore).public;
    throw new ShiinError(
      Code.keysUnavailable,
      `The key ${key_id} is already in ${keyStore.name}; nothing was changed.`,
      {
        remedy: "To sign with a new key from now on, run `shiin key rotate`.",
      },
    );
  });
}

export async function rotateKeys(store: Store): Promise<KeyChange> {
  // With no keys to rotate, say so before troubling the keyring.
  readKeyList(store.home);
  return changeKeys(store, (keyStore, secrets) => {
    const list = readKeyList(store.home);
    currentKeys(list, secrets.map(keysOf), keyStore);
    return { listed: list.keys, adopt: false };
  });
}

type Plan = (keyStore: KeyStore, secrets: Secret[]) => { listed: PublicKey[]; adopt: boolean };

async function changeKeys(store: Store, plan: Plan): Promise<KeyChange> {
  const keyStore = await openKeyStore(store.home);
  // A keyring may wait for the person to unlock it. That must not happen under the lock that the daemon needs.
  keyStore.read();
  return store.exclusively(() => {
    const secrets = readSecrets(keyStore);
    const { listed, adopt } = plan(keyStore, secrets);
    const added = adopt ? secrets : [newSecret()];
    if (!adopt) keyStore.write(JSON.stringify({ keys: [...secrets, ...added] }));
    const list: KeyList = { store: keyStore.kind, keys: [...listed, ...added.map((secret) => keysOf(secret).public)] };
    const current = currentKeys(list, readSecrets(keyStore).map(keysOf), keyStore);
    replaceFile(keyListPath(store.home), `${JSON.stringify(list, null, 2)}\n`);
    return { key: current.public, store: keyStore.name, adopted: adopt };
  });
}

function newSecret(): Secret {
  const key = () => randomBytes(32).toString("base64");
  return { signing: key(), replay: key(), created_at: new Date().toISOString() };
}
