// Pairing and removing the devices that may answer requests, and saying where the person is.
import { Code, ShiinError } from "../../proto/codes.ts";
import type { NewDevice } from "../../proto/remote.ts";
import { deviceIdOf } from "../audit/answers.ts";
import type { Transition } from "../audit/entry.ts";
import { printable } from "../base/text.ts";
import { endGrants, type ProjectEvent } from "../state/transitions.ts";
import { allDevices, type Device, deleteDevice, insertDevice, offersTo, saveAway } from "../store/devices.ts";
import type { Store } from "../store/store.ts";
import { enrolledRoots } from "../store/trust.ts";
import { findWorkspace } from "../workspace/workspace.ts";
import { type Change, inEveryProject } from "./operator.ts";

/** Each holds a connection to its server, which allows only so many. */
const MAX_DEVICES = 8;

export function pairDevice({ name: wanted, workspace, here, secrets }: NewDevice): Change<Pick<Device, "id" | "name">> {
  return (store, now) => {
    const { project, enrolled } = findWorkspace(store, workspace);
    const [devices, id] = [allDevices(store), deviceIdOf(secrets.public_key)];
    requireRoom(devices, here && !enrolled);
    if (devices.some((device) => device.id === id)) {
      throw new ShiinError(Code.invalidInput, "A device with that key is already paired.");
    }
    const name = unusedName(printable(wanted), devices);
    const details = { device: name, key_id: id, public_key: secrets.public_key };
    const event: Transition = { kind: "device.paired", details };
    return {
      result: { id, name },
      ...(here ? { events: [{ ...event, project: project.root }] } : inEveryProject(store, project.root, event)),
      loosen() {
        insertDevice(store, { id, name, project: here ? project.root : null, paired_at: now }, secrets);
        return [];
      },
    };
  };
}

/** Throws if no device could be paired. `isForNoProject`: it would answer only for a folder that is not set up. */
export function requireRoom(devices: Device[], isForNoProject: boolean): void {
  if (isForNoProject) {
    throw new ShiinError(Code.noPolicy, "This folder is not in a project that Shiin protects.", {
      remedy: "Run it in that project, or leave out --here.",
    });
  }
  if (devices.length < MAX_DEVICES) return;
  throw new ShiinError(Code.tooLarge, `${MAX_DEVICES} devices are paired, which is the most.`, {
    remedy: "Remove one with `shiin remote remove NAME`.",
  });
}

/** The grants that it gave end too, since it may have been stolen. The result is how many did. */
export function removeDevice(device: Device): Change<number> {
  return (store) => {
    const offers = offersTo(store, device.id);
    const ended = endGrants(store, ({ grant }) => offers.get(grant.ticket) === null, "operator");
    deleteDevice(store, device.id);
    const details = { device: device.name, key_id: device.id };
    return { result: ended.length, events: [...inItsProjects(store, device, "device.removed", details), ...ended] };
  };
}

/** It changes only who is asked first, so it allows nothing. */
export function setAway(devices: Device[], away: boolean): Change<void> {
  return (store) => {
    const changed = devices.filter((device) => device.away !== away);
    for (const { id } of changed) saveAway(store, id, away);
    const eventsOf = (device: Device) => inItsProjects(store, device, "device.away", { device: device.name, away });
    return { result: undefined, events: changed.flatMap(eventsOf) };
  };
}

function inItsProjects(
  store: Store,
  { project }: Device,
  kind: Transition["kind"],
  details: Transition["details"],
): ProjectEvent[] {
  return (project === null ? enrolledRoots(store) : [project]).map((root) => ({ project: root, kind, details }));
}

function unusedName(wanted: string, devices: Device[]): string {
  const isUsed = (name: string) => devices.some((device) => device.name.toLowerCase() === name.toLowerCase());
  let name = wanted;
  for (let number = 2; isUsed(name); number++) name = `${wanted} ${number}`;
  return name;
}
