// Keeps the pairings in IndexedDB, which can hold a key without letting any script read it.
import type { Pairing } from "../pairing.ts";

const STORE = "pairings";

function resultOf<T>(request: IDBRequest<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

/** Opens the database each time, since a phone may close it while the page is in the background. */
async function withPairings<T>(work: (store: IDBObjectStore) => Promise<T>): Promise<T> {
  const opening = indexedDB.open("shiin", 1);
  opening.onupgradeneeded = () => opening.result.createObjectStore(STORE, { keyPath: "audience" });
  const database = await resultOf(opening);
  return work(database.transaction(STORE, "readwrite").objectStore(STORE)).finally(() => database.close());
}

export function loadPairings(): Promise<Pairing[]> {
  return withPairings((store) => resultOf(store.getAll()));
}

export async function addPairing(pairing: Pairing): Promise<void> {
  await withPairings((store) => resultOf(store.add(pairing)));
  void navigator.storage?.persist?.();
}

/** Does not bring back one that another tab has forgotten. */
export function updatePairing(pairing: Pairing): Promise<void> {
  return withPairings(async (store) => {
    if (await resultOf(store.count(pairing.audience))) await resultOf(store.put(pairing));
  });
}

export function forgetPairing({ audience }: Pairing): Promise<void> {
  return withPairings((store) => resultOf(store.delete(audience)));
}
