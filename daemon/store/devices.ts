// The devices that may answer requests, and the requests that each has been offered.
import type { Digest } from "../../proto/canonical.ts";
import type { DeviceSecrets } from "../../proto/remote.ts";
import { decryptColumn, encryptColumn } from "./encryption.ts";
import type { Store } from "./store.ts";

export interface Device {
  /** The digest of its public key. */
  id: Digest;
  name: string;
  /** The only enrolled folder that it answers for. Null is every project. */
  project: string | null;
  paired_at: string;
  /** The person said that they are away from the terminal. */
  away: boolean;
  /** By kind of message, the last sequence number that was taken from it. */
  heard: Record<string, number>;
}

type Row = Omit<Device, "away" | "heard"> & { away: number; heard: string };

/** Oldest first. */
export function allDevices(store: Store): Device[] {
  const rows = store.all<Row>("SELECT id, name, project, paired_at, away, heard FROM devices ORDER BY rowid");
  return rows.map((row) => ({ ...row, away: row.away === 1, heard: JSON.parse(row.heard) }));
}

export function findDevice(store: Store, id: Digest): Device | undefined {
  return allDevices(store).find((device) => device.id === id);
}

/** Undefined if the database's key has been lost since. */
export function readDeviceSecrets(store: Store, id: Digest): DeviceSecrets | undefined {
  const row = store.get<{ secrets: Buffer }>("SELECT secrets FROM devices WHERE id = ?", id);
  const json = row && decryptColumn(store.home, id, row.secrets);
  return json === undefined ? undefined : JSON.parse(json);
}

export function insertDevice(
  store: Store,
  { id, name, project, paired_at }: Omit<Device, "away" | "heard">,
  secrets: DeviceSecrets,
): void {
  const encrypted = encryptColumn(store.home, id, JSON.stringify(secrets));
  const insert = "INSERT INTO devices (id, name, project, paired_at, secrets) VALUES (?, ?, ?, ?, ?)";
  store.run(insert, id, name, project, paired_at, encrypted);
}

export function deleteDevice(store: Store, id: Digest): void {
  store.run("DELETE FROM devices WHERE id = ?", id);
  store.run("DELETE FROM offers WHERE device = ?", id);
}

export function saveAway(store: Store, id: Digest, away: boolean): void {
  store.run("UPDATE devices SET away = ? WHERE id = ?", Number(away), id);
}

/** Takes a message's sequence number. False if the device is not paired, or one as high of that kind was taken. */
export function takeSequence(store: Store, id: Digest, kind: string, sequence: number): boolean {
  const take = `UPDATE devices SET heard = json_set(heard, @path, CAST(@sequence AS INTEGER))
    WHERE id = @id AND coalesce(heard ->> @path, 0) < @sequence`;
  return store.durably(() => store.run(take, { id, path: `$.${kind}`, sequence })) === 1;
}

/** A number for a message to the device, higher than any before even if the clock was set back. */
export function nextSequence(store: Store, id: Digest): number | undefined {
  const next = "UPDATE devices SET sent = max(sent + 1, CAST(? AS INTEGER)) WHERE id = ? RETURNING sent";
  return store.get<{ sent: number }>(next, Date.now(), id)?.sent;
}

/** By ticket, the nonce that the device's answer must sign. It is null once the device has answered. */
export function offersTo(store: Store, device: Digest): Map<string, string | null> {
  const rows = store.all<{ ticket: string; nonce: string | null }>(
    "SELECT ticket, nonce FROM offers WHERE device = ?",
    device,
  );
  return new Map(rows.map(({ ticket, nonce }) => [ticket, nonce]));
}

export function saveOffer(store: Store, device: Digest, ticket: string, nonce: string): void {
  store.run("INSERT OR REPLACE INTO offers VALUES (?, ?, ?)", device, ticket, nonce);
}

/** False unless this is the offer's nonce, which it then no longer is. */
export function spendNonce(store: Store, device: Digest, ticket: string, nonce: string): boolean {
  const spend = "UPDATE offers SET nonce = NULL WHERE device = ? AND ticket = ? AND nonce = ?";
  return store.run(spend, device, ticket, nonce) === 1;
}

/** Forgets the offers of requests that ended before `time`. */
export function pruneOffers(store: Store, time: string): void {
  const isKept = "SELECT 1 FROM holds WHERE ticket = offers.ticket AND coalesce(ended_at, @time) >= @time";
  store.run(`DELETE FROM offers WHERE NOT EXISTS (${isKept})`, { time });
}
