// A gate in this process with its notifications and paired devices, and a phone that runs the page's own protocol.
import { onTestFinished } from "vitest";
import { PairedMachine } from "../../client/approver/machine.ts";
import { acceptInvitation, invitationIn } from "../../client/approver/pairing.ts";
import { pairDevice } from "../../daemon/operator/devices.ts";
import { awaitCandidate } from "../../daemon/remote/pairing.ts";
import { Remote } from "../../daemon/remote/remote.ts";
import { openHarness, until } from "./gate.ts";
import { StandInRelay } from "./relay.ts";

/** The harness gains `remote`, the `failures` that it reported, `stop()` and `start()`. */
export async function remoteHarness(config = "", files = {}, policy = undefined) {
  const harness = await openHarness({ "../.shiin/config.toml": config, ...files }, policy);
  harness.failures = [];
  const attach = () => {
    harness.remote = new Remote(harness.approvals, (error) => harness.failures.push(error));
    return harness.remote.refresh();
  };
  harness.stop = () => {
    harness.approvals.close();
    harness.remote.close();
  };
  harness.start = () => harness.restart().then(attach);
  onTestFinished(() => harness.remote.close());
  await attach();
  return harness;
}

/** Does the machine's part of pairing. `open(link)` is the device's, and `compare(code)` the person's. */
export async function pairWith(harness, settings, open, { here = false, compare = async (_code) => {} } = {}) {
  let opened;
  const { name, code, secrets } = await awaitCandidate({ page: "https://page.example/", ...settings }, (link) => {
    opened = open(link);
  });
  const device = await opened;
  await compare(code, device);
  const { id } = await harness.make(pairDevice({ name, workspace: harness.machine.project, here, secrets }));
  await harness.remote.refresh();
  await harness.remote.linkTo(id).publish();
  return device;
}

export async function pairPhone(harness, server, { name = "Phone", token = "", ...options } = {}) {
  const open = (link) => acceptInvitation(invitationIn(link), name);
  const phone = new PairedMachine(await pairWith(harness, { server, token }, open, options), {
    async save() {},
    changed() {},
  });
  onTestFinished(() => phone.close());
  await until(() => phone.state);
  return phone;
}

export async function withPhone(config = "", files = {}) {
  const [harness, relay] = await Promise.all([remoteHarness(config, files), StandInRelay.start()]);
  return { harness, relay, phone: await pairPhone(harness, relay.url) };
}

export const openOn = (phone) => [...phone.requests.values()].filter(({ open }) => open);

/** Waits for the phone to show an open request that fits. */
export const shownOn = (phone, fits = (_request) => true) => until(() => openOn(phone).find(fits));

/** Says something, and waits until the machine has dealt with it. Gives why it was refused, if it was. */
export async function sayAndWait(phone, said) {
  await phone.say(said);
  const { sequence } = phone.pairing;
  await until(() => phone.state.heard >= sequence);
  return phone.state.refused.find((each) => each.sequence === sequence)?.why;
}
