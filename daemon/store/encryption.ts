// Encrypts the columns that hold an agent's text, which may include any password or token. The key is a file beside the
// database, so that it needs no keyring and a copy of the database alone reveals nothing.
import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { Code, ShiinError } from "../../proto/codes.ts";
import { replaceFile, syncFolder } from "../base/files.ts";
import type { Home } from "../base/home.ts";

const ALGORITHM = "aes-256-gcm";
const KEY_BYTES = 32;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/**
 * The nonce, the ciphertext and the tag. `row` names where it is stored, and must be given again to decrypt it.
 * Call it under the database's write lock, because the first call makes the key.
 */
export function encryptColumn(home: Home, row: string, plain: string | Buffer): Buffer {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv(ALGORITHM, readKey(home) ?? createKey(home), nonce).setAAD(Buffer.from(row));
  return Buffer.concat([nonce, cipher.update(Buffer.from(plain)), cipher.final(), cipher.getAuthTag()]);
}

/** Undefined when the key that encrypted it has been removed, or the value was altered. */
export function decryptColumn(home: Home, row: string, stored: Buffer): string | undefined {
  const key = readKey(home);
  if (!key) return undefined;
  try {
    const decipher = createDecipheriv(ALGORITHM, key, stored.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
    decipher.setAAD(Buffer.from(row)).setAuthTag(stored.subarray(-TAG_BYTES));
    return Buffer.concat([decipher.update(stored.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]).toString();
  } catch {
    return undefined;
  }
}

/** Read each time, so that every process agrees on it even after it has been replaced. */
function readKey({ databaseKey }: Home): Buffer | undefined {
  if (!existsSync(databaseKey)) return undefined;
  const key = Buffer.from(readFileSync(databaseKey, "latin1"), "base64");
  if (key.length === KEY_BYTES) return key;
  throw new ShiinError(Code.databaseDamaged, `The database's key ${databaseKey} is damaged.`, {
    remedy: "Restore it, or remove it. Without it Shiin forgets earlier held actions and scoped grants, but no trust.",
  });
}

function createKey(home: Home): Buffer {
  const key = randomBytes(KEY_BYTES);
  replaceFile(home.databaseKey, `${key.toString("base64")}\n`, 0o600);
  syncFolder(home.dir);
  return key;
}
