// The `shiin remote` commands that need neither the passphrase nor a daemon, because they allow nothing.
import { channelsOf } from "../../../client/approver/pairing.ts";
import { Code, messageOf, ShiinError } from "../../../proto/codes.ts";
import { readConfig } from "../../base/config.ts";
import { didYouMean } from "../../base/suggest.ts";
import { plural, printable } from "../../base/text.ts";
import { hasProblem, ok, problem } from "../../install/findings.ts";
import { refreshDaemon } from "../../install/service/refresh.ts";
import { removeDevice, setAway } from "../../operator/devices.ts";
import { notificationOf } from "../../remote/notice.ts";
import { dismissDevice } from "../../remote/pairing.ts";
import { configuredRecipients, topicRecipient } from "../../remote/recipients.ts";
import { toSeconds } from "../../reports/events.ts";
import { allDevices, readDeviceSecrets } from "../../store/devices.ts";
import { homeRelative } from "../approvals/wording.ts";
import { makeChange } from "../change.ts";
import { printFindings } from "../findings.ts";
import { openHere } from "../here.ts";
import { colour, print, printFields, printJson, warn } from "../output.ts";

const NONE = "No device is paired.";
const DOWN = "The daemon is not running, so no device is asked. Run `shiin daemon start`.";

export async function listDevices({ json }: { json?: boolean }): Promise<void> {
  const { home, store } = openHere({ create: false });
  const unreached = await refreshDaemon(home);
  const listed = allDevices(store).map(async ({ id, name, project, paired_at, away }) => {
    const secrets = readDeviceSecrets(store, id);
    const alerts = secrets && `${secrets.server.replace(/\/+$/, "")}/${(await channelsOf(secrets.secret)).alerts}`;
    const lost = "Its keys were lost with state.key. Remove it, and pair it again.";
    const fault = secrets ? unreached?.find((each) => each.name === name)?.fault : lost;
    return { name, key_id: id, project, paired_at, away, alerts, fault };
  });
  const devices = await Promise.all(listed);
  if (json) return printJson(devices);
  if (devices.length === 0) print(`${NONE} \`shiin remote pair\` adds one.`);
  for (const [index, { name, key_id, project, paired_at, away, alerts, fault }] of devices.entries()) {
    print(...(index > 0 ? [""] : []), colour.bold(name));
    printFields([
      ["answers for", project === null ? "every project" : homeRelative(project)],
      ["is asked", away ? "at once, since you are away" : "when no terminal answers"],
      ["notified at", alerts ?? "nowhere"],
      ["key", key_id],
      ["paired", toSeconds(paired_at)],
    ]);
    if (fault) printFields([["problem", colour.red(printable(fault))]]);
  }
  if (!unreached && devices.length > 0) warn(DOWN);
}

export async function removeNamed(name: string): Promise<void> {
  const { home, store } = openHere({ create: false });
  const devices = allDevices(store);
  const device = devices.find((each) => each.name.toLowerCase() === name.toLowerCase());
  if (!device) {
    const names = devices.map((each) => each.name);
    throw new ShiinError(Code.invalidInput, `No paired device is called ${printable(name, 80)}.`, {
      remedy: names.length > 0 ? didYouMean(name, names) : NONE,
    });
  }
  const secrets = readDeviceSecrets(store, device.id);
  const ended = await makeChange(store, removeDevice(device));
  print(
    `Removed ${device.name}. It can answer nothing more.${ended > 0 ? ` Ended ${plural(ended, "grant")} that it gave.` : ""}`,
  );
  await refreshDaemon(home);
  if (secrets) await dismissDevice(secrets);
}

export async function switchAway(away: boolean): Promise<void> {
  const { home, store } = openHere({ create: false });
  const devices = allDevices(store);
  if (devices.length === 0) throw new ShiinError(Code.invalidInput, NONE, { remedy: "Run `shiin remote pair`." });
  await makeChange(store, setAway(devices, away));
  const names = devices.map(({ name }) => name).join(", ");
  print(
    away ? `Held actions now wait for ${names}, until \`shiin remote back\`.` : "The terminal is asked first again.",
  );
  const unreached = await refreshDaemon(home);
  if (away && !unreached) warn(DOWN);
  for (const { name, fault } of (away && unreached) || []) warn(`${name}: ${printable(fault)}`);
}

export async function sendTest(): Promise<void> {
  const { home, store } = openHere({ create: false });
  const recipients = [...configuredRecipients(readConfig(home), process.env)];
  for (const { id, name } of allDevices(store)) {
    const secrets = readDeviceSecrets(store, id);
    if (!secrets) continue;
    recipients.push([name, topicRecipient(secrets, (await channelsOf(secrets.secret)).alerts, secrets.page)]);
  }
  if (recipients.length === 0) {
    throw new ShiinError(Code.invalidInput, "There is nowhere to send a notification.", {
      remedy: `Set \`desktop\`, \`webhook\` or \`ntfy\` under [notify] in ${home.config}, or run \`shiin remote pair\`.`,
    });
  }
  const sending = recipients.map(([name, send]) =>
    send(notificationOf([{ event: "test" }])).then(
      () => ok(name, "sent"),
      (error) => problem(name, messageOf(error), "Mend that, and run `shiin remote test` again."),
    ),
  );
  const findings = await Promise.all(sending);
  printFindings(...findings);
  if (hasProblem(findings)) process.exitCode = 1;
}
