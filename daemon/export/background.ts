// The process in which the daemon exports. Each message from the daemon means that a log may have grown.
import { setPriority } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { type Destination, destinationsOf } from "../audit/destinations.ts";
import { readExportState } from "../audit/export-state.ts";
import { readConfig } from "../base/config.ts";
import { locateHome } from "../base/home.ts";
import { Store } from "../store/store.ts";
import { Exporter } from "./exporter.ts";

const IDLE_MS = 60_000;
/** After an answer that forbids a retry, such as a 401: someone has to mend the receiver or the settings. */
const HALTED_MS = 15 * 60_000;
const NICENESS = 10;

interface Sending {
  exporter: Exporter;
  /** A log may have grown since the last round began. */
  isWanted: boolean;
  isBusy: boolean;
}

const home = locateHome();
/** By their settings, so that a corrected token is tried at once. */
const senders = new Map<string, Sending>();
let opened: Store | undefined;
let idle: NodeJS.Timeout | undefined;

/** `shiin reset` replaces the database. */
function store(): Store {
  if (opened?.isCurrent()) return opened;
  opened?.close();
  opened = undefined;
  opened = new Store(home, { create: false });
  return opened;
}

async function wake(): Promise<void> {
  clearTimeout(idle);
  try {
    const { ca_file, client_file } = readConfig(home).export;
    const keyOf = (destination: Destination) => JSON.stringify([destination, ca_file, client_file]);
    const wanted = new Map((await destinationsOf(store())).map((each) => [keyOf(each), each]));
    for (const [key, { exporter }] of senders) {
      // Once `shiin export` has got through, there is no reason to go on waiting.
      const isMended = exporter.failures > 0 && !readExportState(home, exporter.destination).failure;
      if (wanted.has(key) && !isMended) continue;
      exporter.close();
      senders.delete(key);
    }
    for (const [key, destination] of wanted) {
      if (!senders.has(key))
        senders.set(key, { exporter: new Exporter(home, destination), isWanted: false, isBusy: false });
    }
  } catch {
    // Settings that cannot be read deny every action, and say so there. Those denials go where events went before.
  }
  await Promise.all([...senders.values()].map(keepSending));
  if ([...senders.values()].some(({ isBusy }) => isBusy)) return;
  clearTimeout(idle);
  idle = setTimeout(() => process.exit(0), IDLE_MS);
}

async function keepSending(sender: Sending): Promise<void> {
  sender.isWanted = true;
  if (sender.isBusy) return;
  sender.isBusy = true;
  const { exporter } = sender;
  while (sender.isWanted && !exporter.signal.aborted) {
    sender.isWanted = false;
    try {
      await exporter.drain(store());
    } catch (error) {
      sender.isWanted = true;
      await sleep(exporter.delayAfter(error) ?? HALTED_MS, undefined, { signal: exporter.signal }).catch(() => {});
    }
  }
  sender.isBusy = false;
}

try {
  setPriority(NICENESS);
} catch {
  // It was started with a lower priority still.
}
process.on("message", wake);
process.on("disconnect", () => process.exit(0));
if (!process.connected) process.exit(0);
